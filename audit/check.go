package audit

import (
	"encoding/json"
	"maps"
	"reflect"
	"slices"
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
		c = &Counts{
			Tables:   s.Tables,
			Groups:   s.Groups,
			Rejected: s.Rows.Rejected,
			Assumed:  s.Rows.AssumedTime,
			Expired:  s.Coverage.Expired,
			Samples:  s.Samples,
			Evidence: s.evidence(),
		}
		if s.LicenseRows != nil {
			c.Licensed = *s.LicenseRows
		}
		if s.RowsWithTokens != nil {
			c.WithTokens = *s.RowsWithTokens
		}
	}
	want := Summarize(s.asCounted(c), s.Provenance)
	want.Coverage.LargestWithout = s.Coverage.LargestWithout
	want.SetLimits(s.limits())
	names = slices.Concat(s.unfoundedEvidence(want), s.unfoundedOutside(want))
	for name, agrees := range map[string]bool{
		"rows":                  want.Rows == s.Rows,
		"total":                 want.Total == s.Total,
		"rows_with_tokens":      reflect.DeepEqual(want.RowsWithTokens, s.RowsWithTokens),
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
