package extsort

import (
	"context"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"sync"

	"github.com/klauspost/compress/s2"

	"github.com/robotsieve/robotsieve/internal/buffers"
	"github.com/robotsieve/robotsieve/storage"
)

// File is a run in storage.
type File struct {
	storage.Info
	Store *storage.Store

	mu    sync.Mutex
	table []byte
}

// NewFile does not touch the file yet.
func NewFile(store *storage.Store, name string, size int64) *File {
	return &File{Info: storage.Info{Name: name, Size: size}, Store: store}
}

func (f *File) damaged() error { return fmt.Errorf("%s: %w", storage.Public(f.Name), ErrDamaged) }

func (f *File) readAt(ctx context.Context, p []byte, offset int64) error {
	return f.Store.ReadAt(ctx, f.Info, p, offset)
}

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
	if err := f.readAt(ctx, tail, f.Size-int64(len(tail))); err != nil {
		return nil, err
	}

	trailer := tail[len(tail)-trailerSize:]
	length := int64(le.Uint32(trailer))*entrySize + trailerSize
	if string(trailer[8:]) != magic || length > f.Size {
		return nil, f.damaged()
	}
	if length > int64(len(tail)) {
		tail = make([]byte, length)
		if err := f.readAt(ctx, tail, f.Size-length); err != nil {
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
	if err != nil {
		return nil, err
	}

	c := &fileCursor{
		file:    f,
		readAt:  func(p []byte, offset int64) error { return f.readAt(ctx, p, offset) },
		minRead: max(blockSize/2, storage.TraitsOf(f.Name).MinRead),
		keys:    keys,
	}
	for ; len(table) > 0 && le.Uint64(table[8:]) < keys.First; table = table[entrySize:] {
		c.offset += int64(le.Uint32(table[16:]))
	}
	for len(table) > 0 && le.Uint64(table[len(table)-entrySize:]) > keys.Last {
		table = table[:len(table)-entrySize]
	}
	c.table = table
	return c, nil
}

type fileCursor struct {
	file            *File
	readAt          func(p []byte, offset int64) error
	minRead         int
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
				c.window = nil
				c.block = nil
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
		c.records = c.records[8+n+int(size):]
		if c.keys.First <= key && key <= c.keys.Last {
			return key, payload, nil
		}
	}
}

// fetch reads the next few blocks.
func (c *fileCursor) fetch() error {
	size := 0
	for rest := c.table; len(rest) > 0 && size < c.minRead; rest = rest[entrySize:] {
		size += int(le.Uint32(rest[16:]))
	}
	c.window = buffers.Grow(c.window[:0], size)[:size]
	if err := c.readAt(c.window, c.offset); err != nil {
		return err
	}
	c.fetched = c.window
	c.offset += int64(size)
	return nil
}

func (c *fileCursor) nextBlock() error {
	if len(c.fetched) == 0 {
		if err := c.fetch(); err != nil {
			return err
		}
	}

	packed := c.fetched[:le.Uint32(c.table[16:])]
	size, err := s2.DecodedLen(packed)
	if err != nil || crc32.Checksum(packed, castagnoli) != le.Uint32(c.table[20:]) {
		return c.file.damaged()
	}
	c.fetched = c.fetched[len(packed):]
	c.table = c.table[entrySize:]

	c.block = buffers.Grow(c.block[:0], size)[:size]
	c.records, err = s2.Decode(c.block, packed)
	if err != nil {
		return c.file.damaged()
	}
	return nil
}
