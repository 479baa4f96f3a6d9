package audit_test

import (
	"encoding/json"
	"strings"
	"testing"

	. "github.com/robotsieve/robotsieve/audit"
	"github.com/robotsieve/robotsieve/internal/counts"
	. "github.com/robotsieve/robotsieve/internal/testutil"
	"github.com/robotsieve/robotsieve/internal/testutil/testbatch"
	"github.com/robotsieve/robotsieve/policy"
	"github.com/robotsieve/robotsieve/robotstxt"
)

const actsOnAll = "signals: [token, tdmrep, usage_header, noai, ai_txt]"

// outsideCounts has two kept rows, which noai refuses, and a dropped one that was not checked.
func outsideCounts() *Counts {
	b := testbatch.Of("https://a.example/", "https://a.example/b", "https://b.example/d")
	kept := &b.Rulings[0]
	kept.Checked = policy.Token | policy.TDMRep | policy.UsageHeader | policy.NoAI
	kept.Refusing |= policy.NoAI
	kept.OtherSignals = "noai"
	kept.Notes |= robotstxt.License
	return counts.OfBatch(b)
}

func outsideSummary(t *testing.T, yaml string) *Summary {
	t.Helper()
	provenance := summaryUnder(t, yaml).Provenance
	provenance.Index.NotesLicenses = true
	return Summarize(outsideCounts(), provenance)
}

func TestSignalsOutsideArePriced(t *testing.T) {
	s := outsideSummary(t, "")
	Equal(t, "signals", s.OtherSignals, []OtherSignal{
		{Name: "tdmrep", Checked: 2, Refused: &Tally{}},
		{Name: "usage_header", Checked: 2, Refused: &Tally{}},
		{Name: "noai", Checked: 2, Refused: &Tally{Rows: 2, Kept: 2, Tokens: 20}},
		{Name: "ai_txt"},
	})
	Equal(t, "not evaluated", s.Provenance.NotEvaluated, []string{"ai.txt files", "RSL licences"})
	lacks(t, string(Must(json.Marshal(s.WhatIf))), "ai_txt")
	lacks(t, strings.Join(append(s.Warnings, s.Sentences...), "\n"), "TDMRep")

	Says(t, wordsOf(pageOf(t, s)),
		"meta tag The policy does not act on it. 2 66.7% 2 20 tokens of text",
		"ai.txt file The policy does not act on it. Not checked Not known Not known")
}

func TestUncheckedSignalsAreNotHonoured(t *testing.T) {
	s := summaryUnder(t, actsOnAll)
	Equal(t, "protocols", s.AIAct.Protocols, []string{ProtocolOf("token")})
	Equal(t, "not evaluated", len(s.Provenance.NotEvaluated), 5)
	for _, said := range []string{strings.Join(s.Sentences, " "), openingOf(t, s)} {
		Says(t, said, "No row was checked for TDMRep, usage headers, noai or ai.txt",
			"index add --pages", "filter fetch --from wayback,live")
	}

	s = outsideSummary(t, "signals: [noai]")
	Equal(t, "protocols", s.AIAct.Protocols, []string{ProtocolOf("noai") + ", checked for 2 of 3 rows (66.7%)"})
	headline := strings.Join(s.Sentences, " ")
	Says(t, headline, "Only 2 of 3 rows (66.7%) could be checked for noai", "index add --pages")
	lacks(t, headline, "filter fetch")
}

// TDMRep counts as checked once either of its sources was seen.
func TestHalfCheckedTDMRepIsSaid(t *testing.T) {
	provenance := summaryUnder(t, "signals: [tdmrep]").Provenance
	b := testbatch.Of("https://a.example/")
	b.Rulings[0].Checked = policy.TDMRep
	headline := strings.Join(Summarize(counts.OfBatch(b), provenance).Sentences, " ")
	Says(t, headline, "No row was checked for TDMRep in the page itself", "index add --pages")
	lacks(t, headline, "filter fetch")

	b.Rulings[0].Checked |= policy.UsageHeader | policy.NoAI
	lacks(t, strings.Join(Summarize(counts.OfBatch(b), provenance).Sentences, " "), "TDMRep")

	provenance.NoTDMRepFiles = true
	s := Summarize(counts.OfBatch(b), provenance)
	Says(t, strings.Join(s.Sentences, " "), "in its site’s tdmrep.json", "filter fetch --from wayback,live")
	Equal(t, "not evaluated", s.Provenance.NotEvaluated, []string{"TDMRep files", "ai.txt files", "RSL licences"})
}

func TestLicenseLinesAreCountedOrSaidNotToBe(t *testing.T) {
	s := outsideSummary(t, "")
	Equal(t, "rows", s.LicenseRows, new(int64(2)))
	Equal(t, "failed opt-outs", RowCounts(s.FailedOptOuts.Kinds), map[string]int64{"near_miss": 2})
	Says(t, wordsOf(pageOf(t, s)), "For 2 rows the site’s robots.txt points to one")

	s.Provenance.Index.NotesLicenses = false
	s = Summarize(outsideCounts(), s.Provenance)
	Equal(t, "rows, with an index that lacks the note", s.LicenseRows, nil)
	Says(t, wordsOf(pageOf(t, s)), "did not count the rows that have one")
}

func TestForgedChecksAreFound(t *testing.T) {
	s := outsideSummary(t, actsOnAll)
	Equal(t, "as it was", s.Unfounded(nil), nil)

	s.OtherSignals[3].Checked = 3
	s.AIAct.Protocols = append(s.AIAct.Protocols, ProtocolOf("ai_txt"))
	Equal(t, "against itself", s.Unfounded(nil), []string{"ai_act.protocols_honoured", "other_signals"})

	s = outsideSummary(t, actsOnAll)
	*s.LicenseRows = 0
	Equal(t, "against the rows", s.Unfounded(outsideCounts()), []string{"rows_with_license_line"})
}

// Deciding an earlier release's run again can find refusals that it did not look for, as in a WARC corpus.
func TestEarlierRunsAreHeldToWhatTheyCounted(t *testing.T) {
	counted := counts.OfBatch(testbatch.Of("https://a.example/", "https://a.example/b", "https://b.example/d"))
	delete(counted.Tables, ByChecked)
	delete(counted.Tables, ByOthers)
	delete(counted.Tables, ByEvidence)
	s := Summarize(counted, Provenance{Policy: PolicyInfo{Evaluated: []string{"token", "vendors"}}})
	Equal(t, "noai", s.OtherSignals[2], OtherSignal{Name: "noai"})
	Equal(t, "unfounded", s.Unfounded(outsideCounts()), nil)
}

func TestPageTellsOfUnwrappedArchives(t *testing.T) {
	s := summaryUnder(t, "")
	lacks(t, openingOf(t, s), "Wayback")
	s.Provenance.Policy.Text = "unwrap_archives: true\n"
	Says(t, openingOf(t, s), "Wayback Machine is also judged as the page itself")
}

func TestHeadlineNamesOnlySourcesNotYetAsked(t *testing.T) {
	s := summaryUnder(t, "signals: [ai_txt]")
	s.Provenance.Fetch.Asked = []string{"cc", "wayback"}
	Says(t, strings.Join(s.Headline(), " "), "No row was checked for ai.txt (see “filter fetch --from live”).")

	s.Provenance.Fetch.Asked = []string{"wayback", "live"}
	Says(t, strings.Join(s.Headline(), " "), "No row was checked for ai.txt.")
}
