package arrowipc

import (
	"encoding/binary"
	"sort"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/bitutil"
)

// bytesOf returns nil for a buffer that is absent.
func bytesOf(data arrow.ArrayData, buffer int) []byte {
	if buffer >= len(data.Buffers()) || data.Buffers()[buffer] == nil {
		return nil
	}
	return data.Buffers()[buffer].Bytes()
}

func isNull(data arrow.ArrayData, i int) bool {
	return data.NullN() != 0 && bitutil.BitIsNotSet(bytesOf(data, 0), i)
}

func isDictionary(data arrow.ArrayData) bool { return data.DataType().ID() == arrow.DICTIONARY }

func widthOf(t arrow.DataType) int { return t.(arrow.FixedWidthDataType).BitWidth() / 8 }

// numbers is a buffer of offsets, run ends or indices.
type numbers struct {
	bytes []byte
	width int
}

func (n numbers) len() int { return len(n.bytes) / n.width }

func (n numbers) at(i int) int {
	switch b := n.bytes[i*n.width:]; n.width {
	case 2:
		return int(int16(binary.LittleEndian.Uint16(b)))
	case 4:
		return int(int32(binary.LittleEndian.Uint32(b)))
	default:
		return int(binary.LittleEndian.Uint64(b))
	}
}

func (n numbers) with(value int) numbers {
	n.bytes = binary.LittleEndian.AppendUint64(n.bytes, uint64(value))[:len(n.bytes)+n.width]
	return n
}

// runOf returns the run that a value lies in, given the run ends.
func (n numbers) runOf(value int) int {
	return sort.Search(n.len(), func(run int) bool { return n.at(run) > value })
}

func offsetsOf(data arrow.ArrayData) numbers {
	return numbers{bytesOf(data, 1), data.DataType().Layout().Buffers[1].ByteWidth}
}

func runEndsOf(data arrow.ArrayData) numbers {
	ends := data.Children()[0]
	width := widthOf(ends.DataType())
	return numbers{bytesOf(ends, 1)[:ends.Len()*width], width}
}

// A view starts with the size of a string. A short string follows; a long one lies in another buffer.
type view []byte

const (
	viewSize  = 16
	maxInline = 12
)

func (v view) size() int   { return int(binary.LittleEndian.Uint32(v)) }
func (v view) buffer() int { return int(binary.LittleEndian.Uint32(v[8:])) }
func (v view) start() int  { return int(binary.LittleEndian.Uint32(v[12:])) }

func (v view) point(buffer, start int) {
	binary.LittleEndian.PutUint32(v[8:], uint32(buffer))
	binary.LittleEndian.PutUint32(v[12:], uint32(start))
}
