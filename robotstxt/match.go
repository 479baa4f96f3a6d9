package robotstxt

import (
	"cmp"
	"slices"
	"strings"
	"unsafe"

	"github.com/robotsieve/robotsieve/internal/prefixes"
)

// RuleSet is a compiled list of rules, safe for concurrent use. A nil RuleSet
// matches nothing.
type RuleSet struct {
	// entries are sorted by head, and within one head from strongest to weakest.
	entries []entry
	heads   prefixes.Set
	starts  []int32 // head i owns entries[starts[i]:starts[i+1]]
	scanner *scanner
	size    int
	// sparesRobotsFile is set for Allow and Disallow rules, which never cover /robots.txt.
	sparesRobotsFile bool
}

// An entry is a rule with its pattern cut at the wildcards.
type entry struct {
	Rule
	head     string   // what the path starts with
	pieces   []string // what follows, in order, anywhere
	tail     string   // what an anchored pattern with a wildcard ends with
	strength uint64   // length, then the rank on a tie, then the earlier line
	pieceIDs []int32  // the pieces as the set's scanner knows them
	exact    bool     // anchored without a wildcard
}

func newEntry(l line, pattern string, stance Stance, rank uint8) entry {
	e := entry{Rule: newRule(l, stance)}
	length := 0
	pattern, anchored := strings.CutSuffix(strings.Clone(pattern), "$")
	if anchored {
		length++
	}
	head, rest, wild := strings.Cut(pattern, "*")
	e.head, e.exact = normalize(head), anchored && !wild
	length += len(e.head)
	for more := wild; more; {
		var piece string
		piece, rest, more = strings.Cut(rest, "*")
		piece = normalize(piece)
		length += 1 + len(piece)
		if anchored && !more {
			e.tail = piece
		} else if piece != "" {
			e.pieces = append(e.pieces, piece)
		}
	}
	e.strength = uint64(length)<<34 | uint64(rank)<<32 | uint64(^uint32(l.number))
	return e
}

// scanAbove is the work of a plain search, in pieces times bytes of path, above
// which one pass of the scanner is the cheaper way.
const scanAbove = 1 << 16

// manyPieces is the number of pieces from which a set gets a scanner.
const manyPieces = 512

func compile(entries []entry, sparesRobotsFile bool) *RuleSet {
	slices.SortFunc(entries, func(a, b entry) int {
		return cmp.Or(strings.Compare(a.head, b.head), cmp.Compare(b.strength, a.strength))
	})
	s := &RuleSet{entries: entries, sparesRobotsFile: sparesRobotsFile}
	s.size = int(unsafe.Sizeof(*s)) + cap(entries)*int(unsafe.Sizeof(entry{}))
	var heads []string
	pieces := 0
	for i := range entries {
		e := &entries[i]
		if i == 0 || e.head != entries[i-1].head {
			heads, s.starts = append(heads, e.head), append(s.starts, int32(i))
		}
		pieces += len(e.pieces)
		s.size += 2*len(e.Text) + 16*cap(e.pieces) + 32
	}
	s.heads, s.starts = prefixes.New(heads), append(s.starts, int32(len(entries)))
	if pieces >= manyPieces {
		s.scanner = newScanner(entries)
		s.size += s.scanner.size()
	}
	return s
}

// Size estimates the bytes of memory that the set holds.
func (s *RuleSet) Size() int {
	if s == nil {
		return 0
	}
	return s.size
}

// Match returns the rule that wins for path, or nil if none matches.
func (s *RuleSet) Match(path Path) *Rule {
	if s == nil || s.sparesRobotsFile && path == "/robots.txt" {
		return nil
	}
	text := string(path)
	var found *occurrences
	if s.scanner != nil && len(text)*s.scanner.uses > scanAbove {
		if found = s.scanner.scan(text); found != nil {
			defer s.scanner.release(found)
		}
	}
	var best *Rule
	var strength uint64
	for h := s.heads.Longest(text); h >= 0; h = s.heads.Shorter(h) {
		for i := s.starts[h]; i < s.starts[h+1] && s.entries[i].strength > strength; i++ {
			if e := &s.entries[i]; e.matches(text, found) {
				best, strength = &e.Rule, e.strength
			}
		}
	}
	return best
}

// matches is given a path that starts with the head. The leftmost place for
// each piece leaves the most room for the rest, so nothing is tried twice.
func (e *entry) matches(path string, found *occurrences) bool {
	at, end := len(e.head), len(path)-len(e.tail)
	switch {
	case e.exact:
		return at == end
	case found != nil && !found.hasAll(e.pieceIDs), end < at, path[end:] != e.tail:
		return false
	}
	for i, piece := range e.pieces {
		if found != nil {
			at = found.nextEnd(e.pieceIDs[i], at+len(piece))
		} else if skip := strings.Index(path[at:end], piece); skip >= 0 {
			at += skip + len(piece)
		} else {
			return false
		}
		if at > end {
			return false
		}
	}
	return true
}
