package ruleset

import (
	"iter"
	"math/bits"
	"sort"
	"strings"

	"github.com/robotsieve/robotsieve/internal/buffers"
)

// A search looks for the strongest rule that matches one path.
type search struct {
	set      Set
	path     string
	best     int
	strength uint64
}

// Match returns the place of the rule that wins for a normal path, or -1 if none matches.
func (s Set) Match(path string) int {
	header := s.header()
	count := int(header >> 8)
	if count == 0 || header&sparesRobotsFile != 0 && path == "/robots.txt" {
		return -1
	}

	lacks := ^startOf(path)
	if header&usesLetters != 0 {
		lacks &^= lettersOf(path)
	}
	q := search{set: s, path: path, best: -1}
	needs, tables := cutItems[uint32](s[headerSize:], count)
	if header&sorted != 0 {
		q.climb(needs, lacks, tables[4*count:], header&scanned != 0)
		return q.best
	}

	for i := nextPossible(needs, lacks, 0); i < count; i = nextPossible(needs, lacks, i+1) {
		q.try(i, nil)
	}
	return q.best
}

// nextPossible finds the first rule from i on that needs none of the features which the path lacks.
func nextPossible(needs []uint32, lacks uint32, i int) int {
	for i < len(needs) && needs[i]&lacks != 0 {
		i++
	}
	return i
}

// try reports whether rule i is at least as strong as the best so far. The occurrences may be nil.
func (q *search) try(i int, found *occurrences) bool {
	pattern, strength := q.set.from(i).pattern()
	if strength < q.strength {
		return false
	}

	var pieces []int32
	if found != nil {
		pieces = found.piecesOf(i)
	}
	if found.hasAll(pieces) && matches(pattern, q.path, found, pieces) {
		q.best = i
		q.strength = strength
	}
	return true
}

// scanAbove is the work of a plain search, in pieces times bytes of path, above
// which one pass of the scanner is the cheaper way.
const scanAbove = 1 << 16

// climb tries the rules of a sorted set whose heads the path starts with.
func (q *search) climb(needs []uint32, lacks uint32, tables Set, hasScanner bool) {
	count := len(needs)
	links, rest := cutItems[link](tables, count)
	var found *occurrences
	if hasScanner {
		s := readScanner(rest, count)
		if len(q.path)*len(s.ids) > scanAbove {
			found = s.scan(q.path)
			defer found.release()
		}
	}

	// Every head that the path starts with is a prefix of the last head that does not sort after it.
	last := sort.Search(count, func(i int) bool { return q.head(i) > q.path }) - 1
	for last >= 0 && !strings.HasPrefix(q.path, q.head(last)) {
		last = int(links[last].shorter)
	}
	for ; last >= 0; last = int(links[last].shorter) {
		for i := last; i >= int(links[last].first); i-- {
			if needs[i]&lacks == 0 && !q.try(i, found) {
				break
			}
		}
	}
}

func (q *search) head(i int) string {
	pattern, _ := q.set.from(i).pattern()
	return headOf(pattern)
}

// split cuts what follows a pattern's first wildcard into what may stand anywhere, and what the path must end with.
func split(rest string) (middle, tail string) {
	rest, anchored := strings.CutSuffix(rest, "$")
	if !anchored {
		return rest, ""
	}
	tailAt := strings.LastIndexByte(rest, '*') + 1
	return rest[:tailAt], rest[tailAt:]
}

// sharedLen counts the bytes that two texts start with alike.
func sharedLen(a, b string) int {
	most := min(len(a), len(b))
	n := 0
	for ; n+8 <= most; n += 8 {
		unlike := le.Uint64(buffers.Bytes(a[n:])) ^ le.Uint64(buffers.Bytes(b[n:]))
		if unlike != 0 {
			return n + bits.TrailingZeros64(unlike)/8
		}
	}
	for n < most && a[n] == b[n] {
		n++
	}
	return n
}

// piecesIn yields what lies between the wildcards of a pattern's middle.
func piecesIn(middle string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for middle != "" {
			var piece string
			piece, middle, _ = strings.Cut(middle, "*")
			if piece != "" && !yield(piece) {
				return
			}
		}
	}
}

// matches takes the leftmost place for each piece. That leaves the most room for the rest, so nothing is tried
// twice. If the occurrences are not nil, ids names the pattern's pieces in them.
func matches(pattern, path string, found *occurrences, ids []int32) bool {
	// A normal path has no * or $, so what it shares with the pattern ends with the head at the latest.
	at := sharedLen(pattern, path)
	switch {
	case at == len(pattern):
		return true
	case pattern[at] == '$':
		return at == len(path)
	case pattern[at] != '*':
		return false
	}

	middle, tail := split(pattern[at+1:])
	end := len(path) - len(tail)
	if end < at || path[end:] != tail {
		return false
	}

	for piece := range piecesIn(middle) {
		if found != nil {
			at = found.nextEnd(ids[0], at+len(piece))
			ids = ids[1:]
		} else {
			skip := strings.Index(path[at:end], piece)
			if skip < 0 {
				return false
			}
			at += skip + len(piece)
		}
		if at > end {
			return false
		}
	}
	return true
}
