package robotsindex

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"slices"
	"strings"
)

// Hop is one fetch, and where it was read from.
type Hop struct {
	URL    string
	Time   int64
	Status int
	// Source is empty for the target of a redirect that has no fetch near enough in time.
	Source  string
	Place   int64
	Revisit bool
}

var failureNames = [...]string{
	badAnswer:   "an error status, or a body that is missing, cut or binary",
	blocked:     "a blocked answer",
	brokenChain: "a redirect whose target has no capture within 24 hours",
	longChain:   "more than five redirects, or a loop",
	noOriginal:  "a revisit with no original",
	noEarlier:   "a 304 with no earlier capture",
	unparsed:    "a body that does not parse",
	fromFuture:  "a time that is in the future",
}

// Failure says why the capture is a failure, or is empty.
func (c *Capture) Failure() string { return failureNames[c.failure] }

// All returns every capture of the loaded origin, failures too, oldest first.
// Of those in one second, the one that counts comes last.
func (h *History) All() []Capture { return h.all(nil) }

// AllInto is All in the memory of room. It reports false, and does no work, if they are more than that can hold.
func (h *History) AllInto(room []Capture) ([]Capture, bool) {
	fetches := 0
	for i := range h.entries {
		fetches += h.entries[i].len()
	}
	if fetches > cap(room) {
		return nil, false
	}
	return h.all(room[:0]), true
}

func (h *History) all(all []Capture) []Capture {
	defer h.endRead(beginRead())
	ordered := true
	for i := range h.entries {
		for n := range h.entries[i].len() {
			last := len(all)
			all = slices.Grow(all, 1)[:last+1]
			h.resolve(&h.entries[i], n, 0, &all[last])
			ordered = ordered && (last == 0 || all[last-1].Time < all[last].Time)
		}
	}
	if ordered {
		return all
	}

	slices.SortStableFunc(all, func(a, b Capture) int {
		if a.Time != b.Time {
			return cmp.Compare(a.Time, b.Time)
		}
		return h.compare(&b, &a)
	})
	return all
}

// Body returns a copy of a capture's file, as far as it is read.
func (h *History) Body(c *Capture) []byte {
	defer h.endRead(beginRead())
	if c.segment == nil {
		return nil
	}
	body, err := h.blobs.blob(c.segment, bodyStore, c.body)
	h.ok(err)
	return bytes.Clone(body)
}

// Chain returns the fetches that make up a capture of the loaded origin.
func (h *History) Chain(c *Capture) (chain []Hop) {
	defer h.endRead(beginRead())
	i := slices.IndexFunc(h.entries, func(e entry) bool {
		return e.segment == c.start.segment && e.offset == c.start.entry
	})
	if i < 0 {
		return nil
	}

	e := &h.entries[i]
	n := int(c.start.n)
	for {
		chain = append(chain, h.hop(e, n))
		s := e.fetch(n)
		answer, _, target := h.answer(e.segment, s)
		if answer.typ() != typeRedirect || s.isRepeat() || len(chain) > MaxHops {
			return chain
		}

		e, n = h.nearest(target, s.time(), len(chain))
		if e == nil {
			return append(chain, Hop{URL: strings.Clone(urlOf(target))})
		}
	}
}

func (h *History) hop(e *entry, n int) Hop {
	s := e.fetch(n)
	hop := Hop{
		URL:     strings.Clone(urlOf(e.key)),
		Time:    s.time(),
		Status:  s.status(),
		Revisit: s.typ() == typeRevisit,
	}
	places, err := h.placesOf(e)
	if h.ok(err) {
		hop.Source = places[n].source.Name
		hop.Place = places[n].at
	}
	return hop
}

// placesOf decodes an entry's places once for each origin that is loaded, and not once for each of its captures.
func (h *History) placesOf(e *entry) ([]place, error) {
	key := ref{segment: e.segment, entry: e.offset}
	if places, known := h.places[key]; known {
		return places, nil
	}

	places, err := h.blobs.places(e, nil)
	if err != nil {
		return nil, err
	}
	if h.places == nil {
		h.places = map[ref][]place{}
	}
	h.places[key] = places
	return places, nil
}

type place struct {
	source *sourceInfo
	at     int64
}

// places appends where each fetch of an entry came from.
func (c *blobCache) places(e *entry, places []place) ([]place, error) {
	sources, err := e.segment.layer.sources()
	if err != nil {
		return nil, err
	}
	blob, err := c.blob(e.segment, placeStore, e.offset)
	if err != nil {
		return nil, err
	}
	for range e.len() {
		source, n := binary.Uvarint(blob)
		at, m := binary.Uvarint(blob[max(n, 0):])
		if n <= 0 || m <= 0 || source >= uint64(len(sources)) {
			return nil, e.segment.malformed()
		}
		places = append(places, place{&sources[source], int64(at)})
		blob = blob[n+m:]
	}
	return places, nil
}
