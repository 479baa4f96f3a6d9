package audit

// This file knows what the runs of earlier releases did not count. Elsewhere, such a field is simply nil.

import (
	"cmp"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/robotsieve/robotsieve/policy"
)

// predatesBases reports whether the run's release did not count which captures were consulted.
func (s *Summary) predatesBases() bool { return s.Coverage.Grades == nil }

// predatesOutside reports whether the run's release knew no signal outside robots.txt.
func (s *Summary) predatesOutside() bool {
	return !slices.Contains(s.Provenance.Policy.Evaluated, tdmrepSignal)
}

// predatesGrades reports whether the run's release gave rows no column of evidence.
func (s *Summary) predatesGrades() bool {
	return s.Total.Rows > 0 && s.Tables[ByEvidence] == nil
}

// asCounted takes out of today's counts what the run's release did not count, or counted by another rule.
func (s *Summary) asCounted(c *Counts) *Counts {
	if !s.predatesGrades() {
		return c
	}

	earlier := *c
	earlier.Tables = maps.Clone(c.Tables)
	earlier.Evidence = s.evidence()
	delete(earlier.Tables, ByEvidence)
	if _, found := c.Tables[ByChecked]; found {
		earlier.Tables[ByChecked] = s.Tables[ByChecked]
	}
	if !s.predatesOutside() {
		return &earlier
	}

	delete(earlier.Tables, ByOthers)
	delete(earlier.Tables, ByChecked)
	if refusing, found := c.Tables[ByRefusing]; found {
		earlier.Tables[ByRefusing] = withoutOutside(refusing)
	}
	return &earlier
}

// withoutOutside takes the signals outside robots.txt out of a table's keys.
func withoutOutside(t Table) Table {
	isOutside := func(name string) bool {
		_, found := outsideSignals[name]
		return found
	}
	rest := Table{}
	for key, size := range t {
		names := slices.DeleteFunc(strings.Split(key, ","), isOutside)
		rest.add(cmp.Or(strings.Join(names, ","), Absent), &size)
	}
	return rest
}

// sameCoverage leaves out what the stored one did not count.
func sameCoverage(fresh, stored Coverage) bool {
	if stored.Grades == nil {
		fresh.ByBasis = nil
		fresh.Stale = nil
		fresh.Grades = nil
		fresh.ByMonth = nil
	}
	return reflect.DeepEqual(fresh, stored)
}

// unconsulted counts the rows for which no capture was consulted.
// Where that was not counted, the rows without a capture in effect stand in.
func (s *Summary) unconsulted() int64 {
	if s.predatesBases() {
		return s.Coverage.Without
	}
	return s.Coverage.Grades.None
}

// rowsWithoutEvidence goes by the preference where rows have no grade.
func (s *Summary) rowsWithoutEvidence() int64 {
	if s.predatesGrades() {
		return s.Preference["unknown"]
	}
	return s.Tables[ByEvidence][policy.NoEvidence.String()].Rows
}
