package origincache

import (
	"cmp"

	"github.com/robotsieve/robotsieve/internal/batch"
	"github.com/robotsieve/robotsieve/policy"
	"github.com/robotsieve/robotsieve/robotstxt"
)

const recentRuleCount = 64

// An allocator adds to a table for one goroutine at a time, in pages of its own.
// It also holds what is worth keeping from one batch to the next.
type allocator struct {
	table     *table
	entryPage int
	nextFile  uint32

	parsed  robotstxt.File
	rules   policy.Rules // of parsed
	buffers workerBuffers
	// recentRules spares most rows that need a file's rules the shared cache.
	recentRules [recentRuleCount]struct {
		hash  [2]uint64
		rules *policy.Rules
	}
}

func (t *table) takeAllocator() *allocator {
	t.mu.Lock()
	defer t.mu.Unlock()
	if len(t.idle) == 0 {
		return &allocator{table: t}
	}
	a := t.idle[len(t.idle)-1]
	t.idle = t.idle[:len(t.idle)-1]
	return a
}

func (a *allocator) release() {
	a.table.mu.Lock()
	defer a.table.mu.Unlock()
	a.table.idle = append(a.table.idle, a)
}

// newEntry returns the id of an entry to fill, or 0 if the table is full.
func (a *allocator) newEntry(name string) uint32 {
	pages := a.table.names.Pages
	if a.entryPage == 0 || !pages[a.entryPage].Fits(name) {
		a.entryPage = a.table.newEntryPage()
	}
	if a.entryPage == 0 {
		return 0
	}
	return uint32(a.entryPage<<batch.PageBits + pages[a.entryPage].Add(name))
}

// addFile returns 0 if the table is full.
func (a *allocator) addFile(f *file) uint32 {
	if a.nextFile%batch.PageSize == 0 {
		a.nextFile = uint32(a.table.newFilePage()) << batch.PageBits
	}
	if a.nextFile == 0 {
		return 0
	}

	id := a.nextFile
	a.nextFile++
	*a.table.file(id) = *f
	isSame := func(other uint32) bool { return a.table.file(other).sameAs(f) }
	return cmp.Or(a.table.fileIDs.publish(f.hash(), id, isSame), id)
}
