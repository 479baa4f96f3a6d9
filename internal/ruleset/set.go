// Package ruleset packs the rules of a robots.txt into one run of bytes, and matches paths against those bytes.
// A run holds hundreds of thousands of sets, so they are small, quick to make, and free of pointers.
package ruleset

import (
	"encoding/binary"
	"strings"
	"unsafe"

	"github.com/robotsieve/robotsieve/internal/buffers"
)

// A Set is a packed list of rules, which are known by their place in it. It exists only in memory, and whatever
// follows it in the string is ignored. The empty Set has no rules. Its parts are:
//
//	header   the number of rules (24 bits) above the flags (8)
//	needs    for each rule, the features that a path must have (4)
//	starts   for each rule, where its record starts in the set (4)
//	links    if sorted: for each rule, a link
//	scanner  if scanned: see appendScanner
//	records  for each rule, a Record
type Set string

// The flags of a set.
const (
	sparesRobotsFile = 1 << iota // Allow and Disallow rules never cover /robots.txt
	uniform
	usesLetters // some rule needs a feature of lettersOf
	sorted      // by head, and within one head from weakest to strongest
	scanned
)

const headerSize = 4

// A link leads from a rule of a sorted set to the others that a path with its head can match.
type link struct {
	first   int32 // the first rule with the same head
	shorter int32 // the last rule with the longest head that is a proper prefix, or -1
}

var le = binary.LittleEndian

func (s Set) word(at int) uint32 { return le.Uint32(buffers.Bytes(string(s[at : at+4]))) }

func (s Set) header() uint32 {
	if s == "" {
		return uniform
	}
	return s.word(0)
}

// Len is the number of rules.
func (s Set) Len() int { return int(s.header() >> 8) }

// Uniform reports whether Match gives one answer for all the paths that start with a slash, /robots.txt aside.
// It may miss a set whose rules only add up to that.
func (s Set) Uniform() bool { return s.header()&uniform != 0 }

// Stance is that of rule i.
func (s Set) Stance(i int) uint8 { return s.from(i).Stance() }

// Record returns rule i, as a part of the set.
func (s Set) Record(i int) Record {
	r := s.from(i)
	_, rest := cut(string(r[4:]))
	if r[0]&canonicalLine == 0 {
		_, rest = cut(rest)
	}
	return r[:len(r)-len(rest)]
}

// from returns the record of rule i with all that follows it.
func (s Set) from(i int) Record {
	count := int(s.word(0) >> 8)
	return Record(s[s.word(headerSize+4*(count+i)):])
}

// A Record is one rule, and equal rules have equal records. It holds the line's number (24 bits) above the flag
// canonicalLine, the rank (2) and the stance (2). Then come the pattern and, unless the flag is set, the line's
// text, each behind its length.
type Record string

// canonicalLine marks a line that is just its stance's entry in canonicalKeys and its pattern.
const canonicalLine = 1 << 4

var canonicalKeys = [4]string{1: "Allow: ", 2: "Disallow: "}

func (r Record) word() uint32 { return Set(r).word(0) }

// Stance is a robotstxt.Stance.
func (r Record) Stance() uint8 { return r[0] & 3 }

// Line counts from 1.
func (r Record) Line() int32 { return int32(r.word() >> 8) }

// Text is the line as written, in memory of its own.
func (r Record) Text() string {
	pattern, rest := cut(string(r[4:]))
	if r[0]&canonicalLine != 0 {
		return strings.Clone(canonicalKeys[r.Stance()] + pattern) // joined to no key, the pattern is not copied
	}
	text, _ := cut(rest)
	return strings.Clone(text)
}

// pattern also returns the rule's strength: its length, then its rank, then the earlier line. That is never 0.
func (r Record) pattern() (pattern string, strength uint64) {
	word := r.word()
	pattern, _ = cut(string(r[4:]))
	return pattern, uint64(len(pattern))<<34 | uint64(word>>2&3)<<32 | uint64(^(word >> 8))
}

// A text's length takes one byte, or longText and four more.
const longText = 255

func appendText(b []byte, text string) []byte {
	if len(text) < longText {
		return append(append(b, byte(len(text))), text...)
	}
	return append(le.AppendUint32(append(b, longText), uint32(len(text))), text...)
}

func cut(from string) (text, rest string) {
	size := int(from[0])
	from = from[1:]
	if size == longText {
		size = int(Set(from).word(0))
		from = from[4:]
	}
	return from[:size], from[size:]
}

// An item is what a set's arrays hold.
type item interface {
	byte | int32 | uint32 | link | node
}

func appendItems[T item](b []byte, items []T) []byte {
	size := len(items) * int(unsafe.Sizeof(*new(T)))
	return append(b, unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(items))), size)...)
}

// cutItems views the first bytes of a set, or of what is left of it, as an array.
func cutItems[T item](s Set, count int) (items []T, rest Set) {
	rest = s[count*int(unsafe.Sizeof(*new(T))):]
	return unsafe.Slice((*T)(unsafe.Pointer(unsafe.StringData(string(s)))), count), rest
}
