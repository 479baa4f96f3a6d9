package pq

import (
	"bytes"
	"context"

	"github.com/robotsieve/robotsieve/internal/buffers"
)

// A chunk is the pages of one column that hold the rows [from, to) of a row group.
type chunk struct {
	leaf       *leaf
	info       *chunkInfo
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
	for s.seen < c.info.values {
		p, err := s.nextPage(context.Background())
		if err != nil {
			return err
		}
		c.pages = append(c.pages, p)
	}
	// Whatever follows the last page is no part of a copy.
	c.dictionary = s.chunk.dictionary
	c.stored = c.stored[:len(c.stored)-len(s.window)]
	if err := s.checkEnd(context.Background()); err != nil {
		return err
	}
	return c.leaf.limiter.hold(c.leaf.name, c.cost())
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
		return corrupt("column %q has %d rows in a row group of %d", c.leaf.name, found, expected)
	}
	return nil
}

// locatePage is given the number of rows that began before the page.
func (c *chunk) locatePage(p *page, begun int64, arena *buffers.Arena) error {
	p.firstRow = begun
	p.endRow = begun + int64(p.count)
	if c.leaf.maxRep == 0 {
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
		return corrupt("column %q starts in the middle of a row", c.leaf.name)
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
		return corrupt("column %q refers to a value that its dictionary lacks", c.leaf.name)
	}
	return nil
}

// clip returns the part of a decoded page that has the chunk's rows, without its
// stored bytes. A page of lists comes back whole.
func (c *chunk) clip(p *page) *page {
	if c.leaf.maxRep > 0 || c.from <= p.firstRow && p.endRow <= c.to {
		return p
	}
	part := &page{contents: p.contents}
	part.encoding = p.encoding
	part.firstRow = max(p.firstRow, c.from)
	part.endRow = min(p.endRow, c.to)
	from := int(part.firstRow - p.firstRow)
	to := int(part.endRow - p.firstRow)
	part.count = to - from
	if p.def != nil {
		part.def = p.def[from:to]
		from = bytes.Count(p.def[:from], []byte{c.leaf.maxDef})
		to = from + bytes.Count(part.def, []byte{c.leaf.maxDef})
	}
	part.present = to - from
	switch {
	case p.indices != nil:
		part.indices = p.indices[from:to]
	case c.leaf.width > 0:
		part.plain = p.valueRange(from, to, c.leaf.width)
		part.plainAt += from * c.leaf.width
	default:
		part.starts = p.starts[from : to+1]
	}
	return part
}
