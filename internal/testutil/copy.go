package testutil

import (
	"bytes"
	"context"
	"errors"
	"io"
	"strings"

	"github.com/robotsieve/robotsieve/internal/format/table"
)

// Copied is what Copy made of a table.
type Copied struct {
	Kept, Dropped, Annotated bytes.Buffer
	// Values has the planned columns as text, by row. A null is "<null>".
	Values   [][]string
	Rejected []string
}

// addedFields are the columns that Copy adds: the row's number, and "even" or null.
var addedFields = []table.Field{
	{Name: "added_row", Type: table.Int64},
	{Name: "added_text", Type: table.Text, Nullable: true},
}

// Keep says whether a row goes to the kept output.
type Keep = func(row int) bool

// Copy takes a reader through all that the table.Reader contract has, and closes it.
func Copy(ctx context.Context, r table.Reader, columns []string, skipBad bool, keep Keep) (*Copied, error) {
	defer r.Close()
	c := &Copied{}
	plan := table.Plan{
		Columns: columns,
		Outputs: []table.Output{
			{W: &c.Kept},
			{W: &c.Dropped, Dropped: true},
			{W: &c.Annotated, Added: addedFields},
		},
	}
	if skipBad {
		plan.Reject = func(line []byte) error {
			c.Rejected = append(c.Rejected, string(line))
			return nil
		}
	}
	if err := r.Start(plan); err != nil {
		return nil, err
	}

	for {
		batch, err := r.Next()
		if err == io.EOF {
			return c, r.Finish()
		}
		if err != nil {
			return nil, err
		}
		if err := c.add(ctx, batch, len(columns), keep); err != nil {
			return nil, err
		}
	}
}

func (c *Copied) add(ctx context.Context, batch table.Batch, width int, keep Keep) error {
	defer batch.Release()
	if err := batch.Load(ctx); err != nil {
		return err
	}
	columns := make([]table.Column, width)
	rows, err := batch.Decode(columns)
	if err != nil {
		return err
	}

	added := table.NewColumns(addedFields)
	added[1].AddText("even")
	added[1].AddNull()
	marks := make([]bool, rows)
	for i := range rows {
		row := len(c.Values)
		marks[i] = keep(row)
		c.Values = append(c.Values, valuesAt(columns, i))
		added[0].Ints = append(added[0].Ints, int64(row))
		added[1].Index = append(added[1].Index, int32(row%2))
	}

	if rows > 0 {
		err := errors.Join(batch.Select(0, marks, true), batch.Select(1, marks, false), batch.Extend(2, added))
		if err != nil {
			return err
		}
	}
	return batch.Commit()
}

func valuesAt(columns []table.Column, row int) []string {
	values := make([]string, len(columns))
	for i := range columns {
		values[i] = strings.Clone(columns[i].String(row))
		if columns[i].IsNull(row) {
			values[i] = "<null>"
		}
	}
	return values
}
