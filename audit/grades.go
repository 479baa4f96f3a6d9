package audit

import (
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

func gradesOf(n *[policy.GradeCount]int64) Grades {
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

// Evidence counts rows by grade and basis. The counts that an early release stored have none,
// so it speaks for a run only if its months hold every row.
type Evidence struct {
	Months    map[string]Grades `json:"months,omitempty"`
	Bases     map[string]int64  `json:"bases,omitempty"`
	Overruled int64             `json:"overruled,omitempty"`
}

// gradesIn counts the rows of the table ByEvidence.
func gradesIn(t Table) Grades {
	var n [policy.GradeCount]int64
	for grade := range policy.GradeCount {
		n[grade] = t[grade.String()].Rows
	}
	return gradesOf(&n)
}

func sumGrades(months map[string]Grades) (sum Grades) {
	for _, grades := range months {
		sum = sum.plus(grades)
	}
	return sum
}

// AddMonth counts the rows of each grade in a month.
func (e *Evidence) AddMonth(month string, rows *[policy.GradeCount]int64) {
	e.addMonth(month, gradesOf(rows))
}

func (e *Evidence) addMonth(month string, grades Grades) {
	if e.Months == nil {
		e.Months = map[string]Grades{}
	}
	e.Months[month] = e.Months[month].plus(grades)
}

// AddBasis counts rows by the capture that was consulted for them, if any was.
func (e *Evidence) AddBasis(basis string, n int64) {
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
		e.AddBasis(basis, n)
	}
	e.Overruled += other.Overruled
}
