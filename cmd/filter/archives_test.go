package main

import (
	"strings"
	"testing"

	. "github.com/robotsieve/robotsieve/internal/testutil"
)

// Every command must know the page inside an archived copy, or they would contradict one another.
func TestArchivedCopiesInEveryCommand(t *testing.T) {
	inExample(t)
	const (
		refused = "https://web.archive.org/web/20261120000000id_/https:/news.example/story"
		allowed = "http://web.archive.org/web/20261120/shop.example/"
	)
	Write(t, "copies", "a.csv", "url,date\n"+refused+",2026-12-01\n"+allowed+",2026-12-01\n")
	filter(t, 0, "index add --index few --only-origins-of copies snapshots.jsonl")

	stdout, _ := filter(t, 0, "run --index few --out plain --policy cautious copies")
	Says(t, stdout, "Dropped     0")
	stdout, _ = filter(t, 0, "run --index few --out out --policy strict copies")
	Says(t, stdout, "Dropped     1")
	Says(t, Read("out", "report/summary.json"), `"news.example"`)
	filter(t, 0, "verify --index few out")

	site := askSite(t, "out news.example")
	Equal(t, "the site's rows", site.column("url"), refused)
	Equal(t, "dropped", site.Dropped, 1)
	Says(t, strings.Join(askSite(t, "plain news.example").Warnings, " "), "unwrap_archives")

	stdout, _ = filter(t, 0, "explain --index few --policy strict "+refused+" "+allowed)
	Says(t, stdout,
		"it is a copy of https://news.example/story, where token disallows",
		"Copy of     https://news.example/story, as of 2026-11-20T00:00:00Z",
		"Copy of     https://shop.example/, as of 2026-11-20T23:59:59Z\n            keep: ")

	c := startDecide(t.Context(), t, "--policy strict")
	Says(t, c.ask(`{"url": "`+refused+`", "date": "2026-12-01"}`), `keep":false`)
	c.end(t, 0)
}
