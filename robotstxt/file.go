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
	agents, body []line
	hasRules     bool
}

func (b *block) names(token string) bool {
	for i := range b.agents {
		if names(b.agents[i].value, token) {
			return true
		}
	}
	return false
}

// Parse reads a robots.txt. The File does not keep body.
func Parse(body []byte) *File {
	text := string(Clip(body))
	lines := make([]line, 0, min(strings.Count(text, ":"), 1024))
	for number, raw := range Lines(text) {
		if l := readLine(number, raw); l.kind > otherLine {
			lines = append(lines, l)
		}
	}
	cutRun := func(agents bool) (run []line) {
		n := 0
		for n < len(lines) && (lines[n].kind == agentLine) == agents {
			n++
		}
		run = lines[:n:n]
		lines = lines[n:]
		return run
	}
	f := &File{loose: cutRun(false)}
	for len(lines) > 0 {
		b := block{agents: cutRun(true), body: cutRun(false)}
		b.hasRules = slices.ContainsFunc(b.body, func(l line) bool { return l.kind.isRule() })
		f.blocks = append(f.blocks, b)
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
	chosen := make([]*block, 0, 8)
	key := make([]byte, 0, 16)
	named := false
	inGroup := false
	for i := range f.blocks {
		b := &f.blocks[i]
		inGroup = inGroup && !contentEndsRun || b.names(token)
		named = named || inGroup
		if inGroup && b.hasRules {
			chosen = append(chosen, b)
			key = binary.AppendUvarint(key, uint64(i))
			inGroup = false
		}
	}
	if !named {
		return nil
	}
	set := f.compiled[string(key)]
	if set == nil {
		set = compileRules(bodiesOf(chosen))
		if f.compiled == nil {
			f.compiled = map[string]*RuleSet{}
		}
		f.compiled[string(key)] = set
	}
	return set
}

func bodiesOf(blocks []*block) (lines []line) {
	if len(blocks) == 1 {
		return blocks[0].body
	}
	size := 0
	for _, b := range blocks {
		size += len(b.body)
	}
	lines = make([]line, 0, size)
	for _, b := range blocks {
		lines = append(lines, b.body...)
	}
	return lines
}

func compileRules(lines []line) *RuleSet {
	b := newBuilder(lines, true)
	for i := range lines {
		switch l := &lines[i]; {
		case l.value == "":
		case l.kind == allowLine:
			b.add(l, l.value, Allow, 1)
		case l.kind == disallowLine:
			b.add(l, l.value, Disallow, 0)
		}
	}
	return b.finish()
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
