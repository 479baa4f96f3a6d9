package origincache

import (
	"sync/atomic"

	"github.com/robotsieve/robotsieve/internal/buffers"
	"github.com/robotsieve/robotsieve/internal/prefetch"
)

const (
	// maxProbes bounds a search, even among keys that were made to collide. A key past it is not entered.
	maxProbes = 64
	// maxCells leaves a cell at least two bits of the hash.
	maxCells = 1 << 30
)

// A hashIndex leads from a hash to the ids of the items that may have it. It takes no lock, and never forgets.
// Its length is a power of two. A cell is an id from 1 to one less than that length,
// below some bits of the hash.
type hashIndex []atomic.Uint32

// newHashIndex has at least so many cells.
func newHashIndex(cells int) hashIndex {
	size := 1
	for size < min(cells, maxCells) {
		size *= 2
	}
	return buffers.Zeros[atomic.Uint32](size)
}

func (x hashIndex) idMask() uint32 { return uint32(len(x) - 1) }

func (x hashIndex) cell(hash uint64, probe int) *atomic.Uint32 {
	return &x[(hash+uint64(probe))&uint64(len(x)-1)]
}

func (x hashIndex) tagOf(hash uint64) uint32 { return uint32(hash>>32) &^ x.idMask() }

// search returns the first likely id from a probe on, or 0, and the probe at which to go on.
func (x hashIndex) search(hash uint64, probe int) (id uint32, next int) {
	tag := x.tagOf(hash)
	for ; probe < maxProbes; probe++ {
		cell := x.cell(hash, probe).Load()
		if cell&^x.idMask() == tag || cell == 0 {
			return cell & x.idMask(), probe + 1
		}
	}
	return 0, maxProbes
}

// publish shows a finished item to other goroutines, and returns its id. If another goroutine was first with the
// same item, it returns that one's id instead. It returns 0 if there is no room.
func (x hashIndex) publish(hash uint64, id uint32, isSame func(other uint32) bool) uint32 {
	if id > x.idMask() {
		return 0
	}

	tag := x.tagOf(hash)
	for probe := range maxProbes {
		cell := x.cell(hash, probe)
		if cell.Load() == 0 && cell.CompareAndSwap(0, tag|id) {
			return id
		}
		taken := cell.Load()
		if taken&^x.idMask() == tag && isSame(taken&x.idMask()) {
			return taken & x.idMask()
		}
	}
	return 0
}

// resized returns an index of at least so many cells with the same items. Nothing may be published meanwhile.
func resized[T any](x hashIndex, cells int, itemOf func(id uint32) *T, hashOf func(*T) uint64) hashIndex {
	larger := newHashIndex(cells)
	var lines prefetch.List
	var ids [stride]uint32
	for start := 0; start < len(x); start += stride {
		n := 0
		for i := start; i < min(start+stride, len(x)); i++ {
			ids[n] = x[i].Load() & x.idMask()
			n += count(ids[n] != 0)
		}
		for _, id := range ids[:n] {
			prefetch.Add(&lines, itemOf(id))
		}
		lines.Flush()
		for _, id := range ids[:n] {
			larger.publish(hashOf(itemOf(id)), id, func(uint32) bool { return false })
		}
	}
	return larger
}

// spread is 2⁶⁴ over the golden ratio. A product with it has good high bits.
const spread = 0x9e3779b97f4a7c15
