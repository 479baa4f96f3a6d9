package pq

import (
	"bytes"
	"encoding/binary"
	"math/bits"
	"slices"

	"github.com/parquet-go/parquet-go/format"

	"github.com/robotsieve/robotsieve/internal/buffers"
)

// A builtChunk is a column chunk that lacks only its place in a file.
type builtChunk struct {
	meta           thriftStruct
	parts          [][]byte
	size           int64
	dictionarySize int64
}

type chunkBuilder struct {
	builtChunk
	codec                format.CompressionCodec
	arena                *buffers.Arena
	values, uncompressed int64
	encodings            []format.Encoding
}

func (b *chunkBuilder) add(kind format.PageType, encoding format.Encoding, count, uncompressed int, parts ...[]byte) {
	for _, part := range parts {
		b.parts = append(b.parts, part)
		b.size += int64(len(part))
	}
	b.uncompressed += int64(uncompressed)
	if kind == format.DictionaryPage {
		b.dictionarySize = b.size
	} else {
		b.values += int64(count)
	}
	b.encodings = append(b.encodings, encoding)
}

func (b *chunkBuilder) copyPage(p *page) {
	b.add(p.pageType, p.encoding, p.count, len(p.raw)-len(p.body)+p.size, p.raw)
}

// writePage compresses body, and gives it back to the buffers.
func (b *chunkBuilder) writePage(kind format.PageType, encoding format.Encoding, count int, body []byte) error {
	defer buffers.Put(body)
	packed, err := compressPage(b.codec, body, b.arena)
	if err != nil {
		return err
	}
	b.addPacked(kind, encoding, count, len(body), packed)
	return nil
}

// addPacked takes the compressed body of a page, and the size that it had before.
func (b *chunkBuilder) addPacked(kind format.PageType, encoding format.Encoding, count, size int, packed []byte) {
	header := thriftStruct{
		i32(pageType, kind),
		i32(pageBytes, size),
		i32(pageCompressedBytes, len(packed)),
		typeHeader(kind, encoding, count),
	}.encode()
	b.add(kind, encoding, count, len(header)+size, header, packed)
}

func typeHeader(kind format.PageType, encoding format.Encoding, count int) field {
	if kind == format.DictionaryPage {
		return nested(pageDictionary, i32(dataValues, count), i32(dataEncoding, encoding))
	}
	return nested(pageData,
		i32(dataValues, count),
		i32(dataEncoding, encoding),
		i32(dataDefinitionEncoding, format.RLE),
		i32(dataRepetitionEncoding, format.RLE),
	)
}

// finish takes the fields that say which column this is.
func (b *chunkBuilder) finish(meta thriftStruct) builtChunk {
	b.encodings = append(b.encodings, format.RLE)
	slices.Sort(b.encodings)
	var encodings [][]byte
	for _, encoding := range slices.Compact(b.encodings) {
		encodings = append(encodings, i32(0, encoding).raw)
	}

	b.meta = meta.with(
		list(metaEncodings, tI32, encodings...),
		i32(metaCodec, b.codec),
		i64(metaValues, b.values),
		i64(metaBytes, b.uncompressed),
	)
	return b.builtChunk
}

// appendLevels writes count levels as a version 1 page has them. Nil levels are all the highest.
func appendLevels(body, levels []byte, count int, highest byte) []byte {
	if highest == 0 {
		return body
	}
	start := len(body)
	body = append(body, 0, 0, 0, 0) // room for the length
	if levels == nil {
		body = append(binary.AppendUvarint(body, uint64(count)<<1), highest)
	} else {
		body = appendHybrid(body, levels, bits.Len8(highest))
	}
	le.PutUint32(body[start:], uint32(len(body)-start-4))
	return body
}

func appendIndices(body []byte, indices []uint32, entries int) []byte {
	width := max(1, bits.Len(uint(max(entries, 1)-1)))
	return appendHybrid(append(body, byte(width)), indices, width)
}

func appendBooleans(body, values []byte) []byte { return pack(body, values, 1, (len(values)+7)/8) }

// maxBound is the longest value that is kept as a minimum or maximum.
const maxBound = 256

// bounds gathers statistics, for the types whose order is plain to see.
type bounds struct {
	ordered     bool
	least, most []byte
	nulls       int64
	unknown     bool // some page was not looked at
}

func newBounds(l *leaf) bounds {
	logical := l.element.child(elementLogical)
	converted := l.element.int(elementConverted)
	bare := len(logical) == 0 && !l.element.has(elementConverted)
	switch l.physical {
	case format.ByteArray:
		isText := logical.has(logicalString) || len(logical) == 0 && converted == convertedUTF8
		return bounds{ordered: bare || isText}
	case format.Int32, format.Int64:
		signed := logical.child(logicalInteger).get(integerSigned).wireType == tTrue ||
			convertedInt8 <= converted && converted <= convertedInt64
		return bounds{ordered: bare || signed || l.isTimestamp() || l.annotated(logicalDate, convertedDate)}
	default:
		return bounds{}
	}
}

// see takes the values [from, to), which must hold until fields is called.
func (b *bounds) see(c *contents, from, to, width int) {
	for i := from; i < to && b.ordered && !b.unknown; i++ {
		value := c.value(i, width)
		if b.least == nil || less(value, b.least, width) {
			b.least = value
		}
		if b.most == nil || less(b.most, value, width) {
			b.most = value
		}
	}
}

func less(a, b []byte, width int) bool {
	switch width {
	case 4:
		return int32(le.Uint32(a)) < int32(le.Uint32(b))
	case 8:
		return int64(le.Uint64(a)) < int64(le.Uint64(b))
	}
	return bytes.Compare(a, b) < 0
}

func (b *bounds) fields() []field {
	if b.unknown {
		return nil
	}
	stats := []field{i64(statsNulls, b.nulls)}
	if b.least != nil && max(len(b.least), len(b.most)) <= maxBound {
		stats = append(stats, text(statsMax, string(b.most)), text(statsMin, string(b.least)))
	}
	return []field{nested(metaStatistics, stats...)}
}
