package robotsindex

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"os"
	"sync"
	"sync/atomic"

	"github.com/edsrzf/mmap-go"

	"github.com/robotsieve/robotsieve/internal/buffers"
)

// A segment is a mapped file. Each 16 KiB is checked when it is first read, so
// opening costs the same whatever the size. It is safe for concurrent use.
type segment struct {
	name      string
	layer     *layer
	data      mmap.MMap
	sections  [sectionCount]struct{ offset, size uint64 }
	buckets   uint64
	pages     pageStats
	checksums []byte
	checked   []atomic.Uint64 // a bit for each checksum

	readAtRandom sync.Once

	// reparsed is nil if the stored notes and extracts hold.
	reparsed reparsedBodies
	// pagesLackRows says that only the entries know of the pages that say something.
	pagesLackRows bool
}

func openSegment(name string, info *segmentInfo, l *layer) (*segment, error) {
	file, err := os.Open(name)
	if errors.Is(err, os.ErrNotExist) {
		return nil, damaged(name, "the file is missing")
	}
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }() // the mapping outlives it
	stat, err := file.Stat()
	if err != nil {
		return nil, err
	}
	if stat.Size() != info.Size || info.Size < trailerSize {
		return nil, damaged(name, fmt.Sprintf("%d bytes where %d were written", stat.Size(), info.Size))
	}
	s := &segment{name: name, layer: l, pages: info.Pages}
	s.data, err = mmap.Map(file, mmap.RDONLY, 0)
	if err != nil {
		return nil, fmt.Errorf("map %s: %w", name, err)
	}
	if !s.readTrailer(info.Trailer) {
		return nil, errors.Join(damaged(name, "its trailer does not match"), s.data.Unmap())
	}
	s.upgrade()
	return s, nil
}

func (s *segment) readTrailer(expected uint32) bool {
	end := uint64(len(s.data) - trailerSize)
	trailer := s.data[end:]
	for i := range s.sections {
		section := &s.sections[i]
		section.offset = le.Uint64(trailer[16*i:])
		section.size = le.Uint64(trailer[16*i+8:])
		if section.offset > end || section.size > end-section.offset {
			return false
		}
	}
	covered := s.sections[checksumsSection].offset
	s.checksums = s.data[covered:end]
	parts := covered>>checkedShift + 1
	s.checked = make([]atomic.Uint64, parts/64+1)
	s.buckets = s.sections[directorySection].size/4 - 1
	return string(trailer[trailerSize-4:]) == segmentMagic &&
		le.Uint32(trailer[trailerSize-8:]) == expected &&
		crc32.Checksum(s.data[covered:len(s.data)-8], castagnoli) == expected &&
		uint64(len(s.checksums)) == 4*parts &&
		s.sections[directorySection].size >= 8
}

func (s *segment) malformed() error { return damaged(s.name, "its parts do not fit together") }

// read returns checked bytes of the file.
func (s *segment) read(from, size uint64) ([]byte, error) {
	covered := s.sections[checksumsSection].offset
	if from > covered || size > covered-from {
		return nil, s.malformed()
	}
	// The page in which a file was cut raises no fault, and reads as zeros from there on.
	if s.data[len(s.data)-1] != segmentMagic[3] {
		return nil, damaged(s.name, cutShort)
	}
	if size < 1<<checkedShift && s.isChecked(from>>checkedShift) && s.isChecked((from+size)>>checkedShift) {
		return s.data[from : from+size], nil
	}
	return s.check(from, size)
}

func (s *segment) isChecked(part uint64) bool { return s.checked[part/64].Load()>>(part%64)&1 != 0 }

func (s *segment) check(from, size uint64) ([]byte, error) {
	covered := s.sections[checksumsSection].offset
	for part := from >> checkedShift; part<<checkedShift < from+size; part++ {
		if s.isChecked(part) {
			continue
		}
		start := part << checkedShift
		end := min(start+1<<checkedShift, covered)
		if crc32.Checksum(s.data[start:end], castagnoli) != le.Uint32(s.checksums[4*part:]) {
			return nil, damaged(s.name, fmt.Sprintf("a checksum fails near offset %d", start))
		}
		s.checked[part/64].Or(1 << (part % 64))
	}
	return s.data[from : from+size], nil
}

func (s *segment) readIn(section int, from, size uint64) ([]byte, error) {
	if whole := s.sections[section].size; from > whole || size > whole-from {
		return nil, s.malformed()
	}
	return s.read(s.sections[section].offset+from, size)
}

// An entry is the fetches of one key in one segment.
type entry struct {
	segment *segment
	offset  uint32
	key     string
	fetches []byte
}

func (e *entry) len() int { return len(e.fetches) / fetchSize }

func (e *entry) fetch(i int) storedFetch {
	b := e.fetches[i*fetchSize:][:fetchSize]
	return storedFetch{le.Uint64(b), le.Uint32(b[8:]), le.Uint32(b[12:])}
}

// upTo counts the fetches at or before a time.
func (e *entry) upTo(time int64) int {
	lo := 0
	hi := e.len()
	for hi-lo > 8 {
		mid := int(uint(lo+hi) >> 1)
		if int64(le.Uint64(e.fetches[mid*fetchSize:]))>>24 <= time {
			lo = mid + 1
		} else {
			hi = mid
		}
	}
	// Counting the last few costs less than the branches that a search would guess wrong.
	for rest := e.fetches[lo*fetchSize : hi*fetchSize]; len(rest) >= fetchSize; rest = rest[fetchSize:] {
		hi -= int(uint64(time-int64(le.Uint64(rest))>>24) >> 63)
	}
	return hi
}

// cutEntry reads into e the entry that b starts with, and returns its size, or 0 if it is malformed.
func cutEntry(b []byte, e *entry) int {
	key, rest, ok := cutBytes(b)
	count, n := binary.Uvarint(rest)
	if !ok || len(key) == 0 || n <= 0 || count > uint64(len(rest)-n)/fetchSize {
		return 0
	}
	e.key = buffers.String(key)
	e.fetches = rest[n : n+int(count)*fetchSize]
	return len(b) - len(rest) + n + len(e.fetches)
}

func (s *segment) bucket(hash uint64) uint64 { return bucketOf(hash, s.layer.Bits, s.buckets) }

func (s *segment) directoryAt(hash uint64) uint64 {
	return s.sections[directorySection].offset + 4*s.bucket(hash)
}

func (s *segment) find(key string, hash uint64, e *entry) (found bool, err error) {
	bounds, err := s.read(s.directoryAt(hash), 8)
	if err != nil {
		return false, err
	}
	e.segment = s
	e.offset = le.Uint32(bounds)
	entries, err := s.read(s.sections[entriesSection].offset+uint64(e.offset), uint64(le.Uint32(bounds[4:])-e.offset))
	for len(entries) > 0 {
		size := cutEntry(entries, e)
		if size == 0 {
			return false, s.malformed()
		}
		if e.key == key {
			return true, nil
		}
		entries = entries[size:]
		e.offset += uint32(size)
	}
	return false, err
}

func (s *segment) pair(offset uint32) (a, b string, err error) {
	var pair [2]string
	at := uint64(offset)
	for i := range pair {
		head, err := s.readIn(pairsSection, at, min(binary.MaxVarintLen32, s.sections[pairsSection].size-at))
		if err != nil {
			return "", "", err
		}
		size, n := binary.Uvarint(head)
		if n <= 0 {
			return "", "", s.malformed()
		}
		text, err := s.readIn(pairsSection, at+uint64(n), size)
		if err != nil {
			return "", "", err
		}
		pair[i] = buffers.String(text)
		at += uint64(n) + size
	}
	return pair[0], pair[1], nil
}

func (s *segment) row(section int, id uint32) ([]byte, error) {
	return s.readIn(section, uint64(id)*rowSize, rowSize)
}
