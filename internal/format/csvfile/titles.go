package csvfile

// This file tells a header and its titles from rows, so that no row is left out as one of those.

import (
	"fmt"
	"slices"
	"strings"

	"github.com/robotsieve/robotsieve/internal/weburl"
)

// checkHeader is given the line that was taken for the header, and the records above it.
func (r *Records) checkHeader(line int64, above []Record) error {
	if !slices.Contains(r.known, true) && slices.ContainsFunc(r.Header, holdsURL) {
		first := slices.IndexFunc(above, func(a Record) bool { return slices.ContainsFunc(a.Cells, holdsURL) })
		if first >= 0 {
			line = above[first].Line
		}
		return fmt.Errorf("line %d is already a row, and no header with the expected columns was found above it: "+
			"start the file with a header that names its columns", line)
	}

	firstRow := slices.IndexFunc(above, func(record Record) bool { return r.isRowAboveHeader(record.Cells) })
	if firstRow >= 0 {
		return fmt.Errorf("line %d looks like a row, and stands above the header on line %d: "+
			"move it below the header, or remove it if it is a title", above[firstRow].Line, line)
	}
	return nil
}

// isRowAboveHeader reports whether the cells have an address where the header expects one, or else have one anywhere
// and fill most of the columns. A title may mention a URL, or be the name of a file, which is much like a host.
func (r *Records) isRowAboveHeader(cells []string) bool {
	filled := 0
	for _, cell := range cells {
		if strings.TrimSpace(cell) != "" {
			filled++
		}
	}

	for i, cell := range cells {
		isAddress := holdsURL(cell) || filled >= min(2, r.named) && isHost(cell)
		inKnownColumn := i < len(r.known) && r.known[i]
		if isAddress && (inKnownColumn || filled >= min(3, r.named) && 2*filled > r.named) {
			return true
		}
	}
	return false
}

// holdsURL reports whether a cell is a URL, or a list or an object with one in it.
func holdsURL(cell string) bool {
	cell = strings.TrimSpace(cell)
	firstWord, _, _ := strings.Cut(cell, " ")
	return isURL(firstWord) || strings.IndexAny(cell, "[({") == 0 && strings.Contains(cell, "://")
}

// isHost reports whether a cell is a host or *.domain, with or without a path.
func isHost(cell string) bool {
	name, _, _ := strings.Cut(strings.TrimPrefix(strings.TrimSpace(cell), "*."), "/")
	host, ok := weburl.NormalHost(name)
	if !ok || !strings.Contains(host, ".") {
		return false
	}
	isNumber := strings.Trim(name, "0123456789.") == ""
	return !isNumber || strings.Count(name, ".") == 3
}

// isOtherHeader reports whether a record has the header's names in another order, as where two files were joined.
func (r *Records) isOtherHeader(cells []string) bool {
	moved := false
	for i, cell := range cells {
		place := slices.Index(r.Header, strings.TrimSpace(cell))
		if place < 0 {
			return false
		}
		moved = moved || r.known[place] && (i >= len(r.Header) || r.Header[i] != r.Header[place])
	}
	return moved && len(cells) >= r.named
}
