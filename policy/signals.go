package policy

import (
	"time"

	"github.com/robotsieve/robotsieve/internal/rows"
	"github.com/robotsieve/robotsieve/robotsindex"
	"github.com/robotsieve/robotsieve/robotstxt"
)

// The signals, in the order in which they are credited with a drop.
const (
	Token Signals = 1 << iota
	ContentUsage
	ContentSignal
	Vendors
	Crawlers
	TDMRep
	UsageHeader
	NoAI
	AITxt
)

// signalTable is all that the module knows of each signal. An entry's place gives its bit in
// a set of Signals, its rank in decided_by and the place of its column, so a new one goes last.
var signalTable = []signal{
	{
		Signal: rows.Signal{
			Name:     "token",
			Since:    time.Date(2026, time.October, 30, 0, 0, 0, 0, time.UTC),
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
			Since:    time.Date(2024, time.October, 1, 0, 0, 0, 0, time.UTC),
			Field:    func(r *Ruling) *string { return &r.ContentUsage },
			Label:    "Content-Usage",
			Title:    "Content-Usage",
			Plain:    "a Content-Usage line that says no to AI training",
			Protocol: "robots.txt: Content-Usage (train-ai) and DisallowAITraining",
			Standard: "draft-ietf-aipref-attach and draft-ietf-aipref-vocab: " +
				"Content-Usage with the label train-ai or that of an earlier draft, as an RFC 9651 dictionary",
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
			Since:    time.Date(2024, time.October, 1, 0, 0, 0, 0, time.UTC),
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
			Since:    time.Date(2023, time.August, 7, 0, 0, 0, 0, time.UTC), // when GPTBot was announced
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
	{
		Signal: rows.Signal{
			Name:     "tdmrep",
			Outside:  true,
			Plain:    "a reservation of text and data mining rights (TDMRep)",
			Protocol: "TDMRep: tdm-reservation in /.well-known/tdmrep.json, the page's header or its meta tag",
			Standard: "W3C Community Group report: TDM Reservation Protocol (TDMRep)",
		},
		voice: voice{
			label:     "tdmrep",
			hear:      hearTDMRep,
			readsFile: robotsindex.TDMRep,
			readsPage: true,
		},
	},
	{
		Signal: rows.Signal{
			Name:     "usage_header",
			Outside:  true,
			Plain:    "a Content-Usage or Content-Signal header on the page that says no to AI training",
			Protocol: "HTTP headers: Content-Usage (train-ai) and Content-Signal (ai-train)",
		},
		voice: voice{
			label:     "usage_header",
			hear:      hearUsageHeader,
			readsPage: true,
		},
	},
	{
		Signal: rows.Signal{
			Name:     "noai",
			Outside:  true,
			Plain:    "a “noai” mark in the page’s header or meta tag",
			Protocol: "X-Robots-Tag and the robots meta tag: noai, and noimageai on an image",
		},
		voice: voice{
			label:     "noai",
			hear:      hearNoAI,
			readsPage: true,
		},
	},
	{
		Signal: rows.Signal{
			Name:     "ai_txt",
			Outside:  true,
			Plain:    "a rule in the site’s ai.txt file",
			Protocol: "ai.txt: the rules for the policy's agent, or else for all",
		},
		voice: voice{
			label:     "ai_txt",
			hear:      hearAITxt,
			readsFile: robotsindex.AITxt,
		},
	},
}

func policyTokenRules(file *robotstxt.File, _ string) *robotstxt.RuleSet {
	return file.Rules(robotstxt.PolicyToken)
}
