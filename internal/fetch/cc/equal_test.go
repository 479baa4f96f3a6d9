package cc

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/robotsieve/robotsieve/internal/compress"
	. "github.com/robotsieve/robotsieve/internal/testutil"
	"github.com/robotsieve/robotsieve/internal/testutil/ccfake"
	"github.com/robotsieve/robotsieve/internal/testutil/s3fake"
)

const realWARC = "real/robots/CC-MAIN-20251204191828-20251204221828-00000.warc.gz"

func pick[T any](r *rand.Rand, among ...T) T { return among[r.IntN(len(among))] }

func randomURL(r *rand.Rand) string {
	host := pick(r, "", "", "www.", "www2.", "www.www.") + fmt.Sprintf("s%d.example", r.IntN(6))
	if r.IntN(5) == 0 {
		host = pick(r, "192.0.2.7", "[2001:db8::1]", "xn--bcher-kva.test",
			"s1.example:8080", "S2.Example.", "s3.example:443")
	}
	path := pick(r, robotsPath, robotsPath, robotsPath, "/%72obots.txt", "/a/b?C")
	return pick(r, "http://", "https://") + host + path
}

func randomCapture(r *rand.Rand) ccfake.Capture {
	c := ccfake.Capture{
		URL:     randomURL(r),
		Time:    start.Add(time.Duration(r.IntN(40*3600)) * time.Second),
		Status:  pick(r, 200, 200, 200, 200, 301, 301, 302, 304, 403, 404, 429, 503, 206),
		Body:    pick(r, "", optOut, fmt.Sprintf("User-agent: *\nDisallow: /%d\n", r.IntN(30))),
		Revisit: r.IntN(15) == 0,
	}
	if c.Status == 301 || c.Status == 302 {
		c.Location = pick(r, randomURL(r), randomURL(r), randomURL(r), "/a/b?C", "../robots.txt", "", "ftp://x.test/")
	}

	switch r.IntN(12) {
	case 0:
		c.Truncated = pick(r, "length", "disconnect", "time")
	case 1:
		c.Body = string(compress.Gzip.Append(nil, []byte(optOut)))
		c.Header = "Content-Encoding: gzip\r\n"
	case 2:
		c.Body = ""
		c.Header = "Content-Length: 90\r\n"
	}
	return c
}

func randomCrawl(seed uint64) ccfake.Crawl {
	r := rand.New(rand.NewPCG(seed, 1))
	crawl := ccfake.Crawl{ID: testCrawl, WARCFiles: 12, GroupRows: 20}
	for range 250 {
		crawl.Captures = append(crawl.Captures, randomCapture(r))
	}
	return crawl
}

// plainCrawl has origins that answer as most do: with a file, with none, or with a redirect to https.
func plainCrawl(origins int) ccfake.Crawl {
	r := rand.New(rand.NewPCG(7, 1))
	crawl := ccfake.Crawl{ID: testCrawl, WARCFiles: 20}
	for len(crawl.Captures) < origins {
		host := fmt.Sprintf("h%08x.example", r.Uint32())
		own := fmt.Sprintf("%sDisallow: /%x\nSitemap: https://%s/sitemap.xml\n", optOut, r.Uint64(), host)
		c := file("https://"+host, start.Add(time.Duration(r.IntN(1e6))*time.Second), pick(r, optOut, own, own))
		c.Status = pick(r, 200, 200, 200, 404)
		crawl.Captures = append(crawl.Captures, c)
		if r.IntN(3) == 0 {
			moved := ccfake.Capture{URL: "http://" + host + robotsPath, Time: c.Time, Status: 301, Location: c.URL}
			crawl.Captures = append(crawl.Captures, moved)
		}
	}
	r.Shuffle(len(crawl.Captures), func(i, j int) {
		crawl.Captures[i], crawl.Captures[j] = crawl.Captures[j], crawl.Captures[i]
	})
	return crawl
}

func TestRandomCrawlsGiveWhatTheFullIndexHas(t *testing.T) {
	for seed := range uint64(16 / Stride()) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			crawl := randomCrawl(seed)
			crawl.Old = seed%3 == 0
			crawl.ID = []string{testCrawl, "CC-MAIN-2026-30"}[seed%2]
			files := ccfake.Build(crawl)

			job := jobFor(originsOf(crawl.Captures, 1+int(seed%12))...)
			fetchAll(t, settingsFor(t, files.Save(t)), job)
			checkSameHistories(t, job, fullIndex(t, files, crawl.ID))
			Equal(t, "origins done", job.Done, int64(len(job.Wanted)))
		})
	}
}

func TestTheRealFileGivesWhatTheFullIndexHas(t *testing.T) {
	crawl := ccfake.Crawl{ID: "CC-MAIN-2025-51", Captures: ccfake.ReadWARC(t, Shared(t, realWARC)), WARCFiles: 40}
	files := ccfake.Build(crawl)
	full := fullIndex(t, files, crawl.ID)
	server := ccfake.Start(t, files, ccfake.Quirks{})

	for _, every := range []int{1, 10} {
		server.Reset(ccfake.Quirks{})
		job := jobFor(originsOf(crawl.Captures, every)...)
		fetchAll(t, settingsFor(t, server.URL), job)
		checkSameHistories(t, job, full)
		Equal(t, "most requests for a file", mostForOneFile(server), 1)
		t.Logf("%d origins of %d captures: %d requests for WARC files, %d in all",
			len(job.Wanted), len(crawl.Captures), len(server.Requests(warcs)), job.Requests)
	}

	crawl.Old = true
	job := jobFor(originsOf(crawl.Captures, 3)...)
	fetchAll(t, settingsFor(t, ccfake.Build(crawl).PutIn(s3fake.Start(t, s3fake.Quirks{}))), job)
	checkSameHistories(t, job, full)
}

func TestAChainOfFiveHopsIsFollowed(t *testing.T) {
	address := func(hop int) string { return fmt.Sprintf("https://hop%d.example", hop) }
	crawl := ccfake.Crawl{ID: testCrawl, GroupRows: 1, Captures: []ccfake.Capture{file(address(5), start, optOut)}}
	for hop := range 5 {
		crawl.Captures = append(crawl.Captures, ccfake.Capture{
			URL:      address(hop) + robotsPath,
			Time:     start,
			Status:   301,
			Location: address(hop+1) + robotsPath,
		})
	}

	for _, crawl.Old = range []bool{false, true} {
		job := jobFor(address(0))
		fetchAll(t, settingsFor(t, ccfake.Build(crawl).Save(t)), job)
		Says(t, historyOf(t, fetchedIndex(t, job).NewHistory(false), address(0)), "GPTBot")
	}
}

func TestTheFaultsOfOldFilesAreMadeGood(t *testing.T) {
	august := time.Date(2018, time.August, 14, 0, 0, 0, 0, time.UTC)
	crawl := ccfake.Crawl{ID: "CC-MAIN-2018-34", From: august, To: august.Add(day), Old: true}
	crawl.Captures = []ccfake.Capture{
		file("https://a.example", august.Add(-400*day), "\r\n"+optOut),
		file("https://b.example", august.Add(400*day), "\r\n"+optOut),
		{URL: "https://c.example/robots.txt", Time: august.Add(9 * day), Status: 404},
	}
	files := ccfake.Build(crawl)

	job := jobFor(originsOf(crawl.Captures, 1)...)
	fetchAll(t, settingsFor(t, files.Save(t)), job)
	checkSameHistories(t, job, fullIndex(t, files, crawl.ID))
}

func TestACompressedBodyIsNotShared(t *testing.T) {
	packed := string(compress.Gzip.Append(nil, []byte(optOut)))
	declared := file("https://a.example", start, packed)
	declared.Header = "Content-Encoding: gzip\r\n"

	for _, other := range []string{"https://0.example", "https://b.example"} {
		captures := []ccfake.Capture{declared, file(other, start, packed)}
		files := ccfake.Build(ccfake.Crawl{ID: testCrawl, IndexFiles: 1, Captures: captures})
		job := jobFor("https://a.example", other)
		fetchAll(t, settingsFor(t, files.Save(t)), job)
		checkSameHistories(t, job, fullIndex(t, files, testCrawl))
	}
}
