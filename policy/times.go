package policy

// This file is all that the rules can ask about a time. So two rows whose times give the same answers here, and whose
// captures say the same, come to the same decision.

import (
	"math"

	"github.com/robotsieve/robotsieve/internal/timeparse"
)

// FreshFor is how long RFC 9309 lets a crawler keep a robots.txt, in seconds.
const FreshFor = timeparse.Day

// StaleDays is the age, at a row's time, past which a capture that nothing confirms is Stale.
const StaleDays = 90

// MovedAfter is how much newer a twin's latest capture must be than an origin's, to be consulted too.
const MovedAfter = 90 * timeparse.Day

// A limit is a number of seconds between two times, past which some rule answers otherwise.
type limit uint8

const (
	freshLimit limit = iota
	staleLimit
	// latestStaleLimit is the age, at as_of, past which a site's newest capture is Stale.
	latestStaleLimit
	movedLimit
	maxAgeLimit
	lookaheadLimit
	limitCount
)

func (p *Policy) findLimits() [limitCount]int64 {
	limits := [limitCount]int64{
		freshLimit:       FreshFor,
		staleLimit:       StaleDays * timeparse.Day,
		latestStaleLimit: 365 * timeparse.Day,
		movedLimit:       MovedAfter,
		maxAgeLimit:      math.MaxInt64,
		lookaheadLimit:   p.lookahead,
	}
	if p.maxAge != nil {
		limits[maxAgeLimit] = *p.maxAge
	}
	return limits
}

func (p *Policy) exceeds(seconds int64, l limit) bool { return seconds > p.limits[l] }

func (p *Policy) isBeforeHorizon(t RowTime) bool { return t.Known && t.Seconds < p.horizon }

// AgeClass is the same, and below 8, for two spans between times that no rule can tell apart.
func (p *Policy) AgeClass(seconds int64) uint64 {
	return countExceeded(&p.limits, seconds)
}

// countExceeded is written out because Go unrolls no loop. With another limit, its call stops compiling.
func countExceeded(l *[6]int64, seconds int64) uint64 {
	return oneIf(seconds > l[0]) + oneIf(seconds > l[1]) + oneIf(seconds > l[2]) +
		oneIf(seconds > l[3]) + oneIf(seconds > l[4]) + oneIf(seconds > l[5])
}

// TimeClass is the same, and below 8, for two times of rows that differ to the rules only in how far they are from
// their captures.
func (p *Policy) TimeClass(t RowTime) uint64 {
	return oneIf(t.Known) | oneIf(t.Assumed)<<1 | oneIf(p.isBeforeHorizon(t))<<2
}

func oneIf(holds bool) uint64 {
	if holds {
		return 1
	}
	return 0
}
