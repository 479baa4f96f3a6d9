// Package extsort sorts records by a 64-bit key within a bound on memory.
// Records with equal keys keep their order.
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
	"fmt"
	"hash/crc32"
	"io"
	"math"
	"sync"

	"github.com/klauspost/compress/s2"

	"github.com/robotsieve/robotsieve/internal/buffers"
	"github.com/robotsieve/robotsieve/internal/storage"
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
	w.block = append(binary.AppendUvarint(le.AppendUint64(w.block, key), uint64(len(payload))), payload...)
	if w.last = key; len(w.block) < blockSize {
		return nil
	}
	return w.endBlock()
}

func (w *Writer) endBlock() error {
	start := len(w.out)
	w.out = buffers.Grow(w.out, s2.MaxEncodedLen(len(w.block))+16)
	if w.Stored {
		const longLiteral = 63 << 2 // S2's tag for bytes as they are, behind their count less one
		w.out = append(le.AppendUint32(append(binary.AppendUvarint(w.out, uint64(len(w.block))), longLiteral), uint32(len(w.block)-1)), w.block...)
	} else {
		w.out = w.out[:start+len(s2.Encode(w.out[start:cap(w.out)], w.block))]
	}
	packed := w.out[start:]
	w.table = le.AppendUint64(append(w.table, w.block[:8]...), w.last)
	w.table = le.AppendUint32(le.AppendUint32(w.table, uint32(len(packed))), crc32.Checksum(packed, castagnoli))
	if w.block = w.block[:0]; len(w.out) < 4*blockSize {
		return nil
	}
	_, err := w.w.Write(w.out)
	w.out = w.out[:0]
	return err
}

// Close ends the run.
func (w *Writer) Close() error {
	if len(w.block) > 0 {
		if err := w.endBlock(); err != nil {
			return err
		}
	}
	tail := le.AppendUint32(append(w.out, w.table...), uint32(len(w.table)/entrySize))
	_, err := w.w.Write(append(le.AppendUint32(tail, crc32.Checksum(w.table, castagnoli)), magic...))
	return err
}

// File is a run in storage.
type File struct {
	storage.Info
	mu    sync.Mutex
	table []byte
}

// NewFile does not touch the file yet.
func NewFile(name string, size int64) *File {
	return &File{Info: storage.Info{Name: name, Size: size}}
}

func (f *File) damaged() error { return fmt.Errorf("%s: %w", storage.Public(f.Name), ErrDamaged) }

func (f *File) readTable(ctx context.Context) ([]byte, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.table != nil {
		return f.table, nil
	}
	if f.Size < trailerSize {
		return nil, f.damaged()
	}
	tail := make([]byte, min(f.Size, 16<<10))
	if err := storage.ReadAt(ctx, f.Info, tail, f.Size-int64(len(tail))); err != nil {
		return nil, err
	}
	trailer := tail[len(tail)-trailerSize:]
	length := int64(le.Uint32(trailer))*entrySize + trailerSize
	if string(trailer[8:]) != magic || length > f.Size {
		return nil, f.damaged()
	}
	if length > int64(len(tail)) {
		tail = make([]byte, length)
		if err := storage.ReadAt(ctx, f.Info, tail, f.Size-length); err != nil {
			return nil, err
		}
	}
	table := tail[int64(len(tail))-length : len(tail)-trailerSize]
	if crc32.Checksum(table, castagnoli) != le.Uint32(trailer[4:]) {
		return nil, f.damaged()
	}
	f.table = append([]byte{}, table...)
	return f.table, nil
}

// Cursor holds no open file, so it needs no closing.
func (f *File) Cursor(ctx context.Context, keys Range) (Cursor, error) {
	table, err := f.readTable(ctx)
	c := &fileCursor{ctx: ctx, file: f, keys: keys}
	for ; len(table) > 0 && le.Uint64(table[8:]) < keys.First; table = table[entrySize:] {
		c.offset += int64(le.Uint32(table[16:]))
	}
	for len(table) > 0 && le.Uint64(table[len(table)-entrySize:]) > keys.Last {
		table = table[:len(table)-entrySize]
	}
	c.table = table
	return c, err
}

type fileCursor struct {
	ctx             context.Context
	file            *File
	keys            Range
	table           []byte // of the blocks still to come
	offset          int64
	window, fetched []byte // fetched is the unread end of window
	block, records  []byte // and records that of block
}

func (c *fileCursor) Next() (uint64, []byte, error) {
	for {
		if len(c.records) == 0 {
			if len(c.table) == 0 {
				buffers.Put(c.window)
				buffers.Put(c.block)
				c.window, c.block = nil, nil
				return 0, nil, nil
			}
			if err := c.nextBlock(); err != nil {
				return 0, nil, err
			}
		}
		key := le.Uint64(c.records)
		size, n := binary.Uvarint(c.records[8:])
		if n <= 0 || size > uint64(len(c.records)-8-n) {
			return 0, nil, c.file.damaged()
		}
		payload := c.records[8+n : 8+n+int(size)]
		if c.records = c.records[8+n+int(size):]; c.keys.First <= key && key <= c.keys.Last {
			return key, payload, nil
		}
	}
}

func (c *fileCursor) nextBlock() error {
	if len(c.fetched) == 0 {
		size, enough := 0, blockSize/2
		if storage.IsRemote(c.file.Name) {
			enough = 1 << 20
		}
		for rest := c.table; len(rest) > 0 && size < enough; rest = rest[entrySize:] {
			size += int(le.Uint32(rest[16:]))
		}
		c.window = buffers.Grow(c.window[:0], size)[:size]
		if err := storage.ReadAt(c.ctx, c.file.Info, c.window, c.offset); err != nil {
			return err
		}
		c.fetched, c.offset = c.window, c.offset+int64(size)
	}
	packed := c.fetched[:le.Uint32(c.table[16:])]
	size, err := s2.DecodedLen(packed)
	if err != nil || crc32.Checksum(packed, castagnoli) != le.Uint32(c.table[20:]) {
		return c.file.damaged()
	}
	c.fetched, c.table = c.fetched[len(packed):], c.table[entrySize:]
	c.block = buffers.Grow(c.block[:0], size)[:size]
	if c.records, err = s2.Decode(c.block, packed); err != nil {
		return c.file.damaged()
	}
	return nil
}
