package robotstxt

import (
	"bytes"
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

	controls := false
	invalid := 0
	for number, raw := range Lines(text) {
		l := readLine(number, raw)
		if l.kind == agentLine || l.kind.isContent() {
			return false
		}
		controls = controls || strings.ContainsFunc(raw, isControl)
		if l.kind == otherLine {
			invalid += countInvalid(l.text)
		}
	}
	isMarkup := strings.HasPrefix(strings.TrimSpace(text), "<")
	return controls || invalid > len(text)/8 && !isMarkup
}

// hasBinaryHeader finds the formats that store a short text as it is, behind a few bytes of their own.
func hasBinaryHeader(text string) bool {
	start := text[:min(len(text), 4)]
	if strings.HasPrefix(start, "#") {
		return false
	}
	if strings.ContainsFunc(start, isControl) {
		return true
	}
	const brotliHeader = 3
	rest := text[min(len(text), brotliHeader):]
	return len(start) == 4 && start[brotliHeader-1] == 0x80 && strings.HasSuffix(rest, "\x03")
}

// isControl leaves out white space, and the escape that ISO 2022 text uses.
func isControl(r rune) bool { return r < ' ' && (r < '\t' || r > '\r') && r != '\x1b' }

func countInvalid(text string) int {
	count := 0
	for _, r := range text {
		if r == utf8.RuneError {
			count++
		}
	}
	return count
}
