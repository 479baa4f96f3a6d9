package audit

import (
	"encoding/json"
	"html"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/robotsieve/robotsieve/internal/humanize"
)

// Contradicted names the tables of c whose rows the summary gives otherwise. Bytes and tokens are not compared.
func (s *Summary) Contradicted(c *Counts) (names []string) {
	sameRows := func(a, b Tally) bool { return a.Rows == b.Rows && a.Kept == b.Kept && a.Dropped == b.Dropped }
	for name, table := range s.asCounted(c).Tables {
		if !maps.EqualFunc(table, s.Tables[name], sameRows) {
			names = append(names, "tables."+name)
		}
	}
	slices.Sort(names)
	return names
}

// Unfounded names the fields that do not follow from c, which counts the whole run.
// With nil, it names those that do not follow from the summary's own tables.
func (s *Summary) Unfounded(c *Counts) (names []string) {
	if c == nil {
		c = s.storedCounts()
	}
	want := Summarize(s.asCounted(c), s.Provenance)
	want.Coverage.LargestWithout = s.Coverage.LargestWithout
	want.SetLimits(s.limits())
	tokensUncounted := s.Layout == 0 && s.RowsWithTokens == nil
	names = slices.Concat(s.unfoundedEvidence(want), s.unfoundedOutside(want))
	for name, agrees := range map[string]bool{
		"rows":                  want.Rows == s.Rows,
		"total":                 want.Total == s.Total,
		"rows_with_tokens":      tokensUncounted || reflect.DeepEqual(want.RowsWithTokens, s.RowsWithTokens),
		"preference":            maps.Equal(want.Preference, s.Preference),
		"reason":                maps.Equal(want.Reason, s.Reason),
		"tables":                sameOnceStored(want.Tables, s.Tables),
		"groups":                sameOnceStored(want.Groups, s.Groups),
		"vendor_tokens":         maps.Equal(want.VendorTokens, s.VendorTokens),
		"what_if":               reflect.DeepEqual(want.WhatIf, s.WhatIf),
		"coverage":              sameCoverage(want.Coverage, s.Coverage),
		"failed_opt_outs.kinds": maps.Equal(want.FailedOptOuts.Kinds, s.FailedOptOuts.Kinds),
		"dropped_samples":       sameOnceStored(want.Samples, s.Samples),
		"ai_act.first_month":    want.AIAct.FirstMonth == s.AIAct.FirstMonth,
		"ai_act.last_month":     want.AIAct.LastMonth == s.AIAct.LastMonth,
	} {
		if !agrees {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

// unfoundedEvidence is Unfounded for the fields that fillEvidence fills.
func (s *Summary) unfoundedEvidence(want *Summary) (names []string) {
	if s.predatesBases() {
		return nil
	}

	var consulted int64
	for _, rows := range s.Coverage.ByBasis {
		consulted += rows
	}
	grades := s.Coverage.Grades
	graded := s.Total.Rows - grades.None
	sameRows := func(g Grades, t Tally) bool { return g.Rows() == t.Rows }
	for name, agrees := range map[string]bool{
		"coverage.by_basis":       graded-grades.NotNeeded <= consulted && consulted <= graded,
		"coverage.grades":         s.predatesGrades() || *grades == gradesIn(s.Tables[ByEvidence]),
		"coverage.by_month":       maps.EqualFunc(s.Coverage.ByMonth, s.Tables[ByMonth], sameRows),
		"ai_act.coverage":         reflect.DeepEqual(want.AIAct.Coverage, s.AIAct.Coverage),
		"ai_act.months_assumed":   want.AIAct.MonthsAssumed == s.AIAct.MonthsAssumed,
		"overrides.kept_opt_outs": reflect.DeepEqual(want.Overrides.KeptOptOuts, s.Overrides.KeptOptOuts),
		"gates":                   reflect.DeepEqual(want.Gates, s.Gates),
	} {
		if !agrees {
			names = append(names, name)
		}
	}
	return names
}

// unfoundedOutside is Unfounded for what is said of the signals outside robots.txt.
func (s *Summary) unfoundedOutside(want *Summary) (names []string) {
	if s.predatesOutside() && s.OtherSignals == nil {
		return nil
	}

	// The protocols are only counted, since a later release may word them otherwise.
	for name, agrees := range map[string]bool{
		"other_signals":             reflect.DeepEqual(want.OtherSignals, s.OtherSignals),
		"rows_with_license_line":    reflect.DeepEqual(want.LicenseRows, s.LicenseRows),
		"ai_act.protocols_honoured": len(want.AIAct.Protocols) == len(s.AIAct.Protocols),
	} {
		if !agrees {
			names = append(names, name)
		}
	}
	return names
}

// sameOnceStored compares a value with one that was read from JSON, which changes text that is not UTF-8.
func sameOnceStored[T map[string]Table | []Sample](fresh, stored T) bool {
	text, err := json.Marshal(fresh)
	if err != nil {
		return false
	}
	var again T
	return json.Unmarshal(text, &again) == nil && reflect.DeepEqual(again, stored)
}

// Misworded names the texts of a summary that this release would not write for its figures.
// It is for a summary of this Layout.
func (s *Summary) Misworded() (names []string) {
	fresh := Summarize(s.storedCounts(), s.Provenance)

	for name, agrees := range map[string]bool{
		"headline":                  slices.Equal(s.Headline(), s.Sentences),
		"warnings":                  slices.Equal(fresh.Warnings, s.Warnings),
		"ai_act.protocols_honoured": slices.Equal(fresh.AIAct.Protocols, s.AIAct.Protocols),
		"ai_act.notice":             fresh.AIAct.Notice == s.AIAct.Notice,
		"provenance.not_evaluated":  slices.Equal(fresh.Provenance.NotEvaluated, s.Provenance.NotEvaluated),
	} {
		if !agrees {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

var (
	pageHeading = regexp.MustCompile(`(?is)<h1\b[^>]*>(.*?)</h1>`)
	// rowFigure matches "3 of 12 rows (25.0%)" and "3 rows (25.0%)".
	rowFigure = regexp.MustCompile(`([\d,]+)(?: of [\d,]+)? rows? \([^()]*%\)`)
)

// UnfoundedInPage checks a page of another Layout. It returns its heading, unless that gives the rows dropped,
// and those sentences of the headline and warnings that the page lacks or whose shares are wrong.
func (s *Summary) UnfoundedInPage(page string) (claims []string) {
	headings := pageHeading.FindAllStringSubmatch(page, -1)
	if len(headings) == 0 {
		claims = append(claims, s.partOf(s.Total.Dropped))
	}
	for _, heading := range headings {
		text := html.UnescapeString(heading[1])
		if s.Total.Rows > 0 && rowFigure.FindString(text) != s.partOf(s.Total.Dropped) {
			claims = append(claims, humanize.Cut(text, 200))
		}
	}

	page = html.UnescapeString(page)
	for _, sentence := range slices.Concat(s.Sentences, s.Warnings) {
		if !strings.Contains(page, humanize.Cut(humanize.Line(sentence), 3000)) || !s.hasRightShares(sentence) {
			claims = append(claims, humanize.Cut(sentence, 200))
		}
	}
	return slices.Compact(claims)
}

func (s *Summary) hasRightShares(sentence string) bool {
	for _, figure := range rowFigure.FindAllStringSubmatch(sentence, -1) {
		rows, err := strconv.ParseInt(strings.ReplaceAll(figure[1], ",", ""), 10, 64)
		if err != nil || figure[0] != s.partOf(rows) && figure[0] != s.someRows(rows) {
			return false
		}
	}
	return true
}
