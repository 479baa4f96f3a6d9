package counts

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"

	"github.com/robotsieve/robotsieve/internal/batch"
	"github.com/robotsieve/robotsieve/internal/extsort"
	. "github.com/robotsieve/robotsieve/internal/testutil"
	"github.com/robotsieve/robotsieve/internal/testutil/testbatch"
	"github.com/robotsieve/robotsieve/policy"
	"github.com/robotsieve/robotsieve/storage"
)

// giveIDs gives most rows an id in a new name table, and leaves the others without.
func giveIDs(r *rand.Rand, b *batch.Rows) {
	names := &batch.NameTable{Pages: []*batch.NamePage{nil, {}}}
	b.OriginNames = names

	given := map[string]uint32{}
	for row, origin := range b.Origins {
		if !names.Pages[len(names.Pages)-1].Fits(origin.Name) {
			names.Pages = append(names.Pages, &batch.NamePage{})
		}
		if page := len(names.Pages) - 1; given[origin.Name] == 0 {
			given[origin.Name] = uint32(page*batch.PageSize + names.Pages[page].Add(origin.Name))
		}
		if r.IntN(10) > 0 {
			b.OriginIDs[row] = given[origin.Name]
		}
	}
}

func storedOrigins(t *testing.T, store *storage.Store, l *Counter) map[string]figures {
	t.Helper()
	var stored bytes.Buffer
	size := Must(l.WriteOrigins(t.Context(), &stored))
	name := filepath.Join(t.TempDir(), "origins")
	Check(t, os.WriteFile(name, stored.Bytes(), 0o600))

	sums := map[string]figures{}
	cursor := Must(extsort.NewFile(store, name, size).Cursor(t.Context(), extsort.All))
	Check(t, extsort.Each(cursor, func(records []byte) error {
		for len(records) > 0 {
			origin, rest := extsort.CutName(records)
			sum := sums[string(origin)]
			records = sum.addEncoded(rest)
			sums[string(origin)] = sum
		}
		return nil
	}))
	return sums
}

// An origin's sums must not depend on whether its rows had one id, several or none, or on what was spilled.
func TestCounterCountsEachRowUnderItsOrigin(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 4))
	store := storage.New(storage.Options{})
	counter := NewCounter(store, t.TempDir())
	want := map[string]figures{}
	for batch := range 6 {
		var urls []string
		for range 5000 {
			urls = append(urls, fmt.Sprintf("https://%0*d.example/%c", 1+batch%2*60, r.IntN(3000), "dk"[r.IntN(2)]))
		}
		b := testbatch.Of(urls...)
		b.Rulings[1].Evidence = policy.NoEvidence
		b.Tokens = nil
		for row, origin := range b.Origins {
			dropped := int64(b.Index[row])
			f := figures{rowsFigure: 1, droppedFigure: dropped, unknownFigure: dropped, nearMissFigure: 1 - dropped}
			if batch%3 > 0 {
				b.Tokens = append(b.Tokens, int64(row))
				b.Bytes = append(b.Bytes, 1<<40)
				f[tokensFigure] = int64(row)
				f[droppedTokensFigure] = int64(row) * dropped
				f[bytesFigure] = 1 << 40
				f[droppedBytesFigure] = dropped << 40
			}
			sum := want[origin.Name]
			sum.add(&f)
			want[origin.Name] = sum
		}
		if batch != 4 {
			giveIDs(r, b)
		}
		Check(t, counter.Add(t.Context(), b))
	}

	Equal(t, "spills, one for each new name table", len(counter.spilled), 4)
	Equal(t, "sums", storedOrigins(t, store, counter), want)
}

func TestAJournalMayGrowWithTheOrigins(t *testing.T) {
	for pages, want := range map[int]int{0: 1, 2000: 0} {
		b := testbatch.Of("https://a.example/k")
		giveIDs(rand.New(rand.NewPCG(3, 5)), b)
		counter := NewCounter(storage.New(storage.Options{}), t.TempDir())
		Check(t, counter.Add(t.Context(), b))

		counter.journal.entries = append(counter.journal.entries, make([][]entry, pages)...)
		counter.journal.memory += maxJournal
		Check(t, counter.Add(t.Context(), b))
		Equal(t, fmt.Sprint("spills, with ", pages), len(counter.spilled), want)
	}
}
