package jsonl

import (
	"slices"
	"strings"
	"unicode/utf8"
)

// A keyTree holds the wanted names, by the keys that lead to them. Letter case does not
// matter in a key, and a space or a hyphen is the same as an underscore.
type keyTree struct {
	lengths  uint64 // a bit for the length of each branch's key, which rules out most keys at once
	branches []branch
	targets  []target // the names that end here
}

type branch struct {
	key  string
	tree *keyTree
}

// A target is one of the names of a column.
type target struct {
	column int
	rank   int // its place among the column's names
	name   string
}

// newKeyTree takes the dotted names of each column, best first.
func newKeyTree(columns [][]string) *keyTree {
	root := &keyTree{}
	for column, names := range columns {
		for rank, name := range names {
			leaf := root.add(strings.Split(name, "."))
			leaf.targets = append(leaf.targets, target{column: column, rank: rank, name: name})
		}
	}
	return root
}

// add also makes the branches for keys with dots in them, since a.b may be one key or two.
func (t *keyTree) add(path []string) *keyTree {
	along := []*keyTree{t}
	for end, key := range path {
		next := along[end].find(key)
		if next == nil {
			next = &keyTree{}
		}
		for start, from := range along {
			from.link(strings.Join(path[start:end+1], "."), next)
		}
		along = append(along, next)
	}
	return along[len(path)]
}

func (t *keyTree) link(key string, to *keyTree) {
	if t.find(key) == nil {
		t.lengths |= lengthBit(key)
		t.branches = append(t.branches, branch{key: key, tree: to})
	}
}

func lengthBit(key string) uint64 { return 1 << (len(key) % 64) }

// find returns nil for a key that leads to no wanted name.
func (t *keyTree) find(key string) *keyTree {
	if t == nil || t.lengths&lengthBit(key) == 0 {
		return nil
	}
	i := slices.IndexFunc(t.branches, func(b branch) bool { return len(b.key) == len(key) && sameKey(b.key, key) })
	if i < 0 {
		return nil
	}
	return t.branches[i].tree
}

// sameKey compares keys of equal length.
func sameKey(a, b string) bool {
	if a == b {
		return true
	}
	for i := range len(a) {
		if a[i] >= utf8.RuneSelf {
			return strings.EqualFold(wordMarks.Replace(a), wordMarks.Replace(b))
		}
		if fold(a[i]) != fold(b[i]) {
			return false
		}
	}
	return true
}

var wordMarks = strings.NewReplacer(" ", "_", "-", "_")

func fold(c byte) byte {
	switch {
	case 'A' <= c && c <= 'Z':
		return c + 'a' - 'A'
	case c == ' ' || c == '-':
		return '_'
	}
	return c
}

// A match is the best value that a line has for a column so far.
type match struct {
	value string // as written; empty if there is none
	rank  int    // of the name
	// inexact says that the key is not spelled as the name is, and blank that the value says nothing.
	inexact, blank bool
}

// offer takes a value that was found under key, if it is better. Of two equal keys the last wins.
func (m *match) offer(t *target, key, value string) {
	offered := match{
		value:   value,
		rank:    t.rank,
		inexact: !strings.HasSuffix(t.name, key),
		blank:   isNull(value) || value == `""` || value[0] == '{',
	}
	repeated := m.rank == offered.rank && m.inexact == offered.inexact
	if m.value == "" || repeated || offered.beats(m) {
		*m = offered
	}
}

func (m *match) beats(other *match) bool {
	switch {
	case m.blank != other.blank:
		return other.blank
	case m.rank != other.rank:
		return m.rank < other.rank
	}
	return other.inexact
}

func isNull(value string) bool { return value == "" || value == "null" || value == "NaN" }
