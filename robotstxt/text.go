package robotstxt

import (
	"bytes"
	"encoding/binary"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/robotsieve/robotsieve/internal/buffers"
)

// fromUTF16 decodes a body that starts with a UTF-16 mark, as far as Clip needs it.
func fromUTF16(body []byte) []byte {
	if !bytes.HasPrefix(body, []byte("\xff\xfe")) && !bytes.HasPrefix(body, []byte("\xfe\xff")) {
		return body
	}
	body = body[:min(len(body)&^1, 2*MaxSize+4)]
	text, _, _ := transform.Bytes(unicode.BOMOverride(transform.Nop), body) // what is invalid becomes U+FFFD
	return text
}

// IsBinary reports whether a body is compressed data, an image or the like, and
// so says nothing about a site's rules. Stray bytes and legacy character sets
// do not make a file binary if it has a User-agent line.
func IsBinary(body []byte) bool {
	text := skipByteOrderMark(buffers.String(Clip(body)))
	if hasBinaryHeader(text) {
		return true
	}

	// Nearly every body has the usual User-agent line or is a web page, and neither need be read line by line.
	agent := strings.Index(text, "User-agent:")
	if agent == 0 || agent > 0 && isLineEnd(text[agent-1]) {
		return false
	}
	isMarkup := strings.HasPrefix(strings.TrimSpace(text), "<")
	if isMarkup && !hasControl(text) {
		return false
	}

	invalid := 0
	for number, raw := range Lines(text) {
		l := readLine(number, raw)
		if l.kind == agentLine || l.kind.isContent() {
			return false
		}
		if l.kind == otherLine {
			invalid += countInvalid(l.text)
		}
	}
	return isMarkup || hasControl(text) || invalid > len(text)/8
}

// hasControl passes over eight bytes at a time where none is below a space.
func hasControl(text string) bool {
	const ones = 0x0101010101010101
	for ; len(text) >= 8; text = text[8:] {
		word := binary.LittleEndian.Uint64(buffers.Bytes(text))
		anyBelowSpace := (word-ones*' ')&^word&(ones*0x80) != 0
		if anyBelowSpace && slices.ContainsFunc(buffers.Bytes(text[:8]), isControl) {
			return true
		}
	}
	return slices.ContainsFunc(buffers.Bytes(text), isControl)
}

// hasBinaryHeader finds the formats that store a short text as it is, behind a few bytes of their own.
func hasBinaryHeader(text string) bool {
	start := text[:min(len(text), 4)]
	if strings.HasPrefix(start, "#") {
		return false
	}
	if hasControl(start) {
		return true
	}
	const brotliHeader = 3
	rest := text[min(len(text), brotliHeader):]
	return len(start) == 4 && start[brotliHeader-1] == 0x80 && strings.HasSuffix(rest, "\x03")
}

// isControl leaves out white space, and the escape that ISO 2022 text uses.
func isControl(c byte) bool { return c < ' ' && (c < '\t' || c > '\r') && c != '\x1b' }

func countInvalid(text string) int {
	count := 0
	for _, r := range text {
		if r == utf8.RuneError {
			count++
		}
	}
	return count
}
