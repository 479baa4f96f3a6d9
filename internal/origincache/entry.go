package origincache

import (
	"math"
	"sync/atomic"

	"github.com/robotsieve/robotsieve/policy"
	"github.com/robotsieve/robotsieve/robotsindex"
)

// An entry is what the index says of one origin, in one cache line. Once filled, only its addresses change.
type entry struct {
	hash, check uint64
	robots      window
	// latest is the robots.txt in effect at the policy's as_of. Its file is 0 if there is none, or it is not known.
	latest captureRef
	// addresses has two bits for each policy.Address: whether it was looked for, and whether it has a fetch.
	addresses atomic.Uint32
}

// siteWindows go with an entry, if the index has captures of site files.
type siteWindows [robotsindex.SiteFileCount - 1]window

const (
	lookedFor = 1 << iota
	hasFetch
)

// otherFetches is hasFetch for every address but the origin's own robots.txt.
const otherFetches = 0xaaaaaaaa &^ hasFetch

func addressShift(a policy.Address) uint {
	return 2 * (uint(a.File)*uint(policy.TwinCount) + uint(a.Twin))
}

// A window holds captures of one address that are no failures and follow each other, oldest first.
type window struct {
	captures [windowSize]captureRef
	count    uint8
	// covers has bit n if a time that comes after n of the captures has no other capture next to it, on either side.
	covers uint8
	// untriedBefore is set if not even a failure comes before the first capture.
	untriedBefore bool
}

const windowSize = 4

// A captureRef is a capture's time, and the id of its file.
type captureRef struct{ time, file uint32 }

// upTo counts the captures at or before a time, and reports whether the window holds what lies on both sides of it.
func (w *window) upTo(time int64) (n int, known bool) {
	// Counting costs less than the branches that a search would guess wrong.
	c := &w.captures
	n = count(int64(c[0].time) <= time) + count(int64(c[1].time) <= time) +
		count(int64(c[2].time) <= time) + count(int64(c[3].time) <= time)
	n = min(n, int(w.count))
	return n, w.covers>>(n&7)&1 != 0
}

// around finds the captures on either side of a time. It reports whether the window knows all that lies there.
func (w *window) around(time int64, before, after *captureRef) (complete bool) {
	n, known := w.upTo(time)
	*after = w.captures[uint(n)%windowSize]
	if n == int(w.count) {
		after.file = 0
	}
	if n == 0 {
		return known && w.untriedBefore
	}
	*before = w.captures[uint(n-1)%windowSize]
	return known
}

func count(holds bool) int {
	if holds {
		return 1
	}
	return 0
}

// set is told whether there are more captures on each side. It leaves the window alone if a capture has no file.
func (w *window) set(refs []captureRef, hasBefore, hasAfter bool) bool {
	for _, ref := range refs {
		if ref.file == 0 {
			return false
		}
	}

	for i := range w.captures {
		w.captures[i].time = math.MaxUint32
	}
	w.count = uint8(copy(w.captures[:], refs))
	w.covers = 2<<w.count - 1
	if hasBefore {
		w.covers &^= 1
	}
	if hasAfter {
		w.covers &^= 1 << w.count
	}
	return true
}

// findOrFill returns the id of an origin's entry, or 0 if there is no room. A new entry is made for the times round
// that of the row.
func (v *evidence) findOrFill(origin *robotsindex.Origin, time int64) uint32 {
	if id := v.table.find(origin); id != 0 {
		return id
	}
	id := v.allocator.newEntry(origin.Name)
	if id == 0 {
		return 0
	}

	e := v.table.entry(id)
	e.hash = origin.Hash
	e.check = origin.Check
	v.turnTo(origin, id, "")
	if origin.Name != "" {
		v.fill(e, min(max(time, 0), math.MaxUint32))
	}

	// What was read from a damaged index must not serve another goroutine.
	if v.err() != nil {
		return 0
	}
	return v.table.publish(origin, id)
}

func (v *evidence) fill(e *entry, time int64) {
	needs := &v.decider.needs
	if v.Has(policy.Address{}) {
		var c robotsindex.Capture
		if needs.AtLatest && v.history.InEffect(v.asOf, &c) {
			e.latest = v.refOf(&c)
		}
		if needs.AtRetrieval {
			v.fillWindow(&e.robots, time)
		}
	}

	for i := 0; v.siteWindows != nil && i < len(v.siteWindows); i++ {
		a := policy.Address{File: robotsindex.SiteFile(i + 1)}
		if v.decider.index.MayHave(a.File) && v.Has(a) {
			v.fillWindow(&v.siteWindows[i], time)
		}
	}
}

// fillWindow takes captures of the address that the history is on.
func (v *evidence) fillWindow(w *window, time int64) {
	all, few := v.history.AllInto(v.few[:0])
	if !few {
		v.fillAround(w, time)
		return
	}

	var room [windowSize]captureRef
	refs := room[:0]
	for i := range all {
		outranked := i+1 < len(all) && all[i+1].Time == all[i].Time
		if !outranked && all[i].Failure() == "" {
			refs = append(refs, v.refOf(&all[i]))
		}
	}
	if w.set(refs, false, false) && len(refs) > 0 {
		w.untriedBefore = int64(refs[0].time) == all[0].Time
	}
}

// fillAround takes captures from before and after a time in turn.
func (v *evidence) fillAround(w *window, time int64) {
	var refs [2 * windowSize]captureRef
	first, end := windowSize, windowSize
	var before, after robotsindex.Capture
	hasBefore := v.history.InEffect(time, &before)
	hasAfter := v.history.Next(time, &after)
	for end-first < windowSize && (hasBefore || hasAfter) {
		if hasBefore {
			first--
			refs[first] = v.refOf(&before)
			hasBefore = v.history.InEffect(before.Time-1, &before)
		}
		if hasAfter && end-first < windowSize {
			refs[end] = v.refOf(&after)
			end++
			hasAfter = v.history.Next(after.Time, &after)
		}
	}
	if w.set(refs[first:end], hasBefore, hasAfter) && first < end && !hasBefore {
		w.untriedBefore = !v.history.Tried(int64(refs[first].time) - 1)
	}
}

// refOf gives no file if the capture cannot stand in a window: its time does not fit, the table has no room for its
// file, or it is the body of a site file, whose rules the table does not hold.
func (v *evidence) refOf(c *robotsindex.Capture) captureRef {
	isSiteFile := v.loaded.File != robotsindex.RobotsTxt && c.HasFile
	if c.Time < 0 || c.Time > math.MaxUint32 || isSiteFile {
		return captureRef{}
	}
	return captureRef{time: uint32(c.Time), file: v.intern(c)}
}
