package csvfile

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/robotsieve/robotsieve/internal/buffers"
	"github.com/robotsieve/robotsieve/internal/format/table"
	"github.com/robotsieve/robotsieve/internal/format/textfile"
	"github.com/robotsieve/robotsieve/internal/humanize"
)

// Record is a row of a CSV file. The slice of cells holds until the next is read.
type Record struct {
	Cells        []string
	Raw          []byte // as written, with its line ending; not to be changed
	Line, Offset int64
}

// Records reads a CSV file as people save it: with commas, semicolons, tabs or
// bars, with blank rows, and with a title above the header.
type Records struct {
	Header    []string // trimmed; nil for a file with no rows at all
	RawHeader []byte
	Separator rune

	splitter splitter
	known    []bool // for each column, whether its name was a known one
	named    int    // the columns up to the last that has a name

	text         io.Reader
	pending      string // read from text, and in no record yet
	ended        bool
	line, offset int64 // before pending
	// Up to this offset lie lines that a stray quote took in. Each is read as a record by itself,
	// or a file of stray quotes would be read once for each of its lines.
	givenBack int64
}

func newRecords(pending string, text io.Reader, separator rune, escape byte) *Records {
	return &Records{
		Separator: separator,
		splitter:  splitter{separator: byte(separator), escape: escape},
		text:      text,
		pending:   pending,
		ended:     text == nil,
	}
}

func isBlank(cells []string) bool {
	return !slices.ContainsFunc(cells, func(cell string) bool { return strings.TrimSpace(cell) != "" })
}

// isFence reports whether a row is the end of a Markdown code block, whose start counts as a title.
func isFence(cells []string) bool { return len(cells) == 1 && cells[0] == "```" }

// Next returns the next row that is not blank, or io.EOF. A row may be shorter
// than the header. After a *table.BadLine, reading can go on.
func (r *Records) Next() (Record, error) {
	for {
		r.take(len(r.pending) - len(strings.TrimLeft(r.pending, "\r\n")))
		text := r.pending
		if r.offset < r.givenBack {
			text = text[:lineEnd(text, 0)]
		}
		size, fault := r.splitter.split(text)
		if textfile.TooLong(buffers.Bytes(r.pending[:size])) {
			return Record{}, r.tooLong(fault)
		}
		if size == len(r.pending) && !r.ended {
			if err := r.fill(); err != nil {
				return Record{}, err
			}
			continue
		}
		if size == 0 {
			return Record{}, io.EOF
		}

		size, fault = r.checkRecord(r.pending[:size], fault)
		record := Record{
			Cells:  r.splitter.cells,
			Raw:    buffers.Bytes(r.pending[:size]),
			Line:   r.line + 1,
			Offset: r.offset,
		}
		r.take(size)
		if fault != nil {
			return record, &table.BadLine{Line: record.Line, Offset: record.Offset, Err: fault}
		}
		if r.isOtherHeader(record.Cells) {
			return Record{}, fmt.Errorf("line %d is a second header, with the columns in another order: "+
				"keep each table in a file of its own", record.Line)
		}
		if !isBlank(record.Cells) && !isFence(record.Cells) {
			return record, nil
		}
	}
}

func (r *Records) take(size int) {
	r.line += int64(strings.Count(r.pending[:size], "\n"))
	r.offset += int64(size)
	r.pending = r.pending[size:]
}

func (r *Records) tooLong(fault error) error {
	if errors.Is(fault, errOpen) {
		return fmt.Errorf("line %d: within the limit of %d MiB, %w", r.line+1, textfile.MaxLine>>20, fault)
	}
	return fmt.Errorf("line %d: %w", r.line+1, textfile.ErrLong)
}

// fill reads more text into new memory, since cells refer to the old. A long record is split
// again after each call, so the text grows fourfold.
func (r *Records) fill() error {
	size := max(4*len(r.pending), sampleSize)
	if size > textfile.MaxLine/2 {
		size = textfile.MaxLine + len("\r\n") + 1
	}
	filled, ended, err := textfile.Fill(r.text, append(make([]byte, 0, size), r.pending...), size)
	if err != nil {
		return textfile.ErrorAfter(r.line, r.offset, err)
	}
	r.pending = buffers.String(filled)
	r.ended = ended
	return nil
}

// checkRecord is given a record and what the splitter made of it. It returns how much of the
// text to take, and what is wrong with that.
func (r *Records) checkRecord(record string, fault error) (int, error) {
	if fault == nil && r.swallowsRows(record) {
		return r.giveBackRows(record), errSwallows
	}
	if fault == nil {
		return len(record), r.checkCells(record)
	}
	record = record[:r.giveBackRows(record)]
	if !r.isUnquotedRow(record) {
		return len(record), fault
	}
	r.splitter.cells = strings.Split(trimLineEnd(record), "\t")
	return len(record), r.checkCells(record)
}

func (r *Records) checkCells(record string) error {
	if strings.Contains(strings.TrimRight(record, "\r\n"), "\r") && !strings.Contains(record, `"`) {
		return errors.New("a CR alone stands within the line; save the file with one kind of line ending")
	}
	if r.endsAtEscapedQuote(record) {
		return fmt.Errorf(`%d cells under a header of %d, and one ends in \"`, len(r.splitter.cells), len(r.Header))
	}
	width := len(r.Header)
	if width > 0 && len(r.splitter.cells) > width && !isBlank(r.splitter.cells[width:]) {
		return fmt.Errorf("%d cells under a header of %d; a cell that holds %q needs quotes",
			len(r.splitter.cells), width, r.Separator)
	}
	return nil
}

// nextWhole is Next for a table that a program wrote. There, a short record is a row that was cut,
// or a piece of one with a line break outside quotes, which must not get a verdict of its own.
func (r *Records) nextWhole() (Record, error) {
	record, err := r.Next()
	if err != nil || len(record.Cells) >= r.named {
		return record, err
	}
	fault := fmt.Errorf("%s under a header of %d; a cell that holds a line break needs quotes, "+
		"and an empty one its %q", humanize.Count(len(record.Cells), "cell"), r.named, r.Separator)
	return record, &table.BadLine{Line: record.Line, Offset: record.Offset, Err: fault}
}

// Cell formats text as one cell, which no spreadsheet takes for a formula.
// It quotes any separator that a spreadsheet may split at, and not just the file's own.
func Cell(text string, separator rune) string {
	if strings.IndexAny(text, "=+-@\t\r") == 0 {
		text = "'" + text
	}
	if strings.ContainsAny(text, "\"\r\n,;\t"+string(separator)) || strings.HasPrefix(text, " ") {
		return `"` + strings.ReplaceAll(text, `"`, `""`) + `"`
	}
	return text
}
