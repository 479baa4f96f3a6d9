package policy

import (
	"math"

	"github.com/robotsieve/robotsieve/robotsindex"
	"github.com/robotsieve/robotsieve/robotstxt"
)

// A slot is what the index says of one origin, in one cache line. It holds facts and no verdicts: the judge asks it
// what it would ask the index, and turns to the index for what the slot does not know. Once filled it never changes.
type slot struct {
	hash, check uint64
	// window holds captures that are no failures and follow each other, oldest first. Unused marks have kind 0.
	// A slot with a gist keeps its sieve here instead, and covers nothing.
	window [windowSize]mark
	// latest is the capture in effect at the judge's newest time. Its kind is 0 if there is none, or it is not known.
	latest mark
	count  uint8 // of the window's marks
	// covers has bit n if a time that comes after n of the marks has no other capture next to it, on either side.
	covers uint8

	flags slotFlags

	alike [3]byte // see like
}

const windowSize = 4

type slotFlags uint8

const (
	absent       slotFlags = 1 << iota // the index has no fetch of the origin
	twinless                           // nor of a twin that the policy falls back on
	untriedFirst                       // not even a failure comes before the window
	noNewerTwin                        // no twin's latest capture can change a verdict or a grade
)

func (s *slot) setFlag(flag slotFlags, set bool) {
	if set {
		s.flags |= flag
	}
}

// A mark is a capture in a slot.
type mark struct{ time, kind uint32 }

// A kind is all that a verdict needs of a capture, but for its time. Many captures share one.
type kind struct {
	extract robotsindex.Extract
	status  int16
	notes   robotstxt.Notes
	hasFile bool
}

// upTo counts the marks at or before a time, and reports whether the window holds what lies on both sides of it.
func (s *slot) upTo(time int64) (n int, known bool) {
	// Counting costs less than the branches that a search would guess wrong.
	w := &s.window
	n = int(bit(int64(w[0].time) <= time) + bit(int64(w[1].time) <= time) +
		bit(int64(w[2].time) <= time) + bit(int64(w[3].time) <= time))
	n = min(n, int(s.count))
	return n, s.covers>>(n&7)&1 != 0
}

// fill makes the slot of an origin, with its window around the time of the first row that has it.
func (j *judge) fill(s *slot, origin robotsindex.Origin, time int64) {
	*s = slot{hash: origin.Hash, check: origin.Check}
	if origin.Name == "" {
		return
	}
	if !j.load(origin) {
		s.setFlag(absent, true)
		s.setFlag(twinless, !j.hasTwin(origin.Name))
		return
	}

	var c robotsindex.Capture
	if j.needsLatest && j.history.InEffect(j.newest, &c) {
		s.latest = j.markOf(&c)
		s.setFlag(noNewerTwin, !j.hasNewerTwin(origin.Name, c.Time))
		j.load(origin)
	}
	if j.latestOnly {
		j.fillGist(s)
		return
	}
	if all, few := j.history.Few(j.few[:0]); few {
		j.fillWhole(s, all)
		return
	}
	j.fillAround(s, min(max(time, 0), math.MaxUint32))
}

func (j *judge) hasTwin(origin string) bool {
	for _, twin := range j.twins {
		if j.load(robotsindex.NewOrigin(twins[twin](origin))) {
			return true
		}
	}
	return false
}

// hasNewerTwin takes the time of the origin's latest capture. No twin matters while that is recent.
func (j *judge) hasNewerTwin(origin string, latest int64) bool {
	if j.newest-latest <= movedAfter {
		return false
	}

	var c robotsindex.Capture
	for _, twin := range j.twins {
		if j.load(robotsindex.NewOrigin(twins[twin](origin))) && j.history.InEffect(j.newest, &c) && c.Time > latest {
			return true
		}
	}
	return false
}

// fillWhole takes all of an origin's captures, failures too, which are few enough for the window.
func (j *judge) fillWhole(s *slot, all []robotsindex.Capture) {
	var room [windowSize]mark
	marks := room[:0]
	for i := range all {
		outranked := i+1 < len(all) && all[i+1].Time == all[i].Time
		if !outranked && all[i].Failure() == "" {
			marks = append(marks, j.markOf(&all[i]))
		}
	}
	if s.setWindow(marks, false, false) && len(marks) > 0 {
		s.setFlag(untriedFirst, int64(marks[0].time) == all[0].Time)
	}
}

// fillAround takes captures from before and after a time in turn.
func (j *judge) fillAround(s *slot, time int64) {
	var marks [2 * windowSize]mark
	first, end := windowSize, windowSize
	var before, after robotsindex.Capture
	hasBefore := j.history.InEffect(time, &before)
	hasAfter := j.history.Next(time, &after)
	for end-first < windowSize && (hasBefore || hasAfter) {
		if hasBefore {
			first--
			marks[first] = j.markOf(&before)
			hasBefore = j.history.InEffect(before.Time-1, &before)
		}
		if hasAfter && end-first < windowSize {
			marks[end] = j.markOf(&after)
			end++
			hasAfter = j.history.Next(after.Time, &after)
		}
	}
	if s.setWindow(marks[first:end], hasBefore, hasAfter) && first < end && !hasBefore {
		s.setFlag(untriedFirst, !j.history.Tried(int64(marks[first].time)-1))
	}
}

// setWindow is told whether there are more captures on each side. It leaves the slot alone if a mark has no kind.
func (s *slot) setWindow(marks []mark, hasBefore, hasAfter bool) bool {
	for _, m := range marks {
		if m.kind == 0 {
			return false
		}
	}

	for i := range s.window {
		s.window[i].time = math.MaxUint32
	}
	s.count = uint8(copy(s.window[:], marks))
	s.covers = 2<<s.count - 1
	if hasBefore {
		s.covers &^= 1
	}
	if hasAfter {
		s.covers &^= 1 << s.count
	}
	return true
}

// markOf gives a mark of kind 0 if the time does not fit in one, or the table has no room for the kind.
func (j *judge) markOf(c *robotsindex.Capture) mark {
	if c.Time < 0 || c.Time > math.MaxUint32 {
		return mark{}
	}

	last := &j.marked
	same := last.kind != 0 && c.SameFile(&last.Capture) &&
		c.Status == last.Status && c.Notes == last.Notes && c.HasFile == last.HasFile
	if !same {
		k := j.kindOf(c)
		last.Capture = *c
		last.kind = j.clerk.numberKind(&k)
	}
	return mark{time: uint32(c.Time), kind: last.kind}
}

func (j *judge) kindOf(c *robotsindex.Capture) kind {
	return kind{
		extract: j.history.Extract(c, j.wildcard),
		status:  int16(c.Status),
		notes:   c.Notes,
		hasFile: c.HasFile,
	}
}
