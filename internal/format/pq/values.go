package pq

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/parquet-go/parquet-go/encoding/bytestreamsplit"
	"github.com/parquet-go/parquet-go/format"

	"github.com/robotsieve/robotsieve/internal/buffers"
	"github.com/robotsieve/robotsieve/internal/prefetch"
)

// decodeValues brings every encoding to indices or to the plain form.
func (p *page) decodeValues(c *chunk, data []byte, arena *buffers.Arena) error {
	encoding := p.encoding
	if p.pageType == format.DictionaryPage || p.present == 0 {
		encoding = format.Plain
	}
	if encoding != format.Plain && p.usesDictionary() {
		return p.readIndices(data, arena)
	}

	plain, err := c.toPlain(encoding, data, p.present, arena)
	if err != nil {
		return err
	}
	p.plain = plain
	return p.findStarts(c.leaf.width, arena)
}

func (c *contents) readIndices(data []byte, arena *buffers.Arena) error {
	if len(data) == 0 {
		return errValuesShort
	}
	c.indices = buffers.Numbers[uint32](arena, c.present)
	if err := decodeHybrid(c.indices, data[1:], int(data[0])); err != nil {
		return err
	}
	c.highest = slices.Max(c.indices)
	return nil
}

// toPlain decodes n values.
func (c *chunk) toPlain(encoding format.Encoding, data []byte, n int, arena *buffers.Arena) ([]byte, error) {
	integers := c.leaf.physical == format.Int32 || c.leaf.physical == format.Int64
	arrays := c.leaf.physical == format.ByteArray || c.leaf.physical == format.FixedLenByteArray
	switch {
	case (encoding == format.Plain || encoding == format.RLE) && c.leaf.physical == format.Boolean:
		return decodeBooleans(encoding, data, n, arena)
	case encoding == format.Plain:
		return data, nil
	case encoding == format.ByteStreamSplit && c.leaf.width > 0 && len(data) == n*c.leaf.width:
		return joinStreams(data, c.leaf.width, arena)
	case encoding == format.DeltaBinaryPacked && integers:
		return decodeDeltaIntegers(data, n, c.leaf.width, arena)
	case (encoding == format.DeltaLengthByteArray || encoding == format.DeltaByteArray) && arrays:
		return c.decodeDeltaArrays(data, n, encoding == format.DeltaByteArray, arena)
	default:
		return nil, fmt.Errorf("%d bytes in the encoding %v cannot be read as %d values of type %v",
			len(data), encoding, n, c.leaf.physical)
	}
}

func decodeBooleans(encoding format.Encoding, data []byte, n int, arena *buffers.Arena) ([]byte, error) {
	if encoding == format.RLE {
		section, _, err := cutSection(data)
		if err != nil {
			return nil, err
		}
		return decodeLevels(section, 1, n, arena)
	}

	if n > 8*len(data) {
		return nil, errValuesShort
	}
	plain := arena.Get(n)
	unpack(plain, data, 1)
	return plain, nil
}

// joinStreams decodes BYTE_STREAM_SPLIT.
func joinStreams(data []byte, width int, arena *buffers.Arena) ([]byte, error) {
	var split bytestreamsplit.Encoding
	return split.DecodeFixedLenByteArray(arena.Get(len(data)), data, width)
}

func decodeDeltaIntegers(data []byte, n, width int, arena *buffers.Arena) ([]byte, error) {
	numbers := buffers.Numbers[uint64](arena, n)
	if _, err := decodeDelta(numbers, data); err != nil {
		return nil, err
	}

	plain := arena.Get(n*width + 8)
	for i, number := range numbers {
		le.PutUint64(plain[i*width:], number)
	}
	return plain, nil
}

// readAhead is several short values, in bytes.
const readAhead = 1024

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
	at := 0
	plain := c.plain
	starts := c.starts[:c.present]
	for i := range starts {
		if at+4 > len(plain) {
			return errValuesShort
		}
		// Each length says where the next one is, so the processor cannot read ahead by itself.
		prefetch.Line(&plain[min(at+readAhead, len(plain)-1)])
		starts[i] = uint32(at)
		at += 4 + int(le.Uint32(plain[at:at+4]))
	}
	c.starts[c.present] = uint32(at)
	if at > len(plain) {
		return errValuesShort
	}
	return nil
}

// valueRange returns the plain form of the values [from, to).
func (c *contents) valueRange(from, to, width int) []byte {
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

// deltaArrays are values that each take a prefix of the one before, and add a suffix.
type deltaArrays struct {
	prefixes, suffixes []uint64 // the lengths, in the lower 32 bits
	data               []byte   // the suffixes, end to end
}

func (c *chunk) decodeDeltaArrays(data []byte, n int, prefixed bool, arena *buffers.Arena) (plain []byte, err error) {
	arrays := deltaArrays{
		prefixes: make([]uint64, n),
		suffixes: buffers.Numbers[uint64](arena, n),
	}
	if prefixed {
		data, err = decodeDelta(arrays.prefixes, data)
		if err != nil {
			return nil, err
		}
	}
	arrays.data, err = decodeDelta(arrays.suffixes, data)
	if err != nil {
		return nil, err
	}

	size, stored, err := arrays.measure(c.leaf.width)
	if err != nil {
		return nil, err
	}
	// What the prefixes add is not in the page's header.
	c.grown += int64(size - stored)
	if err := cmp.Or(c.leaf.limiter.hold(c.leaf.name, c.grown), c.leaf.limiter.expand(size-stored)); err != nil {
		return nil, err
	}
	if size > math.MaxInt32 {
		return nil, errors.New("its values take more than 2 GiB")
	}
	return arrays.appendPlain(arena.Get(size)[:0], c.leaf.width), nil
}

// measure checks the lengths. It returns the size of the values with a length before each, and that of the suffixes.
func (a *deltaArrays) measure(width int) (size, stored int, err error) {
	previous := 0
	for i := range a.suffixes {
		prefix := int(uint32(a.prefixes[i]))
		suffix := int(uint32(a.suffixes[i]))
		stored += suffix
		if prefix > previous || stored > len(a.data) || width > 0 && prefix+suffix != width {
			return 0, 0, errValuesShort
		}
		previous = prefix + suffix
		size += 4 + previous
	}
	return size, stored, nil
}

func (a *deltaArrays) appendPlain(plain []byte, width int) []byte {
	data := a.data
	var last []byte
	for i := range a.suffixes {
		prefix := uint32(a.prefixes[i])
		suffix := uint32(a.suffixes[i])
		if width == 0 {
			plain = le.AppendUint32(plain, prefix+suffix)
		}

		start := len(plain)
		plain = append(plain, last[:prefix]...)
		plain = append(plain, data[:suffix]...)
		last = plain[start:]
		data = data[suffix:]
	}
	return plain
}
