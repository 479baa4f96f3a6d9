package audit_test

import (
	"cmp"
	"html"
	"regexp"
	"strconv"
	"strings"
	"testing"

	. "github.com/robotsieve/robotsieve/audit"
	"github.com/robotsieve/robotsieve/internal/counts"
	. "github.com/robotsieve/robotsieve/internal/testutil"
	"github.com/robotsieve/robotsieve/internal/testutil/testbatch"
	"github.com/robotsieve/robotsieve/policy"
)

var markup = regexp.MustCompile(`(?s)<style>.*?</style>|<script>.*?</script>|<pre>.*?</pre>|<[^>]*>`)

func policyOf(t *testing.T, yaml string) *policy.Policy {
	return Must(policy.Loader{}.Parse(t.Context(), "mine", []byte(cmp.Or(yaml, "extends: draft"))))
}

func pageOf(t *testing.T, s *Summary) string {
	t.Helper()
	var page strings.Builder
	Check(t, s.WritePage(&page))
	return page.String()
}

// wordsOf is what a reader sees, but for the policy's own text.
func wordsOf(page string) string {
	return strings.Join(strings.Fields(html.UnescapeString(markup.ReplaceAllString(page, " "))), " ")
}

func openingOf(t *testing.T, s *Summary) string {
	t.Helper()
	opening, _, _ := strings.Cut(pageOf(t, s), "<h2")
	return wordsOf(opening)
}

func lacks(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if strings.Contains(text, part) {
			t.Errorf("want no %q in: %.3000s", part, text)
		}
	}
}

// summaryUnder has one kept and one dropped row.
func summaryUnder(t *testing.T, yaml string) *Summary {
	t.Helper()
	p := policyOf(t, yaml)
	counted := counts.OfBatch(testbatch.Of("https://a.example/", "https://a.example/d"))
	return Summarize(counted, Provenance{
		Wrote: []string{"kept"},
		Policy: PolicyInfo{
			Name:      p.Name(),
			Text:      p.Text(),
			Signals:   p.Signals().Names(),
			Evaluated: p.Evaluated().Names(),
		},
	})
}

func TestPagePutsEveryPolicyKeyIntoWords(t *testing.T) {
	cases := map[string]struct{ yaml, want string }{
		"signals":            {"signals: [content_usage]", "refuses it by: a Content-Usage line"},
		"vendors":            {"signals: [vendors]\nvendors: [A, B]", "crawler by name: A, B"},
		"crawlers":           {"signals: [crawlers]\ncrawlers: [C]", "with all crawlers: C"},
		"agent":              {"agent: Mine", "the crawler “Mine”"},
		"own_tokens":         {"own_tokens: [Mine]", "Rules addressed to Mine"},
		"time":               {"time: either", "or stands in the site’s latest capture"},
		"as_of":              {"time: latest\nas_of: 2026-11-30", "up to 30 November 2026"},
		"max_age":            {"max_age: 30d", "more than 30 days old"},
		"lookahead":          {"lookahead: 1h", "up to 1 hour after"},
		"blocked_answers":    {"blocked_answers: failure", "its earlier refusal stands"},
		"fallback":           {"fallback: [scheme, www]", "under http or https, or with or without “www.”"},
		"on_none":            {"on_none: drop", "dropped if its site says nothing"},
		"on_unknown":         {"on_unknown: drop", "dropped if there is no usable capture"},
		"on_contested":       {"on_contested: drop", "disagree"},
		"require_allow_rule": {"require_allow_rule: true", "expressly allows"},
	}

	defaults := summaryUnder(t, "")
	settings := policyOf(t, "").Settings()
	for _, setting := range settings {
		c, ok := cases[setting.Key]
		if !ok {
			t.Fatalf("the key %s needs words in page_opening.html, and a case here", setting.Key)
		}
		Says(t, openingOf(t, summaryUnder(t, c.yaml)), c.want)
		lacks(t, openingOf(t, defaults), c.want)
	}
	Equal(t, "keys", len(settings), len(cases))
}

func TestPageShowsNoRawKeys(t *testing.T) {
	s := summaryUnder(t, "")
	s.Warnings = nil
	add := func(table string, keys ...string) {
		for _, key := range keys {
			s.Tables[table][key] = Tally{Rows: 2, Kept: 1, Dropped: 1}
		}
	}
	add("reason", "no_rule_matched", "no_robots_file", "no_capture", "no_earlier_capture", "unreachable",
		"too_old", "invalid_url", "invalid_time")
	add("decided_by", "own_token:A", "vendor:B", "crawler:*", "no_allow_rule", "content_usage", "content_signal")
	add("month", "(none)")
	delete(s.Tables["decided_by"], "(none)")

	words, _, _ := strings.Cut(wordsOf(pageOf(t, s)), "How to check this report")
	words = strings.ReplaceAll(words, "__usage_ai-training", "")
	lacks(t, words, "_", "(none)", "vendor:", "unreachable", "retrieval", "ZgotmplZ")
	Says(t, words, "a rule that applies to B", "applies to all crawlers", "Date not known")
}

func TestPageTakesASignalsWordsFromItsEntry(t *testing.T) {
	for _, signal := range policy.AllSignals() {
		s := summaryUnder(t, "crawlers: [C]\nsignals: "+signal.Name)
		Equal(t, signal.Name+" has words", signal.Plain != "", true)
		Says(t, openingOf(t, s), "refuses it by: "+signal.Plain)
	}
}

func TestPageNeverShowsThinEvidenceAsClean(t *testing.T) {
	for _, c := range []struct {
		grades *Grades
		want   string
	}{
		{&Grades{Fresh: 95, None: 5}, `class="finding"`},
		{&Grades{Fresh: 94, None: 6}, "The evidence is thin"},
		{&Grades{Fresh: 94, Stale: 6}, "The evidence is thin"},
		{&Grades{None: 100}, "There is no evidence"},
		{nil, "did not count the evidence by month"},
	} {
		s := summaryUnder(t, "")
		s.Total.Rows = 100
		s.Coverage.Grades = c.grades
		s.Coverage.ByMonth = nil

		page := pageOf(t, s)
		Says(t, page, c.want)
		Equal(t, "the frame with "+c.want, strings.Contains(page, `class="finding thin"`), c.want != `class="finding"`)
	}

	Says(t, openingOf(t, Summarize(&Counts{}, Provenance{})), "Nothing was checked")
}

func TestPageOfARunThatRemovedNothing(t *testing.T) {
	s := summaryUnder(t, "")
	lacks(t, wordsOf(pageOf(t, s)), "would drop,", "Would drop", "Nothing was removed")

	s.Provenance.Wrote = []string{"verdicts"}
	words := wordsOf(pageOf(t, s))
	Says(t, words, "Nothing was removed", "What the policy would drop")
	lacks(t, words, "was dropped", "were dropped", "Dropped", "was kept")
}

func TestPageTellsOfOverrides(t *testing.T) {
	s := summaryUnder(t, "")
	lacks(t, strings.ToLower(openingOf(t, s)), "overrid")

	s.Overrides = Overrides{Entries: 1200, Unmatched: 1100, KeptOptOuts: new(int64(1))}
	Says(t, openingOf(t, s), "Overrides keep 1 row", "There are 1,200", "1,100 of 1,200 overrides matched no row")
}

func TestPageKeepsTextAsText(t *testing.T) {
	const text = "<i>\u202e"
	s := summaryUnder(t, "signals: [vendors]\nvendors: [<i>]\nagent: <i>\nown_tokens: [<i>]")
	s.Provenance.Policy.Name = text
	s.Provenance.Inputs = []Input{{Path: text, Source: text}}
	s.Warnings = []string{text}
	s.Groups[text] = Table{text: {Rows: 1}}
	s.Tables["decided_by"]["vendor:"+text] = Tally{Rows: 1, Dropped: 1}

	page := pageOf(t, s)
	Says(t, page, `&lt;i&gt;\u202e`)
	lacks(t, page, "<i>", "\u202e")
}

func TestChartsTooLongForThePage(t *testing.T) {
	months := Table{}
	for year := 1800; year < 2000; year++ {
		months[strconv.Itoa(year)+"-01"] = Tally{Rows: 1, Kept: 1}
	}
	s := summaryUnder(t, "")
	s.Tables["month"] = months
	s.Groups["lang"] = months

	words := wordsOf(pageOf(t, s))
	Says(t, words, "by the year of collection", "by the column “lang”")
	Equal(t, "rows that sum up the rest", strings.Count(words, "161 others"), 2)
}

func TestPageSaysThatRulesAllowKeptRowsOnlyIfNoneRefuses(t *testing.T) {
	const allows = "A rule expressly allows the page"
	s := summaryUnder(t, "")
	s.Tables["reason"]["rule"] = Tally{Rows: 1, Kept: 1}
	s.Tables["preference"]["disallow"] = Tally{Rows: 1, Dropped: 1}
	Says(t, wordsOf(pageOf(t, s)), allows)

	s.Tables["preference"]["disallow"] = Tally{Rows: 1, Kept: 1}
	words := wordsOf(pageOf(t, s))
	Says(t, words, "or refuses it and was not acted on")
	lacks(t, words, allows)
}
