package main

import (
	"testing"

	. "github.com/robotsieve/robotsieve/internal/testutil"
)

// withTwoSites leaves the captures of two sites, and a row with a URL on each, in a new working folder.
func withTwoSites(t *testing.T) {
	t.Helper()
	t.Chdir(t.TempDir())
	Write(t, ".", "captures.csv", "url,fetched_at,body\n"+
		"https://no.example/robots.txt,2026-11-01,\"User-agent: __usage_ai-training\nDisallow: /\"\n"+
		"https://ok.example/robots.txt,2026-11-01,# none\n")
	Write(t, ".", "a.csv", "image,page,seen\n\"['https://no.example/1' None]\",https://ok.example/1,2026-11-20\n")
}

func TestIndexIsPrunedToEveryURLColumn(t *testing.T) {
	withTwoSites(t)
	const layout = " --url-column image --url-column page --time-column seen "
	added, _ := filter(t, 0, "index add --index idx --only-origins-of a.csv"+layout+"captures.csv")
	Says(t, added, "2 captures")
	filter(t, 0, "run --index idx --out out"+layout+"a.csv")
	Equal(t, "kept", Read("out/kept/a.csv"), "image,page,seen\n")

	_, refusal := filter(t, 2, "index add --index other --time-column seen captures.csv")
	Says(t, refusal, "--only-origins-of")
}

func TestExportReplacesOnlyAnEarlierExport(t *testing.T) {
	withTwoSites(t)
	filter(t, 0, "index add --index idx captures.csv")
	filter(t, 0, "index export --index idx --out all.parquet")
	filter(t, 0, "index export --index idx all.parquet")
	filter(t, 0, "index add --index part --only-origins-of a.csv --url-column page all.parquet")
	filter(t, 0, "run --index idx --out out --url-column page --time-column seen a.csv")
	Write(t, ".", "verdicts.parquet", Read("out/verdicts/a.parquet"))
	Write(t, ".", "notes.parquet", "no table")
	before := Sums(t.Context(), ".")

	for line, cause := range map[string]string{
		"--index part --out ./all.parquet":      "a source of the index",
		"--index idx --out verdicts.parquet":    "not an earlier export",
		"--index idx --out notes.parquet":       "not an earlier export",
		"--index idx --out out/new.parquet":     "a run's folder",
		"--index idx --out a.parquet b.parquet": "one file",
	} {
		_, refusal := filter(t, 2, "index export "+line)
		Says(t, refusal, cause)
	}
	Equal(t, "files", Sums(t.Context(), "."), before)
}
