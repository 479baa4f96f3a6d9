package jsonl

// This file finds values inside JSON text, which a column of any format may hold.

import (
	"slices"
	"strings"
)

// A Path leads through objects by their keys, through every item of an array, and into a string that is itself
// JSON text. Keys match as they do in a line. A Path is not safe for concurrent use.
type Path struct {
	// Found is set once a text has had the last key, and Missed once a text has gone another way.
	Found, Missed bool

	// steps[i] looks in an object for the keys from i on. Its column j is the next j+1 of them, as a dotted name.
	steps  []*scanner
	lists  bool
	values []string
}

// NewPath takes a dotted name, or "" for the text itself. With lists, an array at the end of the path gives its
// items. Without, it is a value as any other.
func NewPath(name string, lists bool) *Path {
	p := &Path{lists: lists}
	if name == "" {
		return p
	}
	keys := strings.Split(name, ".")
	for first := range keys {
		var names [][]string
		for last := first; last < len(keys); last++ {
			names = append(names, []string{strings.Join(keys[first:last+1], ".")})
		}
		p.steps = append(p.steps, newScanner(newKeyTree(names), len(names)))
	}
	return p
}

// Values returns what the path leads to, without nulls, or false if text is neither JSON nor a printed list or dict.
// Blank text has no values. The slice holds until the next call.
func (p *Path) Values(text string) (values []string, ok bool) {
	p.values = p.values[:0]
	ok = p.followText(text, 0, 0)
	return p.values, ok
}

// followText checks text before it follows the path from a step on.
func (p *Path) followText(text string, step, depth int) bool {
	text = strings.Trim(text, " \t\r\n")
	if text == "" {
		return true
	}
	s := scanner{text: text}
	if s.value(0, depth, nil) != len(text) {
		converted, ok := printedAsJSON(text)
		s = scanner{text: converted}
		if !ok || s.value(0, depth, nil) != len(converted) {
			return false
		}
	}
	return p.follow(&s, 0, step, depth) != failed
}

// follow starts at a value of checked text, and returns the place after it.
func (p *Path) follow(s *scanner, i, step, depth int) int {
	atEnd := step == len(p.steps)
	if s.at(i) == '[' && (p.lists || !atEnd) {
		return p.followItems(s, i, step, depth)
	}
	if s.at(i) == '{' && !atEnd {
		return p.followKeys(s, i, step, depth)
	}

	end := s.value(i, depth, nil)
	value := s.text[i:end]
	quoted := value[0] == '"'
	switch {
	case isNull(value):
	case atEnd && quoted:
		p.values = append(p.values, unquote(value, nil))
	case atEnd:
		p.values = append(p.values, value)
	case !quoted:
		p.Missed = true
	case !p.followText(unquote(value, nil), step, depth+1):
		return failed
	}
	return end
}

func (p *Path) followItems(s *scanner, i, step, depth int) int {
	i = s.skipSpace(i + 1)
	for s.at(i) != ']' {
		i = p.follow(s, i, step, depth+1)
		if i == failed {
			return failed
		}
		i = s.skipSpace(i)
		if s.at(i) == ',' {
			i = s.skipSpace(i + 1)
		}
	}
	return i + 1
}

// followKeys takes the longest stretch of the path that the object has.
func (p *Path) followKeys(s *scanner, i, step, depth int) int {
	keys := p.steps[step]
	keys.text = s.text
	clear(keys.found)
	end := keys.object(i, depth, keys.wanted)

	for j, found := range slices.Backward(keys.found) {
		if found.value == "" {
			continue
		}
		next := step + j + 1
		p.Found = p.Found || next == len(p.steps)
		if p.follow(&scanner{text: found.value}, 0, next, depth+1) == failed {
			return failed
		}
		return end
	}
	p.Missed = true
	return end
}
