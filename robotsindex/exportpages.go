package robotsindex

import (
	"context"
	"errors"

	"github.com/robotsieve/robotsieve/internal/buffers"
	"github.com/robotsieve/robotsieve/internal/extsort"
)

// SilentPage is all that is kept of a fetch of a page that says nothing.
type SilentPage struct {
	// URLHash and URLCheck are 64 and 23 bits of the hash of its URL.
	URLHash  uint64
	URLCheck uint32
	Time     int64 // seconds since 1970
}

// ExportPages gives use every fetch of a page that says something. The record holds until use returns. With the
// silent ones, these build an index that gives the same answers about pages.
func (x *Index) ExportPages(ctx context.Context, use func(*PageRecord) error) error {
	x.readers.enter()
	defer x.readers.leave()

	return x.eachEntry(ctx, func(e *entry) error {
		if e.key[0] != pagePrefix {
			return nil
		}
		for n := range e.len() {
			s := e.fetch(n)
			says, _, err := e.segment.pair(s.item)
			if err != nil {
				return err
			}
			if err := use(&PageRecord{URL: e.key[1:], Time: s.time(), Says: buffers.Bytes(says)}); err != nil {
				return err
			}
		}
		return nil
	})
}

// ExportSilentPages gives use every fetch of a page that says nothing.
func (x *Index) ExportSilentPages(ctx context.Context, use func(SilentPage) error) error {
	x.readers.enter()
	defer x.readers.leave()

	for _, l := range x.layers {
		silent := x.silentPages(l, extsort.All)
		for {
			row, more, err := silent.next()
			if err := errors.Join(err, ctx.Err()); err != nil {
				return err
			}
			if !more {
				break
			}
			if err := use(SilentPage{URLHash: row.hash, URLCheck: row.url().low, Time: row.time()}); err != nil {
				return err
			}
		}
	}
	return nil
}

var (
	errBadCheck     = errors.New("the check of the page's URL has over 23 bits")
	errPrunedSilent = errors.New("exported pages know most URLs only by a hash, so they cannot be limited " +
		"to a corpus: add this file in a call of its own")
)

// AddSilentPage takes what ExportSilentPages gave.
func (c *Chunk) AddSilentPage(p SilentPage) error {
	if p.URLCheck>>pageLowBits != 0 {
		return errBadCheck
	}
	if c.writer.filter != nil && c.writer.filter.sites != nil {
		return errPrunedSilent
	}
	if !c.writer.surveying {
		c.addSilent(pageHash{high: p.URLHash, low: p.URLCheck}, p.Time)
	}
	return nil
}

// A silentCursor walks the silent fetches of a layer that fall in a range of hashes.
type silentCursor struct {
	index     *Index
	layer     *layer
	keys      extsort.Range
	partition int // the next
	rest      pageRows
}

func (x *Index) silentPages(l *layer, keys extsort.Range) *silentCursor {
	return &silentCursor{index: x, layer: l, keys: keys, partition: l.partition(keys.First)}
}

func (c *silentCursor) next() (row pageRow, more bool, err error) {
	defer c.index.endRead(beginRead(), &err)
	for {
		for len(c.rest) == 0 {
			if c.partition > c.layer.partition(c.keys.Last) {
				return row, false, nil
			}
			if err := c.nextSegment(); err != nil {
				return row, false, err
			}
		}

		row = c.rest.at(0)
		c.rest = c.rest[rowSize:]
		if !row.hasDirectives() && c.keys.First <= row.hash && row.hash <= c.keys.Last {
			return row, true, nil
		}
	}
}

func (c *silentCursor) nextSegment() error {
	s, err := c.index.segment(c.layer, c.partition)
	if err != nil {
		return err
	}
	own := extsort.Partition(c.partition, c.layer.Bits)
	c.partition++
	c.rest, err = s.pageBuckets(max(own.First, c.keys.First), min(own.Last, c.keys.Last))
	return err
}

// silentRun gives the silent fetches of a layer back as staged records. They keep no source, so they borrow one.
type silentRun struct {
	index  *Index
	layer  *layer
	source uint64
}

func (r silentRun) Cursor(_ context.Context, keys extsort.Range) (extsort.Cursor, error) {
	return &stagedSilentCursor{rows: r.index.silentPages(r.layer, keys), source: r.source}, nil
}

type stagedSilentCursor struct {
	rows    *silentCursor
	source  uint64
	payload []byte
}

func (c *stagedSilentCursor) Next() (uint64, []byte, error) {
	row, more, err := c.rows.next()
	if !more {
		return 0, nil, err
	}
	s := stagedSilent(row.url(), row.time(), c.source)
	c.payload = s.appendTo(c.payload[:0])
	return row.hash, c.payload, nil
}
