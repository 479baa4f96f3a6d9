package policy

import (
	"sync"
	"sync/atomic"

	"github.com/robotsieve/robotsieve/internal/buffers"
	"github.com/robotsieve/robotsieve/internal/prefetch"
	"github.com/robotsieve/robotsieve/internal/rows"
	"github.com/robotsieve/robotsieve/robotsindex"
)

const (
	// maxPages holds a table to 1.5 million origins, whose slots and names take 156 MiB, and to as many kinds.
	maxPages = 1536
	// slabPages is the most pages of slots that are allocated together, so that they lie in huge pages.
	slabPages = 128

	// An entry of the directory is an origin's number, below some bits of its hash.
	numberBits = 21
	numberMask = 1<<numberBits - 1
	// maxProbes keeps names that were made to collide from slowing a run. Those past it are looked up each time.
	maxProbes = 32
)

// A slotTable has a slot for each origin that a Decider has met. Slots lie side by side in the order of their
// numbers, and a directory leads from a hash to a number. Reading takes no lock. Nothing is ever taken out:
// a full table is replaced by an empty one.
type slotTable struct {
	directory []atomic.Uint32
	roll      *rows.Roll
	slots     []*[rows.PageSize]slot
	kinds     []*[rows.PageSize]kind
	full      atomic.Bool

	mu                   sync.Mutex
	slotPages, kindPages int // the last that were given out
	slab                 []slot
	idle                 []*clerk
}

func newSlotTable(pages int) *slotTable {
	size := 1
	for size < 2*pages*rows.PageSize {
		size *= 2
	}
	return &slotTable{
		directory: buffers.Zeros[atomic.Uint32](size),
		roll:      &rows.Roll{Pages: make([]*rows.RollPage, pages+1)},
		slots:     make([]*[rows.PageSize]slot, pages+1),
		kinds:     make([]*[rows.PageSize]kind, pages+1),
	}
}

func (t *slotTable) slot(number uint32) *slot {
	return &t.slots[number>>rows.PageBits][number%rows.PageSize]
}

func (t *slotTable) kind(number uint32) *kind {
	return &t.kinds[number>>rows.PageBits][number%rows.PageSize]
}

func (t *slotTable) entry(origin *robotsindex.Origin, probe int) *atomic.Uint32 {
	return &t.directory[(origin.Check+uint64(probe))&uint64(len(t.directory)-1)]
}

func tagOf(origin *robotsindex.Origin) uint32 { return uint32(origin.Hash) &^ numberMask }

// guess returns what is very likely the origin's number, or 0, and starts to fetch the slot that will tell.
func (t *slotTable) guess(origin *robotsindex.Origin) uint32 {
	for probe := range maxProbes {
		entry := t.entry(origin, probe).Load()
		if entry == 0 {
			break
		}
		if entry&^numberMask == tagOf(origin) {
			prefetch.Line(t.slot(entry & numberMask))
			return entry & numberMask
		}
	}
	return 0
}

func (s *slot) isOf(origin *robotsindex.Origin) bool {
	return s.hash == origin.Hash && s.check == origin.Check
}

// find returns the origin's number, or 0.
func (t *slotTable) find(origin *robotsindex.Origin) uint32 {
	for probe := range maxProbes {
		entry := t.entry(origin, probe).Load()
		if entry == 0 {
			break
		}
		if entry&^numberMask == tagOf(origin) && t.slot(entry&numberMask).isOf(origin) {
			return entry & numberMask
		}
	}
	return 0
}

// publish shows a filled slot to other goroutines. If two fill one for the same origin, both are right.
func (t *slotTable) publish(origin *robotsindex.Origin, number uint32) {
	for probe := range maxProbes {
		entry := t.entry(origin, probe)
		if entry.Load() == 0 && entry.CompareAndSwap(0, tagOf(origin)|number) {
			return
		}
	}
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
		t.slab = buffers.Zeros[slot](min(t.slotPages, slabPages) * rows.PageSize)
	}
	t.slots[t.slotPages] = (*[rows.PageSize]slot)(t.slab)
	t.slab = t.slab[rows.PageSize:]
	t.roll.Pages[t.slotPages] = &rows.RollPage{}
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
	t.kinds[t.kindPages] = &[rows.PageSize]kind{}
	return t.kindPages
}

// A clerk adds to a table for one goroutine at a time, in pages of its own.
type clerk struct {
	table    *slotTable
	slotPage int
	nextKind uint32
	// recent keeps common kinds from being numbered again and again.
	recent [1024]struct {
		kind   kind
		number uint32
	}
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
	recent := &c.recent[(k.extract.Hash[0]+uint64(k.status)+uint64(k.notes)<<5)%uint64(len(c.recent))]
	if recent.number != 0 && recent.kind.sameAs(k) {
		return recent.number
	}

	if c.nextKind%rows.PageSize == 0 {
		c.nextKind = uint32(c.table.newKindPage()) << rows.PageBits
	}
	if c.nextKind == 0 {
		return 0
	}
	*c.table.kind(c.nextKind) = *k
	recent.kind = *k
	recent.number = c.nextKind
	c.nextKind++
	return recent.number
}

// sameAs does not ask which segment of the index an extract lies in.
func (k *kind) sameAs(o *kind) bool {
	return k.extract.Hash == o.extract.Hash && k.status == o.status && k.notes == o.notes && k.hasFile == o.hasFile
}
