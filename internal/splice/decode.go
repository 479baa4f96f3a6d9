// Package splice decodes snappy blocks, and takes ranges of bytes out of them without compressing the rest again.
//
// It assumes nothing of the writer: a copy may reach back to any earlier byte of the block.
package splice

import (
	"encoding/binary"
	"errors"
	"math"
)

var (
	errCorrupt = errors.New("its snappy data are corrupt")
	errSize    = errors.New("its snappy data do not have the size that its header gives")
)

// A Block is a valid snappy block in both its forms, neither of which may change. Goroutines can share it.
type Block struct {
	packed, plain []byte
	first         position
	stretches     []stretch
}

// A stretch is the elements from the end of the one before, up to the next multiple of stretchSize or just past it.
type stretch struct {
	end   position
	reach int // the first decoded byte that they make or copy
}

// stretchSize divides 64 KiB, because most writers start afresh at each multiple of that.
const stretchSize = 4 << 10

// Decode fills plain exactly from the snappy block packed.
func Decode(plain, packed []byte) (*Block, error) {
	size, n := binary.Uvarint(packed)
	if n <= 0 || n > binary.MaxVarintLen32 || max(len(plain), len(packed)) > math.MaxInt32 {
		return nil, errCorrupt
	}
	if size != uint64(len(plain)) {
		return nil, errSize
	}

	b := &Block{
		packed:    packed,
		plain:     plain,
		first:     position{packed: n},
		stretches: make([]stretch, 0, len(plain)/stretchSize+1),
	}
	d := decoder{packed: packed, plain: plain, at: b.first}
	for d.at.plain < len(plain) {
		if err := d.decodeStretch(); err != nil {
			return nil, err
		}
		b.stretches = append(b.stretches, stretch{d.at, d.reach})
	}
	if d.at.packed != len(packed) {
		return nil, errCorrupt
	}
	return b, nil
}

type decoder struct {
	packed, plain []byte
	at            position
	reach         int
	// decodeRun starts no element at or past stop, which leaves it a margin at the end of both slices.
	stop position
}

// margin is how far decodeRun may read and write past the start of an element.
const margin = maxCopy + 8

func (d *decoder) decodeStretch() error {
	end := min((d.at.plain/stretchSize+1)*stretchSize, len(d.plain))
	d.stop = position{len(d.packed) - margin, min(end, len(d.plain)-margin)}
	d.reach = d.at.plain
	for d.at.plain < end {
		decodeRun(d)
		if d.at.plain >= end {
			break
		}
		if err := d.decodeElement(); err != nil {
			return err
		}
	}
	return nil
}

// decodeElement takes any element, and alone decides what is corrupt.
func (d *decoder) decodeElement() error {
	rest := d.packed[d.at.packed:]
	e := readElement(rest)
	next := d.at.after(e)
	if e.size > len(rest) || next.plain > len(d.plain) {
		return errCorrupt
	}
	if rest[0]&3 == literal {
		copy(d.plain[d.at.plain:], rest[e.size-e.length:e.size])
		d.at = next
		return nil
	}

	source := d.at.plain - e.offset
	if e.offset == 0 || source < 0 {
		return errCorrupt
	}
	for to := d.at.plain; to < next.plain; {
		to += copy(d.plain[to:next.plain], d.plain[source:to])
	}
	d.reach = min(d.reach, source)
	d.at = next
	return nil
}
