package robotstxt

import (
	"cmp"
	"slices"
	"strings"
	"unsafe"

	"github.com/robotsieve/robotsieve/internal/buffers"
	"github.com/robotsieve/robotsieve/internal/prefixes"
)

// RuleSet is a compiled list of rules, safe for concurrent use. A nil RuleSet
// matches nothing. A run holds very many, so each takes few allocations.
type RuleSet struct {
	// entries are sorted by head, and within one head from strongest to weakest.
	entries []entry
	text    string // of the rules and of their patterns' parts
	pieces  []span
	heads   prefixes.Set
	starts  []int32 // head i owns entries[starts[i]:starts[i+1]]
	scanner *scanner
	// sparesRobotsFile is set for Allow and Disallow rules, which never cover /robots.txt.
	sparesRobotsFile bool
}

type span struct{ from, to int32 }

func (s span) len() int { return int(s.to - s.from) }

func (s *RuleSet) at(part span) string { return s.text[part.from:part.to] }

// An entry is a rule with its pattern cut at the wildcards.
type entry struct {
	Rule
	strength uint64 // length, then the rank on a tie, then the earlier line
	needs    uint64 // the letters of the pieces and the tail
	head     span   // what the path starts with
	pieces   span   // of the set's: what follows, in order, anywhere
	tail     span   // what an anchored pattern with a wildcard ends with
	exact    bool   // anchored without a wildcard
}

// letterBits gives the bytes that patterns look for, such as ? and =, bits of their own.
var letterBits = func() (table [256]uint64) {
	const own = "abcdefghijklmnopqrstuvwxyz?=&%._-/,;:+~!@()[]"
	for c := range table {
		table[c] = 1 << (len(own) + c%(64-len(own)))
	}
	for i := range len(own) {
		table[own[i]] = 1 << i
	}
	return table
}()

func lettersOf(text string) (letters uint64) {
	for i := range len(text) {
		letters |= letterBits[text[i]]
	}
	return letters
}

// A builder gathers the rules of one set.
type builder struct {
	set     *RuleSet
	text    []byte
	written []span // each rule's line
}

func newBuilder(lines []line, sparesRobotsFile bool) builder {
	size := 0
	wildcards := 0
	for i := range lines {
		size += len(lines[i].text)
		wildcards += strings.Count(lines[i].value, "*")
	}
	return builder{
		set: &RuleSet{
			entries:          make([]entry, 0, len(lines)),
			pieces:           make([]span, 0, wildcards),
			sparesRobotsFile: sparesRobotsFile,
		},
		text:    make([]byte, 0, size),
		written: make([]span, 0, len(lines)),
	}
}

func (b *builder) keep(text string) span {
	b.text = append(b.text, text...)
	return span{int32(len(b.text) - len(text)), int32(len(b.text))}
}

// keepPart finds a part that was normal already within the rule's own line.
func (b *builder) keepPart(part string, within span, skip int) span {
	normal := normalize(part)
	from := int(within.from) + skip
	to := from + len(normal)
	if skip >= 0 && to <= int(within.to) && string(b.text[from:to]) == normal {
		return span{int32(from), int32(to)}
	}
	return b.keep(normal)
}

func (b *builder) add(l *line, pattern string, stance Stance, rank uint8) {
	s := b.set
	written := b.keep(strings.ToValidUTF8(l.text, "\uFFFD"))
	e := entry{Rule: Rule{Line: l.number, Stance: stance}, pieces: span{from: int32(len(s.pieces))}}
	length := 0
	skip := len(l.text) - len(l.value)
	pattern, anchored := strings.CutSuffix(pattern, "$")
	if anchored {
		length++
	}

	part, rest, wild := strings.Cut(pattern, "*")
	e.head = b.keepPart(part, written, skip)
	e.exact = anchored && !wild
	length += e.head.len()
	for more := wild; more; {
		skip += len(part) + 1
		part, rest, more = strings.Cut(rest, "*")
		piece := b.keepPart(part, written, skip)
		length += 1 + piece.len()
		e.needs |= lettersOf(buffers.String(b.text[piece.from:piece.to]))
		if anchored && !more {
			e.tail = piece
		} else if piece.len() > 0 {
			s.pieces = append(s.pieces, piece)
		}
	}

	e.pieces.to = int32(len(s.pieces))
	e.strength = uint64(length)<<34 | uint64(rank)<<32 | uint64(^uint32(l.number))
	s.entries = append(s.entries, e)
	b.written = append(b.written, written)
}

// scanAbove is the work of a plain search, in pieces times bytes of path, above
// which one pass of the scanner is the cheaper way.
const scanAbove = 1 << 16

// manyPieces is the number of pieces from which a set gets a scanner.
const manyPieces = 512

func (b *builder) finish() *RuleSet {
	s := b.set
	s.text = buffers.String(b.text)
	for i := range s.entries {
		s.entries[i].Text = s.at(b.written[i])
	}
	slices.SortFunc(s.entries, func(a, b entry) int {
		return cmp.Or(strings.Compare(s.at(a.head), s.at(b.head)), cmp.Compare(b.strength, a.strength))
	})

	heads := make([]string, 0, len(s.entries))
	s.starts = make([]int32, 0, len(s.entries)+1)
	for i := range s.entries {
		head := s.at(s.entries[i].head)
		if i == 0 || head != heads[len(heads)-1] {
			heads = append(heads, head)
			s.starts = append(s.starts, int32(i))
		}
	}
	s.heads = prefixes.New(heads)
	s.starts = append(s.starts, int32(len(s.entries)))
	if len(s.pieces) >= manyPieces {
		s.scanner = newScanner(s)
	}
	return s
}

// Size estimates the bytes of memory that the set holds.
func (s *RuleSet) Size() int {
	if s == nil {
		return 0
	}
	size := int(unsafe.Sizeof(*s)) + len(s.text) + cap(s.entries)*int(unsafe.Sizeof(entry{})+24) + 8*cap(s.pieces)
	if s.scanner != nil {
		size += s.scanner.size()
	}
	return size
}

// Match returns the rule that wins for path, or nil if none matches.
func (s *RuleSet) Match(path Path) *Rule {
	if s == nil || s.sparesRobotsFile && path == "/robots.txt" {
		return nil
	}
	text := string(path)
	var found *occurrences
	if s.scanner != nil && len(text)*len(s.pieces) > scanAbove {
		found = s.scanner.scan(text)
		if found != nil {
			defer s.scanner.release(found)
		}
	}

	var best *Rule
	var strength, letters uint64
	for h := s.heads.Longest(text); h >= 0; h = s.heads.Shorter(h) {
		for i := s.starts[h]; i < s.starts[h+1] && s.entries[i].strength > strength; i++ {
			e := &s.entries[i]
			if e.needs != 0 && letters == 0 {
				letters = lettersOf(text)
			}
			if e.needs&^letters == 0 && s.matches(e, text, found) {
				best = &e.Rule
				strength = e.strength
			}
		}
	}
	return best
}

// matches is given a path that starts with the head. The leftmost place for
// each piece leaves the most room for the rest, so nothing is tried twice.
func (s *RuleSet) matches(e *entry, path string, found *occurrences) bool {
	at := e.head.len()
	end := len(path) - e.tail.len()
	if e.exact {
		return at == end
	}
	if found != nil && !found.hasAll(s.scanner.ids[e.pieces.from:e.pieces.to]) {
		return false
	}
	if end < at || path[end:] != s.at(e.tail) {
		return false
	}

	for i := e.pieces.from; i < e.pieces.to; i++ {
		piece := s.pieces[i]
		if found != nil {
			at = found.nextEnd(s.scanner.ids[i], at+piece.len())
		} else {
			skip := strings.Index(path[at:end], s.at(piece))
			if skip < 0 {
				return false
			}
			at += skip + piece.len()
		}
		if at > end {
			return false
		}
	}
	return true
}

// Uniform reports whether Match gives one answer for all the paths that start with a slash, /robots.txt aside.
// It may miss a set whose rules only add up to that.
func (s *RuleSet) Uniform() bool {
	if s == nil || len(s.entries) == 0 {
		return true
	}
	e := slices.MaxFunc(s.entries, func(a, b entry) int { return cmp.Compare(a.strength, b.strength) })
	return strings.HasPrefix("/", s.at(e.head)) && e.needs == 0 && !e.exact
}
