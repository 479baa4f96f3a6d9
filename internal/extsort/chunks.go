package extsort

import (
	"sync"

	"github.com/robotsieve/robotsieve/internal/buffers"
)

const (
	// chunkSize is no power of two, or the ends of all chunks would compete for the same places in the cache.
	chunkSize = 8<<10 + 192
	// The slabs that chunks are cut from grow to a size that gets huge pages.
	firstSlab, lastSlab = 64 << 10, 4 << 20
)

// A ChunkPool is the memory of any number of group-bys, so that one fills what another has released.
// The zero value is ready, and safe for concurrent use.
type ChunkPool struct {
	mu       sync.Mutex
	free     [][]byte
	slab     []byte
	slabSize int
}

// get returns an empty chunk with room for a record.
func (c *ChunkPool) get(record int) []byte {
	if record > chunkSize {
		return make([]byte, 0, record)
	}

	c.mu.Lock()
	defer c.mu.Unlock()
	if last := len(c.free) - 1; last >= 0 {
		chunk := c.free[last]
		c.free = c.free[:last]
		return chunk
	}

	if len(c.slab) < chunkSize {
		c.slabSize = min(max(2*c.slabSize, firstSlab), lastSlab)
		c.slab = buffers.Get(c.slabSize)
	}
	chunk := c.slab[:0:chunkSize]
	c.slab = c.slab[chunkSize:]
	return chunk
}

func (c *ChunkPool) put(chunk []byte) {
	if cap(chunk) != chunkSize {
		return
	}

	c.mu.Lock()
	defer c.mu.Unlock()
	c.free = append(c.free, chunk[:0])
}
