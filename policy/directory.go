package policy

import (
	"sync/atomic"

	"github.com/robotsieve/robotsieve/internal/buffers"
)

const (
	// An entry of a directory is a number that is not 0, below some bits of the hash.
	numberBits = 24
	numberMask = 1<<numberBits - 1
	// maxProbes bounds a search, even among keys that were made to collide. A key past it is not entered.
	maxProbes = 64
)

// A directory leads from a hash to the numbers of the items that may have it. It takes no lock, and never forgets.
type directory []atomic.Uint32

// newDirectory has at least so many entries.
func newDirectory(entries int) directory {
	size := 1
	for size < entries {
		size *= 2
	}
	return buffers.Zeros[atomic.Uint32](size)
}

func (d directory) entry(hash uint64, probe int) *atomic.Uint32 {
	return &d[(hash+uint64(probe))&uint64(len(d)-1)]
}

func tagOf(hash uint64) uint32 { return uint32(hash>>32) &^ numberMask }

// search returns the first likely number from a probe on, or 0, and the probe at which to go on.
func (d directory) search(hash uint64, probe int) (number uint32, next int) {
	for ; probe < maxProbes; probe++ {
		entry := d.entry(hash, probe).Load()
		if entry&^numberMask == tagOf(hash) || entry == 0 {
			return entry & numberMask, probe + 1
		}
	}
	return 0, maxProbes
}

// publish shows a finished item to other goroutines, and returns its number. If another goroutine was first with the
// same item, it returns that one's number instead. It returns 0 if there is no room.
func (d directory) publish(hash uint64, number uint32, isSame func(other uint32) bool) uint32 {
	for probe := range maxProbes {
		entry := d.entry(hash, probe)
		if entry.Load() == 0 && entry.CompareAndSwap(0, tagOf(hash)|number) {
			return number
		}
		taken := entry.Load()
		if taken&^numberMask == tagOf(hash) && isSame(taken&numberMask) {
			return taken & numberMask
		}
	}
	return 0
}
