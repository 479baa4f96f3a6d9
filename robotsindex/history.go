package robotsindex

import (
	"cmp"
	"runtime"

	"github.com/robotsieve/robotsieve/internal/prefetch"
	"github.com/robotsieve/robotsieve/robotstxt"
)

// Capture is a fetch of an origin's robots.txt or of a site file, with its redirects followed.
type Capture struct {
	Time    int64 // of the first hop, in seconds since 1970
	Status  int   // of the last
	Notes   robotstxt.Notes
	HasFile bool

	failure       failure
	signals, body uint32
	segment       *segment // of the body
	start         ref
}

// SameFile reports whether two captures are known to have the same file, or both none.
func (c *Capture) SameFile(other *Capture) bool {
	return c.segment == other.segment && c.body == other.body
}

// A ref names a fetch.
type ref struct {
	segment  *segment
	entry, n uint32
}

type failure uint8

const (
	noFailure failure = iota
	badAnswer
	blocked
	brokenChain
	longChain
	noOriginal
	noEarlier
	unparsed
	fromFuture
)

// History looks at one origin at a time, and is for one goroutine. After a
// fault it finds nothing more, so no answer counts until Err has returned nil.
type History struct {
	index        *Index
	blockedFails bool
	entries      []entry
	pages        []entry
	hops         [MaxHops + 1][]entry
	memo         map[memoKey]Capture
	places       map[ref][]place // by entry, for Chain
	key          []byte          // of the site file or page that is being looked up
	blobs        blobCache
	extracts     blobCache
	reduced      robotstxt.Reduced // of a body under older rules
	err          error
	buckets      []bucketPlace // that are being prefetched
	lines        prefetch.List

	loaded      view
	fetchesRead int
	cleanup     runtime.Cleanup
	released    bool
}

// Err returns the first fault that was met.
func (h *History) Err() error { return h.err }

func (h *History) ok(err error) bool {
	if err != nil && h.err == nil {
		h.err = err
	}
	return err == nil
}

// Load turns to an origin, and reports whether it has any fetch at all.
func (h *History) Load(origin Origin) bool { return h.load(origin.Name, origin.Hash, RobotsTxt) }

func (h *History) load(key string, hash uint64, file SiteFile) bool {
	defer h.endRead(beginRead())
	h.entries = h.findHashed(key, hash, h.entries[:0])
	h.memo = nil
	h.places = nil
	h.loaded.key = ""
	if len(h.entries) == 0 {
		return false
	}
	// The entry's key lasts as long as the index, and the caller's name may not.
	h.loaded = view{key: h.entries[0].key, hash: hash, file: file, blockedFails: h.blockedFails}
	return true
}

func (h *History) find(key string, entries []entry) []entry {
	return h.findHashed(key, hashOf(key), entries)
}

func (h *History) findHashed(key string, hash uint64, entries []entry) []entry {
	for _, l := range h.index.layers {
		s, err := h.index.segment(l, l.partition(hash))
		found := false
		entries = append(entries, entry{})
		if err == nil {
			found, err = s.find(key, hash, &entries[len(entries)-1])
		}
		if !h.ok(err) || !found {
			entries = entries[:len(entries)-1]
		}
	}
	return entries
}

// Tried reports whether there is any fetch, failed or not, at or before a time.
func (h *History) Tried(time int64) bool {
	defer h.endRead(beginRead())
	for i := range h.entries {
		if h.entries[i].upTo(time) > 0 {
			return true
		}
	}
	return false
}

// InEffect finds the newest capture at or before a time that is not a failure.
func (h *History) InEffect(time int64, found *Capture) bool {
	defer h.endRead(beginRead())
	return h.search(&h.loaded, h.entries, time, -1, found)
}

// Next finds the first capture after a time that is not a failure.
func (h *History) Next(time int64, found *Capture) bool {
	defer h.endRead(beginRead())
	return h.search(&h.loaded, h.entries, time, +1, found)
}

// walk is search, from one fetch to the next.
func (h *History) walk(v *view, entries []entry, time int64, step int, best *Capture) (found bool) {
	for i := range entries {
		e := &entries[i]
		for n := e.upTo(time) + min(step, 0); 0 <= n && n < e.len(); n += step {
			if !found {
				found = h.usable(v, e, n, best)
				continue
			}
			further := cmp.Compare(e.fetch(n).time(), best.Time) * step
			if further > 0 {
				break
			}
			var other Capture
			if h.usable(v, e, n, &other) && (further < 0 || h.compare(&other, best) < 0) {
				*best = other
			}
		}
	}
	return found
}

// usable resolves fetch n of an entry, and reports whether it counts in the view.
func (h *History) usable(v *view, e *entry, n int, c *Capture) bool {
	h.fetchesRead++
	if v.skipsRepeats && e.fetch(n).isRepeat() {
		return false
	}
	h.resolve(e, n, v.hops, c)
	return c.failure == noFailure
}
