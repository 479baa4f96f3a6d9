package robotsindex

// maxPrefetched bounds the bytes of one bucket that are asked for.
const maxPrefetched = 512

// A bucketPlace is where a segment keeps the bucket of a hash: the numbers of its first item and of the next bucket's,
// the start of all items, and the size of one.
type bucketPlace struct {
	segment                 *segment
	bounds, items, itemSize uint64
}

// Prefetch starts to pull what Load will read for some origins into the processor's cache. It suits a few hundred.
func (h *History) Prefetch(origins []Origin) {
	defer h.endRead(beginRead())
	for _, l := range h.index.layers {
		for i := range origins {
			hash := origins[i].Hash
			if s := l.segments[l.partition(hash)].Load(); s != nil {
				h.buckets = append(h.buckets, bucketPlace{s, s.directoryAt(hash), s.sections[entriesSection].offset, 1})
			}
		}
		h.prefetchBuckets()
	}
}

func (h *History) prefetchPages(l *layer, pages []PageAddress) {
	for i := range pages {
		hash := pages[i].hash.high
		if s := l.segments[l.partition(hash)].Load(); s != nil && s.pages.Rows > 0 {
			h.buckets = append(h.buckets, bucketPlace{s, s.pageDirectoryAt(hash), s.pages.RowsAt, rowSize})
		}
	}
	h.prefetchBuckets()
}

// prefetchBuckets asks for the bounds of h.buckets, and then for their items. It empties the list.
func (h *History) prefetchBuckets() {
	buckets := h.buckets
	h.buckets = buckets[:0]
	for i := range buckets {
		if b := &buckets[i]; b.isInside() {
			h.want(b.segment, b.bounds, b.bounds+8)
		}
	}
	h.lines.Flush()

	for i := range buckets {
		b := &buckets[i]
		if !b.isInside() {
			continue
		}
		// These bytes are not checked yet, and decide nothing.
		data := b.segment.data
		start := b.items + b.itemSize*uint64(le.Uint32(data[b.bounds:]))
		end := b.items + b.itemSize*uint64(le.Uint32(data[b.bounds+4:]))
		end = min(end, start+maxPrefetched, uint64(len(data)))
		if start < end {
			h.want(b.segment, start, end)
		}
	}
	h.lines.Flush()
}

func (b *bucketPlace) isInside() bool { return b.bounds < uint64(len(b.segment.data))-8 }

// want notes bytes of a segment for the next Flush. If the index does not fit in memory they are likely to be on the
// disk, which is then asked for all of them at once, and for no more than they need.
func (h *History) want(s *segment, start, end uint64) {
	h.lines.AddBytes(s.data[start:end])
	if !h.index.exceedsMemory {
		return
	}

	s.readAtRandom.Do(func() { adviseRandom(s.data) })
	if part := start >> checkedShift; part < 64*uint64(len(s.checked)) && !s.isChecked(part) {
		start = part << checkedShift
		end = min(max(end, start+1<<checkedShift), uint64(len(s.data)))
	}
	adviseWanted(s.data, start, end)
}
