package origincache

import (
	"sync"

	"github.com/robotsieve/robotsieve/policy"
)

// maxOutcomes bounds the outcomes that files can share.
const maxOutcomes = 1 << 15

// An outcome is what a capture comes to for most paths.
type outcome struct {
	match  policy.Match
	answer policy.Answer
}

// outcomes gives the files of many sites one number, and one Match, which so stays in the processor's cache.
// It is safe for concurrent use.
type outcomes struct {
	mu     sync.Mutex
	shared map[outcome]sharedOutcome
	last   uint32
}

type sharedOutcome struct {
	match  *policy.Match
	number uint32
}

// intern never gives one number to two outcomes.
func (s *outcomes) intern(o outcome) (match *policy.Match, number uint32) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if known, found := s.shared[o]; found {
		return known.match, known.number
	}

	if s.shared == nil || len(s.shared) == maxOutcomes {
		s.shared = map[outcome]sharedOutcome{}
	}
	s.last++
	match = new(o.match)
	s.shared[o] = sharedOutcome{match, s.last}
	return match, s.last
}
