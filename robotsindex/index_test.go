package robotsindex

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/robotsieve/robotsieve/internal/ordered"
	. "github.com/robotsieve/robotsieve/internal/testutil"
	"github.com/robotsieve/robotsieve/storage"
)

func sampleFetches() []fetch { return randomFetches(rand.New(rand.NewPCG(99, 0))) }

// The fixture was written by the first release, from sampleFetches in two calls. Never write it again.
func TestFormat1StillOpens(t *testing.T) {
	dir := Repo("testdata/formats/index-1")
	Equal(t, "answers", Must(answersOf(t.Context(), dir)), modelAnswers(sampleFetches()))
	Equal(t, "captures", infoOf(t.Context(), dir).Captures, 160)
	Equal(t, "versions; a new format needs a fixture of its own", [2]int{formatVersion, rulesVersion}, [2]int{3, 3})
}

func TestDamageGivesTheRightAnswerOrAnError(t *testing.T) {
	ctx := t.Context()
	dir := t.TempDir()
	fetches := sampleFetches()
	Must(Add(ctx, dir, split(fetches, 100), BuildOptions{}))
	want := modelAnswers(fetches)
	for _, file := range Must(storage.New(storage.Options{}).Expand(ctx, dir)) {
		whole := []byte(Read(file.Name))
		check := func(what string) {
			got, err := answersOf(ctx, dir)
			if err == nil {
				Equal(t, what, got, want)
			} else if !errors.Is(err, ErrDamaged) {
				t.Fatalf("%s: %v", what, err)
			}
		}
		for i := 0; i < len(whole); i += 1 + min(i, len(whole)-i)/40 {
			flipped := bytes.Clone(whole)
			flipped[i] ^= 1 << (i % 8)
			for _, data := range [][]byte{flipped, whole[:i]} {
				Write(t, dir, file.Rel, data)
				check(fmt.Sprint(file.Rel, " at ", i))
			}
		}
		Check(t, os.Remove(file.Name))
		check(file.Rel + " removed")
		Write(t, dir, file.Rel, whole)
	}
}

func many(n int) []fetch {
	fetches := make([]fetch, n)
	for i := range fetches {
		fetches[i] = fetch{
			url:    origin(i) + "/robots.txt",
			time:   5,
			status: 200,
			body:   fmt.Sprint("User-agent: a\nDisallow: /", i%5000),
		}
	}
	return fetches
}

// Here a layer has several segments, and a segment many checksums.
func TestLargerIndex(t *testing.T) {
	ctx := t.Context()
	dir := t.TempDir()
	fetches := many(70000)
	Must(Add(ctx, dir, split(fetches[:69000], 40000), BuildOptions{Memory: 4 << 20}))
	Must(Add(ctx, dir, []Source{source("rest", fetches[69000:]...)}, BuildOptions{}))
	Must(Compact(ctx, dir, BuildOptions{}))
	Equal(t, "segments", infoOf(ctx, dir).Segments, 4)
	lookUp := func() error {
		x := Must(Open(ctx, dir))
		defer x.Close()
		h := x.NewHistory(false)
		for i, f := range fetches {
			var c Capture
			found := h.Load(NewOrigin(origin(i))) && h.InEffect(5, &c)
			if text := string(h.Text(h.Extract(&c, i%2 == 0))); h.Err() == nil && (!found || text != f.body) {
				t.Fatalf("origin %d has %q", i, text)
			}
		}
		return errors.Join(h.Err(), x.Verify())
	}
	Check(t, lookUp())
	name := Must(filepath.Glob(filepath.Join(dir, "layers/*/00002.seg")))[0]
	data := []byte(Read(name))
	data[len(data)/2] ^= 1
	Write(t, "", name, data)
	Fails(t, lookUp(), "a checksum fails", "does not match its SHA-256")
}

func TestAddingTwiceChangesNothing(t *testing.T) {
	ctx := t.Context()
	dir := t.TempDir()
	Must(Add(ctx, dir, []Source{source("a", many(3)...)}, BuildOptions{}))
	before := Sums(ctx, dir)
	added := Must(Add(ctx, dir, []Source{source("a"), source("a copy", many(3)...)}, BuildOptions{}))
	Equal(t, "added", added, Added{Sources: 2, Known: 2})
	_, err := Add(ctx, dir, []Source{source("good", many(9)...), source("bad", fetch{url: "?"})}, BuildOptions{})
	Fails(t, err, "bad: ")
	Equal(t, "files", Sums(ctx, dir), before)
}

func TestWritersAndReadersAtOnce(t *testing.T) {
	dir := t.TempDir()
	fetches := sampleFetches()
	sources := split(fetches, 20)
	Must(Add(t.Context(), dir, sources[:1], BuildOptions{}))
	Check(t, ordered.EachIO(t.Context(), 2*len(sources), func(ctx context.Context, i int) error {
		_, addErr := Add(ctx, dir, sources[i/2:i/2+1], BuildOptions{})
		_, compactErr := Compact(ctx, dir, BuildOptions{})
		x, err := Open(ctx, dir)
		if err == nil {
			err = x.Close()
		}
		return errors.Join(addErr, compactErr, err)
	}))
	Equal(t, "captures", infoOf(t.Context(), dir).Captures, 160)
	Equal(t, "answers", Must(answersOf(t.Context(), dir)), modelAnswers(fetches))
}

func TestEachStorageCallFailsInTurn(t *testing.T) {
	ctx := t.Context()
	fetches := sampleFetches()
	sources := split(fetches, 45)
	want := modelAnswers(fetches)

	for failing := int32(1); ; failing++ {
		var calls atomic.Int32
		store := storage.New(storage.Options{Fault: func(string, string) error {
			if calls.Add(1) == failing {
				return syscall.ENOSPC
			}
			return nil
		}})
		dir := t.TempDir()
		for _, step := range []func() error{
			func() error { return errorOf(Add(ctx, dir, sources[:2], BuildOptions{Store: store})) },
			func() error { return errorOf(Add(ctx, dir, sources[2:], BuildOptions{Store: store, Shards: 1})) },
			func() error { return errorOf(Merge(ctx, dir, BuildOptions{Store: store})) },
			func() error { return errorOf(Compact(ctx, dir, BuildOptions{Store: store})) },
		} {
			if step() != nil {
				Check(t, step())
			}
		}

		Equal(t, fmt.Sprint("call ", failing), Must(answersOf(ctx, dir)), want)
		Equal(t, "captures", infoOf(ctx, dir).Captures, 160)
		if calls.Load() < failing {
			Equal(t, "the store was used", failing > 10, true)
			return
		}
	}
}

func localFolder(dir string) Folder { return Folder{Store: storage.New(storage.Options{}), Dir: dir} }

func errorOf[T any](_ T, err error) error { return err }

func TestMergeNamesMissingShards(t *testing.T) {
	ctx := t.Context()
	dir := t.TempDir()
	sources := split(many(9), 3)
	Must(Add(ctx, dir, sources, BuildOptions{Shard: 1, Shards: 3}))
	Fails(t, errorOf(Merge(ctx, dir, BuildOptions{})), "0/3, 2/3")
	Fails(t, errorOf(Open(ctx, dir)), "no finished index")
	Must(Add(ctx, dir, sources, BuildOptions{Shards: 1}))
	Equal(t, "another number of shards", Must(Merge(ctx, dir, BuildOptions{})).Captures, 9)
}

func TestOnlySomeSites(t *testing.T) {
	ctx := t.Context()
	dir := t.TempDir()
	sites := &Sites{}
	sites.Add("https://a.example/page")
	file := func(url string) fetch { return fetch{url: url, status: 200} }
	redirect := fetch{url: "http://www.a.example/robots.txt", status: 301, location: "https://cdn.example/r"}
	first := source("first", redirect, file("https://b.example/robots.txt"), file("https://a.example/page"))
	second := source("second", file("https://cdn.example/r"), file("https://cdn.example/s"))
	Must(Add(ctx, dir, []Source{first}, BuildOptions{Sites: sites}))
	Must(Add(ctx, dir, []Source{second}, BuildOptions{Sites: sites}))
	x := Must(Open(ctx, dir))
	defer x.Close()
	var kept []string
	Check(t, x.Export(ctx, func(r *Record) error {
		kept = append(kept, strings.Clone(r.URL))
		return nil
	}))
	Equal(t, "kept", kept, []string{"http://www.a.example/robots.txt", "https://cdn.example/r"})
}

func TestOtherVersionsAreRefusedByName(t *testing.T) {
	ctx := t.Context()
	dir := t.TempDir()
	Must(Add(ctx, dir, split(many(3), 3), BuildOptions{}))
	m := Must(localFolder(dir).readManifest(ctx))
	m.Layers[0].Rules = 0
	Write(t, dir, manifestName, seal(m))
	Fails(t, errorOf(Open(ctx, dir)), "version 0", "version 1", "filter index compact")
	Must(Compact(ctx, dir, BuildOptions{}))
	Equal(t, "captures", infoOf(ctx, dir).Captures, 3)
	m.Format = 4
	Write(t, dir, manifestName, seal(m))
	Fails(t, errorOf(Open(ctx, dir)), "format 4", "format 3")
}
