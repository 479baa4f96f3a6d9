package counts

import (
	"fmt"
	"io"
	"math/rand/v2"
	"testing"

	"github.com/robotsieve/robotsieve/internal/batch"
	"github.com/robotsieve/robotsieve/internal/extsort"
	. "github.com/robotsieve/robotsieve/internal/testutil"
	"github.com/robotsieve/robotsieve/internal/testutil/testbatch"
	"github.com/robotsieve/robotsieve/storage"
)

const numberedOrigins = 3000

func numberedNames() *batch.NameTable {
	names := &batch.NameTable{Pages: []*batch.NamePage{nil, {}, {}, {}}}
	for n := range numberedOrigins {
		names.Pages[1+n/batch.PageSize].Add(fmt.Sprintf("https://s%d.example", n))
	}
	return names
}

// countInputs counts an input under each table of names, and returns a report of them all.
func countInputs(t *testing.T, tables ...*batch.NameTable) *Report {
	t.Helper()
	r := rand.New(rand.NewPCG(22, 2))
	folder := extsort.Folder{Store: storage.New(storage.Options{}), Dir: t.TempDir()}
	var total TableCounter
	report := &Report{
		Counts: &total.Counts, Sums: &RunSums{}, Policy: draft(t), Scratch: folder.Dir, Workers: 2, Store: folder.Store,
	}
	for _, names := range tables {
		var urls []string
		var ids []uint32
		for range 4000 {
			n := r.IntN(numberedOrigins)
			urls = append(urls, fmt.Sprintf("https://s%d.example/%c", n, "dk"[r.IntN(2)]))
			ids = append(ids, uint32(batch.PageSize+n))
		}
		b := testbatch.Of(urls...)
		b.OriginIDs = ids
		b.OriginNames = names

		counter := NewCounter(folder.Store, folder.Dir)
		counter.Run = report.Sums
		Check(t, counter.Add(t.Context(), b))
		total.Merge(&counter.Counts)
		write := func(w io.Writer) error {
			_, err := counter.WriteOrigins(t.Context(), w)
			return err
		}
		report.Origins = append(report.Origins, Must(folder.Save(t.Context(), false, write)).Info)
	}
	return report
}

// A run that was not interrupted must give the report that a resumed one does.
func TestSumsInMemoryGiveTheReportOfTheStoredCounts(t *testing.T) {
	names := numberedNames()
	stored := countInputs(t, names, names, names, names, names)
	stored.Sums = nil
	_, want := writeToMemory(t, stored)

	inMemory := countInputs(t, names, names, names, names, names)
	inMemory.Origins = nil
	_, got := writeToMemory(t, inMemory)
	Equal(t, "from memory", got, want)

	twoTables := countInputs(t, names, names, numberedNames(), names, names)
	Equal(t, "sums under two tables are used", twoTables.Sums.hasAll(5*4000), false)
	_, got = writeToMemory(t, twoTables)
	Equal(t, "under two tables", got, want)
}

func TestAnInputThatIsCountedAgainSpoilsTheSums(t *testing.T) {
	sums := &RunSums{}
	counter := NewCounter(storage.New(storage.Options{}), t.TempDir())
	counter.Run = sums
	counter.Discard()
	Equal(t, "after a counter that gave nothing", sums.hasAll(0), true)

	Must(counter.WriteOrigins(t.Context(), io.Discard))
	counter.Discard()
	Equal(t, "after one that was written", sums.hasAll(0), false)
}
