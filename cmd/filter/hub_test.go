package main

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/parquet-go/parquet-go"

	. "github.com/robotsieve/robotsieve/internal/testutil"
	"github.com/robotsieve/robotsieve/internal/testutil/hubfake"
)

func TestADatasetOnTheHubIsRunResumedAndVerified(t *testing.T) {
	sample := []byte(Read(Shared(t, "real/corpus/fineweb-10.parquet")))
	var broken atomic.Bool
	hub := hubfake.Start(t, hubfake.Quirks{
		PageSize:      2,
		Small:         10_000,
		Token:         "hf_secret",
		SignedUses:    2,
		ThrottleEvery: 25,
		Intercept: func(w http.ResponseWriter, r *http.Request) bool {
			refuses := broken.Load() && strings.HasSuffix(r.URL.Path, "b/000.parquet")
			if refuses {
				hubfake.Fail(w, http.StatusForbidden, "GatedRepo")
			}
			return refuses
		},
	})
	t.Setenv("HF_TOKEN", "hf_secret")
	for _, path := range []string{"README.md", ".gitattributes", "loader.py", "docs/chart.png"} {
		hub.Put("o/web", path, []byte("no data"))
	}
	hub.Put("o/web", "data/a/000.parquet", sample)
	commit := hub.Put("o/web", "data/b/000.parquet", sample)
	hub.Put("o/robots", "snapshots.jsonl", []byte(Read(Repo("testdata/snapshots.jsonl"))))
	t.Chdir(t.TempDir())
	filter(t, 0, "index add --index idx hf://datasets/o/robots")

	const run = "run --index idx --out out hf://datasets/o/web"
	broken.Store(true)
	_, stderr := filter(t, 1, run)
	Says(t, stderr, "b/000.parquet", "gated")
	broken.Store(false)
	filter(t, 0, run)
	Says(t, Read("out", "manifest.json"), "hf://datasets/o/web@"+commit+"/data/b/000.parquet")
	Equal(t, "twins", Read("out/kept/data/a/000.parquet") == Read("out/kept/data/b/000.parquet"), true)
	for rel := range Sums(t.Context(), "out") {
		Equal(t, rel+" tells a secret", strings.Contains(Read("out", rel), "secret"), false)
	}
	filter(t, 0, "run --index idx --out two --policy opt-in hf://datasets/o/web/data/a hf://datasets/o/web/data/b")
	Says(t, Read("two", "manifest.json"), `"a/000.parquet"`, `"b/000.parquet"`)
	filter(t, 0, "run --index idx --out strict --policy opt-in hf://datasets/o/web/*/*/*.parquet")

	hub.Put("o/web", "README.md", []byte("a commit that leaves the data alone"))
	Equal(t, "tokens sent to the file server", hub.TakeLog().LeakedTokens, 0)
	filter(t, 0, run)
	Equal(t, "downloads for a finished job", hub.TakeLog().Downloads, 0)

	hub.Put("o/web", "data/b/000.parquet", []byte("another file"))
	stdout, _ := filter(t, 0, "verify --index idx out")
	Says(t, stdout, "20 kept rows")
	stdout, _ = filter(t, 0, "diff out strict")
	Says(t, stdout, "20 of 20 rows changed")
	_, stderr = filter(t, 1, run)
	Says(t, stderr, "data/b/000.parquet (changed)")
	filter(t, 0, run+"@"+commit)
}

func TestVerdictsReadLittleFromTheHub(t *testing.T) {
	type page struct {
		Text string `parquet:"text"`
		URL  string `parquet:"url"`
		Date string `parquet:"date"`
	}
	sample := Must(parquet.ReadFile[page](Shared(t, "real/corpus/fineweb-10.parquet")))
	var pages []page
	for i := range 3000 {
		p := sample[i%len(sample)]
		p.Text += fmt.Sprintf("%x", sha256.Sum256(fmt.Append(nil, i)))
		pages = append(pages, p)
	}
	var file bytes.Buffer
	Check(t, parquet.Write(&file, pages, parquet.MaxRowsPerRowGroup(1000)))

	hub := hubfake.Start(t, hubfake.Quirks{})
	hub.Put("o/web", "000.parquet", file.Bytes())
	inExample(t)
	filter(t, 0, "run --index idx --out out --write verdicts hf://datasets/o/web")

	log := hub.TakeLog()
	t.Logf("read %d of %d bytes: %+v", log.Bytes, file.Len(), log)
	Equal(t, "under a tenth is read", log.Bytes < int64(file.Len()/10), true)
	Equal(t, "resolves, for the commit and the file", log.Resolves, 2)
	Equal(t, "listings", len(log.Listed), 1)
}

func TestInputsOfOneNameAreKeptApart(t *testing.T) {
	serve := func() string {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			row := fmt.Sprintf(`{"url":"https://a.example/","date":"2026-12-01","from":%q}`, r.Host+r.RequestURI)
			w.Header().Set("ETag", `"1"`)
			http.ServeContent(w, r, "", time.Time{}, strings.NewReader(row))
		}))
		t.Cleanup(server.Close)
		return server.URL
	}
	one := serve()
	other := serve()
	inExample(t)

	for i, c := range []struct{ first, second, output string }{
		{one + "/a/x.jsonl", one + "/b/y.jsonl", "kept/y.jsonl"},
		{one + "/a/x.jsonl", one + "/b/x.jsonl", "kept/b/x.jsonl"},
		{one + "/x.jsonl", other + "/x.jsonl", "kept/" + strings.TrimPrefix(other, "http://") + "/x.jsonl"},
		{one + "/x.jsonl?part=1", one + "/x.jsonl", "kept/x.jsonl"},
		{one + "/x.jsonl?part=1", one + "/x.jsonl?part=2", ""},
	} {
		out := fmt.Sprint("out", i)
		filter(t, 0, fmt.Sprintf("run --index idx --out %s %s %s", out, c.first, c.second))
		Equal(t, "outputs", len(Sums(t.Context(), out+"/kept")), 2)
		if c.output != "" {
			Says(t, Read(out, c.output), strings.TrimPrefix(c.second, "http://"))
		}
		filter(t, 0, fmt.Sprintf("verify --index idx --input %s --input %s %s", c.second, c.first, out))
	}

	Check(t, os.Symlink("corpus", "link"))
	for _, twice := range []string{"corpus link", one + "/x.jsonl?part=1 " + one + "/x.jsonl?part=1"} {
		_, stderr := filter(t, 2, "run --index idx --out twice "+twice)
		Says(t, stderr, "would share the output name")
	}
}
