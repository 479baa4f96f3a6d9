package ruleset

import (
	"bytes"
	"math"
	"slices"
	"strings"
	"sync"
)

// manyPieces is the number of pieces, all to be sought in one path, from which a set gets a scanner.
// A scanner takes several times the memory of the rules, so it is kept for the files that would stall a run.
const manyPieces = 2048

// A scanner finds every piece of a large rule set in one pass over a path
// (Aho-Corasick), so that a file full of wildcards does not cost a search of
// the whole path for each rule.
type scanner struct {
	// Nodes are in breadth-first order, which keeps a node's children together.
	nodes    []node
	labels   []byte  // the byte that leads to each node
	ids      []int32 // for each piece of each rule; equal pieces have one
	firstIDs []int32 // rule i owns ids[firstIDs[i]:firstIDs[i+1]]
}

type node struct {
	firstChild, endChild int32
	fallback             int32 // the longest proper suffix that is a node
	report               int32 // the longest suffix, itself included, that is a piece; 0 if none
	piece                int32
}

// appendScanner packs the scanner for a set's patterns: the number of nodes (4), firstIDs, ids, nodes and labels.
func appendScanner(b []byte, patterns []string) []byte {
	s := scanner{nodes: []node{{}}, labels: []byte{0}, firstIDs: []int32{0}}
	var pieces []string
	for _, pattern := range patterns {
		_, rest, _ := strings.Cut(pattern, "*")
		middle, _ := split(rest)
		pieces = slices.AppendSeq(pieces, piecesIn(middle))
		s.firstIDs = append(s.firstIDs, int32(len(pieces)))
	}

	distinct := slices.Compact(slices.Sorted(slices.Values(pieces)))
	for _, piece := range pieces {
		id, _ := slices.BinarySearch(distinct, piece)
		s.ids = append(s.ids, int32(id))
	}
	if len(distinct) > 0 {
		s.build(distinct)
	}

	b = le.AppendUint32(b, uint32(len(s.nodes)))
	b = appendItems(b, s.firstIDs)
	b = appendItems(b, s.ids)
	b = appendItems(b, s.nodes)
	return appendItems(b, s.labels)
}

// readScanner views what appendScanner made of so many patterns.
func readScanner(packed Set, patterns int) (s scanner) {
	nodes := int(packed.word(0))
	s.firstIDs, packed = cutItems[int32](packed[4:], patterns+1)
	s.ids, packed = cutItems[int32](packed, int(s.firstIDs[patterns]))
	s.nodes, packed = cutItems[node](packed, nodes)
	s.labels, _ = cutItems[byte](packed, nodes)
	return s
}

func (s *scanner) build(sorted []string) {
	// Node i stands for the first depth bytes of sorted[lo:hi].
	type headRange struct{ lo, hi, depth int32 }
	ranges := []headRange{{0, int32(len(sorted)), 0}}
	for i := 0; i < len(ranges); i++ {
		lo := ranges[i].lo
		hi := ranges[i].hi
		depth := ranges[i].depth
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
			ranges = append(ranges, headRange{lo, end, depth + 1})
			lo = end
		}
		s.nodes[i].firstChild = first
		s.nodes[i].endChild = int32(len(s.nodes))
	}
}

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
	scanner
	ends [][]int32
	seen []int32
}

var spareOccurrences = sync.Pool{New: func() any { return &occurrences{} }}

// maxOccurrences bounds the memory of one scan. No path of 8 KiB reaches it.
const maxOccurrences = 1 << 24

// scan returns nil if the path holds more than maxOccurrences.
func (s *scanner) scan(path string) *occurrences {
	found := spareOccurrences.Get().(*occurrences)
	found.scanner = *s
	if len(found.ends) < len(s.ids) {
		found.ends = make([][]int32, len(s.ids))
	}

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

func (o *occurrences) release() {
	if o == nil {
		return
	}
	for _, piece := range o.seen {
		o.ends[piece] = o.ends[piece][:0]
	}
	o.seen = o.seen[:0]
	o.scanner = scanner{}
	spareOccurrences.Put(o)
}

func (o *occurrences) piecesOf(rule int) []int32 { return o.ids[o.firstIDs[rule]:o.firstIDs[rule+1]] }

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
