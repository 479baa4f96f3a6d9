package sources

import (
	"errors"
	"fmt"
	"io"
	"testing"

	"github.com/robotsieve/robotsieve/internal/format/table"
	"github.com/robotsieve/robotsieve/internal/ordered"
)

// A stoppedReader states a number of rows, and gives none.
type stoppedReader struct {
	table.Reader
	rows int64
	err  error
}

func (r stoppedReader) Rows() int64                { return r.rows }
func (r stoppedReader) Start(table.Plan) error     { return nil }
func (r stoppedReader) Next() (table.Batch, error) { return nil, r.err }

func TestOnlyTheTrueEndIsTheEnd(t *testing.T) {
	for reader, isEnd := range map[stoppedReader]bool{
		{rows: 0, err: io.EOF}:                            true,
		{rows: -1, err: io.EOF}:                           true,
		{rows: 3, err: io.EOF}:                            false,
		{rows: -1, err: fmt.Errorf("a page: %w", io.EOF)}: false,
	} {
		err := (&Corpus{Reader: reader}).Scan(t.Context(), nil)
		if (err == nil) != isEnd {
			t.Errorf("Scan of %v: %v", reader, err)
		}
		for _, budget := range []*ordered.Budget{nil, ordered.NewBudget(2, 1)} {
			_, err := EachBatch(t.Context(), reader, budget, nil)
			if (err == nil) != isEnd {
				t.Errorf("EachBatch of %v: %v", reader, err)
			}
		}
		err = cursorOn(t.Context(), reader, 0).Next()
		if errors.Is(err, io.EOF) != isEnd {
			t.Errorf("Cursor on %v: %v", reader, err)
		}
	}
}
