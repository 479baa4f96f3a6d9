//go:build !amd64 || purego

package weburl

import (
	"encoding/binary"
	"math/bits"
	"strings"

	"github.com/robotsieve/robotsieve/internal/buffers"
)

// scan passes over lower-case letters, digits, dots and hyphens from start, which is at most 8. It may stop before
// the last of them. It also reports whether raw has a "#" anywhere.
func scan(raw string, start int) (end int, hasFragment bool) {
	for end = start; end+8 <= len(raw); end += 8 {
		others := notHostBytes(binary.LittleEndian.Uint64(buffers.Bytes(raw[end:])))
		if others != 0 {
			end += bits.TrailingZeros64(others) / 8
			break
		}
	}
	return end, strings.Contains(raw, "#")
}

// notHostBytes sets the high bit of each byte that is not a lower-case letter, a digit, a dot or a hyphen.
func notHostBytes(word uint64) uint64 {
	const ones, highs = 0x0101010101010101, 0x8080808080808080
	low := word &^ highs
	within := func(first, last uint64) uint64 { return (low + ones*(0x80-first)) &^ (low + ones*(0x7f-last)) }
	return (^(within('a', 'z') | within('0', '9') | within('-', '.')) | word) & highs
}
