package ruleset

import (
	"cmp"
	"encoding/binary"
	"slices"
	"strings"

	"github.com/robotsieve/robotsieve/internal/buffers"
)

// A Rule is a line that applies to some paths.
type Rule struct {
	Text string
	// Pattern is normal, as the paths are. So each * in it is a wildcard, and a $ can only be the anchor at its end.
	Pattern string
	Line    int32
	Stance  uint8
	// Rank decides between patterns of one length. The higher wins.
	Rank uint8
}

// A Builder gathers the rules of one set after another, in the same memory.
type Builder struct {
	rules   []added
	records []byte
}

type added struct {
	needs, start uint32
	headLen      int
}

// manyRules is the number of rules from which it pays to sort a set.
const manyRules = 128

// Add does not keep the rule's strings.
func (b *Builder) Add(r *Rule) {
	head := headOf(r.Pattern)
	b.rules = append(b.rules, added{
		needs:   startOf(head) | lettersOf(r.Pattern[len(head):]),
		start:   uint32(len(b.records)),
		headLen: len(head),
	})

	word := uint32(r.Line)<<8 | uint32(r.Rank)<<2 | uint32(r.Stance)
	value, usualKey := strings.CutPrefix(r.Text, canonicalKeys[r.Stance])
	if usualKey && value == r.Pattern {
		b.records = appendText(le.AppendUint32(b.records, word|canonicalLine), r.Pattern)
		return
	}
	b.records = appendText(le.AppendUint32(b.records, word), r.Pattern)
	b.records = appendText(b.records, strings.ToValidUTF8(r.Text, "\uFFFD"))
}

// headOf returns what every path that a pattern matches starts with.
func headOf(pattern string) string {
	star := strings.IndexByte(pattern, '*')
	if star < 0 {
		return strings.TrimSuffix(pattern, "$")
	}
	return pattern[:star]
}

func (b *Builder) pattern(r added) (pattern string, strength uint64) {
	return Record(buffers.String(b.records[r.start:])).pattern()
}

func (b *Builder) head(r added) string {
	pattern, _ := b.pattern(r)
	return pattern[:r.headLen]
}

// Finish packs the rules into the memory of set, and empties the builder. The length is a multiple of four, so
// that sets which are joined stay aligned. With crawlRules the set never matches /robots.txt.
func (b *Builder) Finish(set []byte, crawlRules bool) []byte {
	count := len(b.rules)
	flags := b.flags()
	if crawlRules {
		flags |= sparesRobotsFile
	}

	var tables []byte
	if count >= manyRules || len(b.records) >= manyPieces && b.allPieces() >= manyPieces {
		links := b.sort()
		flags |= sorted
		tables = appendItems(tables, links)
		if b.mostPieces(links) >= manyPieces {
			flags |= scanned
			tables = appendScanner(tables, b.patterns())
		}
	}

	recordsAt := headerSize + 8*count + len(tables)
	size := (recordsAt + len(b.records) + 3) &^ 3
	set = le.AppendUint32(slices.Grow(set[:0], size), uint32(count)<<8|flags)
	for _, r := range b.rules {
		set = binary.NativeEndian.AppendUint32(set, r.needs)
	}
	for _, r := range b.rules {
		set = le.AppendUint32(set, uint32(recordsAt)+r.start)
	}
	set = append(set, tables...)
	set = append(set, b.records...)

	b.rules = b.rules[:0]
	b.records = b.records[:0]
	return set[:size]
}

func (b *Builder) flags() (flags uint32) {
	var strongest string
	var most uint64
	for _, r := range b.rules {
		pattern, strength := b.pattern(r)
		if strength > most {
			strongest = pattern
			most = strength
		}
		if r.needs&letterMask != 0 {
			flags |= usesLetters
		}
	}

	if matchesAll(strongest) {
		flags |= uniform
	}
	return flags
}

// matchesAll reports whether a pattern matches every path that starts with a slash.
func matchesAll(pattern string) bool {
	rest := strings.TrimPrefix(pattern, "/")
	rest = strings.TrimSuffix(rest, "*$")
	return strings.TrimLeft(rest, "*") == ""
}

// pieces counts a rule's wildcards, each of which may have a piece behind it.
func (b *Builder) pieces(r added) int {
	pattern, _ := b.pattern(r)
	return strings.Count(pattern[r.headLen:], "*")
}

func (b *Builder) allPieces() (count int) {
	for _, r := range b.rules {
		count += b.pieces(r)
	}
	return count
}

// mostPieces bounds the pieces of the sorted rules whose heads one path can start with.
func (b *Builder) mostPieces(links []link) int {
	counts := make([]int, len(b.rules))
	for i, r := range b.rules {
		before := int32(i - 1)
		if before < links[i].first {
			before = links[i].shorter
		}
		counts[i] = b.pieces(r)
		if before >= 0 {
			counts[i] += counts[before]
		}
	}
	return slices.Max(counts)
}

func (b *Builder) patterns() []string {
	patterns := make([]string, len(b.rules))
	for i, r := range b.rules {
		patterns[i], _ = b.pattern(r)
	}
	return patterns
}

// sort puts the rules in the order of a sorted set, and returns their links.
func (b *Builder) sort() []link {
	slices.SortFunc(b.rules, func(x, y added) int {
		patternX, strengthX := b.pattern(x)
		patternY, strengthY := b.pattern(y)
		return cmp.Or(strings.Compare(patternX[:x.headLen], patternY[:y.headLen]), cmp.Compare(strengthX, strengthY))
	})

	links := make([]link, len(b.rules))
	for i, r := range b.rules {
		head := b.head(r)
		if i > 0 && head == b.head(b.rules[i-1]) {
			links[i] = links[i-1]
			continue
		}

		// Every prefix of a head is also a prefix of the head before it.
		shorter := int32(i - 1)
		for shorter >= 0 && !strings.HasPrefix(head, b.head(b.rules[shorter])) {
			shorter = links[shorter].shorter
		}
		links[i] = link{first: int32(i), shorter: shorter}
	}
	return links
}
