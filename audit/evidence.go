package audit

import (
	"maps"
)

// Limits are the shares of the rows that a run may have without evidence, and with stale evidence. Nil is no limit.
type Limits struct {
	MaxUnknown *float64 `json:"max_unknown"`
	MaxStale   *float64 `json:"max_stale,omitempty"`
}

// Gate is a limit, and how a run fared.
type Gate struct {
	// Name is max_unknown or max_stale.
	Name  string  `json:"name"`
	Limit float64 `json:"limit"`
	// Value is nil if the run did not count it. Such a gate is not passed.
	Value  *float64 `json:"value"`
	Passed bool     `json:"passed"`
}

const (
	unknownGate = "max_unknown"
	staleGate   = "max_stale"
)

// fillEvidence leaves its fields nil unless every row has a grade.
func (s *Summary) fillEvidence(e *Evidence) {
	s.AIAct.MonthsAssumed = s.Rows.AssumedTime > 0
	grades := sumGrades(e.Months)
	if grades.Rows() != s.Total.Rows {
		return
	}

	c := &s.Coverage
	c.Grades = &grades
	c.Stale = new(grades.Stale)
	c.ByBasis = map[string]int64{}
	c.ByMonth = map[string]Grades{}
	maps.Copy(c.ByBasis, e.Bases)
	maps.Copy(c.ByMonth, e.Months)

	s.AIAct.Coverage = new(s.shareOf(s.Total.Rows - grades.None))
	s.Overrides.KeptOptOuts = new(e.Overruled)
}

// evidence gives back the counts that fillEvidence took.
func (s *Summary) evidence() Evidence {
	e := Evidence{Months: s.Coverage.ByMonth, Bases: s.Coverage.ByBasis}
	if s.Overrides.KeptOptOuts != nil {
		e.Overruled = *s.Overrides.KeptOptOuts
	}
	return e
}

func (s *Summary) shareOf(rows int64) float64 { return float64(rows) / float64(max(s.Total.Rows, 1)) }

// SetLimits fills in the gates, and the headline that tells of them.
func (s *Summary) SetLimits(limits Limits) {
	s.Gates = []Gate{}
	s.addGate(unknownGate, limits.MaxUnknown, new(s.unconsulted()))
	s.addGate(staleGate, limits.MaxStale, s.Coverage.Stale)
	s.Sentences = s.Headline()
}

func (s *Summary) addGate(name string, limit *float64, rows *int64) {
	if limit == nil {
		return
	}

	gate := Gate{Name: name, Limit: *limit}
	if rows != nil {
		gate.Value = new(s.shareOf(*rows))
		gate.Passed = *gate.Value <= *limit
	}
	s.Gates = append(s.Gates, gate)
}

// limits are those that the gates record.
func (s *Summary) limits() (limits Limits) {
	for _, gate := range s.Gates {
		switch gate.Name {
		case unknownGate:
			limits.MaxUnknown = &gate.Limit
		case staleGate:
			limits.MaxStale = &gate.Limit
		}
	}
	return limits
}
