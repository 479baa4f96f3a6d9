package policy

import (
	"github.com/robotsieve/robotsieve/internal/ruleset"
	"github.com/robotsieve/robotsieve/robotstxt"
)

// A hearing gathers what the signals of one file say about one path.
type hearing struct {
	*shape
	acting Signals
	// outranked are the signals whose refusals count for nothing in this file.
	outranked        Signals
	speaking, allows Signals // allows needs an explicit Allow or yes
}

// judge fills in what follows from a file's rules. They are nil if it has none that matter.
func (p *Policy) judge(r *rules, path robotstxt.Path, s *shape) {
	h := hearing{shape: s, acting: p.signals}
	if r != nil {
		if p.tokenOutranksVendors && r.preference != 0 {
			h.outranked = Vendors
		}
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
	var preferred, decisive answer
	if r.preference != 0 {
		preferred = ask(r.set(r.preference), path)
		decisive = preferred
		h.reason = preferenceReasons[preferred.stance]
	}

	for _, c := range r.classes() {
		if c.scope != 0 && ask(r.set(c.scope), path).stance == robotstxt.Disallow {
			continue
		}
		a := preferred
		if c.set != r.preference {
			a = ask(r.set(c.set), path)
		}
		if h.hear(c, a.stance) {
			decisive = a
		}
	}

	if decisive.stance != robotstxt.Silent {
		h.rule = sharedRules.get(decisive.set.Record(decisive.place))
	}
}

// An answer is what a set says about a path, and which of its rules says so.
type answer struct {
	set    ruleset.Set
	place  int
	stance robotstxt.Stance
}

func ask(set ruleset.Set, path robotstxt.Path) answer {
	place := set.Match(string(path))
	if place < 0 {
		return answer{}
	}
	return answer{set, place, robotstxt.Stance(set.Stance(place))}
}

// hear is called in the order of the causes, and reports whether it found the row's.
func (h *hearing) hear(c packedClass, stance robotstxt.Stance) bool {
	v := voices[c.voice]
	if stance != robotstxt.Silent || v.byGroup {
		h.speaking |= v.bit
	}
	if v.column == stanceColumn {
		h.stances |= uint8(stance) << v.stanceShift
	}
	if stance == robotstxt.Allow {
		h.allows |= v.bit
	}
	if stance != robotstxt.Disallow {
		return false
	}

	if v.column == tokensColumn {
		h.tokens |= c.members
	}
	if h.outranked&v.bit != 0 {
		return false
	}

	h.refusing |= v.bit
	if h.acting&v.bit == 0 || h.cause != byNothing {
		return false
	}
	h.cause = v.cause
	h.who = c.who
	return true
}
