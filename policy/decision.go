package policy

import (
	"math/bits"
	"strings"

	"github.com/robotsieve/robotsieve/robotstxt"
)

// A Decision is a Ruling before it is put into words. Equal decisions give equal rulings.
type Decision struct {
	Match
	// refusingElsewhere is the signals that refuse a further URL of a kept row.
	refusingElsewhere Signals

	status    int16
	checked   Signals // of those outside robots.txt
	notes     robotstxt.Notes
	basis     basis
	consulted basis
	grade     Grade
	certainty certainty
	expired   bool
	overruled bool
}

// Keeps reports whether the row stays in the corpus.
func (d *Decision) Keeps() bool { return !d.cause.drops() }

// Merge judges a row by a further URL of its own, and reports whether that is the first to drop it. If so, d becomes
// other. A row that stays kept has the worse of the two grades, and counts as checked only for what both were.
func (d *Decision) Merge(other *Decision) (replaced bool) {
	if !d.Keeps() {
		return false
	}
	if !other.Keeps() {
		*d = *other
		return true
	}

	if other.grade < d.grade {
		d.grade = other.grade
		d.consulted = other.consulted
	}
	d.checked &= other.checked
	d.expired = d.expired || other.expired
	d.overruled = d.overruled || other.overruled
	if other.cause != byKeepOverride {
		d.refusingElsewhere |= other.refusing | other.refusingElsewhere
	}
	return false
}

type reason uint8

const (
	noCapture reason = iota
	noEarlierCapture
	unreachable
	tooOld
	invalidURL
	invalidTime
	noRobotsFile // from here on a capture is in effect
	noToken
	noRuleMatched
	allowedByRule
	disallowedByRule
)

var reasons = [...]struct{ reason, preference string }{
	noCapture:        {"no_capture", "unknown"},
	noEarlierCapture: {"no_earlier_capture", "unknown"},
	unreachable:      {"unreachable", "unknown"},
	tooOld:           {"too_old", "unknown"},
	invalidURL:       {"invalid_url", "unknown"},
	invalidTime:      {"invalid_time", "unknown"},
	noRobotsFile:     {"no_robots_file", "none"},
	noToken:          {"no_token", "none"},
	noRuleMatched:    {"no_rule_matched", "allow"},
	allowedByRule:    {"rule", "allow"},
	disallowedByRule: {"rule", "disallow"},
}

// A cause is what decided a row. An override outranks a signal, and a signal the other causes.
type cause uint8

const (
	byNothing cause = iota
	byKeepOverride
	byDropOverride
	byNone
	byUnknown
	byContested
	byNoAllowRule
	bySignal
	byOwnToken
)

var causeNames = [bySignal]string{
	byKeepOverride: "override",
	byDropOverride: "override",
	byNone:         "none",
	byUnknown:      "unknown",
	byContested:    "contested",
	byNoAllowRule:  "no_allow_rule",
}

func (c cause) drops() bool     { return c > byKeepOverride }
func (c cause) isRefusal() bool { return c >= bySignal }

// A basis is how a capture was chosen.
type basis uint8

const (
	noBasis basis = iota
	onRetrieval
	onLatest
	onLookahead
	onAssumed
)

// The values of a policy's time.
const (
	retrieval = "retrieval"
	latest    = "latest"
	either    = "either"
)

var basisNames = [...]string{"", retrieval, latest, "lookahead", "assumed"}

// A certainty is how far the capture in effect at a row's retrieval carries.
type certainty uint8

const (
	noCertainty certainty = iota
	fresh
	confirmed
	contested
	unconfirmed
)

var certaintyNames = [...]string{fresh: "fresh", confirmed: "confirmed", contested: "contested", unconfirmed: "stale"}

var stanceNames = [...]string{robotstxt.Silent: "none", robotstxt.Allow: "allow", robotstxt.Disallow: "disallow"}

// Ruling puts a decision into words.
func (p *Policy) Ruling(d *Decision) Ruling {
	r := Ruling{
		Keep:         d.Keeps(),
		Preference:   reasons[d.reason].preference,
		Reason:       reasons[d.reason].reason,
		DecidedBy:    p.decidedBy(&d.Match),
		Rule:         d.rule,
		Line:         int(d.line),
		Status:       int(d.status),
		Basis:        basisNames[d.basis],
		Evidence:     d.grade,
		OtherSignals: strings.Join((d.refusing & outsideSignals).Names(), ","),
		Refusing:     d.refusingElsewhere,
		Checked:      d.checked,
		Consulted:    basisNames[d.consulted],
		Expired:      d.expired,
		Overruled:    d.overruled,
		Notes:        d.notes,
	}
	if d.cause != byKeepOverride {
		r.Refusing |= d.refusing
	}
	if d.consulted != noBasis {
		r.Checked |= p.Evaluated() &^ outsideSignals
	}
	if d.basis == onRetrieval {
		r.Certainty = certaintyNames[d.certainty]
	}

	for i := range signalTable {
		if field := signalTable[i].Field; field != nil {
			*field(&r) = p.signalColumn(i, d)
		}
	}
	return r
}

func (p *Policy) decidedBy(m *Match) string {
	switch m.cause {
	case bySignal:
		return signalTable[m.signal].decidedBy(p, int(m.token))
	case byOwnToken:
		return ownTokenSignal.decidedBy(p, int(m.token))
	default:
		return causeNames[m.cause]
	}
}

// signalColumn is the value of a signal's own column: the tokens that disallow the path, or else its stance.
func (p *Policy) signalColumn(signal int, d *Decision) string {
	if tokens := signalTable[signal].tokens; tokens != nil {
		var names []string
		for set := d.tokens; set != 0; set &= set - 1 {
			names = append(names, tokens(p)[bits.TrailingZeros64(set)])
		}
		return strings.Join(names, ",")
	}
	if d.basis == noBasis {
		return "unknown"
	}

	bit := Signals(1) << signal
	switch {
	case d.disallowing&bit != 0:
		return stanceNames[robotstxt.Disallow]
	case d.allowing&bit != 0:
		return stanceNames[robotstxt.Allow]
	}
	return stanceNames[robotstxt.Silent]
}
