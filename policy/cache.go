package policy

import (
	"math/bits"
	"sync"
	"sync/atomic"

	"github.com/robotsieve/robotsieve/internal/buffers"
	"github.com/robotsieve/robotsieve/internal/prefetch"
)

const (
	maxBuckets = 1 << 17
	cacheWays  = 8
	maxShelves = 64
	// A shelf is twice as large as the one before, up to a size that gets huge pages.
	firstShelf, lastShelf = 16 << 10, 4 << 20
)

// A cache holds compiled rules within a bound on memory. Reading it takes no lock. The rules lie side by side on a few
// shelves, so the garbage collector has next to nothing to mark. To make room the oldest shelf is given up, but never
// written over: whoever still reads rules on it keeps it alive.
type cache struct {
	buckets []bucket                          // a power of two of them
	shelves [maxShelves]atomic.Pointer[shelf] // by serial
	// Rules that are asked for on a shelf with a lower serial are copied to the newest, and so outlive it.
	doomed atomic.Uint64

	mu             sync.Mutex
	size, limit    int
	oldest, serial uint64 // of the oldest shelf, and of the next
	newest         *shelf
	taken          int // words of the newest shelf
}

// newCache is told how many different rules there can be at most.
func newCache(limit int, files int64) *cache {
	buckets := 1 << bits.Len64(uint64(min(files, maxBuckets-1)))
	return &cache{buckets: make([]bucket, buckets), limit: limit}
}

type shelf struct {
	serial uint64
	words  []uint64
}

// A bucket fills one cache line with labels. Those of newer rules are greater, and 0 is none.
type bucket [cacheWays]atomic.Uint64

// A label says where rules are: the serial of their shelf, above their first word on it, above a tag from their hash.
type label uint64

const (
	tagBits  = 8
	wordBits = 20
)

func labelOf(serial uint64, word int, hash [2]uint64) label {
	return label(serial<<(wordBits+tagBits) | uint64(word)<<tagBits | labelTag(hash))
}

// labelTag is never 0.
func labelTag(hash [2]uint64) uint64 { return max(hash[1]%(1<<tagBits), 1) }

func (l label) mayBe(hash [2]uint64) bool { return uint64(l)%(1<<tagBits) == labelTag(hash) }
func (l label) word() int                 { return int(l >> tagBits % (1 << wordBits)) }
func (l label) serial() uint64            { return uint64(l) >> (wordBits + tagBits) }

func (c *cache) bucketOf(hash [2]uint64) *bucket { return &c.buckets[hash[0]&uint64(len(c.buckets)-1)] }

// wordsAt returns nil if the shelf was given up.
func (c *cache) wordsAt(l label) []uint64 {
	s := c.shelves[l.serial()%maxShelves].Load()
	if s == nil || s.serial != l.serial() {
		return nil
	}
	return s.words[l.word():]
}

func (c *cache) get(hash [2]uint64) *rules {
	b := c.bucketOf(hash)
	for way := range b {
		l := label(b[way].Load())
		if !l.mayBe(hash) {
			continue
		}
		words := c.wordsAt(l)
		if words == nil || rulesIn(words).hash != hash {
			continue
		}

		if l.serial() < c.doomed.Load() && b[way].CompareAndSwap(uint64(l), 0) {
			return c.put(rulesIn(words))
		}
		return rulesIn(words)
	}
	return nil
}

// put returns its copy of the rules.
func (c *cache) put(r *rules) *rules {
	words := r.words()
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.newest == nil || len(words) > len(c.newest.words)-c.taken {
		c.addShelf(int(r.size))
	}

	start := c.taken
	c.taken += copy(c.newest.words[start:], words)
	c.bucketOf(r.hash).oldestWay().Store(uint64(labelOf(c.newest.serial, start, r.hash)))
	return rulesIn(c.newest.words[start:])
}

func (b *bucket) oldestWay() *atomic.Uint64 {
	oldest := &b[0]
	for way := range b {
		if b[way].Load() < oldest.Load() {
			oldest = &b[way]
		}
	}
	return oldest
}

// addShelf makes one of at least so many bytes. Rules that are larger than the usual shelf get one to themselves.
func (c *cache) addShelf(least int) {
	size := max(min(max(c.size, firstShelf), lastShelf, c.limit), least)
	for c.oldest < c.serial && (c.size+size > c.limit || c.serial-c.oldest == maxShelves) {
		c.size -= 8 * len(c.shelves[c.oldest%maxShelves].Swap(nil).words)
		c.oldest++
	}

	c.newest = &shelf{serial: c.serial, words: buffers.Zeros[uint64](size / 8)}
	c.shelves[c.serial%maxShelves].Store(c.newest)
	c.serial++
	c.size += 8 * len(c.newest.words)
	c.taken = 0
	if c.size+lastShelf > c.limit {
		c.doomed.Store(c.oldest + (c.serial-c.oldest)/4)
	}
}

// expectBucket and, some time later, expectRules pull what get and a match will read into the processor's cache.
func (c *cache) expectBucket(hash [2]uint64) { prefetch.Line(c.bucketOf(hash)) }

func (c *cache) expectRules(hash [2]uint64) {
	b := c.bucketOf(hash)
	for way := range b {
		l := label(b[way].Load())
		if !l.mayBe(hash) {
			continue
		}
		if words := c.wordsAt(l); words != nil {
			prefetch.Lines(&words[0], 4)
		}
	}
}
