package origincache

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"
	"unsafe"

	"golang.org/x/sync/errgroup"

	"github.com/robotsieve/robotsieve/internal/batch"
	"github.com/robotsieve/robotsieve/internal/pagemeta"
	. "github.com/robotsieve/robotsieve/internal/testutil"
	"github.com/robotsieve/robotsieve/internal/testutil/testindex"
	"github.com/robotsieve/robotsieve/internal/timeparse"
	"github.com/robotsieve/robotsieve/policy"
	"github.com/robotsieve/robotsieve/robotsindex"
)

const (
	token    = "User-agent: __usage_ai-training\n"
	optOut   = token + "Disallow: /\n"
	silent   = "User-agent: *\nDisallow: /admin\n"
	page     = "https://a.example/p"
	archive  = "https://web.archive.org"
	others   = "signals: [token, tdmrep, usage_header, noai, ai_txt]\n"
	tdmPath  = "/.well-known/tdmrep.json"
	aiPath   = "/ai.txt"
	reserved = `[{"location":"/","tdm-reservation":1}]`
	released = `[{"location":"/","tdm-reservation":0}]`
)

var day0 = testindex.Day0

func parse(t testing.TB, yaml string) *policy.Policy {
	t.Helper()
	return Must(policy.Loader{}.Parse(t.Context(), "test.yaml", []byte(yaml)))
}

func withOverrides(t testing.TB, csv string) *policy.Policy {
	t.Helper()
	dir := t.TempDir()
	Write(t, dir, "o.csv", csv)
	return Must(policy.Load(t.Context(), Write(t, dir, "p.yaml", "overrides: o.csv")))
}

func pick[T any](r *rand.Rand, items ...T) T { return items[r.IntN(len(items))] }

func randomOrigin(r *rand.Rand, sites int) string {
	return fmt.Sprintf("%ss%d.example", pick(r, "https://", "https://", "http://", "https://www."), r.IntN(sites))
}

// randomCaptures gives some origins more captures than an entry holds, and some a time that no entry can.
func randomCaptures(r *rand.Rand, sites int) (captures []testindex.Capture) {
	for range sites {
		origin := randomOrigin(r, sites)
		for range pick(r, 1, 2, 3, 4, 5, 12) {
			c := testindex.Capture{Origin: origin, Day: r.IntN(30) * pick(r, 1, -20)}
			c.Status = pick(r, 0, 0, 0, 0, 304, 403, 404, 500)
			if r.IntN(100) == 0 {
				c.Day = -21000
			}
			c.Body = pick(r, "", "\n") + pick(r, "", silent, optOut, token+"Allow: /\n",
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
func randomOutside(r *rand.Rand, sites int) (captures []testindex.Capture) {
	for range 2 * sites {
		origin := randomOrigin(r, sites)
		speaks := r.IntN(4) == 0
		for range pick(r, 1, 1, 2, 3, 3, 24) {
			c := testindex.Capture{Origin: origin, Day: r.IntN(30) * pick(r, 1, 1, -10)}
			c.Status = pick(r, 404, 404, 403, 500)
			c.Path = pick(r, tdmPath, aiPath, "/", "/a")
			c.IsPage = c.Path == "/" || c.Path == "/a"
			switch {
			case !speaks:
			case c.IsPage:
				c.Body = randomPage(r)
			case c.Path == tdmPath:
				c.Status = 200
				c.Body = pick(r, reserved, released, "[]", "<html>", `[{"location":"/ab","tdm-reservation":1}]`)
			default:
				c.Status = 200
				c.Body = pick(r, silent, "User-agent: *\nDisallow: /a\nAllow: /ab", "<html>")
			}
			captures = append(captures, c)
		}
	}
	return captures
}

func addRandomPages(r *rand.Rand, rows *batch.Rows) {
	for range rows.URLs {
		speaking := pagemeta.Reading{Checked: true, Page: testindex.PageSaying(randomPage(r))}
		rows.Pages = append(rows.Pages, pick(r, pagemeta.Reading{}, pagemeta.Reading{Checked: true}, speaking))
	}
}

func randomRows(r *rand.Rand, sites, n int) *batch.Rows {
	rows := &batch.Rows{}
	for range n {
		url := randomOrigin(r, sites) + pick(r, "", "/", "/a", "/abc", "/admin", "/robots.txt", "/%72obots.txt", "?q")
		if r.IntN(50) == 0 {
			url = pick(r, "", "nonsense")
		}
		day := int64(r.IntN(40)*pick(r, 1, 1, -20, 10, 1000) - pick(r, 5, 5, 5, 22000))
		rows.URLs = append(rows.URLs, url)
		rows.Times = append(rows.Times, day0.Unix()+day*timeparse.Day+pick[int64](r, -1, 0, 1, 5000))
		timing := pick(r, batch.OwnTime, batch.OwnTime, batch.OwnTime, batch.AssumedTime, batch.NoTime)
		rows.Timings = append(rows.Timings, timing)
	}
	return rows
}

// checkAgainstIndex decides each row again with a Decider that has no cache. That knows no assumed time and no page
// of a row's own, so such rows are decided with a table that has no room.
func checkAgainstIndex(t *testing.T, d *Decider, rows *batch.Rows) {
	t.Helper()
	uncached := &batch.Rows{URLs: rows.URLs, Times: rows.Times, Timings: rows.Timings, Pages: rows.Pages}
	full := New(d.policy, d.index)
	full.SetMemory(0)
	Check(t, full.DecideRows(t.Context(), uncached))

	plain := policy.NewDecider(d.policy, d.index)
	for i, url := range rows.URLs {
		name := fmt.Sprint(url, " at ", rows.TimeOf(i))
		got := verdictOf(rows, i)
		Equal(t, name, got, verdictOf(uncached, i))
		if len(rows.Pages) == 0 && rows.Timings[i] == batch.OwnTime {
			Equal(t, name, got, Must(plain.Decide(url, time.Unix(rows.Times[i], 0))))
		}
		if id := rows.OriginIDs[i]; id != 0 {
			names := rows.OriginNames.Pages[id/batch.PageSize]
			Equal(t, "the name of an id", names.Name(int(id%batch.PageSize)), rows.Origins[i].Name)
		}
	}
}

func verdictOf(rows *batch.Rows, row int) policy.Verdict {
	v := policy.Verdict{Ruling: rows.Rulings[rows.Index[row]], Origin: rows.Twins[row]}
	if v.Basis != "" {
		v.CapturedAt = time.Unix(rows.CapturedAt[row], 0).UTC()
	}
	return v
}

func decideAtOnce(t *testing.T, d *Decider, batches []*batch.Rows) {
	t.Helper()
	var group errgroup.Group
	for _, rows := range batches {
		group.Go(func() error { return d.DecideRows(t.Context(), rows) })
	}
	Check(t, group.Wait())
}

// An entry must not change a verdict, whichever row filled it, and however often the table is replaced.
func TestEntriesAgreeWithTheIndex(t *testing.T) {
	const sites = 500
	r := rand.New(rand.NewPCG(12, 1))
	captures := randomCaptures(r, sites)
	withOutside := append(randomOutside(r, sites), captures...)
	indexes := []*robotsindex.Index{testindex.Of(t, captures...), testindex.Of(t, withOutside...)}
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
				d := New(parse(t, text), indexes[c.index])
				d.SetMemory(int64(c.pages) * (entryPageBytes + sitePageBytes + filePageBytes))
				batches := make([]*batch.Rows, 4)
				for i := range batches {
					batches[i] = randomRows(r, sites, 2000)
				}
				addRandomPages(r, batches[0])
				decideAtOnce(t, d, batches)
				decideAtOnce(t, d, batches)
				for _, rows := range batches {
					checkAgainstIndex(t, d, rows)
				}
			})
		}
	}
}

func TestATableStaysWithinItsMemory(t *testing.T) {
	const sites = 1500
	r := rand.New(rand.NewPCG(12, 2))
	index := testindex.Of(t, randomCaptures(r, sites)...)
	for memory, wantFull := range map[int64]bool{entryPageBytes + filePageBytes: true, 2 << 20: false} {
		d := New(parse(t, "extends: cautious"), index)
		d.SetMemory(memory)

		rows := randomRows(r, sites, 4*sites)
		Check(t, d.DecideRows(t.Context(), rows))
		Equal(t, fmt.Sprint("full, with ", memory), d.table.full.Load(), wantFull)
		checkAgainstIndex(t, d, rows)
	}
}

func TestOriginsKeepTheirIDsWhileTheTableGrows(t *testing.T) {
	r := rand.New(rand.NewPCG(12, 3))
	d := New(parse(t, "extends: draft"), testindex.Of(t, randomCaptures(r, 10)...))
	batches := make([]*batch.Rows, 40)
	for i := range batches {
		batches[i] = &batch.Rows{}
		for range 2000 {
			batches[i].Add(policy.TimedURL{URL: fmt.Sprintf("https://site%d.example/", r.IntN(60_000))})
		}
	}

	ids := map[string]uint32{}
	for some := range slices.Chunk(batches, 4) {
		decideAtOnce(t, d, some)
		for _, rows := range some {
			for i, url := range rows.URLs {
				ids[url] = cmp.Or(ids[url], rows.OriginIDs[i])
				if id := rows.OriginIDs[i]; id == 0 || id != ids[url] {
					t.Fatalf("%s has the id %d, and had %d", url, id, ids[url])
				}
			}
		}
	}
	Equal(t, "the index grew", len(d.table.entryIDs) > 4*firstCells, true)
}

// An id that is too wide would be taken for another origin's.
func TestAnIDThatDoesNotFitIsNotEntered(t *testing.T) {
	index := newHashIndex(8)
	isSame := func(uint32) bool { return false }
	Equal(t, "the last id", index.publish(1, 7, isSame), 7)
	Equal(t, "the next", index.publish(2, 8, isSame), 0)
}

// The hash index knows an origin by a few bits, and an entry by all 128.
func TestEntriesTellCollidingOriginsApart(t *testing.T) {
	table := newTable(usualMemory, false)
	allocator := table.takeAllocator()
	fill := func(origin *robotsindex.Origin) uint32 {
		id := allocator.newEntry("name")
		table.entry(id).hash = origin.Hash
		table.entry(id).check = origin.Check
		return id
	}
	origins := []*robotsindex.Origin{{Hash: 1, Check: 1}, {Hash: 2, Check: 1}, {Hash: 1, Check: 1 + 1<<40}}
	for _, origin := range origins {
		Equal(t, "before it is filled", table.find(origin), 0)
		id := fill(origin)
		Equal(t, "published", table.publish(origin, id), id)
		Equal(t, "its own id", table.find(origin), id)
		Equal(t, "filled twice at once", table.publish(origin, fill(origin)), id)
	}
	Equal(t, "the size of an entry", unsafe.Sizeof(entry{}), 64)
}

func TestCopiesInABatchAgreeWithDecide(t *testing.T) {
	const sites = 50
	r := rand.New(rand.NewPCG(15, 1))
	ofArchive := testindex.Capture{Day: 5, Body: token + "Disallow: /*abc", Origin: archive}
	captures := append(randomCaptures(r, sites), ofArchive)
	d := New(parse(t, "unwrap_archives: true\nextends: cautious"), testindex.Of(t, captures...))

	rows := randomRows(r, sites, 2000)
	for i := range rows.URLs {
		for range r.IntN(3) {
			timestamp := day0.AddDate(0, 0, r.IntN(40)).Format("20060102150405")[:pick(r, 14, 14, 8, 1)]
			rows.URLs[i] = pick(r, archive, "web.archive.org") + "/web/" + timestamp + "/" + rows.URLs[i]
		}
	}
	given := slices.Clone(rows.URLs)
	Check(t, d.DecideRows(t.Context(), rows))
	Equal(t, "the URLs", rows.URLs, given)
	checkAgainstIndex(t, d, rows)
}

func TestARowsOwnPageCounts(t *testing.T) {
	d := New(parse(t, others), testindex.Of(t, testindex.Capture{Body: silent}))
	rows := &batch.Rows{
		URLs:    []string{page, page, page, page},
		Times:   []int64{day0.Unix(), day0.Unix(), day0.Unix(), 0},
		Timings: []batch.Timing{batch.OwnTime, batch.OwnTime, batch.OwnTime, batch.NoTime},
		Pages: []pagemeta.Reading{
			{},
			{Checked: true},
			{Checked: true, Page: testindex.PageSaying("meta robots: noai")},
			{Checked: true, Page: testindex.PageSaying("X-Robots-Tag: noai, \xff")},
		},
	}
	Check(t, d.DecideRows(t.Context(), rows))
	for i, want := range []string{"", "", `<meta name="robots" content="noai">`, "X-Robots-Tag: noai, \uFFFD"} {
		ruling := rows.Rulings[rows.Index[i]]
		Equal(t, "rule", ruling.Rule, want)
		Equal(t, "kept", ruling.Keep, want == "")
		Equal(t, "checked", ruling.Checked&policy.NoAI != 0, i > 0)
	}
}

func TestRowsWithoutTimes(t *testing.T) {
	index := testindex.Of(t, testindex.Capture{Body: optOut})
	decide := func(text string, rows *batch.Rows) error {
		return New(parse(t, text), index).DecideRows(t.Context(), rows)
	}
	Fails(t, decide("time: either", &batch.Rows{URLs: []string{page}}), "no Times")
	Fails(t, decide("time: latest", &batch.Rows{URLs: []string{page, page}, Times: []int64{1}}), "2 URLs, 1 Times")

	for text, rows := range map[string]*batch.Rows{
		"time: latest":    {URLs: []string{page}},
		"time: retrieval": {URLs: []string{page}, Times: []int64{day0.Unix()}},
	} {
		Check(t, decide(text, rows))
		Equal(t, text, rows.Rulings[rows.Index[0]].DecidedBy, "token")
	}
}

// A host with a thousand tickets must not cost a thousand numbers for each of its rows.
func TestMatchedOverridesAreListedOnce(t *testing.T) {
	csv := "action,match,from,until,reference\n" + strings.Repeat("drop,a.example,,2026-11-02,early\n", 999) +
		"drop,a.example,2026-11-03,,late\ndrop,a.example,2030-01-01,,never\n"
	d := New(withOverrides(t, csv), testindex.Of(t, testindex.Capture{}))
	rows := &batch.Rows{}
	for i := range 300 {
		rows.URLs = append(rows.URLs, page)
		rows.Times = append(rows.Times, day0.AddDate(0, 0, i%3).Unix())
	}
	Check(t, d.DecideRows(t.Context(), rows))

	Equal(t, "entries", len(rows.Matched), 1000)
	for row, index := range rows.Index {
		Equal(t, fmt.Sprint("row ", row), rows.Rulings[index].Rule, []string{"early", "", "late"}[row%3])
	}
}

func BenchmarkOverrides(b *testing.B) {
	csv := []byte("action,match\n")
	for i := range 1_000_000 {
		csv = fmt.Appendf(csv, "drop,%s%d.example\n", []string{"", "*.", "https://"}[i%3], i)
	}
	var rows batch.Rows
	for i := range 100000 {
		rows.URLs = append(rows.URLs, fmt.Sprintf("https://www.s%d.example/p", i))
		rows.Times = append(rows.Times, 0)
		rows.Timings = append(rows.Timings, batch.OwnTime)
	}
	policies := map[string]*policy.Policy{"none": parse(b, "extends: draft"), "million": withOverrides(b, string(csv))}
	for name, p := range policies {
		d := New(p, testindex.Of(b, testindex.Capture{}))
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				Check(b, d.DecideRows(b.Context(), &rows))
			}
		})
	}
}
