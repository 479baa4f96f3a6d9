package cc

import (
	"testing"

	. "github.com/robotsieve/robotsieve/internal/testutil"
	"github.com/robotsieve/robotsieve/internal/testutil/ccfake"
)

func TestOneOriginInAThousandMovesLittle(t *testing.T) {
	Bulky(t)
	const samples = 20
	crawl := plainCrawl(20 * 912) // as many captures in each file as the real one has
	crawl.GroupRows = 500
	files := ccfake.Build(crawl)
	server := ccfake.Start(t, files, ccfake.Quirks{})
	origins := originsOf(crawl.Captures, 1)

	var moved int64
	for sample := range samples {
		var wanted []string
		for i := sample * 1000 / samples; i < len(origins); i += 1000 {
			wanted = append(wanted, origins[i])
		}
		server.Reset(ccfake.Quirks{})
		job := jobFor(wanted...)
		fetchAll(t, settingsFor(t, server.URL), job)

		moved += server.Bytes(warcs)
		Equal(t, "most requests for a file", mostForOneFile(server), 1)
		Equal(t, "requests counted", job.Requests, int64(len(server.Requests(""))))
		Equal(t, "bytes counted", job.Bytes, server.Bytes(""))
		Equal(t, "User-Agent", server.Requests(warcs)[0].UserAgent, "robotsieve/test")
	}
	share := float64(moved) / samples / float64(files.Size(warcs))
	t.Logf("on average %.1f%% of the WARC files' %d bytes", 100*share, files.Size(warcs))
	Equal(t, "under 5% of the archive", share < 0.05, true)

	// One origin takes the three footers, and the needed columns of at most two row groups.
	server.Reset(ccfake.Quirks{})
	fetchAll(t, settingsFor(t, server.URL), jobFor(origins[100]))
	t.Logf("for one origin, %d of the index's %d bytes", server.Bytes(".parquet"), files.Size(".parquet"))
	Equal(t, "a small part of the index", server.Bytes(".parquet") < files.Size(".parquet")/8, true)
}

func TestOnlyDistinctBodiesAreAskedFor(t *testing.T) {
	captures := []ccfake.Capture{
		file("https://a.example", start, optOut),
		file("https://b.example", start, optOut),
		{URL: "https://c.example/robots.txt", Time: start, Status: 404},
		{URL: "https://d.example/robots.txt", Time: start, Status: 301, Location: "//a.example/robots.txt"},
		file("https://unwanted.example", start, "User-agent: *\n"),
	}
	files := ccfake.Build(ccfake.Crawl{ID: testCrawl, Captures: captures, WARCFiles: 5})
	server := ccfake.Start(t, files, ccfake.Quirks{})
	settings := settingsFor(t, server.URL)
	job := jobFor(append(originsOf(captures[:4], 1), "https://absent.example")...)

	fetchAll(t, settings, job)
	Equal(t, "requests for WARC files", len(server.Requests(warcs)), 1)
	Equal(t, "captures", len(job.Captures()), 4)

	server.Reset(ccfake.Quirks{})
	fetchAll(t, settings, job)
	Equal(t, "requests of a second fetch, which are for the list", len(server.Requests("")), 1)
}

func TestAnEstimateReadsOnlyTheList(t *testing.T) {
	crawl := plainCrawl(100)
	server := ccfake.Start(t, ccfake.Build(crawl), ccfake.Quirks{})
	settings := settingsFor(t, server.URL)
	settings.Rate = 0
	settings.Shards = 5

	cost := Must(Must(New(settings)).Estimate(t.Context(), jobFor(originsOf(crawl.Captures, 1)...)))
	Equal(t, "requests made", len(server.Requests("")), 1)
	Equal(t, "origins", cost.Origins, int64(len(crawl.Captures)))
	Equal(t, "seconds at a fifth of 5 requests a second", int64(cost.Time.Seconds()), cost.Requests)
}

func TestLimitsHoldForAMirrorOverHTTP(t *testing.T) {
	for base, want := range map[string]float64{"http://127.0.0.1:1": 5, "s3://bucket": 0, t.TempDir(): 0} {
		settings := settingsFor(t, base)
		settings.Rate = 0
		Equal(t, base, Must(New(settings)).(*service).limit.PerSecond, want)
	}
}
