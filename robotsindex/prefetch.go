package robotsindex

import (
	"github.com/robotsieve/robotsieve/internal/prefetch"
)

// PrefetchDistance is how many origins before its Load an origin is best given to Prefetch.
const PrefetchDistance = 16

// Prefetch starts to pull what Load will read into the processor's cache, in two
// steps: the origin's place in the directory now, and its entry some calls later.
func (h *History) Prefetch(origin Origin) {
	defer h.endRead(beginRead())
	oldest := &h.prefetched[h.prefetches%uint(len(h.prefetched))]
	earlier := *oldest
	*oldest = origin.Hash
	h.prefetches++

	for _, l := range h.index.layers {
		if s := l.segments[l.partition(origin.Hash)].Load(); s != nil {
			prefetch.Line(&s.data[s.directoryAt(origin.Hash)])
		}
	}
	h.prefetchEntries(earlier)
}

func (h *History) prefetchEntries(hash uint64) {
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
