package cc

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/robotsieve/robotsieve/internal/fetch/provider"
	. "github.com/robotsieve/robotsieve/internal/testutil"
	"github.com/robotsieve/robotsieve/internal/testutil/ccfake"
	"github.com/robotsieve/robotsieve/internal/testutil/providertest"
	"github.com/robotsieve/robotsieve/internal/weburl"
	"github.com/robotsieve/robotsieve/robotsindex"
	"github.com/robotsieve/robotsieve/sources"
	"github.com/robotsieve/robotsieve/storage"
)

const (
	testCrawl = "CC-MAIN-2024-10"
	optOut    = "User-agent: GPTBot\nDisallow: /\n"
	warcs     = ".warc.gz"
	day       = 24 * time.Hour
)

var start = time.Date(2024, time.February, 20, 0, 0, 0, 0, time.UTC)

func settingsFor(t *testing.T, base string) provider.Settings {
	return provider.Settings{
		Store:       storage.New(storage.Options{CacheDir: t.TempDir()}),
		WorkDir:     t.TempDir(),
		UserAgent:   "robotsieve/test",
		Rate:        1e6,
		Backoff:     time.Microsecond,
		AtRetrieval: true,
		AllHistory:  true,
		CrawlBase:   base,
		CrawlList:   storage.Join(base, ccfake.ListPath),
	}
}

func fetch(t *testing.T, settings provider.Settings, job provider.Job) error {
	return Must(New(settings)).Fetch(t.Context(), job)
}

func fetchAll(t *testing.T, settings provider.Settings, job *providertest.Job) {
	t.Helper()
	job.Failures = nil
	job.Done = 0
	Check(t, fetch(t, settings, job))
	Equal(t, "failures", fmt.Sprint(job.Failures), "[]")
}

// jobFor wants origins for rows that are later than every crawl.
func jobFor(origins ...string) *providertest.Job {
	job := providertest.New()
	for _, origin := range origins {
		job.Wanted = append(job.Wanted, providertest.Request(origin, start.AddDate(9, 0, 0).Unix()))
	}
	return job
}

func file(origin string, at time.Time, body string) ccfake.Capture {
	return ccfake.Capture{URL: origin + robotsPath, Time: at, Status: 200, Body: body}
}

// originsOf returns every nth of the origins that captures are of.
func originsOf(captures []ccfake.Capture, n int) (origins []string) {
	all := map[string]bool{}
	for _, c := range captures {
		origin, _, _ := weburl.Split(c.URL)
		all[origin] = true
	}
	for i, origin := range slices.Sorted(maps.Keys(all)) {
		if i%n == 0 {
			origins = append(origins, origin)
		}
	}
	return origins
}

func indexOf(t *testing.T, from []robotsindex.Source) *robotsindex.Index {
	dir := t.TempDir()
	Must(robotsindex.Add(t.Context(), dir, from, robotsindex.BuildOptions{}))
	index := Must(robotsindex.Open(t.Context(), dir))
	t.Cleanup(func() { index.Close() })
	return index
}

func fullIndex(t *testing.T, files ccfake.Files, id string) *robotsindex.Index {
	options := sources.CaptureOptions{CrawlBase: files.Save(t)}
	return indexOf(t, Must(sources.FindCaptures(t.Context(), []string{"cc:" + id}, options)))
}

func fetchedIndex(t *testing.T, job *providertest.Job) *robotsindex.Index {
	read := func(_ context.Context, in *robotsindex.Writer) error {
		chunk := in.NewChunk()
		for _, c := range job.Captures() {
			Check(t, chunk.Add(&robotsindex.Record{
				URL:      c.URL,
				Time:     c.Time,
				Status:   c.Status,
				Location: c.Location,
				Body:     func() ([]byte, bool) { return c.Body, !c.Partial },
				Digest:   c.Digest,
				Revisit:  c.Revisit,
				Place:    c.Place,
			}))
		}
		return in.Commit(chunk)
	}
	return indexOf(t, []robotsindex.Source{{Name: "fetched", Read: read}})
}

// historyOf spells out all that a verdict on an origin can rest on.
func historyOf(t *testing.T, h *robotsindex.History, origin string) string {
	h.Load(robotsindex.NewOrigin(origin))
	var lines []string
	for _, c := range h.All() {
		line := fmt.Sprintf("%d %d failed=%t %q", c.Time, c.Status, c.Failure() != "", h.Body(&c))
		for _, hop := range h.Chain(&c) {
			line += fmt.Sprint(" ", hop.URL, " ", hop.Time, " ", hop.Status, " ", hop.Place)
		}
		lines = append(lines, line)
	}
	Check(t, h.Err())
	slices.Sort(lines)
	return strings.Join(lines, "\n")
}

func checkSameHistories(t *testing.T, job *providertest.Job, full *robotsindex.Index) {
	t.Helper()
	got := fetchedIndex(t, job).NewHistory(false)
	want := full.NewHistory(false)
	for _, w := range job.Wanted {
		Equal(t, w.Origin, historyOf(t, got, w.Origin), historyOf(t, want, w.Origin))
	}
}

// mostForOneFile returns the largest number of requests for one WARC file.
func mostForOneFile(server *ccfake.Server) (most int) {
	counts := map[string]int{}
	for _, r := range server.Requests(warcs) {
		counts[r.Path]++
		most = max(most, counts[r.Path])
	}
	return most
}
