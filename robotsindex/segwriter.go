package robotsindex

import (
	"bufio"
	"cmp"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io"
	"math"
	"math/bits"
	"slices"
	"strings"

	"github.com/zeebo/xxh3"

	"github.com/robotsieve/robotsieve/internal/buffers"
	"github.com/robotsieve/robotsieve/internal/compress"
	"github.com/robotsieve/robotsieve/robotstxt"
)

// Writing whole huge pages lets Linux cache and map the file in them, which makes lookups faster.
const hugePage = 2 << 20

// checkedWriter sums each 16 KiB that it writes. Its bufio.Writer keeps the first error.
type checkedWriter struct {
	w         *bufio.Writer
	offset    int64
	sum       uint32
	checksums []byte
}

func (c *checkedWriter) write(p []byte) {
	for len(p) > 0 {
		n := min(len(p), 1<<checkedShift-int(c.offset%(1<<checkedShift)))
		_, _ = c.w.Write(p[:n])
		c.sum = crc32.Update(c.sum, castagnoli, p[:n])
		c.offset += int64(n)
		p = p[n:]
		if c.offset%(1<<checkedShift) == 0 {
			c.checksums = le.AppendUint32(c.checksums, c.sum)
			c.sum = 0
		}
	}
}

// A blobWriter packs items with rising ids into compressed blocks. In a block
// each item is the step from the id before (uvarint) and its bytes behind their length.
type blobWriter struct {
	out                  *checkedWriter
	blockSize            int
	block, packed, table []byte
	first, last          uint32
}

func (b *blobWriter) add(id uint32, item []byte) {
	if len(b.block) == 0 {
		b.first = id
		b.last = id
	}
	b.block = appendString(binary.AppendUvarint(b.block, uint64(id-b.last)), buffers.String(item))
	b.last = id
	if len(b.block) >= b.blockSize {
		b.flush()
	}
}

func (b *blobWriter) flush() []byte {
	if len(b.block) > 0 {
		b.packed = compress.AppendFastZstd(b.packed[:0], b.block)
		b.block = b.block[:0]
		b.table = le.AppendUint32(b.table, b.first)
		b.table = le.AppendUint32(b.table, uint32(len(b.packed)))
		b.table = le.AppendUint64(b.table, uint64(b.out.offset))
		b.out.write(b.packed)
	}
	return b.table
}

// A segmentWriter takes staged records in order of hash.
type segmentWriter struct {
	out           checkedWriter
	bits          int
	sources       map[uint64]uint32 // records of other sources are left out
	stats         Stats
	reinterpreted int64
	pages         pageWriter

	siteFiles SiteFileCounts

	sections                   [sectionCount][]byte
	bodies, extracts, placesOf blobWriter
	hashes                     []uint64 // of the entries
	offsets                    []uint32

	knownBodies   map[[shaPrefix]byte]knownBody
	knownExtracts map[xxh3.Uint128]uint32
	reduced       robotstxt.Reduced

	hash  uint64
	group []groupedFetch // with that hash
	keys  []byte
	place []byte
}

type groupedFetch struct {
	storedFetch
	key    string
	a, b   string // the pair
	source uint32
	place  int64
}

func newSegmentWriter(w io.Writer, partitionBits int, sources map[uint64]uint32) *segmentWriter {
	s := &segmentWriter{
		out:           checkedWriter{w: bufio.NewWriterSize(w, hugePage)},
		bits:          partitionBits,
		sources:       sources,
		knownBodies:   map[[shaPrefix]byte]knownBody{},
		knownExtracts: map[xxh3.Uint128]uint32{},
	}
	s.bodies = blobWriter{out: &s.out, blockSize: 128 << 10}
	// A run reads extracts at random, so their blocks are small.
	s.extracts = blobWriter{out: &s.out, blockSize: 8 << 10}
	s.placesOf = blobWriter{out: &s.out, blockSize: 64 << 10}
	s.internExtract(nil)
	return s
}

func (s *segmentWriter) add(hash uint64, payload []byte) error {
	var r staged
	r.parse(payload)
	if r.typ == typeBody {
		s.internBody(r.a, r.b)
		return nil
	}
	g := groupedFetch{storedFetch: newStoredFetch(r.time, r.status, r.typ, 0), place: r.place}
	var accepted bool
	g.source, accepted = s.sources[r.source]
	if !accepted || r.isObsolete() {
		return nil
	}
	if r.typ == typePage || r.typ == typeSilent {
		s.pages.add(hash, &r)
	}
	if r.typ != typeSilent {
		s.addFetch(hash, &r, g)
	}
	return nil
}

func (s *segmentWriter) addFetch(hash uint64, r *staged, g groupedFetch) {
	if hash != s.hash {
		s.endGroup()
		s.hash = hash
	}
	last := len(s.group) - 1
	if last >= 0 && s.group[last].key == r.key {
		g.key = s.group[last].key
	} else {
		s.keys = append(s.keys, r.key...)
		g.key = buffers.String(s.keys[len(s.keys)-len(r.key):])
	}
	if r.typ == typeFile {
		body := s.internBody(r.a, r.b)
		g.word |= body.word
		g.signals = body.signals
		g.item = body.item
		if body.reinterpreted {
			s.reinterpreted++
		}
	} else {
		g.a = strings.Clone(r.a)
		g.b = strings.Clone(r.b)
	}
	if r.typ != typeOriginal || last < 0 || s.group[last].key != r.key {
		s.group = append(s.group, g)
	} else if old := &s.group[last]; compareOriginals(g.b, g.status(), old.b, old.status()) < 0 {
		*old = g // of the millions of responses that may share a digest, one is enough
	}
}

// compareOriginals puts files first, so that the choice does not depend on the order of sources.
func compareOriginals(shaA string, statusA int, shaB string, statusB int) int {
	return cmp.Or(
		cmp.Compare(len(shaB), len(shaA)),
		strings.Compare(shaA, shaB),
		cmp.Compare(statusB/100, statusA/100),
		cmp.Compare(statusA, statusB),
	)
}

type knownBody struct {
	storedFetch
	reinterpreted bool // the first rules stored it, and read it otherwise
}

func (s *segmentWriter) internBody(sha, body string) knownBody {
	key := [shaPrefix]byte(buffers.Bytes(sha))
	known, ok := s.knownBodies[key]
	if ok {
		return known
	}

	notes := readBody(&s.reduced, buffers.Bytes(body))
	known.word = uint64(notes)
	known.signals = s.internExtract(s.reduced.Signals)
	known.item = uint32(len(s.knownBodies))
	known.reinterpreted = wasMisread(buffers.Bytes(body), notes)

	crawl := s.internExtract(s.reduced.Crawl)
	s.sections[bodiesSection] = append(le.AppendUint32(s.sections[bodiesSection], crawl), sha...)
	s.bodies.add(known.item, buffers.Bytes(body))
	s.knownBodies[key] = known
	return known
}

// readBody fills reduced, and returns the notes that a fetch has for the body.
func readBody(reduced *robotstxt.Reduced, body []byte) robotstxt.Notes {
	text := robotstxt.Clip(body)
	reduced.Reduce(text)
	if robotstxt.IsBinary(text) {
		return binaryNote
	}
	return reduced.Notes
}

func (s *segmentWriter) internExtract(text []byte) uint32 {
	hash := xxh3.Hash128(text)
	id, ok := s.knownExtracts[hash]
	if !ok {
		id = uint32(len(s.knownExtracts))
		s.knownExtracts[hash] = id
		s.sections[extractsSection] = le.AppendUint64(le.AppendUint64(s.sections[extractsSection], hash.Lo), hash.Hi)
		s.extracts.add(id, text)
	}
	return id
}

func (s *segmentWriter) endGroup() {
	slices.SortStableFunc(s.group, func(a, b groupedFetch) int {
		return cmp.Or(strings.Compare(a.key, b.key), cmp.Compare(int64(a.word), int64(b.word)))
	})
	for rest := s.group; len(rest) > 0; {
		n := 1
		for n < len(rest) && rest[n].key == rest[0].key {
			n++
		}
		s.writeEntry(rest[:n])
		rest = rest[n:]
	}
	s.group = s.group[:0]
	s.keys = s.keys[:0]
}

func (s *segmentWriter) writeEntry(fetches []groupedFetch) {
	entries := s.sections[entriesSection]
	key := fetches[0].key
	offset := uint32(len(entries))
	s.hashes = append(s.hashes, s.hash)
	s.offsets = append(s.offsets, offset)
	s.place = s.place[:0]

	entries = buffers.Grow(entries, len(key)+20+fetchSize*len(fetches))
	entries = appendString(entries, key)
	entries = binary.AppendUvarint(entries, uint64(len(fetches)))
	for i := range fetches {
		g := &fetches[i]
		if g.typ() >= typeRedirect {
			g.item = uint32(len(s.sections[pairsSection]))
			s.sections[pairsSection] = appendString(appendString(s.sections[pairsSection], g.a), g.b)
		}
		entries = le.AppendUint64(entries, g.word)
		entries = le.AppendUint32(entries, g.signals)
		entries = le.AppendUint32(entries, g.item)
		s.place = binary.AppendUvarint(binary.AppendUvarint(s.place, uint64(g.source)), uint64(g.place))
		s.stats.count(g.storedFetch)
	}
	s.sections[entriesSection] = entries
	s.placesOf.add(offset, s.place)
	if isOriginKey(key) {
		s.stats.Origins++
	} else {
		s.siteFiles.count(key, len(fetches))
	}
}

func bucketOf(hash uint64, partitionBits int, buckets uint64) uint64 {
	bucket, _ := bits.Mul64(hash<<partitionBits, buckets)
	return bucket
}

// close returns the trailer's checksum.
func (s *segmentWriter) close() (uint32, error) {
	s.endGroup()
	size := len(s.sections[entriesSection])
	if int64(max(size, len(s.sections[pairsSection]))) > math.MaxUint32 {
		return 0, errors.New("a few addresses have over 4 GiB of captures between them: " +
			"add the sources in several calls")
	}
	s.stats.Bodies = int64(len(s.knownBodies))
	buckets := uint64(2*len(s.hashes) + 1)
	next := 0
	directory := make([]byte, 0, 4*(buckets+1))
	s.offsets = append(s.offsets, uint32(size))
	for bucket := range buckets + 1 {
		for next < len(s.hashes) && bucketOf(s.hashes[next], s.bits, buckets) < bucket {
			next++
		}
		directory = le.AppendUint32(directory, s.offsets[next])
	}
	s.sections[directorySection] = directory
	s.sections[bodyStore] = s.bodies.flush()
	s.sections[extractStore] = s.extracts.flush()
	s.sections[placeStore] = s.placesOf.flush()
	s.pages.close(&s.out, s.bits)

	var places []byte
	for _, section := range s.sections[:checksumsSection] {
		places = le.AppendUint64(le.AppendUint64(places, uint64(s.out.offset)), uint64(len(section)))
		s.out.write(section)
	}
	buffers.Put(s.sections[entriesSection])

	checksums := le.AppendUint32(s.out.checksums, s.out.sum)
	places = le.AppendUint64(places, uint64(s.out.offset))
	places = le.AppendUint64(places, uint64(len(checksums)))
	tail := append(checksums, places...)
	sum := crc32.Checksum(tail, castagnoli)
	_, _ = s.out.w.Write(append(le.AppendUint32(tail, sum), segmentMagic...))
	return sum, s.out.w.Flush()
}
