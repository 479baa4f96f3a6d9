package extsort

import (
	"context"
	"fmt"
	"io"
	"testing"

	. "github.com/robotsieve/robotsieve/internal/testutil"
	"github.com/robotsieve/robotsieve/storage"
)

var sumCodec = Codec[uint64]{
	Append: func(b []byte, n *uint64) []byte { return le.AppendUint64(b, *n) },
	Add: func(sum *uint64, b []byte) []byte {
		*sum += le.Uint64(b)
		return b[8:]
	},
}

// A countedRun counts the records that are read of it.
type countedRun struct {
	Run
	read *int
}

func (r countedRun) Cursor(ctx context.Context, keys Range) (Cursor, error) {
	cursor, err := r.Run.Cursor(ctx, keys)
	return countedCursor{cursor, r.read}, err
}

type countedCursor struct {
	Cursor
	read *int
}

func (c countedCursor) Next() (uint64, []byte, error) {
	*c.read++
	return c.Cursor.Next()
}

// Domains of one size that start alike have one key in the ranking. Gathering them would take memory for all of them,
// and time for each pair.
func TestReduceDoesNotGatherTheNamesOfAKey(t *testing.T) {
	const names = 1000
	nameOf := func(i int) string { return fmt.Sprintf("shop-%04d.example", i) }
	folder := Folder{Store: storage.New(storage.Options{}), Dir: t.TempDir()}
	var read [2]int
	var runs []Run
	for n, step := range []int{2, 1} {
		each := func(visit GroupVisitor[uint64]) error {
			for i := 0; i < names; i += step {
				if err := visit(7, nameOf(i), new(uint64(1))); err != nil {
					return err
				}
			}
			return nil
		}
		file := Must(folder.Save(t.Context(), false, func(w io.Writer) error { return sumCodec.writeRun(w, each) }))
		runs = append(runs, countedRun{file, &read[n]})
	}

	visited := 0
	Check(t, sumCodec.reduce(t.Context(), runs, func(_ uint64, name string, sum *uint64) error {
		Equal(t, "name", name, nameOf(visited))
		Equal(t, "rows", *sum, uint64(2-visited%2))
		Equal(t, "little is read ahead", read[1] <= visited+3, true)
		visited++
		return nil
	}))
	Equal(t, "names", visited, names)
}
