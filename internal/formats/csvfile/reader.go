// Package csvfile reads CSV and TSV as a table, and writes its rows again as they were.
package csvfile

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/robotsieve/robotsieve/internal/buffers"
	"github.com/robotsieve/robotsieve/internal/formats/textfile"
	"github.com/robotsieve/robotsieve/internal/table"
)

// Reader implements table.Reader. An empty cell is empty text, and a missing one null.
type Reader struct {
	*textfile.File
	records *Records
	cells   []int // of the planned columns
	padded  int   // how many outputs fill up short rows
}

// NewReader reads up to the header, which NewRecords finds with source.IsColumn.
func NewReader(ctx context.Context, source table.Source) (*Reader, error) {
	text := textfile.New(ctx, source)
	records, err := NewRecords(source.File.Name, text, source.IsColumn)
	if err != nil {
		text.Close()
		return nil, err
	}
	return &Reader{File: text, records: records}, nil
}

// Columns is the header.
func (r *Reader) Columns() []string { return r.records.Header }

// Rows is known only for a file without a header.
func (r *Reader) Rows() int64 {
	if r.records.Header == nil {
		return 0
	}
	return -1
}

func beforeLineEnd(text []byte) int { return len(bytes.TrimRight(text, "\r\n")) }

// Start writes the header to each output.
func (r *Reader) Start(plan table.Plan) error {
	for _, name := range plan.Columns {
		i := slices.Index(r.records.Header, name)
		if i < 0 {
			return fmt.Errorf("there is no column %q", name)
		}
		r.cells = append(r.cells, i)
	}
	r.File.Start(plan)
	for i := 0; i < len(plan.Outputs) && r.records.Header != nil; i++ {
		var names []byte
		for _, field := range plan.Outputs[i].Added {
			names = append(names, r.cell(field.Name)...)
		}
		if len(names) > 0 {
			r.padded++
		}
		header := r.records.RawHeader
		if err := r.Write(i, slices.Insert(slices.Clone(header), beforeLineEnd(header), names...)); err != nil {
			return err
		}
	}
	return nil
}

func (r *Reader) cell(text string) string {
	return string(r.records.Separator) + Cell(text, r.records.Separator)
}

// maxBatchRows bounds a batch of very short rows, whose verdicts take far more memory than their text.
const maxBatchRows = 1 << 15

// Next does the parsing, since only that finds where a row ends.
func (r *Reader) Next() (table.Batch, error) {
	b := &batch{
		Batch:   r.NewBatch(buffers.Get(textfile.BatchSize)[:0]),
		reader:  r,
		columns: make([]table.Column, len(r.cells)),
	}
	for len(b.Text)+b.padding < textfile.BatchSize*7/8 && b.Rows() < maxBatchRows {
		record, err := r.records.Next()
		if err == io.EOF && len(b.Text) > 0 { //nolint:errorlint // a wrapped io.EOF is a failure
			break
		}
		if bad, ok := errors.AsType[*table.BadLine](err); ok {
			err = b.Reject(b.keep(record.Raw), bad)
		} else if err == nil {
			b.add(record)
		}
		if err != nil {
			return nil, err
		}
	}
	return b, nil
}

func (b *batch) keep(raw []byte) []byte {
	b.Text = append(b.Text, raw...)
	return b.Text[len(b.Text)-len(raw):]
}

func (b *batch) add(record Record) {
	b.AddRow(b.keep(record.Raw), record.Line)
	missing := len(b.reader.records.Header) - len(record.Cells)
	b.missing = append(b.missing, missing)
	b.padding += max(missing, 0) * b.reader.padded
	for i, cell := range b.reader.cells {
		if cell >= len(record.Cells) {
			b.columns[i].AddNull()
			continue
		}
		// A copy, since a cell would hold on to all the blank rows that were read with it.
		text := b.Arena.Keep(buffers.Bytes(record.Cells[cell]))
		b.columns[i].Text = append(b.columns[i].Text, buffers.String(text))
	}
}

type batch struct {
	textfile.Batch
	reader  *Reader
	columns []table.Column
	missing []int // how many cells each row lacks; negative for blank ones to spare
	padding int   // the separators that Extend will add for them
}

func (b *batch) Decode(columns []table.Column) (int, error) {
	copy(columns, b.columns)
	return b.Rows(), nil
}

func (b *batch) Extend(output int, added []table.Column) error {
	separator := string(b.reader.records.Separator)
	afterLastColumn := func(row int, text []byte) (int, string) {
		at := beforeLineEnd(text)
		for range -b.missing[row] {
			at = bytes.LastIndex(text[:at], []byte(separator))
		}
		return at, strings.Repeat(separator, max(b.missing[row], 0))
	}
	b.Insert(output, added, afterLastColumn, func(c, i int) string { return b.reader.cell(added[c].String(i)) })
	return nil
}
