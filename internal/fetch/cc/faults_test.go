package cc

import (
	"bytes"
	"errors"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/robotsieve/robotsieve/internal/fetch/provider"
	. "github.com/robotsieve/robotsieve/internal/testutil"
	"github.com/robotsieve/robotsieve/internal/testutil/ccfake"
	"github.com/robotsieve/robotsieve/internal/testutil/providertest"
	"github.com/robotsieve/robotsieve/storage"
)

func answering(status int, ending string) ccfake.Quirks {
	return ccfake.Quirks{Status: func(path string) int {
		if strings.HasSuffix(path, ending) {
			return status
		}
		return 0
	}}
}

func TestUnkindServersChangeNothing(t *testing.T) {
	crawl := plainCrawl(200)
	files := ccfake.Build(crawl)
	full := fullIndex(t, files, testCrawl)

	for name, quirks := range map[string]ccfake.Quirks{
		"throttling":     {Throttle: 11},
		"a firewall":     {Firewall: 15, BlockFor: 2 * time.Millisecond},
		"cut bodies":     {Cut: 2},
		"ignored ranges": {IgnoreRanges: true},
		"a slow drip":    {Drip: 100 * time.Microsecond, Latency: time.Millisecond},
	} {
		t.Run(name, func(t *testing.T) {
			job := jobFor(originsOf(crawl.Captures, 3)...)
			fetchAll(t, settingsFor(t, ccfake.Start(t, files, quirks).URL), job)
			checkSameHistories(t, job, full)
		})
	}
}

func TestAFailureIsAskedAgainAndLittleElse(t *testing.T) {
	crawl := plainCrawl(200)
	files := ccfake.Build(crawl)
	full := fullIndex(t, files, testCrawl)

	for _, ending := range []string{"00003.warc.gz", "part-00001.c000.gz.parquet", "table.paths.gz"} {
		t.Run(ending, func(t *testing.T) {
			server := ccfake.Start(t, files, answering(http.StatusNotFound, ending))
			settings := settingsFor(t, server.URL)
			job := jobFor(originsOf(crawl.Captures, 1)...)
			Check(t, fetch(t, settings, job))
			Fails(t, errors.Join(job.Failures...), ending, "404")

			server.Reset(ccfake.Quirks{})
			fetchAll(t, settings, job)
			checkSameHistories(t, job, full)
			if strings.HasSuffix(ending, warcs) {
				Equal(t, "index requests", len(server.Requests(".parquet")), 0)
				Equal(t, "at most two WARC requests", len(server.Requests(warcs)) <= 2, true)
			}
		})
	}
}

func TestAWrongRecordIsNeverStored(t *testing.T) {
	build := func(c ccfake.Capture) ccfake.Files {
		return ccfake.Build(ccfake.Crawl{ID: testCrawl, WARCFiles: 1, Captures: []ccfake.Capture{c}})
	}
	right := build(file("https://a.example", start, optOut))
	otherBody := build(file("https://a.example", start, "User-agent: *\nAllow: /\n"))
	otherSite := build(file("https://b.example", start, optOut))

	// Each case pairs an index with WARC files that it is not of.
	only := func(files ccfake.Files, ending string, change func([]byte) []byte) ccfake.Files {
		kept := ccfake.Files{}
		for rel, data := range files {
			if strings.HasSuffix(rel, ending) {
				kept[rel] = change(data)
			}
		}
		return kept
	}
	lastMember := func(data []byte) int { return bytes.LastIndex(data, []byte("\x1f\x8b\x08")) }
	var offset int
	for _, data := range only(right, warcs, bytes.Clone) {
		offset = lastMember(data)
	}
	pad := func(data []byte) []byte {
		return slices.Concat(make([]byte, offset), data[lastMember(data):], make([]byte, 100))
	}
	spoil := func(data []byte) []byte { return bytes.Repeat([]byte("x"), len(data)) }
	spoilPages := func(data []byte) []byte { return append(spoil(data[:400]), data[400:]...) }

	for complaint, instead := range map[string]ccfake.Files{
		"does not have the digest": only(otherBody, warcs, pad),
		"not the one asked for":    only(otherSite, warcs, pad),
		"it is corrupt":            only(right, warcs, spoil),
		"does not end as":          only(right, ".parquet", spoil),
		"column url":               only(right, "00002.c000.gz.parquet", spoilPages),
	} {
		t.Run(complaint, func(t *testing.T) {
			server := ccfake.Start(t, right, ccfake.Quirks{Instead: instead})
			settings := settingsFor(t, server.URL)
			job := jobFor("https://a.example")
			Check(t, fetch(t, settings, job))
			Fails(t, errors.Join(job.Failures...), complaint)
			Equal(t, "captures", len(job.Captures()), 0)
			Equal(t, "settled", job.Asked(crawl{id: testCrawl}.question("https://a.example")), false)

			server.Reset(ccfake.Quirks{})
			fetchAll(t, settings, job)
			Equal(t, "body", string(job.Captures()[0].Body), optOut)
		})
	}
}

func TestABlockThatNeverEndsStopsTheFetch(t *testing.T) {
	crawl := plainCrawl(200)
	server := ccfake.Start(t, ccfake.Build(crawl), answering(http.StatusForbidden, warcs))
	err := fetch(t, settingsFor(t, server.URL), jobFor(originsOf(crawl.Captures, 1)...))
	Equal(t, "blocked", errors.Is(err, storage.ErrBlocked), true)
}

func TestAServerThatAnswersNothingStopsTheFetch(t *testing.T) {
	crawl := plainCrawl(600)
	crawl.WARCFiles = 600
	server := ccfake.Start(t, ccfake.Build(crawl), answering(http.StatusNotFound, warcs))
	Fails(t, fetch(t, settingsFor(t, server.URL), jobFor(originsOf(crawl.Captures, 1)...)), "100 requests in a row")
}

// After each kill no origin is wanted any more, as if half of its captures had made it look finished.
func TestAKilledFetchIsFinishedByTheNext(t *testing.T) {
	for _, old := range []bool{false, true} {
		crawl := randomCrawl(99)
		crawl.Old = old
		files := ccfake.Build(crawl)
		server := ccfake.Start(t, files, ccfake.Quirks{})
		settings := settingsFor(t, server.URL)
		job := jobFor(originsOf(crawl.Captures, 4)...)

		killed := errors.New("killed")
		kills := 0
		job.BeforePut = func(*provider.Answer) error {
			if len(job.Answers) >= 5*(kills+1) {
				return killed
			}
			return nil
		}
		for errors.Is(fetch(t, settings, job), killed) {
			kills++
			job.Regrade = func(want *provider.Request, _ []provider.Capture) { want.Spans[0].Grade = provider.Fresh }
		}

		Equal(t, "killed often", kills > 2, true)
		checkSameHistories(t, job, fullIndex(t, files, testCrawl))
		Equal(t, "requests for the index's list", len(server.Requests("table.paths.gz")), 1)
	}
}

func TestAFailedCrawlIsNotTakenForALack(t *testing.T) {
	server := ccfake.Start(t, threeCrawls(), answering(http.StatusNotFound, "2024-30/cc-index-table.paths.gz"))
	job := providertest.New(providertest.Request("https://a.example", start.Add(205*day).Unix()))
	Check(t, fetch(t, settingsFor(t, server.URL), job))
	Equal(t, "failures", len(job.Failures), 1)
	Equal(t, "captures", len(job.Captures()), 0)
}

func TestAMissingRecordHoldsUpOnlyTheOriginsThatRestOnIt(t *testing.T) {
	for _, old := range []bool{false, true} {
		captures := []ccfake.Capture{
			file("https://lost.example", start, optOut),
			{URL: "https://moved.example/robots.txt", Time: start, Status: 301, Location: "//lost.example/robots.txt"},
			{URL: "https://again.example/robots.txt", Time: start, Status: 200, Body: optOut, Revisit: true},
			file("https://fine.example", start, "User-agent: *\n"),
		}
		files := ccfake.Build(ccfake.Crawl{ID: testCrawl, Captures: captures, Old: old})
		server := ccfake.Start(t, files, answering(http.StatusNotFound, "00000"+warcs))
		job := jobFor(originsOf(captures, 1)...)
		Check(t, fetch(t, settingsFor(t, server.URL), job))

		for _, want := range job.Wanted {
			settled := job.Asked(crawl{id: testCrawl}.question(want.Origin))
			Equal(t, want.Origin, settled, want.Origin == "https://fine.example")
		}
	}
}
