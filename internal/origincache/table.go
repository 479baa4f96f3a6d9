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
	// usualMemory holds 1.5 million origins.
	usualMemory = 192 << 20
	// No table has more pages than a hashIndex has ids for.
	maxPages = maxCells/2/batch.PageSize - 1
	// firstCells is the size of a new table's hash indexes.
	firstCells = 1 << 14
	// slabPages is the most pages of entries that are allocated together, so that they lie in huge pages.
	slabPages = 128
	// cachedFilePages is how many pages of files are likely to stay in the processor's cache.
	cachedFilePages = 4
)

// A table has an entry for each origin that a Decider has met, and their files. They lie side by side in the order of
// their ids, and a hashIndex leads from a hash to an id. It grows up to a limit on its memory. Nothing is ever
// taken out: a full table is replaced by an empty one.
type table struct {
	// inUse is held for reading through each batch, and for writing while the hash indexes grow.
	inUse             sync.RWMutex
	entryIDs, fileIDs hashIndex
	// Pages are slices, since Go checks a pointer to an array by reading its first byte, which is a cache miss.
	entries [][]entry
	files   [][]file
	// siteWindows is nil unless the index has captures of site files.
	siteWindows [][]siteWindows
	names       *batch.NameTable
	outcomes    outcomes

	full      atomic.Bool
	filePages atomic.Int32 // the last that was given out

	mu          sync.Mutex
	used, limit int64 // bytes
	entryPages  int   // the last that was given out
	slab        []entry
	nameSlab    []batch.NamePage
	idle        []*allocator
}

// These are the bytes of a page, with its share of a hash index.
const (
	indexPageBytes = batch.PageSize * 16
	entryPageBytes = int64(batch.PageSize*unsafe.Sizeof(entry{})+unsafe.Sizeof(batch.NamePage{})) + indexPageBytes
	filePageBytes  = int64(batch.PageSize*unsafe.Sizeof(file{})) + indexPageBytes
	sitePageBytes  = int64(batch.PageSize * unsafe.Sizeof(siteWindows{}))
)

func newTable(memory int64, hasSiteFiles bool) *table {
	memory = min(memory, maxPages*min(entryPageBytes, filePageBytes))
	pages := memory / entryPageBytes
	t := &table{
		entryIDs: newHashIndex(firstCells),
		fileIDs:  newHashIndex(firstCells),
		entries:  make([][]entry, pages+1),
		files:    make([][]file, memory/filePageBytes+1),
		names:    &batch.NameTable{Pages: make([]*batch.NamePage, pages+1)},
		limit:    memory,
	}
	if hasSiteFiles {
		t.siteWindows = make([][]siteWindows, pages+1)
	}
	return t
}

// enter makes room in the hash indexes for a batch of rows, and keeps them as they are until leave.
// They are at most half full before it, and the other half serves all batches that are under way.
func (t *table) enter(rows int) {
	t.mu.Lock()
	entries := (t.entryPages + 1) * batch.PageSize
	t.mu.Unlock()
	files := int(t.filePages.Load()+1) * batch.PageSize
	rows = min(rows, len(t.entries)*batch.PageSize)
	entryCells := min(max(2*entries, entries+4*rows), maxCells)
	fileCells := min(max(2*files, files+rows), maxCells)

	t.inUse.RLock()
	if len(t.entryIDs) >= entryCells && len(t.fileIDs) >= fileCells {
		return
	}
	t.inUse.RUnlock()
	t.grow(entryCells, fileCells)
	t.inUse.RLock()
}

func (t *table) leave() { t.inUse.RUnlock() }

func (t *table) grow(entryCells, fileCells int) {
	t.inUse.Lock()
	defer t.inUse.Unlock()
	if len(t.entryIDs) < entryCells {
		t.entryIDs = resized(t.entryIDs, entryCells, t.entry, func(e *entry) uint64 { return e.check })
	}
	if len(t.fileIDs) < fileCells {
		t.fileIDs = resized(t.fileIDs, fileCells, t.file, (*file).hash)
	}
}

// take reports whether the table has so many bytes left, and takes them. If not, it is full. The caller holds mu.
func (t *table) take(bytes int64) bool {
	if t.used+bytes > t.limit {
		t.full.Store(true)
		return false
	}
	t.used += bytes
	return true
}

func (t *table) memoryUsed() int64 {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.used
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

func (t *table) prefetchEntry(lines *prefetch.List, id uint32) {
	prefetch.Add(lines, t.entry(id))
	if t.siteWindows != nil {
		prefetch.Add(lines, t.siteWindowsOf(id))
	}
}

func (t *table) hasManyFiles() bool { return t.filePages.Load() > cachedFilePages }

// prefetchFiles asks for the latest file of an entry, and the one in effect at a time.
func (t *table) prefetchFiles(lines *prefetch.List, e *entry, time int64) {
	if e.latest.file != 0 {
		prefetch.Add(lines, t.file(e.latest.file))
	}
	if n, _ := e.robots.upTo(time); n > 0 {
		prefetch.Add(lines, t.file(e.robots.captures[n-1].file))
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
	bytes := entryPageBytes
	if t.siteWindows != nil {
		bytes += sitePageBytes
	}
	if !t.take(bytes) {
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
	if !t.take(filePageBytes) {
		return 0
	}

	page := int(t.filePages.Add(1))
	t.files[page] = make([]file, batch.PageSize)
	return page
}
