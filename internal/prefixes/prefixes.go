// Package prefixes finds, among many strings, those that a text starts with.
package prefixes

import "strings"

// Set is safe for concurrent use. Its strings are known by their position in
// the slice given to New.
type Set struct {
	sorted  []string
	shorter []int32
}

// New takes strings that are sorted and distinct, and keeps the slice.
func New(sorted []string) Set {
	s := Set{sorted: sorted, shorter: make([]int32, len(sorted))}
	for i, text := range sorted {
		s.shorter[i] = int32(s.climb(i-1, text))
	}
	return s
}

// Longest returns the longest string that text starts with, or -1.
func (s *Set) Longest(text string) int {
	lo := 0
	hi := len(s.sorted)
	for lo < hi {
		if mid := int(uint(lo+hi) >> 1); s.sorted[mid] <= text {
			lo = mid + 1
		} else {
			hi = mid
		}
	}
	return s.climb(lo-1, text)
}

// Shorter returns the longest proper prefix of string i in the set, or -1.
func (s *Set) Shorter(i int) int { return int(s.shorter[i]) }

// climb relies on every prefix of text also being a prefix of text's
// predecessor in sorted order.
func (s *Set) climb(i int, text string) int {
	for i >= 0 && !strings.HasPrefix(text, s.sorted[i]) {
		i = int(s.shorter[i])
	}
	return i
}
