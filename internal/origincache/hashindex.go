package origincache

import (
	"sync/atomic"

	"github.com/robotsieve/robotsieve/internal/buffers"
)

const (
	// A cell of a hashIndex is an id that is not 0, below some bits of the hash.
	idBits = 24
	idMask = 1<<idBits - 1
	// maxProbes bounds a search, even among keys that were made to collide. A key past it is not entered.
	maxProbes = 64
)

// A hashIndex leads from a hash to the ids of the items that may have it. It takes no lock, and never forgets.
type hashIndex []atomic.Uint32

// newHashIndex has at least so many cells.
func newHashIndex(cells int) hashIndex {
	size := 1
	for size < cells {
		size *= 2
	}
	return buffers.Zeros[atomic.Uint32](size)
}

func (x hashIndex) cell(hash uint64, probe int) *atomic.Uint32 {
	return &x[(hash+uint64(probe))&uint64(len(x)-1)]
}

func tagOf(hash uint64) uint32 { return uint32(hash>>32) &^ idMask }

// search returns the first likely id from a probe on, or 0, and the probe at which to go on.
func (x hashIndex) search(hash uint64, probe int) (id uint32, next int) {
	for ; probe < maxProbes; probe++ {
		cell := x.cell(hash, probe).Load()
		if cell&^idMask == tagOf(hash) || cell == 0 {
			return cell & idMask, probe + 1
		}
	}
	return 0, maxProbes
}

// publish shows a finished item to other goroutines, and returns its id. If another goroutine was first with the
// same item, it returns that one's id instead. It returns 0 if there is no room.
func (x hashIndex) publish(hash uint64, id uint32, isSame func(other uint32) bool) uint32 {
	for probe := range maxProbes {
		cell := x.cell(hash, probe)
		if cell.Load() == 0 && cell.CompareAndSwap(0, tagOf(hash)|id) {
			return id
		}
		taken := cell.Load()
		if taken&^idMask == tagOf(hash) && isSame(taken&idMask) {
			return taken & idMask
		}
	}
	return 0
}

// spread is 2⁶⁴ over the golden ratio. A product with it has good high bits.
const spread = 0x9e3779b97f4a7c15
