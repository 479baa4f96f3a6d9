package robotsindex

import (
	"slices"
	"sync"

	"github.com/klauspost/compress/s2"

	"github.com/robotsieve/robotsieve/internal/buffers"
)

const (
	// repackedBytes bounds the memory of repackedBlocks.
	repackedBytes = 32 << 20
	// A piece ends with the first item that reaches pieceBytes.
	pieceBytes = 1 << 10
)

// repackedBlocks keeps blocks of extracts as small pieces of S2, which unpack many times as fast as a block of zstd.
// A run asks for a block once for each extract in it, at times far apart. The blocks that come first stay, so an index
// that is far too large for this pays for the packing only until it is full. It is safe for concurrent use.
type repackedBlocks struct {
	mu     sync.RWMutex
	blocks map[blockPlace][]byte
	size   int
}

// A repacked block is its pieces, each behind a head: the id before its first item (4), its last id (4), and its
// size (4).
const pieceHead = 12

// piece unpacks the piece that has an id. It reports false if the block was not kept.
func (r *repackedBlocks) piece(at blockPlace, id uint32, into *cachedBlock) bool {
	r.mu.RLock()
	pieces := r.blocks[at]
	r.mu.RUnlock()

	for len(pieces) > 0 {
		head := pieces[:pieceHead]
		packed := pieces[pieceHead:][:le.Uint32(head[8:])]
		pieces = pieces[pieceHead+len(packed):]
		if le.Uint32(head[4:]) < id {
			continue
		}

		data, err := s2.Decode(into.data[:cap(into.data)], packed)
		*into = cachedBlock{data: data, id: le.Uint32(head)}
		return err == nil
	}
	return false
}

// keep takes a whole block, and the id of its first item.
func (r *repackedBlocks) keep(at blockPlace, block []byte, id uint32) {
	const overhead = 64
	r.mu.RLock()
	wanted := r.size < repackedBytes && r.blocks[at] == nil
	r.mu.RUnlock()
	if !wanted {
		return
	}
	pieces := repack(block, id)

	r.mu.Lock()
	defer r.mu.Unlock()
	if r.blocks == nil {
		r.blocks = map[blockPlace][]byte{}
	}
	r.blocks[at] = pieces
	r.size += overhead + cap(pieces)
}

// repack returns nil for a malformed block, which its reader reports.
func repack(block []byte, id uint32) []byte {
	scratch := buffers.Get(s2.MaxEncodedLen(len(block)))
	defer buffers.Put(scratch)
	pieces := buffers.Get(len(block))[:0]
	defer func() { buffers.Put(pieces) }()

	for len(block) > 0 {
		piece := cachedBlock{data: block, id: id}
		for piece.at < min(len(block), pieceBytes) {
			if _, ok := piece.next(); !ok {
				return nil
			}
		}

		packed := s2.Encode(scratch, block[:piece.at])
		for _, n := range []uint32{id, piece.id, uint32(len(packed))} {
			pieces = le.AppendUint32(pieces, n)
		}
		pieces = append(pieces, packed...)
		block = block[piece.at:]
		id = piece.id
	}
	return slices.Clone(pieces)
}
