package ruleset

import (
	"strings"

	"github.com/robotsieve/robotsieve/internal/buffers"
)

// A Prefilter sums up the rules of some sets in 32 bytes. It clears most of the paths that match none of those rules,
// or only the ones that match every path. The zero Prefilter has no rules.
type Prefilter struct {
	// heads is a Bloom filter of the first bytes of the rules whose heads have at least two.
	heads [7]uint32
	// letters has, for each other rule, the rarity of its rarest byte.
	letters uint32
}

// headLengths are how many first bytes a prefilter may know a rule by, longest first.
var headLengths = [...]int{8, 4, 2}

// The lowest and the highest rarity.
const (
	slash    = 1
	abnormal = 1 << 31
)

// rarities gives a byte one bit, or a digit none. The fewer paths have the byte, the higher is its bit.
var rarities = func() (table [256]uint32) {
	// The space stands for all that is not listed.
	const order = "/-etaoinsrlcdmhpugbfwy.vkx _&=?"
	for c := range table {
		place := strings.IndexByte(order, byte(c))
		switch {
		case special[c] != 0:
			table[c] = abnormal
		case place >= 0:
			table[c] = 1 << place
		case c < '0' || c > '9':
			table[c] = 1 << strings.IndexByte(order, ' ')
		}
	}
	return table
}()

// Add takes in the rules of a set.
func (s *Prefilter) Add(set Set) {
	if set.Uniform() {
		return
	}
	for i := range set.Len() {
		pattern, _ := set.from(i).pattern()
		if !matchesAll(pattern) {
			s.addPattern(pattern)
		}
	}
}

func (s *Prefilter) addPattern(pattern string) {
	head := headOf(pattern)
	for _, length := range headLengths {
		if len(head) >= length {
			word, bits := s.placeOf(firstBytes(head), length)
			*word |= bits
			return
		}
	}

	rarest := uint32(slash)
	for _, c := range buffers.Bytes(pattern) {
		if c != '*' && c != '$' {
			rarest = max(rarest, rarities[c])
		}
	}
	s.letters |= rarest
}

// Clears is true only if each set that was added answers for the path as it does for "/", or the path is
// /robots.txt. The path is as a URL has it, and is cleared only if the part that counts is in normal form.
func (s *Prefilter) Clears(raw string) bool {
	if raw == "" || raw[0] != '/' {
		return false
	}

	first := firstBytes(raw)
	for _, length := range headLengths {
		word, bits := s.placeOf(first, length)
		if *word&bits == bits {
			return false
		}
	}
	if s.letters == 0 {
		raw = raw[:min(len(raw), headLengths[0])]
	}
	return unionOf(&rarities, raw)&(s.letters|abnormal) == 0
}

// placeOf finds the two bits that stand for so many of some first bytes.
func (s *Prefilter) placeOf(first uint64, length int) (word *uint32, bits uint32) {
	const spread = 0x9e3779b97f4a7c15 // a product with it has good high bits
	mask := uint64(1)<<(8*length) - 1
	hash := (first & mask) * spread
	word = &s.heads[hash>>48*uint64(len(s.heads))>>16]
	return word, 1<<(hash>>43&31) | 1<<(hash>>38&31)
}

// firstBytes returns eight, with zeros for those that the text lacks.
func firstBytes(text string) uint64 {
	if len(text) >= 8 {
		return le.Uint64(buffers.Bytes(text))
	}
	var padded [8]byte
	copy(padded[:], text)
	return le.Uint64(padded[:])
}
