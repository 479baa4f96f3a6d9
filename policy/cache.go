package policy

import (
	"math/bits"
	"sync"
	"sync/atomic"

	"github.com/robotsieve/robotsieve/internal/prefetch"
)

const (
	cacheBuckets = 1 << 17
	cacheWays    = 7
)

// A cache holds compiled rules within a bound on memory. Reading it takes no lock.
type cache struct {
	buckets [cacheBuckets]bucket

	mu          sync.Mutex
	size, limit int
	hand        int
}

// A bucket fills one cache line.
type bucket struct {
	// tags has a byte of each way's hash, so that a lookup seldom follows the pointer of other rules.
	tags atomic.Uint64
	ways [cacheWays]atomic.Pointer[rules]
}

func (c *cache) bucketOf(hash [2]uint64) (b *bucket, tag uint64) {
	return &c.buckets[hash[0]%cacheBuckets], hash[1] & 0xff
}

func (c *cache) get(hash [2]uint64) *rules {
	const ones = 1 << (8 * cacheWays) / 255 // a 1 in the byte of each way
	b, tag := c.bucketOf(hash)
	unlike := b.tags.Load() ^ tag*ones
	// This has a bit for each byte of unlike that is zero, and may have one for a byte above such a byte.
	for alike := (unlike - ones) &^ unlike & (ones << 7); alike != 0; alike &= alike - 1 {
		r := b.ways[bits.TrailingZeros64(alike)/8].Load()
		if r == nil || r.hash != hash {
			continue
		}
		if !r.used.Load() {
			r.used.Store(true)
		}
		return r
	}
	return nil
}

func (c *cache) put(r *rules) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for c.size > 0 && c.size+int(r.size) > c.limit {
		c.hand = (c.hand + 1) % (cacheBuckets * cacheWays)
		c.evictUnused(&c.buckets[c.hand/cacheWays].ways[c.hand%cacheWays])
	}

	b, tag := c.bucketOf(r.hash)
	way := c.freeWay(b)
	b.ways[way].Store(r)
	b.tags.Store(b.tags.Load()&^(0xff<<(8*way)) | tag<<(8*way))
	c.size += int(r.size)
}

// freeWay evicts rules only if the bucket is full.
func (c *cache) freeWay(b *bucket) int {
	for way := range b.ways {
		if b.ways[way].Load() == nil {
			return way
		}
	}

	way := 0
	for !c.evictUnused(&b.ways[way]) {
		way = (way + 1) % cacheWays
	}
	return way
}

// evictUnused gives rules that were used a second chance, and reports whether the slot is free.
func (c *cache) evictUnused(slot *atomic.Pointer[rules]) bool {
	old := slot.Load()
	if old != nil && old.used.Swap(false) {
		return false
	}
	if old != nil {
		slot.Store(nil)
		c.size -= int(old.size)
	}
	return true
}

// expectBucket and, some time later, expectRules pull what get and a match will read into the processor's cache.
func (c *cache) expectBucket(hash [2]uint64) {
	b, _ := c.bucketOf(hash)
	prefetch.Line(b)
}

func (c *cache) expectRules(hash [2]uint64) {
	b, tag := c.bucketOf(hash)
	tags := b.tags.Load()
	for way := range b.ways {
		if tags>>(8*way)&0xff == tag {
			prefetch.Lines(b.ways[way].Load(), 4)
		}
	}
}
