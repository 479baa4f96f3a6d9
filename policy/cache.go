package policy

import (
	"sync"
	"sync/atomic"
)

const (
	cacheSlots = 1 << 17
	cacheWays  = 4
)

// A cache holds compiled rules within a bound on memory. Reading it takes no lock.
type cache struct {
	slots [cacheSlots]atomic.Pointer[rules]

	mu          sync.Mutex
	size, limit int
	hand        int
}

func (c *cache) ways(hash [2]uint64) []atomic.Pointer[rules] {
	return c.slots[hash[0]%(cacheSlots/cacheWays)*cacheWays:][:cacheWays]
}

func (c *cache) get(hash [2]uint64) *rules {
	ways := c.ways(hash)
	for i := range ways {
		if r := ways[i].Load(); r != nil && r.hash == hash {
			if !r.used.Load() {
				r.used.Store(true)
			}
			return r
		}
	}
	return nil
}

func (c *cache) put(r *rules) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for c.size > 0 && c.size+r.size > c.limit {
		c.hand = (c.hand + 1) % cacheSlots
		c.evictUnused(&c.slots[c.hand])
	}

	ways := c.ways(r.hash)
	for i := 0; ; i++ {
		if slot := &ways[i%cacheWays]; c.evictUnused(slot) {
			slot.Store(r)
			c.size += r.size
			return
		}
	}
}

// evictUnused gives rules that were used a second chance, and reports whether the slot is free.
func (c *cache) evictUnused(slot *atomic.Pointer[rules]) bool {
	old := slot.Load()
	if old != nil && old.used.Swap(false) {
		return false
	}
	if old != nil {
		slot.Store(nil)
		c.size -= old.size
	}
	return true
}
