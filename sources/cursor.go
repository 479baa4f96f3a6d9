package sources

import (
	"context"
	"slices"

	"github.com/robotsieve/robotsieve/internal/table"
)

// Cursor reads some columns of a file as text, one row at a time. Bad lines are passed over.
type Cursor struct {
	// Row counts from 0.
	Row int64

	batches   batchLoop
	nextBatch func() (rows int, err error)
	columns   []table.Column
	at, n     int
}

// NewCursor takes the columns' exact names.
func NewCursor(ctx context.Context, file *File, columns ...string) (*Cursor, error) {
	reader, err := file.open(ctx, append(slices.Clone(columns), urlNames...)...)
	if err != nil {
		return nil, err
	}
	if reader.Rows() == 0 && len(reader.Columns()) == 0 {
		columns = nil
	}
	if err := reader.Start(table.Plan{Columns: columns, Reject: passOver}); err != nil {
		reader.Close()
		return nil, err
	}
	return cursorOn(ctx, reader, len(columns)), nil
}

// cursorOn takes a reader that was started.
func cursorOn(ctx context.Context, reader table.Reader, columns int) *Cursor {
	c := &Cursor{
		Row:     -1,
		batches: batchLoop{reader: reader},
		columns: make([]table.Column, columns),
	}
	c.nextBatch = func() (int, error) { return c.batches.next(ctx, c.decode) }
	return c
}

// Next moves to the next row, or returns io.EOF. It fails at the end of a file that gives
// another number of rows than it states.
func (c *Cursor) Next() (err error) {
	c.at++
	for c.at >= c.n {
		c.n, err = c.nextBatch()
		if err != nil {
			return err
		}
		c.at = 0
	}
	c.Row++
	return nil
}

func (c *Cursor) decode(batch table.Batch) (int, error) { return batch.Decode(c.columns) }

// Text returns a column's value in this row, which holds until Next. A null is empty.
func (c *Cursor) Text(column int) string { return c.columns[column].String(c.at) }

// Close releases the file.
func (c *Cursor) Close() { c.batches.reader.Close() }

// Column finds a column by its name or below a page's metadata, and returns "" if there is none.
func (f *File) Column(ctx context.Context, name string, known ...string) (string, error) {
	reader, err := f.open(ctx, known...)
	if err != nil {
		return "", err
	}
	defer reader.Close()
	return findColumn(reader.Columns(), nestedNames(name)...), nil
}
