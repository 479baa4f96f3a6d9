package csvfile

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"

	"github.com/robotsieve/robotsieve/internal/format/table"
	"github.com/robotsieve/robotsieve/internal/format/textfile"
)

const (
	sampleSize   = 256 << 10
	maxTitleRows = 50
)

// NewRecords finds the header: the first row with a cell that known accepts, or else the first row.
// It fails if the header is missing or has a row above it, which it tells by a host or URL under such a cell.
// The file's name gives the separator where a header of one column does not.
func NewRecords(name string, text io.Reader, known func(name string) bool) (*Records, error) {
	return findHeader(name, text, known, 0)
}

// findHeader is NewRecords for a file that may have an escape character.
func findHeader(name string, text io.Reader, known func(name string) bool, escape byte) (*Records, error) {
	start, ended, err := textfile.Fill(text, make([]byte, 0, sampleSize), sampleSize)
	if err != nil {
		return nil, textfile.ErrorAfterStart(start, err)
	}
	sample := string(start)
	if endsLinesWithReturn(sample) {
		sample = strings.ReplaceAll(sample, "\r", "\n")
		text = returnsAsNewlines{text}
	}
	if ended {
		text = nil
	}

	separators := ",\t;|"
	if strings.Contains(strings.ToLower(path.Base(name)), ".tsv") {
		separators = "\t,;|"
	}
	var guesses []guess
	for _, separator := range separators {
		guesses = append(guesses, guessHeaders(newRecords(sample, nil, separator, escape), known)...)
	}
	if len(guesses) == 0 && !ended {
		return nil, fmt.Errorf("there is no header in the first %d KiB: remove the blank rows above it", sampleSize>>10)
	}
	if len(guesses) == 0 {
		return newRecords("", nil, ',', escape), nil
	}
	best := slices.MinFunc(guesses, compareGuesses)
	r := newRecords(sample, text, best.separator, escape)
	if err := r.readHeader(best.line, known); err != nil {
		return nil, err
	}
	return r, nil
}

func endsLinesWithReturn(sample string) bool {
	end := strings.IndexAny(sample, "\r\n")
	return end >= 0 && !strings.HasPrefix(strings.TrimLeft(sample[end:], "\r"), "\n")
}

// returnsAsNewlines is for a file whose lines end in CR alone.
type returnsAsNewlines struct{ io.Reader }

func (r returnsAsNewlines) Read(p []byte) (int, error) {
	n, err := r.Reader.Read(p)
	copy(p, bytes.ReplaceAll(p[:n], []byte("\r"), []byte("\n")))
	return n, err
}

// A guess is a row that may be the header.
type guess struct {
	separator rune
	unknown   int // 1 if no name in the row is known
	line      int64
	width     int
}

func compareGuesses(a, b guess) int {
	return cmp.Or(
		cmp.Compare(a.unknown, b.unknown),
		// A title may well be a known name, but it is not as wide as the header.
		cmp.Compare(min(b.width, 2), min(a.width, 2)),
		cmp.Compare(a.line, b.line),
		cmp.Compare(b.width, a.width),
	)
}

func guessHeaders(r *Records, known func(name string) bool) (guesses []guess) {
	named := false
	for range maxTitleRows {
		record, _ := r.Next() // a bad row is still a guess, and fails if it is the best
		if record.Raw == nil {
			break
		}
		if named && bytes.Contains(record.Raw, []byte("://")) {
			break // a row of data is never the header, whatever its cells
		}
		g := guess{separator: r.Separator, unknown: 1, line: record.Line, width: len(record.Cells)}
		if slices.ContainsFunc(record.Cells, func(cell string) bool { return known(strings.TrimSpace(cell)) }) {
			g.unknown = 0
			named = true
		}
		guesses = append(guesses, g)
	}
	return guesses
}

// readHeader passes over the titles above the header's line, bad or not.
func (r *Records) readHeader(line int64, known func(name string) bool) error {
	var above []Record
	for {
		record, err := r.Next()
		_, bad := errors.AsType[*table.BadLine](err)
		if err != nil && (!bad || record.Line >= line) {
			return err
		}
		if record.Line < line {
			record.Cells = slices.Clone(record.Cells)
			above = append(above, record)
			continue
		}

		for _, cell := range record.Cells {
			name := strings.TrimSpace(cell)
			r.Header = append(r.Header, name)
			r.known = append(r.known, known(name))
			if name != "" {
				r.named = len(r.Header)
			}
		}
		r.RawHeader = record.Raw
		return r.checkHeader(line, above)
	}
}
