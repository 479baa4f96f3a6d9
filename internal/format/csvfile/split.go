package csvfile

import (
	"errors"
	"fmt"
	"strings"
	"unicode"
)

// maxCells is the most cells that a record may have.
const maxCells = 100_000

var (
	errTooWide = fmt.Errorf("more than the limit of %d cells; check that the file has one row on each line", maxCells)
	errOpen    = errors.New(`a cell starts with a quote that is never closed; ` + quoting)
	errClosed  = errors.New(`a cell starts with a quote, and goes on after the next one; ` + quoting)
)

const quoting = `a cell that holds a quote must stand in quotes, with its own doubled ("")`

// A splitter cuts records into cells as RFC 4180 does, but lets a quote stand within a cell that does
// not start with one, and spaces round a quoted cell. encoding/csv cannot limit a record's cells, and
// cannot go back to the rows that an unclosed quote took in.
type splitter struct {
	separator byte
	escape    byte // 0 if quotes are only doubled
	cells     []string
}

// lineEnd returns the place after the line that text[i] is in.
func lineEnd(text string, i int) int {
	n := strings.IndexByte(text[i:], '\n')
	if n < 0 {
		return len(text)
	}
	return i + n + 1
}

func trimLineEnd(line string) string {
	return strings.TrimSuffix(strings.TrimSuffix(line, "\n"), "\r")
}

// split reads the record that text starts with, and returns its size with its line ending.
// A record that reaches the end of text may go on in what follows.
func (s *splitter) split(text string) (size int, err error) {
	s.cells = s.cells[:0]
	end := lineEnd(text, 0)
	for i := 0; len(s.cells) < maxCells; i++ {
		i = s.skipSpaces(text[:end], i)
		if i < end && text[i] == '"' {
			i, err = s.quoted(text, i)
		} else {
			i = s.plain(text[:end], i)
		}
		if i >= end {
			end = lineEnd(text, i)
		}
		switch {
		case err != nil:
			return end, err
		case trimLineEnd(text[i:end]) == "":
			return end, nil
		case text[i] != s.separator:
			return end, errClosed
		}
	}
	return end, errTooWide
}

func (s *splitter) skipSpaces(text string, i int) int {
	if s.separator == '\t' || i < len(text) && '!' <= text[i] && text[i] <= '~' {
		return i
	}
	rest := strings.TrimLeftFunc(text[i:], func(r rune) bool { return r != '\n' && unicode.IsSpace(r) })
	return len(text) - len(rest)
}

// plain adds the cell at i, and returns the place after it. The text ends with the cell's line.
func (s *splitter) plain(text string, i int) int {
	cell, _, found := strings.Cut(text[i:], string(rune(s.separator)))
	if !found {
		cell = trimLineEnd(cell)
	}
	s.cells = append(s.cells, cell)
	return i + len(cell)
}

// quoted adds the cell whose opening quote is at open, and returns the place after it.
func (s *splitter) quoted(text string, open int) (int, error) {
	if s.escape != 0 {
		return s.escaped(text, open)
	}
	i := open + 1
	for {
		n := strings.IndexByte(text[i:], '"')
		if n < 0 {
			return len(text), errOpen
		}
		i += n + 1
		if !strings.HasPrefix(text[i:], `"`) {
			break
		}
		i++
	}
	cell := strings.ReplaceAll(text[open+1:i-1], `""`, `"`)
	s.cells = append(s.cells, strings.ReplaceAll(cell, "\r\n", "\n"))
	return len(text) - len(strings.TrimLeft(text[i:], " ")), nil
}
