package demand

import (
	"encoding/binary"
	"math"
	"slices"
	"strings"

	"github.com/zeebo/xxh3"

	"github.com/robotsieve/robotsieve/internal/buffers"
)

// A siteGroup is the origins of a corpus that have one key. An origin's twins all have its key.
type siteGroup struct {
	key     uint64
	members []member // by name
}

// A member is an origin that the corpus has rows of.
type member struct {
	origin string
	rows   int64
	spans  []span // by period
	// old counts the rows of oldPeriod, which are in neither rows nor spans.
	old int64
}

// oldPeriod holds the rows that need no evidence, since they are older than the horizon.
const oldPeriod = math.MaxInt32

// A span is the rows of one period. Those of period 0 have no time.
type span struct {
	period            int
	rows, first, last int64
}

// siteGroupKey keeps a port, so that a host with thousands of them makes no large site group.
// The ports 80 and 443 are the exception, since a change of scheme drops them.
func siteGroupKey(origin string) uint64 {
	name := origin[strings.IndexByte(origin, ':')+len("://"):]
	for strings.HasPrefix(name, "www.") {
		name = name[len("www."):]
	}
	name = strings.TrimSuffix(name, ":80")
	name = strings.TrimSuffix(name, ":443")
	return xxh3.HashString(name)
}

// addSpan keeps spans in order, with one for each period.
func addSpan(spans []span, more span) []span {
	i, found := slices.BinarySearchFunc(spans, more.period, func(s span, period int) int { return s.period - period })
	if !found {
		return slices.Insert(spans, i, more)
	}

	spans[i].add(more)
	return spans
}

// add joins a span of the same period to s, which may be empty.
func (s *span) add(more span) {
	if s.rows == 0 {
		*s = more
		return
	}
	s.rows += more.rows
	s.first = min(s.first, more.first)
	s.last = max(s.last, more.last)
}

func (m *member) add(s span) {
	if s.period == oldPeriod {
		m.old += s.rows
		return
	}
	m.spans = addSpan(m.spans, s)
	m.rows += s.rows
}

// reset empties the site group, and keeps its memory.
func (g *siteGroup) reset(key uint64) {
	g.key = key
	g.members = g.members[:0]
}

// member finds or makes the member of a name, which it does not keep.
func (g *siteGroup) member(origin string) *member {
	i := 0
	for i < len(g.members) && g.members[i].origin < origin {
		i++
	}
	if i < len(g.members) && g.members[i].origin == origin {
		return &g.members[i]
	}

	// The place past the end may hold the spans of an earlier site group, whose memory serves again.
	g.members = slices.Grow(g.members, 1)
	unused := g.members[:len(g.members)+1][len(g.members)].spans
	g.members = slices.Insert(g.members, i, member{
		origin: strings.Clone(origin),
		spans:  unused[:0],
	})
	return &g.members[i]
}

// appendTo encodes the site group as a record, which is one member after another.
func (g *siteGroup) appendTo(record []byte) []byte {
	for _, m := range g.members {
		record = binary.AppendUvarint(record, uint64(len(m.origin)))
		record = append(record, m.origin...)
		record = binary.AppendUvarint(record, uint64(len(m.spans)))
		for i := range m.spans {
			record = appendSpan(record, &m.spans[i])
		}
	}
	return record
}

func appendSpan(record []byte, s *span) []byte {
	record = binary.AppendUvarint(record, uint64(s.period))
	record = binary.AppendUvarint(record, uint64(s.rows))
	record = binary.AppendUvarint(record, uint64(s.first))
	return binary.AppendUvarint(record, uint64(s.last-s.first))
}

// addEncodedSpan returns what follows the span.
func addEncodedSpan(sum *span, record []byte) []byte {
	rest := decoder(record)
	sum.add(rest.span())
	return rest
}

// A decoder is the unread part of a record. This process wrote it, and extsort has checked its checksum.
type decoder []byte

func (d *decoder) number() int64 {
	value, size := binary.Uvarint(*d)
	*d = (*d)[size:]
	return int64(value)
}

func (d *decoder) span() (s span) {
	s.period = int(d.number())
	s.rows = d.number()
	s.first = d.number()
	s.last = s.first + d.number()
	return s
}

// text shares the record's memory.
func (d *decoder) text() string {
	size := d.number()
	text := buffers.String((*d)[:size])
	*d = (*d)[size:]
	return text
}

// add adds the rows of a record to the site group's.
func (g *siteGroup) add(record decoder) {
	for len(record) > 0 {
		m := g.member(record.text())
		for range record.number() {
			m.add(record.span())
		}
	}
}
