package site_test

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/robotsieve/robotsieve/internal/site"
	. "github.com/robotsieve/robotsieve/internal/testutil"
	. "github.com/robotsieve/robotsieve/internal/testutil/testjob"
	"github.com/robotsieve/robotsieve/pipeline"
)

func capture(host, day, body string) string {
	return fmt.Sprintf(`{"url":"https://%s/robots.txt","fetched_at":%q,"status":200,"body":%q}`+"\n", host, day, body)
}

func addCaptures(t *testing.T, index string, captures ...string) {
	t.Helper()
	source := Write(t, t.TempDir(), "private/captures.jsonl", strings.Join(captures, ""))
	Must(pipeline.AddToIndex(t.Context(), pipeline.IndexJob{Index: index, Sources: []string{source}}))
}

func runOver(t *testing.T, job pipeline.Job, corpus string) string {
	t.Helper()
	job.Out = t.TempDir()
	job.Inputs = []string{Write(t, t.TempDir(), "private-rival.jsonl", corpus)}
	Must(pipeline.Run(t.Context(), job))
	return job.Out
}

func letterOf(t *testing.T, index string, outs ...string) (string, *site.Answer) {
	t.Helper()
	options := site.Options{Index: index, Write: filepath.Join(t.TempDir(), "letter.html")}
	answer := Must(site.Run(t.Context(), outs, "own.example", options))
	return Read(options.Write), answer
}

const refusal = "User-agent: __usage_ai-training\nDisallow: "

func TestLetterHasNothingOfOtherSites(t *testing.T) {
	job := pipeline.Job{Index: t.TempDir()}
	job.URLColumn = "urls"
	addCaptures(t, job.Index,
		capture("own.example", "2026-11-20", "# <script>\n"+refusal+"/closed"),
		capture("rival.example", "2026-11-21", refusal+"/rival-secret"))
	out := runOver(t, job, `{"urls":["https://rival.example/rival-secret","https://own.example/a"],"date":"2026-12-01"}
{"urls":["https://rival.example/","https://own.example/closed"],"date":"2026-12-01"}`)
	addCaptures(t, job.Index, capture("own.example", "2026-12-20", "# added later"))

	page, _ := letterOf(t, job.Index, out)
	Says(t, page, "https://own.example/a", "was not traced", `class="deciding"><th>3<td>Disallow: /closed`,
		"&lt;script&gt;", "20 November 2026", "captures.jsonl, line 1")
	for _, word := range []string{"rival", "private", "21 Nov", "<script", "added later"} {
		Equal(t, "has "+word, strings.Contains(page, word), false)
	}

	page, answer := letterOf(t, "", out)
	Equal(t, "has rival", strings.Contains(page, "rival"), false)
	Says(t, strings.Join(answer.Warnings, "\n"), "--index")
}

func TestLetterIsBoundedAndHasEachFile(t *testing.T) {
	job := pipeline.Job{Index: t.TempDir()}
	addCaptures(t, job.Index,
		capture("own.example", "2026-11-20", strings.Repeat("# filler\n", 20000)+refusal+"/"),
		capture("late.own.example", "2026-11-20", refusal+"/last"))
	corpus := strings.Repeat(`{"url":"https://own.example/a","date":"2026-12-01"}`+"\n", 5000) +
		`{"url":"https://late.own.example/last","date":"2026-12-01"}`
	page, _ := letterOf(t, job.Index, runOver(t, job, corpus))
	Says(t, page, "5,001 pages", "4,600 further pages", "<th>20002<td>Disallow: /<", "<td>Disallow: /last")
	Equal(t, "small", len(page) < 300<<10, true)
}

func TestSeveralRuns(t *testing.T) {
	job := pipeline.Job{Index: t.TempDir()}
	addCaptures(t, job.Index, capture("own.example", "2026-11-20", refusal+"/closed"))
	first := runOver(t, job, `{"url":"https://own.example/open","date":"2026-12-01"}`)
	job.ColumnPrefix = "x_"
	second := runOver(t, job, `{"url":"https://own.example/closed","date":"2026-12-01"}`)

	var rows strings.Builder
	answer := Must(site.Run(t.Context(), []string{first, second}, "own.example", site.Options{Pages: &rows}))
	Equal(t, "counts", [3]int64{answer.Kept, answer.Dropped, answer.Searched}, [3]int64{1, 1, 2})
	Says(t, rows.String(), `"robots_rule":"Disallow: /closed"`, fmt.Sprintf(`"run":%q`, second))

	page, _ := letterOf(t, job.Index, first, second)
	Says(t, page, "2 collections", "own.example/open", "own.example/closed")
	Equal(t, "citations", strings.Count(page, "Fetched on"), 1)
	Fails(t, ErrorOf(site.Run(t.Context(), []string{first, first}, "own.example", site.Options{})), "same run")
}
