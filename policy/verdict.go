package policy

import (
	"strings"
	"time"

	"github.com/robotsieve/robotsieve/internal/rows"
	"github.com/robotsieve/robotsieve/robotstxt"
)

// Verdict is the answer for one URL.
type Verdict struct {
	Ruling
	CapturedAt time.Time `json:"captured_at,omitzero"`
	// Origin is set only if the capture is a twin's.
	Origin string `json:"origin,omitempty"`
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
	bySignal // from here on, one for each of voices
)

var causeNames = [bySignal]string{
	byKeepOverride: "override",
	byDropOverride: "override",
	byNone:         "none",
	byUnknown:      "unknown",
	byContested:    "contested",
	byNoAllowRule:  "no_allow_rule",
}

func (c cause) drops() bool    { return c > byKeepOverride }
func (c cause) isSignal() bool { return c >= bySignal }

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

// A shape is a Ruling in 32 bytes, which make a cheap map key.
type shape struct {
	rule      *robotstxt.Rule
	tokens    uint64 // those in the column of tokens, by their place in the list
	status    int16
	stances   uint8 // two bits for each column of stances
	checked   outsideSet
	refusing  Signals
	reason    reason
	cause     cause
	who       uint8 // the cause's place in its list of tokens, or anyCrawler
	basis     basis
	consulted basis // as rows.Grounds has it
	grade     rows.Grade
	overruled bool
	notes     robotstxt.Notes
	expired   bool
	certainty certainty
}

// spell sets r to the ruling that a shape stands for.
func (p *Policy) spell(s *shape, r *Ruling) {
	*r = Ruling{
		Keep:         !s.cause.drops(),
		Preference:   reasons[s.reason].preference,
		Reason:       reasons[s.reason].reason,
		DecidedBy:    p.decidedBy(s),
		Status:       int(s.status),
		Basis:        basisNames[s.basis],
		Evidence:     s.grade.String(),
		OtherSignals: strings.Join((s.refusing & outside).Names(), ","),
		Checked:      s.checked.signals(),
		Expired:      s.expired,
		Notes:        s.notes,
	}
	if s.cause != byKeepOverride {
		r.Refusing = s.refusing
	}
	if s.consulted != noBasis {
		r.Checked |= p.Evaluated() &^ outside
	}
	if s.basis == onRetrieval {
		r.Certainty = certaintyNames[s.certainty]
	}
	if s.rule != nil {
		r.Rule = s.rule.Text
		r.Line = int(s.rule.Line)
	}

	for i := range signalTable {
		if entry := &signalTable[i]; entry.Field != nil {
			*entry.Field(r) = entry.columnValue(p, s)
		}
	}
}

func (s *shape) grounds() rows.Grounds {
	return rows.Grounds{Basis: basisNames[s.consulted], Grade: s.grade, Overruled: s.overruled}
}

func (p *Policy) decidedBy(s *shape) string {
	if s.cause.isSignal() {
		return voices[s.cause-bySignal].name(p, int(s.who))
	}
	return causeNames[s.cause]
}
