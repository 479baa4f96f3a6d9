package policy

// This file says what one robots.txt says of one path.

import (
	"iter"
	"math/bits"
	"slices"

	"github.com/robotsieve/robotsieve/robotstxt"
)

// Rules is what a policy reads in one robots.txt. It is safe for concurrent use.
type Rules struct {
	// preference gives the columns preference and reason, whatever the policy acts on.
	preference *robotstxt.RuleSet
	// statements are in the order in which they are credited with a drop.
	statements []statement
	acting     Signals
	// outranked are the signals whose refusals count for nothing in this file.
	outranked Signals
}

// A statement is what a file says by one signal, to some of the tokens that the signal asks about.
type statement struct {
	rules *robotstxt.RuleSet
	// scope, if not nil, silences the rules on the paths that it disallows.
	scope  *robotstxt.RuleSet
	tokens uint64 // by their places in the signal's list
	signal uint8  // its place in signalTable
	cause  cause
	// byWildcard is set if the first of the tokens is a crawler that the file does not name.
	byWildcard bool
}

// rulesOf is Reset for new rules.
func (p *Policy) rulesOf(file *robotstxt.File) *Rules {
	r := &Rules{}
	r.Reset(p, file)
	return r
}

// Reset reads a file into the memory of r. The rules hold until the file is reset.
func (r *Rules) Reset(p *Policy, file *robotstxt.File) {
	*r = Rules{preference: file.Rules(robotstxt.PolicyToken), statements: r.statements[:0], acting: p.signals}
	if p.tokenOutranksVendors && r.preference != nil {
		r.outranked = Vendors
	}

	// Where the file names one of the policy's own tokens, their groups stand in for the token signal.
	r.statements = p.appendStatements(r.statements, &ownTokenSignal, 0, byOwnToken, file)
	hasOwnToken := len(r.statements) > 0
	for i := range signalTable {
		signal := &signalTable[i]
		if signal.Outside || Signals(1)<<i == Token && hasOwnToken {
			continue
		}
		r.statements = p.appendStatements(r.statements, signal, i, bySignal, file)
	}
}

// Clone returns rules that outlast the file.
func (r *Rules) Clone() *Rules {
	sets := map[*robotstxt.RuleSet]*robotstxt.RuleSet{}
	for set := range r.Sets() {
		if set != nil && sets[set] == nil {
			sets[set] = set.Clone()
		}
	}

	clone := *r
	clone.preference = sets[r.preference]
	clone.statements = slices.Clone(r.statements)
	for i := range clone.statements {
		st := &clone.statements[i]
		st.rules = sets[st.rules]
		st.scope = sets[st.scope]
	}
	return &clone
}

func (p *Policy) appendStatements(all []statement, s *Signal, place int, c cause, file *robotstxt.File) []statement {
	for token, name := range s.asked(p) {
		st := p.statementTo(name, s, file)
		if st.rules == nil {
			continue
		}
		st.signal = uint8(place)
		st.cause = c

		// Many crawlers fall back on the same * group.
		last := len(all) - 1
		if last < 0 || all[last].rules != st.rules || all[last].scope != st.scope || all[last].signal != st.signal {
			st.byWildcard = s.readsWildcard && file.Rules(name) == nil
			all = append(all, st)
		}
		all[len(all)-1].tokens |= 1 << token
	}
	return all
}

// statementTo has nil rules if the file says nothing to the name by this signal.
func (p *Policy) statementTo(name string, s *Signal, file *robotstxt.File) statement {
	st := statement{rules: s.rules(file, name)}
	if st.rules == nil {
		return st
	}
	if s.scope != nil && p.agent != "" {
		st.scope = s.scope(file, name)
	}
	return st
}

func (st *statement) isSilencedOn(path robotstxt.Path) bool {
	return st.scope != nil && stanceOf(st.scope.Match(path)) == robotstxt.Disallow
}

func stanceOf(rule *robotstxt.Rule) robotstxt.Stance {
	if rule == nil {
		return robotstxt.Silent
	}
	return rule.Stance
}

// Sets gives every list of rules that Match reads. Two paths for which the same rule wins in each have one Match.
func (r *Rules) Sets() iter.Seq[*robotstxt.RuleSet] {
	return func(yield func(*robotstxt.RuleSet) bool) {
		if !yield(r.preference) {
			return
		}
		for i := range r.statements {
			if !yield(r.statements[i].rules) || !yield(r.statements[i].scope) {
				return
			}
		}
	}
}

// Match is what the signals of one robots.txt say of one path.
type Match struct {
	// rule is the line that refuses the path, or else the token's winning rule.
	rule string
	// tokens are those of the column vendors, by their place in the list.
	tokens uint64
	line   int32

	// These hold every signal, whether or not the policy acts on it. Allowing needs an explicit Allow or yes.
	speaking, allowing, disallowing Signals
	// refusing is disallowing, less what is outranked.
	refusing Signals

	reason reason
	// cause is set if the policy acts on a refusal. Signal and token are then as in its statement.
	cause         cause
	signal, token uint8
}

var preferenceReasons = [...]reason{
	robotstxt.Silent:   noRuleMatched,
	robotstxt.Allow:    allowedByRule,
	robotstxt.Disallow: disallowedByRule,
}

// Match applies the rules to a path.
func (r *Rules) Match(path robotstxt.Path) Match {
	m := Match{reason: noToken}
	set := r.preference
	rule := set.Match(path)
	if set != nil {
		m.reason = preferenceReasons[stanceOf(rule)]
		m.cite(rule)
	}

	for i := range r.statements {
		st := &r.statements[i]
		if st.isSilencedOn(path) {
			continue
		}
		if st.rules != set {
			set = st.rules
			rule = set.Match(path)
		}
		r.add(&m, st, rule)
	}
	return m
}

// add notes the rule of a statement that wins for the path, which may be nil.
func (r *Rules) add(m *Match, st *statement, rule *robotstxt.Rule) {
	signal := &signalTable[st.signal]
	bit := Signals(1) << st.signal
	if rule != nil || signal.byGroup {
		m.speaking |= bit
	}
	if stanceOf(rule) == robotstxt.Allow {
		m.allowing |= bit
	}
	if stanceOf(rule) != robotstxt.Disallow {
		return
	}

	m.disallowing |= bit
	if signal.Field != nil && signal.tokens != nil {
		m.tokens |= st.tokens
	}
	if r.outranked&bit != 0 {
		return
	}

	m.refusing |= bit
	if r.acting&bit == 0 || m.cause != byNothing {
		return
	}
	m.cause = st.cause
	m.signal = st.signal
	m.token = uint8(bits.TrailingZeros64(st.tokens))
	if st.byWildcard {
		m.token = anyCrawler
	}
	m.cite(rule)
}

func (m *Match) cite(rule *robotstxt.Rule) {
	if rule != nil {
		m.rule = rule.Text
		m.line = rule.Line
	}
}
