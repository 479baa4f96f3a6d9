package policy

import (
	"fmt"
	"slices"
	"time"

	"github.com/robotsieve/robotsieve/robotstxt"
)

// Verdict is the answer for one URL.
type Verdict struct {
	Ruling
	CapturedAt time.Time `json:"captured_at,omitzero"`
	// Origin is set only if the capture is a twin's.
	Origin string `json:"origin,omitempty"`
}

// Ruling is the part of a verdict that many rows share. Its fields are the
// output columns of the same names, with a zero value for a null.
type Ruling struct {
	Keep          bool   `json:"keep"`
	Preference    string `json:"preference"`
	Reason        string `json:"reason"`
	DecidedBy     string `json:"decided_by,omitempty"`
	Rule          string `json:"rule,omitempty"`
	Line          int    `json:"line,omitempty"`
	Status        int    `json:"status,omitempty"`
	Basis         string `json:"basis,omitempty"`
	Certainty     string `json:"certainty,omitempty"`
	Evidence      Grade  `json:"evidence"`
	ContentUsage  string `json:"content_usage"`
	ContentSignal string `json:"content_signal"`
	Vendors       string `json:"vendors"`
	OtherSignals  string `json:"other_signals"`

	// Refusing is the signals that would drop the row if the policy acted on them.
	Refusing Signals `json:"-"`
	// Checked is the signals for which there was evidence, whatever it said. The silence of any other means nothing.
	// tdmrep is among them if either the site's file or the page was seen, and usage_header only if the page was.
	Checked Signals `json:"-"`
	// Consulted is the basis of the capture that was consulted, if any was. Under the time "either" Basis may lack it.
	Consulted string `json:"-"`
	// Expired marks a row that a capture past max_age would have dropped.
	Expired bool `json:"-"`
	// Overruled marks a row that a signal would have dropped, and an override kept.
	Overruled bool            `json:"-"`
	Notes     robotstxt.Notes `json:"-"`
}

// Grade is how far the evidence for a row carries.
type Grade uint8

// The grades, from the worst to the best.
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

var gradeNames = [GradeCount + 1]string{
	NoEvidence: "no_evidence",
	Stale:      "stale",
	Contested:  "contested",
	LaterOnly:  "latest_or_lookahead",
	Recent:     "recent",
	Confirmed:  "confirmed",
	Fresh:      "fresh",
	NotNeeded:  "not_needed",
	GradeCount: "(not a grade)",
}

// String is the value of the column evidence.
func (g Grade) String() string { return gradeNames[g] }

// GradeNamed is the reverse of String. It returns GradeCount for any other text.
func GradeNamed(name string) Grade {
	if i := slices.Index(gradeNames[:], name); i >= 0 {
		return Grade(i)
	}
	return GradeCount
}

// MarshalText gives String.
func (g Grade) MarshalText() ([]byte, error) { return []byte(g.String()), nil }

// UnmarshalText takes what String gives.
func (g *Grade) UnmarshalText(text []byte) error {
	*g = GradeNamed(string(text))
	if *g == GradeCount {
		return fmt.Errorf("%q is no grade of evidence", text)
	}
	return nil
}
