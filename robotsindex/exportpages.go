package robotsindex

import (
	"context"
	"errors"

	"github.com/robotsieve/robotsieve/internal/buffers"
	"github.com/robotsieve/robotsieve/internal/extsort"
)

// Visit is a stretch of time in which pages of one origin were read. It is all that is kept of those that say nothing.
type Visit struct {
	// OriginHash is the Hash of the Origin.
	OriginHash  uint64
	First, Last int64
}

// ExportPages gives every stored page to use. The record holds until use returns. With the visits, these build an
// index that gives the same answers about pages.
func (x *Index) ExportPages(ctx context.Context, use func(*PageRecord) error) error {
	x.readers.enter()
	defer x.readers.leave()

	return x.eachEntry(ctx, func(e *entry) error {
		if e.key[0] != pageMark {
			return nil
		}
		for n := range e.len() {
			s := e.slot(n)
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

// ExportVisits gives every visit to use.
func (x *Index) ExportVisits(ctx context.Context, use func(Visit) error) error {
	x.readers.enter()
	defer x.readers.leave()

	for _, l := range x.layers {
		visits := x.visits(l, extsort.All)
		for {
			v, more, err := visits.next()
			if err := errors.Join(err, ctx.Err()); err != nil {
				return err
			}
			if !more {
				break
			}
			if err := use(Visit{OriginHash: v.hash, First: v.first, Last: v.last}); err != nil {
				return err
			}
		}
	}
	return nil
}

var (
	errBadVisit     = errors.New("the visit ends before it starts, or lasts over 97 days")
	errPrunedVisits = errors.New("exported pages know most origins only by a hash, so they cannot be limited " +
		"to a corpus: add this file in a call of its own")
)

// AddVisit takes what ExportVisits gave. It counts as one page read.
func (c *Chunk) AddVisit(v Visit) error {
	if v.Last < v.First || v.Last-v.First > longestVisit {
		return errBadVisit
	}
	if c.intake.filter != nil && c.intake.filter.sites != nil {
		return errPrunedVisits
	}
	if c.intake.surveying {
		return nil
	}

	seen := visit{hash: v.OriginHash, first: v.First, last: v.Last}
	c.countPage(new(seen.staged(seen.hash))) // in the place of a source, the hash becomes part of the sum
	c.putOfPages(seen.hash, new(seen.staged(pagesID(c.intake.source))))
	return nil
}
