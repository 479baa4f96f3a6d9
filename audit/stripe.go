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
func (s *stripe) add(ctx context.Context, scratch extsort.Folder, b *Batch, rows []stripeRow) error {
	if !s.fits(len(rows), maxStripeBits) || s.rows > math.MaxInt32 {
		if err := s.spill(ctx, scratch); err != nil {
			return err
		}
	}
	for !s.fits(len(rows), s.bits) {
		s.grow()
	}
	s.rows += int64(len(rows))
	s.count(b, rows)
	return nil
}

// lead is how many items ahead a loop asks for the memory that it will need.
const lead = 12

// count uses rows up. The table has room for them.
func (t *originTable) count(b *Batch, rows []stripeRow) {
	measured := len(b.Tokens)+len(b.Bytes) > 0
	unnamed := rows[:0] // with the slot in place of the hash
	for n := -lead; n < len(rows); n++ {
		if n+lead < len(rows) {
			home := t.home(rows[n+lead].hash)
			prefetch.Line(&t.slots[home])
			prefetch.Line(&t.slots[(home+2)&(len(t.slots)-1)])
			if measured && t.rare != nil {
				prefetch.Line(&t.rare[home])
			}
		}
		if n < 0 {
			continue
		}

		r := rows[n]
		i := t.find(r.hash, r.check)
		slot := &t.slots[i]
		if slot.rows == 0 {
			slot.hash = r.hash
			slot.check = r.check
			unnamed = append(unnamed, stripeRow{hash: uint64(i), row: r.row})
			prefetch.Line(unsafe.StringData(b.Origins[r.row].Name))
		}

		slot.rows++
		slot.dropped += uint32(r.Dropped)
		slot.unknown += uint32(r.Unknown)
		if bytes, tokens := tally.Size(b, int(r.row)); bytes|tokens != 0 || r.Notes != 0 {
			t.addRare(i, r.Mark, bytes, tokens)
		}
	}

	for _, r := range unnamed {
		name := b.Origins[r.row].Name
		t.slots[r.hash].name = uint32(len(t.names))
		names := buffers.Grow(t.names, len(name)+2)
		names = binary.AppendUvarint(names, uint64(len(name)))
		t.names = append(names, name...)
	}
	t.used += len(unnamed)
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

	dropped := int64(m.Dropped)
	notes := int64(m.Notes)
	rare := [...]int64{tokens, tokens * dropped, bytes, bytes * dropped, notes & 1, notes >> 1 & 1, notes >> 2 & 1}
	for figure, n := range rare {
		t.rare[i][figure] += n
	}
}

func (t *originTable) grow() {
	old := *t
	t.bits = max(t.bits+1, 10)
	t.slots = buffers.Zeros[originSlot](1 << t.bits)
	if old.rare != nil {
		t.rare = buffers.Zeros[[figureCount - tokensFigure]int64](len(t.slots))
	}
	for from := range old.slots {
		if old.slots[from].rows == 0 {
			continue
		}
		to := t.find(old.slots[from].hash, old.slots[from].check)
		t.slots[to] = old.slots[from]
		if old.rare != nil {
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

type hashedSlot struct {
	hash uint64
	slot int
}

// sorted lists the slots in use by hash and then by name. They are nearly in order, so it sorts by insertion.
func (t *originTable) sorted() []hashedSlot {
	order := make([]hashedSlot, 0, t.used)
	for i := range t.slots {
		if t.slots[i].rows == 0 {
			continue
		}

		next := hashedSlot{t.slots[i].hash, i}
		at := len(order)
		order = append(order, next)
		for ; at > 0 && order[at-1].hash >= next.hash; at-- {
			before := order[at-1]
			if before.hash == next.hash && t.nameOf(&t.slots[before.slot]) < t.nameOf(&t.slots[i]) {
				break
			}
			order[at] = before
		}
		order[at] = next
	}
	return order
}

// drain visits the origins in order, and empties the table.
func (t *originTable) drain(visit visitor) error {
	defer t.free()

	order := t.sorted()
	var f figures
	for n, r := range order {
		if ahead := n + lead; ahead < len(order) {
			name := t.names[t.slots[order[ahead].slot].name:]
			prefetch.Line(&name[0])
			prefetch.Line(&name[min(len(name)-1, 32)])
		}

		s := &t.slots[r.slot]
		f[rowsFigure] = int64(s.rows)
		f[droppedFigure] = int64(s.dropped)
		f[unknownFigure] = int64(s.unknown)
		if t.rare != nil {
			copy(f[tokensFigure:], t.rare[r.slot][:])
		}
		if err := visit(r.hash, t.nameOf(s), &f); err != nil {
			return err
		}
	}
	return nil
}

// drainAll is drain with what was spilled.
func (s *stripe) drainAll(ctx context.Context, scratch extsort.Folder, visit visitor) error {
	if len(s.spilled) == 0 {
		return s.drain(visit)
	}

	if err := s.spill(ctx, scratch); err != nil {
		return err
	}
	runs, err := scratch.Narrow(ctx, s.spilled, extsort.FanIn, 1, writeFolded)
	if err != nil {
		return err
	}
	s.spilled = runs
	return fold(ctx, runs, extsort.All, visit)
}

func (s *stripe) spill(ctx context.Context, scratch extsort.Folder) error {
	file, err := scratch.Save(ctx, false, func(w io.Writer) error { return writeRun(w, s.drain) })
	s.spilled = append(s.spilled, file)
	return err
}
