package policy

import (
	"math/bits"
	"strings"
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
	{"no_capture", "unknown"}, {"no_earlier_capture", "unknown"}, {"unreachable", "unknown"}, {"too_old", "unknown"},
	{"invalid_url", "unknown"}, {"invalid_time", "unknown"}, {"no_robots_file", "none"}, {"no_token", "none"},
	{"no_rule_matched", "allow"}, {"rule", "allow"}, {"rule", "disallow"},
}

// A cause is what decided a row. Of several the first counts.
type cause uint8

const (
	byNothing cause = iota
	byKeepOverride
	byDropOverride
	byToken
	byOwnToken
	byContentUsage
	byContentSignal
	byVendor
	byCrawler
	byNone
	byUnknown
	byContested
	byNoAllowRule
)

var causeNames = [...]string{"", "override", "override", "token", "own_token:", "content_usage", "content_signal", "vendor:", "crawler:",
	"none", "unknown", "contested", "no_allow_rule"}

func (c cause) drops() bool    { return c > byKeepOverride }
func (c cause) isSignal() bool { return byToken <= c && c <= byCrawler }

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

type certainty uint8

const (
	noCertainty certainty = iota
	fresh
	confirmed
	contested
	stale
)

var certaintyNames = [...]string{"", "fresh", "confirmed", "contested", "stale"}

var stanceNames = [...]string{robotstxt.Silent: "none", robotstxt.Allow: "allow", robotstxt.Disallow: "disallow"}

// A shape is a Ruling in 32 bytes, which make a cheap map key.
type shape struct {
	rule          *robotstxt.Rule
	vendors       uint64
	status        int32
	reason        reason
	cause         cause
	who           uint8 // the cause's place in its list of tokens
	basis         basis
	certainty     certainty
	usage, signal robotstxt.Stance
	refusing      Signals
	notes         robotstxt.Notes
	expired       bool
	twin          uint8 // which one gave the capture, from 1
}

func (p *Policy) ruling(s *shape) Ruling {
	r := Ruling{Keep: !s.cause.drops(), Preference: reasons[s.reason].preference, Reason: reasons[s.reason].reason, DecidedBy: causeNames[s.cause],
		Status: int(s.status), Basis: basisNames[s.basis], Certainty: certaintyNames[s.certainty], ContentUsage: stanceNames[s.usage],
		ContentSignal: stanceNames[s.signal], Vendors: members(p.vendors, s.vendors), Refusing: s.refusing, Expired: s.expired, Notes: s.notes}
	if s.basis == noBasis {
		r.ContentUsage, r.ContentSignal = "unknown", "unknown"
	}
	if s.rule != nil {
		r.Rule, r.Line = s.rule.Text, int(s.rule.Line)
	}
	switch s.cause {
	case byOwnToken:
		r.DecidedBy += p.ownTokens[s.who]
	case byVendor:
		r.DecidedBy += p.vendors[s.who]
	case byCrawler:
		r.DecidedBy += p.crawlers[s.who]
	default:
	}
	return r
}

func members(tokens []string, set uint64) string {
	var names []string
	for ; set != 0; set &= set - 1 {
		names = append(names, tokens[bits.TrailingZeros64(set)])
	}
	return strings.Join(names, ",")
}
