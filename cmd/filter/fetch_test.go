package main

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/robotsieve/robotsieve/internal/fetch"
	. "github.com/robotsieve/robotsieve/internal/testutil"
	"github.com/robotsieve/robotsieve/internal/testutil/s3fake"
	"github.com/robotsieve/robotsieve/internal/testutil/waybackfake"
	"github.com/robotsieve/robotsieve/robotsindex"
)

const (
	refusing   = "User-agent: __usage_ai-training\nDisallow: /\n"
	silent     = "User-agent: *\nDisallow: /admin\n"
	sitesInAll = 8
)

var capturedAt = time.Date(2026, time.November, 10, 6, 0, 0, 0, time.UTC)

func siteURL(n int) string { return fmt.Sprintf("https://site%d.example", n) }

// siteBody makes the even sites refuse.
func siteBody(n int) string {
	if n%2 == 0 {
		return refusing
	}
	return silent
}

func rowOf(url string) string { return `{"url":"` + url + `","date":"2026-11-20T00:00:00Z"}` + "\n" }

// inCorpus moves to a folder whose corpus has n+1 rows of site n: 36 rows, of which 16 are refused.
func inCorpus(t *testing.T) {
	t.Helper()
	t.Chdir(t.TempDir())
	var rows strings.Builder
	for n := range sitesInAll {
		rows.WriteString(strings.Repeat(rowOf(siteURL(n)+"/page"), n+1))
	}
	Write(t, "corpus", "a.jsonl", rows.String())
}

// startWayback serves all the sites, and returns the flags that reach it.
func startWayback(t *testing.T) (archive *waybackfake.Server, flags string) {
	t.Helper()
	var captures []waybackfake.Capture
	for n := range sitesInAll {
		captures = append(captures, waybackfake.Capture{
			URL:  siteURL(n) + "/robots.txt",
			Time: capturedAt,
			Body: siteBody(n),
		})
	}
	archive = waybackfake.Start(t, captures...)
	return archive, " --rate 5000 --wayback-base " + archive.URL + " "
}

func fetchJSON(t *testing.T, status int, line string) (result fetch.Result) {
	t.Helper()
	stdout, _ := filter(t, status, line+" --json")
	Check(t, json.Unmarshal([]byte(stdout), &result))
	return result
}

func indexInfo(t *testing.T, dir string) (info robotsindex.Info) {
	t.Helper()
	filter(t, 0, "index verify --index "+dir)
	stdout, _ := filter(t, 0, "index info --json --index "+dir)
	Check(t, json.Unmarshal([]byte(stdout), &info))
	return info
}

func TestSecondFetchAsksNothing(t *testing.T) {
	inCorpus(t)
	archive, flags := startWayback(t)
	line := "fetch --from wayback --index idx --contact me@example.org corpus" + flags

	first := fetchJSON(t, 0, line)
	Equal(t, "origins", first.Origins, sitesInAll)
	Equal(t, "captures", first.Captures, sitesInAll)
	Equal(t, "requests", int(first.Requests), len(archive.Requests()))
	Says(t, archive.Requests()[0].UserAgent, "robotsieve/", "me@example.org")
	stdout, _ := filter(t, 0, "explain --index idx --at 2026-11-20 "+siteURL(0)+"/page")
	Says(t, stdout, "from "+archive.URL+"/web/*/"+siteURL(0)+"/robots.txt\n")

	filter(t, 0, "index compact --index idx")
	Equal(t, "work of the second", fetchJSON(t, 0, line).Captures, 0)
	Equal(t, "requests of both", len(archive.Requests()), int(first.Requests))
}

func TestFetchTopAndDryRun(t *testing.T) {
	inCorpus(t)
	archive, flags := startWayback(t)

	stdout, _ := filter(t, 0, "fetch --from wayback --index idx --dry-run corpus"+flags)
	Says(t, stdout, "36 rows of 8 origins", "hold 36 rows", "Would fetch wayback: 8 origins")
	stdout, _ = filter(t, 0, "run --fetch=wayback --index idx --out out --dry-run corpus"+flags)
	Says(t, stdout, "Would fetch wayback: 8 origins")
	Equal(t, "requests of dry runs", len(archive.Requests()), 0)
	Equal(t, "folders after dry runs", len(Must(os.ReadDir("."))), 1)

	stdout, _ = filter(t, 0, "run --fetch=wayback --top 2 --index idx --out out corpus"+flags)
	Says(t, stdout, "wayback: 2 origins, 2 captures", "Dropped     7 ")
}

func TestFetchThatFindsNothingLeavesAnIndex(t *testing.T) {
	snapshots := Repo("testdata/snapshots.jsonl")
	inCorpus(t)
	archive, flags := startWayback(t)
	archive.Captures = nil

	stdout, _ := filter(t, 3, "run --fetch=wayback --max-unknown 5% --index idx --out out corpus"+flags)
	Says(t, stdout, "no_capture 36")
	Equal(t, "captures", indexInfo(t, "idx").Captures, 0)

	filter(t, 0, "index add --index idx "+snapshots)
	filter(t, 0, "index compact --index idx")
	Equal(t, "first capture", indexInfo(t, "idx").First, "2026-10-20T06:00:00Z")
}

func TestAdviceAfterAFetchNamesOtherSources(t *testing.T) {
	inCorpus(t)
	archive, flags := startWayback(t)
	archive.Captures = nil

	_, stderr := filter(t, 0, "run --fetch=wayback --top 2 --index idx --out part corpus"+flags)
	Says(t, stderr, "run: filter fetch --index idx corpus")
	_, stderr = filter(t, 0, "run --fetch=Wayback --index idx --out whole corpus"+flags)
	Says(t, stderr, "run: filter fetch --from cc,live --index idx corpus")
}

func TestFailedFetchStopsTheRunAndIsAskedAgain(t *testing.T) {
	inCorpus(t)
	archive, flags := startWayback(t)
	filter(t, 0, "fetch --from wayback --index whole corpus"+flags)
	archive.Fault = func(_ int, r waybackfake.Request) (fault waybackfake.Fault) {
		if strings.Contains(r.URI, "site4") && strings.Contains(r.URI, "robots.txt") {
			fault.Status = http.StatusBadRequest
		}
		return fault
	}

	line := "run --fetch=wayback --index idx --out out corpus" + flags
	_, stderr := filter(t, 1, line)
	Says(t, stderr, "site4.example", "1 request failed", "Nothing was filtered")
	_, err := os.Stat("out")
	Equal(t, "out is missing", os.IsNotExist(err), true)
	Equal(t, "captures", indexInfo(t, "idx").Captures, sitesInAll-1)
	Equal(t, "failures named", len(fetchJSON(t, 1, line).Failures), 1)

	archive.Fault = nil
	before := len(archive.Requests())
	stdout, _ := filter(t, 0, line)
	Says(t, stdout, "Dropped     16 ")
	for _, request := range archive.Requests()[before:] {
		Says(t, request.URI, "site4")
	}
	Equal(t, "identity", indexInfo(t, "idx").Identity, indexInfo(t, "whole").Identity)
}

func TestInterruptedFetchKeepsWhatItGot(t *testing.T) {
	inCorpus(t)
	archive, flags := startWayback(t)
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	archive.Fault = func(_ int, r waybackfake.Request) waybackfake.Fault {
		stalls := strings.Contains(r.URI, "site0")
		if stalls {
			time.AfterFunc(500*time.Millisecond, interrupt)
		}
		return waybackfake.Fault{Drip: stalls}
	}

	line := "fetch --from wayback --index idx corpus" + flags
	Equal(t, "status", execute(ctx, strings.Fields(line), io.Discard, io.Discard), exitInterrupted)
	kept := indexInfo(t, "idx").Captures
	Equal(t, "some captures are kept", 0 < kept && kept < sitesInAll, true)

	archive.Fault = nil
	Equal(t, "captures of the second", fetchJSON(t, 0, line).Captures, sitesInAll-kept)
}

func TestShardsFetchIntoOneIndex(t *testing.T) {
	inCorpus(t)
	s3fake.Start(t, s3fake.Quirks{})
	archive, flags := startWayback(t)
	line := "fetch --from wayback --cache-dir cache corpus" + flags
	filter(t, 0, line+"--index whole")

	for _, index := range []string{"idx", "s3://" + s3fake.Bucket + "/idx"} {
		var shards sync.WaitGroup
		statuses := make([]int, 2)
		for i := range statuses {
			args := strings.Fields(fmt.Sprintf("%s --index %s --shard %d/2", line, index, i))
			shards.Go(func() { statuses[i] = execute(t.Context(), args, io.Discard, t.Output()) })
		}
		shards.Wait()
		Equal(t, "statuses", statuses, []int{0, 0})
		Equal(t, "identity", indexInfo(t, index+" --cache-dir cache").Identity, indexInfo(t, "whole").Identity)

		before := len(archive.Requests())
		filter(t, 0, line+"--cache-dir other --index "+index)
		Equal(t, "requests after a fetch from another machine", len(archive.Requests()), before)
	}
}

func TestFinishedRunIsNotFetchedForAgain(t *testing.T) {
	t.Chdir(t.TempDir())
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_, _ = io.WriteString(w, refusing)
	}))
	defer site.Close()
	Write(t, "", "a.jsonl", rowOf(site.URL+"/page"))
	Write(t, "", "b.jsonl", rowOf(siteURL(0)+"/page"))
	Write(t, "", "job.yaml",
		"inputs: [a.jsonl]\nout: out\npolicy: cautious\nfetch: [live]\nallow_private: true\ncache_dir: cache\n")
	Write(t, "", "now.yaml", "time: latest\n")

	const line = "run --config job.yaml --policy now.yaml"
	stdout, _ := filter(t, 0, line)
	Says(t, stdout, "live: 1 origin, 1 capture", "Dropped     1 ")
	want := Sums(t.Context(), "out")

	site.Close()
	_, flags := startWayback(t)
	filter(t, 0, "run --fetch=wayback --cache-dir cache --out other b.jsonl"+flags)
	stdout, _ = filter(t, 0, line)
	Equal(t, "fetched again", strings.Contains(stdout, "Fetched"), false)
	Equal(t, "files", Sums(t.Context(), "out"), want)
}

func TestFetchUsage(t *testing.T) {
	inCorpus(t)
	archive, flags := startWayback(t)
	for line, says := range map[string]string{
		"run --out out corpus":                                                 "or --fetch to get the evidence",
		"run --index idx --top 3 --out out corpus":                             "--top goes with --fetch",
		"run --fetch=wayback --index idx --shard 0/2 --out out corpus" + flags: "filter fetch for every shard",
		"run --fetch=wayback --robots r.jsonl --out out corpus" + flags:        "filter index add",
		"run --fetch=wayback --index idx --write all --out out corpus" + flags: "--write all",
		"run --fetch=wayback --index idx --out corpus/out corpus" + flags:      "inside the input",
		"fetch --from wayback,archive --index idx corpus" + flags:              "give some of cc, wayback, live",
		"fetch --from wayback --top -1 --index idx corpus" + flags:             "--top is a number",
		"fetch --from wayback --index corpus/idx corpus" + flags:               "inside the input",
		"fetch --from wayback --index idx" + flags:                             "name the corpus",
		"fetch --from wayback --index " + archive.URL + "/idx corpus" + flags:  "cannot be written",
	} {
		_, stderr := filter(t, 2, line)
		Says(t, stderr, says)
	}
	Equal(t, "requests", len(archive.Requests()), 0)
}
