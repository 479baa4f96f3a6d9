package robotstxt

import "strings"

// Path is a URL's path and query in the form that rules are matched in.
type Path string

// NewPath normalizes a URL's path and query, given without the fragment.
// It returns raw itself when that is already normal.
func NewPath(raw string) Path {
	if raw == "" || raw[0] == '?' {
		raw = "/" + raw
	}
	return Path(normalize(raw))
}

// special marks the bytes that normalize has to look at.
var special = func() (table [256]uint8) {
	for c := range table {
		if c <= ' ' || c > '~' || strings.IndexByte("\"<>\\^`{|}*$%", byte(c)) >= 0 {
			table[c] = 1
		}
	}
	return table
}()

// normalize escapes * and $ too, so a pattern is cut at its wildcards first.
func normalize(text string) string {
	var found uint8
	for i := range len(text) {
		found |= special[text[i]]
	}
	if found == 0 {
		return text
	}
	const digits = "0123456789ABCDEF"
	var out strings.Builder
	out.Grow(len(text) + 8)
	for i := 0; i < len(text); i++ {
		c := text[i]
		escape := special[c] != 0 && c != '%'
		if c == '%' && i+2 < len(text) && unhex(text[i+1])|unhex(text[i+2]) < 16 {
			c = unhex(text[i+1])<<4 | unhex(text[i+2])
			escape = !isAlphanumeric(c) && strings.IndexByte("-._~", c) < 0
			i += 2
		}
		if escape {
			out.Write([]byte{'%', digits[c>>4], digits[c&15]})
		} else {
			out.WriteByte(c)
		}
	}
	return out.String()
}

// unhex returns 255 for a byte that is not a hexadecimal digit.
func unhex(c byte) byte {
	switch c = toLower(c); {
	case '0' <= c && c <= '9':
		return c - '0'
	case 'a' <= c && c <= 'f':
		return c - 'a' + 10
	}
	return 255
}
