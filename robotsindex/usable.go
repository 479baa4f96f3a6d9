package robotsindex

import (
	"cmp"
	"slices"
	"sort"
	"strings"
	"sync/atomic"

	"github.com/maypok86/otter/v2"
)

const (
	// longSearch is how many fetches a search may look at before its address is resolved once for all rows.
	longSearch = 64
	// maxUsable bounds the cache to about 128 MB.
	maxUsable = 2 << 20
)

// A view is one way of reading the fetches of one address.
type view struct {
	key          string
	hash         uint64
	hops         int      // taken to reach the address
	file         SiteFile // as which its bodies are read
	blockedFails bool
	skipsRepeats bool
}

// usableCache holds the captures that are no failures, one for each second and
// oldest first, of the addresses that were slow to search. It is safe for concurrent use.
type usableCache struct {
	lists *otter.Cache[view, []Capture]
	// filter has a bit for each hash that was put. Nearly every search is for another address, and stops here.
	filter [1024]atomic.Uint64
}

func newUsableCache() *usableCache {
	const overhead = 3 // of an entry, counted in captures
	return &usableCache{lists: otter.Must(&otter.Options[view, []Capture]{
		MaximumWeight: maxUsable,
		// A list that outweighed the cache would be made again for every row.
		Weigher: func(_ view, list []Capture) uint32 { return uint32(min(overhead+len(list), maxUsable/2)) },
	})}
}

func (c *usableCache) filterBit(hash uint64) (word *atomic.Uint64, bit uint64) {
	return &c.filter[hash>>6%uint64(len(c.filter))], 1 << (hash & 63)
}

func (c *usableCache) mayHave(hash uint64) bool {
	word, bit := c.filterBit(hash)
	return word.Load()&bit != 0
}

func (c *usableCache) put(v view, list []Capture) {
	v.key = strings.Clone(v.key) // the cache must not read the mapping, which can fault
	c.lists.Set(v, list)
	word, bit := c.filterBit(v.hash)
	word.Or(bit)
}

// search finds the nearest capture that is no failure: at or before a time if step is -1, and after it if +1.
func (h *History) search(v *view, entries []entry, time int64, step int, best *Capture) bool {
	if h.index.usable.mayHave(v.hash) {
		list, ok := h.index.usable.lists.GetIfPresent(*v)
		if ok {
			return pick(list, time, step, best) && h.err == nil
		}
	}

	before := h.fetchesRead
	found := h.walk(v, entries, time, step, best)
	if h.fetchesRead-before > longSearch {
		h.cacheUsable(v, entries)
	}
	return found && h.err == nil
}

func pick(list []Capture, time int64, step int, best *Capture) bool {
	n := sort.Search(len(list), func(i int) bool { return list[i].Time > time }) + min(step, 0)
	if n < 0 || n == len(list) {
		return false
	}
	*best = list[n]
	return true
}

func (h *History) cacheUsable(v *view, entries []entry) {
	var list []Capture
	var c Capture
	for i := range entries {
		for n := range entries[i].len() {
			if h.usable(v, &entries[i], n, &c) {
				list = append(list, c)
			}
		}
	}
	slices.SortStableFunc(list, func(a, b Capture) int {
		if a.Time != b.Time {
			return cmp.Compare(a.Time, b.Time)
		}
		return h.compare(&a, &b)
	})
	list = slices.CompactFunc(list, func(a, b Capture) bool { return a.Time == b.Time })

	// What was read from a damaged index must not serve another goroutine.
	if h.err == nil {
		h.index.usable.put(*v, slices.Clone(list))
	}
}
