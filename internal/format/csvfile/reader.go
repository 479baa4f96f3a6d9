// Package csvfile reads CSV and TSV as a table, and writes its rows again as they were.
//
// Nothing that may be a row is left out. The header may have up to 50 lines of titles above it. A file is refused if it
// has no header, if a line above the header looks like data, or if a second header has another order. A record with too
// few cells is a bad line, and one with over 100,000 is refused.
//
// Scraped text often has a stray quote at the start of a cell, which would join the rows up to the next quote into one.
// A line looks like a row if it has as many cells as the header and a URL in the URL column. A record is a bad line if
// its quote is never closed, or if at least two of its lines, and half of them, look like rows. Reading then goes on at
// the next such line. TSV is often written with no quoting, so there such a line is read as it stands.
package csvfile

import (
	"bytes"
	"context"
	"errors"
	"io"
	"slices"

	"github.com/robotsieve/robotsieve/internal/format/table"
	"github.com/robotsieve/robotsieve/internal/format/textfile"
)

// reader implements table.Reader. An empty cell is empty text.
type reader struct {
	*textfile.File
	records *Records
	cells   []int // of the planned columns
	padded  int   // how many outputs fill up short rows
}

// newReader reads up to the header, which it finds with source.IsColumn.
func newReader(ctx context.Context, source table.Source) (*reader, error) {
	text := textfile.New(ctx, source)
	records, err := findHeader(source.File.Name, text, source.IsColumn, source.Escape)
	if err != nil {
		text.Close()
		return nil, err
	}
	return &reader{File: text, records: records}, nil
}

// Columns is the header.
func (r *reader) Columns() []string { return r.records.Header }

// Rows is known only for a file without a header.
func (r *reader) Rows() int64 {
	if r.records.Header == nil {
		return 0
	}
	return -1
}

func beforeLineEnd(text []byte) int { return len(bytes.TrimRight(text, "\r\n")) }

// Start writes the header to each output.
func (r *reader) Start(plan table.Plan) error {
	for _, name := range plan.Columns {
		i := slices.Index(r.records.Header, name)
		if i < 0 {
			return table.NoColumn(name)
		}
		r.cells = append(r.cells, i)
	}
	r.File.Start(plan)
	if r.records.Header == nil {
		return nil
	}

	for i, output := range plan.Outputs {
		var names []byte
		for _, field := range output.Added {
			names = append(names, r.cell(field.Name)...)
		}
		if len(names) > 0 {
			r.padded++
		}
		header := slices.Clone(r.records.RawHeader)
		header = slices.Insert(header, beforeLineEnd(header), names...)
		if err := r.Write(i, header); err != nil {
			return err
		}
	}
	return nil
}

func (r *reader) cell(text string) string {
	return string(r.records.Separator) + r.records.splitter.escapeQuotes(Cell(text, r.records.Separator))
}

// Next does the parsing, since only that finds where a row ends.
func (r *reader) Next() (table.Batch, error) {
	b := &batch{
		Batch:   r.NewEmptyBatch(),
		reader:  r,
		columns: make([]table.Column, len(r.cells)),
	}
	for b.HasRoom(b.padding) {
		record, err := r.records.nextWhole()
		if err == io.EOF && len(b.Text) > 0 {
			break
		}
		if err == nil {
			b.add(record)
			continue
		}

		bad, ok := errors.AsType[*table.BadLine](err)
		if !ok {
			return nil, err
		}
		bad.Err = r.records.suggestEscape(record.Raw, bad.Err)
		if err := b.Reject(b.Keep(record.Raw), bad); err != nil {
			return nil, err
		}
	}
	return b, nil
}
