package robotsindex

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"sync/atomic"
	"syscall"
	"testing"

	. "github.com/robotsieve/robotsieve/internal/testutil"
	"github.com/robotsieve/robotsieve/storage"
)

type pageFetch struct {
	host, path int
	time       int64
	says       string
}

const (
	pageHosts = 6
	pageStep  = pageReach / 2
	pageSteps = 40
)

// Each path is stored in one spelling, and asked for in another.
var pagePaths = [][2]string{{"", "/"}, {"/%7ea b", "/~a%20b"}, {"/ai.txt", "/ai.txt"}}

func pageSource(name string, pages []pageFetch, captures ...fetch) Source {
	return Source{Name: name, Read: func(ctx context.Context, in *Writer) error {
		chunk := in.NewChunk()
		for i, p := range pages {
			url := origin(p.host) + ":443" + pagePaths[p.path][0]
			record := PageRecord{URL: url, Time: p.time, Says: []byte(p.says), Place: int64(i)}
			if err := chunk.AddPage(&record); err != nil {
				return err
			}
		}
		return cmp.Or(in.Commit(chunk), source(name, captures...).Read(ctx, in))
	}}
}

func splitPages(pages []pageFetch, size int) (sources []Source) {
	for part := range slices.Chunk(pages, size) {
		sources = append(sources, pageSource(fmt.Sprint("pages", len(sources)), part))
	}
	return sources
}

// randomPages is dense in ties, and in gaps a second either side of what matters. Host 0 is never seen, and host 1
// never speaks.
func randomPages(random *rand.Rand) []pageFetch {
	pages := make([]pageFetch, 90)
	for i := range pages {
		p := &pages[i]
		p.host = 1 + random.IntN(pageHosts-1)
		p.path = random.IntN(len(pagePaths))
		p.time = random.Int64N(pageSteps)*pageStep + random.Int64N(2)
		if p.host > 1 {
			p.says = []string{"", "a", "b", "ab"}[random.IntN(4)]
		}
	}
	return pages
}

func samplePages() []pageFetch { return randomPages(rand.New(rand.NewPCG(7, 0))) }

type pageAnswer struct {
	hasNearest, hasNewest bool
	nearest, newest       pageFetch
}

func eachPageQuestion(ask func(host, path int, time int64) pageAnswer) (answers []pageAnswer) {
	for host := range pageHosts {
		for path := range pagePaths {
			for at := int64(-3); at < pageSteps+3; at++ {
				answers = append(answers, ask(host, path, at*pageStep), ask(host, path, at*pageStep+1))
			}
		}
	}
	return answers
}

func modelPageAnswers(pages []pageFetch) []pageAnswer {
	// In this order the first of equals wins.
	pages = slices.SortedFunc(slices.Values(pages), func(a, b pageFetch) int {
		return cmp.Or(cmp.Compare(a.time, b.time), len(b.says)-len(a.says), cmp.Compare(b.says, a.says))
	})
	return eachPageQuestion(func(host, path int, time int64) (a pageAnswer) {
		least := int64(pageReach + 1)
		for _, p := range pages {
			if p.host != host || p.path != path {
				continue
			}
			distance := max(p.time-time, time-p.time)
			if distance < least {
				least = distance
				a.hasNearest = true
				a.nearest = pageFetch{time: p.time, says: p.says}
			}
			if p.time <= time && (!a.hasNewest || p.time > a.newest.time) {
				a.hasNewest = true
				a.newest = pageFetch{time: p.time, says: p.says}
			}
		}
		return a
	})
}

func pageAnswersOf(ctx context.Context, dir string) ([]pageAnswer, error) {
	x, err := Open(ctx, dir)
	if err != nil {
		return nil, err
	}
	defer x.Close()
	h := x.NewHistory(false)
	defer h.Release()

	answers := eachPageQuestion(func(host, path int, time int64) pageAnswer {
		var a pageAnswer
		var nearest, newest Page
		a.hasNearest = h.NearestPage(h.PageAt(origin(host), pagePaths[path][1]), time, &nearest)
		a.hasNewest = h.NewestPage(h.PageAt(origin(host), pagePaths[path][1]), time, &newest)
		a.nearest = pageFetch{time: nearest.Time, says: nearest.Says}
		a.newest = pageFetch{time: newest.Time, says: newest.Says}
		return a
	})
	return answers, h.Err()
}

func exportedPages(dir string) Source {
	return Source{Name: "export", Read: func(ctx context.Context, in *Writer) error {
		x := Must(Open(ctx, dir))
		defer x.Close()
		chunk := in.NewChunk()
		return errors.Join(
			x.ExportPages(ctx, chunk.AddPage),
			x.ExportSilentPages(ctx, chunk.AddSilentPage),
			in.Commit(chunk),
		)
	}}
}

var withPages = BuildOptions{Pages: true}

func TestPageAnswersDependOnThePagesAlone(t *testing.T) {
	ctx := t.Context()
	for seed := range uint64(6) {
		random := rand.New(rand.NewPCG(seed, 0))
		pages := randomPages(random)
		want := modelPageAnswers(pages)
		whole := t.TempDir()
		check := func(how, dir string) {
			t.Helper()
			Equal(t, fmt.Sprint("seed ", seed, ", ", how), Must(pageAnswersOf(ctx, dir)), want)
			Equal(t, "identity, "+how, infoOf(ctx, dir).Identity, infoOf(ctx, whole).Identity)
		}
		Must(Add(ctx, whole, splitPages(pages, 1000), withPages))
		check("one source", whole)

		random.Shuffle(len(pages), func(i, j int) { pages[i], pages[j] = pages[j], pages[i] })
		sources := splitPages(pages, 25)
		layered := t.TempDir()
		sharded := t.TempDir()
		for i := range sources {
			Must(Add(ctx, layered, sources[i:i+1], withPages))
			Must(Add(ctx, sharded, sources, BuildOptions{Pages: true, Shard: i, Shards: len(sources)}))
		}
		check("layers", layered)
		Must(Compact(ctx, layered, BuildOptions{}))
		check("compacted", layered)
		Must(Merge(ctx, sharded, BuildOptions{Shards: 2}))
		Must(Merge(ctx, sharded, BuildOptions{}))
		check("shards", sharded)

		exported := t.TempDir()
		Must(Add(ctx, exported, []Source{exportedPages(layered)}, BuildOptions{}))
		check("exported", exported)
	}
}

func speaking(pages []pageFetch) []pageFetch {
	return slices.DeleteFunc(pages, func(p pageFetch) bool { return p.says == "" })
}

// index-2 and index-3 are index-1 with samplePages added in two calls. Never write them again.
func TestEveryFormatOpensWholeAndCanBeChanged(t *testing.T) {
	ctx := t.Context()
	for format, pages := range map[int][]pageFetch{1: nil, 2: speaking(samplePages()), 3: samplePages()} {
		dir := copyOfFixture(t, fmt.Sprint("index-", format))
		check := func(how, dir string) {
			t.Helper()
			Equal(t, fmt.Sprint("format ", format, ", ", how), Must(pageAnswersOf(ctx, dir)), modelPageAnswers(pages))
		}
		check("as it is", dir)
		Equal(t, "format", infoOf(ctx, dir).Format, format)
		Equal(t, "captures", Must(answersOf(ctx, dir)), modelAnswers(sampleFetches()))
		Equal(t, "has pages without a URL", infoOf(ctx, dir).Pages.WithoutURL > 0, format == 2)
		if format > 1 {
			exported := t.TempDir()
			Must(Add(ctx, exported, []Source{exportedPages(dir)}, BuildOptions{}))
			check("exported", exported)
		}

		more := randomPages(rand.New(rand.NewPCG(8, 0)))
		pages = append(pages, more...)
		Must(Add(ctx, dir, []Source{pageSource("added", more[:40])}, withPages))
		Must(Add(ctx, dir, []Source{pageSource("merged", more[40:])}, BuildOptions{Pages: true, Shards: 1}))
		Must(Merge(ctx, dir, BuildOptions{}))
		check("added to", dir)

		identity := infoOf(ctx, dir).Identity
		Must(Compact(ctx, dir, BuildOptions{}))
		check("compacted", dir)
		Equal(t, "identity", infoOf(ctx, dir).Identity, identity)
		Equal(t, "compacted captures", Must(answersOf(ctx, dir)), modelAnswers(sampleFetches()))
	}
}

func TestTheSourcesOfFormat2GiveTheirSilentPagesWhenAddedAgain(t *testing.T) {
	dir := copyOfFixture(t, "index-2")
	Must(Add(t.Context(), dir, splitPages(samplePages(), 50), withPages))
	Equal(t, "pages", Must(pageAnswersOf(t.Context(), dir)), modelPageAnswers(samplePages()))
}

func copyOfFixture(t *testing.T, name string) string {
	dir := t.TempDir()
	Check(t, os.CopyFS(dir, os.DirFS(Repo("testdata/formats/"+name))))
	return dir
}

// From some call on, every call of the store fails. So nothing is tidied up, as after a kill.
func TestTheFirstPagesOfAReleasedIndexSurviveAKill(t *testing.T) {
	ctx := t.Context()
	sources := splitPages(samplePages(), 50)
	captures := modelAnswers(sampleFetches())
	pages := modelPageAnswers(samplePages())
	before := infoOf(ctx, Repo("testdata/formats/index-1"))

	for last := int32(0); ; last++ {
		dir := copyOfFixture(t, "index-1")
		var calls atomic.Int32
		store := storage.New(storage.Options{Fault: func(string, string) error {
			if calls.Add(1) > last {
				return syscall.ENOSPC
			}
			return nil
		}})
		_, err := Add(ctx, dir, sources, BuildOptions{Pages: true, Store: store})
		if Must(localFolder(dir).readManifest(ctx)).Format == firstFormat {
			Equal(t, "the index is as it was", infoOf(ctx, dir), before)
			Must(Add(ctx, dir, sources, withPages))
		}

		Equal(t, "pages", Must(pageAnswersOf(ctx, dir)), pages)
		Equal(t, "captures", Must(answersOf(ctx, dir)), captures)
		Equal(t, "format", Must(localFolder(dir).readManifest(ctx)).Format, 3)
		if err == nil {
			Equal(t, "the store was used", last > 5, true)
			return
		}
	}
}

func TestOnlyPagesChangeTheFormat(t *testing.T) {
	ctx := t.Context()
	dir := copyOfFixture(t, "index-1")
	Must(Add(ctx, dir, []Source{pageSource("no pages", nil, many(3)...)}, withPages))
	Must(Compact(ctx, dir, BuildOptions{}))
	Equal(t, "format", Must(localFolder(dir).readManifest(ctx)).Format, 1)

	Must(Add(ctx, dir, splitPages(samplePages(), 50), BuildOptions{Pages: true, Shards: 1}))
	Equal(t, "a shard's format", Must(localFolder(dir).listPending(ctx))[0].shards[0].Format, 3)
}

func TestPagesAreAddedOnce(t *testing.T) {
	ctx := t.Context()
	dir := t.TempDir()
	pages := []pageFetch{{host: 1, time: 900, says: "a"}, {host: 2, time: 900}}
	Must(Add(ctx, dir, []Source{source("a", many(3)...)}, BuildOptions{}))
	plain := infoOf(ctx, dir)

	// Read for its pages, the same source gives only some of its captures.
	added := Must(Add(ctx, dir, []Source{pageSource("a", pages, many(2)...)}, withPages))
	Equal(t, "added", added, Added{Sources: 1, Pages: 2, StoredPages: 1})
	info := infoOf(ctx, dir)
	Equal(t, "captures", info.Stats, plain.Stats)
	Equal(t, "same identity", info.Identity == plain.Identity, false)

	before := Sums(ctx, dir)
	again := []Source{{Name: "a"}, pageSource("a copy", pages)} // the first would panic if it were read
	Equal(t, "again", Must(Add(ctx, dir, again, withPages)), Added{Sources: 2, Known: 2})
	Equal(t, "files", Sums(ctx, dir), before)

	x := Must(Open(ctx, dir))
	defer x.Close()
	h := x.NewHistory(false)
	Equal(t, "the default as_of", h.Newest(), 5)
	var p Page
	Equal(t, "found", h.NewestPage(h.PageAt(origin(1), "/"), math.MaxInt64, &p), true)
	name, _ := h.PageSource(&p)
	Equal(t, "source", name, "a")
}

func TestPagesOfSomeSites(t *testing.T) {
	ctx := t.Context()
	dir := t.TempDir()
	sites := &Sites{}
	sites.Add(origin(3) + "/page")
	Must(Add(ctx, dir, splitPages(samplePages(), 50), BuildOptions{Pages: true, Sites: sites}))
	kept := slices.DeleteFunc(samplePages(), func(p pageFetch) bool { return p.host != 3 })
	Equal(t, "answers", Must(pageAnswersOf(ctx, dir)), modelPageAnswers(kept))

	_, err := Add(ctx, t.TempDir(), []Source{exportedPages(dir)}, BuildOptions{Sites: sites})
	Fails(t, err, "cannot be limited")
}

// The rows fill several segments, and have checksums that nothing else shares.
func TestManySilentPages(t *testing.T) {
	const count = 70000
	ctx := t.Context()
	dir := t.TempDir()
	pages := make([]pageFetch, count)
	for i := range pages {
		pages[i] = pageFetch{host: i, time: int64(i)}
	}
	Must(Add(ctx, dir, splitPages(pages, count-1000)[:1], withPages))
	Must(Add(ctx, dir, splitPages(pages, count-1000)[1:], withPages))
	Must(Compact(ctx, dir, BuildOptions{}))
	info := infoOf(ctx, dir)
	Equal(t, "segments", info.Segments, 4)
	Equal(t, "bytes for each page", info.Bytes/count, 17)

	lookUp := func() error {
		x := Must(Open(ctx, dir))
		defer x.Close()
		h := x.NewHistory(false)
		for i := range count + 1000 {
			var got Page
			found := h.NearestPage(h.PageAt(origin(i), "/"), int64(i)+9, &got)
			if h.Err() == nil && (found != (i < count) || found && got.Time != int64(i) || got.Says != "") {
				t.Fatalf("origin %d: %+v", i, got)
			}
		}
		return h.Err()
	}
	Check(t, lookUp())
	name := Must(localFolder(dir).readManifest(ctx)).Layers[0].segmentName(dir, 2)
	data := []byte(Read(name))
	data[len(data)/2] ^= 1
	Write(t, "", name, data)
	Fails(t, lookUp(), "a checksum fails")
}

func TestAMissAndASilentPageAllocateNothing(t *testing.T) {
	dir := t.TempDir()
	pages := []pageFetch{{host: 1, time: -5}, {host: 2, says: "a"}, {host: 1, time: 1 << 36, says: "from the future"}}
	Must(Add(t.Context(), dir, splitPages(pages, 9), withPages))
	x := Must(Open(t.Context(), dir))
	defer x.Close()
	h := x.NewHistory(false)

	site := origin(1)
	var page Page
	var hit, miss bool
	allocations := testing.AllocsPerRun(10, func() {
		hit = h.NewestPage(h.PageAt(site, "/"), math.MaxInt64, &page)
		miss = !h.NearestPage(h.PageAt(site, "/other"), 0, &page)
	})
	Equal(t, "hit and miss", hit && miss, true)
	Equal(t, "time", page.Time, -5)
	Equal(t, "allocations", allocations, 0)
}

func TestDamagedPagesNeverSayNothing(t *testing.T) {
	ctx := t.Context()
	dir := t.TempDir()
	Must(Add(ctx, dir, splitPages(samplePages(), 1000), withPages))
	name := Must(localFolder(dir).readManifest(ctx)).Layers[0].segmentName(dir, 0)
	whole := []byte(Read(name))
	for i := 0; i < len(whole); i += 37 {
		flipped := bytes.Clone(whole)
		flipped[i] ^= 1 << (i % 8)
		Write(t, "", name, flipped)
		Equal(t, fmt.Sprint("byte ", i), errors.Is(errorOf(pageAnswersOf(ctx, dir)), ErrDamaged), true)
	}
}
