package origincache

import (
	"cmp"
	"fmt"

	"github.com/robotsieve/robotsieve/policy"
	"github.com/robotsieve/robotsieve/robotsindex"
)

// evidence implements policy.Evidence: from the origin's entry where that knows the answer, or else from the index.
type evidence struct {
	decider   *Decider
	history   *robotsindex.History
	asOf      int64
	table     *table
	allocator *allocator
	fault     error

	// These are of the row. Its entry is a blank one if the table has no room.
	origin      *robotsindex.Origin
	path        string
	page        *robotsindex.PageAddress // if the index has pages
	entry       *entry
	siteWindows *siteWindows // or nil
	blank       entry
	// loaded is the address that the history is on, if isLoaded.
	loaded   policy.Address
	isLoaded bool
	// fromIndex holds the captures that came from the index, by the rest of an ID that has the bit indexID.
	fromIndex []robotsindex.Capture
	// match is that of the file matchedID, which is 0 if there is none yet.
	match     *policy.Match
	matchedID uint32
	matchRoom policy.Match

	few [windowSize]robotsindex.Capture
	// interned is the last capture that was given a file. The next is often of the same one.
	interned   robotsindex.Capture
	internedID uint32
}

const indexID = 1 << 31

func (v *evidence) err() error { return cmp.Or(v.history.Err(), v.fault) }

// turnTo takes the id of the origin's entry, or 0.
func (v *evidence) turnTo(origin *robotsindex.Origin, id uint32, path string) {
	v.origin = origin
	v.path = path
	v.isLoaded = false
	v.fromIndex = v.fromIndex[:0]
	v.matchedID = 0
	if id == 0 {
		v.blank.addresses.Store(0)
		v.entry = &v.blank
		v.siteWindows = nil
		return
	}

	v.entry = v.table.entry(id)
	v.siteWindows = v.table.siteWindowsOf(id)
}

// load turns the history to an address, and reports whether it has any fetch.
func (v *evidence) load(a policy.Address) bool {
	if v.isLoaded && v.loaded == a {
		return true
	}
	v.loaded = a
	v.isLoaded = a.Load(v.history, *v.origin)
	return v.isLoaded
}

func (v *evidence) Has(a policy.Address) bool {
	bits := v.entry.addresses.Load() >> addressShift(a)
	if bits&lookedFor != 0 {
		return bits&hasFetch != 0
	}

	bits = lookedFor
	if v.load(a) {
		bits |= hasFetch
	}
	if v.err() == nil {
		v.entry.addresses.Or(bits << addressShift(a))
	}
	return bits&hasFetch != 0
}

func isOwnRobotsTxt(a policy.Address) bool {
	return a.Twin == policy.NoTwin && a.File == robotsindex.RobotsTxt
}

// noWindow covers no time.
var noWindow window

func (v *evidence) windowOf(a policy.Address) *window {
	switch {
	case isOwnRobotsTxt(a):
		return &v.entry.robots
	case a.Twin == policy.NoTwin && v.siteWindows != nil:
		return &v.siteWindows[a.File-1]
	}
	return &noWindow
}

func (v *evidence) InEffect(a policy.Address, time int64) (policy.Fetch, bool) {
	if time == v.asOf && isOwnRobotsTxt(a) && v.entry.latest.file != 0 {
		return v.fetchOf(v.entry.latest), true
	}

	w := v.windowOf(a)
	n, known := w.upTo(time)
	switch {
	case known && n > 0:
		return v.fetchOf(w.captures[uint(n-1)%windowSize]), true
	case known || !v.Has(a):
		return policy.Fetch{}, false
	}
	return v.askIndex(a, time, (*robotsindex.History).InEffect)
}

func (v *evidence) Next(a policy.Address, time int64) (policy.Fetch, bool) {
	w := v.windowOf(a)
	n, known := w.upTo(time)
	switch {
	case known && n < int(w.count):
		return v.fetchOf(w.captures[uint(n)%windowSize]), true
	case known || !v.Has(a):
		return policy.Fetch{}, false
	}
	return v.askIndex(a, time, (*robotsindex.History).Next)
}

func (v *evidence) Tried(a policy.Address, time int64) bool {
	if w := v.windowOf(a); w.untriedBefore {
		return time >= int64(w.captures[0].time)
	}
	return v.load(a) && v.history.Tried(time)
}

func (v *evidence) fetchOf(ref captureRef) policy.Fetch {
	return policy.Fetch{Time: int64(ref.time), ID: ref.file, Answer: v.table.file(ref.file).answer}
}

func (v *evidence) askIndex(
	a policy.Address, time int64, search func(*robotsindex.History, int64, *robotsindex.Capture) bool,
) (policy.Fetch, bool) {
	place := len(v.fromIndex)
	v.fromIndex = append(v.fromIndex, robotsindex.Capture{})
	c := &v.fromIndex[place]
	if !v.load(a) || !search(v.history, time, c) {
		return policy.Fetch{}, false
	}
	return policy.FetchOf(c, cmp.Or(v.refOf(c).file, indexID|uint32(place))), true
}

func (v *evidence) Match(f policy.Fetch) *policy.Match {
	if f.ID != v.matchedID {
		v.matchedID = f.ID
		v.match = v.matchFile(f.ID)
	}
	return v.match
}

func (v *evidence) SiteRules(a policy.Address, f policy.Fetch) *policy.SiteRules {
	rules, err := v.decider.rules.siteRules(v.history, a.File, &v.fromIndex[f.ID&^indexID])
	if err != nil {
		v.fault = fmt.Errorf("the index's %s for %s: %w", a.File.Path(), v.origin.Name, err)
	}
	return rules
}

func (v *evidence) NearestPage(time int64, found *robotsindex.Page) bool {
	return v.history.NearestPage(*v.page, time, found)
}

func (v *evidence) NewestPage(until int64, found *robotsindex.Page) bool {
	return v.history.NewestPage(*v.page, until, found)
}
