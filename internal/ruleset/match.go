package ruleset

import (
	"iter"
	"sort"
	"strings"
)

// A search looks for the strongest rule that matches one path.
type search struct {
	set      Set
	path     string
	lacks    uint32 // the features that the path does not have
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

	q := search{set: s, path: path, lacks: ^startOf(path), best: -1}
	if header&usesLetters != 0 {
		q.lacks &^= lettersOf(path)
	}
	if header&sorted != 0 {
		q.climb(count, header&scanned != 0)
		return q.best
	}

	needs := s[headerSize:][:4*count]
	for i := 0; len(needs) >= 4; i++ {
		if needs.word(0)&q.lacks == 0 {
			q.try(i, nil)
		}
		needs = needs[4:]
	}
	return q.best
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
func (q *search) climb(count int, hasScanner bool) {
	links, rest := cutItems[link](q.set[headerSize+8*count:], count)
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
			if q.set.word(headerSize+4*i)&q.lacks == 0 && !q.try(i, found) {
				break
			}
		}
	}
}

func (q *search) head(i int) string {
	pattern, _ := q.set.from(i).pattern()
	return headOf(pattern)
}

// split cuts a pattern that has a wildcard into its head, what follows anywhere, and what the path must end with.
func split(pattern string, firstStar int) (head, middle, tail string) {
	head = pattern[:firstStar]
	middle = pattern[firstStar+1:]
	if !strings.HasSuffix(middle, "$") {
		return head, middle, ""
	}
	tailAt := strings.LastIndexByte(middle, '*') + 1
	return head, middle[:tailAt], middle[tailAt : len(middle)-1]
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
	star := strings.IndexByte(pattern, '*')
	if star < 0 {
		head, anchored := strings.CutSuffix(pattern, "$")
		return strings.HasPrefix(path, head) && (!anchored || len(path) == len(head))
	}

	head, middle, tail := split(pattern, star)
	at := len(head)
	end := len(path) - len(tail)
	if end < at || path[:at] != head || path[end:] != tail {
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
