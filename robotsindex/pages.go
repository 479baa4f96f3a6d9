package robotsindex

import (
	"cmp"
	"strings"

	"github.com/robotsieve/robotsieve/internal/buffers"
	"github.com/robotsieve/robotsieve/internal/timeparse"
	"github.com/robotsieve/robotsieve/robotstxt"
)

// pageReach is how far from its time, in seconds, the fetch of a page counts as evidence.
const pageReach = timeparse.Day

// HasPages reports whether any source was read for its pages. It reads nothing.
func (x *Index) HasPages() bool { return x.hasPages }

// Page is a fetch of a page. It holds until its History is released.
type Page struct {
	Time int64 // seconds since 1970
	// Says is as it was given to AddPage, and so empty if the page says nothing.
	Says string

	entry entry
	n     int
}

// appendPageKey takes a normal origin, and a path as it is written.
func appendPageKey(b []byte, origin, path string) []byte {
	return append(append(append(b, pagePrefix), origin...), robotstxt.NewPath(path)...)
}

// A PageAddress is a page's URL, with its hash.
type PageAddress struct {
	origin, path string
	hash         pageHash
}

// PageAt takes an origin in its normal form, and a path with its query as written. The result shares their memory.
func (h *History) PageAt(origin, path string) PageAddress {
	h.key = appendPageKey(h.key[:0], origin, path)
	return PageAddress{origin: origin, path: path, hash: hashOfPage(buffers.String(h.key))}
}

// NearestPage finds the fetch of an address that is nearest to a time and within a day of it, or the earlier of
// two. Like all lookups of pages it needs no Load, and disturbs none.
func (h *History) NearestPage(address PageAddress, time int64, found *Page) bool {
	return h.bestPage(address, h.NearestTo(time), found)
}

// NewestPage finds the newest fetch of an address at or before a time, which may be math.MaxInt64.
func (h *History) NewestPage(address PageAddress, time int64, found *Page) bool {
	return h.bestPage(address, h.NewestUpTo(time), found)
}

// A PageSearch looks for the fetch nearest to a time, among those from one time to another.
type PageSearch struct {
	time, from, to int64
	best           int64 // the time of that fetch
	// Found is set once there is one. MaySpeak says that a fetch which says something may be at least as near.
	Found, MaySpeak bool
}

// NearestTo is the search of NearestPage.
func (h *History) NearestTo(time int64) PageSearch {
	time = min(max(time, earliestPage), latestPage)
	return PageSearch{time: time, from: time - pageReach, to: min(time+pageReach, h.index.latestCredible)}
}

// NewestUpTo is the search of NewestPage.
func (h *History) NewestUpTo(time int64) PageSearch {
	time = min(max(time, earliestPage), h.index.latestCredible)
	return PageSearch{time: time, from: earliestPage, to: time}
}

// SearchPages does one search for each address, short of reading what a fetch says. It suits a few hundred.
func (h *History) SearchPages(addresses []PageAddress, searches []PageSearch) {
	defer h.endRead(beginRead())
	for _, l := range h.index.layers {
		if l.Tally.Pages == 0 {
			continue
		}
		h.prefetchPages(l, addresses)
		for i := range addresses {
			if !h.ok(h.searchLayer(l, addresses[i].hash, &searches[i])) {
				return
			}
		}
	}
}

// compareTimes puts the nearer first, and of two as near the earlier.
func (s *PageSearch) compareTimes(a, b int64) int {
	return cmp.Or(cmp.Compare(max(a-s.time, s.time-a), max(b-s.time, s.time-b)), cmp.Compare(a, b))
}

// offer reports whether a fetch at a time is in range, and no worse than the best so far, which it then becomes.
func (s *PageSearch) offer(time int64) bool {
	if time < s.from || time > s.to || s.Found && s.compareTimes(time, s.best) > 0 {
		return false
	}
	s.Found = true
	s.best = time
	return true
}

// offerRows offers the fetches of a URL on either side of the time.
func (s *PageSearch) offerRows(rows pageRows, url pageHash) {
	n := rows.upTo(url, s.time)
	if n > 0 && rows.at(n-1).url() == url {
		s.offerRow(rows.at(n - 1))
	}
	if n < rows.len() && rows.at(n).url() == url {
		lastOfSecond := rows.upTo(url, rows.at(n).time()) - 1
		s.offerRow(rows.at(lastOfSecond))
	}
}

func (s *PageSearch) offerRow(row pageRow) {
	if s.offer(row.time()) && row.hasDirectives() {
		s.MaySpeak = true
	}
}

// bestPage reads no entry, unless the page has a fetch that says something.
func (h *History) bestPage(address PageAddress, search PageSearch, best *Page) (found bool) {
	defer h.endRead(beginRead())
	searches := []PageSearch{search}
	h.SearchPages([]PageAddress{address}, searches)
	search = searches[0]

	var page Page
	if search.MaySpeak && h.err == nil {
		h.key = appendPageKey(h.key[:0], address.origin, address.path)
		page = h.storedPage(buffers.String(h.key), address.hash.high, &search)
	}
	if !search.Found || h.err != nil {
		return false
	}

	*best = page
	best.Time = search.best
	return true
}

func (h *History) searchLayer(l *layer, url pageHash, search *PageSearch) error {
	s, err := h.index.segment(l, l.partition(url.high))
	if err != nil {
		return err
	}
	search.MaySpeak = search.MaySpeak || s.pagesLackRows
	rows, err := s.pageBuckets(url.high, url.high)
	search.offerRows(rows, url)
	return err
}

// storedPage offers the fetches that say something, and returns the zero Page if a silent one stays the best.
func (h *History) storedPage(key string, hash uint64, search *PageSearch) (best Page) {
	h.pages = h.findHashed(key, hash, h.pages[:0])
	for i := range h.pages {
		e := &h.pages[i]
		first, end := e.around(search.time)
		for n := first; n < end; n++ {
			s := e.fetch(n)
			if !search.offer(s.time()) {
				continue
			}
			says, _, err := e.segment.pair(s.item)
			h.ok(err)
			if s.time() != best.Time || compareSays(says, best.Says) > 0 {
				best = Page{Time: s.time(), Says: says, entry: *e, n: n}
			}
		}
	}
	best.Says = strings.Clone(best.Says) // the caller must not read the mapping, which can fault
	return best
}

// compareSays settles a tie by what the fetches say, so that the order of sources does not matter. The greater wins,
// which of two that differ only in their tdm-reservation is the one that reserves.
func compareSays(a, b string) int { return cmp.Or(cmp.Compare(len(a), len(b)), strings.Compare(a, b)) }

// around returns the fetches of the last second at or before a time that has any, and of the first such second after.
func (e *entry) around(time int64) (first, end int) {
	first = e.upTo(time)
	end = first
	if first > 0 {
		first = e.upTo(e.fetch(first-1).time() - 1)
	}
	if end < e.len() {
		end = e.upTo(e.fetch(end).time())
	}
	return first, end
}

// PageSource returns the name of the source that a page was read from, and its place there. The index does not keep
// those of a page that says nothing.
func (h *History) PageSource(p *Page) (source string, place int64) {
	defer h.endRead(beginRead())
	if p.Says == "" {
		return "", 0
	}
	places, err := h.blobs.places(&p.entry, nil)
	if !h.ok(err) {
		return "", 0
	}
	return places[p.n].source.Name, places[p.n].at
}
