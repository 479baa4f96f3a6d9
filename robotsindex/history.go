package robotsindex

import (
	"bytes"
	"cmp"
	"math"
	"net/http"
	"runtime"

	"github.com/robotsieve/robotsieve/internal/prefetch"
	"github.com/robotsieve/robotsieve/internal/rows"
	"github.com/robotsieve/robotsieve/internal/when"
	"github.com/robotsieve/robotsieve/robotstxt"
)

const (
	maxHops   = 5
	maxHopGap = when.Day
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

// A ref names a slot.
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
)

// History looks at one origin at a time, and is for one goroutine. After a
// fault it finds nothing more, so no answer counts until Err has returned nil.
type History struct {
	index        *Index
	blockedFails bool
	entries      []entry
	pages        []entry
	hops         [maxHops + 1][]entry
	memo         map[memoKey]Capture
	key          []byte // of the site file that is being looked up
	blobs        blobCache
	extracts     blobCache
	err          error
	expected     [Lead / 2]uint64
	expectations uint

	loaded   view
	visits   int // counts the fetches looked at
	cleanup  runtime.Cleanup
	released bool
}

type memoKey struct {
	ref
	hops int
}

// Err returns the first fault that was met.
func (h *History) Err() error { return h.err }

func (h *History) ok(err error) bool {
	if err != nil && h.err == nil {
		h.err = err
	}
	return err == nil
}

// Origin is an origin in its normal form, such as https://example.com, with its hash.
type Origin = rows.Origin

// NewOrigin hashes a name.
func NewOrigin(name string) Origin { return rows.NewOrigin(name) }

// Load turns to an origin, and reports whether it has any fetch at all.
func (h *History) Load(origin Origin) bool { return h.load(origin.Name, origin.Hash, robotsFile) }

func (h *History) load(key string, hash uint64, file SiteFile) bool {
	h.entries = h.findHashed(key, hash, h.entries[:0])
	h.memo = nil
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

// Lead is how many origins before its Load an origin is best given to Expect.
const Lead = 16

// Expect starts to pull what Load will read into the processor's cache, in two
// steps: the origin's place in the directory now, and its entry some calls later.
func (h *History) Expect(origin Origin) {
	slot := &h.expected[h.expectations%uint(len(h.expected))]
	earlier := *slot
	*slot = origin.Hash
	h.expectations++
	h.expectDirectory(origin.Hash)
	h.expectEntries(earlier)
	runtime.KeepAlive(h)
}

func (h *History) expectDirectory(hash uint64) {
	for _, l := range h.index.layers {
		if s := l.segments[l.partition(hash)].Load(); s != nil {
			prefetch.Line(&s.data[s.directoryAt(hash)])
		}
	}
}

func (h *History) expectEntries(hash uint64) {
	for _, l := range h.index.layers {
		s := l.segments[l.partition(hash)].Load()
		if s == nil {
			continue
		}
		// These bytes are not checked yet, and decide nothing.
		bounds := s.data[s.directoryAt(hash):]
		entries := s.sections[entriesSection].offset
		at := entries + uint64(le.Uint32(bounds))
		end := min(entries+uint64(le.Uint32(bounds[4:])), at+512, uint64(len(s.data)))
		for at &^= 63; at < end; at += 64 {
			prefetch.Line(&s.data[at])
		}
	}
}

// Tried reports whether there is any fetch, failed or not, at or before a time.
func (h *History) Tried(time int64) bool {
	defer runtime.KeepAlive(h)
	for i := range h.entries {
		if h.entries[i].upTo(time) > 0 {
			return true
		}
	}
	return false
}

// InEffect finds the newest capture at or before a time that is not a failure.
func (h *History) InEffect(time int64, found *Capture) bool {
	return h.search(&h.loaded, h.entries, time, -1, found)
}

// Next finds the first capture after a time that is not a failure.
func (h *History) Next(time int64, found *Capture) bool {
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
			further := cmp.Compare(e.slot(n).time(), best.Time) * step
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

// usable resolves slot n of an entry, and reports whether it counts in the view.
func (h *History) usable(v *view, e *entry, n int, c *Capture) bool {
	h.visits++
	if v.skipsRepeats && e.slot(n).isRepeat() {
		return false
	}
	h.resolve(e, n, v.hops, c)
	return c.failure == noFailure
}

// repeat turns c, a 304 of an address, into the newest capture of that address up to then that is no failure.
func (h *History) repeat(key string, hops int, c *Capture) {
	v := view{
		key:          key,
		hash:         hashOf(key),
		hops:         hops,
		file:         h.loaded.file,
		blockedFails: h.blockedFails,
		skipsRepeats: true,
	}
	var earlier Capture
	if !h.search(&v, h.findHashed(key, v.hash, nil), c.Time, -1, &earlier) {
		c.failure = noEarlier
		return
	}
	earlier.Time = c.Time
	earlier.start = c.start
	*c = earlier
}

// compare ranks captures of the same second, whatever their sources: a file,
// then no file, then a failure; then the smaller SHA-256; then the smaller status.
func (h *History) compare(a, b *Capture) int {
	rank := func(c *Capture) int {
		if c.HasFile {
			return -1
		}
		return int(c.failure)
	}
	order := cmp.Compare(rank(a), rank(b))
	if order == 0 && a.HasFile {
		order = bytes.Compare(h.shaOf(a.segment, a.body), h.shaOf(b.segment, b.body))
	}
	return cmp.Or(order, cmp.Compare(a.Status, b.Status))
}

func (h *History) shaOf(s *segment, body uint32) []byte {
	row, err := s.row(bodiesSection, body)
	if !h.ok(err) {
		return nil
	}
	return row[4:]
}

// resolve finds what slot n of an entry comes to, after so many hops.
func (h *History) resolve(e *entry, n, hops int, c *Capture) {
	// Setting the fields one by one saves building a Capture and copying it.
	s := e.slot(n)
	c.Time = s.time()
	c.Status = s.status()
	c.Notes = 0
	c.HasFile = false
	c.failure = noFailure
	c.signals = 0
	c.body = 0
	c.segment = nil
	c.start.segment = e.segment
	c.start.entry = e.offset
	c.start.n = uint32(n)
	if s.isRepeat() {
		h.repeat(e.key, hops, c)
		return
	}

	answer := s
	from := e.segment
	target := ""
	if s.kind() >= kindRedirect {
		answer, from, target = h.answer(e.segment, s)
	}

	switch answer.kind() {
	case kindFile:
		if answer.notes()&binaryNote != 0 {
			c.failure = badAnswer
			return
		}
		c.Status = answer.status()
		c.Notes = answer.notes()
		c.HasFile = true
		c.segment = from
		c.signals = answer.signals
		c.body = answer.item
		if h.blockedFails && c.Notes&robotstxt.WebPage != 0 {
			c.HasFile = false
			c.failure = blocked
		} else if h.loaded.file != robotsFile && !h.parses(c) {
			c.HasFile = false
			c.failure = unparsed
		}
	case kindNoFile:
		c.Status = answer.status()
		if h.blockedFails && (c.Status == http.StatusUnauthorized || c.Status == http.StatusForbidden) {
			c.failure = blocked
		}
	case kindRedirect:
		h.redirect(target, hops, c)
	case kindRevisit:
		c.failure = noOriginal
	default:
		c.failure = badAnswer
	}
}

// redirect turns c, a redirect, into what its target comes to.
func (h *History) redirect(target string, hops int, c *Capture) {
	if hops == maxHops {
		c.failure = longChain
		return
	}
	next, n := h.nearest(target, c.Time, hops+1)
	if next == nil {
		c.failure = brokenChain
		return
	}

	time := c.Time
	start := c.start
	h.resolve(next, n, hops+1, c)
	c.Time = time
	c.start = start
}

// answer returns a slot as it is, or for a revisit what its original makes of
// it. A revisit without one stays a revisit.
func (h *History) answer(in *segment, s slot) (answer slot, from *segment, target string) {
	if s.kind() < kindRedirect || s.isRepeat() {
		return s, in, ""
	}
	target, digest, err := in.pair(s.item)
	if !h.ok(err) || s.kind() == kindRedirect {
		return s, in, target
	}
	original, key, sha := h.original(digest)
	status := s.status()
	if status == 0 {
		status = original.status()
	}
	k := kindOfStatus(status)
	switch {
	case key == "" || k == kindFile && sha == "":
		return s, in, ""
	case k == kindRedirect && target == "":
		return newSlot(s.time(), status, kindFailure, 0), in, ""
	case k != kindFile:
		return newSlot(s.time(), status, k, 0), in, target
	}
	for _, e := range h.find(key, nil) {
		for n := e.upTo(original.time() - 1); n < e.len() && e.slot(n).time() == original.time(); n++ {
			file := e.slot(n)
			if file.kind() == kindFile && string(h.shaOf(e.segment, file.item)) == sha {
				file.word = newSlot(s.time(), status, kindFile, file.notes()).word
				return file, e.segment, ""
			}
		}
	}
	h.ok(in.malformed())
	return s, in, ""
}

// original returns an empty key if no response has the digest.
func (h *History) original(digest string) (best slot, key, sha string) {
	for _, e := range h.find(digest, nil) {
		for n := range e.len() {
			s := e.slot(n)
			a, b, err := e.segment.pair(s.item)
			if h.ok(err) && (key == "" || compareOriginals(b, s.status(), sha, best.status()) < 0) {
				best = s
				key = a
				sha = b
			}
		}
	}
	return best, key, sha
}

// nearest finds the fetch of a redirect's target that is closest in time, or
// returns nil. The entry holds until the next call with as many hops.
func (h *History) nearest(target string, time int64, hops int) (best *entry, slot int) {
	entries := h.find(target, h.hops[hops][:0])
	h.hops[hops] = entries
	closest, distance := closestTime(entries, time)
	if distance > maxHopGap {
		return nil, 0
	}

	for i := range entries {
		e := &entries[i]
		for n := e.upTo(closest - 1); n < e.len() && e.slot(n).time() == closest; n++ {
			h.visits++
			if best == nil || h.compare(h.remembered(e, n, hops), h.remembered(best, slot, hops)) < 0 {
				best = e
				slot = n
			}
		}
	}
	return best, slot
}

// closestTime finds the time of the fetch that is nearest to a time, the earlier on a tie.
func closestTime(entries []entry, time int64) (closest, distance int64) {
	distance = math.MaxInt64
	for i := range entries {
		e := &entries[i]
		upTo := e.upTo(time)
		for n := max(upTo-1, 0); n <= upTo && n < e.len(); n++ {
			at := e.slot(n).time()
			d := max(at-time, time-at)
			if d < distance || d == distance && at < closest {
				closest = at
				distance = d
			}
		}
	}
	return closest, distance
}

// remembered is resolve, for ties, whose number could otherwise multiply with each hop.
func (h *History) remembered(e *entry, n, hops int) *Capture {
	key := memoKey{ref{e.segment, e.offset, uint32(n)}, hops}
	c, known := h.memo[key]
	if !known {
		h.resolve(e, n, hops, &c)
		if h.memo == nil {
			h.memo = map[memoKey]Capture{}
		}
		h.memo[key] = c
	}
	return &c
}

// SameFile reports whether two captures are known to have the same file, or both none.
func (c *Capture) SameFile(other *Capture) bool {
	return c.segment == other.segment && c.body == other.body
}

// Extract names the lines of a file that decide anything. Files that differ
// only in other lines have the same extract.
type Extract struct {
	// Hash is that of the text, and zero if the text is empty.
	Hash [2]uint64

	segment *segment
	id      uint32
}

// Extract leaves out the wildcard's Allow and Disallow rules, unless withWildcard is set.
func (h *History) Extract(c *Capture, withWildcard bool) Extract {
	defer runtime.KeepAlive(h)
	id := c.signals
	if withWildcard && c.HasFile {
		if row, err := c.segment.row(bodiesSection, c.body); h.ok(err) {
			id = le.Uint32(row)
		}
	}
	if id == 0 {
		return Extract{}
	}
	row, err := c.segment.row(extractsSection, id)
	if !h.ok(err) {
		return Extract{}
	}
	return Extract{[2]uint64{le.Uint64(row), le.Uint64(row[8:])}, c.segment, id}
}

// Text returns an extract as a robots.txt with the line numbers of the whole
// file. The bytes hold until the next call.
func (h *History) Text(e Extract) []byte {
	if e.id == 0 {
		return nil
	}
	text, err := h.extracts.blob(e.segment, extractStore, e.id)
	h.ok(err)
	return text
}
