package audit

import (
	"bytes"
	"context"
	"encoding/binary"
	"io"
	"slices"

	"github.com/robotsieve/robotsieve/internal/buffers"
	"github.com/robotsieve/robotsieve/internal/extsort"
)

// Origins, domains and ranks each go through bins. In a bin, a record is behind its key, which takes 8 bytes.

const (
	// binMemory is for each of the three sets of bins.
	binMemory = 128 << 20
	// maxSums holds a sumTable to about 32 MiB.
	maxSums = 1 << 17
)

// A workspace makes bins that share their memory, so that one set fills what another has drained.
type workspace struct {
	extsort.Folder
	chunks extsort.Chunks
}

func (w *workspace) newBins() *extsort.Bins {
	return &extsort.Bins{Folder: w.Folder, Memory: binMemory, Chunks: &w.chunks}
}

func binOf(key uint64) int { return int(key >> (64 - extsort.BinBits)) }

// A sumTable adds up the records of one bin by name. A bin is small enough for it to stay in the processor's cache.
type sumTable struct {
	// distinct says that no name comes twice. Otherwise the low half of a key must be a hash of the name.
	distinct bool

	slots  []sumSlot
	sums   []sum
	names  []byte
	order  extsort.Order
	sorted []uint32
}

type sumSlot struct {
	hash   uint32
	number uint32 // of the sum, from 1
}

type sum struct {
	key        uint64
	start, end int // of the name
	figures
}

func (t *sumTable) name(s *sum) []byte { return t.names[s.start:s.end] }

func (t *sumTable) reset() {
	clear(t.slots)
	t.sums = t.sums[:0]
	t.names = t.names[:0]
}

func (t *sumTable) grow() {
	old := t.slots
	t.slots = make([]sumSlot, max(2*len(old), 64))
	mask := uint32(len(t.slots) - 1)
	for _, slot := range old {
		if slot.number == 0 {
			continue
		}
		i := slot.hash & mask
		for t.slots[i].number != 0 {
			i = (i + 1) & mask
		}
		t.slots[i] = slot
	}
}

// find returns the figures of a name, which start at zero. A name always has the same key.
func (t *sumTable) find(key uint64, name []byte) *figures {
	if t.distinct {
		return t.push(key, name)
	}
	if 3*len(t.sums) >= len(t.slots) {
		t.grow()
	}

	hash := uint32(key)
	mask := uint32(len(t.slots) - 1)
	i := hash & mask
	for ; t.slots[i].number != 0; i = (i + 1) & mask {
		if t.slots[i].hash != hash {
			continue
		}
		if s := &t.sums[t.slots[i].number-1]; bytes.Equal(t.name(s), name) {
			return &s.figures
		}
	}

	t.slots[i] = sumSlot{hash, uint32(len(t.sums) + 1)}
	return t.push(key, name)
}

func (t *sumTable) push(key uint64, name []byte) *figures {
	t.sums = slices.Grow(t.sums, 1)[:len(t.sums)+1]
	s := &t.sums[len(t.sums)-1]
	s.figures = figures{}
	s.key = key
	s.start = len(t.names)
	t.names = append(t.names, name...)
	s.end = len(t.names)
	return &s.figures
}

func (t *sumTable) add(records []byte) {
	for len(records) > 0 {
		name, rest := cutName(records[8:])
		records = t.find(binary.LittleEndian.Uint64(records), name).addEncoded(rest)
	}
}

// each visits the sums in no order.
func (t *sumTable) each(visit visitor) error {
	for i := range t.sums {
		s := &t.sums[i]
		if err := visit(s.key, buffers.String(t.name(s)), &s.figures); err != nil {
			return err
		}
	}
	return nil
}

// inOrder visits the sums by key, and then by name.
func (t *sumTable) inOrder(visit visitor) error {
	t.order.Reset()
	for i := range t.sums {
		t.order.Add(t.sums[i].key)
	}
	t.sorted = t.order.Sort(t.sorted[:0])

	byName := func(a, b uint32) int { return bytes.Compare(t.name(&t.sums[a]), t.name(&t.sums[b])) }
	for rest := t.sorted; len(rest) > 0; {
		key := t.sums[rest[0]].key
		ties := 1
		for ties < len(rest) && t.sums[rest[ties]].key == key {
			ties++
		}
		if ties > 1 {
			slices.SortFunc(rest[:ties], byName)
		}

		for _, i := range rest[:ties] {
			s := &t.sums[i]
			if err := visit(key, buffers.String(t.name(s)), &s.figures); err != nil {
				return err
			}
		}
		rest = rest[ties:]
	}
	return nil
}

// foldBin visits each name of a bin once, with the sum of its records. The name holds until visit returns.
// Walk is t.each or t.inOrder. A bin with too many names for the table goes through sorted runs.
func (t *sumTable) foldBin(
	ctx context.Context, bins *extsort.Bins, bin int, walk func(visitor) error, visit visitor,
) error {
	var runs []extsort.Run
	spill := func() error {
		file, err := bins.Folder.Save(ctx, false, func(w io.Writer) error { return writeRun(w, t.inOrder) })
		runs = append(runs, file)
		t.reset()
		return err
	}

	t.reset()
	err := bins.Drain(ctx, bin, func(records []byte) error {
		t.add(records)
		if len(t.sums) < maxSums {
			return nil
		}
		return spill()
	})
	if err != nil {
		return err
	}
	if len(runs) == 0 {
		return walk(visit)
	}

	if err := spill(); err != nil {
		return err
	}
	runs, err = bins.Folder.Narrow(ctx, runs, extsort.FanIn, 1, writeFolded)
	if err != nil {
		return err
	}
	return fold(ctx, runs, extsort.All, visit)
}
