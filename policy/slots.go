package policy

import (
	"cmp"
	"sync"
	"sync/atomic"
	"unsafe"

	"github.com/robotsieve/robotsieve/internal/buffers"
	"github.com/robotsieve/robotsieve/internal/rows"
	"github.com/robotsieve/robotsieve/robotsindex"
)

const (
	// usualPages holds a table to 1.5 million origins, whose slots and names take 156 MiB.
	usualPages = 1536
	// No table has more pages of slots, or of kinds, than their numbers can name.
	maxPages     = 1<<(numberBits-rows.PageBits) - 1
	maxKindPages = 1<<(kindBits-rows.PageBits) - 1
	// A full-size table has 20 MiB of directories to clear, which is most of the cost of a small job.
	// So with fewer than smallIndex origins in the index, the first table has smallPages.
	smallIndex, smallPages = 4096, 64
	// slabPages is the most pages of slots that are allocated together, so that they lie in huge pages.
	slabPages = 128
)

// A slotTable has a slot for each origin that a Decider has met. Slots lie side by side in the order of their
// numbers, and a directory leads from a hash to a number. Reading takes no lock. Nothing is ever taken out:
// a full table is replaced by an empty one.
type slotTable struct {
	slotNumbers, kindNumbers directory
	// Pages are slices, since Go checks a pointer to an array by reading its first byte, which is a cache miss.
	slots [][]slot
	kinds [][]kind
	// If annexed is set, there is an annex for each slot.
	annexes [][]annex
	annexed bool

	likes likes
	roll  *rows.Roll
	full  atomic.Bool

	mu                   sync.Mutex
	slotPages, kindPages int // the last that were given out
	slab                 []slot
	nameSlab             []rows.RollPage
	idle                 []*clerk
}

// pagesIn tells how many pages of slots fit in some memory, with their names and their share of the directory.
func pagesIn(memory int64, annexed bool) int {
	const directoryBytes = 16 // for a slot, at most
	perPage := rows.PageSize*(unsafe.Sizeof(slot{})+directoryBytes) + unsafe.Sizeof(rows.RollPage{})
	if annexed {
		perPage += rows.PageSize * unsafe.Sizeof(annex{})
	}
	return int(min(memory/int64(perPage), maxPages))
}

func newSlotTable(pages int) *slotTable {
	pages = min(pages, maxPages)
	kindPages := min(pages, maxKindPages)
	return &slotTable{
		slotNumbers: newDirectory(2 * pages * rows.PageSize),
		// The kinds that many origins share come early, and the others lose little by having several numbers.
		kindNumbers: newDirectory(kindPages * rows.PageSize / 2),
		slots:       make([][]slot, pages+1),
		kinds:       make([][]kind, kindPages+1),
		annexes:     make([][]annex, pages+1),
		roll:        &rows.Roll{Pages: make([]*rows.RollPage, pages+1)},
	}
}

func (t *slotTable) slot(number uint32) *slot {
	return &t.slots[number>>rows.PageBits][number%rows.PageSize]
}

// annex returns nil for the number 0, and in a table without annexes.
func (t *slotTable) annex(number uint32) *annex {
	if !t.annexed || number == 0 {
		return nil
	}
	return &t.annexes[number>>rows.PageBits][number%rows.PageSize]
}

func (t *slotTable) kind(number uint32) *kind {
	return &t.kinds[number>>rows.PageBits][number%rows.PageSize]
}

// slotIfOf returns nil unless the number is the origin's.
func (t *slotTable) slotIfOf(number uint32, origin *robotsindex.Origin) *slot {
	if number == 0 {
		return nil
	}
	s := t.slot(number)
	if s.hash != origin.Hash || s.check != origin.Check {
		return nil
	}
	return s
}

// find returns the origin's number, or 0.
func (t *slotTable) find(origin *robotsindex.Origin) uint32 {
	number, next := t.slotNumbers.search(origin.Check, 0)
	for number != 0 && t.slotIfOf(number, origin) == nil {
		number, next = t.slotNumbers.search(origin.Check, next)
	}
	return number
}

// publish returns the one number that the origin has from now on, or 0.
func (t *slotTable) publish(origin *robotsindex.Origin, number uint32) uint32 {
	isSame := func(other uint32) bool { return t.slotIfOf(other, origin) != nil }
	return t.slotNumbers.publish(origin.Check, number, isSame)
}

// findKind returns the kind's number, or 0.
func (t *slotTable) findKind(k *kind) uint32 {
	number, next := t.kindNumbers.search(k.hash(), 0)
	for number != 0 && !t.kind(number).sameAs(k) {
		number, next = t.kindNumbers.search(k.hash(), next)
	}
	return number
}

// newSlotPage returns 0 if the table is full.
func (t *slotTable) newSlotPage() int {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.slotPages == len(t.slots)-1 {
		t.full.Store(true)
		return 0
	}

	t.slotPages++
	if len(t.slab) == 0 {
		pages := min(t.slotPages, slabPages, len(t.slots)-t.slotPages)
		t.slab = buffers.Zeros[slot](pages * rows.PageSize)
		t.nameSlab = buffers.Zeros[rows.RollPage](pages)
	}
	t.slots[t.slotPages] = t.slab[:rows.PageSize]
	t.slab = t.slab[rows.PageSize:]
	if t.annexed {
		t.annexes[t.slotPages] = buffers.Zeros[annex](rows.PageSize)
	}
	t.roll.Pages[t.slotPages] = &t.nameSlab[0]
	t.nameSlab = t.nameSlab[1:]
	return t.slotPages
}

// newKindPage returns 0 if the table is full.
func (t *slotTable) newKindPage() int {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.kindPages == len(t.kinds)-1 {
		t.full.Store(true)
		return 0
	}

	t.kindPages++
	t.kinds[t.kindPages] = make([]kind, rows.PageSize)
	return t.kindPages
}

// A clerk adds to a table for one goroutine at a time, in pages of its own.
type clerk struct {
	table    *slotTable
	slotPage int
	nextKind uint32
}

func (t *slotTable) hire() *clerk {
	t.mu.Lock()
	defer t.mu.Unlock()
	if len(t.idle) == 0 {
		return &clerk{table: t}
	}
	c := t.idle[len(t.idle)-1]
	t.idle = t.idle[:len(t.idle)-1]
	return c
}

func (c *clerk) release() {
	c.table.mu.Lock()
	defer c.table.mu.Unlock()
	c.table.idle = append(c.table.idle, c)
}

// numberOrigin returns the number of a slot to fill, or 0 if the table is full.
func (c *clerk) numberOrigin(name string) uint32 {
	pages := c.table.roll.Pages
	if c.slotPage == 0 || !pages[c.slotPage].Fits(name) {
		c.slotPage = c.table.newSlotPage()
	}
	if c.slotPage == 0 {
		return 0
	}
	return uint32(c.slotPage<<rows.PageBits + pages[c.slotPage].Add(name))
}

// numberKind returns 0 if the table is full.
func (c *clerk) numberKind(k *kind) uint32 {
	if number := c.table.findKind(k); number != 0 {
		return number
	}

	if c.nextKind%rows.PageSize == 0 {
		c.nextKind = uint32(c.table.newKindPage()) << rows.PageBits
	}
	if c.nextKind == 0 {
		return 0
	}

	number := c.nextKind
	c.nextKind++
	*c.table.kind(number) = *k
	isSame := func(other uint32) bool { return c.table.kind(other).sameAs(k) }
	return cmp.Or(c.table.kindNumbers.publish(k.hash(), number, isSame), number)
}

func (k *kind) hash() uint64 {
	return k.extract.Hash[0] + (uint64(k.status)<<8|uint64(k.notes))*spread
}

// spread is 2⁶⁴ over the golden ratio. A product with it has good high bits.
const spread = 0x9e3779b97f4a7c15

// sameAs does not ask which segment of the index an extract lies in.
func (k *kind) sameAs(o *kind) bool {
	return k.extract.Hash == o.extract.Hash && k.status == o.status && k.notes == o.notes && k.hasFile == o.hasFile
}
