package robotsindex

import (
	"bytes"
	"cmp"
	"math"
	"net/http"

	"github.com/robotsieve/robotsieve/internal/timeparse"
	"github.com/robotsieve/robotsieve/robotstxt"
)

// A fetch may be a redirect, a revisit or a 304. This file follows it to the capture that it comes to.

const (
	// MaxHops is how many redirects in a row are followed.
	MaxHops = 5
	// MaxHopGap is how many seconds may lie between a redirect and the fetch of its target.
	MaxHopGap = timeparse.Day
)

type memoKey struct {
	ref
	hops int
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

// resolve finds what fetch n of an entry comes to, after so many hops.
func (h *History) resolve(e *entry, n, hops int, c *Capture) {
	// Setting the fields one by one saves building a Capture and copying it.
	s := e.fetch(n)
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
	if timeparse.IsFuture(c.Time) {
		c.failure = fromFuture
		return
	}
	if s.isRepeat() {
		h.repeat(e.key, hops, c)
		return
	}

	answer := s
	from := e.segment
	target := ""
	if s.typ() >= typeRedirect {
		answer, from, target = h.answer(e.segment, s)
	}

	switch answer.typ() {
	case typeFile:
		h.resolveFile(answer, from, c)
	case typeNoFile:
		c.Status = answer.status()
		if h.blockedFails && (c.Status == http.StatusUnauthorized || c.Status == http.StatusForbidden) {
			c.failure = blocked
		}
	case typeRedirect:
		h.redirect(target, hops, c)
	case typeRevisit:
		c.failure = noOriginal
	default:
		c.failure = badAnswer
	}
}

// resolveFile gives c the file in a fetch of a segment, unless that counts as a failure.
func (h *History) resolveFile(file storedFetch, from *segment, c *Capture) {
	notes := h.notesOf(from, file)
	if notes&binaryNote != 0 {
		c.failure = badAnswer
		return
	}

	c.Status = file.status()
	c.Notes = notes
	c.segment = from
	c.signals = file.signals
	c.body = file.item
	switch {
	case h.blockedFails && notes&robotstxt.WebPage != 0:
		c.failure = blocked
	case h.loaded.file != RobotsTxt && !h.parses(c):
		c.failure = unparsed
	default:
		c.HasFile = true
	}
}

// redirect turns c, a redirect, into what its target comes to.
func (h *History) redirect(target string, hops int, c *Capture) {
	if hops == MaxHops {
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

// answer returns a fetch as it is, or for a revisit what its original makes of
// it. A revisit without one stays a revisit.
func (h *History) answer(in *segment, s storedFetch) (answer storedFetch, from *segment, target string) {
	if s.typ() < typeRedirect || s.isRepeat() {
		return s, in, ""
	}
	target, digest, err := in.pair(s.item)
	if !h.ok(err) || s.typ() == typeRedirect {
		return s, in, target
	}
	original, key, sha := h.original(digest)
	status := s.status()
	if status == 0 {
		status = original.status()
	}
	k := typeOfStatus(status)
	switch {
	case key == "" || k == typeFile && sha == "":
		return s, in, ""
	case k == typeRedirect && target == "":
		return newStoredFetch(s.time(), status, typeFailure, 0), in, ""
	case k != typeFile:
		return newStoredFetch(s.time(), status, k, 0), in, target
	}
	file, from := h.fileAt(key, original.time(), sha)
	if from == nil {
		h.ok(in.malformed())
		return s, in, ""
	}
	file.word = newStoredFetch(s.time(), status, typeFile, file.notes()).word
	return file, from, ""
}

// fileAt finds the fetch that an original names. The segment is nil if there is none.
func (h *History) fileAt(key string, time int64, sha string) (storedFetch, *segment) {
	for _, e := range h.find(key, nil) {
		for n := e.upTo(time - 1); n < e.len() && e.fetch(n).time() == time; n++ {
			file := e.fetch(n)
			if file.typ() == typeFile && string(h.shaOf(e.segment, file.item)) == sha {
				return file, e.segment
			}
		}
	}
	return storedFetch{}, nil
}

// original returns an empty key if no response has the digest.
func (h *History) original(digest string) (best storedFetch, key, sha string) {
	for _, e := range h.find(digest, nil) {
		for n := range e.len() {
			s := e.fetch(n)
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
func (h *History) nearest(target string, time int64, hops int) (best *entry, bestN int) {
	entries := h.find(target, h.hops[hops][:0])
	h.hops[hops] = entries
	closest, distance := closestTime(entries, time)
	if distance > MaxHopGap {
		return nil, 0
	}

	for i := range entries {
		e := &entries[i]
		for n := e.upTo(closest - 1); n < e.len() && e.fetch(n).time() == closest; n++ {
			h.fetchesRead++
			if best == nil || h.compare(h.resolveMemoized(e, n, hops), h.resolveMemoized(best, bestN, hops)) < 0 {
				best = e
				bestN = n
			}
		}
	}
	return best, bestN
}

// closestTime finds the time of the fetch that is nearest to a time, the earlier on a tie.
func closestTime(entries []entry, time int64) (closest, distance int64) {
	distance = math.MaxInt64
	for i := range entries {
		e := &entries[i]
		upTo := e.upTo(time)
		for n := max(upTo-1, 0); n <= upTo && n < e.len(); n++ {
			at := e.fetch(n).time()
			d := max(at-time, time-at)
			if d < distance || d == distance && at < closest {
				closest = at
				distance = d
			}
		}
	}
	return closest, distance
}

// resolveMemoized is resolve, for ties, whose number could otherwise multiply with each hop.
func (h *History) resolveMemoized(e *entry, n, hops int) *Capture {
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

// BodyByDigest returns the file of a response with this WARC payload digest, if the index holds one.
// The bytes are as Body gives them. It needs no Load, and disturbs none.
func (h *History) BodyByDigest(digest string) ([]byte, bool) {
	defer h.endRead(beginRead())
	original, key, sha := h.original(digestKey(digest))
	if sha == "" {
		return nil, false
	}
	file, from := h.fileAt(key, original.time(), sha)
	if from == nil || h.notesOf(from, file)&binaryNote != 0 {
		return nil, false
	}
	body := h.Body(&Capture{segment: from, body: file.item})
	return body, h.err == nil
}
