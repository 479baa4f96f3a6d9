package policy

import "github.com/robotsieve/robotsieve/robotsindex"

// This file is how a judge learns about an origin: from its slot where that knows the answer, or else from the index.

// An exhibit is a capture. One that came from a slot has only its time and the number of its kind.
type exhibit struct {
	robotsindex.Capture
	kind uint32
}

func (e *exhibit) set(m mark) {
	e.Time = int64(m.time)
	e.kind = m.kind
}

// sameFile reports whether two captures are known to have the same rules.
func (e *exhibit) sameFile(other *exhibit) bool {
	return e.kind == other.kind && (e.kind != 0 || e.SameFile(&other.Capture))
}

// A subject is the origin whose captures are asked for. Its slot may be nil.
type subject struct {
	origin robotsindex.Origin
	slot   *slot
}

// load turns the history to an origin, and reports whether it has any fetch.
func (j *judge) load(origin robotsindex.Origin) bool {
	j.particular = true
	if origin.Hash != j.loaded.Hash || origin.Name != j.loaded.Name {
		j.loaded = origin
		j.hasAny = j.history.Load(origin)
	}
	return j.hasAny
}

func (j *judge) hasFetches(of *subject) bool {
	if of.slot != nil {
		return of.slot.flags&absent == 0
	}
	return j.load(of.origin)
}

// inEffect is History.InEffect.
func (j *judge) inEffect(of *subject, time int64, e *exhibit) bool {
	if s := of.slot; s != nil {
		if time == j.newest && s.latest.kind != 0 {
			e.set(s.latest)
			return true
		}
		n, known := s.upTo(time)
		if known && n > 0 {
			e.set(s.window[n-1])
		}
		if known {
			return n > 0
		}
	}

	j.load(of.origin)
	e.kind = 0
	return j.history.InEffect(time, &e.Capture)
}

// next is History.Next.
func (j *judge) next(of *subject, time int64, e *exhibit) bool {
	if s := of.slot; s != nil {
		n, known := s.upTo(time)
		if known && n < int(s.count) {
			e.set(s.window[n])
		}
		if known {
			return n < int(s.count)
		}
	}

	j.load(of.origin)
	e.kind = 0
	return j.history.Next(time, &e.Capture)
}

// tried is History.Tried.
func (j *judge) tried(of *subject, time int64) bool {
	if s := of.slot; s != nil && s.flags&untriedFirst != 0 {
		return time >= int64(s.window[0].time)
	}
	j.load(of.origin)
	return j.history.Tried(time)
}

// A brief is a kind with its rules at hand.
type brief struct {
	kind  uint32 // 0 for a capture from the index, whose brief serves one row
	rules *rules
	// blank is the shape before any rule is heard.
	blank shape
	// usual is the answer for "/", once hasUsual is set.
	usual    shape
	hasUsual bool
	like     uint32 // the number of its likeness, once a gist needs it
}

// briefs are those of the kinds that a judge has met lately.
type briefs [1 << briefBits]brief

const briefBits = 9

func (b *briefs) at(kind uint32) *brief { return &b[uint64(kind)*spread>>(64-briefBits)] }

// briefOf returns what holds until the next call.
func (j *judge) briefOf(e *exhibit) *brief {
	if e.kind == 0 {
		k := j.kindOf(&e.Capture)
		j.prepare(&j.unnumbered, &k)
		return &j.unnumbered
	}
	return j.briefOfKind(e.kind)
}

func (j *judge) briefOfKind(number uint32) *brief {
	b := j.briefs.at(number)
	if b.kind != number {
		b.kind = number
		j.prepare(b, j.clerk.table.kind(number))
	}
	return b
}

func (j *judge) prepare(b *brief, k *kind) {
	b.blank = shape{reason: noRobotsFile, status: k.status, notes: k.notes}
	if k.hasFile {
		b.blank.reason = noToken
	}

	b.rules = j.rulesOf(k.extract)
	b.hasUsual = false
	b.like = 0
}

// weigh sets s to what a capture says of the judge's path.
func (j *judge) weigh(b *brief, s *shape) {
	if j.takesUsual(b) {
		*s = *j.usualOf(b)
	} else {
		*s = b.blank
		j.judge(b.rules, j.normalPath(), s)
	}
	j.relent(s)
}

func (j *judge) usualOf(b *brief) *shape {
	if !b.hasUsual {
		b.usual = b.blank
		j.judge(b.rules, "/", &b.usual)
		b.hasUsual = true
	}
	return &b.usual
}

// takesUsual reports whether the judge's path is known, without a match, to get the same answer as "/".
func (j *judge) takesUsual(b *brief) bool {
	switch {
	case b.rules == nil:
		return true
	case b.kind == 0 || isRobotsFile(j.rawPath):
		return false
	case b.rules.uniform():
		return true
	case !b.rules.sieve.Clears(j.rawPath):
		return false
	}

	// A precedent has room for one sieve.
	if j.sieve != nil && j.sieve != &b.rules.sieve {
		j.particular = true
	}
	j.sieve = &b.rules.sieve
	return true
}
