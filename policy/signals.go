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

func stanceOf(rule *robotstxt.Rule) robotstxt.Stance {
	if rule == nil {
		return robotstxt.Silent
	}
	return rule.Stance
}

// hear is called in the order of the causes.
func (h *hearing) hear(signal Signals, c cause, who int, rule *robotstxt.Rule) {
	h.speaking |= signal
	switch stanceOf(rule) {
	case robotstxt.Allow:
		h.allows |= signal
	case robotstxt.Disallow:
		if h.refusing |= signal; h.acting&signal != 0 && h.cause == byNothing {
			h.cause, h.who, h.rule = c, uint8(who), rule
		}
	case robotstxt.Silent:
	}
}

// hearClasses returns the tokens that disallow the path. Classes are in the order of their first members.
func (h *hearing) hearClasses(signal Signals, c cause, classes []class, path robotstxt.Path) (refusing uint64) {
	for _, class := range classes {
		rule := class.set.Match(path)
		if h.hear(signal, c, bits.TrailingZeros64(class.members), rule); stanceOf(rule) == robotstxt.Disallow {
			refusing |= class.members
		}
	}
	return refusing
}

// usageRule is nil for a path that the policy's agent may not crawl.
func (r *rules) usageRule(path robotstxt.Path) *robotstxt.Rule {
	if r.usage == nil || stanceOf(r.usageScope.Match(path)) == robotstxt.Disallow {
		return nil
	}
	return r.usage.Match(path)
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

func (h *hearing) hearAll(r *rules, path robotstxt.Path) {
	if r.token != nil {
		h.rule = r.token.Match(path)
		h.reason = [...]reason{robotstxt.Silent: noRuleMatched, robotstxt.Allow: allowedByRule, robotstxt.Disallow: disallowedByRule}[stanceOf(h.rule)]
		if len(r.own) == 0 {
			h.hear(Token, byToken, 0, h.rule)
		}
	}
	h.hearClasses(Token, byOwnToken, r.own, path)
	if rule := r.usageRule(path); stanceOf(rule) != robotstxt.Silent {
		h.usage = rule.Stance
		h.hear(ContentUsage, byContentUsage, 0, rule)
	}
	if rule := r.signal.Match(path); stanceOf(rule) != robotstxt.Silent {
		h.signal = rule.Stance
		h.hear(ContentSignal, byContentSignal, 0, rule)
	}
	h.vendors = h.hearClasses(Vendors, byVendor, r.vendors, path)
	h.hearClasses(Crawlers, byCrawler, r.crawlers, path)
}
