package csvfile

import (
	"errors"
	"strings"
)

var errSwallows = errors.New("a cell starts with a quote that takes in the next lines, " +
	"which look like rows; " + quoting)

// looksLikeRow reports whether a line, were its quotes plain text, would have the header's cells
// and a URL in a known column. A line of a quoted text hardly ever does.
func (r *Records) looksLikeRow(line string) bool {
	separator := string(r.Separator)
	if !strings.Contains(line, "://") {
		return false
	}
	if strings.Count(line, separator) != len(r.Header)-1 {
		return false
	}
	column := 0
	for cell := range strings.SplitSeq(line, separator) {
		if r.known[column] && isURL(cell) {
			return true
		}
		column++
	}
	return false
}

func isURL(cell string) bool {
	cell = strings.Trim(cell, "\" \r\n")
	scheme, _, found := strings.Cut(cell, "://")
	isWeb := strings.EqualFold(scheme, "http") || strings.EqualFold(scheme, "https")
	return found && isWeb && !strings.Contains(cell, " ")
}

// swallowsRows reports whether a record is more likely several rows, joined by two stray quotes.
func (r *Records) swallowsRows(record string) bool {
	if lineEnd(record, 0) == len(record) {
		return false
	}
	var lines, rows int
	for line := range strings.Lines(record) {
		if r.looksLikeRow(line) {
			rows++
		}
		if strings.TrimSpace(line) != "" {
			lines++
		}
	}
	return rows >= 2 && 2*rows >= lines
}

// giveBackRows returns how much of a bad record comes before a line that looks like a row.
// Reading goes on from there.
func (r *Records) giveBackRows(record string) int {
	size := lineEnd(record, 0)
	for size < len(record) && !r.looksLikeRow(record[size:lineEnd(record, size)]) {
		size = lineEnd(record, size)
	}
	// The last line holds the next quote, which may rightly open a cell of several lines.
	lastLine := strings.LastIndexByte(trimLineEnd(record), '\n') + 1
	r.givenBack = max(r.givenBack, r.offset+int64(lastLine))
	return size
}

// isUnquotedRow reports whether a record that breaks the rules of quoting is one whole row of a TSV file,
// many of which are written with no quoting at all. A backslash before a quote tells of other rules.
func (r *Records) isUnquotedRow(record string) bool {
	return r.Separator == '\t' && lineEnd(record, 0) == len(record) && r.looksLikeRow(record) &&
		!strings.Contains(record, `\"`)
}
