package pagemeta

import (
	"bytes"

	"golang.org/x/text/encoding/unicode"
)

// asUTF8 takes off a byte order mark, and decodes UTF-16. Without a mark, that shows in a first character from
// ASCII. Other character sets are left as they are, since they spell our words as ASCII does.
func asUTF8(text []byte) []byte {
	if len(text) < 2 {
		return text
	}

	var order unicode.Endianness
	switch {
	case text[0] == 0xff && text[1] == 0xfe, text[0] != 0 && text[1] == 0:
		order = unicode.LittleEndian
	case text[0] == 0xfe && text[1] == 0xff, text[0] == 0 && text[1] != 0:
		order = unicode.BigEndian
	default:
		return bytes.TrimPrefix(text, []byte("\xef\xbb\xbf"))
	}
	decoded, _ := unicode.UTF16(order, unicode.UseBOM).NewDecoder().Bytes(text) // what is invalid becomes U+FFFD
	return decoded
}
