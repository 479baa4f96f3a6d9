package cc

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/robotsieve/robotsieve/internal/compress"
	"github.com/robotsieve/robotsieve/internal/fetch/provider"
	. "github.com/robotsieve/robotsieve/internal/testutil"
	"github.com/robotsieve/robotsieve/internal/testutil/ccfake"
	"github.com/robotsieve/robotsieve/internal/testutil/providertest"
	"github.com/robotsieve/robotsieve/internal/weburl"
	"github.com/robotsieve/robotsieve/robotsindex"
)

// monthly returns crawls that begin on days 0, 30, 60 and so on, with each record in a file of its own.
func monthly(captures ...[]ccfake.Capture) ccfake.Files {
	var crawls []ccfake.Crawl
	for i, own := range captures {
		from := start.Add(time.Duration(i) * 30 * day)
		own = append(slices.Clone(own), file("https://other.example", from, ""))
		crawls = append(crawls, ccfake.Crawl{
			ID:        fmt.Sprintf("CC-MAIN-2024-%d", 10+4*i),
			From:      from,
			To:        from.Add(10 * day),
			WARCFiles: len(own),
			Captures:  own,
		})
	}
	return ccfake.Build(crawls...)
}

func fileOnDay(origin string, n int, body string) []ccfake.Capture {
	return []ccfake.Capture{file(origin, time.Unix(onDay(n), 0), body)}
}

func thrifty(t *testing.T, files ccfake.Files, quirks ccfake.Quirks) (*ccfake.Server, provider.Settings) {
	server := ccfake.Start(t, files, quirks)
	settings := settingsFor(t, server.URL)
	settings.AllHistory = false
	return server, settings
}

// gradedJob grades its requests by a real index of the captures so far.
func gradedJob(t *testing.T, wants ...*provider.Request) *providertest.Job {
	job := providertest.New(wants...)
	var history *robotsindex.History
	indexed := -1
	job.Regrade = func(req *provider.Request, captures []provider.Capture) {
		if len(captures) == 0 {
			req.Newest = provider.Never
			return
		}
		if len(captures) != indexed {
			indexed = len(captures)
			history = fetchedIndex(t, job).NewHistory(false)
		}
		req.Newest, _ = inEffect(history, req.Origin, endOfTime)
		for i := range req.Spans {
			req.Spans[i].InEffect, _ = inEffect(history, req.Origin, req.Spans[i].First)
		}
	}
	return job
}

func inEffect(h *robotsindex.History, origin string, at int64) (time int64, body string) {
	var c robotsindex.Capture
	if !h.Load(robotsindex.NewOrigin(origin)) || !h.InEffect(at, &c) {
		return provider.Never, ""
	}
	return c.Time, string(h.Body(&c))
}

func urlsOf(job *providertest.Job) (urls []string) {
	for _, c := range job.Captures() {
		urls = append(urls, strings.TrimSuffix(c.URL, robotsPath))
	}
	slices.Sort(urls)
	return urls
}

func TestChosenCapturesDecideAsAllWould(t *testing.T) {
	for seed := range uint64(12 / Stride()) {
		crawl := randomCrawl(seed)
		crawl.Old = seed%3 == 0
		files := ccfake.Build(crawl)
		r := rand.New(rand.NewPCG(seed, 2))
		var wants []*provider.Request
		for _, origin := range originsOf(crawl.Captures, 3) {
			wants = append(wants, providertest.Request(origin, onDay(0)+3600+r.Int64N(40*3600)))
		}

		job := gradedJob(t, wants...)
		_, settings := thrifty(t, files, ccfake.Quirks{})
		fetchAll(t, settings, job)
		got := fetchedIndex(t, job).NewHistory(false)
		full := fullIndex(t, files, testCrawl).NewHistory(false)
		for _, w := range wants {
			at := w.Spans[0].First
			Equal(t, fmt.Sprint(seed, w.Origin), fmt.Sprint(inEffect(got, w.Origin, at)),
				fmt.Sprint(inEffect(full, w.Origin, at)))
		}
	}
}

func TestABodyIsReadOnceForAllCrawlsOriginsAndFetches(t *testing.T) {
	const a, b = "https://a.example", "https://b.example"
	files := monthly(fileOnDay(a, 1, optOut), fileOnDay(a, 31, optOut), fileOnDay(b, 61, optOut))
	server, settings := thrifty(t, files, ccfake.Quirks{})
	job := gradedJob(t, providertest.Request(a, onDay(2), onDay(32)))
	fetchAll(t, settings, job)
	job.Wanted = []*provider.Request{providertest.Request(b, onDay(62))}
	fetchAll(t, settings, job)

	Equal(t, "captures", urlsOf(job), []string{a, a, b})
	Equal(t, "body", string(job.Captures()[2].Body), optOut)
	Equal(t, "requests for records", len(server.Requests(warcs)), 1)
}

func TestOneBodyServesAHundredCaptures(t *testing.T) {
	const origin = "https://large.example"
	var captures []ccfake.Capture
	for hour := range 100 {
		captures = append(captures, file(origin, start.Add(time.Duration(hour)*time.Hour), fmt.Sprint("# ", hour)))
	}
	server, settings := thrifty(t, monthly(captures), ccfake.Quirks{})

	job := gradedJob(t, providertest.Request(origin, onDay(1)+60))
	for range 2 {
		fetchAll(t, settings, job)
		Equal(t, "requests for records", len(server.Requests(warcs)), 1)
		Equal(t, "body", string(job.Captures()[0].Body), "# 24")
	}

	job.Wanted = []*provider.Request{providertest.Request(origin, onDay(2)+60)}
	fetchAll(t, settings, job)
	Equal(t, "requests with a row of another time", len(server.Requests(warcs)), 2)
}

func TestNowComesFromThreeCrawlsAndTwinsOnlyWhereConsulted(t *testing.T) {
	files := monthly(
		fileOnDay("https://gone.example", 1, "# 0"),
		slices.Concat(fileOnDay("https://third.example", 31, "# 1"), fileOnDay("https://first.example", 31, "# 2")),
		nil,
		slices.Concat(
			fileOnDay("https://first.example", 91, "# 3"), fileOnDay("http://first.example", 91, "# 4"),
			fileOnDay("http://third.example", 91, "# 5"),
			fileOnDay("http://twin.example", 91, "# 6"), fileOnDay("https://www.twin.example", 91, "# 7"),
			fileOnDay("https://www.moved.example", 91, "# 8"),
		),
	)
	server, settings := thrifty(t, files, ccfake.Quirks{})
	settings.AtRetrieval = false
	settings.AtLatest = true

	job := gradedJob(t)
	for _, name := range []string{"gone", "first", "third", "twin", "moved"} {
		req := providertest.Request("https://"+name+".example", onDay(0))
		job.Wanted = append(job.Wanted, req)
		for _, twinOf := range weburl.Twins {
			req.Twins = append(req.Twins, twinOf(req.Origin))
			job.Wanted = append(job.Wanted, &provider.Request{Origin: twinOf(req.Origin)})
		}
	}
	old := provider.Capture{URL: "https://moved.example/robots.txt", Time: onDay(-100), Status: 404}
	Check(t, job.Put(t.Context(), &provider.Answer{Captures: []provider.Capture{old}}))
	fetchAll(t, settings, job)

	Equal(t, "captures", urlsOf(job), []string{
		"http://twin.example", "https://first.example", "https://moved.example", "https://third.example",
		"https://www.moved.example",
	})
	Equal(t, "requests for records", len(server.Requests(warcs)), 4)
}

func TestTheMostRowsComeFirstAcrossCrawls(t *testing.T) {
	const sites = 200
	crawls := make([][]ccfake.Capture, 2)
	job := providertest.New()
	job.Regrade = regrade
	var rows int64
	for rank := range sites {
		origin := fmt.Sprintf("https://s%d.example", rank)
		crawls[rank%2] = append(crawls[rank%2], fileOnDay(origin, rank%2*30, fmt.Sprint("# ", rank))...)
		req := providertest.Request(origin, onDay(rank%2*30+1))
		req.OwnRows = int64(sites - rank)
		req.Spans[0].Rows = req.OwnRows
		rows += req.OwnRows
		job.Wanted = append(job.Wanted, req)
	}
	server, settings := thrifty(t, monthly(crawls...), ccfake.Quirks{})
	settings.Rate = 0
	s := Must(New(settings)).(*service)
	s.limit.Connections = 1 // for the order alone
	s.store = s.listStore

	ctx, stop := context.WithCancel(t.Context())
	job.BeforePut = func(*provider.Answer) error {
		if len(server.Requests(warcs)) == 4 {
			stop()
		}
		return nil
	}
	Fails(t, s.Fetch(ctx, job), "canceled")
	Equal(t, "captures", urlsOf(job),
		[]string{"https://s0.example", "https://s1.example", "https://s2.example", "https://s3.example"})

	job.BeforePut = nil
	server.Reset(ccfake.Quirks{})
	settings.Rate = 1e6
	fetchAll(t, settings, job)
	Equal(t, "requests of the next fetch, with the list", len(server.Requests("")), sites-4+1)
}

func TestAllHistoryLooksInEveryCrawlInUse(t *testing.T) {
	const a, b = "https://a.example", "https://b.example"
	base := monthly(fileOnDay(a, 1, optOut), nil, nil, nil).Save(t)
	job := gradedJob(t, providertest.Request(a, onDay(95)), providertest.Request(b, onDay(5)))
	fetchAll(t, settingsFor(t, base), job)
	Equal(t, "captures", urlsOf(job), []string{a})
}

func TestFewRequestsWaitForALowRate(t *testing.T) {
	settings := settingsFor(t, "http://127.0.0.1:1")
	settings.Rate = 15
	Equal(t, "workers", Must(New(settings)).(*service).workers(), 15)
}

func TestABadRowCostsThatRowAlone(t *testing.T) {
	for _, offset := range []int{-5, 1, 1 << 20, 1 << 30} {
		captures := slices.Concat(
			fileOnDay("https://bad.example", 1, "# 1"), fileOnDay("https://fine.example", 1, "# 2"),
			fileOnDay("https://1970.example", -19773, "# 3"), fileOnDay("https://ahead.example", 9000, "# 4"))
		captures[0].Offset = offset
		crawl := ccfake.Crawl{ID: testCrawl, From: start, To: start.Add(9 * day), WARCFiles: 1, Captures: captures}
		_, settings := thrifty(t, ccfake.Build(crawl), ccfake.Quirks{})
		job := jobFor(originsOf(captures, 1)...)
		Check(t, fetch(t, settings, job))

		Equal(t, "captures", urlsOf(job),
			[]string{"https://1970.example", "https://ahead.example", "https://fine.example"})
		Equal(t, "failures", len(job.Failures), 1)
		Equal(t, "failed rows", job.FailedRows, 1)
		for _, c := range job.Captures() {
			Equal(t, "within the crawl", onDay(0) <= c.Time && c.Time <= onDay(9), true)
		}
	}
}

func TestAnotherRecordStandsInForOneOfAMissingFile(t *testing.T) {
	for _, missing := range []string{"00000" + warcs, "00001" + warcs} {
		captures := slices.Concat(fileOnDay("https://a.example", 1, optOut), fileOnDay("https://b.example", 1, optOut))
		_, settings := thrifty(t, monthly(captures), answering(http.StatusNotFound, missing))
		job := jobFor(originsOf(captures, 1)...)
		Check(t, fetch(t, settings, job))
		Equal(t, "captures", len(job.Captures()), 2)
		Equal(t, "failed rows", job.FailedRows, 0)
	}
}

func TestTheListOfCrawlsHasFallbacks(t *testing.T) {
	newer := ccfake.Crawl{ID: "CC-MAIN-2026-47", Captures: fileOnDay("https://a.example", 1000, optOut)}
	refusing := answering(http.StatusForbidden, ccfake.ListPath)
	server, settings := thrifty(t, ccfake.Build(newer), refusing)
	var warnings []string
	settings.Warn = func(text string) { warnings = append(warnings, text) }
	countCrawls := func() int { return len(Must(Must(New(settings)).Cuts(t.Context()))) }

	Equal(t, "built-in crawls", countCrawls() > 70, true)
	server.Reset(ccfake.Quirks{})
	Equal(t, "listed crawls", countCrawls(), 1)
	server.Reset(refusing)
	Equal(t, "cached crawls", countCrawls(), 1)

	Equal(t, "warnings", len(warnings), 2)
	Says(t, warnings[0], "built-in list of crawls")
	Says(t, warnings[1], "cached list of crawls, which ends with CC-MAIN-2026-47")
}

func TestIndexFilesWrittenBySpark(t *testing.T) {
	const id = "CC-MAIN-2025-33"
	const part = "cc-index/table/cc-main/warc/crawl=" + id + "/subset=robotstxt/part-00000.parquet"
	const records = "crawl-data/" + id + "/segments/1.1/robotstxt/CC-MAIN-20251204191828-20251204221828-00000.warc.gz"
	captures := ccfake.ReadWARC(t, Shared(t, realWARC))
	for _, name := range []string{"spark-2.4.1-int96-old-columns.gz.parquet", "spark-3.5.5-millis.zstd.parquet"} {
		files := ccfake.Files{
			part:    Must(os.ReadFile(Shared(t, "real/services/cc-index/"+name))),
			records: Must(os.ReadFile(Shared(t, realWARC))),
			"crawl-data/" + id + "/cc-index-table.paths.gz": compress.Gzip.Append(nil, []byte(part)),
			"crawl-data/" + id + "/robotstxt.paths.gz":      compress.Gzip.Append(nil, []byte(records)),
		}
		settings := settingsFor(t, ccfake.Start(t, files, ccfake.Quirks{}).URL)
		settings.Crawls = []string{id}
		job := jobFor(originsOf(captures, 2)...)
		fetchAll(t, settings, job)
		checkSameHistories(t, job, fullIndex(t, files, id))
	}
}
