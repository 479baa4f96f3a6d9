package ruleset

import "strings"

// NormalPath puts a URL's path and query in the form that patterns are matched against.
// It returns raw itself when that is already normal.
func NormalPath(raw string) string {
	if raw == "" || raw[0] == '?' {
		raw = "/" + raw
	}
	return normalize(raw)
}

// Matches reports whether one normal pattern matches a normal path.
func Matches(pattern, path string) bool { return matches(pattern, path, nil, nil) }

// The kinds of special bytes.
const (
	star = 1 << iota
	otherSpecial
)

// special marks the bytes that normalize has to look at.
var special = func() (table [256]uint8) {
	for c := range table {
		if c <= ' ' || c > '~' || strings.IndexByte("\"<>\\^`{|}*$%", byte(c)) >= 0 {
			table[c] = otherSpecial
		}
	}
	table['*'] = star
	return table
}()

// NormalPattern leaves a pattern's wildcards and its anchor as they are.
func NormalPattern(pattern string) string {
	body := strings.TrimSuffix(pattern, "$")
	if kindsIn(body)&^star == 0 {
		return pattern
	}

	parts := strings.Split(body, "*")
	for i, part := range parts {
		parts[i] = normalize(part)
	}
	return strings.Join(parts, "*") + pattern[len(body):]
}

// kindsIn joins what special says of each byte.
func kindsIn(text string) (kinds uint8) {
	for ; len(text) >= 4; text = text[4:] {
		kinds |= special[text[0]] | special[text[1]] | special[text[2]] | special[text[3]]
	}
	for i := range len(text) {
		kinds |= special[text[i]]
	}
	return kinds
}

// normalize escapes * and $ too, so a pattern is cut at its wildcards first.
func normalize(text string) string {
	if kindsIn(text) == 0 {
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
			escape = !isUnreserved(c)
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
	switch {
	case '0' <= c && c <= '9':
		return c - '0'
	case 'A' <= c && c <= 'F':
		return c - 'A' + 10
	case 'a' <= c && c <= 'f':
		return c - 'a' + 10
	}
	return 255
}

func isUnreserved(c byte) bool {
	return 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' || '0' <= c && c <= '9' || strings.IndexByte("-._~", c) >= 0
}
