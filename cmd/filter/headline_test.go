package main

import (
	"strings"
	"testing"

	. "github.com/robotsieve/robotsieve/internal/testutil"
	"github.com/robotsieve/robotsieve/internal/testutil/ccfake"
	"github.com/robotsieve/robotsieve/internal/testutil/hubfake"
)

// The README's first command has a corpus on the Hub, and nothing else.
func TestFromTheHubAloneToAReport(t *testing.T) {
	t.Chdir(t.TempDir())
	crawl := ccfake.Crawl{ID: "CC-MAIN-2026-46"}
	var rows strings.Builder
	for n := range sitesInAll {
		rows.WriteString(strings.Repeat(rowOf(siteURL(n)+"/page"), n+1))
		crawl.Captures = append(crawl.Captures, ccfake.Capture{
			URL:    siteURL(n) + "/robots.txt",
			Time:   capturedAt,
			Status: 200,
			Body:   siteBody(n),
		})
	}
	hubfake.Start(t, hubfake.Quirks{}).Put("o/web", "sample/a.jsonl", []byte(rows.String()))
	archive := ccfake.Start(t, ccfake.Build(crawl), ccfake.Quirks{})

	line := "run --fetch --policy cautious --out out hf://datasets/o/web/sample --cache-dir cache --rate 5000" +
		" --cc-base " + archive.URL + " --cc-collinfo " + archive.ListURL
	stdout, _ := filter(t, 0, line+" --dry-run")
	Says(t, stdout, "36 rows of 8 origins", "Would fetch cc")
	Equal(t, "records read by the dry run", len(archive.Requests(".warc.gz")), 0)

	stdout, _ = filter(t, 0, line)
	Says(t, stdout, "8 captures", "Dropped     16 ")
	Says(t, Read("out/report/report.html"), "cautious")
	filter(t, 0, "verify out")
}
