package splice

import "math/bits"

// A copy whose source is in a gap needs another. As a literal it would take about twice the room. But the source was
// mostly a copy itself, of bytes that are kept. So the sources of the copies in a gap are noted and offered instead,
// which finds much what a compressor would.

const (
	seenBits = 13
	minMatch = 4
)

func hash(word uint32) uint32 { return word * 2654435761 >> (32 - seenBits) }

// skip passes elements of a gap that end by the given position, and notes what they copy.
func (e *editor) skip(end int) {
	at := e.at
	packed := e.packed
	plain := e.plain
	removed := e.removed
	for at.packed+margin <= len(packed) && at.plain+minMatch <= len(plain) {
		word := le.Uint64(packed[at.packed:])
		tag := byte(word)
		length := int(tags.length[tag])
		if length == 0 || at.plain+length > end {
			break
		}

		source := uint32(at.plain) - (uint32(word>>8)&tags.mask[tag] | tags.high[tag])
		slot := &e.seen[hash(le.Uint32(plain[at.plain:]))]
		// All ones if the source is not kept. A branch on that would often be mispredicted.
		lost := uint32(removed[source>>granuleBits] >> 31)
		*slot = *slot&lost | source&^lost
		at.packed += int(tags.size[tag])
		at.plain += length
	}
	e.skipped += at.packed - e.at.packed
	e.at = at
}

// rematch writes kept bytes whose source is lost, at most maxCopy of them.
func (e *editor) rematch(part Range, here int) {
	at := part.From
	for part.To-at >= minMatch && at+maxCopy <= len(e.plain) {
		text := (*[maxCopy]byte)(e.plain[at:])
		slot := &e.seen[hash(le.Uint32(text[:]))]
		source := int(*slot)
		*slot = uint32(at)
		removed := int(e.removed[source>>granuleBits])
		if removed < 0 || source >= at {
			break
		}

		offset := at - source - (here - removed)
		length := min(commonPrefix(text, (*[maxCopy]byte)(e.plain[source:])), part.To-at)
		if length < minMatch || offset >= 1<<16 && length < minMatch+2 {
			break
		}
		e.out = appendCopy(e.out, offset, length)
		at += length
	}
	e.out = appendLiteral(e.out, e.plain[at:part.To])
}

func commonPrefix(a, b *[maxCopy]byte) int {
	for i := 0; i < maxCopy; i += 8 {
		if differ := le.Uint64(a[i:]) ^ le.Uint64(b[i:]); differ != 0 {
			return i + bits.TrailingZeros64(differ)/8
		}
	}
	return maxCopy
}
