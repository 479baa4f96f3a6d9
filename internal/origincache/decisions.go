package origincache

import (
	"unsafe"

	"github.com/robotsieve/robotsieve/policy"
)

// A decisionSet lists the distinct decisions of a batch, in the order in which they came.
type decisionSet struct {
	list    []policy.Decision
	indexes map[policy.Decision]int32
	// recent spares most rows the map. It holds the bytes of a decision, which are cheap to compare.
	recent [1 << recentBits]struct {
		words decisionWords
		place int32 // in list, from 1
	}
	// seen keeps the texts alive whose addresses are among those bytes.
	seen [1 << recentBits]policy.Decision
}

const recentBits = 8

type decisionWords [unsafe.Sizeof(policy.Decision{}) / 8]uint64

// indexOf adds the decision to the list if it is new.
func (s *decisionSet) indexOf(d *policy.Decision) int32 {
	words := (*decisionWords)(unsafe.Pointer(d))
	var hash uint64
	for _, word := range words {
		hash = hash<<7 + hash>>29 + word
	}

	at := hash * spread >> (64 - recentBits)
	recent := &s.recent[at]
	if recent.place == 0 || recent.words != *words {
		recent.words = *words
		recent.place = s.lookUp(d) + 1
		s.seen[at] = *d
	}
	return recent.place - 1
}

func (s *decisionSet) lookUp(d *policy.Decision) int32 {
	if index, known := s.indexes[*d]; known {
		return index
	}

	if s.indexes == nil {
		s.indexes = map[policy.Decision]int32{}
	}
	index := int32(len(s.list))
	s.indexes[*d] = index
	s.list = append(s.list, *d)
	return index
}
