package robotsindex

import (
	"bytes"
	"sync"

	"github.com/klauspost/compress/s2"

	"github.com/robotsieve/robotsieve/internal/buffers"
	"github.com/robotsieve/robotsieve/internal/squeeze"
)

// repackedBytes bounds the memory of repackedBlocks.
const repackedBytes = 24 << 20

// repackedBlocks keeps blocks of extracts as S2, which unpacks several times as fast as zstd does. A run asks for
// a block once for each extract in it, at times far apart. The blocks that come first stay, so an index that is
// far too large for this pays for the packing only until it is full. It is safe for concurrent use.
type repackedBlocks struct {
	mu     sync.RWMutex
	blocks map[blockPlace][]byte
	size   int
}

type blockPlace struct {
	segment *segment
	offset  uint64
}

// unpack gives a block of any store. Without r, which may be nil, it is read from the segment every time.
func (r *repackedBlocks) unpack(dst []byte, at blockPlace, size uint32) ([]byte, error) {
	if r == nil {
		return at.unpack(dst, size)
	}

	r.mu.RLock()
	packed := r.blocks[at]
	full := r.size >= repackedBytes
	r.mu.RUnlock()
	if packed != nil {
		return s2.Decode(dst[:cap(dst)], packed)
	}

	block, err := at.unpack(dst, size)
	if err == nil && !full {
		r.keep(at, block)
	}
	return block, err
}

func (at blockPlace) unpack(dst []byte, size uint32) ([]byte, error) {
	packed, err := at.segment.read(at.offset, uint64(size))
	if err != nil {
		return nil, err
	}
	block, err := squeeze.UnzstdAll(dst, packed)
	if err != nil {
		return nil, at.segment.malformed()
	}
	return block, nil
}

func (r *repackedBlocks) keep(at blockPlace, block []byte) {
	const overhead = 64
	scratch := buffers.Get(s2.MaxEncodedLen(len(block)))
	packed := bytes.Clone(s2.Encode(scratch, block))
	buffers.Put(scratch)

	r.mu.Lock()
	defer r.mu.Unlock()
	if r.blocks == nil {
		r.blocks = map[blockPlace][]byte{}
	}
	r.blocks[at] = packed
	r.size += overhead + cap(packed)
}
