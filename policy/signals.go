package policy

import (
	"github.com/robotsieve/robotsieve/internal/rows"
	"github.com/robotsieve/robotsieve/robotstxt"
)

// The signals, in the order in which they are credited with a drop.
const (
	Token Signals = 1 << iota
	ContentUsage
	ContentSignal
	Vendors
	Crawlers
)

// signalTable is all that the module knows of each signal. An entry's place gives its bit in
// a set of Signals, its rank in decided_by and the place of its column, so a new one goes last.
var signalTable = []signal{
	{
		Signal: rows.Signal{
			Name:     "token",
			Plain:    "a rule against AI training by anyone (addressed to __usage_ai-training)",
			Protocol: "robots.txt: the __usage_ai-training token",
			Standard: "draft-kelley-aipref-training-preference-signal-01: the __usage_ai-training token",
		},
		voice: voice{
			label:   "token",
			rules:   policyTokenRules,
			byGroup: true,
		},
		standIn: &voice{
			label:   "own_token:",
			tokens:  func(p *Policy) []string { return p.ownTokens },
			rules:   (*robotstxt.File).Rules,
			byGroup: true,
		},
	},
	{
		Signal: rows.Signal{
			Name:     "content_usage",
			Field:    func(r *Ruling) *string { return &r.ContentUsage },
			Label:    "Content-Usage",
			Title:    "Content-Usage",
			Plain:    "a Content-Usage line that says no to AI training",
			Protocol: "robots.txt: Content-Usage (train-ai)",
			Standard: "draft-ietf-aipref-attach and draft-ietf-aipref-vocab: " +
				"Content-Usage with the label train-ai, as an RFC 9651 dictionary",
		},
		voice: voice{
			label: "content_usage",
			rules: (*robotstxt.File).ContentUsage,
			scope: (*robotstxt.File).UsageScope,
		},
	},
	{
		Signal: rows.Signal{
			Name:     "content_signal",
			Field:    func(r *Ruling) *string { return &r.ContentSignal },
			Label:    "Content-Signal",
			Title:    "Content-Signal",
			Plain:    "a Content-Signal line that says no to AI training",
			Protocol: "robots.txt: Content-Signal (ai-train)",
			Standard: "Content-Signal: the ai-train pair of Cloudflare's Content Signals Policy",
		},
		voice: voice{
			label: "content_signal",
			rules: (*robotstxt.File).ContentSignal,
		},
	},
	{
		Signal: rows.Signal{
			Name:     "vendors",
			Field:    func(r *Ruling) *string { return &r.Vendors },
			Label:    "vendors that disallow:",
			Plain:    "a rule that bars an AI company’s crawler by name",
			Protocol: "robots.txt: the tokens of AI vendors that the policy lists",
		},
		voice: voice{
			label:   "vendor:",
			tokens:  func(p *Policy) []string { return p.vendors },
			rules:   (*robotstxt.File).Rules,
			byGroup: true,
		},
	},
	{
		Signal: rows.Signal{
			Name:     "crawlers",
			Plain:    "a rule that bars a listed crawler, by name or along with all crawlers",
			Protocol: "robots.txt: the crawl rules (RFC 9309) for the crawlers that the policy lists",
		},
		voice: voice{
			label:   "crawler:",
			tokens:  func(p *Policy) []string { return p.crawlers },
			rules:   (*robotstxt.File).CrawlRules,
			byGroup: true,
		},
		onlyIfListed:  true,
		readsWildcard: true,
	},
}

func policyTokenRules(file *robotstxt.File, _ string) *robotstxt.RuleSet {
	return file.Rules(robotstxt.PolicyToken)
}
