package policy

import (
	"math/bits"

	"github.com/robotsieve/robotsieve/robotstxt"
)

// A hearing gathers what the signals of one file say about one path.
type hearing struct {
	*shape
	acting           Signals
	speaking, allows Signals // allows needs an explicit Allow or yes
}

// judge fills in what follows from a file's rules. They are nil if it has none that matter.
func (p *Policy) judge(r *rules, path robotstxt.Path, s *shape) {
	h := hearing{shape: s, acting: p.signals}
	if r != nil {
		h.hearAll(r, path)
	}

	switch {
	case s.cause != byNothing:
	case p.dropNone && h.speaking&p.signals == 0:
		s.cause = byNone
	case p.requireAllow && h.allows&p.signals == 0:
		s.cause = byNoAllowRule
	}
}

var preferenceReasons = [...]reason{
	robotstxt.Silent:   noRuleMatched,
	robotstxt.Allow:    allowedByRule,
	robotstxt.Disallow: disallowedByRule,
}

func (h *hearing) hearAll(r *rules, path robotstxt.Path) {
	var preferred *robotstxt.Rule
	if r.preference != nil {
		preferred = r.preference.Match(path)
		h.rule = preferred
		h.reason = preferenceReasons[stanceOf(preferred)]
	}

	for i := range r.classes {
		c := &r.classes[i]
		switch {
		case c.silences(path):
		case c.set == r.preference: // matched already
			h.hear(c, preferred)
		default:
			h.hear(c, c.set.Match(path))
		}
	}
}

// hear is called in the order of the causes.
func (h *hearing) hear(c *class, rule *robotstxt.Rule) {
	v := c.voice
	stance := stanceOf(rule)
	if stance != robotstxt.Silent || v.byGroup {
		h.speaking |= v.bit
	}
	if v.column == stanceColumn {
		h.stances |= uint16(stance) << v.stanceShift
	}
	if stance == robotstxt.Allow {
		h.allows |= v.bit
	}
	if stance != robotstxt.Disallow {
		return
	}

	h.refusing |= v.bit
	if v.column == tokensColumn {
		h.tokens |= c.members
	}
	if h.acting&v.bit != 0 && h.cause == byNothing {
		h.cause = v.cause
		h.who = uint8(bits.TrailingZeros64(c.members))
		h.rule = rule
	}
}

func stanceOf(rule *robotstxt.Rule) robotstxt.Stance {
	if rule == nil {
		return robotstxt.Silent
	}
	return rule.Stance
}
