package pq

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"

	"github.com/parquet-go/parquet-go/format"

	"github.com/robotsieve/robotsieve/internal/buffers"
	"github.com/robotsieve/robotsieve/internal/storage"
)

// A chunk is the pages of one column that hold the rows [from, to) of a row group.
type chunk struct {
	*leaf
	*chunkInfo
	from, to   int64
	dictionary *page
	pages      []*page
	grown      int64 // bytes that decoding has taken beyond what the headers told

	// A chunk that covers its row group comes as stored bytes, and is taken
	// apart only as far as needed. Any other comes from a pageStream, located.
	stored  []byte
	located bool
}

// split checks the headers of a stored chunk, and cuts it into pages.
func (c *chunk) split() error {
	if c.stored == nil || c.pages != nil {
		return nil
	}
	s := pageStream{chunk: *c, window: c.stored}
	for s.seen < c.values {
		p, err := s.nextPage(context.Background())
		if err != nil {
			return err
		}
		c.pages = append(c.pages, p)
	}
	// Whatever follows the last page is no part of a copy.
	c.dictionary, c.stored = s.dictionary, c.stored[:len(c.stored)-len(s.window)]
	if err := s.checkEnd(context.Background()); err != nil {
		return err
	}
	return c.guard.hold(c.name, c.cost())
}

// locate finds the rows of each page.
func (c *chunk) locate(arena *buffers.Arena) error {
	if err := c.split(); err != nil || c.located {
		return err
	}
	var row int64
	for _, p := range c.pages {
		if err := c.locatePage(p, row, arena); err != nil {
			return err
		}
		row = p.endRow
	}
	c.located = true
	return c.checkRows(row, c.to)
}

func (c *chunk) checkRows(found, expected int64) error {
	if found != expected {
		return corrupt("column %q has %d rows in a row group of %d", c.name, found, expected)
	}
	return nil
}

// locatePage is given the number of rows that began before the page.
func (c *chunk) locatePage(p *page, begun int64, arena *buffers.Arena) error {
	p.firstRow, p.endRow = begun, begun+int64(p.count)
	if c.maxRep == 0 {
		return nil
	}
	decoded := p
	if arena == nil && p.cost(c.leaf) > heldPerByte*int64(len(p.raw)) {
		// Nothing bounds how many such pages wait for their batch.
		arena = new(buffers.Arena)
		defer arena.Release()
		decoded = &page{storedPage: p.storedPage}
	}
	if err := decoded.decode(c, arena); err != nil {
		return err
	}
	p.endRow = begun + int64(bytes.Count(decoded.rep, []byte{0}))
	if decoded.rep[0] != 0 {
		p.firstRow-- // a list goes on from the page before
	}
	if p.firstRow < 0 {
		return corrupt("column %q starts in the middle of a row", c.name)
	}
	return nil
}

// decode makes the contents of a page, and of the dictionary if it needs that, ready.
func (c *chunk) decode(p *page, arena *buffers.Arena) error {
	if err := c.decodeIndices(p, arena); err != nil || p.indices == nil {
		return err
	}
	return c.dictionary.decode(c, arena)
}

// decodeIndices is decode without the dictionary, which may be the larger part by far.
func (c *chunk) decodeIndices(p *page, arena *buffers.Arena) error {
	if err := p.decode(c, arena); err != nil || p.indices == nil {
		return err
	}
	if c.dictionary == nil || int(p.highest) >= c.dictionary.count {
		return corrupt("column %q refers to a value that its dictionary lacks", c.name)
	}
	return nil
}

// clip returns the part of a decoded page that has the chunk's rows, without its
// stored bytes. A page of lists comes back whole.
func (c *chunk) clip(p *page) *page {
	if c.maxRep > 0 || c.from <= p.firstRow && p.endRow <= c.to {
		return p
	}
	part := &page{contents: p.contents}
	part.encoding = p.encoding
	part.firstRow, part.endRow = max(p.firstRow, c.from), min(p.endRow, c.to)
	from, to := int(part.firstRow-p.firstRow), int(part.endRow-p.firstRow)
	part.count = to - from
	if p.def != nil {
		part.def = p.def[from:to]
		from = bytes.Count(p.def[:from], []byte{c.maxDef})
		to = from + bytes.Count(part.def, []byte{c.maxDef})
	}
	part.present = to - from
	switch {
	case p.indices != nil:
		part.indices = p.indices[from:to]
	case c.width > 0:
		part.plain = p.span(from, to, c.width)
	default:
		part.starts = p.starts[from : to+1]
	}
	return part
}

// A pageStream reads a column's pages one after the other, so that a large row
// group can be cut into parts.
type pageStream struct {
	chunk  // to is the row group's end, and pages those that the next part needs too
	file   storage.Info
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

// A block is bytes read from the file. It is used again once the stream and all
// its pages have let go. One with a shared page is left to the garbage collector.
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

// release ends the use of a part from a pageStream.
func (c *chunk) release() {
	for _, p := range c.pages {
		if !p.shared {
			p.block.release()
		}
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
		if err := readAt(ctx, s.file, grown[kept:], s.offset+s.size-s.unread); err != nil {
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
			return nil, corrupt("column %q, after %d of %d values: %v", s.name, s.seen, s.values, err)
		}
		if err != nil {
			return nil, err
		}
		if err := cmp.Or(s.guard.hold(s.name, p.cost(s.leaf)), s.guard.expand(p.size)); err != nil {
			return nil, err
		}
		p.block = s.block.hold()
		switch {
		case p.kind == format.DictionaryPage && (s.dictionary != nil || s.seen > 0):
			return nil, corrupt("column %q has a dictionary out of place", s.name)
		case p.kind == format.DictionaryPage:
			p.shared, s.dictionary = s.stored == nil, p
		case int64(p.count) > s.values-s.seen:
			return nil, s.tooManyValues()
		case p.count > 0:
			s.seen += int64(p.count)
			return p, nil
		}
	}
}

func (s *pageStream) tooManyValues() error {
	return corrupt("column %q has more values than the %d that the footer gives", s.name, s.values)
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
		if p.kind != format.DictionaryPage && p.count > 0 {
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
	for s.seen < s.values && (s.begun < to || s.begun == to && s.maxRep > 0) {
		p, err := s.nextPage(ctx)
		if err == nil {
			err = s.locatePage(p, s.begun, nil)
		}
		if err != nil {
			return nil, err
		}
		if toPageEnd && s.maxRep == 0 && p.endRow > to && p.endRow-to <= to-s.from {
			to = p.endRow
		}
		// Large values may lie together, where the average that gave to is no guide.
		size += p.size
		if toPageEnd && s.maxRep == 0 && size > maxPartSize {
			to = min(to, p.endRow)
		}
		s.pages, s.begun, p.shared = append(s.pages, p), p.endRow, p.endRow > to
	}
	if s.seen == s.values || s.begun > s.to {
		if err := s.checkRows(s.begun, s.to); err != nil {
			return nil, err
		}
	}
	if to == s.to {
		if err := s.checkEnd(ctx); err != nil {
			return nil, err
		}
		s.block.release()
	}
	part := s.chunk
	part.to, part.located = to, true
	s.from, s.pages = to, slices.DeleteFunc(slices.Clone(s.pages), func(p *page) bool { return p.endRow <= to })
	s.grown = 0
	return &part, part.guard.hold(part.name, part.cost())
}
