package splice

import (
	"encoding/binary"
	"math/bits"
)

var le = binary.LittleEndian

// A snappy block is its decoded size as a varint, and then elements. The two lowest bits of an element's first byte,
// its tag, give its kind:
//
//	literal  tag>>2 is the length less 1, and the bytes follow. From 60 on, it announces 1 to 4 bytes of length.
//	copy1    a length of 4 to 11, and an offset of 11 bits, whose highest 3 are in the tag
//	copy2    a length of 1 to 64, and an offset in 2 bytes
//	copy4    a length of 1 to 64, and an offset in 4 bytes
//
// A copy repeats the decoded bytes that start offset bytes before it.
const (
	literal = iota
	copy1
	copy2
	copy4

	maxCopy         = 64
	maxShortLiteral = 60
)

// tagTable says what each tag means, so that the inner loops need no branch on the kind.
type tagTable struct {
	length [256]uint32 // decoded; 0 for a long literal
	size   [256]uint32 // as stored
	mask   [256]uint32 // the bits of the offset in the four bytes after the tag
	high   [256]uint32 // the part of the offset that is in the tag
	inTag  [256]uint32 // the bits of the tag that hold that part
	// least is the lowest offset at which a copy does not overlap itself. A literal's offset reads as 0, which is
	// too low only for a long one.
	least [256]uint32
}

var tags = newTagTable()

func newTagTable() (t tagTable) {
	for tag := range uint32(256) {
		length := tag>>2 + 1
		switch kind := tag & 3; {
		case kind == literal && length > maxShortLiteral:
			t.size[tag] = 1 + length - maxShortLiteral
			t.least[tag] = 1
			continue
		case kind == literal:
			t.length[tag] = length
			t.size[tag] = 1 + length
			continue
		case kind == copy1:
			length = tag>>2&7 + 4
			t.size[tag] = 2
			t.mask[tag] = 0xff
			t.high[tag] = tag >> 5 << 8
			t.inTag[tag] = 0xe0
		case kind == copy2:
			t.size[tag] = 3
			t.mask[tag] = 0xffff
		default:
			t.size[tag] = 5
			t.mask[tag] = 0xffffffff
		}
		t.length[tag] = length
		t.least[tag] = length
	}
	return t
}

// A position is where an element starts, in the stored bytes and in the decoded ones.
type position struct{ packed, plain int }

type element struct {
	size   int // as stored
	length int // decoded
	offset int // 0 for a literal
}

func (p position) after(e element) position { return position{p.packed + e.size, p.plain + e.length} }

// readElement reads the element that b starts with. If b cuts it short, its size exceeds len(b).
func readElement(b []byte) element {
	if len(b) < 5 {
		var padded [5]byte
		copy(padded[:], b)
		b = padded[:]
	}
	tag := b[0]
	operand := le.Uint32(b[1:])
	size := int(tags.size[tag])
	length := int(tags.length[tag])
	if length == 0 {
		length = int(operand)&(1<<(8*(size-1))-1) + 1
		size += length
	}
	return element{size, length, int(operand&tags.mask[tag] | tags.high[tag])}
}

func appendLiteral(out, text []byte) []byte {
	n := len(text) - 1
	if n < 0 {
		return out
	}
	if n < maxShortLiteral {
		return append(append(out, byte(n<<2)), text...)
	}
	width := (bits.Len(uint(n)) + 7) / 8
	out = append(out, byte(maxShortLiteral-1+width)<<2)
	out = le.AppendUint32(out, uint32(n))
	return append(out[:len(out)-4+width], text...)
}

// appendCopy takes a length of at most maxCopy.
func appendCopy(out []byte, offset, length int) []byte {
	switch {
	case offset < 1<<11 && 4 <= length && length <= 11:
		return append(out, byte(offset>>8<<5|(length-4)<<2|copy1), byte(offset))
	case offset < 1<<16:
		return append(out, byte((length-1)<<2|copy2), byte(offset), byte(offset>>8))
	default:
		return le.AppendUint32(append(out, byte((length-1)<<2|copy4)), uint32(offset))
	}
}
