package policy

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"
	"unsafe"

	"golang.org/x/sync/errgroup"

	"github.com/robotsieve/robotsieve/internal/pagemeta"
	"github.com/robotsieve/robotsieve/internal/rows"
	. "github.com/robotsieve/robotsieve/internal/testutil"
	"github.com/robotsieve/robotsieve/internal/timeparse"
	"github.com/robotsieve/robotsieve/internal/weburl"
	"github.com/robotsieve/robotsieve/robotsindex"
)

func pick[T any](r *rand.Rand, items ...T) T { return items[r.IntN(len(items))] }

func randomOrigin(r *rand.Rand, sites int) string {
	return fmt.Sprintf("%ss%d.example", pick(r, "https://", "https://", "http://", "https://www."), r.IntN(sites))
}

// randomCaptures gives some origins more captures than a slot holds, and some a time that no mark can.
func randomCaptures(r *rand.Rand, sites int) (captures []capture) {
	for range sites {
		origin := randomOrigin(r, sites)
		for range pick(r, 1, 2, 3, 4, 5, 12) {
			c := capture{origin: origin, day: r.IntN(30) * pick(r, 1, -20)}
			c.status = pick(r, 0, 0, 0, 0, 304, 403, 404, 500)
			if r.IntN(100) == 0 {
				c.day = -21000
			}
			c.body = pick(r, "", "\n") + pick(r, "", silent, optOut, token+"Allow: /\n",
				token+"Disallow: /a\nAllow: /ab\n", token+"Disallow: /\nAllow: /*q\n",
				"User-agent: *\nDisallow: /admin\n",
				"User-agent: GPTBot\nDisallow: /\n", "User-agent: *\nContent-Signal: ai-train=no\n", "<html>",
				"User-agent: *\nContent-Usage: /a train-ai=n\n", "User-agent: _usage_ai-training\nDisallow: /\n")
			captures = append(captures, c)
		}
	}
	return captures
}

func randomPage(r *rand.Rand) string {
	return pick(r, "X-Robots-Tag: noai", "tdm-reservation: 0", "meta tdm-reservation: 1", "Content-Usage: train-ai=y")
}

// randomOutside gives site files and pages, most of which say nothing.
func randomOutside(r *rand.Rand, sites int) (captures []capture) {
	for range 2 * sites {
		origin := randomOrigin(r, sites)
		speaks := r.IntN(4) == 0
		for range pick(r, 1, 1, 2, 3, 3, 24) {
			c := capture{origin: origin, day: r.IntN(30) * pick(r, 1, 1, -10), status: pick(r, 404, 404, 403, 500)}
			c.path = pick(r, tdmPath, aiPath, "/", "/a")
			c.isPage = c.path == "/" || c.path == "/a"
			switch {
			case !speaks:
			case c.isPage:
				c.body = randomPage(r)
			case c.path == tdmPath:
				c.status = 200
				c.body = pick(r, reserved, released, "[]", "<html>", `[{"location":"/ab","tdm-reservation":1}]`)
			default:
				c.status = 200
				c.body = pick(r, silent, "User-agent: *\nDisallow: /a\nAllow: /ab", "<html>")
			}
			captures = append(captures, c)
		}
	}
	return captures
}

func addRandomPages(r *rand.Rand, batch *Rows) {
	for range batch.URLs {
		speaking := pagemeta.Reading{Checked: true, Page: pageSaying(randomPage(r))}
		batch.Pages = append(batch.Pages, pick(r, pagemeta.Reading{}, pagemeta.Reading{Checked: true}, speaking))
	}
}

func randomRows(r *rand.Rand, sites, n int) *Rows {
	batch := &Rows{}
	rows.AskForNumbers(batch)
	for range n {
		url := randomOrigin(r, sites) + pick(r, "", "/", "/a", "/abc", "/admin", "/robots.txt", "/%72obots.txt", "?q")
		if r.IntN(50) == 0 {
			url = pick(r, "", "nonsense")
		}
		day := int64(r.IntN(40)*pick(r, 1, 1, -20, 10, 1000) - pick(r, 5, 5, 5, 22000))
		batch.URLs = append(batch.URLs, url)
		batch.Times = append(batch.Times, day0.Unix()+day*timeparse.Day+pick[int64](r, -1, 0, 1, 5000))
		batch.Timings = append(batch.Timings, pick(r, OwnTime, OwnTime, OwnTime, AssumedTime, NoTime))
	}
	return batch
}

// checkAgainstIndex decides each row again with a judge that has no slots.
func checkAgainstIndex(t *testing.T, d *Decider, batch *Rows) {
	t.Helper()
	j := d.newJudge()
	defer j.history.Release()
	numbers := rows.NumbersOf(batch)
	for i, url := range batch.URLs {
		var f finding
		origin, path, _ := weburl.Split(url)
		if len(batch.Pages) > 0 {
			j.ownPage = &batch.Pages[i]
		}
		j.decide(rows.NewOrigin(origin), path, batch.Times[i], batch.Timings[i], &f)

		got := Verdict{Ruling: batch.Rulings[batch.Index[i]], Origin: batch.Twins[i]}
		if got.Basis != "" {
			got.CapturedAt = time.Unix(batch.CapturedAt[i], 0).UTC()
		}
		if want := d.verdict(&f); got != want || batch.Grounds[batch.Index[i]] != f.grounds() {
			t.Fatalf("%s at %d: got %+v on %+v, want %+v on %+v",
				url, batch.Times[i], got, batch.Grounds[batch.Index[i]], want, f.grounds())
		}
		if n := numbers.ByRow[i]; n != 0 {
			Equal(t, "the name of a number", numbers.Roll.Pages[n/rows.PageSize].Name(int(n%rows.PageSize)), origin)
		}
	}
	Check(t, j.err())
}

func decideAtOnce(t *testing.T, d *Decider, batches []*Rows) {
	t.Helper()
	var group errgroup.Group
	for _, batch := range batches {
		group.Go(func() error { return d.DecideRows(t.Context(), batch) })
	}
	Check(t, group.Wait())
}

// A slot must not change a verdict, whichever row filled it, and however often the table is replaced.
func TestSlotsAgreeWithTheIndex(t *testing.T) {
	const sites = 500
	r := rand.New(rand.NewPCG(12, 1))
	captures := randomCaptures(r, sites)
	withOutside := append(randomOutside(r, sites), captures...)
	indexes := []*robotsindex.Index{indexOf(t, captures...), indexOf(t, withOutside...)}
	policies := []string{
		"extends: standard", "extends: cautious\nas_of: 2026-12-30", "extends: retroactive\nas_of: 2027-11-01",
		"extends: draft", "extends: cautious", "extends: retroactive",
		"max_age: 5d\nlookahead: 3d\non_contested: drop\non_unknown: drop",
		"extends: cautious\nmax_age: 20d\nas_of: 2026-11-20\nrequire_allow_rule: true",
		"time: latest\nas_of: 2026-11-10\nfallback: [www]\non_none: drop\nagent: GPTBot",
		"time: either\nmax_age: 5d\nas_of: 2026-11-20",
		"extends: strict", others + "max_age: 5d\nlookahead: 3d\nfallback: www\non_none: drop",
		others + "time: latest\nas_of: 2026-11-20\nmax_age: 9d\nrequire_allow_rule: true",
	}
	for n := 0; n < len(policies); n += Stride() {
		text := policies[n]
		for _, c := range []struct{ index, pages int }{{0, 8}, {1, 1}, {1, 8}} {
			t.Run(fmt.Sprint(text, c), func(t *testing.T) {
				d := NewDecider(parse(t, text), indexes[c.index])
				d.tablePages = c.pages
				batches := make([]*Rows, 4)
				for i := range batches {
					batches[i] = randomRows(r, sites, 2000)
				}
				addRandomPages(r, batches[0])
				decideAtOnce(t, d, batches)
				decideAtOnce(t, d, batches)
				for _, batch := range batches {
					checkAgainstIndex(t, d, batch)
				}
			})
		}
	}
}

func TestExtraMemorySparesReplacingTheTable(t *testing.T) {
	const sites = 1500
	r := rand.New(rand.NewPCG(12, 2))
	index := indexOf(t, randomCaptures(r, sites)...)
	for extra, wantFull := range map[int64]bool{0: true, 1 << 20: false} {
		d := NewDecider(parse(t, "extends: cautious"), index)
		d.tablePages = 1
		d.SetExtraMemory(extra)

		batch := randomRows(r, sites, 4*sites)
		Check(t, d.DecideRows(t.Context(), batch))
		Equal(t, fmt.Sprint("full, with ", extra), d.table.full.Load(), wantFull)
		checkAgainstIndex(t, d, batch)
	}
}

// A number that is too wide would be taken for another origin's, or another kind's.
func TestNoMemoryGivesNumbersThatDoNotFit(t *testing.T) {
	table := newSlotTable(usualPages + pagesIn(math.MaxInt64, false))
	Equal(t, "numbers of slots", len(table.slots)*rows.PageSize, 1<<numberBits)
	Equal(t, "numbers of kinds", len(table.kinds)*rows.PageSize, 1<<(64/3))
}

// A path that one file's sieve clears may still be barred by another file that the row is judged by.
func TestPrecedentsHeedEveryFileOfARow(t *testing.T) {
	index := indexOf(t, capture{body: token + "Disallow: /old"}, capture{day: 9, body: token + "Disallow: /new"})
	batch := &Rows{}
	rows.AskForNumbers(batch)
	for _, path := range append(slices.Repeat([]string{"/free"}, stride), "/old", "/new") {
		batch.URLs = append(batch.URLs, "https://a.example"+path)
		batch.Times = append(batch.Times, day0.Unix()+3*timeparse.Day)
		batch.Timings = append(batch.Timings, OwnTime)
	}

	d := NewDecider(parse(t, "time: either"), index)
	Check(t, d.DecideRows(t.Context(), batch))
	checkAgainstIndex(t, d, batch)
}

// The directory knows an origin by a few bits, and a slot by all 128.
func TestSlotsTellCollidingOriginsApart(t *testing.T) {
	table := newSlotTable(1)
	clerk := table.hire()
	origins := []rows.Origin{{Hash: 1, Check: 1}, {Hash: 2, Check: 1}, {Hash: 1, Check: 1 + 1<<40}}
	for i := range origins {
		Equal(t, "before it is filled", table.find(&origins[i]), 0)
		number := clerk.numberOrigin("name")
		*table.slot(number) = slot{hash: origins[i].Hash, check: origins[i].Check}
		Equal(t, "published", table.publish(&origins[i], number), number)
		Equal(t, "its own number", table.find(&origins[i]), number)

		late := clerk.numberOrigin("name")
		*table.slot(late) = *table.slot(number)
		Equal(t, "filled twice at once", table.publish(&origins[i], late), number)
	}
	Equal(t, "the size of a slot", unsafe.Sizeof(slot{}), 64)
}
