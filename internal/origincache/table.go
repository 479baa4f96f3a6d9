package origincache

import (
	"sync"
	"sync/atomic"
	"unsafe"

	"github.com/robotsieve/robotsieve/internal/batch"
	"github.com/robotsieve/robotsieve/internal/buffers"
	"github.com/robotsieve/robotsieve/internal/prefetch"
	"github.com/robotsieve/robotsieve/robotsindex"
)

const (
	// usualPages holds a table to 1.5 million origins, whose entries and names take 156 MiB.
	usualPages = 1536
	// No table has more pages than ids can name.
	maxPages = 1<<(idBits-batch.PageBits) - 1
	// A full-size table has 20 MiB of hash indexes to clear, which is most of the cost of a small job.
	// So with fewer than smallIndex origins in the index, the first table has smallPages.
	smallIndex, smallPages = 4096, 64
	// slabPages is the most pages of entries that are allocated together, so that they lie in huge pages.
	slabPages = 128
	// cachedFilePages is how many pages of files are likely to stay in the processor's cache.
	cachedFilePages = 4
)

// A table has an entry for each origin that a Decider has met, and their files. They lie side by side in the order of
// their ids, and a hashIndex leads from a hash to an id. Reading takes no lock. Nothing is ever taken out:
// a full table is replaced by an empty one.
type table struct {
	entryIDs, fileIDs hashIndex
	// Pages are slices, since Go checks a pointer to an array by reading its first byte, which is a cache miss.
	entries [][]entry
	files   [][]file
	// siteWindows is nil unless the index has captures of site files.
	siteWindows [][]siteWindows
	names       *batch.NameTable

	full      atomic.Bool
	filePages atomic.Int32 // the last that was given out

	mu         sync.Mutex
	entryPages int // the last that was given out
	slab       []entry
	nameSlab   []batch.NamePage
	idle       []*allocator
}

// pagesIn tells how many pages of entries fit in some memory, with their names and their share of the hash index.
func pagesIn(memory int64, hasSiteFiles bool) int {
	const indexBytes = 16 // for an entry, at most
	perPage := batch.PageSize*(unsafe.Sizeof(entry{})+indexBytes) + unsafe.Sizeof(batch.NamePage{})
	if hasSiteFiles {
		perPage += batch.PageSize * unsafe.Sizeof(siteWindows{})
	}
	return int(min(memory/int64(perPage), maxPages))
}

func newTable(pages int, hasSiteFiles bool) *table {
	pages = min(pages, maxPages)
	t := &table{
		entryIDs: newHashIndex(2 * pages * batch.PageSize),
		// The files that many origins share come early, and the others lose little by having several ids.
		fileIDs: newHashIndex(pages * batch.PageSize / 2),
		entries: make([][]entry, pages+1),
		files:   make([][]file, pages+1),
		names:   &batch.NameTable{Pages: make([]*batch.NamePage, pages+1)},
	}
	if hasSiteFiles {
		t.siteWindows = make([][]siteWindows, pages+1)
	}
	return t
}

func (t *table) entry(id uint32) *entry { return &t.entries[id>>batch.PageBits][id%batch.PageSize] }
func (t *table) file(id uint32) *file   { return &t.files[id>>batch.PageBits][id%batch.PageSize] }

// siteWindowsOf returns nil in a table that has none.
func (t *table) siteWindowsOf(id uint32) *siteWindows {
	if t.siteWindows == nil {
		return nil
	}
	return &t.siteWindows[id>>batch.PageBits][id%batch.PageSize]
}

func (t *table) prefetchEntry(id uint32) {
	prefetch.Line(t.entry(id))
	if t.siteWindows != nil {
		prefetch.Lines(t.siteWindowsOf(id), 2)
	}
}

func (t *table) hasManyFiles() bool { return t.filePages.Load() > cachedFilePages }

// prefetchFiles asks for the latest file of an entry, and the one in effect at a time.
func (t *table) prefetchFiles(e *entry, time int64) {
	if e.latest.file != 0 {
		prefetch.Lines(t.file(e.latest.file), 2)
	}
	if n, _ := e.robots.upTo(time); n > 0 {
		prefetch.Lines(t.file(e.robots.captures[n-1].file), 2)
	}
}

// isEntryOf is false for the id 0.
func (t *table) isEntryOf(id uint32, origin *robotsindex.Origin) bool {
	if id == 0 {
		return false
	}
	e := t.entry(id)
	return e.hash == origin.Hash && e.check == origin.Check
}

// find returns the origin's id, or 0.
func (t *table) find(origin *robotsindex.Origin) uint32 {
	id, next := t.entryIDs.search(origin.Check, 0)
	for id != 0 && !t.isEntryOf(id, origin) {
		id, next = t.entryIDs.search(origin.Check, next)
	}
	return id
}

// publish returns the one id that the origin has from now on, or 0.
func (t *table) publish(origin *robotsindex.Origin, id uint32) uint32 {
	return t.entryIDs.publish(origin.Check, id, func(other uint32) bool { return t.isEntryOf(other, origin) })
}

// findFile returns the file's id, or 0.
func (t *table) findFile(f *file) uint32 {
	id, next := t.fileIDs.search(f.hash(), 0)
	for id != 0 && !t.file(id).sameAs(f) {
		id, next = t.fileIDs.search(f.hash(), next)
	}
	return id
}

// newEntryPage returns 0 if the table is full.
func (t *table) newEntryPage() int {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.entryPages == len(t.entries)-1 {
		t.full.Store(true)
		return 0
	}

	t.entryPages++
	if len(t.slab) == 0 {
		pages := min(t.entryPages, slabPages, len(t.entries)-t.entryPages)
		t.slab = buffers.Zeros[entry](pages * batch.PageSize)
		t.nameSlab = buffers.Zeros[batch.NamePage](pages)
	}
	t.entries[t.entryPages] = t.slab[:batch.PageSize]
	t.slab = t.slab[batch.PageSize:]
	if t.siteWindows != nil {
		t.siteWindows[t.entryPages] = buffers.Zeros[siteWindows](batch.PageSize)
	}
	t.names.Pages[t.entryPages] = &t.nameSlab[0]
	t.nameSlab = t.nameSlab[1:]
	return t.entryPages
}

// newFilePage returns 0 if the table is full.
func (t *table) newFilePage() int {
	t.mu.Lock()
	defer t.mu.Unlock()
	if int(t.filePages.Load()) == len(t.files)-1 {
		t.full.Store(true)
		return 0
	}

	page := int(t.filePages.Add(1))
	t.files[page] = make([]file, batch.PageSize)
	return page
}
