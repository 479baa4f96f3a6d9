// Package extsort sorts records by a 64-bit key within a bound on memory.
// Records with equal keys keep their order. GroupBy adds records up by name, within a bound too.
//
// A run is a file of sorted records:
//
//	block...   S2-compressed records, each: key (8), length (uvarint), payload
//	table      for each block: first key (8), last key (8), size (4), CRC-32C (4)
//	trailer    number of blocks (4), CRC-32C of the table (4), "RSR1"
//
// Numbers are little-endian.
package extsort

import (
	"context"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io"
	"math"

	"github.com/klauspost/compress/s2"

	"github.com/robotsieve/robotsieve/internal/buffers"
)

// ErrDamaged means that a run's bytes are not those that were written.
var ErrDamaged = errors.New("the file is damaged")

const (
	magic       = "RSR1"
	blockSize   = 64 << 10
	entrySize   = 24
	trailerSize = 12
)

var (
	le         = binary.LittleEndian
	castagnoli = crc32.MakeTable(crc32.Castagnoli)
)

// Range is the keys from First to Last, both included.
type Range struct{ First, Last uint64 }

// All is every key.
var All = Range{0, math.MaxUint64}

// Partition is the keys whose leading bits spell i.
func Partition(i, bits int) Range {
	first := uint64(i) << (64 - bits)
	return Range{first, first | math.MaxUint64>>bits}
}

// Cursor yields records in order.
type Cursor interface {
	// Next returns a nil payload at the end. The payload holds until the next call.
	Next() (key uint64, payload []byte, err error)
}

// Run is a sorted sequence that any number of cursors may read at once.
type Run interface {
	Cursor(ctx context.Context, keys Range) (Cursor, error)
}

// Writer writes a run. Records must come in order.
type Writer struct {
	// Stored leaves the blocks uncompressed, for records that would hardly shrink.
	Stored bool

	w                 io.Writer
	block, out, table []byte
	last              uint64
}

// NewWriter starts a run.
func NewWriter(w io.Writer) *Writer { return &Writer{w: w} }

// Add appends a record.
func (w *Writer) Add(key uint64, payload []byte) error {
	block := le.AppendUint64(w.block, key)
	block = binary.AppendUvarint(block, uint64(len(payload)))
	w.block = append(block, payload...)
	w.last = key
	if len(w.block) < blockSize {
		return nil
	}
	return w.endBlock()
}

func (w *Writer) endBlock() error {
	packed := w.pack()
	w.table = append(w.table, w.block[:8]...) // the first key
	w.table = le.AppendUint64(w.table, w.last)
	w.table = le.AppendUint32(w.table, uint32(len(packed)))
	w.table = le.AppendUint32(w.table, crc32.Checksum(packed, castagnoli))
	w.block = w.block[:0]
	if len(w.out) < 4*blockSize {
		return nil
	}

	_, err := w.w.Write(w.out)
	w.out = w.out[:0]
	return err
}

// pack appends the block to the output, and returns what it became.
func (w *Writer) pack() []byte {
	start := len(w.out)
	w.out = buffers.Grow(w.out, s2.MaxEncodedLen(len(w.block))+16)
	if !w.Stored {
		packed := s2.Encode(w.out[start:cap(w.out)], w.block)
		w.out = w.out[:start+len(packed)]
		return w.out[start:]
	}

	const longLiteral = 63 << 2 // S2's tag for bytes as they are, behind their count less one
	w.out = binary.AppendUvarint(w.out, uint64(len(w.block)))
	w.out = append(w.out, longLiteral)
	w.out = le.AppendUint32(w.out, uint32(len(w.block)-1))
	w.out = append(w.out, w.block...)
	return w.out[start:]
}

// Close ends the run.
func (w *Writer) Close() error {
	if len(w.block) > 0 {
		if err := w.endBlock(); err != nil {
			return err
		}
	}

	tail := append(w.out, w.table...)
	tail = le.AppendUint32(tail, uint32(len(w.table)/entrySize))
	tail = le.AppendUint32(tail, crc32.Checksum(w.table, castagnoli))
	tail = append(tail, magic...)
	_, err := w.w.Write(tail)
	return err
}
