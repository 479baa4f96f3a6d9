// Package testindex builds small indexes for tests.
package testindex

import (
	"cmp"
	"context"
	"strings"
	"testing"
	"time"

	"github.com/robotsieve/robotsieve/internal/pagemeta"
	"github.com/robotsieve/robotsieve/internal/testutil"
	"github.com/robotsieve/robotsieve/robotsindex"
)

// Day0 is the day from which those of captures count.
var Day0 = time.Date(2026, 11, 1, 0, 0, 0, 0, time.UTC)

// A Capture is a fetch of a file or of a page.
type Capture struct {
	Day          int
	Body, Origin string // the origin defaults to https://a.example
	Status       int    // and this to 200
	Path         string // and this to /robots.txt
	IsPage       bool   // and then the body is for PageSaying
}

// Of builds an index that lasts as long as the test.
func Of(t testing.TB, captures ...Capture) *robotsindex.Index {
	t.Helper()
	dir := t.TempDir()
	read := func(_ context.Context, in *robotsindex.Writer) error {
		chunk := in.NewChunk()
		for _, c := range captures {
			url := cmp.Or(c.Origin, "https://a.example") + cmp.Or(c.Path, "/robots.txt")
			if c.IsPage {
				record := robotsindex.PageRecord{URL: url, Time: Day0.AddDate(0, 0, c.Day).Unix()}
				if page := PageSaying(c.Body); !page.IsZero() {
					record.Says = page.Append(nil)
				}
				testutil.Check(t, chunk.AddPage(&record))
				continue
			}
			testutil.Check(t, chunk.Add(&robotsindex.Record{
				URL:    url,
				Time:   Day0.AddDate(0, 0, c.Day).Unix(),
				Status: cmp.Or(c.Status, 200),
				Body:   func() ([]byte, bool) { return []byte(c.Body), true },
			}))
		}
		return in.Commit(chunk)
	}
	sources := []robotsindex.Source{{Name: "test", Read: read}}
	testutil.Must(robotsindex.Add(t.Context(), dir, sources, robotsindex.BuildOptions{}))

	index := testutil.Must(robotsindex.Open(t.Context(), dir))
	t.Cleanup(func() { testutil.Check(t, index.Close()) })
	return index
}

// PageSaying reads lines such as "X-Robots-Tag: noai" and "meta robots: noai".
func PageSaying(lines string) pagemeta.Page {
	var b pagemeta.Builder
	for line := range strings.Lines(lines) {
		name, value, _ := strings.Cut(strings.TrimSpace(line), ": ")
		if name, isMeta := strings.CutPrefix(name, "meta "); isMeta {
			b.Meta(name, value)
		} else {
			b.Header(name, value)
		}
	}
	return b.Page(false)
}
