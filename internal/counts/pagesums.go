package counts

import (
	"encoding/binary"
	"iter"
	"math/bits"
	"sync"

	"github.com/robotsieve/robotsieve/internal/batch"
)

// pageSums is the figures of one page of ids, by their places in it. The zero value is empty.
type pageSums struct {
	sums [batch.PageSize]figures
	seen [batch.PageSize / 64]uint64 // a bit for each place that was added to
}

// emptySums holds only empty ones.
var emptySums = sync.Pool{New: func() any { return new(pageSums) }}

// at returns the figures to add to.
func (p *pageSums) at(place uint16) *figures {
	place %= batch.PageSize
	p.seen[place/64] |= 1 << (place % 64)
	return &p.sums[place]
}

// addRecords takes what appendPlaced made.
func (p *pageSums) addRecords(records []byte) {
	for len(records) > 0 {
		records = p.at(binary.LittleEndian.Uint16(records)).addEncoded(records[2:])
	}
}

// takeAll yields the places that were added to, in order, and empties each.
func (p *pageSums) takeAll() iter.Seq2[int, *figures] {
	return func(yield func(int, *figures) bool) {
		for word := range p.seen {
			for ; p.seen[word] != 0; p.seen[word] &= p.seen[word] - 1 {
				place := 64*word + bits.TrailingZeros64(p.seen[word])
				if !yield(place, &p.sums[place]) {
					return
				}
				p.sums[place] = figures{}
			}
		}
	}
}
