package robotstxt

import (
	"bytes"
	"sync"

	"github.com/robotsieve/robotsieve/internal/buffers"
	"github.com/robotsieve/robotsieve/internal/ruleset"
)

// RuleSet is a compiled list of rules, safe for concurrent use. A nil RuleSet matches nothing.
type RuleSet struct {
	packed []byte

	decodeOnce sync.Once
	rules      []Rule // by their place in packed, once one has matched
}

// Packed returns the set in the form that the module's other packages keep, which is free of pointers.
func (s *RuleSet) Packed() string { return string(s.set()) }

func (s *RuleSet) set() ruleset.Set {
	if s == nil {
		return ""
	}
	return ruleset.Set(buffers.String(s.packed))
}

// Clone returns a set that outlasts a Reset of its file.
func (s *RuleSet) Clone() *RuleSet { return &RuleSet{packed: bytes.Clone(s.packed)} }

// Match returns the rule that wins for path, or nil if none matches.
func (s *RuleSet) Match(path Path) *Rule {
	place := s.set().Match(string(path))
	if place < 0 {
		return nil
	}
	s.decodeOnce.Do(s.decodeRules)
	return &s.rules[place]
}

func (s *RuleSet) decodeRules() {
	packed := s.set()
	s.rules = make([]Rule, packed.Len())
	for i := range s.rules {
		record := packed.Record(i)
		s.rules[i] = Rule{Text: record.Text(), Line: record.Line(), Stance: Stance(record.Stance())}
	}
}
