package robotstxt

import (
	"bytes"
	"maps"
	"math"
	"slices"
	"sync"
)

// A scanner finds every piece of a large rule set in one pass over a path
// (Aho-Corasick), so that a file full of wildcards does not cost a search of
// the whole path for each rule.
type scanner struct {
	// Nodes are in breadth-first order, which keeps a node's children together.
	nodes  []node
	labels []byte  // the byte that leads to each node
	ids    []int32 // for each of the set's pieces; equal pieces have one
	pool   sync.Pool
}

type node struct {
	firstChild, endChild int32
	fallback             int32 // the longest proper suffix that is a node
	report               int32 // the longest suffix, itself included, that is a piece; 0 if none
	piece                int32
}

func newScanner(set *RuleSet) *scanner {
	s := &scanner{nodes: []node{{}}, labels: []byte{0}, ids: make([]int32, len(set.pieces))}
	ids := map[string]int32{}
	for _, piece := range set.pieces {
		ids[set.at(piece)] = 0
	}
	sorted := slices.Sorted(maps.Keys(ids))
	for id, piece := range sorted {
		ids[piece] = int32(id)
	}
	for i, piece := range set.pieces {
		s.ids[i] = ids[set.at(piece)]
	}
	s.build(sorted)
	count := len(sorted)
	s.pool.New = func() any { return &occurrences{ends: make([][]int32, count)} }
	return s
}

func (s *scanner) build(sorted []string) {
	// Node i stands for the first depth bytes of sorted[lo:hi].
	type span struct{ lo, hi, depth int32 }
	spans := []span{{0, int32(len(sorted)), 0}}
	for i := 0; i < len(spans); i++ {
		lo := spans[i].lo
		hi := spans[i].hi
		depth := spans[i].depth
		s.nodes[i].report = s.nodes[s.nodes[i].fallback].report
		if len(sorted[lo]) == int(depth) {
			s.nodes[i].report = int32(i)
			s.nodes[i].piece = lo
			lo++
		}
		first := int32(len(s.nodes))
		for lo < hi {
			label := sorted[lo][depth]
			end := lo + 1
			for end < hi && sorted[end][depth] == label {
				end++
			}
			var child node
			if i > 0 {
				child.fallback = s.step(s.nodes[i].fallback, label)
			}
			s.nodes = append(s.nodes, child)
			s.labels = append(s.labels, label)
			spans = append(spans, span{lo, end, depth + 1})
			lo = end
		}
		s.nodes[i].firstChild = first
		s.nodes[i].endChild = int32(len(s.nodes))
	}
}

func (s *scanner) size() int { return 21*cap(s.nodes) + 28*len(s.ids) }

func (s *scanner) step(at int32, c byte) int32 {
	for {
		n := &s.nodes[at]
		if i := bytes.IndexByte(s.labels[n.firstChild:n.endChild], c); i >= 0 {
			return n.firstChild + int32(i)
		}
		if at == 0 {
			return 0
		}
		at = n.fallback
	}
}

// occurrences lists, for each piece, the places in one path where it ends.
type occurrences struct {
	ends [][]int32
	seen []int32
}

// maxOccurrences bounds the memory of one scan. No path of 8 KiB reaches it.
const maxOccurrences = 1 << 24

// scan returns nil if the path holds more than maxOccurrences.
func (s *scanner) scan(path string) *occurrences {
	found := s.pool.Get().(*occurrences)
	var at int32
	total := 0
	for i := range len(path) {
		at = s.step(at, path[i])
		for r := s.nodes[at].report; r != 0; r = s.nodes[s.nodes[r].fallback].report {
			piece := s.nodes[r].piece
			if len(found.ends[piece]) == 0 {
				found.seen = append(found.seen, piece)
			}
			found.ends[piece] = append(found.ends[piece], int32(i+1))
			total++
		}
		if total > maxOccurrences {
			return nil
		}
	}
	return found
}

func (s *scanner) release(found *occurrences) {
	for _, piece := range found.seen {
		found.ends[piece] = found.ends[piece][:0]
	}
	found.seen = found.seen[:0]
	s.pool.Put(found)
}

func (o *occurrences) hasAll(pieces []int32) bool {
	for _, piece := range pieces {
		if len(o.ends[piece]) == 0 {
			return false
		}
	}
	return true
}

// nextEnd returns the first place at or after least where the piece ends.
func (o *occurrences) nextEnd(piece int32, least int) int {
	ends := o.ends[piece]
	if i, _ := slices.BinarySearch(ends, int32(least)); i < len(ends) {
		return int(ends[i])
	}
	return math.MaxInt
}
