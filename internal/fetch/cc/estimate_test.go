package cc

import (
	"context"
	"fmt"
	"iter"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/robotsieve/robotsieve/internal/fetch/provider"
	. "github.com/robotsieve/robotsieve/internal/testutil"
	"github.com/robotsieve/robotsieve/internal/testutil/ccfake"
	"github.com/robotsieve/robotsieve/internal/testutil/providertest"
	"github.com/robotsieve/robotsieve/internal/timeparse"
)

var vendorsHorizon = time.Date(2023, time.August, 7, 0, 0, 0, 0, time.UTC).Unix()

// A fineWeb has so many origins in all, and so many in each of FineWeb's crawls. No two crawls from the horizon
// on have an origin in common, which is the costliest case.
type fineWeb struct {
	*providertest.Job
	origins, perCrawl int
	atLatest          bool
}

func (w fineWeb) Asked(string) bool { return false }

func (w fineWeb) OriginRequests(context.Context) iter.Seq2[*provider.Request, error] {
	crawls := slices.DeleteFunc(slices.Clone(timeparse.Crawls), func(c timeparse.Crawl) bool {
		return c.Last < vendorsHorizon || c.ID > "CC-MAIN-2024-18"
	})
	return func(yield func(*provider.Request, error) bool) {
		for n := range w.origins {
			req := &provider.Request{Origin: "https://a.example", OwnRows: 1, Newest: provider.Never}
			if i := n / w.perCrawl; i < len(crawls) {
				at := crawls[i].Last
				req.OwnSpans = []provider.Span{{Rows: 1, First: at, Last: at, InEffect: provider.Never}}
			} else if !w.atLatest {
				return
			}
			if !yield(req, nil) {
				return
			}
		}
	}
}

// The figures that this logs are those of docs/get-evidence.md. A thousandth of the origins stands for all.
func TestTheCostOfFineWeb(t *testing.T) {
	const https, s3 = "https://127.0.0.1:1", "s3://bucket"
	for _, c := range []struct {
		name, base        string
		strict            bool
		origins, perCrawl int
		scale             float64
		most              time.Duration
	}{
		{"sample, standard", https, false, 4000, 100, 1000, 12 * time.Hour},
		{"sample, standard", s3, false, 4000, 100, 1000, time.Hour},
		{"sample, strict", https, true, 4000, 100, 1000, 30 * time.Hour},
		{"sample, strict", s3, true, 4000, 100, 1000, 3 * time.Hour},
		{"all, standard", https, false, 100_000, 15_000, 1000, 30 * time.Hour},
		{"all, standard", s3, false, 100_000, 15_000, 1000, 10 * time.Hour},
		{"all, strict", https, true, 100_000, 15_000, 1000, 48 * time.Hour},
		{"all, strict", s3, true, 100_000, 15_000, 1000, 10 * time.Hour},
		{"2,000 rows, every preset", https, true, 2000, 21, 1, 30 * time.Minute},
	} {
		settings := settingsFor(t, c.base)
		settings.Rate = 0
		settings.AtLatest = c.strict
		settings.Scale = c.scale
		s := Must(New(settings)).(*service)
		s.crawls = builtInCrawls()

		cost := Must(s.Estimate(t.Context(), fineWeb{providertest.New(), c.origins, c.perCrawl, c.strict}))
		t.Logf("%s, %.5s: %d requests, %.0f GB, %.2f hours",
			c.name, c.base, cost.Requests, float64(cost.Bytes)/1e9, cost.Time.Hours())
		Equal(t, c.name+" is within its time", cost.Time <= c.most, true)
		if c.base == https && c.scale > 1 {
			Equal(t, "cheaper plans", len(cost.Alternatives), 3)
		}
	}
}

// The stand-in's web is not made from the guesses: a crawl has the sites of its rows and half of the others, a
// seventh of which have no file, and three in five have one of their own that changes every third crawl.
func TestTheDryRunIsNearWhatIsServed(t *testing.T) {
	const sites, crawlCount, rowCrawls, warcFiles = 1200, 6, 3, 300
	r := rand.New(rand.NewPCG(5, 1))
	job := providertest.New()
	var crawls []ccfake.Crawl
	for i := range crawlCount {
		from := start.Add(time.Duration(i) * 30 * day)
		crawl := ccfake.Crawl{
			ID: fmt.Sprintf("CC-MAIN-2024-%d", 10+4*i), From: from, To: from.Add(9 * day),
			WARCFiles: warcFiles, GroupRows: sites,
		}
		for n := range sites {
			origin := fmt.Sprintf("https://s%d.example", n)
			hasRow := i > 0 && n%(2*rowCrawls) == i-1 && i <= rowCrawls
			if hasRow {
				job.Wanted = append(job.Wanted, providertest.Request(origin, from.Add(day).Unix()))
			}
			c := file(origin, from, optOut)
			if n%5 < 3 {
				c.Body += fmt.Sprintf("Sitemap: %s/%d.xml\n", origin, (i+n/5)/3)
			}
			if n%7 == 0 {
				c.Status = 404
			}
			if hasRow || r.IntN(2) == 0 {
				crawl.Captures = append(crawl.Captures, c)
			}
		}
		crawls = append(crawls, crawl)
	}
	files := ccfake.Build(crawls...)

	for _, atLatest := range []bool{false, true} {
		server, settings := thrifty(t, files, ccfake.Quirks{})
		settings.AtLatest = atLatest
		s := Must(New(settings)).(*service)
		// So small an index file is read whole, a part of it with the footer.
		s.shape = shape{
			indexFiles:     3,
			indexFileBytes: float64(files.Size(".parquet"))/(3*crawlCount) - footerGuess,
			recordBytes:    280,
			warcFiles:      warcFiles,
			warcFileBytes:  float64(files.Size(warcs)) / (warcFiles * crawlCount),
		}
		job := providertest.New(job.Wanted...)
		job.Regrade = regrade
		cost := Must(s.Estimate(t.Context(), job))
		Check(t, s.Fetch(t.Context(), job))

		isNear := func(a, b int64) bool { return 2*a <= 3*b && 2*b <= 3*a }
		t.Logf("latest %t: %d requests estimated and %d served, %d bytes estimated and %d served",
			atLatest, cost.Requests, len(server.Requests("")), cost.Bytes, server.Bytes(""))
		Equal(t, "requests within a factor of 1.5", isNear(cost.Requests, int64(len(server.Requests("")))), true)
		Equal(t, "bytes within a factor of 1.5", isNear(cost.Bytes, server.Bytes("")), true)
	}
}
