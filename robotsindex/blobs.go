package robotsindex

import (
	"encoding/binary"
	"sort"

	"github.com/robotsieve/robotsieve/internal/compress"
)

// A blobCache keeps the last few blocks that one goroutine read.
type blobCache struct {
	blocks   [4]cachedBlock
	repacked *repackedBlocks // may be nil
	piece    cachedBlock     // of a repacked block
}

type blockPlace struct {
	segment *segment
	offset  uint64
}

type cachedBlock struct {
	blockPlace
	data []byte
	at   int    // where to go on looking
	id   uint32 // of the item before that
}

// next steps over an item, and reports false if there is none.
func (b *cachedBlock) next() (item []byte, ok bool) {
	step, n := binary.Uvarint(b.data[b.at:])
	item, rest, ok := cutBytes(b.data[b.at+max(n, 0):])
	if n <= 0 || !ok {
		return nil, false
	}
	b.at = len(b.data) - len(rest)
	b.id += uint32(step)
	return item, true
}

// blob returns bytes that hold until the cache is used again.
func (c *blobCache) blob(s *segment, store int, id uint32) ([]byte, error) {
	block, err := c.blockBefore(s, store, id)
	if err != nil {
		return nil, err
	}
	for {
		item, ok := block.next()
		if !ok {
			return nil, s.malformed()
		}
		if block.id == id {
			return item, nil
		}
	}
}

// blockBefore returns the block that has an item, at some place before that item.
func (c *blobCache) blockBefore(s *segment, store int, id uint32) (*cachedBlock, error) {
	table, err := s.readIn(store, 0, s.sections[store].size)
	if err != nil {
		return nil, err
	}
	n := sort.Search(len(table)/rowSize, func(i int) bool { return le.Uint32(table[i*rowSize:]) > id })
	if n == 0 {
		return nil, s.malformed()
	}

	row := table[(n-1)*rowSize:]
	first := le.Uint32(row)
	place := blockPlace{s, le.Uint64(row[8:])}
	if c.repacked != nil && c.repacked.piece(place, id, &c.piece) {
		return &c.piece, nil
	}

	block, err := c.load(place, le.Uint32(row[4:]))
	if err != nil {
		return nil, err
	}
	if c.repacked != nil {
		c.repacked.keep(place, block.data, first)
	}
	if block.at == 0 || block.id >= id {
		block.at = 0
		block.id = first
	}
	return block, nil
}

func (c *blobCache) load(place blockPlace, size uint32) (*cachedBlock, error) {
	i := 0
	for i < len(c.blocks)-1 && c.blocks[i].blockPlace != place {
		i++
	}
	block := c.blocks[i]
	if block.blockPlace != place {
		c.blocks[i].segment = nil
		data, err := place.unpack(block.data, size)
		if err != nil {
			return nil, err
		}
		block = cachedBlock{blockPlace: place, data: data}
	}
	copy(c.blocks[1:], c.blocks[:i])
	c.blocks[0] = block
	return &c.blocks[0], nil
}

func (at blockPlace) unpack(dst []byte, size uint32) ([]byte, error) {
	packed, err := at.segment.read(at.offset, uint64(size))
	if err != nil {
		return nil, err
	}
	block, err := compress.UnzstdAll(dst, packed)
	if err != nil {
		return nil, at.segment.malformed()
	}
	return block, nil
}
