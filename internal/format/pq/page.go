package pq

import (
	"bytes"
	"errors"
	"fmt"
	"hash/crc32"
	"math"
	"math/bits"
	"sync"

	"github.com/parquet-go/parquet-go/format"

	"github.com/robotsieve/robotsieve/internal/buffers"
	"github.com/robotsieve/robotsieve/internal/splice"
)

// A storedPage is what is known of a page without its contents.
type storedPage struct {
	raw, body []byte       // with and without the header
	header    thriftStruct // of the page's own kind
	pageType  format.PageType
	encoding  format.Encoding
	count     int // values, nulls included
	size      int // of the body, uncompressed

	// The page has values of the rows [firstRow, endRow) of its row group.
	firstRow, endRow int64
}

// A page is its stored bytes, and its contents once someone needs them.
type page struct {
	storedPage
	// shared marks a page that several batches use, which no arena may hold.
	shared bool
	block  *block // that raw is in, if the page came from a pageStream

	once sync.Once
	contents
	err error
}

// contents are a page's levels and values, whatever their encoding was.
type contents struct {
	rep, def []byte // nil where the column has no such levels; def also where none is null
	present  int    // values that are not null
	indices  []uint32
	highest  uint32 // of the indices
	// plain is the PLAIN encoding, except that a boolean takes a byte. For byte
	// arrays, value i and its length take plain[starts[i]:starts[i+1]].
	plain  []byte
	starts []uint32

	// snappy is set if plain is part of a snappy block, in which it starts at plainAt.
	snappy  *splice.Block
	plainAt int
}

// start returns where value i starts in plain.
func (c *contents) start(i, width int) int {
	if width > 0 {
		return i * width
	}
	return int(c.starts[i])
}

func (p *page) usesDictionary() bool {
	const older = format.PlainDictionary //nolint:staticcheck // files still have it
	return p.encoding == format.RLEDictionary || p.encoding == older
}

// parsePage reads the page that b starts with. If b is too short it fails with
// errThriftShort, and gives the size needed once that is known.
func parsePage(b []byte) (p *page, needed int, err error) {
	r, n, err := readStruct(b)
	if err != nil {
		return nil, 0, err
	}

	stored := r.int(pageCompressedBytes)
	size := r.int(pageBytes)
	if stored < 0 || size < 0 || stored|size >= 1<<31 {
		return nil, 0, fmt.Errorf("a page of %d bytes, %d uncompressed", stored, size)
	}
	needed = n + int(stored)
	if needed > len(b) {
		return nil, needed, errThriftShort
	}

	p = &page{storedPage: storedPage{
		raw:      b[:needed],
		body:     b[n:needed],
		pageType: format.PageType(r.int(pageType)),
		size:     int(size),
	}}
	if r.has(pageCRC) && uint32(r.int(pageCRC)) != crc32.ChecksumIEEE(p.body) {
		return nil, 0, errors.New("a page does not match its checksum")
	}

	encoding := int16(dataEncoding)
	switch p.pageType {
	case format.DataPage:
		p.header = r.child(pageData)
	case format.DictionaryPage:
		p.header = r.child(pageDictionary)
	case format.DataPageV2:
		p.header = r.child(pageDataV2)
		encoding = v2Encoding
	default: // it has no header that we know, and is refused below
	}
	count := p.header.int(dataValues)
	if !p.header.has(dataValues) || count < 0 || count > math.MaxInt32 {
		return nil, 0, fmt.Errorf("a page of type %d with %d values", p.pageType, count)
	}
	p.count = int(count)
	p.encoding = format.Encoding(p.header.int(encoding))
	return p, needed, nil
}

func (p *page) decode(c *chunk, arena *buffers.Arena) error {
	p.once.Do(func() {
		if p.shared {
			arena = nil
		}
		p.err = p.decodeBody(c, arena)
		if _, overLimit := errors.AsType[*limitError](p.err); p.err != nil && !overLimit {
			p.err = corrupt("a page of column %q: %v", c.leaf.name, p.err)
		}
	})
	return p.err
}

func (p *page) decodeBody(c *chunk, arena *buffers.Arena) error {
	open := p.openV1
	if p.pageType == format.DataPageV2 {
		open = p.openV2
	}
	values, err := open(c, arena)
	if err != nil {
		return err
	}

	p.present = p.count
	if p.def != nil {
		p.present = bytes.Count(p.def, []byte{c.leaf.maxDef})
	}
	if p.present == p.count {
		p.def = nil
	}
	if p.encoding != format.Plain && p.pageType != format.DictionaryPage || c.leaf.physical == format.Boolean {
		p.snappy = nil
	}
	return p.decodeValues(c, values, arena)
}

// openV1 decodes the levels of a page that is compressed as a whole, and returns its encoded values.
func (p *page) openV1(c *chunk, arena *buffers.Arena) ([]byte, error) {
	data, err := p.uncompressed(c.info.codec, p.body, p.size, arena)
	if err != nil || p.pageType == format.DictionaryPage {
		return data, err
	}

	p.rep, data, err = p.cutLevels(data, c.leaf.maxRep, dataRepetitionEncoding, arena)
	if err != nil {
		return nil, err
	}
	p.def, data, err = p.cutLevels(data, c.leaf.maxDef, dataDefinitionEncoding, arena)
	p.plainAt = p.size - len(data)
	return data, err
}

// openV2 is openV1 for a page whose levels come before what is compressed.
func (p *page) openV2(c *chunk, arena *buffers.Arena) (values []byte, err error) {
	rep := p.header.int(v2RepetitionBytes)
	def := p.header.int(v2DefinitionBytes)
	if rep < 0 || def < 0 || rep|def >= 1<<31 || rep+def > int64(min(len(p.body), p.size)) {
		return nil, errValuesShort
	}

	p.rep, err = decodeLevels(p.body[:rep], c.leaf.maxRep, p.count, arena)
	if err != nil {
		return nil, err
	}
	p.def, err = decodeLevels(p.body[rep:rep+def], c.leaf.maxDef, p.count, arena)
	if err != nil {
		return nil, err
	}

	codec := c.info.codec
	if p.header.get(v2Compressed).wireType == tFalse {
		codec = format.Uncompressed
	}
	return p.uncompressed(codec, p.body[rep+def:], p.size-int(rep+def), arena)
}

// uncompressed returns data itself or bytes of the arena.
func (c *contents) uncompressed(
	codec format.CompressionCodec, data []byte, size int, arena *buffers.Arena,
) (plain []byte, err error) {
	if size == 0 {
		return nil, nil
	}
	if codec == format.Uncompressed {
		return data, nil
	}
	plain = arena.Get(size)
	if codec == format.Snappy {
		c.snappy, err = splice.Decode(plain, data)
		return plain, err
	}
	return plain, decompress(codec, plain, data)
}

func decodeLevels(src []byte, highest byte, count int, arena *buffers.Arena) ([]byte, error) {
	if highest == 0 {
		return nil, nil
	}
	levels := arena.Get(count)
	return levels, decodeHybrid(levels, src, bits.Len8(highest))
}

// cutLevels takes levels from the front of a version 1 page.
func (p *page) cutLevels(
	data []byte, highest byte, encodingField int16, arena *buffers.Arena,
) (levels, rest []byte, err error) {
	if highest == 0 {
		return nil, data, nil
	}
	if format.Encoding(p.header.int(encodingField)) != format.BitPacked {
		section, rest, err := cutSection(data)
		if err != nil {
			return nil, nil, err
		}
		levels, err = decodeLevels(section, highest, p.count, arena)
		return levels, rest, err
	}

	// This old encoding starts each byte at its highest bit.
	width := bits.Len8(highest)
	size := (p.count*width + 7) / 8
	if size > len(data) {
		return nil, nil, errValuesShort
	}
	levels = make([]byte, p.count)
	for bit := range p.count * width {
		levels[bit/width] = levels[bit/width]<<1 | data[bit/8]>>(7-bit%8)&1
	}
	return levels, data[size:], nil
}

// cutSection takes the bytes that a four-byte length announces.
func cutSection(data []byte) (section, rest []byte, err error) {
	if len(data) < 4 || int(le.Uint32(data)) > len(data)-4 {
		return nil, nil, errValuesShort
	}
	end := 4 + int(le.Uint32(data))
	return data[4:end], data[end:], nil
}
