package rows

// Grade is how far the evidence for a row carries.
type Grade uint8

// The grades, which the fields of tally.Grades describe.
const (
	NoEvidence Grade = iota
	Fresh
	Confirmed
	Contested
	Recent
	Stale
	LaterOnly
	GradeCount
)

// StaleDays is the age at which a capture that nothing confirms goes from Recent to Stale.
const StaleDays = 90

// Grounds is what a ruling rests on, beyond what its columns show.
type Grounds struct {
	// Basis is that of the capture that was consulted, if any was. Under the time "either" a ruling may lack it.
	Basis string
	Grade Grade
	// Overruled marks a row that a signal would have dropped, and an override kept.
	Overruled bool
}
