package tally

import (
	"github.com/robotsieve/robotsieve/internal/batch"
	"github.com/robotsieve/robotsieve/policy"
)

// Grades splits rows by how far their evidence carries. Each row is in exactly one field.
type Grades struct {
	// Fresh rows have a capture from the 24 hours before them.
	Fresh int64 `json:"fresh"`
	// Confirmed and Contested rows have an older one, and the next would decide the same, or otherwise.
	// That of a contested row is at most 90 days older than the row.
	Confirmed int64 `json:"confirmed"`
	Contested int64 `json:"contested"`
	// Recent rows have a capture that is at most 90 days older than they are, and no later one.
	Recent int64 `json:"recent"`
	// Stale rows have an older one that nothing confirms, or are kept on a latest capture that is over a year old.
	Stale int64 `json:"stale"`
	// LaterOnly rows were judged only by the latest capture, or by looking ahead.
	LaterOnly int64 `json:"latest_or_lookahead"`
	// None counts the rows for which no capture was consulted.
	None int64 `json:"no_evidence"`
	// NotNeeded rows are kept, and older than the policy's horizon.
	NotNeeded int64 `json:"not_needed"`
}

// Rows adds the fields up.
func (g Grades) Rows() int64 {
	return g.Fresh + g.Confirmed + g.Contested + g.Recent + g.Stale + g.LaterOnly + g.None + g.NotNeeded
}

func (g Grades) plus(o Grades) Grades {
	return Grades{
		Fresh:     g.Fresh + o.Fresh,
		Confirmed: g.Confirmed + o.Confirmed,
		Contested: g.Contested + o.Contested,
		Recent:    g.Recent + o.Recent,
		Stale:     g.Stale + o.Stale,
		LaterOnly: g.LaterOnly + o.LaterOnly,
		None:      g.None + o.None,
		NotNeeded: g.NotNeeded + o.NotNeeded,
	}
}

type rowsByGrade [policy.GradeCount]int64

func (n *rowsByGrade) grades() Grades {
	return Grades{
		Fresh:     n[policy.Fresh],
		Confirmed: n[policy.Confirmed],
		Contested: n[policy.Contested],
		Recent:    n[policy.Recent],
		Stale:     n[policy.Stale],
		LaterOnly: n[policy.LaterOnly],
		None:      n[policy.NoEvidence],
		NotNeeded: n[policy.NotNeeded],
	}
}

// Evidence counts rows by their grounds. The counts that an early release stored have none,
// so it speaks for a run only if its months hold every row.
type Evidence struct {
	Months    map[string]Grades `json:"months,omitempty"`
	Bases     map[string]int64  `json:"bases,omitempty"`
	Overruled int64             `json:"overruled,omitempty"`
}

// GradesIn counts the rows of the table ByEvidence.
func GradesIn(t Table) Grades {
	var n rowsByGrade
	for grade := range policy.GradeCount {
		n[grade] = t[grade.String()].Rows
	}
	return n.grades()
}

// SumGrades adds the months up.
func SumGrades(months map[string]Grades) (sum Grades) {
	for _, grades := range months {
		sum = sum.plus(grades)
	}
	return sum
}

func (e *Evidence) addMonth(month string, grades Grades) {
	if e.Months == nil {
		e.Months = map[string]Grades{}
	}
	e.Months[month] = e.Months[month].plus(grades)
}

func (e *Evidence) addBasis(basis string, n int64) {
	if basis == "" || n == 0 {
		return
	}

	if e.Bases == nil {
		e.Bases = map[string]int64{}
	}
	e.Bases[basis] += n
}

func (e *Evidence) merge(other *Evidence) {
	for month, grades := range other.Months {
		e.addMonth(month, grades)
	}
	for basis, n := range other.Bases {
		e.addBasis(basis, n)
	}
	e.Overruled += other.Overruled
}

// countEvidence takes the rows of each ruling and of each month.
func countEvidence(b *batch.Rows, rulings []cells, months *monthCounter) (e Evidence) {
	for i := range b.Rulings {
		n := rulings[i].tally().Rows
		e.addBasis(b.Rulings[i].Consulted, n)
		if b.Rulings[i].Overruled {
			e.Overruled += n
		}
	}
	for name, month := range months.counted {
		e.addMonth(name, month.graded.grades())
	}
	return e
}
