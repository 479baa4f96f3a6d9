package robotsindex

import (
	"cmp"
	"slices"

	"github.com/zeebo/xxh3"
)

// A pageHash stands for a page's URL: the top 64 bits of its key's XXH3-128, and 23 bits more.
type pageHash struct {
	high uint64
	low  uint32
}

const pageLowBits = 23

func hashOfPage(key string) pageHash {
	sum := xxh3.HashString128(key)
	return pageHash{high: sum.Hi, low: uint32(sum.Lo >> (64 - pageLowBits))}
}

// A pageRow is one fetch of a page. In the order of hash and word, rows are in that of URL and time, and of those in
// one second the ones that say something come last.
type pageRow struct{ hash, word uint64 }

const (
	// The times in a word count from the earliest that 40 bits can hold.
	earliestPage = -1 << 39
	latestPage   = 1<<39 - 1
	// pagesPerBucket makes the directory one byte for each row, and a bucket about one cache line.
	pagesPerBucket = 4
)

func newPageRow(url pageHash, time int64, hasDirectives bool) pageRow {
	row := pageRow{hash: url.high, word: uint64(url.low)<<(64-pageLowBits) | uint64(time-earliestPage)<<1}
	if hasDirectives {
		row.word |= 1
	}
	return row
}

func (r pageRow) url() pageHash       { return pageHash{r.hash, uint32(r.word >> (64 - pageLowBits))} }
func (r pageRow) time() int64         { return int64(r.word<<pageLowBits>>(pageLowBits+1)) + earliestPage }
func (r pageRow) hasDirectives() bool { return r.word&1 != 0 }

func (r pageRow) compare(o pageRow) int {
	return cmp.Or(cmp.Compare(r.hash, o.hash), cmp.Compare(r.word, o.word))
}

// stagedSilent is a silent fetch on its way through the sort, under the high part of its hash.
func stagedSilent(url pageHash, time int64, source uint64) staged {
	return staged{typ: typeSilent, time: time, source: source, place: int64(url.low)}
}

// pageStats says what a segment holds of pages, and where its rows are.
type pageStats struct {
	Stored int64  `json:"stored"`
	Oldest int64  `json:"oldest_unix"`
	Newest int64  `json:"newest_unix"`
	Rows   int64  `json:"rows,omitempty"`
	RowsAt uint64 `json:"rows_at,omitempty"`
}

func (p *pageStats) hasTimes() bool { return p.Rows > 0 || p.Newest != 0 }

func (p *pageStats) add(o pageStats) {
	if !p.hasTimes() {
		p.Oldest = o.Oldest
		p.Newest = o.Newest
	} else if o.hasTimes() {
		p.Oldest = min(p.Oldest, o.Oldest)
		p.Newest = max(p.Newest, o.Newest)
	}
	p.Stored += o.Stored
	p.Rows += o.Rows
}

func (p *pageStats) buckets() uint64 { return uint64(p.Rows)/pagesPerBucket + 1 }

// A pageWriter gathers the rows of a segment, in order of hash.
type pageWriter struct {
	stats pageStats
	rows  []pageRow
}

// add takes a record of typePage or typeSilent.
func (w *pageWriter) add(hash uint64, r *staged) {
	one := pageStats{Rows: 1, Oldest: r.time, Newest: r.time}
	url := pageHash{high: hash, low: uint32(r.place)}
	if r.typ == typePage {
		one.Stored = 1
		url = hashOfPage(r.key)
	}
	w.stats.add(one)
	w.rows = append(w.rows, newPageRow(url, r.time, r.typ == typePage))
}

// close writes nothing to a segment without pages.
func (w *pageWriter) close(out *checkedWriter, partitionBits int) {
	if len(w.rows) == 0 {
		return
	}
	slices.SortFunc(w.rows, pageRow.compare)
	buckets := w.stats.buckets()
	data := make([]byte, 0, rowSize*len(w.rows)+4*int(buckets+1))
	for _, row := range w.rows {
		data = le.AppendUint64(le.AppendUint64(data, row.hash), row.word)
	}

	next := 0
	for bucket := range buckets + 1 {
		for next < len(w.rows) && bucketOf(w.rows[next].hash, partitionBits, buckets) < bucket {
			next++
		}
		data = le.AppendUint32(data, uint32(next))
	}
	w.stats.RowsAt = uint64(out.offset)
	out.write(data)
}

// pageRows is some rows of a segment, checked.
type pageRows []byte

func (p pageRows) len() int { return len(p) / rowSize }

func (p pageRows) at(n int) pageRow {
	row := p[n*rowSize:][:rowSize]
	return pageRow{hash: le.Uint64(row), word: le.Uint64(row[8:])}
}

// upTo counts the rows that come before the fetches of a URL after a time.
func (p pageRows) upTo(url pageHash, time int64) int {
	last := newPageRow(url, time, true)
	lo := 0
	hi := p.len()
	for lo < hi {
		mid := int(uint(lo+hi) >> 1)
		row := p.at(mid)
		if row.hash < last.hash || row.hash == last.hash && row.word <= last.word {
			lo = mid + 1
		} else {
			hi = mid
		}
	}
	return lo
}

func (s *segment) pageDirectoryAt(hash uint64) uint64 {
	directory := s.pages.RowsAt + uint64(s.pages.Rows)*rowSize
	return directory + 4*bucketOf(hash, s.layer.Bits, s.pages.buckets())
}

// pageBuckets returns the rows of the buckets that hold a range of the segment's hashes.
func (s *segment) pageBuckets(first, last uint64) (pageRows, error) {
	if s.pages.Rows == 0 {
		return nil, nil
	}
	from := s.pageDirectoryAt(first)
	bounds, err := s.read(from, s.pageDirectoryAt(last)-from+8)
	if err != nil {
		return nil, err
	}

	start := uint64(le.Uint32(bounds))
	end := uint64(le.Uint32(bounds[len(bounds)-4:]))
	return s.read(s.pages.RowsAt+start*rowSize, (end-start)*rowSize)
}
