package main

import (
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/robotsieve/robotsieve/internal/fetch"
	"github.com/robotsieve/robotsieve/internal/fetchjob"
	"github.com/robotsieve/robotsieve/internal/meter"
	. "github.com/robotsieve/robotsieve/internal/testutil"
	"github.com/robotsieve/robotsieve/internal/testutil/waybackfake"
)

// spoilSmallestSite gives a fault to the requests about the site that has 1 of the 36 rows.
func spoilSmallestSite(archive *waybackfake.Server, fault waybackfake.Fault) {
	archive.Fault = func(_ int, r waybackfake.Request) waybackfake.Fault {
		if strings.Contains(r.URI, "site0") {
			return fault
		}
		return waybackfake.Fault{}
	}
}

func summaryText(t *testing.T, out string) string {
	t.Helper()
	return string(Must(os.ReadFile(filepath.Join(out, "report", "summary.json"))))
}

func TestBudgetEndsTheFetchAndALaterOneContinues(t *testing.T) {
	inCorpus(t)
	archive, flags := startWayback(t)
	spoilSmallestSite(archive, waybackfake.Fault{Drip: true})
	line := "fetch --from wayback --index idx corpus" + flags

	first := fetchJSON(t, 0, line+"--budget 1s")
	Equal(t, "ended", first.BudgetEnded, true)
	Equal(t, "failed", first.Failed, 0)
	filter(t, 0, "run --index idx --out part corpus/a.jsonl")
	Says(t, summaryText(t, "part"), "The budget ended the fetch")

	archive.Fault = nil
	second := fetchJSON(t, 0, line+"--budget 1h")
	Equal(t, "ended", second.BudgetEnded, false)
	Equal(t, "captures of both", first.Captures+second.Captures, sitesInAll)
	filter(t, 0, "run --index idx --out whole corpus")
	Equal(t, "the budget is named", strings.Contains(summaryText(t, "whole"), "The budget"), false)
}

func TestFewFailuresLetTheRunGoOn(t *testing.T) {
	inCorpus(t)
	archive, flags := startWayback(t)
	spoilSmallestSite(archive, waybackfake.Fault{Status: http.StatusBadRequest})
	line := "run --fetch=wayback --policy draft --index idx --out out corpus" + flags

	_, stderr := filter(t, 1, line)
	Says(t, stderr, "for 1 row (2.8%), and --max-failed is 1%")
	stdout, _ := filter(t, 0, line+"--max-failed 3%")
	Says(t, stdout, "Failed      1 request for 1 row", "Dropped     15 ")
	Says(t, summaryText(t, "out"), "requests for 1 row failed", `"without_evidence": 1`)

	archive.Fault = nil
	stdout, _ = filter(t, 0, line+"--update")
	Says(t, stdout, "Dropped     16 ")
}

func TestRestartReadsTheCorpusOnlyIfItChanged(t *testing.T) {
	inCorpus(t)
	archive, _ := startWayback(t)
	spoilSmallestSite(archive, waybackfake.Fault{Status: http.StatusBadRequest})
	anyShare := 1.0
	job := fetchjob.Job{Inputs: []string{"corpus"}, Index: "idx", Policy: "draft"}
	job.Options = fetch.Options{From: []string{"wayback"}, WaybackBase: archive.URL, Rate: 5000, MaxFailed: &anyShare}
	reads := func() (read bool) {
		job.OnRead = func(now meter.Progress) { read = read || now.Rows > 0 }
		Equal(t, "rows", Must(fetchjob.Run(t.Context(), job)).Rows, 36)
		return read
	}

	Equal(t, "at first", reads(), true)
	Equal(t, "again", reads(), false)

	job.AllHistory = true
	Equal(t, "with other options", reads(), true)

	rows := string(Must(os.ReadFile("corpus/a.jsonl")))
	Write(t, "corpus", "a.jsonl", strings.Replace(rows, "site7", "site6", 1))
	Equal(t, "after a change", reads(), true)

	for _, name := range Must(filepath.Glob("idx/.staging/fetch-*/plan/*")) {
		if filepath.Base(name) != "plan.json" {
			Check(t, os.Truncate(name, 5))
		}
	}
	Equal(t, "after damage", reads(), true)
}

func TestOldRowsAreFetchedForOnlyOnRequest(t *testing.T) {
	t.Chdir(t.TempDir())
	Write(t, "", "a.jsonl", `{"url":"https://site0.example/","date":"2019-08-20T00:00:00Z"}`+"\n")
	_, flags := startWayback(t)
	line := "fetch --from wayback --index idx a.jsonl" + flags

	result := fetchJSON(t, 0, line)
	Equal(t, "not needed", result.NotNeeded, 1)
	Equal(t, "requests", result.Requests, 0)
	Equal(t, "with a new crawl", fetchJSON(t, 0, line+"--dry-run --crawls CC-MAIN-2024-18").NotNeeded, 1)
	Equal(t, "with an old crawl", fetchJSON(t, 0, line+"--dry-run --crawls CC-MAIN-2019-35").NotNeeded, 0)
	Equal(t, "origins asked about", fetchJSON(t, 0, line+"--all-history").Sources[0].Origins, 1)
}

func TestAdviceAfterASeparateFetch(t *testing.T) {
	inCorpus(t)
	archive, flags := startWayback(t)
	archive.Captures = nil

	filter(t, 0, "fetch --from wayback --index idx --shard 0/2 corpus"+flags)
	_, stderr := filter(t, 0, "run --index idx --out half corpus")
	Says(t, stderr, "run: filter fetch --index idx corpus")

	filter(t, 0, "fetch --from wayback --index idx --shard 1/2 corpus"+flags)
	_, stderr = filter(t, 0, "run --index idx --out whole corpus")
	Says(t, stderr, "run: filter fetch --from cc,live --index idx corpus")
}

func TestDryRunKeepsToTheBudget(t *testing.T) {
	inCorpus(t)
	archive, _ := startWayback(t)
	line := "fetch --from wayback --index idx --dry-run corpus --wayback-base " + archive.URL

	whole := fetchJSON(t, 0, line)
	part := fetchJSON(t, 0, line+" --budget 10s")
	Equal(t, "ended", []bool{whole.BudgetEnded, part.BudgetEnded}, []bool{false, true})
	Equal(t, "fewer requests", 0 < part.Requests && part.Requests < whole.Requests, true)
}

func TestFetchProgressLine(t *testing.T) {
	now := fetch.Progress{Source: "cc", Crawl: "CC-MAIN-2025-33", Rows: 600, TotalRows: 1000, Requests: 50}
	const start = "cc: 60.0% of rows settled, CC-MAIN-2025-33, 5.0 requests/s, 0 B"
	Equal(t, "without a total", describeProgress(now, 10*time.Second), start)
	now.TotalRequests = 40
	Equal(t, "past the total", describeProgress(now, 10*time.Second), start)
	now.TotalRequests = 27050
	Equal(t, "with a total", describeProgress(now, 10*time.Second), start+", about 1h30m left")
	now.BudgetLeft = time.Minute
	Equal(t, "with a budget", describeProgress(now, 10*time.Second), start+", 1m0s of the budget left")
}
