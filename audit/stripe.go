package audit

import (
	"context"
	"encoding/binary"
	"io"
	"math"
	"sync"
	"unsafe"

	"github.com/robotsieve/robotsieve/internal/buffers"
	"github.com/robotsieve/robotsieve/internal/extsort"
	"github.com/robotsieve/robotsieve/internal/prefetch"
	"github.com/robotsieve/robotsieve/internal/rows/tally"
)

// maxStripeBits holds a stripe to 2 MiB, and about as much again for names and rarer figures. A full one spills.
const maxStripeBits = 16

// A stripe is a hash table whose slots are nearly in order of hash, so that writing it out needs little sorting.
type stripe struct {
	mu sync.Mutex
	originTable
	spilled []extsort.Run
}

type originTable struct {
	slots []originSlot
	// rare has the other figures, for each slot, once a row has any.
	rare       [][figureCount - tokensFigure]int64
	names      []byte // each behind its length
	bits, used int
	rows       int64
}

// An originSlot knows its origin by 128 bits of hash, so that counting a row reads no name.
type originSlot struct {
	hash, check            uint64
	rows, dropped, unknown uint32
	name                   uint32
}

// A stripeRow is a row on its way to a stripe.
type stripeRow struct {
	hash, check uint64
	row         int32
	tally.Mark
}

func (t *originTable) home(hash uint64) int { return int(hash << stripeBits >> (64 - t.bits)) }

func (t *originTable) nameOf(s *originSlot) string {
	name, _ := cutName(t.names[s.name:])
	return buffers.String(name)
}

func (t *originTable) fits(more, bits int) bool { return t.used+more <= 1<<bits/8*7 }

// add uses rows up. The caller holds the lock.
func (s *stripe) add(ctx context.Context, scratch string, b *Batch, rows []stripeRow) error {
	if !s.fits(len(rows), maxStripeBits) || s.rows > math.MaxInt32 {
		if err := s.spill(ctx, scratch); err != nil {
			return err
		}
	}
	for !s.fits(len(rows), s.bits) {
		s.grow()
	}
	s.rows += int64(len(rows))
	const lead = 12
	unnamed := rows[:0] // with the slot in place of the hash
	for n := -lead; n < len(rows); n++ {
		if n+lead < len(rows) {
			home := s.home(rows[n+lead].hash)
			prefetch.Line(&s.slots[home])
			if prefetch.Line(&s.slots[(home+2)&(len(s.slots)-1)]); len(b.Tokens)+len(b.Bytes) > 0 && s.rare != nil {
				prefetch.Line(&s.rare[home])
			}
		}
		if n < 0 {
			continue
		}
		r := rows[n]
		i := s.find(r.hash, r.check)
		slot := &s.slots[i]
		if slot.rows == 0 {
			slot.hash, slot.check, unnamed = r.hash, r.check, append(unnamed, stripeRow{hash: uint64(i), row: r.row})
			prefetch.Line(unsafe.StringData(b.Origins[r.row].Name))
		}
		slot.rows, slot.dropped, slot.unknown = slot.rows+1, slot.dropped+uint32(r.Dropped), slot.unknown+uint32(r.Unknown)
		if bytes, tokens := tally.Size(b, int(r.row)); bytes|tokens != 0 || r.Notes != 0 {
			s.addRare(i, r.Mark, bytes, tokens)
		}
	}
	for _, r := range unnamed {
		name := b.Origins[r.row].Name
		s.slots[r.hash].name = uint32(len(s.names))
		s.names = append(binary.AppendUvarint(buffers.Grow(s.names, len(name)+2), uint64(len(name))), name...)
	}
	s.used += len(unnamed)
	return nil
}

// find returns the origin's slot, or the empty one that it would take.
func (t *originTable) find(hash, check uint64) int {
	for i := t.home(hash); ; i = (i + 1) & (len(t.slots) - 1) {
		if s := &t.slots[i]; s.rows == 0 || s.hash == hash && s.check == check {
			return i
		}
	}
}

func (t *originTable) addRare(i int, m tally.Mark, bytes, tokens int64) {
	if t.rare == nil {
		t.rare = buffers.Zeros[[figureCount - tokensFigure]int64](len(t.slots))
	}
	dropped, notes := int64(m.Dropped), int64(m.Notes)
	for figure, n := range [...]int64{tokens, tokens * dropped, bytes, bytes * dropped, notes & 1, notes >> 1 & 1, notes >> 2 & 1} {
		t.rare[i][figure] += n
	}
}

func (t *originTable) grow() {
	old := *t
	t.bits = max(t.bits+1, 10)
	if t.slots = buffers.Zeros[originSlot](1 << t.bits); old.rare != nil {
		t.rare = buffers.Zeros[[figureCount - tokensFigure]int64](len(t.slots))
	}
	for from := range old.slots {
		if old.slots[from].rows == 0 {
			continue
		}
		to := t.find(old.slots[from].hash, old.slots[from].check)
		if t.slots[to] = old.slots[from]; old.rare != nil {
			t.rare[to] = old.rare[from]
		}
	}
	buffers.Free(old.slots)
	buffers.Free(old.rare)
}

func (t *originTable) free() {
	buffers.Free(t.slots)
	buffers.Free(t.rare)
	buffers.Put(t.names)
	*t = originTable{}
}

// drain visits the origins in order, and empties the table.
func (t *originTable) drain(visit visitor) error {
	defer t.free()
	type hashedRow struct {
		hash uint64
		row  int
	}
	order := make([]hashedRow, 0, t.used)
	for i := range t.slots {
		if t.slots[i].rows == 0 {
			continue
		}
		next, at := hashedRow{t.slots[i].hash, i}, len(order)
		for order = append(order, next); at > 0 && order[at-1].hash >= next.hash; at-- {
			if before := order[at-1]; before.hash == next.hash && t.nameOf(&t.slots[before.row]) < t.nameOf(&t.slots[i]) {
				break
			}
			order[at] = order[at-1]
		}
		order[at] = next
	}
	var f figures
	for n, r := range order {
		if ahead := n + 12; ahead < len(order) {
			name := t.names[t.slots[order[ahead].row].name:]
			prefetch.Line(&name[0])
			prefetch.Line(&name[min(len(name)-1, 32)])
		}
		s := &t.slots[r.row]
		if f[rowsFigure], f[droppedFigure], f[unknownFigure] = int64(s.rows), int64(s.dropped), int64(s.unknown); t.rare != nil {
			copy(f[tokensFigure:], t.rare[r.row][:])
		}
		if err := visit(r.hash, t.nameOf(s), &f); err != nil {
			return err
		}
	}
	return nil
}

func (s *stripe) spill(ctx context.Context, scratch string) error {
	file, err := extsort.Save(ctx, scratch, false, func(w io.Writer) error { return writeRun(w, s.drain) })
	s.spilled = append(s.spilled, file)
	return err
}
