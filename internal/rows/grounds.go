package rows

// Grade is how far the evidence for a row carries.
type Grade uint8

// The grades, from the worst to the best. The fields of tally.Grades describe them.
const (
	NoEvidence Grade = iota
	Stale
	Contested
	LaterOnly
	Recent
	Confirmed
	Fresh
	NotNeeded
	GradeCount
)

var gradeNames = [GradeCount]string{
	NoEvidence: "no_evidence",
	Stale:      "stale",
	Contested:  "contested",
	LaterOnly:  "latest_or_lookahead",
	Recent:     "recent",
	Confirmed:  "confirmed",
	Fresh:      "fresh",
	NotNeeded:  "not_needed",
}

// String is the value of the column evidence.
func (g Grade) String() string { return gradeNames[g] }

const (
	// StaleDays is the age, at a row's time, past which a capture that nothing confirms is Stale.
	StaleDays = 90
	// StaleLatestDays is the age, at a policy's as_of, past which a site's newest capture is Stale.
	StaleLatestDays = 365
)

// ThinShare is the share of rows with no evidence, or with stale evidence, that passes without a warning.
const ThinShare = 0.05

// Grounds is what a ruling rests on, beyond what its columns show.
type Grounds struct {
	// Basis is that of the capture that was consulted, if any was. Under the time "either" a ruling may lack it.
	Basis string
	// Grade is the ruling's Evidence.
	Grade Grade
	// Overruled marks a row that a signal would have dropped, and an override kept.
	Overruled bool
}
