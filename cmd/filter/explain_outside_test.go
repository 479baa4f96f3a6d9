package main

import (
	"strings"
	"testing"

	. "github.com/robotsieve/robotsieve/internal/testutil"
	"github.com/robotsieve/robotsieve/internal/testutil/synth"
)

func TestExplainShowsTheSignalsOutsideRobotsTxt(t *testing.T) {
	t.Chdir(t.TempDir())
	record := func(path, rest string) string {
		return synth.WARCRecord("https://a.example"+path, crawledAt, "", "HTTP/1.1 200 OK\r\n"+rest)
	}
	Write(t, "", "crawl.warc", record("/robots.txt", "\r\nUser-agent: *\nAllow: /\n")+
		record("/ai.txt", "\r\nUser-agent: *\nDisallow: /no\n")+
		record("/meta", "Content-Type: text/html\r\n\r\n<head><meta name=robots content=noai></head>"))
	filter(t, 0, "index add --index idx --pages crawl.warc")

	const explain = "explain --index idx --policy strict --at 2025-01-02T01:00:00Z "
	stdout, _ := filter(t, 0, explain+"https://a.example/meta")
	Says(t, stdout, "noai refuses this page in the meta tag", `meta tag: <meta name="robots" content="noai">`,
		"crawl.warc, offset 359", "not checked: /.well-known/tdmrep.json")

	stdout, _ = filter(t, 0, explain+"https://a.example/no")
	Says(t, stdout, "ai.txt, line 2: Disallow: /no", "not checked")
	Equal(t, "a line of robots.txt is marked", strings.Contains(stdout, ">     2"), false)

	stdout, _ = filter(t, 0, explain+"--json https://b.example/")
	Says(t, stdout, `"says": "not_checked"`, "not checked: tdmrep, usage_header, noai, ai_txt")
}
