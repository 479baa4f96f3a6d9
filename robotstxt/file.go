// Package robotstxt parses robots.txt files (RFC 9309) and matches paths
// against their rules and content lines. It does no I/O, and accepts any bytes.
package robotstxt

import (
	"encoding/binary"
	"slices"
	"strings"
)

const (
	// PolicyToken is the user agent under which a site states its AI training preference.
	PolicyToken = "__usage_ai-training"
	// Wildcard is the token of the groups that address every crawler.
	Wildcard = "*"
)

// File is a parsed robots.txt. Its methods compile and remember rule sets, so a
// File is for one goroutine; the rule sets may be shared.
type File struct {
	blocks   []block
	loose    []line // content lines above every group
	compiled map[string]*RuleSet
}

// A block is a run of User-agent lines, ended by a rule or a content line, with
// the lines after it. A group of RFC 9309 is ended by a rule only, so it may
// span several blocks, the last of which holds its rules.
type block struct {
	agents  []string
	rules   []line
	content []line
}

func (b *block) names(token string) bool {
	return slices.ContainsFunc(b.agents, func(value string) bool { return names(value, token) })
}

// Parse reads a robots.txt. The File does not keep body.
func Parse(body []byte) *File {
	f := &File{compiled: map[string]*RuleSet{}}
	var open *block
	for number, raw := range Lines(string(Clip(body))) {
		switch l := readLine(number, raw); {
		case l.kind == agentLine:
			if open == nil || len(open.rules)+len(open.content) > 0 {
				f.blocks = append(f.blocks, block{})
				open = &f.blocks[len(f.blocks)-1]
			}
			open.agents = append(open.agents, l.value)
		case l.kind.isContent() && open == nil:
			f.loose = append(f.loose, l)
		case l.kind.isContent():
			open.content = append(open.content, l)
		case l.kind.isRule() && open != nil:
			open.rules = append(open.rules, l)
		}
	}
	return f
}

// Rules returns the merged rules of the groups that name token, or nil if none
// does. It never falls back to the wildcard. Tokens that stand in the same
// groups get the same RuleSet.
func (f *File) Rules(token string) *RuleSet { return f.rules(token, false) }

// CrawlRules returns the rules that bind a crawler under RFC 9309: its own,
// else the wildcard's, else nil.
func (f *File) CrawlRules(token string) *RuleSet { return f.crawlRules(token, false) }

// UsageScope returns the rules that say which paths a Content-Usage line can
// speak about to agent. It differs from CrawlRules in that a content line ends
// a run of User-agent lines.
func (f *File) UsageScope(agent string) *RuleSet { return f.crawlRules(agent, true) }

func (f *File) crawlRules(token string, contentEndsRun bool) *RuleSet {
	if own := f.rules(token, contentEndsRun); own != nil {
		return own
	}
	return f.rules(Wildcard, contentEndsRun)
}

func (f *File) rules(token string, contentEndsRun bool) *RuleSet {
	var chosen []*block
	var key []byte
	named, inGroup := false, false
	for i := range f.blocks {
		b := &f.blocks[i]
		inGroup = inGroup && !contentEndsRun || b.names(token)
		named = named || inGroup
		if inGroup && len(b.rules) > 0 {
			chosen, key = append(chosen, b), binary.AppendUvarint(key, uint64(i))
			inGroup = false
		}
	}
	if !named {
		return nil
	}
	set := f.compiled[string(key)]
	if set == nil {
		var entries []entry
		for _, b := range chosen {
			for _, l := range b.rules {
				if l.value != "" {
					entries = append(entries, ruleEntry(l))
				}
			}
		}
		set = compile(entries, true)
		f.compiled[string(key)] = set
	}
	return set
}

func ruleEntry(l line) entry {
	if l.kind == allowLine {
		return newEntry(l, l.value, Allow, 1)
	}
	return newEntry(l, l.value, Disallow, 0)
}

// Stance is what a line says about the paths that it matches.
type Stance uint8

// The stances. Only a content line can be Silent.
const (
	Silent Stance = iota
	Allow
	Disallow
)

// Rule is a line that applies to some paths.
type Rule struct {
	Text   string // as written, without its comment; always valid UTF-8
	Line   int32  // from 1
	Stance Stance
}

func newRule(l line, stance Stance) Rule {
	// The clone lets go of the rest of the file.
	return Rule{Text: strings.Clone(strings.ToValidUTF8(l.text, "\uFFFD")), Line: l.number, Stance: stance}
}
