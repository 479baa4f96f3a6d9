package pq

import (
	"fmt"
	"sync/atomic"

	"github.com/parquet-go/parquet-go/format"
)

// Run lengths, shared prefixes and compression let a few bytes stand for any
// amount of data. Each limit is a floor that any file may reach, or a multiple
// of the file's size if that is more.
const (
	// What must be in memory at once.
	heldFloor   = 128 << 20
	heldPerByte = 16
	// What all pages that are read expand to.
	expandedFloor   = 4 << 30
	expandedPerByte = 1000

	rowsFloor   = 1 << 25
	rowsPerByte = 200

	valuesFloor   = 1 << 30
	valuesPerByte = 2000
)

// A limitError is about a file that may well be sound.
type limitError struct {
	what          string
	amount, limit int64
}

func (e *limitError) Error() string {
	return fmt.Sprintf("%s: %d, over the limit of %d for a Parquet file of this size: "+
		"write it again with smaller pages and row groups, or without compression and delta encoding",
		e.what, e.amount, e.limit)
}

// A limiter holds one file to the limits. It is safe for concurrent use.
type limiter struct {
	fileSize int64
	expanded atomic.Int64
}

func (g *limiter) check(what string, amount, floor, perByte int64) error {
	limit := max(floor, perByte*g.fileSize)
	if amount > limit {
		return &limitError{what, amount, limit}
	}
	return nil
}

// hold checks how much memory a column's pages need at once.
func (g *limiter) hold(column string, size int64) error {
	if size <= heldFloor {
		return nil
	}
	what := fmt.Sprintf("the bytes that pages expand to in memory, at column %q", column)
	return g.check(what, size, heldFloor, heldPerByte)
}

// expand counts bytes that will have to be worked through.
func (g *limiter) expand(size int) error {
	return g.check("the bytes that its pages expand to", g.expanded.Add(int64(size)), expandedFloor, expandedPerByte)
}

// checkCounts looks at what the footer declares.
func (g *limiter) checkCounts(f *footer) error {
	if err := g.check("its rows", f.rows, rowsFloor, rowsPerByte); err != nil {
		return err
	}
	var values int64
	for _, group := range f.groups {
		for _, c := range group.chunks {
			values += min(c.values, 1<<60)
			if err := g.check("its values", values, valuesFloor, valuesPerByte); err != nil {
				return err
			}
		}
	}
	return nil
}

// cost is about how much memory a page's contents take, as far as its header tells.
func (p *page) cost(l *leaf) int64 {
	perValue := int64(min(l.maxDef, 1) + min(l.maxRep, 1))
	switch {
	case p.pageType != format.DictionaryPage && p.usesDictionary():
		perValue += 4
	case p.encoding == format.DeltaLengthByteArray || p.encoding == format.DeltaByteArray:
		perValue += 24
	case p.encoding == format.DeltaBinaryPacked:
		perValue += 16
	case l.width == 0:
		perValue += 4
	case l.width == 1 || p.pageType == format.DictionaryPage:
		perValue++
	}
	return int64(p.size) + perValue*int64(p.count)
}

// cost is that of the chunk's pages and dictionary.
func (c *chunk) cost() int64 {
	total := c.grown
	if c.dictionary != nil {
		total += c.dictionary.cost(c.leaf)
	}
	for _, p := range c.pages {
		total += p.cost(c.leaf)
	}
	return total
}

// largePage is the cost past which a page is too dear to decode anew for each batch that shares it.
const largePage = 8 << 20

func (p *page) mustStay(l *leaf) bool { return p.shared && p.cost(l) > largePage }

// stayingCost is that of the pages which stay decoded even if the chunk is detached.
func (c *chunk) stayingCost() (total int64) {
	if c.dictionary != nil && c.dictionary.mustStay(c.leaf) {
		total += c.dictionary.cost(c.leaf)
	}
	for _, p := range c.pages {
		if p.mustStay(c.leaf) {
			total += p.cost(c.leaf)
		}
	}
	return total
}

// detached returns a copy whose pages are decoded apart from the chunk's, so
// that their contents can be let go as soon as they have been used.
func (c *chunk) detached() *chunk {
	detach := func(p *page) *page {
		if p == nil || p.mustStay(c.leaf) {
			return p
		}
		return &page{storedPage: p.storedPage}
	}
	other := *c
	other.grown = 0
	other.dictionary = detach(c.dictionary)
	other.pages = make([]*page, len(c.pages))
	for i, p := range c.pages {
		other.pages[i] = detach(p)
	}
	return &other
}
