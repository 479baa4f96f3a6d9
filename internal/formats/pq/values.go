package pq

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/parquet-go/parquet-go/format"

	"github.com/robotsieve/robotsieve/internal/buffers"
)

// decodeValues brings every encoding to indices or to the plain form.
func (p *page) decodeValues(c *chunk, data []byte, arena *buffers.Arena) (err error) {
	l := c.leaf
	n, encoding := p.present, p.encoding
	if p.kind == format.DictionaryPage || n == 0 {
		encoding = format.Plain
	}
	integers := l.physical == format.Int32 || l.physical == format.Int64
	arrays := l.physical == format.ByteArray || l.physical == format.FixedLenByteArray
	switch {
	case encoding != format.Plain && p.usesDictionary():
		if len(data) == 0 {
			return errValuesShort
		}
		p.indices = buffers.Numbers[uint32](arena, n)
		err = decodeHybrid(p.indices, data[1:], int(data[0]))
		p.highest = slices.Max(p.indices)
		return err
	case encoding == format.Plain && l.physical == format.Boolean && n <= 8*len(data):
		p.plain = arena.Get(n)
		unpack(p.plain, data, 1)
	case encoding == format.Plain && l.physical == format.Boolean:
		return errValuesShort
	case encoding == format.Plain:
		p.plain = data
	case encoding == format.RLE && l.physical == format.Boolean:
		if data, _, err = cutSection(data); err == nil {
			p.plain, err = decodeLevels(data, 1, n, arena)
		}
	case encoding == format.ByteStreamSplit && l.width > 0 && len(data) == n*l.width:
		p.plain = arena.Get(len(data))
		for i, b := range data {
			p.plain[i%n*l.width+i/n] = b
		}
	case encoding == format.DeltaBinaryPacked && integers:
		numbers := buffers.Numbers[uint64](arena, n)
		_, err = decodeDelta(numbers, data)
		p.plain = arena.Get(n*l.width + 8)
		for i, number := range numbers {
			le.PutUint64(p.plain[i*l.width:], number)
		}
	case (encoding == format.DeltaLengthByteArray || encoding == format.DeltaByteArray) && arrays:
		p.plain, err = c.decodeDeltaArrays(data, n, encoding == format.DeltaByteArray, arena)
	default:
		return fmt.Errorf("%d bytes in the encoding %v cannot be read as %d values of type %v", len(data), encoding, n, l.physical)
	}
	if err != nil {
		return err
	}
	return p.findStarts(l.width, arena)
}

func (c *contents) findStarts(width int, arena *buffers.Arena) error {
	least := width
	if width == 0 {
		least = 4
	}
	if c.present*least > len(c.plain) {
		return errValuesShort
	}
	if width > 0 {
		return nil
	}
	c.starts = buffers.Numbers[uint32](arena, c.present+1)
	at, plain := 0, c.plain
	for i := range c.present {
		if at+4 > len(plain) {
			return errValuesShort
		}
		c.starts[i] = uint32(at)
		at += 4 + int(le.Uint32(plain[at:]))
	}
	if c.starts[c.present] = uint32(at); at > len(plain) {
		return errValuesShort
	}
	return nil
}

// span returns the plain form of the values [from, to).
func (c *contents) span(from, to, width int) []byte {
	if width > 0 {
		return c.plain[from*width : to*width]
	}
	return c.plain[c.starts[from]:c.starts[to]]
}

// value returns value i, without a length.
func (c *contents) value(i, width int) []byte {
	if width > 0 {
		return c.plain[i*width : (i+1)*width]
	}
	return c.plain[c.starts[i]+4 : c.starts[i+1]]
}

func (c *chunk) decodeDeltaArrays(data []byte, n int, prefixed bool, arena *buffers.Arena) (plain []byte, err error) {
	width := c.width
	prefixes, suffixes := make([]uint64, n), buffers.Numbers[uint64](arena, n)
	if prefixed {
		if data, err = decodeDelta(prefixes, data); err != nil {
			return nil, err
		}
	}
	if data, err = decodeDelta(suffixes, data); err != nil {
		return nil, err
	}
	size, stored, previous := 0, 0, 0
	for i := range n {
		prefix, suffix := int(uint32(prefixes[i])), int(uint32(suffixes[i]))
		if stored += suffix; prefix > previous || stored > len(data) || width > 0 && prefix+suffix != width {
			return nil, errValuesShort
		}
		previous = prefix + suffix
		size += 4 + previous
	}
	// What the prefixes add is not in the page's header.
	c.grown += int64(size - stored)
	if err := cmp.Or(c.guard.hold(c.name, c.grown), c.guard.expand(size-stored)); err != nil {
		return nil, err
	}
	if size > math.MaxInt32 {
		return nil, errors.New("its values take more than 2 GiB")
	}
	plain = arena.Get(size)[:0]
	var last []byte
	for i := range n {
		prefix, suffix := uint32(prefixes[i]), uint32(suffixes[i])
		if width == 0 {
			plain = le.AppendUint32(plain, prefix+suffix)
		}
		start := len(plain)
		plain = append(append(plain, last[:prefix]...), data[:suffix]...)
		last, data = plain[start:], data[suffix:]
	}
	return plain, nil
}
