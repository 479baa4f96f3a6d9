package csvfile

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
)

// escaped is quoted for a file with an escape character. As in Spark, that has a meaning only in a quoted
// cell, and only before a quote or itself. A doubled quote is still a quote, since it can be nothing else.
func (s *splitter) escaped(text string, open int) (int, error) {
	var cell strings.Builder
	start := open + 1
	for i := start; i < len(text); i++ {
		c := text[i]
		if c != '"' && c != s.escape {
			continue
		}
		if i+1 < len(text) && (text[i+1] == '"' || text[i+1] == c) {
			cell.WriteString(text[start:i])
			i++
			start = i
			continue
		}
		if c == '"' {
			cell.WriteString(text[start:i])
			s.cells = append(s.cells, strings.ReplaceAll(cell.String(), "\r\n", "\n"))
			return len(text) - len(strings.TrimLeft(text[i+1:], " ")), nil
		}
	}
	return len(text), errOpen
}

// escapeQuotes turns a cell whose quotes are doubled into one of this file's dialect.
func (s *splitter) escapeQuotes(cell string) string {
	if s.escape == 0 || !strings.HasPrefix(cell, `"`) {
		return cell
	}
	escape := string(rune(s.escape))
	inner := strings.ReplaceAll(cell[1:len(cell)-1], escape, escape+escape)
	return `"` + strings.ReplaceAll(inner, `""`, escape+`"`) + `"`
}

// endsAtEscapedQuote reports whether a record of the wrong width has a cell that was closed by \".
// Read as it stands, the rest of that cell would pass for the next column or the next row.
func (r *Records) endsAtEscapedQuote(record string) bool {
	fitsHeader := r.Header == nil || len(r.splitter.cells) == len(r.Header)
	if r.splitter.escape != 0 || fitsHeader || !strings.Contains(record, `\"`) {
		return false
	}
	return slices.ContainsFunc(r.splitter.cells, func(cell string) bool { return strings.HasSuffix(cell, `\`) })
}

// suggestEscape adds the likely remedy to the fault of a record that has \" in it.
func (r *Records) suggestEscape(record []byte, fault error) error {
	if r.splitter.escape != 0 || !bytes.Contains(record, []byte(`\"`)) {
		return fault
	}
	return fmt.Errorf(`%w (if the file escapes quotes as \", as Spark does, give --csv-escape '\')`, fault)
}
