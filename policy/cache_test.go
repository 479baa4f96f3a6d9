package policy

import (
	"slices"
	"testing"

	. "github.com/robotsieve/robotsieve/internal/testutil"
)

// filler makes rules of a size, whose last word tells them from others.
func filler(hash [2]uint64, size int) *rules {
	words := make([]uint64, size/8)
	words[len(words)-1] = hash[0]
	*rulesIn(words) = rules{hash: hash, size: uint32(size)}
	return rulesIn(words)
}

// All of these rules fall into one bucket, and many have the same tag.
func TestCacheGivesOnlyWhatWasAskedFor(t *testing.T) {
	c := newCache(1<<20, maxBuckets)
	hashOf := func(i int) [2]uint64 { return [2]uint64{uint64(i) * maxBuckets, uint64(i % 3)} }
	for i := range 3 * cacheWays {
		Equal(t, "before", c.get(hashOf(i)) == nil, true)
		r := c.put(filler(hashOf(i), 128))
		Equal(t, "after", c.get(hashOf(i)) == r, true)
		Equal(t, "the oldest in the bucket", c.get(hashOf(max(i+1-cacheWays, 0))) != nil, true)
	}
}

func TestFullCacheKeepsWhatIsAskedFor(t *testing.T) {
	c := newCache(8*lastShelf, maxBuckets)
	hashOf := func(i int) [2]uint64 { return [2]uint64{uint64(i), 1} }
	unasked := c.put(filler(hashOf(1), 128))
	c.put(filler(hashOf(2), 128))
	c.put(filler(hashOf(3), lastShelf+8))

	for i := 4; i < 200; i++ {
		c.put(filler(hashOf(i), lastShelf/8))
		Equal(t, "within the limit", c.size <= c.limit, true)
		Equal(t, "what is asked for", c.get(hashOf(2)).words(), filler(hashOf(2), 128).words())
	}
	Equal(t, "given up", c.get(hashOf(1)) == nil && c.get(hashOf(3)) == nil, true)
	Equal(t, "whole for its reader", slices.Equal(unasked.words(), filler(hashOf(1), 128).words()), true)
}
