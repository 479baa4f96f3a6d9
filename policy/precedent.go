package policy

import (
	"github.com/robotsieve/robotsieve/internal/ruleset"
	"github.com/robotsieve/robotsieve/robotstxt"
)

// Most rows are decided by precedent: a row takes the ruling that the judge gave an earlier row of its batch in the
// same situation. So there is no second copy of the rules, only a list of what they ask.

// A situation is all that the judge can learn of a row without reading its path or the index.
// Whatever new question it asks of a slot, or of the row's time, must be added here.
type situation struct {
	// kinds has those of the captures in effect, next and latest, in kindBits each, or else the gist's likeness.
	kinds uint64
	facts uint32
}

// kindBits is the width of a kind's number, so that three fit in a situation.
const kindBits = 21

// checkedShift is where, in facts, the signals outside robots.txt that are checked for the row begin.
const checkedShift = 16

// A precedent is a situation with what it came to.
type precedent struct {
	situation
	place int32          // of the ruling, from 1
	rests uint8          // on which of the captures
	sieve *ruleset.Sieve // that a row's path must clear, or nil. A gist's own sieve stands in for it
}

// holdsFor is not to be asked about /robots.txt.
func (j *judge) holdsFor(p *precedent, now situation, own *slot, path string) bool {
	switch {
	case p.situation != now || p.place == 0:
		return false
	case p.sieve == nil:
		return true
	case j.latestOnly:
		return own.sieve().Clears(path)
	}
	return p.sieve.Clears(path)
}

// The captures around a row.
const (
	ownMark = iota
	nextMark
	latestMark
)

type precedents [1 << precedentBits]precedent

const precedentBits = 10

func (p *precedents) at(s situation) *precedent {
	return &p[(s.kinds*spread+uint64(s.facts))*spread>>(64-precedentBits)]
}

func bit(set bool) uint32 {
	if set {
		return 1
	}
	return 0
}

// situate finds the captures around a row. It reports false if the slot does not have them.
func (j *judge) situate(s *slot, time int64, timing Timing, around *[3]mark) (situation, bool) {
	if j.latestOnly {
		return j.situateAtLatest(s, time, timing, around)
	}

	n, known := s.upTo(time)
	// Reading a mark and then clearing it takes no branch.
	own := s.window[uint(n-1)%windowSize]
	own.kind &= -bit(n > 0)
	next := s.window[uint(n)%windowSize]
	next.kind &= -bit(n < windowSize)
	around[ownMark] = own
	around[nextMark] = next
	around[latestMark] = s.latest

	age := time - int64(own.time)
	facts := j.commonFacts(s, time, timing)
	facts |= bit(age <= freshFor)<<3 | bit(age > staleAfter)<<4
	if j.maxAge != nil {
		facts |= bit(age > *j.maxAge) << 6
	}
	if j.lookahead > 0 {
		facts |= bit(int64(next.time)-time <= j.lookahead) << 8
	}

	kinds := uint64(own.kind) | uint64(next.kind)<<kindBits | uint64(s.latest.kind)<<(2*kindBits)
	hasLatest := s.latest.kind != 0 || !j.needsLatest
	return situation{kinds, facts}, known && hasLatest || s.flags&absent != 0
}

// situateAtLatest is situate for a slot with a gist.
func (j *judge) situateAtLatest(s *slot, time int64, timing Timing, around *[3]mark) (situation, bool) {
	around[latestMark] = s.latest
	return situation{uint64(s.like()), j.commonFacts(s, time, timing)}, s.latest.kind != 0 || s.flags&absent != 0
}

// commonFacts are those that need no window.
func (j *judge) commonFacts(s *slot, time int64, timing Timing) uint32 {
	latest := int64(s.latest.time)
	facts := uint32(timing)<<9 | uint32(s.flags)<<11 | bit(time-latest > staleAfter)<<5
	facts |= bit(time < j.Decider.horizon) | bit(j.newest-latest > latestStaleAfter)<<1
	if j.maxAge != nil {
		facts |= bit(j.newest-latest > *j.maxAge) << 7
	}
	return facts
}

// restsOn tells which of the captures around a row a finding names.
func (f *finding) restsOn(time int64) uint8 {
	switch {
	case f.basis == onLatest:
		return latestMark
	case f.capture.Time > time:
		return nextMark
	}
	return ownMark
}

// isRobotsFile reports whether a path is the one that no rule covers. It seldom has to bring it to its normal form.
func isRobotsFile(path string) bool {
	const name = "/robots.txt"
	return len(path) >= len(name) && (path[1] == 'r' || path[1] == '%') && robotstxt.NewPath(path) == name
}
