package pq

import (
	"bytes"
	"encoding/binary"
	"errors"
	"slices"

	"github.com/parquet-go/bitpack"

	"github.com/robotsieve/robotsieve/internal/buffers"
)

// The decoders here fill a slice whose length the page header gave. Those of
// parquet-go size their output by the data, and pad data that is cut short.
// So the runs are read and checked here, and only their bits go to its bitpack.

var errValuesShort = errors.New("it holds fewer values than its header gives")

type code interface{ byte | uint32 | uint64 }

// unpack reads len(dst) values of width bits each, lowest bit first. src holds them all.
func unpack[T code](dst []T, src []byte, width int) {
	const worthACall = 16
	if len(dst) < worthACall {
		unpackEach(dst, src, width)
		return
	}

	// The library reads past its last value, so it gets only the groups of 8 that enough bytes follow.
	n := len(dst) &^ 7
	if room := len(src) - bitpack.PaddingInt64; n/8*width > room {
		n = max(room, 0) / max(width, 1) * 8
	}

	if n > 0 {
		switch bulk := any(dst[:n]).(type) {
		case []byte:
			unpackBytes(bulk, src, width)
		case []uint32:
			bitpack.Unpack(bulk, src, uint(width))
		case []uint64:
			bitpack.Unpack(bulk, src, uint(width))
		}
	}
	unpackEach(dst[n:], src[n/8*width:], width)
}

// unpackBytes goes by way of 32-bit values, the narrowest that the library has.
func unpackBytes(dst, src []byte, width int) {
	var wide [128]uint32
	for part := range slices.Chunk(dst, len(wide)) {
		bitpack.Unpack(wide[:len(part)], src, uint(width))
		for i, value := range wide[:len(part)] {
			part[i] = byte(value)
		}
		src = src[len(part)/8*width:]
	}
}

// unpackEach is unpack for a few values, or those at the very end of src.
func unpackEach[T code](dst []T, src []byte, width int) {
	mask := uint64(1)<<width - 1
	for i := range dst {
		bit := i * width
		if rest := src[bit>>3:]; len(rest) >= 8 && width <= 57 {
			dst[i] = T(le.Uint64(rest) >> (bit & 7) & mask)
		} else {
			var padded [9]byte
			copy(padded[:], rest)
			dst[i] = T((le.Uint64(padded[:])>>(bit&7) | uint64(padded[8])<<(64-bit&7)) & mask)
		}
	}
}

func fill[T code](dst []T, value T) {
	if len(dst) > 0 {
		dst[0] = value
	}
	for n := 1; n < len(dst); n *= 2 {
		copy(dst[n:], dst[:n])
	}
}

// decodeHybrid reads Parquet's mix of repeated and bit-packed runs.
func decodeHybrid[T code](dst []T, src []byte, width int) error {
	for len(dst) > 0 {
		head, n := binary.Uvarint(src)
		if n <= 0 || head > 1<<33 || width > 32 {
			return errValuesShort
		}
		src = src[n:]

		isPacked := head&1 == 1
		count := int(head >> 1)
		size := (width + 7) / 8
		if isPacked {
			size = min(count*width, len(src)) // writers may leave out the last run's padding
			count *= 8
		}
		count = min(count, len(dst))
		if size > len(src) || isPacked && count*width > size*8 {
			return errValuesShort
		}

		if isPacked {
			unpack(dst[:count], src, width)
		} else {
			var value [8]byte
			copy(value[:], src[:size])
			fill(dst[:count], T(le.Uint64(value[:])))
		}
		dst = dst[count:]
		src = src[size:]
	}
	return nil
}

// worthRepeating is the length above which equal values are written as a repeated run.
const worthRepeating = 64

// runEnd returns where the values end that equal values[i]. It may overlook a run that is not worth repeating.
func runEnd[T code](values []T, i int) int {
	end := i + 1
	for end+worthRepeating <= len(values) {
		block := buffers.Raw(values[end-1:][:worthRepeating])
		shifted := buffers.Raw(values[end:][:worthRepeating])
		if !bytes.Equal(block, shifted) {
			break
		}
		end += worthRepeating
	}
	if end == i+1 && len(values)-i > worthRepeating {
		return end
	}

	for end < len(values) && values[end] == values[i] {
		end++
	}
	return end
}

// appendHybrid writes values of width bits each.
func appendHybrid[T code](dst []byte, values []T, width int) []byte {
	packed := 0 // where the values start that wait to be packed
	for i := 0; i < len(values); {
		end := runEnd(values, i)
		if end-i <= worthRepeating && (i > packed || end < len(values)) {
			i += worthRepeating
			continue
		}

		dst = appendPacked(dst, values[packed:i], width)
		dst = binary.AppendUvarint(dst, uint64(end-i)<<1)
		dst = le.AppendUint64(dst, uint64(values[i]))[:len(dst)+(width+7)/8]
		i = end
		packed = end
	}
	return appendPacked(dst, values[packed:], width)
}

func appendPacked[T code](dst []byte, values []T, width int) []byte {
	if len(values) == 0 {
		return dst
	}
	groups := (len(values) + 7) / 8
	dst = binary.AppendUvarint(dst, uint64(groups)<<1|1)
	return pack(dst, values, width, groups*width)
}

// pack appends size bytes: the values, of at most 32 bits each, and then zeros.
func pack[T code](dst []byte, values []T, width, size int) []byte {
	start := len(dst)
	dst = slices.Grow(dst, size+8)[:start+size+8]
	out := dst[start:]
	if indices, ok := any(values).([]uint32); ok {
		clear(out)
		bitpack.Pack(out, indices, uint(width))
		return dst[:start+size]
	}

	if narrow, ok := any(values).([]byte); ok {
		groups := len(values) / 8
		packGroups(out, narrow, uint(width))
		values = values[8*groups:]
		out = out[width*groups:]
	}

	var word uint64
	var used uint // bits of word
	step := uint(width)
	for _, value := range values {
		word |= uint64(value) << (used & 63)
		used += step
		if used >= 32 {
			le.PutUint32(out, uint32(word))
			out = out[4:]
			word >>= 32
			used -= 32
		}
	}
	clear(out)
	le.PutUint32(out, uint32(word))
	return dst[:start+size]
}

// packGroups packs each whole group of 8 values into width bytes, and may write 8. It closes the gaps
// between neighbours, then between pairs, and then between fours.
func packGroups(out, values []byte, width uint) {
	const ones, pairs, fours = 0x00ff00ff00ff00ff, 0x0000ffff0000ffff, 0x00000000ffffffff
	gap := (8 - width) & 7
	at := uint(0)
	for i := 0; i+8 <= len(values); i += 8 {
		word := le.Uint64(values[i : i+8])
		word = word&ones | word&^ones>>gap
		word = word&pairs | word&^pairs>>(2*gap)
		word = word&fours | word&^fours>>(4*gap)
		le.PutUint64(out[at:at+8], word)
		at += width
	}
}

// decodeDelta reads DELTA_BINARY_PACKED values, and returns the bytes after them.
func decodeDelta(dst []uint64, src []byte) ([]byte, error) {
	var head [4]uint64
	for i := range head {
		value, n := binary.Uvarint(src)
		if n <= 0 {
			return nil, errValuesShort
		}
		head[i] = value
		src = src[n:]
	}
	perBlock := head[0]
	miniblocks := head[1]
	count := head[2]
	if count != uint64(len(dst)) || perBlock > 1<<24 {
		return nil, errValuesShort
	}
	if miniblocks == 0 || miniblocks > perBlock || perBlock/miniblocks%8 != 0 {
		return nil, errValuesShort
	}

	minis := int(miniblocks)
	perMini := int(perBlock / miniblocks)
	last := head[3]>>1 ^ -(head[3] & 1) // the first value, from its zigzag form
	if len(dst) > 0 {
		dst[0] = last
		dst = dst[1:]
	}
	for len(dst) > 0 {
		least, n := binary.Varint(src)
		if n <= 0 || len(src)-n < minis {
			return nil, errValuesShort
		}
		widths := src[n : n+minis]
		src = src[n+minis:]
		for i := 0; i < minis && len(dst) > 0; i++ {
			width := int(widths[i])
			mini := dst[:min(perMini, len(dst))]
			if width > 64 || len(mini)*width > len(src)*8 {
				return nil, errValuesShort
			}
			unpack(mini, src, width)
			for j := range mini {
				last += mini[j] + uint64(least)
				mini[j] = last
			}
			dst = dst[len(mini):]
			src = src[min(perMini/8*width, len(src)):]
		}
	}
	return src, nil
}
