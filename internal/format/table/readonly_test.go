package table_test

import (
	"context"
	"errors"
	"io"
	"testing"

	"github.com/robotsieve/robotsieve/internal/format/table"
	. "github.com/robotsieve/robotsieve/internal/testutil"
)

// oneBatch has the methods that the test calls.
type oneBatch struct {
	table.Reading[table.Decoder]
	given bool
}

type rowAtSeven struct{ table.Decoder }

func (rowAtSeven) Place(int) int64 { return 7 }

func (*oneBatch) Start(table.Plan) error { return nil }

func (o *oneBatch) Next() (table.Decoder, error) {
	if o.given {
		return nil, io.EOF
	}
	o.given = true
	return rowAtSeven{}, nil
}

// An output that stayed empty without a word would lose every row.
func TestReadOnlyReadsAndRefusesOutputs(t *testing.T) {
	open := table.ReadOnly(func(context.Context, table.Source) (*oneBatch, error) { return &oneBatch{}, nil })
	reader := Must(open(t.Context(), table.Source{}))
	err := reader.Start(table.Plan{Outputs: []table.Output{{W: io.Discard}}})
	Equal(t, "an output is refused", errors.Is(err, table.ErrReadOnly), true)

	Check(t, reader.Start(table.Plan{}))
	batch := Must(reader.Next())
	Equal(t, "place", batch.Place(0), 7)
	Equal(t, "Select", batch.Select(0, nil, true), table.ErrReadOnly)
	Equal(t, "Extend", batch.Extend(0, nil), table.ErrReadOnly)
	_, err = reader.Next()
	Equal(t, "the end", err, io.EOF)
}
