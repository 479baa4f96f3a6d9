// Package robotstxt parses robots.txt files (RFC 9309) and matches paths
// against their rules and content lines. It does no I/O, and accepts any bytes.
package robotstxt

import (
	"slices"

	"github.com/robotsieve/robotsieve/internal/buffers"
	"github.com/robotsieve/robotsieve/internal/ruleset"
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
	text       []byte
	lines      []line
	blocks     []block
	loose      []line // content lines above every group
	initials   uint64 // of the values of the User-agent lines
	hasContent bool

	sets     []*RuleSet // those past the length are spare
	groups   []compiledGroups
	chosen   []int32 // the blocks of all the groups
	fallback [2]fallback
	builder  ruleset.Builder
}

// compiledGroups is the set that was made of some blocks.
type compiledGroups struct {
	blocks []int32
	set    *RuleSet
}

// A fallback remembers the wildcard's rules, which every crawler that is not named asks for.
type fallback struct {
	set   *RuleSet
	known bool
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
	f := &File{}
	f.Reset(body)
	return f
}

// Reset is Parse into the memory of f, and into that of the rule sets which f has
// returned. Those must not be used again, though the rules that they returned may.
func (f *File) Reset(body []byte) {
	*f = File{
		text:    append(f.text[:0], Clip(body)...),
		lines:   f.lines[:0],
		blocks:  f.blocks[:0],
		sets:    f.sets[:0],
		groups:  f.groups[:0],
		chosen:  f.chosen[:0],
		builder: f.builder,
	}
	for number, raw := range Lines(buffers.String(f.text)) {
		if raw == "" {
			continue
		}
		l := readLine(number, raw)
		if l.kind == agentLine {
			f.initials |= initialOf(l.value)
		}
		f.hasContent = f.hasContent || l.kind.isContent()
		if l.kind > otherLine {
			f.lines = append(f.lines, l)
		}
	}

	var rest []line
	f.loose, rest = cutRun(f.lines, false)
	for len(rest) > 0 {
		var b block
		b.agents, rest = cutRun(rest, true)
		b.body, rest = cutRun(rest, false)
		b.hasRules = slices.ContainsFunc(b.body, func(l line) bool { return l.kind.isRule() })
		f.blocks = append(f.blocks, b)
	}
}

// cutRun takes the first lines that are User-agent lines, or the first that are not.
func cutRun(lines []line, agents bool) (run, rest []line) {
	n := 0
	for n < len(lines) && (lines[n].kind == agentLine) == agents {
		n++
	}
	return lines[:n:n], lines[n:]
}

// initialOf gives a token the same bit as every value that names it.
func initialOf(name string) uint64 {
	if name == "" {
		return 0
	}
	return 1 << (toLower(name[0]) % 64)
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

	wildcard := &f.fallback[0]
	if contentEndsRun {
		wildcard = &f.fallback[1]
	}
	if !wildcard.known {
		*wildcard = fallback{set: f.rules(Wildcard, contentEndsRun), known: true}
	}
	return wildcard.set
}

func (f *File) rules(token string, contentEndsRun bool) *RuleSet {
	if f.initials&initialOf(token) == 0 {
		return nil
	}

	start := len(f.chosen)
	named := false
	inGroup := false
	for i := range f.blocks {
		b := &f.blocks[i]
		inGroup = inGroup && !contentEndsRun || b.names(token)
		named = named || inGroup
		if inGroup && b.hasRules {
			f.chosen = append(f.chosen, int32(i))
			inGroup = false
		}
	}
	if !named {
		return nil
	}

	blocks := f.chosen[start:]
	for _, known := range f.groups {
		if slices.Equal(known.blocks, blocks) {
			f.chosen = f.chosen[:start]
			return known.set
		}
	}

	for _, i := range blocks {
		f.addRules(f.blocks[i].body)
	}
	set := f.finishSet(true)
	f.groups = append(f.groups, compiledGroups{blocks, set})
	return set
}

func (f *File) addRules(lines []line) {
	for i := range lines {
		switch l := &lines[i]; {
		case l.value == "":
		case l.kind == allowLine:
			f.add(l, l.value, Allow, 1)
		case l.kind == disallowLine:
			f.add(l, l.value, Disallow, 0)
		}
	}
}

// add gives a rule to the set that is being built. The higher rank wins a tie.
func (f *File) add(l *line, pattern string, stance Stance, rank uint8) {
	f.builder.Add(&ruleset.Rule{
		Text:    l.text,
		Pattern: ruleset.NormalPattern(pattern),
		Line:    l.number,
		Stance:  uint8(stance),
		Rank:    rank,
	})
}

func (f *File) finishSet(crawlRules bool) *RuleSet {
	n := len(f.sets)
	f.sets = slices.Grow(f.sets, 1)[:n+1]
	if f.sets[n] == nil {
		f.sets[n] = &RuleSet{}
	}

	set := f.sets[n]
	*set = RuleSet{packed: f.builder.Finish(set.packed, crawlRules)}
	return set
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
