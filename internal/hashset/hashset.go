// Package hashset holds many 64-bit hashes, in 8 to 16 bytes for each.
package hashset

import "slices"

// Set is empty as its zero value.
type Set struct {
	hashes  []uint64
	settled int
}

// Add may not show in the set until Settle.
func (s *Set) Add(hash uint64) {
	s.hashes = append(s.hashes, hash)
	if len(s.hashes) > 2*s.settled+1<<16 {
		s.Settle()
	}
}

// Merge adds the members of another set, and settles.
func (s *Set) Merge(other *Set) {
	s.hashes = append(s.hashes, other.hashes...)
	s.Settle()
}

// Settle makes all that was added show in Has, Len and Sum.
func (s *Set) Settle() {
	slices.Sort(s.hashes)
	s.hashes = slices.Compact(s.hashes)
	s.settled = len(s.hashes)
}

// Has reports whether a hash is a member.
func (s *Set) Has(hash uint64) bool {
	_, found := slices.BinarySearch(s.hashes[:s.settled], hash)
	return found
}

// Len counts the members.
func (s *Set) Len() int { return s.settled }

// Sum is a digest of the members.
func (s *Set) Sum() (sum uint64) {
	for _, hash := range s.hashes[:s.settled] {
		sum += hash
	}
	return sum
}

// Between returns the members from first to last, both included, in order. The caller must not change them.
func (s *Set) Between(first, last uint64) []uint64 {
	members := s.hashes[:s.settled]
	from, _ := slices.BinarySearch(members, first)
	to, found := slices.BinarySearch(members, last)
	if found {
		to++
	}
	return members[from:to]
}
