package audit_test

import (
	"encoding/json"
	"testing"

	. "github.com/robotsieve/robotsieve/audit"
	. "github.com/robotsieve/robotsieve/internal/testutil"
	"github.com/robotsieve/robotsieve/robotsindex"
)

func withSources(s *Summary) *Summary {
	const first, last = "2026-11-01T00:00:00Z", "2026-11-30T00:00:00Z"
	s.Provenance.Index.First = first
	s.Provenance.Index.Last = last
	s.Provenance.EvidenceSources = []robotsindex.SourceSummary{
		{Kind: robotsindex.CrawlSource, Name: "CC-MAIN-2026-45", Files: 2, Captures: 7, First: first, Last: last},
		{Kind: robotsindex.FileSource, Name: "s3://private/own.jsonl", Captures: 1, First: last, Last: last},
		{Kind: robotsindex.OtherSources, Files: 3, Captures: 4, First: first, Last: last, DatesAreBounds: true},
	}
	return s
}

func TestDisclosureSaysWhatWasHonoured(t *testing.T) {
	s := summaryUnder(t, "signals: [token, vendors, noai]\nvendors: [GPTBot]\ntime: latest\nas_of: 2026-11-30")
	text := withSources(s).Disclosure()
	Says(t, text, "was filtered", "`__usage_ai-training`", "(`GPTBot`)", "up to 30 November 2026",
		"removed 1 of 2 rows (50.0%)", "from 1 November 2026 to 30 November 2026",
		"`CC-MAIN-2026-45` (7 captures), `own.jsonl` (1 capture) and 3 other sources", "No row was checked for noai.")
	lacks(t, text, "“noai” mark", "private", "filter fetch", "index add")
}

func TestDisclosureClaimsNothingUnchecked(t *testing.T) {
	for want, change := range map[string]func(*Summary){
		"Nothing was removed":             func(s *Summary) { s.Provenance.Wrote = nil },
		"Overrides keep 1 row":            func(s *Summary) { s.Overrides.KeptOptOuts = new(int64(1)) },
		"A budget ended":                  func(s *Summary) { s.Provenance.Fetch.BudgetEnded = true },
		"evidence of 2 rows failed":       func(s *Summary) { s.Provenance.Fetch.FailedRows = 2 },
		"1 line could not be read":        func(s *Summary) { s.Rows.Rejected = 1 },
		"an opt-out was set aside":        func(s *Summary) { s.Coverage.Expired = 1 },
		"No evidence is needed for 1 of":  func(s *Summary) { s.Coverage.Grades = &Grades{NotNeeded: 1, Fresh: 1} },
		"keeps 5 rows without evidence":   func(s *Summary) { s.Tables[ByEvidence]["no_evidence"] = Tally{Kept: 5} },
		"not an opt-out that was found":   func(s *Summary) { s.Tables[ByDecider]["unknown"] = Tally{Dropped: 1} },
		"No row was checked for opt-outs": func(s *Summary) { s.Total = Tally{} },
	} {
		s := summaryUnder(t, "")
		lacks(t, s.Disclosure(), want)
		change(s)
		Says(t, s.Disclosure(), want)
	}
}

func TestDisclosureKeepsTextAsText(t *testing.T) {
	for name, want := range map[string]string{
		"[a](b) <i>":  "`[a](b) <i>`",
		"`<i>`` x`":   "``` `<i>`` x` ```",
		"a\n\n# head": "`a\\n\\n# head`",
	} {
		s := summaryUnder(t, "")
		s.Provenance.Policy.Name = name
		Says(t, s.Disclosure(), "the policy "+want+".")
	}
}

// verify renders both again from summary.json, in which text that is not UTF-8 has changed.
func TestPageAndDisclosureFollowFromTheStoredSummary(t *testing.T) {
	s := withSources(summaryUnder(t, ""))
	s.Provenance.Policy.Name = "caf\xe9\xe9"
	s.Groups["lang"] = Table{"\xff": s.Total}

	var stored Summary
	Check(t, json.Unmarshal(Must(json.Marshal(s)), &stored))
	Equal(t, "page", pageOf(t, &stored), pageOf(t, s))
	Equal(t, "disclosure", stored.Disclosure(), s.Disclosure())
}
