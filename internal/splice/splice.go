package splice

import (
	"encoding/binary"
	"slices"
	"sort"
	"sync"
)

// A Range is the decoded bytes [From, To).
type Range struct{ From, To int }

const (
	// maxGrowth is by how many percent the kept bytes may take more room than they did.
	maxGrowth = 3
	// minRange is the least mean size of ranges that suit. Shorter ones are mostly edges, and slow to edit.
	minRange = 2 << 10
	// recent is the part of a gap, at its end, that most of the copies from it use.
	recent = 32 << 10
)

// Suits reports whether Keep is worth trying. With more or larger gaps it is likely to give up.
func Suits(ranges []Range) bool {
	harm := 0
	end := 0
	for _, r := range ranges {
		harm += min(r.From-end, recent)
		end = r.To
	}
	kept := total(ranges)
	return kept > 0 && kept >= minRange*len(ranges) && kept >= 6*harm
}

// MaxSize is room enough for what Keep returns.
func (b *Block) MaxSize(prefix int) int {
	return len(b.packed) + len(b.packed)*maxGrowth/100 + prefix + 4*stretchSize
}

// Keep returns a snappy block of prefix and the ranges, in dst if it fits. The ranges ascend and do not overlap. The
// block holds no byte from outside them. Keep reports false if it would be over 3% larger than their part of b.
func (b *Block) Keep(dst, prefix []byte, ranges []Range) ([]byte, bool) {
	return b.keep(dst, prefix, ranges, maxGrowth)
}

func total(ranges []Range) (size int) {
	for _, r := range ranges {
		size += r.To - r.From
	}
	return size
}

func (b *Block) keep(dst, prefix []byte, ranges []Range, growth int) ([]byte, bool) {
	e := editors.Get().(*editor)
	defer e.release()
	e.reset(b, ranges)
	e.out = binary.AppendUvarint(dst[:0], uint64(len(prefix)+total(ranges)))
	head := len(e.out)
	e.out = appendLiteral(e.out, prefix)

	// The room that the kept bytes took is all but e.skipped, which is an upper bound until the end.
	all := len(b.packed) - b.first.packed
	for _, s := range b.stretches {
		e.take(s)
		grown := len(e.out) - head - (e.at.packed - b.first.packed - e.skipped)
		if grown*100 > growth*(all-e.skipped) {
			return nil, false
		}
	}
	return e.out, true
}

// A keptRange is a Range that the new block has.
type keptRange struct {
	Range
	removed int // bytes before it
}

// An editor makes one new block. Its positions are all those of the old one.
type editor struct {
	*Block
	out     []byte
	at      position
	ranges  []keptRange // they end with an empty one past the block
	current int         // the first range that ends after at
	skipped int         // stored bytes of the gaps so far

	// removed has an entry for each granule of the decoded bytes. If any copy from there lies within one range, it is
	// the count of bytes removed before that. Otherwise it is inGap or nearGap.
	removed []int32
	// seen has, by a hash of four bytes, a position that may hold them. It is where a copy from a gap looks instead.
	seen [1 << seenBits]uint32

	patched [stretchSize + margin]byte
	doubts  [stretchSize + 1]position
}

const (
	granuleBits = 6
	granule     = 1 << granuleBits

	inGap   = -1
	nearGap = -2
)

var editors = sync.Pool{New: func() any { return new(editor) }}

func (e *editor) reset(b *Block, ranges []Range) {
	e.Block = b
	e.at = b.first
	e.current = 0
	e.skipped = 0
	clear(e.seen[:]) // the result must not depend on the block before

	granules := len(b.plain)/granule + 1
	e.removed = slices.Grow(e.removed[:0], granules)[:granules]
	fill(e.removed, inGap)
	e.ranges = e.ranges[:0]
	kept := 0
	for _, r := range ranges {
		if r.From == r.To {
			continue
		}
		e.ranges = append(e.ranges, keptRange{r, r.From - kept})
		fill(e.removed[r.From/granule:r.To/granule+1], nearGap)
		first := (r.From + granule - 1) / granule
		end := (r.To - maxCopy) / granule
		if first < end {
			fill(e.removed[first:end], int32(r.From-kept))
		}
		kept += r.To - r.From
	}
	past := len(b.plain) + 1
	e.ranges = append(e.ranges, keptRange{Range: Range{past, past}})
}

func fill(items []int32, value int32) {
	items[0] = value
	for n := 1; n < len(items); n *= 2 {
		copy(items[n:], items[:n])
	}
}

func (e *editor) release() {
	e.Block = nil
	e.out = nil
	editors.Put(e)
}

// nextRange returns the range that e.at is in, or the one after its gap.
func (e *editor) nextRange() keptRange {
	for e.ranges[e.current].To <= e.at.plain {
		e.current++
	}
	return e.ranges[e.current]
}

// take writes what is kept of the next stretch.
func (e *editor) take(s stretch) {
	kept := e.nextRange()
	if kept.From <= s.reach && s.end.plain <= kept.To {
		e.out = append(e.out, e.packed[e.at.packed:s.end.packed]...)
		e.at = s.end
		return
	}
	if kept.From-s.end.plain > recent || e.current == len(e.ranges)-1 {
		e.skipped += s.end.packed - e.at.packed
		e.at = s.end
		return
	}

	for e.at != s.end {
		kept = e.nextRange()
		if kept.From <= e.at.plain {
			e.shift(kept, s.end)
		} else {
			e.skip(min(kept.From, s.end.plain))
		}
		if e.at != s.end {
			e.cut()
		}
	}
}

// shift writes elements that lie within a range, up to end at most.
func (e *editor) shift(kept keptRange, end position) {
	start := e.at.packed
	size := min(end.packed-start, stretchSize)
	copy(e.patched[:size+margin], e.packed[start:])
	s := shifter{
		packed:  e.packed,
		patched: e.patched[:],
		removed: e.removed,
		here:    kept.removed,
		at:      e.at,
		stop:    position{min(start+size, len(e.packed)-margin), kept.To},
		doubts:  &e.doubts,
	}
	shiftRun(&s)

	done := start
	for _, at := range e.doubts[:s.doubted] {
		el := readElement(e.packed[at.packed:])
		if el.offset == 0 {
			continue
		}
		e.out = append(e.out, e.patched[done-start:at.packed-start]...)
		e.writeCopy(Range{at.plain, at.plain + el.length}, el.offset, kept.removed)
		done = at.packed + el.size
	}
	e.out = append(e.out, e.patched[done-start:s.at.packed-start]...)
	e.at = s.at
}

// cut writes what is kept of the next element, whichever ranges it meets.
func (e *editor) cut() {
	el := readElement(e.packed[e.at.packed:])
	next := e.at.after(el)
	lost := el.length
	for _, kept := range e.ranges[e.current:] {
		if kept.From >= next.plain {
			break
		}
		part := Range{max(kept.From, e.at.plain), min(kept.To, next.plain)}
		if part.From >= part.To {
			continue
		}
		lost -= part.To - part.From
		if el.offset == 0 {
			e.out = appendLiteral(e.out, e.plain[part.From:part.To])
		} else {
			e.writeCopy(part, el.offset, kept.removed)
		}
	}
	e.skipped += el.size * lost / el.length
	e.at = next
}

// writeCopy writes kept bytes that were a copy. here is the count of bytes removed before them.
func (e *editor) writeCopy(part Range, offset, here int) {
	source := part.From - offset
	if e.removed[source>>granuleBits] != inGap {
		i := sort.Search(len(e.ranges), func(i int) bool { return e.ranges[i].To > source })
		kept := e.ranges[i]
		if kept.From <= source && part.To-offset <= kept.To {
			e.out = appendCopy(e.out, offset-(here-kept.removed), part.To-part.From)
			return
		}
	}
	e.rematch(part, here)
}
