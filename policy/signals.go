package policy

import (
	"slices"
	"time"

	"github.com/robotsieve/robotsieve/internal/pagemeta"
	"github.com/robotsieve/robotsieve/robotsindex"
	"github.com/robotsieve/robotsieve/robotstxt"
)

// Signals is a set of the ways in which a site can refuse a page. Bit i stands for AllSignals()[i].
type Signals uint16

// Names lists the signals as a policy file does.
func (s Signals) Names() (names []string) {
	for i := range signalTable {
		if s&(1<<i) != 0 {
			names = append(names, signalTable[i].Name)
		}
	}
	return names
}

// Signal is one way in which a site can refuse a page.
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

	// label is the value of decided_by. The token that refused is appended to it, if there are tokens.
	label string
	// tokens lists those that are asked about, each on its own. If it is nil, that is the policy's agent.
	tokens func(*Policy) []string
	// rules finds what a robots.txt says to one of them, or nil.
	rules func(file *robotstxt.File, name string) *robotstxt.RuleSet
	// scope, if not nil, finds rules that silence the signal on the paths that they disallow.
	// It counts only where the policy has an agent.
	scope func(file *robotstxt.File, name string) *robotstxt.RuleSet
	// byGroup marks a signal whose rules, by being there, allow every path that none of them matches.
	byGroup bool
	// onlyIfListed marks a signal that counts as evaluated only if the policy lists a token for it.
	onlyIfListed bool
	// readsWildcard marks a signal that falls back on the Allow and Disallow lines of the * groups.
	readsWildcard bool

	// A signal outside robots.txt has read in place of rules, and says which sources that reads.
	read      func(*outsideSources) pagemeta.Finding
	readsFile robotsindex.SiteFile
	readsPage bool
}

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
//
// A new entry with a Field needs that field in Ruling, and one with its own tokens a policy key of its name. A new
// kind of line must be kept by robotstxt's extracts, which raises the index's rulesVersion. A new header or meta tag
// must be kept by package pagemeta. There is room for 16 signals, and for the one column of tokens that vendors has.
var signalTable = []Signal{
	{
		Name:     "token",
		Since:    time.Date(2026, time.October, 30, 0, 0, 0, 0, time.UTC),
		Plain:    "a rule against AI training by anyone (addressed to __usage_ai-training)",
		Protocol: "robots.txt: the user agent __usage_ai-training",
		Standard: "draft-kelley-aipref-training-preference-signal-01: the user agent __usage_ai-training",
		label:    "token",
		rules:    policyTokenRules,
		byGroup:  true,
	},
	{
		Name:     "content_usage",
		Since:    time.Date(2024, time.October, 1, 0, 0, 0, 0, time.UTC),
		Field:    func(r *Ruling) *string { return &r.ContentUsage },
		Label:    "Content-Usage",
		Title:    "Content-Usage",
		Plain:    "a Content-Usage line that says no to AI training",
		Protocol: "robots.txt: Content-Usage (train-ai) and DisallowAITraining",
		Standard: "draft-ietf-aipref-attach and draft-ietf-aipref-vocab: " +
			"Content-Usage with the label train-ai or that of an earlier draft, as an RFC 9651 dictionary",
		label: "content_usage",
		rules: (*robotstxt.File).ContentUsage,
		scope: (*robotstxt.File).UsageScope,
	},
	{
		Name:     "content_signal",
		Since:    time.Date(2024, time.October, 1, 0, 0, 0, 0, time.UTC),
		Field:    func(r *Ruling) *string { return &r.ContentSignal },
		Label:    "Content-Signal",
		Title:    "Content-Signal",
		Plain:    "a Content-Signal line that says no to AI training",
		Protocol: "robots.txt: Content-Signal (ai-train)",
		Standard: "Content-Signal: the ai-train pair of Cloudflare's Content Signals Policy",
		label:    "content_signal",
		rules:    (*robotstxt.File).ContentSignal,
	},
	{
		Name:     "vendors",
		Since:    time.Date(2023, time.August, 7, 0, 0, 0, 0, time.UTC), // when GPTBot was announced
		Field:    func(r *Ruling) *string { return &r.Vendors },
		Label:    "vendors that disallow:",
		Plain:    "a rule that bars an AI company’s crawler by name",
		Protocol: "robots.txt: the user agents of AI vendors that the policy lists",
		label:    "vendor:",
		tokens:   func(p *Policy) []string { return p.vendors },
		rules:    (*robotstxt.File).Rules,
		byGroup:  true,
	},
	{
		Name:          "crawlers",
		Plain:         "a rule that bars a listed crawler, by name or along with all crawlers",
		Protocol:      "robots.txt: the crawl rules (RFC 9309) for the crawlers that the policy lists",
		label:         "crawler:",
		tokens:        func(p *Policy) []string { return p.crawlers },
		rules:         (*robotstxt.File).CrawlRules,
		byGroup:       true,
		onlyIfListed:  true,
		readsWildcard: true,
	},
	{
		Name:      "tdmrep",
		Outside:   true,
		Plain:     "a reservation of text and data mining rights (TDMRep)",
		Protocol:  "TDMRep: tdm-reservation in /.well-known/tdmrep.json, the page's header or its meta tag",
		Standard:  "W3C Community Group report: TDM Reservation Protocol (TDMRep)",
		label:     "tdmrep",
		read:      readTDMRep,
		readsFile: robotsindex.TDMRep,
		readsPage: true,
	},
	{
		Name:      "usage_header",
		Outside:   true,
		Plain:     "a Content-Usage or Content-Signal header on the page that says no to AI training",
		Protocol:  "HTTP headers: Content-Usage (train-ai) and Content-Signal (ai-train)",
		label:     "usage_header",
		read:      readUsageHeader,
		readsPage: true,
	},
	{
		Name:      "noai",
		Outside:   true,
		Plain:     "a “noai” mark in the page’s header or meta tag",
		Protocol:  "X-Robots-Tag and the robots meta tag: noai, and noimageai on an image",
		label:     "noai",
		read:      readNoAI,
		readsPage: true,
	},
	{
		Name:      "ai_txt",
		Outside:   true,
		Plain:     "a rule in the site’s ai.txt file",
		Protocol:  "ai.txt: the rules for the policy's agent, or else for all",
		label:     "ai_txt",
		read:      readAITxt,
		readsFile: robotsindex.AITxt,
	},
}

func policyTokenRules(file *robotstxt.File, _ string) *robotstxt.RuleSet {
	return file.Rules(robotstxt.PolicyToken)
}

// ownTokenSignal stands in for the token signal in a file that names one of the policy's own tokens.
var ownTokenSignal = Signal{
	label:   "own_token:",
	tokens:  func(p *Policy) []string { return p.ownTokens },
	rules:   (*robotstxt.File).Rules,
	byGroup: true,
}

// These are the signals outside robots.txt: all of them, those that read a page, and those that read each site file.
var (
	outsideSignals = signalsWhere(func(s *Signal) bool { return s.Outside })
	pageSignals    = signalsWhere(func(s *Signal) bool { return s.readsPage })
	fileSignals    = func() (signals [robotsindex.SiteFileCount]Signals) {
		for _, file := range siteFiles {
			signals[file] = signalsWhere(func(s *Signal) bool { return s.readsFile == file })
		}
		return signals
	}()
)

func signalsWhere(holds func(*Signal) bool) (signals Signals) {
	for i := range signalTable {
		if holds(&signalTable[i]) {
			signals |= 1 << i
		}
	}
	return signals
}

// AllSignals lists the signals in the order of their bits. The caller must not change the list.
func AllSignals() []Signal { return signalTable }

// Horizon is the earliest Since of the named signals. It reports false if none of them has one.
func Horizon(names []string) (first time.Time, found bool) {
	for _, s := range signalTable {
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

// lacksTokens reports whether the signal asks about a list of tokens that the policy leaves empty.
func (s *Signal) lacksTokens(p *Policy) bool { return s.tokens != nil && len(s.tokens(p)) == 0 }

// asked lists the names that the signal is evaluated for.
func (s *Signal) asked(p *Policy) []string {
	if s.tokens == nil {
		return []string{p.agent}
	}
	return s.tokens(p)
}

// anyCrawler stands for the place of a token that is refused by the * group, which does not name it.
const anyCrawler = maxTokens

// decidedBy is the value of decided_by for one of the names that are asked about.
func (s *Signal) decidedBy(p *Policy, token int) string {
	switch {
	case s.tokens == nil:
		return s.label
	case token == anyCrawler:
		return s.label + robotstxt.Wildcard
	}
	return s.label + s.tokens(p)[token]
}

// PlainWords describes the signal of a name for a reader. It returns a name that it does not know as it is.
func PlainWords(name string) string {
	for _, signal := range AllSignals() {
		if signal.Name == name && signal.Plain != "" {
			return signal.Plain
		}
	}
	return name
}
