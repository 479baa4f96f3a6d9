package extsort

import (
	"context"
	"io"
	"math/bits"
	"slices"
	"sort"

	"github.com/robotsieve/robotsieve/internal/buffers"
	"github.com/robotsieve/robotsieve/storage"
)

// Buffer holds records in memory. After Sort it is a Run.
type Buffer struct {
	slabs [][]byte // of payloads, each behind its length
	items []item
	size  int
}

type item struct {
	key          uint64
	slab, offset uint32
}

const slabSize = 256 << 10

// Add copies a record.
func (b *Buffer) Add(key uint64, payload []byte) {
	last := len(b.slabs) - 1
	if last < 0 || cap(b.slabs[last])-len(b.slabs[last]) < 4+len(payload) {
		b.slabs = append(b.slabs, buffers.Get(max(slabSize, 4+len(payload)))[:0])
		last++
		b.size += cap(b.slabs[last])
	}
	if len(b.items) == cap(b.items) {
		b.items = slices.Grow(b.items, max(len(b.items), 256)) // append alone would copy five times as much
	}
	b.items = append(b.items, item{key, uint32(last), uint32(len(b.slabs[last]))})
	b.slabs[last] = append(le.AppendUint32(b.slabs[last], uint32(len(payload))), payload...)
}

// Take moves the records of other to the end of b.
func (b *Buffer) Take(other *Buffer) {
	if len(other.slabs) == 1 { // mostly empty, so not worth holding on to
		for _, it := range other.items {
			b.Add(it.key, other.payload(it))
		}
		other.Release()
		return
	}
	for _, it := range other.items {
		it.slab += uint32(len(b.slabs))
		b.items = append(b.items, it)
	}
	b.slabs = append(b.slabs, other.slabs...)
	b.size += other.size
	*other = Buffer{items: other.items[:0]}
}

// Size is the memory that the records take, with the room to sort them.
func (b *Buffer) Size() int { return b.size + 32*len(b.items) }

// Release empties the buffer.
func (b *Buffer) Release() {
	for _, slab := range b.slabs {
		buffers.Put(slab)
	}
	*b = Buffer{items: b.items[:0]}
}

func (b *Buffer) payload(it item) []byte {
	rest := b.slabs[it.slab][it.offset:]
	return rest[4 : 4+le.Uint32(rest)]
}

// Sort puts the records in order.
func (b *Buffer) Sort() { radixSort(b.items, make([]item, len(b.items))) }

func insertionSort(items []item) {
	for i := 1; i < len(items); i++ {
		it := items[i]
		j := i
		for ; j > 0 && items[j-1].key > it.key; j-- {
			items[j] = items[j-1]
		}
		items[j] = it
	}
}

// radixSort distributes items by the highest bits in which their keys differ.
func radixSort(items, spare []item) {
	if len(items) <= 24 {
		insertionSort(items)
		return
	}

	var differing uint64
	for _, it := range items {
		differing |= it.key ^ items[0].key
	}
	if differing == 0 {
		return
	}

	const widest = 10
	width := min(widest, bits.Len(uint(len(items)))-2)
	shift := max(bits.Len64(differing)-width, 0)
	mask := uint64(1)<<width - 1

	// next is, for each value of those bits, the place of the next item that has it.
	var table [1 << widest]int32
	next := table[:mask+1]
	for _, it := range items {
		next[it.key>>shift&mask]++
	}
	var start int32
	for i, count := range next {
		next[i] = start
		start += count
	}

	for _, it := range items {
		slot := &next[it.key>>shift&mask]
		spare[*slot] = it
		*slot++
	}
	copy(items, spare)

	start = 0
	for _, end := range next {
		if end-start > 1 {
			radixSort(items[start:end], spare)
		}
		start = end
	}
}

// Cursor reads a sorted buffer.
func (b *Buffer) Cursor(_ context.Context, keys Range) (Cursor, error) {
	first := sort.Search(len(b.items), func(i int) bool { return b.items[i].key >= keys.First })
	end := sort.Search(len(b.items), func(i int) bool { return b.items[i].key > keys.Last })
	return &bufferCursor{buffer: b, items: b.items[first:end]}, nil
}

type bufferCursor struct {
	buffer *Buffer
	items  []item
	// Payloads lie all over memory. Finding several at once overlaps the cache misses.
	ahead [32][]byte
	at    int
}

func (c *bufferCursor) Next() (uint64, []byte, error) {
	if c.at == len(c.items) {
		return 0, nil, nil
	}
	slot := c.at % len(c.ahead)
	if slot == 0 {
		for i, it := range c.items[c.at:min(c.at+len(c.ahead), len(c.items))] {
			c.ahead[i] = c.buffer.payload(it)
		}
	}
	c.at++
	return c.items[c.at-1].key, c.ahead[slot], nil
}

// Sorter gathers records, and spills them to files when they pass Memory. It
// is for one goroutine.
type Sorter struct {
	Buffer
	Store   *storage.Store
	Memory  int
	Dir     string // for the files; the caller removes it
	Durable bool   // they are to outlast a power cut
	Files   []*File
}

// Settle spills the buffer if it is full.
func (s *Sorter) Settle(ctx context.Context) error {
	if s.Size() < s.Memory {
		return nil
	}
	return s.Spill(ctx)
}

// Spill writes what the buffer holds to a file.
func (s *Sorter) Spill(ctx context.Context) error {
	if len(s.items) == 0 {
		return nil
	}
	s.Sort()
	defer s.Release()

	folder := Folder{Store: s.Store, Dir: s.Dir}
	file, err := folder.Save(ctx, s.Durable, func(w io.Writer) error { return Combine(ctx, w, []Run{&s.Buffer}, All) })
	if err != nil {
		return err
	}
	s.Files = append(s.Files, file)
	return nil
}

// Runs returns all records, the last of them still in memory until Release.
func (s *Sorter) Runs() []Run {
	s.Sort()
	var runs []Run
	for _, file := range s.Files {
		runs = append(runs, file)
	}
	return append(runs, &s.Buffer)
}
