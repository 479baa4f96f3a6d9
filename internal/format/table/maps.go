package table

import "fmt"

// FormatMap returns the entries [from, to) of a map as a JSON object of strings. keys has one value for each entry,
// and values a list. A key with several values, in one entry or in many, gets an array. Nulls are left out.
func FormatMap(keys, values *Column, from, to int) string {
	var order []string
	byKey := map[string][]string{}
	for entry := from; entry < to; entry++ {
		first := 0
		if entry > 0 {
			first = values.Ends[entry-1]
		}
		key := keys.String(entry)
		for i := first; i < values.Ends[entry]; i++ {
			if values.IsNull(i) {
				continue
			}
			if byKey[key] == nil {
				order = append(order, key)
			}
			byKey[key] = append(byKey[key], values.String(i))
		}
	}

	text := []byte{'{'}
	for i, key := range order {
		if i > 0 {
			text = append(text, ',')
		}
		text = append(appendQuoted(text, key), ':')
		text = appendValues(text, byKey[key])
	}
	return string(append(text, '}'))
}

func appendValues(text []byte, values []string) []byte {
	if len(values) == 1 {
		return appendQuoted(text, values[0])
	}
	text = append(text, '[')
	for i, value := range values {
		if i > 0 {
			text = append(text, ',')
		}
		text = appendQuoted(text, value)
	}
	return append(text, ']')
}

// appendQuoted keeps the bytes that are not UTF-8, which encoding/json would replace: a URL may have them.
func appendQuoted(text []byte, value string) []byte {
	text = append(text, '"')
	for _, c := range []byte(value) {
		if c < ' ' || c == '"' || c == '\\' {
			text = fmt.Appendf(text, `\u%04x`, c)
		} else {
			text = append(text, c)
		}
	}
	return append(text, '"')
}
