package main

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"testing"

	. "github.com/robotsieve/robotsieve/internal/testutil"
)

type siteResult struct {
	Rows, Kept, Dropped int
	Warnings            []string
	Pages               []sitePage
}

func askSite(t *testing.T, args string) (result siteResult) {
	t.Helper()
	stdout, _ := filter(t, 0, "site --json "+args)
	Check(t, json.Unmarshal([]byte(stdout), &result))
	Equal(t, "pages", len(result.Pages), result.Rows)
	return result
}

func (r siteResult) column(name string) string {
	var cells []string
	for _, page := range r.Pages {
		cells = append(cells, string(page[name]))
	}
	return strings.Join(cells, ",")
}

func TestSiteMatchesWholeLabels(t *testing.T) {
	inExample(t)
	Write(t, "", "pages.csv", `url
https://example.org/
https://notexample.org/
https://example.org.evil.example/example.org
HTTP://A.B.Example.ORG.:8080/x
https://example.org@other.example/
example.org/no-scheme
https://bücher.example/
https://xn--bcher-kva.example/
http://10.0.0.1/
`)
	filter(t, 0, "run --index idx --assume-time 2026-11-20 --out out pages.csv")
	for domain, rows := range map[string]string{
		"example.org":                   "0,3,5",
		"EXAMPLE.org.":                  "0,3,5",
		"*.example.org":                 "0,3,5",
		"<https://example.org:1/a?b#c>": "0,3,5",
		"b.example.org/page":            "3",
		"BÜCHER.example":                "6,7",
		"10.0.0.1":                      "8",
		"0.0.1":                         "",
		"ample.org":                     "",
	} {
		Equal(t, domain, askSite(t, "out "+domain).column("row"), rows)
	}
	for _, domain := range []string{"a.org,b.org", ".", "a..org", "https://"} {
		filter(t, exitUsage, "site out "+domain)
	}
}

func TestSiteIsTheSameFromEveryKindOfRun(t *testing.T) {
	inExample(t)
	Write(t, "corpus", "part-2.csv", "url,date\nhttps://a.example/,\n"+ferryPage+",2026-11-20\n"+ferryPage+",\n")
	filter(t, 0, "run --index idx --policy draft --out plain corpus")
	filter(t, 0, "run --index idx --policy draft --out annotated --write annotated corpus")
	filter(t, 0, "run --index idx --policy draft --out both --write annotated,verdicts corpus")
	want := askSite(t, "plain example")
	Equal(t, "counts", [3]int{want.Rows, want.Kept, want.Dropped}, [3]int{17, 11, 6})

	Check(t, os.Rename("corpus", "moved"))
	for _, args := range []string{"annotated", "both", "plain --input moved"} {
		Equal(t, args, askSite(t, args+" example").Pages, want.Pages)
	}

	Check(t, os.Remove("moved/part-2.csv"))
	old := askSite(t, "formats/run-1 --input moved example")
	for _, name := range []string{"file", "row", "url", "time", "robots_keep", "robots_rule"} {
		Equal(t, name, old.column(name), siteResult{Pages: want.Pages[:14]}.column(name))
	}
}

func TestSiteWithSeveralURLs(t *testing.T) {
	inExample(t)
	Write(t, "", "pages.jsonl", `{"url":"https://a.example/","images":["https://b.example/1","`+ferryPage+`"]}
not a row
{"url":null,"images":[]}
{"url":null,"images":["https://b.example/2"]}
`)
	filter(t, 0, "run --index idx --assume-time 2026-11-20 --url-column url --url-column images --skip-bad "+
		"--out out pages.jsonl")
	got := askSite(t, "out b.example")
	Equal(t, "rows", got.column("row"), "0,2")
	Equal(t, "URLs", got.column("url"), "https://b.example/1,https://b.example/2")
	Equal(t, "other URLs", got.column("other_urls"), "https://a.example/ "+ferryPage+",")
	Equal(t, "kept", got.column("robots_keep"), "false,true")
	Says(t, strings.Join(got.Warnings, "\n"), "1 line that the run set aside", "read in 1 row", "1 row with several")
}

func TestSiteWritesFiles(t *testing.T) {
	inExample(t)
	Write(t, "", "=a.csv", "url,date\n=cmd@news.example/,\n"+ferryPage+",2026-11-20\n")
	filter(t, 0, "run --index idx --out out =a.csv")
	filter(t, 0, "site out news.example --out site.csv")
	Says(t, Read("site.csv"), "file,row,url,time,other_urls,robots_keep,", "\n'=a.csv,0,'=cmd@news.example/,,,true,")
	filter(t, 0, "site out news.example --out site.parquet")
	Says(t, showFile(t, "site.parquet"), "robots_keep:BOOLEAN",
		`"=a.csv" | 1 | "`+ferryPage+`" | 2026-11-20T23:59:59Z | null | false | "disallow"`)

	for _, name := range []string{"out/site.csv", "=a.csv", "site.xlsx"} {
		filter(t, exitUsage, "site out news.example --out "+name)
	}
}

// Files that are searched at once have more rows than may wait for their turn.
func TestSiteKeepsTheOrder(t *testing.T) {
	inExample(t)
	const rows = 3000
	for _, name := range []string{"a.txt", "b.txt", "c.txt"} {
		Write(t, "many", name, strings.Repeat(ferryPage+"\n", rows))
	}
	filter(t, 0, "run --index idx --assume-time 2026-11-20 --out out many")
	filter(t, 0, "site --workers 3 --out site.csv out news.example")
	lines := strings.Split(strings.TrimSpace(Read("site.csv")), "\n")[1:]
	Equal(t, "rows", len(lines), 3*rows)
	for i, line := range lines {
		Says(t, line, fmt.Sprintf("%c.txt,%d,", 'a'+i/rows, i%rows))
	}
}

// The domain is in no row, so each of these would otherwise be told that the corpus has none of its pages.
func TestSiteNeverAnswersOnMissingEvidence(t *testing.T) {
	remove := func(name string) func(*testing.T) { return func(t *testing.T) { Check(t, os.Remove(name)) } }
	change := func(name string) func(*testing.T) {
		return func(t *testing.T) { Write(t, "", name, strings.Replace(Read(name), "o", "0", 1)) }
	}
	for _, c := range []struct {
		flags string
		spoil func(*testing.T)
		says  string
	}{
		{"", remove("corpus/part-1.jsonl"), "--input"},
		{"", change("corpus/part-1.jsonl"), "has changed"},
		{"", remove("out/verdicts/part-1.parquet"), "verdicts/part-1.parquet"},
		{"", change("out/verdicts/part-1.parquet"), "has changed"},
		{"", remove("out/manifest.json"), "not whole"},
		{"--write annotated", change("out/annotated/part-1.jsonl"), "has changed"},
		{"--write kept", func(*testing.T) {}, "neither verdicts nor annotated"},
		{"--url-column id --skip-bad --max-unknown 1", func(*testing.T) {}, "none of its rows has a URL"},
	} {
		t.Run(c.says, func(t *testing.T) {
			inExample(t)
			filter(t, 0, "run --index idx --out out corpus "+c.flags)
			c.spoil(t)
			stdout, stderr := filter(t, exitFailed, "site out absent.example --out site.csv")
			Equal(t, "the answer", stdout, "")
			Says(t, stderr, c.says)
			_, err := os.Stat("site.csv")
			Equal(t, "no file is written", os.IsNotExist(err), true)
		})
	}
}
