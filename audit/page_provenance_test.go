package audit_test

import (
	"strings"
	"testing"
	"time"

	. "github.com/robotsieve/robotsieve/audit"
	. "github.com/robotsieve/robotsieve/internal/testutil"
)

func TestPageNamesTheSourcesOfEvidence(t *testing.T) {
	Says(t, wordsOf(pageOf(t, withSources(summaryUnder(t, "")))),
		"CC-MAIN-2026-45 A crawl, in 2 files 7 1 November 2026 to 30 November 2026",
		"s3://private/own.jsonl A file 1 30 November 2026",
		"3 other sources 4 At some time between 1 November 2026 and 30 November 2026")
}

func TestPageSaysWhatAnUpdateChanged(t *testing.T) {
	s := summaryUnder(t, "")
	lacks(t, openingOf(t, s), "What changed")

	earlier := time.Date(2026, 12, 1, 9, 30, 0, 0, time.UTC)
	for want, update := range map[string]Update{
		"the run of 1 December 2026 at 09:30 UTC": {EarlierStartedAt: earlier},
		"earlier manifest: abc":                   {EarlierManifestSHA256: "abc"},
		"2 new, 1 changed, 3 removed":             {NewInputs: 2, ChangedInputs: 1, RemovedInputs: 3},
		"Which verdicts changed was not recorded": {DecidedAgain: true},
		"no row went from keep to drop":           {DecidedAgain: true, RowsCompared: true},
		"for 4 rows, and from drop to keep for 1": {DecidedAgain: true, RowsCompared: true, NowDropped: 4, NowKept: 1},
	} {
		s.Provenance.Update = &update
		Says(t, openingOf(t, s), want)
	}
}

func TestPageNamesEachListOfOverrides(t *testing.T) {
	s := summaryUnder(t, "")
	list := List{Name: "<i>.txt", Action: "drop", SHA256: "abc"}
	s.Overrides = Overrides{Entries: 3, Lists: []ListMatches{{List: list, Entries: 3, Matched: 2}}}
	Says(t, openingOf(t, s), "<i>.txt , a list of what to drop: 2 of 3 overrides matched a row. SHA-256 abc")
}

func TestEveryFigureInTokensSaysIfRowsLackThem(t *testing.T) {
	s := outsideSummary(t, "")
	s.RowsWithTokens = new(int64(3))
	lacks(t, wordsOf(pageOf(t, s)), "counted for only")

	s.RowsWithTokens = new(int64(2))
	s.AIAct.RankedBy = "rows" // as Summarize gives it then
	words := strings.ToLower(wordsOf(pageOf(t, s)))
	Says(t, words, "20 tokens of text, counted for only 2 of 3 rows")
	Equal(t, "notes", strings.Count(words, "counted for only 2 of 3 rows"), strings.Count(words, "tokens of text"))
}
