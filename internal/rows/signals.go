package rows

import (
	"slices"
	"time"
)

// Signals is a set of the ways in which a site can refuse a page. Bit i stands for AllSignals()[i].
type Signals uint16

// MaxSignals is how many signals a set has room for.
const MaxSignals = 16

// Names lists the signals as a policy file does.
func (s Signals) Names() (names []string) {
	for i := range signals {
		if s&(1<<i) != 0 {
			names = append(names, signals[i].Name)
		}
	}
	return names
}

// Signal is what the stages after package policy know of an entry in its table of signals.
type Signal struct {
	// Name is the signal's name in a policy file and in the report.
	Name string
	// Field, if not nil, finds the signal's own verdict column in a ruling.
	// The column, and the report's table of its values, are called Name.
	Field func(*Ruling) *string
	// Outside marks a signal that is not in robots.txt. The column other_signals lists those that refuse.
	Outside bool
	// Since, if not zero, is the first day on which a robots.txt could refuse by the signal.
	Since time.Time

	// Label stands before the column's value in a line of text.
	Label string
	// Title, if not empty, heads a chart of the column's values in the report.
	Title string
	// Plain completes "the site refuses the page by" in the report, for a reader who knows no robots.txt.
	Plain string
	// Protocol is listed in the report if the policy acts on the signal.
	Protocol string
	// Standard, if not empty, cites the signal's specification in the report.
	Standard string
}

var signals []Signal

// RegisterSignal is called by package policy, as it is initialised, for each entry of its table in turn.
func RegisterSignal(s Signal) {
	if len(signals) == MaxSignals {
		panic("rows.Signals has no bit left for the signal " + s.Name)
	}
	signals = append(signals, s)
}

// AllSignals lists the signals in the order of their bits. The caller must not change the list.
func AllSignals() []Signal { return signals }

// Horizon is the earliest Since of the named signals. It reports false if none of them has one.
func Horizon(names []string) (first time.Time, found bool) {
	for _, s := range signals {
		if s.Since.IsZero() || !slices.Contains(names, s.Name) {
			continue
		}
		if !found || s.Since.Before(first) {
			first = s.Since
			found = true
		}
	}
	return first, found
}
