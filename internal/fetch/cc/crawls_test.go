package cc

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/robotsieve/robotsieve/internal/fetch/provider"
	. "github.com/robotsieve/robotsieve/internal/testutil"
	"github.com/robotsieve/robotsieve/internal/testutil/ccfake"
	"github.com/robotsieve/robotsieve/internal/testutil/providertest"
)

// threeCrawls begin on days 0, 100 and 200, and come to both origins two days later.
func threeCrawls() ccfake.Files {
	var crawls []ccfake.Crawl
	for i := range 3 {
		from := start.Add(time.Duration(i) * 100 * day)
		crawls = append(crawls, ccfake.Crawl{
			ID:        fmt.Sprintf("CC-MAIN-2024-%d0", i+1),
			From:      from,
			To:        from.Add(10 * day),
			WARCFiles: 1,
			Captures: []ccfake.Capture{
				file("https://a.example", from.Add(2*day), optOut),
				file("https://b.example", from.Add(2*day), "User-agent: *\n"),
			},
		})
	}
	return ccfake.Build(crawls...)
}

func onDay(n int) int64 { return start.Add(time.Duration(n) * day).Unix() }

func regrade(want *provider.Request, captures []provider.Capture) {
	for _, c := range captures {
		if c.URL != want.Origin+robotsPath {
			continue
		}
		want.Newest = max(want.Newest, c.Time)
		for i, span := range want.Spans {
			if c.Time <= span.First {
				want.Spans[i].InEffect = max(span.InEffect, c.Time)
			}
		}
	}
}

func TestTheChoiceOfCrawls(t *testing.T) {
	base := threeCrawls().Save(t)
	latest := func(asOf int64) func(*provider.Settings) {
		return func(s *provider.Settings) {
			s.AtRetrieval = false
			s.AtLatest = true
			s.AsOf = asOf
		}
	}
	for name, c := range map[string]struct {
		row    int
		change func(*provider.Settings)
		days   []int64
	}{
		"after the capture":  {row: 150, days: []int64{102}},
		"before the capture": {row: 201, days: []int64{102, 202}},
		"before every crawl": {row: -1},
		"either":             {50, func(s *provider.Settings) { s.AtLatest = true }, []int64{2, 202}},
		"latest":             {50, latest(0), []int64{202}},
		"as of":              {50, latest(onDay(150)), []int64{102}},
		"as of, in a crawl":  {50, latest(onDay(101)), []int64{2, 102}},
		"named":              {250, func(s *provider.Settings) { s.Crawls = []string{"cc-main-2024-10"} }, []int64{2}},
	} {
		settings := settingsFor(t, base)
		if c.change != nil {
			c.change(&settings)
		}
		job := providertest.New(providertest.Request("https://a.example", onDay(c.row)))
		job.Regrade = func(want *provider.Request, captures []provider.Capture) {
			isLater := func(c provider.Capture) bool { return settings.AsOf != 0 && c.Time > settings.AsOf }
			regrade(want, slices.DeleteFunc(slices.Clone(captures), isLater))
		}
		fetchAll(t, settings, job)

		var days []int64
		for _, capture := range job.Captures() {
			days = append(days, (capture.Time-start.Unix())/86400)
		}
		slices.Sort(days)
		Equal(t, name, days, c.days)
	}
}

func TestTheCrawlBeforeIsReadOnce(t *testing.T) {
	server := ccfake.Start(t, threeCrawls(), ccfake.Quirks{})
	job := providertest.New(
		providertest.Request("https://a.example", onDay(201)),
		providertest.Request("https://b.example", onDay(150)),
	)
	job.Regrade = regrade
	fetchAll(t, settingsFor(t, server.URL), job)
	Equal(t, "captures", len(job.Captures()), 3)
	Equal(t, "requests for WARC files", len(server.Requests(warcs)), 2)
}

func TestTheRealListOfCrawls(t *testing.T) {
	crawls := Must(parseCrawls([]byte(Read(Shared(t, "real/services/collinfo.json")))))
	Equal(t, "first", crawls[0].id, firstCrawl)
	Equal(t, "last", crawls[len(crawls)-1], crawl{"CC-MAIN-2025-33", 1754172547, 1755301358})
}

func TestBadCrawlsAreRefused(t *testing.T) {
	settings := settingsFor(t, t.TempDir())
	for id, complaint := range map[string]string{"2024-10": "names no crawl", "CC-MAIN-2015-06": "begin with"} {
		settings.Crawls = []string{id}
		_, err := New(settings)
		Fails(t, err, complaint)
	}

	settings.Crawls = nil
	settings.CrawlList = Write(t, t.TempDir(), "list.json", "[]")
	Fails(t, fetch(t, settings, jobFor()), "list.json is not Common Crawl's list")
}

func TestRowGroupsThatMayHoldAnOrigin(t *testing.T) {
	for origin, key := range map[string]string{
		"https://www12.a.example":   "example,a)/robots.txt",
		"https://www.www.a.example": "example,a,www)/robots.txt",
		"http://a.example:8080":     "example,a:8080)/robots.txt",
		"http://192.0.2.7":          "192.0.2.7)/robots.txt",
		"http://3221225991":         "7,2,0,192)/robots.txt",
		"http://[2001:db8::1]":      "2001:db8::1)/robots.txt",
	} {
		g := rowGroup{first: key, last: key}
		Equal(t, origin, slices.ContainsFunc(surtPrefixes(origin), g.mayHold), true)
	}

	subdomains := rowGroup{first: "example,a,b)/", last: "example,a,z)/"}
	Equal(t, "among subdomains", slices.ContainsFunc(surtPrefixes("https://a.example"), subdomains.mayHold), false)
}
