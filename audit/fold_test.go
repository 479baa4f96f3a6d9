package audit

import (
	"context"
	"fmt"
	"io"
	"testing"

	"github.com/robotsieve/robotsieve/internal/extsort"
	. "github.com/robotsieve/robotsieve/internal/testutil"
	"github.com/robotsieve/robotsieve/storage"
)

// A countedRun counts the records that are read of it.
type countedRun struct {
	extsort.Run
	read *int
}

func (r countedRun) Cursor(ctx context.Context, keys extsort.Range) (extsort.Cursor, error) {
	cursor, err := r.Run.Cursor(ctx, keys)
	return countedCursor{cursor, r.read}, err
}

type countedCursor struct {
	extsort.Cursor
	read *int
}

func (c countedCursor) Next() (uint64, []byte, error) {
	*c.read++
	return c.Cursor.Next()
}

// Domains of one size that start alike have one key in the ranking. Gathering them would take memory for all of them,
// and time for each pair.
func TestFoldDoesNotGatherTheNamesOfAKey(t *testing.T) {
	const names = 1000
	nameOf := func(i int) string { return fmt.Sprintf("shop-%04d.example", i) }
	folder := extsort.Folder{Store: storage.New(storage.Options{}), Dir: t.TempDir()}
	var read [2]int
	var runs []extsort.Run
	for n, step := range []int{2, 1} {
		each := func(visit visitor) error {
			for i := 0; i < names; i += step {
				if err := visit(7, nameOf(i), &figures{rowsFigure: 1}); err != nil {
					return err
				}
			}
			return nil
		}
		file := Must(folder.Save(t.Context(), false, func(w io.Writer) error { return writeRun(w, each) }))
		runs = append(runs, countedRun{file, &read[n]})
	}

	visited := 0
	Check(t, fold(t.Context(), runs, extsort.All, func(_ uint64, name string, f *figures) error {
		Equal(t, "name", name, nameOf(visited))
		Equal(t, "rows", f[rowsFigure], int64(2-visited%2))
		Equal(t, "little is read ahead", read[1] <= visited+3, true)
		visited++
		return nil
	}))
	Equal(t, "names", visited, names)
}
