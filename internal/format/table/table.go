// Package table holds the contracts that the file formats keep. A Reader hands out batches of rows, decodes a few of
// their columns, and writes those rows again in their own format. A Writer makes a new table.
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
	// Dropped marks the output of the dropped rows. It also takes the parts of a file that no kept row accounts for.
	Dropped bool
}

// Plan says what is wanted of a reader.
type Plan struct {
	Columns []string // to decode; they need not be distinct
	// Names, in a format whose rows each have their own keys, stands in for Columns: for each column,
	// the names to look for in every row, best first.
	Names [][]string
	// NullAsEmpty, in such a format, lists the columns in which a written null is to read as an empty text.
	// There, only a row that lacks the key gives a null.
	NullAsEmpty []int
	// Lists, in a Nested format, lists the columns that may have any number of values in a row.
	Lists []int
	// Exact lists the columns that are to lose nothing. A Typed format gives them as its Field says.
	Exact []int
	// AsWritten, in JSON, lists the columns that are given as JSON: a string keeps its quotes and escapes.
	AsWritten []int
	Outputs   []Output
	// AsIfCopying asks for the batches that a plan with outputs gets, so that what is made of each is the same.
	AsIfCopying bool
	// Reject, if set, takes each line that is no row, in order, from
	// Batch.Commit. Without it such a line is a *BadLine error.
	Reject func(line []byte) error
	// Opaque says that rows are only counted and selected. A sample of a tar file then needs no JSON member.
	Opaque bool
}

// Reader reads one file, and writes its rows to the outputs of a Plan. Both meet in one value because rows are copied
// as they are stored, without being decoded. Next may run beside the Commit of earlier batches.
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

// Batch is some rows. Its methods are called in the order given here.
// Until Commit, any number of batches may be in use at once.
type Batch interface {
	// Weight is about how much memory the batch needs.
	Weight() int64
	// Span is how many of the file's bytes the batch stands for.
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
	// Commit hands on what has to keep the file's order: rejected lines, and what Select and Extend prepared.
	// Batches are committed in order.
	Commit() error
	Release()
}

// Keyed is a Reader whose rows each have their own keys, so that a column may first come in any row.
// It goes by Plan.Names.
type Keyed interface {
	// Search reads on to the first row that has one of the names, and returns the best that it has,
	// or "" if no row has any. The reader is of no use afterwards.
	Search(ctx context.Context, names []string) (string, error)
	// Used returns the name that first gave a planned column a value in the committed batches, or "".
	Used(column int) string
}

// Grouped is a Reader whose file has groups of rows that can be read without those before them.
// Its methods are called between Start and Next, and the plan has no outputs.
type Grouped interface {
	// Narrow leaves out each group that has none of the rows, which count from 0 and are in order.
	// Rows then counts the groups that are left. Batch.Place still counts all of the file's rows.
	Narrow(rows []int64)
	// CostOfRows is about how many of the file's bytes are read to get so many rows from random places.
	CostOfRows(rows int) int64
}

// Nested is a Reader whose columns can be inside lists. Such a column is refused unless it is among Plan.Lists.
type Nested interface {
	// Lists names those columns: a list of values by the list's name, and a field of its structs as list.field.
	Lists() []string
}

// Typed is a Reader whose file states the types of its columns. In any other, all values are text.
type Typed interface {
	// Field returns the Type and Stored of a column among Plan.Exact, or why it cannot be one.
	Field(name string) (Field, error)
}

// BadLine is a line of a text file that is not a row.
type BadLine struct {
	Line   int64
	Offset int64 // in the text, after any decompression
	Err    error
}

func (b *BadLine) Error() string { return b.Unwrap().Error() }

// Unwrap leads to the option that would help, and through that to Err.
func (b *BadLine) Unwrap() error {
	return fmt.Errorf("line %d (offset %d): %w: mend the line, or give --skip-bad to go on without it",
		b.Line, b.Offset, b.Err)
}

// NoColumn is the error for a planned column that the file lacks.
func NoColumn(name string) error { return fmt.Errorf("there is no column %q", name) }

// Recover turns a panic into an error. It is deferred around decoders that
// index into bytes from a file, where a panic means that the file is corrupt.
func Recover(err *error) {
	if cause := recover(); cause != nil {
		*err = fmt.Errorf("the file is corrupt (%v): fetch or write it again", cause)
	}
}

// SkippableError is a fault in one record, which --skip-bad would set aside.
type SkippableError struct {
	Err error
	// Remedy is the other thing that the user can do.
	Remedy string
}

func (e *SkippableError) Error() string {
	return fmt.Sprintf("%v: %s, or give --skip-bad to go on without it", e.Err, e.Remedy)
}

func (e *SkippableError) Unwrap() error { return e.Err }
