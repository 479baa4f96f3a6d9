// Package table is what the file formats have in common: a reader that hands
// out batches of rows, decodes a few of their columns, and writes the rows
// again in its own format.
package table

import (
	"context"
	"fmt"
	"io"
)

// Output is a file to be written in the reader's format. With Added it takes
// Batch.Extend, and without it Batch.Select.
type Output struct {
	W     io.Writer
	Added []Field
}

// Plan says what is wanted of a reader.
type Plan struct {
	Columns []string // to decode; they need not be distinct
	// Names, in a format whose rows each have their own keys, stands in for Columns: for each column,
	// the names to look for in every row, best first.
	Names   [][]string
	Outputs []Output
	// Reject, if set, takes each line that is no row, in order, from
	// Batch.Commit. Without it such a line is a *BadLine error.
	Reject func(line []byte) error
}

// Reader reads one file. Next may run beside the Commit of earlier batches.
type Reader interface {
	// Columns lists the dotted names of the columns.
	Columns() []string
	// Rows returns -1 if the count is not known without reading the file.
	Rows() int64
	Start(Plan) error
	// Next returns io.EOF after the last batch.
	Next() (Batch, error)
	// Finish ends the outputs, after every batch was committed.
	Finish() error
	Close()
}

// Batch is some rows. Its methods are called in the order given here. Until
// Commit, any number of batches may be in use at once.
type Batch interface {
	// Weight is about how much memory the batch needs, and Span how many of the file's bytes it stands for.
	Weight() int64
	Span() int64
	// Load does the waiting for storage.
	Load(ctx context.Context) error
	// Decode fills in the planned columns. Their text holds until Release.
	Decode(columns []Column) (rows int, err error)
	// Place returns the number by which people find a row: its line, or its count from 1.
	Place(row int) int64
	// Select prepares, for an output, the rows whose mark equals want.
	Select(output int, marks []bool, want bool) error
	// Extend prepares, for an output, every row with more columns.
	Extend(output int, added []Column) error
	// Commit writes what was prepared. Batches are committed in order.
	Commit() error
	Release()
}

// BadLine is a line of a text file that is not a row.
type BadLine struct {
	Line   int64
	Offset int64 // in the text, after any decompression
	Err    error
}

func (b *BadLine) Error() string {
	return fmt.Sprintf("line %d (offset %d): %v: mend the line, or give --skip-bad to go on without it", b.Line, b.Offset, b.Err)
}

func (b *BadLine) Unwrap() error { return b.Err }

// Recover turns a panic into an error. It is deferred around decoders that
// index into bytes from a file, where a panic means that the file is corrupt.
func Recover(err *error) {
	if cause := recover(); cause != nil {
		*err = fmt.Errorf("the file is corrupt (%v): fetch or write it again", cause)
	}
}
