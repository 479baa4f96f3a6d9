package demand

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"math/rand/v2"
	"os"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/robotsieve/robotsieve/internal/batch"
	"github.com/robotsieve/robotsieve/internal/fetch/provider"
	"github.com/robotsieve/robotsieve/internal/testutil"
	"github.com/robotsieve/robotsieve/internal/timeparse"
	"github.com/robotsieve/robotsieve/policy"
	"github.com/robotsieve/robotsieve/robotsindex"
	"github.com/robotsieve/robotsieve/sources"
	"github.com/robotsieve/robotsieve/storage"
)

const (
	start  = 1_704_067_200 // 2024-01-01
	optOut = "User-agent: *\nContent-Usage: train-ai=n\n"
	optIn  = "User-agent: *\nContent-Usage: train-ai=y\n"
)

type page struct {
	origin string
	time   int64
}

type capture struct {
	origin string
	time   int64
	status int
	body   string
}

type wantSeq = iter.Seq2[*provider.Request, error]

func same[T any](t testing.TB, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Fatalf("%s: got %+v, want %+v", what, got, want)
	}
}

func parse(t testing.TB, yaml string) *policy.Policy {
	return testutil.Must(policy.Loader{}.Parse(t.Context(), "test.yaml", []byte(yaml)))
}

func indexOf(t *testing.T, captures []capture) *robotsindex.Index {
	read := func(_ context.Context, intake *robotsindex.Writer) error {
		chunk := intake.NewChunk()
		for _, c := range captures {
			testutil.Check(t, chunk.Add(&robotsindex.Record{
				URL:    c.origin + "/robots.txt",
				Time:   c.time,
				Status: c.status,
				Body:   func() ([]byte, bool) { return []byte(c.body), true },
			}))
		}
		return intake.Commit(chunk)
	}

	dir := t.TempDir()
	only := []robotsindex.Source{{Name: "test", Read: read}}
	testutil.Must(robotsindex.Add(t.Context(), dir, only, robotsindex.BuildOptions{}))
	index := testutil.Must(robotsindex.Open(t.Context(), dir))
	t.Cleanup(func() { _ = index.Close() })
	return index
}

// feed gives pages to a counter, with no file between.
func feed(pages iter.Seq[page]) func(context.Context, *Options, *counter) error {
	return func(ctx context.Context, _ *Options, counts *counter) error {
		var read sources.Pages
		w := counts.newWorker()
		for p := range pages {
			timing := batch.OwnTime
			if p.time == provider.Never {
				timing = batch.NoTime
			}
			read.URLs = append(read.URLs, p.origin+"/page")
			read.Times = append(read.Times, p.time)
			read.Timings = append(read.Timings, timing)
			if len(read.URLs) < 10_000 {
				continue
			}

			if err := w.add(ctx, &read); err != nil {
				return err
			}
			read = sources.Pages{}
		}
		return errors.Join(w.add(ctx, &read), w.flush(ctx))
	}
}

func planOf(t *testing.T, o Options, pages []page) *Plan {
	o.Scratch = t.TempDir()
	o.AllHistory = true
	return testutil.Must(build(t.Context(), o, feed(slices.Values(pages))))
}

func all(t testing.TB, seq wantSeq) (wants []*provider.Request) {
	for want, err := range seq {
		testutil.Check(t, err)
		wants = append(wants, want)
	}
	return wants
}

func origins(wants []*provider.Request) (names []string) {
	for _, want := range wants {
		names = append(names, want.Origin)
	}
	return names
}

func optionsFor(t *testing.T, name, text string) Options {
	path := testutil.Write(t, t.TempDir(), name, text)
	return Options{
		Files:   testutil.Must(sources.FindCorpus(t.Context(), storage.Default, []string{path})),
		Request: sources.Request{NeedsTime: true},
		Policy:  parse(t, "time: retrieval"),
		Scratch: t.TempDir(),

		AllHistory: true,
	}
}

const corpus = `{"url": "HTTPS://A.example:443/1", "image": "https://b.example/i", "date": "2024-01-02"}
{"url": "https://a.example/2", "date": "2024-01-03"}
{"url": "https://a.example/3"}
{"url": "https://a.example/4", "date": "soon"}
no row
{"url": "ftp://a.example/", "image": "https://b.example/j", "date": "2024-01-01"}
`

func TestEveryURLOfAListIsWanted(t *testing.T) {
	o := optionsFor(t, "date=2024-01-02/part.jsonl", `{"url": ["https://a.example/", null, "https://b.example/"]}`)
	totals := testutil.Must(Read(t.Context(), o)).Totals
	testutil.Equal(t, "rows, untimed, origins", fmt.Sprint(totals.Rows, totals.Untimed, totals.Origins), "1 0 2")
}

func TestRead(t *testing.T) {
	o := optionsFor(t, "part.jsonl", corpus)
	o.Request.MoreURLColumns = []string{"image"}
	o.Request.AssumeTime = "2024-01-05T00:00:00Z"
	o.Request.GroupBy = []string{"absent"}
	o.Cuts = []int64{start + 2*timeparse.Day}
	o.SkipBad = true
	var bytes, files atomic.Int64
	o.Progress = func(moreBytes, _ int64, moreFiles int) {
		bytes.Add(moreBytes)
		files.Add(int64(moreFiles))
	}

	plan := testutil.Must(Read(t.Context(), o))
	same(t, "totals", plan.Totals, Totals{
		ShardURLs: 6,
		Rows:      5,
		URLs:      6,
		Invalid:   1,
		Untimed:   1,
		BadLines:  1,
		Origins:   2,
		Largest:   []Share{{1_000, 6}, {10_000, 6}, {100_000, 6}},
	})
	testutil.Equal(t, "bytes", bytes.Load(), int64(len(corpus)))
	testutil.Equal(t, "files", files.Load(), 1)

	var got []string
	for _, want := range all(t, plan.OriginRequests(t.Context(), nil)) {
		for _, s := range want.Spans {
			first := (s.First - start) / timeparse.Day
			last := (s.Last - start) / timeparse.Day
			got = append(got, fmt.Sprintf("%s: %d of %d, days %d-%d", want.Origin, s.Rows, want.Rows, first, last))
		}
	}
	same(t, "spans", got, []string{
		"https://a.example: 1 of 4, days 1-1",
		"https://a.example: 2 of 4, days 2-4",
		"https://b.example: 2 of 2, days 0-1",
	})

	testutil.Check(t, plan.Close())
	testutil.Equal(t, "files left", len(testutil.Must(os.ReadDir(o.Scratch))), 0)
}

func TestBadInputFails(t *testing.T) {
	for text, says := range map[string]string{
		corpus:                           "line 5",
		`{"url": "https://a.example/"}`:  "no time column",
		`{"link": "https://a.example/"}`: "no URL column",
	} {
		o := optionsFor(t, "part.jsonl", text)
		_, err := Read(t.Context(), o)
		testutil.Fails(t, err, "part.jsonl", says)
		testutil.Equal(t, "files left", len(testutil.Must(os.ReadDir(o.Scratch))), 0)
	}
}

func TestLatestNeedsNoTimes(t *testing.T) {
	o := optionsFor(t, "part.csv", "url\nhttps://a.example/\n")
	o.Request.NeedsTime = false
	o.Policy = parse(t, "time: latest\nas_of: 2024-02-01")
	index := indexOf(t, []capture{
		{"https://a.example", start, 404, ""},
		{"https://a.example", start + 60*timeparse.Day, 404, ""},
	})

	wants := all(t, testutil.Must(Read(t.Context(), o)).OriginRequests(t.Context(), index))
	same(t, "wants", wants, []*provider.Request{{
		Origin:   "https://a.example",
		Rows:     1,
		OwnRows:  1,
		Spans:    []provider.Span{},
		OwnSpans: []provider.Span{},
		Newest:   start,
	}})
}

func TestFreshToTheSecond(t *testing.T) {
	pages := []page{{"https://a.example", start}, {"https://a.example", start + 2*timeparse.Day}}
	plan := planOf(t, Options{Policy: parse(t, "time: retrieval")}, pages)

	grades := map[int64]provider.Grade{timeparse.Day + 1: provider.Fresh, timeparse.Day + 2: provider.Contested}
	for gap, grade := range grades {
		index := indexOf(t, []capture{
			{"https://a.example", start, 200, optIn},
			{"https://a.example", start + gap, 200, optOut},
		})
		testutil.Equal(t, "grade", all(t, plan.OriginRequests(t.Context(), index))[0].Spans[0].Grade, grade)
	}
}

func TestLargest(t *testing.T) {
	var pages []page
	for i := range 12_000 {
		count := 1
		if i < 1_500 {
			count = 3
		}
		pages = append(pages, slices.Repeat([]page{{fmt.Sprintf("https://s%d.example", i), start}}, count)...)
	}

	plan := planOf(t, Options{Policy: parse(t, "time: retrieval"), Top: 5}, pages)
	same(t, "largest", plan.Largest, []Share{{1_000, 3_000}, {10_000, 13_000}, {100_000, 15_000}})
	testutil.Equal(t, "origins", plan.Origins, 12_000)
}

// With no memory each batch is a file, so one origin's rows come from several.
func TestSpillsAddUp(t *testing.T) {
	const count = 35_000
	o := Options{
		Policy: parse(t, "time: retrieval"),
		Memory: 1,
	}
	plan := planOf(t, o, slices.Repeat([]page{{"https://a.example", start}}, count))
	testutil.Equal(t, "rows", all(t, plan.OriginRequests(t.Context(), nil))[0].Spans[0].Rows, count)
}

func TestSparingLeavesOutNeedlessTwins(t *testing.T) {
	pages := []page{
		{"https://a.example", start + 1},
		{"https://a.example", start + 2},
		{"https://b.example", start - 1},
	}
	index := indexOf(t, []capture{
		{"https://a.example", start, 404, ""},
		{"https://b.example", start, 404, ""},
	})

	plan := planOf(t, Options{Policy: parse(t, "time: either\nfallback: [scheme]")}, pages)
	own := origins(all(t, plan.OwnRequests(t.Context(), index)))
	same(t, "origins", own, []string{"https://a.example", "https://b.example"})
	twins := origins(all(t, plan.TwinRequests(t.Context(), index, start+policy.MovedAfter)))
	same(t, "twins", twins, []string{"http://b.example"})
	twins = origins(all(t, plan.TwinRequests(t.Context(), index, start+policy.MovedAfter+1)))
	same(t, "twins of sites that may have moved", twins, []string{"http://a.example", "http://b.example"})
}

func TestRowsBeforeTheHorizonNeedNoCaptureOfTheirTime(t *testing.T) {
	then := parse(t, "time: retrieval")
	horizon := then.Needs().Horizon
	pages := []page{
		{"https://old.example", horizon - 1},
		{"https://old.example", horizon - 2},
		{"https://old.example", horizon - 3},
		{"https://new.example", horizon - 1},
		{"https://new.example", horizon},
	}
	planned := func(o Options) (lines []string) {
		o.Scratch = t.TempDir()
		plan := testutil.Must(build(t.Context(), o, feed(slices.Values(pages))))
		testutil.Equal(t, "origins", plan.Origins, 2)
		for _, want := range all(t, plan.OriginRequests(t.Context(), nil)) {
			var timed int64
			for _, s := range want.Spans {
				timed += s.Rows
			}
			lines = append(lines, fmt.Sprint(want.Origin, " ", want.Rows, " ", timed))
		}
		return lines
	}

	same(t, "at retrieval", planned(Options{Policy: then}), []string{"https://new.example 1 1"})
	same(t, "the top", planned(Options{Policy: then, Top: 1}), []string{"https://new.example 1 1"})
	same(t, "all history", planned(Options{Policy: then, AllHistory: true}),
		[]string{"https://old.example 3 3", "https://new.example 2 2"})
	same(t, "now too", planned(Options{Policy: Policies{parse(t, "time: latest"), then}}),
		[]string{"https://old.example 3 0", "https://new.example 2 1"})
}

func TestTwinsAreOrigins(t *testing.T) {
	long := strings.Repeat("a.", 122) + "example"
	pages := []page{{"https://[2001:db8::1]", start}, {"https://" + long, start}}
	plan := planOf(t, Options{Policy: parse(t, "fallback: [scheme, www]")}, pages)

	got := slices.Sorted(slices.Values(origins(all(t, plan.OriginRequests(t.Context(), nil)))))
	want := []string{"http://[2001:db8::1]", "http://" + long, "https://[2001:db8::1]", "https://" + long}
	same(t, "origins", got, want)
}

func TestWantsEndWithTheirError(t *testing.T) {
	pages := []page{{"https://a.example", start}, {"https://b.example", start}}
	plan := planOf(t, Options{Policy: parse(t, "time: retrieval")}, pages)
	outcomes := func(seq wantSeq) (errs []error) {
		for _, err := range seq {
			errs = append(errs, err)
		}
		return errs
	}

	index := indexOf(t, []capture{{"https://a.example", start, 404, ""}})
	testutil.Check(t, index.Close())
	errs := outcomes(plan.OriginRequests(t.Context(), index))
	testutil.Equal(t, "a closed index fails", len(errs) == 1 && errors.Is(errs[0], os.ErrClosed), true)

	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	same(t, "cancelled", outcomes(plan.OriginRequests(ctx, nil)), []error{context.Canceled})
}

// generated gives each origin a row, and spreads the other rows unevenly over the origins and evenly over a year.
func generated(count, origins int) iter.Seq[page] {
	return func(yield func(page) bool) {
		r := rand.New(rand.NewPCG(1, 2))
		for i := range count {
			site := i
			if i >= origins {
				site = r.IntN(1 + r.IntN(origins))
			}
			origin := "https://www.site-" + strconv.Itoa(site) + ".example"
			if !yield(page{origin, start + r.Int64N(365*timeparse.Day)}) {
				return
			}
		}
	}
}

// BenchmarkPlan plans and lists ten rows to an origin, with a cut each month. Its time includes making the pages.
func BenchmarkPlan(b *testing.B) {
	o := Options{Policy: parse(b, "time: retrieval"), AllHistory: true}
	for month := range int64(12) {
		o.Cuts = append(o.Cuts, start+month*30*timeparse.Day)
	}

	for _, millions := range []int{1, 10, 100} {
		b.Run(fmt.Sprintf("%dM", millions), func(b *testing.B) {
			count := millions * 1_000_000
			o.Scratch = b.TempDir()
			for b.Loop() {
				plan := testutil.Must(build(b.Context(), o, feed(generated(count, count/10))))
				listed := 0
				for want, err := range plan.OriginRequests(b.Context(), nil) {
					testutil.Check(b, err)
					listed += int(want.Rows)
				}
				testutil.Equal(b, "rows", listed, count)
				testutil.Check(b, plan.Close())
			}
			b.ReportMetric(float64(count*b.N)/b.Elapsed().Seconds(), "rows/s")
		})
	}
}

func TestOriginalsAreWantedAtTheirOwnTime(t *testing.T) {
	o := optionsFor(t, "part.csv", "url,date\nhttps://web.archive.org/web/20240101000000/a.example/,2025-06-01\n")
	index := indexOf(t, []capture{{"https://b.example", start, 404, ""}})
	wanted := func() []*provider.Request {
		return all(t, testutil.Must(Read(t.Context(), o)).OriginRequests(t.Context(), index))
	}
	same(t, "without the key", origins(wanted()), []string{"https://web.archive.org"})

	o.Policy = parse(t, "unwrap_archives: true")
	wants := wanted()
	names := slices.Sorted(slices.Values(origins(wants)))
	same(t, "origins", names, []string{"https://a.example", "https://web.archive.org"})
	original := wants[slices.Index(origins(wants), "https://a.example")]
	same(t, "its time", original.Spans[0].First, start)
}
