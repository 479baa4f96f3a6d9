package robotsindex

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"net/http"
	"strings"

	"github.com/robotsieve/robotsieve/robotstxt"
	"github.com/robotsieve/robotsieve/storage"
)

// A segment holds the keys of one range of hashes. Numbers are little-endian.
//
//	blocks      zstd frames of the three blob stores, in any order
//	pages       in format 3, where the manifest says: rows, by hash of URL and then by time;
//	            then for each bucket, and once more: the number of its first row (4)
//	entries     for each key, by hash: length (uvarint), key, count (uvarint), fetches
//	directory   for each bucket, and once more: where its entries start (4)
//	pairs       two strings, each behind its length (uvarint)
//	bodies      for each body: its crawl extract (4), the start of its SHA-256 (12)
//	extracts    for each extract: its XXH3-128 (16)
//	3 tables    for each block of a store: first id (4), size (4), offset (8)
//	checksums   a CRC-32C (4) for each 16 KiB of all the above
//	trailer     offset (8) and size (8) of each section from entries to checksums,
//	            a CRC-32C of checksums and trailer so far (4), "RSIX"
//
// A stored fetch has 16 bytes: time (40 bits, signed), status (10), type (6) and
// notes (8), from the top of a 64-bit word; a signals extract (4); and a body
// for a file, or else the offset of a pair (4). Fetches are in order of time.
//
// For example, the entry of an origin with one capture, a 200 at 2026-11-01T00:00:00Z:
//
//	11 68 74 74 70 73 3a 2f 2f 61 2e 65 78 61 6d 70 6c 65   17 bytes of key: https://a.example
//	01                                                      one fetch
//	00 02 32 00 81 e6 6a 00                                 time 0x6ae68100, status 200, a file, no notes
//	01 00 00 00                                             signals extract 1
//	00 00 00 00                                             body 0
//
// A row of pages is one fetch, in 16 bytes: the top 64 bits of the hash of the
// page's key; then, from the top of a word, the hash's next 23 bits, the time
// plus 2^39 (40), and whether the fetch says something and so is in an entry too (1).
//
// older.go says how earlier formats differ.

const (
	// formatVersion changes when the layout does.
	formatVersion = 3
	// rulesVersion changes when a body would give other extracts, or other notes.
	// Lookups read the bodies of older layers again, and Compact does so for good.
	rulesVersion = 3

	segmentMagic = "RSIX"
	checkedShift = 14
	fetchSize    = 16
	rowSize      = 16 // in bodies, extracts and the block tables
	shaPrefix    = 12
	trailerSize  = sectionCount*16 + 8
)

const (
	entriesSection = iota
	directorySection
	pairsSection
	bodiesSection
	extractsSection
	bodyStore    // ids count the bodies
	extractStore // ids count the extracts; 0 is the empty one
	placeStore   // ids are offsets of entries; for each fetch, source and offset (uvarints)
	checksumsSection
	sectionCount
)

var (
	le         = binary.LittleEndian
	castagnoli = crc32.MakeTable(crc32.Castagnoli)
)

// ErrDamaged means that an index is not as it was written. It is never taken for a lack of captures.
var ErrDamaged = errors.New("the index is damaged")

func damaged(name, what string) error {
	return fmt.Errorf("%s: %w (%s): restore the file, or build the index again",
		storage.Public(name), ErrDamaged, what)
}

// A fetchType says what a stored fetch is. The numbers are stored, and the types from typeRedirect on have a pair.
type fetchType uint8

const (
	typeFailure fetchType = iota
	typeNoFile
	typeFile
	typeRedirect // its pair is the target's key, and nothing
	typeRevisit  // its pair is the target's key if it redirects, and a digest's key
	typeOriginal // under a digest's key; its pair is the response's key, and its body's SHA prefix if it is a file
	typePage     // under a page's key; its pair is what the page says, and nothing
	typeObsolete // never written
	typeSilent   // only ever staged; its place is the low part of its pageHash
	typeBody     // only ever staged, ahead of the files that have it; its pair is as theirs
)

// A storedFetch is the 16 bytes of a fetch, decoded. Its item is a body or a pair.
type storedFetch struct {
	word          uint64
	signals, item uint32
}

func newStoredFetch(time int64, status int, k fetchType, notes robotstxt.Notes) storedFetch {
	return storedFetch{word: uint64(time)<<24 | uint64(status)<<14 | uint64(k)<<8 | uint64(notes)}
}

func (s storedFetch) time() int64            { return int64(s.word) >> 24 }
func (s storedFetch) status() int            { return int(s.word >> 14 & 1023) }
func (s storedFetch) typ() fetchType         { return fetchType(s.word >> 8 & 63) }
func (s storedFetch) notes() robotstxt.Notes { return robotstxt.Notes(s.word) }

// isRepeat reports whether the fetch stands for its address's earlier capture, whatever type it is stored as.
func (s storedFetch) isRepeat() bool { return s.status() == http.StatusNotModified }

// binaryNote marks a binary body that the first rules stored as a file. It makes a failure of the fetch.
const binaryNote robotstxt.Notes = 1 << 7

const (
	robotsPath   = "/robots.txt"
	digestPrefix = '#'
	pagePrefix   = '@'
)

// keyOf is the origin for its robots.txt, and the whole normal URL for any other address.
func keyOf(origin, path string) string {
	if normal := robotstxt.NewPath(path); normal != robotsPath {
		return origin + string(normal)
	}
	return origin
}

func isOriginKey(key string) bool { return strings.Count(key, "/") == 2 && isAddressKey(key) }

// isAddressKey tells the keys of captures from those of digests and pages.
func isAddressKey(key string) bool { return key[0] != digestPrefix && key[0] != pagePrefix }

func urlOf(key string) string {
	if isOriginKey(key) {
		return key + robotsPath
	}
	return key
}

func hashOf(key string) uint64 { return NewOrigin(key).Hash }

func appendString(b []byte, s string) []byte {
	return append(binary.AppendUvarint(b, uint64(len(s))), s...)
}

// cutBytes takes what appendString wrote.
func cutBytes(b []byte) (item, rest []byte, ok bool) {
	size, n := binary.Uvarint(b)
	if n <= 0 || size > uint64(len(b)-n) {
		return nil, nil, false
	}
	return b[n : n+int(size)], b[n+int(size):], true
}
