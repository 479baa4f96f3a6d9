package pq

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync/atomic"

	"github.com/parquet-go/parquet-go/format"

	"github.com/robotsieve/robotsieve/internal/buffers"
	"github.com/robotsieve/robotsieve/internal/format/table"
)

// A pageStream reads a column's pages one after the other, so that a large row
// group can be cut into parts.
type pageStream struct {
	chunk  chunk // to is the row group's end, and pages those that the next part needs too
	source table.Source
	window []byte // what is left of block
	block  *block
	unread int64 // bytes of the chunk after the window
	seen   int64 // values
	begun  int64 // rows
}

const (
	windowSize = 4 << 20
	// maxPartSize is the uncompressed size at which the leading column ends a part early.
	maxPartSize = 48 << 20
)

// A block is bytes read from the file. It is used again once all have let go: the stream, which holds it for
// its window and for each page that it still has, and the parts, which hold it for each of their pages.
type block struct {
	data  []byte
	users atomic.Int32
}

func (b *block) hold() *block {
	if b != nil {
		b.users.Add(1)
	}
	return b
}

func (b *block) release() {
	if b != nil && b.users.Add(-1) == 0 {
		buffers.Put(b.data)
	}
}

// hold keeps the stored bytes of a part from a pageStream, until release.
func (c *chunk) hold() {
	if c.dictionary != nil {
		c.dictionary.block.hold()
	}
	for _, p := range c.pages {
		p.block.hold()
	}
}

func (c *chunk) release() {
	if c.dictionary != nil {
		c.dictionary.block.release()
	}
	for _, p := range c.pages {
		p.block.release()
	}
}

// errNoPage means that the rest of a chunk does not start with a page.
var errNoPage = errors.New("no page")

// readPage returns the next page of any kind.
func (s *pageStream) readPage(ctx context.Context) (*page, error) {
	for {
		p, needed, err := parsePage(s.window)
		if err == nil {
			s.window = s.window[needed:]
			return p, nil
		}
		if !errors.Is(err, errThriftShort) || s.unread == 0 {
			return nil, fmt.Errorf("%w: %w", errNoPage, err)
		}

		more := min(int64(max(needed, 2*len(s.window), windowSize)-len(s.window)), s.unread)
		grown := buffers.Get(len(s.window) + int(more))
		kept := copy(grown, s.window)
		if err := readAt(ctx, s.source, grown[kept:], s.chunk.info.offset+s.chunk.info.size-s.unread); err != nil {
			return nil, err
		}
		s.block.release()
		s.block = (&block{data: grown}).hold()
		s.window = grown
		s.unread -= more
	}
}

// nextPage returns the next data page that has values.
func (s *pageStream) nextPage(ctx context.Context) (*page, error) {
	for {
		p, err := s.readPage(ctx)
		if errors.Is(err, errNoPage) {
			return nil, corrupt("column %q, after %d of %d values: %v",
				s.chunk.leaf.name, s.seen, s.chunk.info.values, err)
		}
		if err != nil {
			return nil, err
		}
		l := s.chunk.leaf
		if err := cmp.Or(l.limiter.hold(l.name, p.cost(l)), l.limiter.expand(p.size)); err != nil {
			return nil, err
		}
		p.block = s.block.hold()
		switch {
		case p.pageType == format.DictionaryPage && (s.chunk.dictionary != nil || s.seen > 0):
			return nil, corrupt("column %q has a dictionary out of place", s.chunk.leaf.name)
		case p.pageType == format.DictionaryPage:
			p.shared = s.chunk.stored == nil
			s.chunk.dictionary = p
		case int64(p.count) > s.chunk.info.values-s.seen:
			return nil, s.tooManyValues()
		case p.count > 0:
			s.seen += int64(p.count)
			return p, nil
		}
	}
}

func (s *pageStream) tooManyValues() error {
	return corrupt("column %q has more values than the %d that the footer gives",
		s.chunk.leaf.name, s.chunk.info.values)
}

// checkEnd looks for values that the footer does not count. Other bytes may follow the last page.
func (s *pageStream) checkEnd(ctx context.Context) error {
	for len(s.window) > 0 || s.unread > 0 {
		p, err := s.readPage(ctx)
		if errors.Is(err, errNoPage) {
			return nil
		}
		if err != nil {
			return err
		}
		if p.pageType != format.DictionaryPage && p.count > 0 {
			return s.tooManyValues()
		}
	}
	return nil
}

// take returns the pages of the rows from the end of the last part up to row to.
// With toPageEnd it goes a little further, if that saves cutting a page in two.
func (s *pageStream) take(ctx context.Context, to int64, toPageEnd bool) (*chunk, error) {
	size := 0
	// A list is known to be whole only once the next row has begun.
	for s.seen < s.chunk.info.values && (s.begun < to || s.begun == to && s.chunk.leaf.maxRep > 0) {
		p, err := s.nextPage(ctx)
		if err != nil {
			return nil, err
		}
		if err := s.chunk.locatePage(p, s.begun, nil); err != nil {
			return nil, err
		}

		if toPageEnd && s.chunk.leaf.maxRep == 0 && p.endRow > to && p.endRow-to <= to-s.chunk.from {
			to = p.endRow
		}
		// Large values may lie together, where the average that gave to is no guide.
		size += p.size
		if toPageEnd && s.chunk.leaf.maxRep == 0 && size > maxPartSize {
			to = min(to, p.endRow)
		}
		s.chunk.pages = append(s.chunk.pages, p)
		s.begun = p.endRow
		p.shared = p.endRow > to
	}

	if s.seen == s.chunk.info.values || s.begun > s.chunk.to {
		if err := s.chunk.checkRows(s.begun, s.chunk.to); err != nil {
			return nil, err
		}
	}
	if to == s.chunk.to {
		if err := s.checkEnd(ctx); err != nil {
			return nil, err
		}
	}

	part := s.chunk
	part.to = to
	part.located = true
	part.hold()

	s.advance(to)
	return &part, part.leaf.limiter.hold(part.leaf.name, part.cost())
}

// advance lets go of all that the rows from to on do not need.
func (s *pageStream) advance(to int64) {
	s.chunk.from = to
	s.chunk.grown = 0
	if to == s.chunk.to {
		s.chunk.release()
		s.block.release()
		return
	}

	var needed []*page
	for _, p := range s.chunk.pages {
		if p.endRow > to {
			needed = append(needed, p)
		} else {
			p.block.release()
		}
	}
	s.chunk.pages = needed
}
