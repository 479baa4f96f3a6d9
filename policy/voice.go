package policy

import (
	"math/bits"
	"strings"

	"github.com/robotsieve/robotsieve/internal/pagemeta"
	"github.com/robotsieve/robotsieve/internal/rows"
	"github.com/robotsieve/robotsieve/robotsindex"
	"github.com/robotsieve/robotsieve/robotstxt"
)

// A signal is an entry of signalTable.
type signal struct {
	rows.Signal
	voice
	// standIn, if not nil, takes the voice's place in a file that has rules for it.
	standIn *voice
	// onlyIfListed marks a signal that counts as evaluated only if the policy lists a token for it.
	onlyIfListed bool
	// readsWildcard marks a signal that needs the Allow and Disallow lines of the * groups.
	readsWildcard bool
}

// A voice says how a signal is evaluated. Its functions, but for hear, run once for a file and never for a row.
type voice struct {
	// label is the value of decided_by. The token that refused is appended to it, if there are tokens.
	label string
	// tokens lists those that are asked, each on its own. If it is nil, the policy's agent is asked.
	tokens func(*Policy) []string
	// rules finds what a file says to one of them, or nil.
	rules func(file *robotstxt.File, asked string) *robotstxt.RuleSet
	// scope, if not nil, finds rules that silence the voice on the paths that they disallow.
	// It counts only where the policy has an agent.
	scope func(file *robotstxt.File, asked string) *robotstxt.RuleSet
	// byGroup marks a voice whose rules, by being there, allow every path that none of them matches.
	byGroup bool

	// A signal outside robots.txt has hear in place of rules, and says which parts of a dossier that reads.
	hear      func(d *dossier, path robotstxt.Path, agent string) pagemeta.Finding
	readsFile robotsindex.SiteFile
	readsPage bool

	// These follow from the table.
	bit         Signals
	cause       cause
	column      columnKind
	stanceShift uint8 // of the column's two bits in shape.stances
}

// A columnKind is what a signal's verdict column holds.
type columnKind uint8

const (
	noColumn     columnKind = iota
	stanceColumn            // allow, disallow, none or unknown
	tokensColumn            // the tokens that disallow the path
)

// A shape has room for so many columns of each kind.
const (
	maxStanceColumns = 4
	maxTokensColumns = 1
)

// voices holds the voice for each cause from bySignal on.
var voices []*voice

// These are the signals outside robots.txt: all of them, those that read a page, and those that read each site file.
var (
	outsideVoices        []*voice
	outside, pageSignals Signals
	fileSignals          [len(siteFiles)]Signals
)

func init() {
	var stanceColumns, tokensColumns uint8
	for i := range signalTable {
		s := &signalTable[i]
		rows.RegisterSignal(s.Signal)

		for _, v := range s.voices() {
			v.bit = 1 << i
			v.cause = bySignal + cause(len(voices))
			voices = append(voices, v)
		}

		switch {
		case s.Outside:
			s.enrolOutside()
		case s.Field == nil:
		case s.tokens != nil:
			s.column = tokensColumn
			tokensColumns++
		default:
			s.column = stanceColumn
			s.stanceShift = 2 * stanceColumns
			stanceColumns++
		}
	}
	if stanceColumns > maxStanceColumns || tokensColumns > maxTokensColumns {
		panic("policy: a shape has no room for the columns of signalTable")
	}
	if packOutside(outside).signals() != outside {
		panic("policy: a shape has no room for the signals outside robots.txt")
	}
}

func (v *voice) enrolOutside() {
	outsideVoices = append(outsideVoices, v)
	outside |= v.bit
	if v.readsPage {
		pageSignals |= v.bit
	}
	for i, file := range siteFiles {
		if file == v.readsFile {
			fileSignals[i] |= v.bit
		}
	}
}

func (s *signal) voices() []*voice {
	if s.standIn == nil {
		return []*voice{&s.voice}
	}
	return []*voice{&s.voice, s.standIn}
}

// lacksTokens reports whether the signal asks a list of tokens that the policy leaves empty.
func (s *signal) lacksTokens(p *Policy) bool { return s.tokens != nil && len(s.tokens(p)) == 0 }

// asked lists whom the voice is evaluated for.
func (v *voice) asked(p *Policy) []string {
	if v.tokens == nil {
		return []string{p.agent}
	}
	return v.tokens(p)
}

// anyCrawler stands for the place of a token that is refused by the * group, which does not name it.
const anyCrawler = maxTokens

// name is the value of decided_by for one of those that are asked.
func (v *voice) name(p *Policy, who int) string {
	if v.tokens == nil {
		return v.label
	}
	if who == anyCrawler {
		return v.label + "*"
	}
	return v.label + v.tokens(p)[who]
}

// columnValue spells the signal's verdict column.
func (v *voice) columnValue(p *Policy, s *shape) string {
	switch {
	case v.column == tokensColumn:
		return members(v.tokens(p), s.tokens)
	case s.basis == noBasis:
		return "unknown"
	}
	return stanceNames[s.stances>>v.stanceShift&3]
}

func members(tokens []string, set uint64) string {
	var names []string
	for ; set != 0; set &= set - 1 {
		names = append(names, tokens[bits.TrailingZeros64(set)])
	}
	return strings.Join(names, ",")
}
