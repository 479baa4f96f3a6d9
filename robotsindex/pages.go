package robotsindex

import (
	"cmp"
	"strings"

	"github.com/robotsieve/robotsieve/internal/extsort"
	"github.com/robotsieve/robotsieve/internal/when"
	"github.com/robotsieve/robotsieve/robotstxt"
)

// PageReach is how far from its time, in seconds, the fetch of a page counts as evidence.
const PageReach = when.Day

// HasPages reports whether any source was read for its pages. It reads nothing.
func (x *Index) HasPages() bool { return x.hasPages }

// OriginPages is what an index knows of the pages of one origin, as of some time.
type OriginPages struct {
	// Seen says that a page was read at any time, and Speaks that one is stored. Without that no URL has a Page.
	Seen, Speaks bool
	// First is the time of the earliest page, if Seen.
	First int64
	// Near says that a page was read within PageReach of the time.
	Near bool
}

// PagesOf tells whether pages of an origin were read. Like all lookups of pages it needs no Load, and disturbs none.
func (h *History) PagesOf(origin Origin, time int64) OriginPages {
	var pages OriginPages
	h.eachVisit(origin, func(v visit) { pages.note(v, time) })
	return pages
}

// eachVisit goes through the visits of an origin, layer by layer.
func (h *History) eachVisit(origin Origin, note func(visit)) {
	defer h.endRead(beginRead())
	for _, l := range h.index.layers {
		if l.Tally.Pages == 0 {
			continue
		}
		visits := h.index.visits(l, extsort.Range{First: origin.Hash, Last: origin.Hash})
		for {
			v, more, err := visits.next()
			if !h.ok(err) || !more {
				break
			}
			note(v)
		}
	}
}

func (p *OriginPages) note(v visit, time int64) {
	if !p.Seen || v.first < p.First {
		p.First = v.first
	}
	p.Seen = true
	p.Speaks = p.Speaks || v.speaks
	p.Near = p.Near || v.first-PageReach <= time && time <= v.last+PageReach
}

// Page is a stored fetch of a page that says something. It holds until its History is released.
type Page struct {
	Time int64 // seconds since 1970
	// Says is as it was given to AddPage.
	Says string

	entry entry
	n     int
}

// pageKey takes a normal origin, and a path as it is written.
func pageKey(origin, path string) string {
	return string(pageMark) + origin + string(robotstxt.NewPath(path))
}

// NearestPage finds the stored fetch of an address that is nearest to a time and within PageReach of it, or the
// earlier of two. The origin is in its normal form, and the path with its query is as written.
func (h *History) NearestPage(origin, path string, time int64, found *Page) bool {
	return h.bestPage(pageKey(origin, path), time, time-PageReach, time+PageReach, found)
}

// NewestPage finds the newest stored fetch of an address at or before a time, which may be math.MaxInt64.
func (h *History) NewestPage(origin, path string, time int64, found *Page) bool {
	time = min(max(time, -afterAll), afterAll)
	return h.bestPage(pageKey(origin, path), time, -afterAll, time, found)
}

// bestPage finds the fetch nearest to a time, among those in a span round it.
func (h *History) bestPage(key string, time, from, to int64, best *Page) (found bool) {
	defer h.endRead(beginRead())
	h.pages = h.find(key, h.pages[:0])
	for i := range h.pages {
		e := &h.pages[i]
		first, end := e.around(time)
		for n := first; n < end; n++ {
			s := e.slot(n)
			if s.time() < from || s.time() > to {
				continue
			}
			says, _, err := e.segment.pair(s.item)
			if !h.ok(err) {
				return false
			}
			page := Page{Time: s.time(), Says: says, entry: *e, n: n}
			if !found || comparePages(&page, best, time) < 0 {
				*best = page
				found = true
			}
		}
	}
	return found && h.err == nil
}

// around returns the slots of the last second at or before a time that has any, and of the first such second after.
func (e *entry) around(time int64) (first, end int) {
	first = e.upTo(time)
	end = first
	if first > 0 {
		first = e.upTo(e.slot(first-1).time() - 1)
	}
	if end < e.len() {
		end = e.upTo(e.slot(end).time())
	}
	return first, end
}

// comparePages settles every tie by what the pages are, so that the order of sources does not matter.
func comparePages(a, b *Page, time int64) int {
	return cmp.Or(
		cmp.Compare(max(a.Time-time, time-a.Time), max(b.Time-time, time-b.Time)),
		cmp.Compare(a.Time, b.Time),
		cmp.Compare(len(b.Says), len(a.Says)),
		strings.Compare(a.Says, b.Says),
	)
}

// PageSource returns the name of the source that a page was read from, and its place there.
func (h *History) PageSource(p *Page) (source string, place int64) {
	defer h.endRead(beginRead())
	places, err := h.blobs.places(&p.entry, nil)
	if !h.ok(err) {
		return "", 0
	}
	return places[p.n].source.Name, places[p.n].at
}
