package main

import (
	"archive/zip"
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	. "github.com/robotsieve/robotsieve/internal/testutil"
	"github.com/robotsieve/robotsieve/internal/testutil/synth"
	"github.com/robotsieve/robotsieve/internal/testutil/waybackfake"
	"github.com/robotsieve/robotsieve/robotsindex"
)

const (
	reservingTDMRep = `[{"location": "/", "tdm-reservation": 1}]`
	refusingAITxt   = "User-Agent: *\nDisallow: /\n"
	siteFilePolicy  = "signals: [tdmrep, ai_txt]\n"
)

var siteFileBodies = map[robotsindex.SiteFile]string{
	robotsindex.TDMRep: reservingTDMRep,
	robotsindex.AITxt:  refusingAITxt,
}

// holdsSiteFiles checks that both of an origin's site files are in effect, now, as in siteFileBodies.
func holdsSiteFiles(t *testing.T, dir, origin string) {
	t.Helper()
	index := Must(robotsindex.Open(t.Context(), dir))
	defer index.Close()
	h := index.NewHistory(false)
	defer h.Release()

	for file, want := range siteFileBodies {
		var c robotsindex.Capture
		found := h.LoadFile(robotsindex.NewOrigin(origin), file) && h.InEffect(1<<39, &c)
		Equal(t, dir+" has "+file.Path(), found && index.MayHave(file), true)
		Equal(t, dir+": "+file.Path(), string(h.Body(&c)), want)
	}
}

func writeSiteFileSources(t *testing.T) {
	t.Helper()
	var warc, table, domains string
	arc := "filedesc://a.arc 0.0.0.0 20261110060000 text/plain 2\n1\n\n"
	for file, body := range siteFileBodies {
		url := siteURL(0) + file.Path()
		answer := "HTTP/1.1 200 OK\r\n\r\n" + body
		warc += synth.WARCRecord(url, capturedAt.Unix(), "", answer)
		arc += fmt.Sprintf("%s 0.0.0.0 20261110060000 text/plain %d\n%s\n", url, len(answer), answer)
		table += string(Must(json.Marshal(map[string]string{"url": url, "body": body}))) + "\n"
		domains += string(Must(json.Marshal(map[string]string{"domain": url, "content": body}))) + "\n"
		Write(t, "hosts", "site0.example"+file.Path(), body)
	}
	Write(t, "", "a.warc", warc)
	Write(t, "", "a.arc", arc)
	Write(t, "", "a.jsonl", table)
	Write(t, "", "domains.jsonl", domains)

	Write(t, "hosts", "site0.example/.well-known/security.txt", "not a capture")
	Write(t, "hosts", ".trash/site1.example/.well-known/tdmrep.json", reservingTDMRep)
	Write(t, "hosts", "notes/.well-known/tdmrep.json", reservingTDMRep)

	var wacz bytes.Buffer
	archive := zip.NewWriter(&wacz)
	Must(io.WriteString(Must(archive.CreateHeader(&zip.FileHeader{Name: "archive/a.warc"})), warc))
	Check(t, archive.Close())
	Write(t, "", "a.wacz", wacz.Bytes())
}

func TestSiteFilesFromEverySource(t *testing.T) {
	inCorpus(t)
	writeSiteFileSources(t)
	for i, source := range []string{"a.warc", "a.arc", "a.wacz", "a.jsonl", "domains.jsonl", "hosts", "hosts/*"} {
		dir := fmt.Sprint("idx", i)
		filter(t, 0, "index add --fetched-at 2026-11-10 --only-origins-of corpus --index "+dir+" "+source)
		holdsSiteFiles(t, dir, siteURL(0))
	}

	Write(t, "", "p.yaml", siteFilePolicy)
	stdout, _ := filter(t, 0, "run --robots hosts --fetched-at 2026-11-10 --policy p.yaml --out out corpus")
	Says(t, stdout, "Dropped     1 ")

	_, stderr := filter(t, 1, "index add --index idx hosts")
	Says(t, stderr, "site0.example/.well-known/tdmrep.json", "--fetched-at")

	filter(t, 0, "index add --index idx --fetched-at 2026-11-01 hosts")
	filter(t, 0, "index add --index idx a.warc")
	filter(t, 0, "index compact --index idx")
	filter(t, 0, "index export --index idx --out all.parquet")
	filter(t, 0, "index add --index again all.parquet")
	for _, dir := range []string{"idx", "again"} {
		holdsSiteFiles(t, dir, siteURL(0))
		stdout, _ = filter(t, 0, "index info --index "+dir)
		Says(t, stdout, "Site files  3 captures of tdmrep.json and 3 of ai.txt\n")
	}
}

func TestWaybackFetchesSiteFilesPastBrokenOnes(t *testing.T) {
	inCorpus(t)
	Write(t, "", "p.yaml", siteFilePolicy)
	archive, flags := startWayback(t)
	for file, body := range siteFileBodies {
		url := siteURL(0) + file.Path()
		archive.Captures = append(archive.Captures,
			waybackfake.Capture{URL: url, Time: capturedAt, Body: body},
			waybackfake.Capture{URL: url, Time: capturedAt.Add(48 * time.Hour), Body: `{"error": "try later"}`},
		)
	}
	line := "fetch --from wayback --index idx corpus" + flags
	Equal(t, "captures under draft", fetchJSON(t, 0, line+"--policy draft").Captures, sitesInAll)

	line += "--policy p.yaml"
	const queryAndReplays = 4
	Equal(t, "estimate", fetchJSON(t, 0, line+" --dry-run").Requests, 2*sitesInAll*queryAndReplays)
	result := fetchJSON(t, 0, line)
	Equal(t, "captures", result.Captures, 4)
	Equal(t, "warnings", len(result.Warnings), 0)
	holdsSiteFiles(t, "idx", siteURL(0))
	Equal(t, "requests of another", fetchJSON(t, 0, line).Requests, 0)
}

func TestLiveFetchesTheSiteFilesThatAreLacking(t *testing.T) {
	t.Chdir(t.TempDir())
	var requests atomic.Int64
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		requests.Add(1)
		for file, body := range siteFileBodies {
			if r.URL.Path == file.Path() {
				_, _ = io.WriteString(w, body)
			}
		}
	}))
	defer site.Close()
	Write(t, "", "a.jsonl", rowOf(site.URL+"/page"))
	Write(t, "", "robots.yaml", "time: latest\n")
	Write(t, "", "all.yaml", "time: latest\n"+siteFilePolicy)

	const line = "fetch --from live --index idx a.jsonl --policy "
	Equal(t, "refused", fetchJSON(t, 0, line+"all.yaml").Skipped[0].Files, 3)
	Equal(t, "requests to a private address", requests.Load(), 0)

	fetchJSON(t, 0, line+"robots.yaml --allow-private")
	Equal(t, "requests for robots.txt", requests.Load(), 1)
	fetchJSON(t, 0, line+"all.yaml --allow-private")
	Equal(t, "requests for all", requests.Load(), 3)
	holdsSiteFiles(t, "idx", site.URL)

	// The captures alone, without the memory of what was asked, are enough.
	filter(t, 0, "index export --index idx --out all.parquet")
	filter(t, 0, "index add --index again all.parquet")
	fetchJSON(t, 0, strings.Replace(line, "idx", "again", 1)+"all.yaml --allow-private")
	Equal(t, "requests with good evidence", requests.Load(), 3)
}

// A site file that is fetched after the newest robots.txt must still judge the rows.
func TestRunFetchesSiteFilesNewerThanAnyRobots(t *testing.T) {
	t.Chdir(t.TempDir())
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != robotsindex.AITxt.Path() {
			http.NotFound(w, r)
			return
		}
		_, _ = io.WriteString(w, refusingAITxt)
	}))
	defer site.Close()
	Write(t, "", "a.jsonl", rowOf(site.URL+"/page"))
	Write(t, "", "robots.jsonl", `{"url": "`+site.URL+`/robots.txt", "status": 404, "body": ""}`)
	Write(t, "", "p.yaml", "time: latest\n"+siteFilePolicy)

	yesterday := time.Now().AddDate(0, 0, -1).UTC().Format(time.DateOnly)
	filter(t, 0, "index add --index idx robots.jsonl --fetched-at "+yesterday)
	stdout, _ := filter(t, 0, "run --fetch=live --allow-private --index idx --policy p.yaml --out out a.jsonl")
	Says(t, stdout, "2 captures, 2 requests", "Dropped     1 ", "ai_txt 1")
}

func TestCommonCrawlAloneWarnsOfSiteFiles(t *testing.T) {
	inCorpus(t)
	Write(t, "", "p.yaml", siteFilePolicy)
	const list = `[{"id": "CC-MAIN-2026-47", "from": "2026-11-09T00:00:00", "to": "2026-11-22T00:00:00"}]`
	crawls := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_, _ = io.WriteString(w, list)
	}))
	defer crawls.Close()

	line := "fetch --dry-run --index idx corpus --cc-base " + crawls.URL + " --cc-collinfo " + crawls.URL + "/list.json"
	draft := fetchJSON(t, 0, line+" --policy draft")
	Equal(t, "warnings for a policy without site files", len(draft.Warnings), 0)
	Equal(t, "the cost under the default policy", fetchJSON(t, 0, line).Work, draft.Work)
	stdout, _ := filter(t, 0, line+" --policy p.yaml")
	Says(t, stdout, "tdmrep and ai_txt stay unchecked", "--from cc,wayback, or")
}
