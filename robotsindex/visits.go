package robotsindex

import (
	"cmp"
	"context"
	"slices"
	"sort"

	"github.com/robotsieve/robotsieve/internal/extsort"
)

// A visit is a stretch of time in which pages of one origin were fetched, never more than twice PageReach apart. So
// a time is within PageReach of one of those fetches exactly if it is within PageReach of the visit.
type visit struct {
	hash        uint64 // of the origin
	first, last int64
	speaks      bool // one of the pages is stored
}

const (
	visitSize    = 16
	longestVisit = 1<<23 - 1 // seconds, which is 97 days
)

func (v *visit) appendTo(b []byte) []byte {
	word := uint64(v.first)<<24 | uint64(v.last-v.first)<<1
	if v.speaks {
		word |= 1
	}
	return le.AppendUint64(le.AppendUint64(b, v.hash), word)
}

func parseVisit(row []byte) visit {
	word := le.Uint64(row[8:])
	first := int64(word) >> 24
	return visit{
		hash:   le.Uint64(row),
		first:  first,
		last:   first + int64(word>>1&longestVisit),
		speaks: word&1 != 0,
	}
}

// join widens v to take in another visit of its origin, unless they are too far apart.
func (v *visit) join(o visit) bool {
	first := min(v.first, o.first)
	last := max(v.last, o.last)
	gap := max(v.first, o.first) - min(v.last, o.last)
	if gap > 2*PageReach || last-first > longestVisit {
		return false
	}
	v.first = first
	v.last = last
	v.speaks = v.speaks || o.speaks
	return true
}

// staged is the visit on its way through the sort, under its hash.
func (v *visit) staged(source uint64) staged {
	s := staged{kind: kindVisit, time: v.first, place: v.last - v.first, source: source}
	if v.speaks {
		s.status = 1
	}
	return s
}

func (s *staged) visit(hash uint64) visit {
	return visit{hash: hash, first: s.time, last: s.time + s.place, speaks: s.status != 0}
}

// pageStats says what a segment holds of pages, and where its visits are.
type pageStats struct {
	Stored   int64  `json:"stored"`
	Origins  int64  `json:"origins"`
	Oldest   int64  `json:"oldest_unix"`
	Newest   int64  `json:"newest_unix"`
	Visits   int    `json:"visits"`
	VisitsAt uint64 `json:"visits_at"`
}

func (p *pageStats) add(o pageStats) {
	if p.Visits == 0 {
		p.Oldest = o.Oldest
		p.Newest = o.Newest
	} else if o.Visits > 0 {
		p.Oldest = min(p.Oldest, o.Oldest)
		p.Newest = max(p.Newest, o.Newest)
	}
	p.Stored += o.Stored
	p.Origins += o.Origins
	p.Visits += o.Visits
}

// A visitWriter takes visits in order of hash, and joins those that it can.
type visitWriter struct {
	stats  pageStats
	origin []visit // of the last hash
	rows   []byte
}

func (w *visitWriter) add(v visit) {
	if len(w.origin) > 0 && w.origin[0].hash != v.hash {
		w.endOrigin()
	}
	if len(w.origin) > 0 && w.origin[len(w.origin)-1].join(v) {
		return
	}
	w.origin = append(w.origin, v)
}

func (w *visitWriter) endOrigin() {
	slices.SortFunc(w.origin, func(a, b visit) int { return cmp.Compare(a.first, b.first) })
	open := w.origin[0]
	for _, v := range w.origin[1:] {
		if !open.join(v) {
			w.write(open)
			open = v
		}
	}
	w.write(open)
	w.stats.Origins++
	w.origin = w.origin[:0]
}

func (w *visitWriter) write(v visit) {
	w.rows = v.appendTo(w.rows)
	w.stats.add(pageStats{Visits: 1, Oldest: v.first, Newest: v.last})
}

// close writes nothing to a segment without visits.
func (w *visitWriter) close(out *checkedWriter) {
	if len(w.origin) == 0 {
		return
	}
	w.endOrigin()
	w.stats.VisitsAt = uint64(out.offset)
	out.write(w.rows)
}

func (s *segment) visit(n int) (visit, error) {
	row, err := s.read(s.pages.VisitsAt+uint64(n)*visitSize, visitSize)
	if err != nil {
		return visit{}, err
	}
	return parseVisit(row), nil
}

// firstVisit returns the number of the first visit whose hash is not less than the given one. Hashes are spread
// evenly, so the search starts round the place where it should be.
func (s *segment) firstVisit(hash uint64) (n int, err error) {
	reached := func(n int) bool {
		v, failure := s.visit(n)
		err = cmp.Or(err, failure)
		return v.hash >= hash
	}

	count := s.pages.Visits
	guess := int(bucketOf(hash, s.layer.Bits, uint64(count)))
	from := guess
	for step := 64; from > 0 && reached(from-1); step *= 2 {
		from = max(from-step, 0)
	}
	to := guess
	for step := 64; to < count && !reached(to); step *= 2 {
		to = min(to+step, count)
	}

	n = from + sort.Search(to-from, func(i int) bool { return reached(from + i) })
	return n, err
}

// A visitCursor walks the visits of a layer that fall in a range of hashes.
type visitCursor struct {
	index     *Index
	layer     *layer
	keys      extsort.Range
	partition int // the next
	segment   *segment
	n         int
}

func (x *Index) visits(l *layer, keys extsort.Range) visitCursor {
	return visitCursor{index: x, layer: l, keys: keys, partition: l.partition(keys.First)}
}

func (c *visitCursor) next() (v visit, more bool, err error) {
	for c.segment == nil || c.n == c.segment.pages.Visits {
		if c.partition > c.layer.partition(c.keys.Last) {
			return v, false, nil
		}
		if err := c.nextSegment(); err != nil {
			return v, false, err
		}
	}
	v, err = c.segment.visit(c.n)
	c.n++
	return v, err == nil && v.hash <= c.keys.Last, err
}

func (c *visitCursor) nextSegment() (err error) {
	c.segment, err = c.index.segment(c.layer, c.partition)
	if err != nil {
		return err
	}
	own := extsort.Partition(c.partition, c.layer.Bits)
	c.partition++
	c.n, err = c.segment.firstVisit(max(own.First, c.keys.First))
	return err
}

// visitRun gives a layer's visits back as staged records. A visit has no source of its own, so it borrows one.
type visitRun struct {
	index  *Index
	layer  *layer
	source uint64
}

func (r visitRun) Cursor(_ context.Context, keys extsort.Range) (extsort.Cursor, error) {
	return &stagedVisits{visits: r.index.visits(r.layer, keys), source: r.source}, nil
}

type stagedVisits struct {
	visits  visitCursor
	source  uint64
	payload []byte
}

func (c *stagedVisits) Next() (uint64, []byte, error) {
	v, more, err := c.visits.next()
	if !more {
		return 0, nil, err
	}
	s := v.staged(c.source)
	c.payload = s.appendTo(c.payload[:0])
	return v.hash, c.payload, nil
}
