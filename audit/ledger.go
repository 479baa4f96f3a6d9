package audit

import (
	"context"
	"encoding/binary"
	"fmt"
	"io"
	"math"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/robotsieve/robotsieve/internal/buffers"
	"github.com/robotsieve/robotsieve/internal/extsort"
	"github.com/robotsieve/robotsieve/internal/plain"
	"github.com/robotsieve/robotsieve/internal/prefetch"
	"github.com/robotsieve/robotsieve/internal/storage"
)

const (
	// A file's origins are shared out by hash among stripes, each under its own lock.
	stripeBits = 4
	// maxStripeBits holds a ledger to 64 MiB, or twice that with sizes or notes. A full stripe spills.
	maxStripeBits = 16
	// maxGroupValues bounds the distinct values of a grouped column in one file.
	maxGroupValues = 10000
)

// Ledger gathers the counts of one input file.
type Ledger struct {
	Counts
	mu        sync.Mutex
	scratch   string
	worstRank atomic.Uint32 // that a sample can have, and still be kept
	stripes   [1 << stripeBits]stripe
}

// NewLedger may write files to a local folder, which the caller removes.
func NewLedger(scratch string) *Ledger {
	l := &Ledger{scratch: scratch}
	l.worstRank.Store(math.MaxUint32)
	return l
}

// Add counts a batch whose rows are decided. It is safe for concurrent use.
func (l *Ledger) Add(ctx context.Context, b *Batch) error {
	if err := l.addOrigins(ctx, b); err != nil {
		return err
	}
	counts := b.count(l.worstRank.Load())
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.Merge(counts); len(l.Samples) == maxSamples {
		l.worstRank.Store(l.Samples[maxSamples-1].Rank)
	}
	for _, entry := range b.Matched {
		l.markByte(int(entry/8), 1<<(entry%8))
	}
	for name, table := range l.Groups {
		if len(table) > maxGroupValues {
			return fmt.Errorf("column %q has more than %s values: group by a column with fewer", name, plain.Number(maxGroupValues))
		}
	}
	return nil
}

type hashedRow struct {
	hash uint64
	row  int
}

// addOrigins takes few enough rows at a time for their URLs to stay in the processor's cache.
func (l *Ledger) addOrigins(ctx context.Context, b *Batch) error {
	const step = 2048
	var rows [len(l.stripes)][]hashedRow
	marks := b.marks()
	for start := 0; start < len(b.Origins); start += step {
		for i, origin := range b.Origins[start:min(start+step, len(b.Origins))] {
			own := &rows[origin.Hash>>(64-stripeBits)]
			*own = append(*own, hashedRow{origin.Hash, start + i})
			if name := buffers.Bytes(origin.Name); len(name) > 0 {
				prefetch.Line(&name[0])
				prefetch.Line(&name[len(name)-1])
			}
		}
		// A first round passes over the stripes that another goroutine is at.
		for round := range 2 {
			for i := range l.stripes {
				s := &l.stripes[i]
				if len(rows[i]) == 0 || round == 0 && !s.mu.TryLock() {
					continue
				} else if round == 1 {
					s.mu.Lock()
				}
				err := s.add(ctx, l.scratch, b, marks, rows[i])
				if s.mu.Unlock(); err != nil {
					return err
				}
				rows[i] = rows[i][:0]
			}
		}
	}
	return nil
}

// WriteOrigins writes the file's counts by origin, for Report.Origins, after the last Add.
func (l *Ledger) WriteOrigins(ctx context.Context, w io.Writer) (size int64, err error) {
	counter := &storage.Counter{W: w}
	err = writeRun(counter, func(visit visitor) (err error) {
		for i := 0; i < len(l.stripes) && err == nil; i++ {
			s := &l.stripes[i]
			if len(s.spilled) == 0 {
				err = s.drain(visit)
				continue
			}
			if err = s.spill(ctx, l.scratch); err == nil {
				s.spilled, err = extsort.Narrow(ctx, s.spilled, extsort.FanIn, 1, l.scratch, writeFolded)
			}
			if err == nil {
				err = fold(ctx, s.spilled, extsort.All, visit)
			}
		}
		return err
	})
	return counter.Size, err
}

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
	long       []string
	bits, used int
	rows       int64
}

// An originSlot fills one cache line.
type originSlot struct {
	hash                   uint64
	rows, dropped, unknown uint32
	length                 uint8
	name                   [43]byte // or for a longer one its place in long
}

func (t *originTable) home(hash uint64) int { return int(hash << stripeBits >> (64 - t.bits)) }

func (t *originTable) nameOf(s *originSlot) string {
	if int(s.length) > len(s.name) {
		return t.long[binary.LittleEndian.Uint32(s.name[:])]
	}
	return buffers.String(s.name[:s.length])
}

func (s *stripe) add(ctx context.Context, scratch string, b *Batch, marks []mark, rows []hashedRow) error {
	if s.used+len(rows) > 1<<maxStripeBits/8*7 || s.rows > math.MaxInt32 {
		if err := s.spill(ctx, scratch); err != nil {
			return err
		}
	}
	for !s.fits(len(rows)) {
		s.grow()
	}
	s.rows += int64(len(rows))
	const lead = 8
	for n := -lead; n < len(rows); n++ {
		if n+lead < len(rows) {
			home := s.home(rows[n+lead].hash)
			for i := home; i < min(home+2, len(s.slots)); i++ {
				prefetch.Line(&s.slots[i].length)
			}
		}
		if n < 0 {
			continue
		}
		r := rows[n]
		i, m := s.find(r.hash, b.Origins[r.row].Name), marks[b.Index[r.row]]
		slot := &s.slots[i]
		slot.rows, slot.dropped, slot.unknown = slot.rows+1, slot.dropped+uint32(m.dropped), slot.unknown+uint32(m.unknown)
		if bytes, tokens := b.size(r.row); bytes|tokens != 0 || m.notes != 0 {
			s.addRare(i, m, bytes, tokens)
		}
	}
	return nil
}

func (t *originTable) fits(more int) bool { return t.used+more <= len(t.slots)/8*7 }

func (t *originTable) find(hash uint64, name string) int {
	for i := t.home(hash); ; i = (i + 1) & (len(t.slots) - 1) {
		s := &t.slots[i]
		if s.hash == hash && s.rows > 0 && t.nameOf(s) == name {
			return i
		}
		if s.rows > 0 {
			continue
		}
		if s.hash, s.length = hash, uint8(copy(s.name[:], name)); len(name) > len(s.name) {
			s.length++
			binary.LittleEndian.PutUint32(s.name[:], uint32(len(t.long)))
			t.long = append(t.long, strings.Clone(name))
		}
		t.used++
		return i
	}
}

func (t *originTable) addRare(i int, m mark, bytes, tokens int64) {
	if t.rare == nil {
		t.rare = buffers.Zeros[[figureCount - tokensFigure]int64](len(t.slots))
	}
	dropped, notes := int64(m.dropped), int64(m.notes)
	for figure, n := range [...]int64{tokens, tokens * dropped, bytes, bytes * dropped, notes & 1, notes >> 1 & 1, notes >> 2 & 1} {
		t.rare[i][figure] += n
	}
}

func (t *originTable) grow() {
	old := *t
	t.bits = min(max(t.bits+2, 8), maxStripeBits)
	if t.slots = buffers.Zeros[originSlot](1 << t.bits); old.rare != nil {
		t.rare = buffers.Zeros[[figureCount - tokensFigure]int64](len(t.slots))
	}
	for from := range old.slots {
		if old.slots[from].rows == 0 {
			continue
		}
		to := t.home(old.slots[from].hash)
		for t.slots[to].rows > 0 {
			to = (to + 1) & (len(t.slots) - 1)
		}
		if t.slots[to] = old.slots[from]; old.rare != nil {
			t.rare[to] = old.rare[from]
		}
	}
	old.free()
}

func (t *originTable) free() {
	buffers.Free(t.slots)
	buffers.Free(t.rare)
	*t = originTable{}
}

// drain visits the origins in order, and empties the table.
func (t *originTable) drain(visit visitor) error {
	defer t.free()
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
	for _, r := range order {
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
	file, err := extsort.Save(ctx, scratch, func(w io.Writer) error { return writeRun(w, s.drain) })
	s.spilled = append(s.spilled, file)
	return err
}
