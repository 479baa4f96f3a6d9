package demand

import (
	"context"
	"encoding/binary"
	"io"
	"slices"
	"strings"

	"github.com/zeebo/xxh3"

	"github.com/robotsieve/robotsieve/internal/buffers"
	"github.com/robotsieve/robotsieve/internal/extsort"
)

// A family is the origins of a corpus that have one key. An origin's twins all have its key.
type family struct {
	key     uint64
	members []member // by name
}

// A member is an origin that the corpus has rows of.
type member struct {
	origin string
	rows   int64
	spans  []span // by period
}

// A span is the rows of one period. Those of period 0 have no time.
type span struct {
	period            int
	rows, first, last int64
}

// familyKey keeps a port, so that a host with thousands of them makes no large family.
// The ports 80 and 443 are the exception, since a change of scheme drops them.
func familyKey(origin string) uint64 {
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

	s := &spans[i]
	s.rows += more.rows
	s.first = min(s.first, more.first)
	s.last = max(s.last, more.last)
	return spans
}

// reset empties the family, and keeps its memory.
func (f *family) reset(key uint64) {
	f.key = key
	f.members = f.members[:0]
}

// member finds or makes the member of a name, which it does not keep.
func (f *family) member(origin string) *member {
	i := 0
	for i < len(f.members) && f.members[i].origin < origin {
		i++
	}
	if i < len(f.members) && f.members[i].origin == origin {
		return &f.members[i]
	}

	// The place past the end may hold the spans of an earlier family, whose memory serves again.
	f.members = slices.Grow(f.members, 1)
	unused := f.members[:len(f.members)+1][len(f.members)].spans
	f.members = slices.Insert(f.members, i, member{
		origin: strings.Clone(origin),
		spans:  unused[:0],
	})
	return &f.members[i]
}

// appendTo encodes the family as a record, which is one member after another.
func (f *family) appendTo(record []byte) []byte {
	for i := range f.members {
		record = appendMember(record, f.members[i].origin, f.members[i].spans)
	}
	return record
}

func appendMember(record []byte, origin string, spans []span) []byte {
	record = binary.AppendUvarint(record, uint64(len(origin)))
	record = append(record, origin...)
	record = binary.AppendUvarint(record, uint64(len(spans)))
	for _, s := range spans {
		record = binary.AppendUvarint(record, uint64(s.period))
		record = binary.AppendUvarint(record, uint64(s.rows))
		record = binary.AppendUvarint(record, uint64(s.first))
		record = binary.AppendUvarint(record, uint64(s.last-s.first))
	}
	return record
}

// A decoder is the unread part of a record. This process wrote it, and extsort has checked its checksum.
type decoder []byte

func (d *decoder) number() int64 {
	value, size := binary.Uvarint(*d)
	*d = (*d)[size:]
	return int64(value)
}

// text shares the record's memory.
func (d *decoder) text() string {
	size := d.number()
	text := buffers.String((*d)[:size])
	*d = (*d)[size:]
	return text
}

// add adds the rows of a record to the family's.
func (f *family) add(record decoder) {
	for len(record) > 0 {
		m := f.member(record.text())
		for range record.number() {
			var s span
			s.period = int(record.number())
			s.rows = record.number()
			s.first = record.number()
			s.last = s.first + record.number()

			m.spans = addSpan(m.spans, s)
			m.rows += s.rows
		}
	}
}

// mergeFamilies adds up the records of each key. A family holds until visit returns, which may change it.
func mergeFamilies(ctx context.Context, runs []extsort.Run, visit func(*family) error) error {
	var f family
	err := extsort.Merge(ctx, runs, extsort.All, func(key uint64, record []byte) error {
		if key != f.key && len(f.members) > 0 {
			if err := visit(&f); err != nil {
				return err
			}
		}
		if key != f.key {
			f.reset(key)
		}
		f.add(record)
		return nil
	})
	if err != nil || len(f.members) == 0 {
		return err
	}
	return visit(&f)
}

// writeFamilies writes runs as one, with a single record for each family.
func writeFamilies(ctx context.Context, w io.Writer, runs []extsort.Run) error {
	out := extsort.NewWriter(w)
	var record []byte
	err := mergeFamilies(ctx, runs, func(f *family) error {
		record = f.appendTo(record[:0])
		return out.Add(f.key, record)
	})
	if err != nil {
		return err
	}
	return out.Close()
}
