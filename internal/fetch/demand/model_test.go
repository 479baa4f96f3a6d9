package demand

import (
	"cmp"
	"fmt"
	"maps"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/robotsieve/robotsieve/internal/fetch/provider"
	"github.com/robotsieve/robotsieve/internal/testutil"
	"github.com/robotsieve/robotsieve/internal/timeparse"
	"github.com/robotsieve/robotsieve/internal/weburl"
	"github.com/robotsieve/robotsieve/policy"
)

// Every time of a world is a tick, so a grade can change only at a tick or a second after one.
const (
	tick  = timeparse.Day
	ticks = 300
)

// A world is a corpus, some captures and a policy, with the plainest way to plan for them.
type world struct {
	pages    []page
	captures []capture
	cuts     []int64

	time, blocked string
	fallback      []string
	maxAge        int64
}

func pick[T any](r *rand.Rand, from ...T) T { return from[r.IntN(len(from))] }

func anyTime(r *rand.Rand) int64 { return start + tick*r.Int64N(ticks) }

func anyOrigin(r *rand.Rand, sites int) string {
	scheme := pick(r, "http", "https", "https")
	www := pick(r, "", "", "", "www.", "www.", "www.www.")
	port := pick(r, "", "", "", "", "", "", ":80", ":443", ":8080")
	origin, _, _ := weburl.Split(fmt.Sprintf("%s://%ss%d.example%s/", scheme, www, r.IntN(1+r.IntN(sites)), port))
	return origin
}

func newWorld(r *rand.Rand) *world {
	w := &world{
		time:     pick(r, "retrieval", "retrieval", "either", "latest"),
		blocked:  pick(r, "no_file", "failure"),
		fallback: pick(r, nil, []string{"scheme"}, []string{"www"}, []string{"scheme", "www"}),
		maxAge:   pick[int64](r, 10_000, 10_000, 40) * timeparse.Day,
	}
	sites := 1 + r.IntN(30)
	for range r.IntN(600) {
		origin := anyOrigin(r, sites)
		w.pages = append(w.pages, page{origin, pick(r, provider.Never, anyTime(r), anyTime(r), anyTime(r))})
	}
	for range r.IntN(8) {
		w.cuts = append(w.cuts, anyTime(r))
	}

	taken := map[capture]bool{}
	for range 1 + r.IntN(500) {
		c := capture{origin: anyOrigin(r, sites), time: anyTime(r)}
		if taken[c] {
			continue
		}
		taken[c] = true
		c.status = pick(r, 200, 200, 200, 404, 403, 503)
		if c.status == 200 {
			c.body = pick(r, optOut, optOut+"# a remark\n", optIn)
		}
		w.captures = append(w.captures, c)
	}
	slices.SortFunc(w.captures, func(a, b capture) int { return cmp.Compare(a.time, b.time) })
	return w
}

func (w *world) policy(t *testing.T) *policy.Policy {
	const form = "time: %s\nblocked_answers: %s\nfallback: [%s]\nmax_age: %ds\n"
	return parse(t, fmt.Sprintf(form, w.time, w.blocked, strings.Join(w.fallback, ", "), w.maxAge))
}

// mayUse lists the origins that may decide a page.
func (w *world) mayUse(origin string) []string {
	origins := []string{origin}
	if slices.Contains(w.fallback, "www") {
		origins = append(origins, weburl.WWWTwin(origin))
	}
	if slices.Contains(w.fallback, "scheme") {
		for _, other := range origins {
			origins = append(origins, weburl.SchemeTwin(other))
		}
	}
	return origins
}

func (w *world) usable(origin string) (usable []capture) {
	for _, c := range w.captures {
		failed := c.status == 503 || c.status == 403 && w.blocked == "failure"
		if c.origin == origin && !failed {
			usable = append(usable, c)
		}
	}
	return usable
}

func upTo(captures []capture, time int64) (n int) {
	for n < len(captures) && captures[n].time <= time {
		n++
	}
	return n
}

func (w *world) gradeAt(captures []capture, time int64) provider.Grade {
	n := upTo(captures, time)
	if n == 0 || time-captures[n-1].time > w.maxAge {
		return provider.None
	}

	age := time - captures[n-1].time
	says := func(c capture) string { return strings.TrimSuffix(c.body, "# a remark\n") }
	confirmed := n < len(captures) && says(captures[n]) == says(captures[n-1])
	switch {
	case age <= timeparse.Day:
		return provider.Fresh
	case age > 90*timeparse.Day && !confirmed:
		return provider.Stale
	case n < len(captures) && !confirmed:
		return provider.Contested
	}
	return provider.Good
}

func (w *world) span(captures []capture, times []int64) provider.Span {
	s := provider.Span{
		Rows:     int64(len(times)),
		First:    slices.Min(times),
		Last:     slices.Max(times),
		InEffect: provider.Never,
	}
	if n := upTo(captures, s.First); n > 0 {
		s.InEffect = captures[n-1].time
	}

	s.Grade = w.gradeAt(captures, s.Last)
	for time := s.First; time < s.Last; time += tick {
		s.Grade = min(s.Grade, w.gradeAt(captures, time), w.gradeAt(captures, time+1))
	}
	return s
}

func (w *world) want(origin string, pages []page) *provider.Request {
	want := &provider.Request{
		Origin: origin,
		Rows:   int64(len(pages)),
		Spans:  []provider.Span{},
		Newest: provider.Never,
	}
	captures := w.usable(origin)
	if len(captures) > 0 {
		want.Newest = captures[len(captures)-1].time
	}

	byPeriod := map[int][]int64{}
	for _, p := range pages {
		if p.time == provider.Never || w.time == "latest" {
			continue
		}
		passed := slices.DeleteFunc(slices.Clone(w.cuts), func(cut int64) bool { return cut > p.time })
		byPeriod[len(passed)] = append(byPeriod[len(passed)], p.time)
	}
	for _, period := range slices.Sorted(maps.Keys(byPeriod)) {
		want.Spans = append(want.Spans, w.span(captures, byPeriod[period]))
	}
	return want
}

// check compares wants with those of the pages.
func (w *world) check(t *testing.T, got []*provider.Request, pages []page) {
	t.Helper()
	judged := map[string][]page{}
	for _, p := range pages {
		for _, origin := range w.mayUse(p.origin) {
			judged[origin] = append(judged[origin], p)
		}
	}

	for _, want := range got {
		model := w.want(want.Origin, judged[want.Origin])
		others := func(p page) bool { return p.origin != want.Origin }
		if own := slices.DeleteFunc(slices.Clone(judged[want.Origin]), others); len(own) > 0 {
			model.OwnRows = int64(len(own))
			model.OwnSpans = w.want(want.Origin, own).Spans
			model.Twins = want.Twins
			same(t, "twins", len(want.Twins), len(w.mayUse(want.Origin))-1)
		}
		if !reflect.DeepEqual(want, model) {
			t.Fatalf("got %+v, want %+v", want, model)
		}
		delete(judged, want.Origin)
	}
	testutil.Equal(t, "origins left out", len(judged), 0)
}

func checkOrder(t *testing.T, wants []*provider.Request) {
	t.Helper()
	largestFirst := func(a, b *provider.Request) int { return cmp.Compare(b.Rows, a.Rows) }
	testutil.Equal(t, "largest first", slices.IsSortedFunc(wants, largestFirst), true)
}

func eachWorld(t *testing.T, test func(t *testing.T, r *rand.Rand, w *world)) {
	for seed := range uint64(30) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			r := rand.New(rand.NewPCG(seed, 0))
			test(t, r, newWorld(r))
		})
	}
}

func TestPlanEqualsModel(t *testing.T) {
	eachWorld(t, func(t *testing.T, r *rand.Rand, w *world) {
		index := indexOf(t, w.captures)
		o := Options{
			Policy: w.policy(t),
			Cuts:   w.cuts,
		}
		plan := planOf(t, o, w.pages)
		wants := all(t, plan.OriginRequests(t.Context(), index))
		w.check(t, wants, w.pages)
		checkOrder(t, wants)
		testutil.Equal(t, "rows", plan.Rows, int64(len(w.pages)))
		same(t, "a second time", all(t, plan.OriginRequests(t.Context(), index)), wants)

		o.Memory = pick(r, 1, 4<<10, 1<<20)
		r.Shuffle(len(w.pages), reflect.Swapper(w.pages))
		spilled := planOf(t, o, w.pages)
		same(t, "shuffled and spilled", all(t, spilled.OriginRequests(t.Context(), index)), wants)
		same(t, "totals", spilled.Totals, plan.Totals)
	})
}

func TestTopAndShards(t *testing.T) {
	eachWorld(t, func(t *testing.T, r *rand.Rand, w *world) {
		w.captures = nil
		own := all(t, planOf(t, Options{Policy: parse(t, "time: latest")}, w.pages).OriginRequests(t.Context(), nil))
		o := Options{
			Policy: w.policy(t),
			Cuts:   w.cuts,
			Top:    1 + r.Int64N(int64(len(own))+5),
			Shards: 1 + r.IntN(4),
		}

		var wants []*provider.Request
		shardOf := map[string]int{}
		for o.Shard = range o.Shards {
			part := all(t, planOf(t, o, w.pages).OriginRequests(t.Context(), nil))
			checkOrder(t, part)
			for _, want := range part {
				site := weburl.Site(want.Origin)
				shardOf[site] = cmp.Or(shardOf[site], o.Shard+1)
				testutil.Equal(t, "the shard of "+site, o.Shard+1, shardOf[site])
			}
			wants = append(wants, part...)
		}

		top := origins(own[:min(int(o.Top), len(own))])
		w.check(t, wants, slices.DeleteFunc(w.pages, func(p page) bool { return !slices.Contains(top, p.origin) }))
	})
}

// An index of the wanted origins alone must judge each page as the whole index does.
func TestWantedOriginsDecideEveryPage(t *testing.T) {
	eachWorld(t, func(t *testing.T, _ *rand.Rand, w *world) {
		p := w.policy(t)
		newest := capture{"https://other.example", start + ticks*tick, 404, ""}
		whole := indexOf(t, append(w.captures, newest))
		byWhole := policy.NewDecider(p, whole)
		plan := planOf(t, Options{Policy: p, Cuts: w.cuts}, w.pages)

		twoRounds := slices.Concat(
			all(t, plan.OwnRequests(t.Context(), nil)), all(t, plan.TwinRequests(t.Context(), whole, newest.time)))
		for _, wants := range [][]*provider.Request{all(t, plan.OriginRequests(t.Context(), nil)), twoRounds} {
			wanted := origins(wants)
			unwanted := func(c capture) bool { return !slices.Contains(wanted, c.origin) }
			part := slices.DeleteFunc(slices.Clone(w.captures), unwanted)
			byPart := policy.NewDecider(p, indexOf(t, append(part, newest)))

			for _, page := range w.pages {
				var at time.Time
				if page.time != provider.Never {
					at = time.Unix(page.time, 0)
				}
				got := testutil.Must(byPart.Decide(page.origin, at))
				same(t, page.origin, got, testutil.Must(byWhole.Decide(page.origin, at)))
			}
		}
	})
}
