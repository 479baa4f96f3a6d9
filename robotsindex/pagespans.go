package robotsindex

import (
	"cmp"
	"slices"
)

// Span is the times from First to Last, with both, in seconds since 1970.
type Span struct{ First, Last int64 }

// PageSpans is PagesOf for all times at once. It gives the spans in which Near holds, in order and apart, in the
// memory of room, and Speaks.
func (h *History) PageSpans(origin Origin, room []Span) (spans []Span, speaks bool) {
	spans = room[:0]
	h.eachVisit(origin, func(v visit) {
		spans = append(spans, Span{v.first - PageReach, v.last + PageReach})
		speaks = speaks || v.speaks
	})
	return joinSpans(spans), speaks
}

func joinSpans(spans []Span) []Span {
	slices.SortFunc(spans, func(a, b Span) int { return cmp.Compare(a.First, b.First) })
	joined := spans[:0]
	for _, s := range spans {
		last := len(joined) - 1
		if last >= 0 && s.First <= joined[last].Last {
			joined[last].Last = max(joined[last].Last, s.Last)
			continue
		}
		joined = append(joined, s)
	}
	return joined
}
