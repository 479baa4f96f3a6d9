package policy

import (
	"sync"
	"unsafe"

	"github.com/robotsieve/robotsieve/internal/ruleset"
)

// A policy that goes by the latest capture alone has no use for a slot's window. The slot then holds the gist of that
// capture: the sieve of its rules, and a number for its answer for "/". So a row whose path the sieve clears can take
// its precedent from another site, and reads no rules, though few sites share theirs.

// sieve is only for a slot that has a gist.
func (s *slot) sieve() *ruleset.Sieve { return (*ruleset.Sieve)(unsafe.Pointer(&s.window)) }

// like is the number of the gist's likeness, or 0.
func (s *slot) like() uint32 {
	return uint32(s.alike[0]) | uint32(s.alike[1])<<8 | uint32(s.alike[2])<<16
}

// fillGist takes a slot whose latest mark is set.
func (j *judge) fillGist(s *slot) {
	if s.latest.kind == 0 {
		return
	}

	b := j.briefOfKind(s.latest.kind)
	if b.like == 0 {
		b.like = j.clerk.table.likes.numberOf(likeness{*j.usualOf(b), b.rules.uniform()}, b.kind)
	}
	s.alike = [3]byte{byte(b.like), byte(b.like >> 8), byte(b.like >> 16)}
	if b.rules != nil {
		*s.sieve() = b.rules.sieve
	}
}

// A likeness is what kinds must share for their rows to share precedents.
type likeness struct {
	usual   shape
	uniform bool
}

// likes numbers likenesses, from 1. It is safe for concurrent use.
type likes struct {
	mu      sync.Mutex
	numbers map[likeness]uint32
}

// maxLikes bounds the memory of likes.
const maxLikes = 1 << 15

// numberOf gives a number that only the kind has, if there is no room for its likeness.
func (l *likes) numberOf(of likeness, kind uint32) uint32 {
	l.mu.Lock()
	defer l.mu.Unlock()
	if known := l.numbers[of]; known != 0 {
		return known
	}
	if len(l.numbers) == maxLikes {
		return maxLikes + kind
	}

	if l.numbers == nil {
		l.numbers = map[likeness]uint32{}
	}
	number := uint32(len(l.numbers) + 1)
	l.numbers[of] = number
	return number
}
