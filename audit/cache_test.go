package audit

import (
	"bytes"
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"testing"

	"github.com/robotsieve/robotsieve/internal/batch"
	. "github.com/robotsieve/robotsieve/internal/testutil"
	"github.com/robotsieve/robotsieve/storage"
)

// rollOf has two pages of so many sites each. Each domain has an origin on both.
func rollOf(sites int) *batch.NameTable {
	roll := &batch.NameTable{Pages: []*batch.NamePage{nil, {}, {}}}
	for n, page := range roll.Pages[1:] {
		for site := range sites {
			page.Add(fmt.Sprintf("https://w%d.s%d.example", n, site))
		}
	}
	return roll
}

// numberedBatch draws its origins from a roll of so many sites.
func numberedBatch(r *rand.Rand, roll *batch.NameTable, sites int) *batch.Rows {
	var urls []string
	var byRow []uint32
	for range 2000 {
		page := 1 + r.IntN(2)
		place := r.IntN(sites)
		urls = append(urls, roll.Pages[page].Name(place)+[]string{"/d", "/k"}[r.IntN(2)])
		byRow = append(byRow, uint32(page*batch.PageSize+place))
	}

	b := batchOf(urls...)
	for row := range b.Tokens {
		b.Tokens[row] = r.Int64N(1000)
	}
	b.OriginNames = roll
	b.OriginIDs = byRow
	return b
}

// storeInputs makes an input of each list of batches. So many of the first are not written through the cache.
func storeInputs(t *testing.T, cache *OriginCache, uncached int, inputs [][]*batch.Rows) *Report {
	t.Helper()
	ctx := t.Context()
	r := &Report{Counts: &Counts{}, Scratch: t.TempDir(), Workers: 3, Store: storage.New(storage.Options{})}
	for i, batches := range inputs {
		ledger := NewLedger(r.Store, r.Scratch)
		for _, b := range batches {
			Check(t, ledger.Add(ctx, b))
		}
		through := cache
		if i < uncached {
			through = &OriginCache{}
		}

		var stored bytes.Buffer
		name := filepath.Join(r.Scratch, strconv.Itoa(i))
		size := Must(through.WriteOrigins(ctx, ledger, name, &stored))
		Check(t, os.WriteFile(name, stored.Bytes(), 0o600))
		r.Counts.Merge(&ledger.Counts)
		r.Origins = append(r.Origins, storage.Info{Name: name, Size: size})
	}
	return r
}

func TestTheCacheChangesNoReport(t *testing.T) {
	const sites = 300
	random := rand.New(rand.NewPCG(5, 6))
	roll := rollOf(sites)
	first := numberedBatch(random, roll, sites)
	second := numberedBatch(random, roll, sites)
	ofAnotherRoll := numberedBatch(random, rollOf(sites), sites)

	for name, c := range map[string]struct {
		third            []*batch.Rows
		uncached, cached int
	}{
		"every input":  {[]*batch.Rows{first, second}, 0, 4},
		"one roll":     {[]*batch.Rows{first, second}, 1, 3},
		"no rows":      {nil, 1, 3},
		"another roll": {[]*batch.Rows{ofAnotherRoll}, 1, 0},
		"a spill":      {[]*batch.Rows{ofAnotherRoll, first}, 1, 0},
		"no numbers":   {[]*batch.Rows{first, batchOf("https://www.s1.example/")}, 1, 0},
	} {
		t.Run(name, func(t *testing.T) {
			cache := &OriginCache{}
			r := storeInputs(t, cache, c.uncached, [][]*batch.Rows{{first}, {second}, c.third, {first}})
			Equal(t, "cached files", len(cache.files), c.cached)
			_, want := writeToMemory(t, r)

			for file := range cache.files {
				Check(t, os.Remove(file))
			}
			r.Cache = cache
			_, got := writeToMemory(t, r)
			Equal(t, "the files are the same", maps.EqualFunc(got, want, bytes.Equal), true)
		})
	}
}

func TestTheCacheIsBounded(t *testing.T) {
	cache := &OriginCache{}
	roll := rollOf(1)
	for i := range maxCached/maxJournal + 1 {
		Equal(t, "cached files", len(cache.files), i)
		ledger := NewLedger(storage.New(storage.Options{}), t.TempDir())
		ledger.journal = journal{roll: roll, memory: maxJournal}
		Must(cache.WriteOrigins(t.Context(), ledger, strconv.Itoa(i), io.Discard))
	}
	Equal(t, "cached files in the end", len(cache.files), 0)
}
