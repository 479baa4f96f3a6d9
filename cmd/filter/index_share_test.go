package main

import (
	"bytes"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/parquet-go/parquet-go"

	. "github.com/robotsieve/robotsieve/internal/testutil"
	"github.com/robotsieve/robotsieve/internal/testutil/ccfake"
	"github.com/robotsieve/robotsieve/internal/testutil/hubfake"
	"github.com/robotsieve/robotsieve/internal/testutil/s3fake"
)

const sharedCrawl = "CC-MAIN-2026-46"

// withSharedCrawl serves a crawl of all the sites, and leaves a corpus of the first in one.jsonl.
// It returns the start of a command that adds the crawl, and one that counts what a fetch asks of it.
func withSharedCrawl(t *testing.T) (add string, requests func(index, corpus string) int) {
	t.Helper()
	inCorpus(t)
	Write(t, ".", "one.jsonl", rowOf(siteURL(0)+"/page"))
	// This origin has no capture, so only what was asked can spare its lookup.
	Write(t, ".", "absent.jsonl", rowOf("https://absent.example/page"))
	crawl := ccfake.Crawl{ID: sharedCrawl, WARCFiles: 2}
	for n := range sitesInAll {
		capture := ccfake.Capture{URL: siteURL(n) + "/robots.txt", Time: capturedAt, Status: 200, Body: siteBody(n)}
		crawl.Captures = append(crawl.Captures, capture)
	}
	server := ccfake.Start(t, ccfake.Build(crawl), ccfake.Quirks{})
	base := " --cache-dir cache --cc-base " + server.URL

	requests = func(index, corpus string) int {
		server.Reset(ccfake.Quirks{})
		filter(t, 0, "fetch --rate 5000 --cc-collinfo "+server.ListURL+base+" --index "+index+" "+corpus)
		return len(server.Requests("")) - len(server.Requests(ccfake.ListPath))
	}
	return "index add cc:" + sharedCrawl + base, requests
}

// publishIndex puts the index "theirs" on each kind of storage, and returns its names there.
func publishIndex(t *testing.T) map[string]string {
	t.Helper()
	web := httptest.NewServer(http.FileServer(http.Dir(".")))
	t.Cleanup(web.Close)
	hub := hubfake.Start(t, hubfake.Quirks{})
	bucket := s3fake.Start(t, s3fake.Quirks{})
	for name := range Sums(t.Context(), "theirs") {
		hub.Put("team/evidence", name, []byte(Read("theirs", name)))
		bucket.Put("theirs/"+name, []byte(Read("theirs", name)))
	}
	return map[string]string{
		"disk":   "theirs",
		"web":    web.URL + "/theirs/index.json",
		"folder": web.URL + "/theirs",
		"hub":    "hf://datasets/team/evidence",
		"s3":     "s3://bucket/theirs/",
	}
}

func TestWhatWasAskedCarriesOverFromEveryStorage(t *testing.T) {
	for _, how := range []string{"a whole crawl", "a fetch"} {
		t.Run(how, func(t *testing.T) {
			add, requests := withSharedCrawl(t)
			if how == "a fetch" {
				requests("theirs", "corpus absent.jsonl")
			} else {
				filter(t, 0, add+" --index theirs")
			}

			for storage, name := range publishIndex(t) {
				filter(t, 0, "index add --cache-dir cache --index "+storage+" "+name)
				Equal(t, storage, indexInfo(t, storage).Identity, indexInfo(t, "theirs").Identity)
				Equal(t, storage+": requests", requests(storage, "corpus absent.jsonl"), 0)

				part := storage + "-part"
				only := " --only-origins-of one.jsonl --only-origins-of absent.jsonl "
				filter(t, 0, "index add --cache-dir cache --index "+part+only+name)
				Equal(t, part+": captures", indexInfo(t, part).Captures, 1)
				cited, _ := filter(t, 0, "explain --at 2026-11-20 --index "+part+" "+siteURL(0)+"/page")
				Says(t, cited, ".warc.gz")
				Equal(t, part+": requests", requests(part, "one.jsonl absent.jsonl"), 0)
				requests(part, "corpus")
				Equal(t, part+": captures after a fetch for the rest", indexInfo(t, part).Captures, sitesInAll)
			}
		})
	}
}

func TestOnlyAWholeCrawlCountsAsAsked(t *testing.T) {
	add, requests := withSharedCrawl(t)
	filter(t, 0, add+" --index pruned --only-origins-of one.jsonl")
	filter(t, 0, add+" --index half --shard 0/2")
	for _, shard := range []string{"0/2", "1/2"} {
		filter(t, 0, add+" --index merged --shard "+shard)
	}
	filter(t, 0, "index merge --index merged")

	for index, asks := range map[string]bool{"pruned": true, "half": true, "merged": false} {
		Equal(t, index+" asks", requests(index, "absent.jsonl") > 0, asks)
	}
}

func TestApertusTableNeedsNoFetch(t *testing.T) {
	type row struct {
		Domain  string  `parquet:"domain"`
		Content *string `parquet:"content,optional"`
	}
	const refusal = "User-agent: GPTBot\nDisallow: /\n"
	var table bytes.Buffer
	Check(t, parquet.Write(&table, []row{
		{"no.example", new(refusal)},
		{"No.example", new(refusal + "# again\n")},
		{"www.www-only.example", new(refusal)},
		{"null.example", nil},
		{"empty.example", new("")},
	}))
	const dataset = "swiss-ai/fineweb-robots-txt-files-compressed"
	hub := hubfake.Start(t, hubfake.Quirks{})
	hub.Put(dataset, "README.md", []byte("# robots.txt files\n"))
	hub.Put(dataset, ".gitattributes", []byte("*.parquet filter=lfs\n"))
	hub.Put(dataset, "fineweb_robots_compressed.parquet", table.Bytes())

	t.Chdir(t.TempDir())
	rowsOf := func(origins ...string) string {
		return `{"url":"` + strings.Join(origins, `/a"}`+"\n"+`{"url":"`) + `/a"}` + "\n"
	}
	kept := rowsOf("https://blog.no.example", "https://null.example", "https://empty.example")
	Write(t, ".", "a.jsonl", kept+rowsOf("http://no.example", "https://no.example", "http://www.www-only.example"))
	filter(t, 0, "index add --index idx --fetched-at 2025-01-31T00:00:00Z hf://datasets/"+dataset)
	filter(t, 0, "run --index idx --policy retroactive --out out a.jsonl")
	Equal(t, "kept", Read("out/kept/a.jsonl"), kept)
	Says(t, Read("out/report/summary.json"), `"without_evidence": 2`)
}
