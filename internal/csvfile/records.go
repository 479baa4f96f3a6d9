package csvfile

import (
	"bytes"
	"cmp"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"

	"github.com/robotsieve/robotsieve/internal/table"
	"github.com/robotsieve/robotsieve/internal/textfile"
)

// Record is a row of a CSV file. It holds until the next is read.
type Record struct {
	Cells        []string
	Raw          []byte // as written, with its line ending
	Line, Offset int64
}

// Records reads a CSV file as people save it: with commas, semicolons, tabs or
// bars, with blank rows, and with a title above the header.
type Records struct {
	Header    []string // trimmed; nil for a file with no rows at all
	RawHeader []byte
	Separator rune

	csv *csv.Reader
	tap tap
}

// A tap keeps the text that the CSV reader has taken and not yet returned.
type tap struct {
	io.Reader
	pending []byte
	offset  int64 // of pending
}

func (t *tap) Read(p []byte) (int, error) {
	if len(t.pending) > textfile.MaxLine+len(p) {
		return 0, textfile.ErrLong
	}
	n, err := t.Reader.Read(p)
	t.pending = append(t.pending, p[:n]...)
	return n, err
}

// returnsAsNewlines is for a file whose lines end in CR alone, which encoding/csv takes for one line.
type returnsAsNewlines struct{ io.Reader }

func (r returnsAsNewlines) Read(p []byte) (int, error) {
	n, err := r.Reader.Read(p)
	copy(p, bytes.ReplaceAll(p[:n], []byte("\r"), []byte("\n")))
	return n, err
}

const (
	sampleSize   = 256 << 10
	maxTitleRows = 50
)

// NewRecords finds the header: the first row with a cell that known accepts, or else the first row.
// The file's name gives the separator where a header of one column does not.
func NewRecords(name string, text io.Reader, known func(name string) bool) (*Records, error) {
	sample, err := io.ReadAll(io.LimitReader(text, sampleSize))
	if err != nil {
		return nil, err
	}
	if end := bytes.IndexAny(sample, "\r\n"); end >= 0 && sample[end] == '\r' && !bytes.HasPrefix(bytes.TrimLeft(sample[end:], "\r"), []byte("\n")) {
		sample, text = bytes.ReplaceAll(sample, []byte("\r"), []byte("\n")), returnsAsNewlines{text}
	}
	type guess struct {
		separator rune
		unknown   int // 1 if no name in the row is known
		line      int64
		width     int
	}
	var guesses []guess
	separators := ",\t;|"
	if strings.Contains(strings.ToLower(path.Base(name)), ".tsv") {
		separators = "\t,;|"
	}
	for _, separator := range separators {
		r, named := newRecords(bytes.NewReader(sample), separator), false
		for range maxTitleRows {
			record, err := r.Next()
			if errors.Is(err, io.EOF) || named && bytes.Contains(record.Raw, []byte("://")) {
				break // a row of data is never the header, whatever its cells
			}
			g := guess{separator, 1, record.Line, len(record.Cells)}
			if slices.ContainsFunc(record.Cells, func(cell string) bool { return known(strings.TrimSpace(cell)) }) {
				g.unknown, named = 0, true
			}
			guesses = append(guesses, g)
		}
	}
	if len(guesses) == 0 && len(sample) == sampleSize {
		return nil, fmt.Errorf("there is no header in the first %d KiB: remove the blank rows above it", sampleSize>>10)
	} else if len(guesses) == 0 {
		return newRecords(text, ','), nil
	}
	best := slices.MinFunc(guesses, func(a, b guess) int {
		// A title may well be a known name, but it is not as wide as the header.
		return cmp.Or(cmp.Compare(a.unknown, b.unknown), cmp.Compare(min(b.width, 2), min(a.width, 2)), cmp.Compare(a.line, b.line), cmp.Compare(b.width, a.width))
	})
	r := newRecords(io.MultiReader(bytes.NewReader(sample), text), best.separator)
	for {
		record, err := r.Next()
		if _, bad := errors.AsType[*table.BadLine](err); err != nil && (!bad || record.Line >= best.line) {
			return nil, err
		}
		if record.Line >= best.line {
			for _, cell := range record.Cells {
				r.Header = append(r.Header, strings.TrimSpace(cell))
			}
			r.RawHeader = bytes.Clone(record.Raw)
			return r, nil
		}
	}
}

func newRecords(text io.Reader, separator rune) *Records {
	r := &Records{Separator: separator, tap: tap{Reader: text}}
	r.csv = newCSV(&r.tap, separator)
	return r
}

func newCSV(text io.Reader, separator rune) *csv.Reader {
	r := csv.NewReader(text)
	r.Comma, r.FieldsPerRecord, r.ReuseRecord, r.TrimLeadingSpace = separator, -1, true, separator != '\t'
	return r
}

func isBlank(cells []string) bool {
	return !slices.ContainsFunc(cells, func(cell string) bool { return strings.TrimSpace(cell) != "" })
}

// Next returns the next row that is not blank, or io.EOF. A row may be shorter
// than the header. After a *table.BadLine, reading can go on.
func (r *Records) Next() (Record, error) {
	for {
		cells, err := r.csv.Read()
		parseErr, bad := errors.AsType[*csv.ParseError](err)
		if err != nil && !bad {
			return Record{}, err
		}
		taken := r.csv.InputOffset() - r.tap.offset
		record := Record{Cells: cells, Raw: bytes.TrimLeft(r.tap.pending[:taken], "\r\n")}
		r.tap.pending, r.tap.offset = r.tap.pending[taken:], r.tap.offset+taken
		if record.Offset = r.tap.offset - int64(len(record.Raw)); bad {
			record.Line, err = int64(parseErr.StartLine), parseErr.Err
		} else {
			line, _ := r.csv.FieldPos(0)
			record.Line = int64(line)
		}
		if errors.Is(err, csv.ErrBareQuote) && parseErr.Line == parseErr.StartLine {
			record.Cells, err = r.withBareQuotes(record.Raw)
		}
		if err == nil && bytes.Contains(bytes.TrimRight(record.Raw, "\r\n"), []byte("\r")) && !bytes.Contains(record.Raw, []byte(`"`)) {
			err = errors.New("a CR alone stands within the line; save the file with one kind of line ending")
		}
		if n := len(r.Header); err == nil && n > 0 && len(record.Cells) > n && !isBlank(record.Cells[n:]) {
			err = fmt.Errorf("%d cells under a header of %d; a cell that holds %q needs quotes", len(record.Cells), n, r.Separator)
		}
		if err != nil {
			return record, &table.BadLine{Line: record.Line, Offset: record.Offset, Err: err}
		}
		if !isBlank(record.Cells) {
			return record, nil
		}
	}
}

// withBareQuotes reads one line with a quote inside a cell. Allowing that for
// the whole file would let an unclosed quote swallow the rows after it.
func (r *Records) withBareQuotes(line []byte) ([]string, error) {
	lazy := newCSV(bytes.NewReader(line), r.Separator)
	lazy.LazyQuotes = true
	cells, err := lazy.Read()
	if err == nil && strings.HasSuffix(cells[len(cells)-1], "\n") {
		return nil, csv.ErrQuote
	}
	return cells, err
}

// Cell spells text as one cell, which no spreadsheet takes for a formula.
func Cell(text string, separator rune) string {
	if strings.IndexAny(text, "=+-@\t\r") == 0 {
		text = "'" + text
	}
	if strings.ContainsAny(text, "\"\r\n"+string(separator)) || strings.HasPrefix(text, " ") {
		return `"` + strings.ReplaceAll(text, `"`, `""`) + `"`
	}
	return text
}
