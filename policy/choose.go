package policy

// This file says which capture counts, for robots.txt and the site files alike.

import "github.com/robotsieve/robotsieve/robotsindex"

// A choice is the capture that counts at some time, or else the reason why none does.
type choice struct {
	fetch   Fetch
	address Address
	basis   basis
	reason  reason
}

// choose takes the origin's own capture, or else the first that a twin has.
// It leaves the captures that it passed over for their age in e.expired.
func (e *Evaluator) choose(file robotsindex.SiteFile, time int64, b basis) choice {
	e.expired = e.expired[:0]
	own := e.chooseAt(Address{File: file}, time, b)
	if own.basis != noBasis {
		return own
	}

	for _, twin := range e.policy.twins {
		other := e.chooseAt(Address{Twin: twin, File: file}, time, b)
		if other.basis != noBasis {
			return other
		}
	}
	return own
}

// chooseAt applies max_age and lookahead to the captures of one address.
func (e *Evaluator) chooseAt(a Address, time int64, b basis) choice {
	fetch, found := e.evidence.InEffect(a, time)
	if found && !e.isTooOld(fetch, time, b) {
		return choice{fetch: fetch, address: a, basis: b}
	}
	if !found && !e.evidence.Has(a) {
		return choice{reason: noCapture}
	}

	if ahead := e.lookAhead(a, time, b); ahead.basis != noBasis {
		return ahead
	}
	if found {
		e.expired = append(e.expired, choice{fetch: fetch, address: a})
		return choice{reason: tooOld}
	}
	if e.evidence.Tried(a, time) {
		return choice{reason: unreachable}
	}
	return choice{reason: noEarlierCapture}
}

// isTooOld measures the age of the latest capture at as_of.
func (e *Evaluator) isTooOld(f Fetch, time int64, b basis) bool {
	if b == onLatest {
		time = e.asOf
	}
	return e.policy.exceeds(time-f.Time, maxAgeLimit)
}

func (e *Evaluator) lookAhead(a Address, time int64, b basis) choice {
	if b == onLatest || e.policy.lookahead == 0 {
		return choice{}
	}
	next, found := e.evidence.Next(a, time)
	if !found || e.policy.exceeds(next.Time-time, lookaheadLimit) {
		return choice{}
	}

	if b == onRetrieval {
		b = onLookahead
	}
	return choice{fetch: next, address: a, basis: b}
}
