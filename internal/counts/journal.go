package counts

import (
	"context"
	"io"
	"slices"

	"github.com/robotsieve/robotsieve/internal/batch"
	"github.com/robotsieve/robotsieve/internal/buffers"
	"github.com/robotsieve/robotsieve/internal/ordered"
	"github.com/robotsieve/robotsieve/internal/prefetch"
)

// A journal notes rows under the ids that their origins have in a name table, two bytes to a row. Each page of
// ids has a list of its own, so noting a row and adding a page up both stay within the processor's cache.
type journal struct {
	names   *batch.NameTable
	entries [][]entry   // by page
	sizes   [][]rowSize // by page, for the entries that have one
	memory  int
	lines   prefetch.List
}

// An entry is a row: its origin's place in the page, below these flags.
type entry uint16

const (
	droppedShift = batch.PageBits + iota
	unknownShift
	sizedShift
	notesShift
)

func (f *figures) addRow(e entry, s rowSize) {
	dropped := int64(e >> droppedShift & 1)
	f[rowsFigure]++
	f[droppedFigure] += dropped
	f[unknownFigure] += int64(e >> unknownShift & 1)
	if e>>sizedShift == 0 {
		return
	}

	f[tokensFigure] += s.tokens
	f[droppedTokensFigure] += s.tokens * dropped
	f[bytesFigure] += s.bytes
	f[droppedBytesFigure] += s.bytes * dropped
	f[nearMissFigure] += int64(e >> notesShift & 1)
	f[badLabelFigure] += int64(e >> (notesShift + 1) & 1)
	f[slidTokenFigure] += int64(e >> (notesShift + 2) & 1)
}

// entriesOf gives each ruling's entry, without a place.
func entriesOf(b *batch.Rows, flags []rulingFlags) []entry {
	entries := make([]entry, len(flags))
	for i, f := range flags {
		entries[i] = entry(f.dropped)<<droppedShift | entry(f.unknown)<<unknownShift | entry(f.notes)<<notesShift
		if len(b.Bytes)+len(b.Tokens) > 0 {
			entries[i] |= 1 << sizedShift
		}
	}
	return entries
}

// takes reports whether a batch can be added without draining the journal first.
func (j *journal) takes(names *batch.NameTable, maxMemory int64) bool {
	return j.names == nil || names == nil || names == j.names && int64(j.memory) <= maxMemory
}

// add notes the rows that have an id.
func (j *journal) add(b *batch.Rows, byRuling []entry) {
	if b.OriginNames == nil {
		return
	}

	j.names = b.OriginNames
	var last uint32
	for _, id := range b.OriginIDs {
		last = max(last, id)
	}
	if more := int(last>>batch.PageBits) + 1 - len(j.entries); more > 0 {
		j.entries = append(j.entries, make([][]entry, more)...)
		j.sizes = append(j.sizes, make([][]rowSize, more)...)
	}

	j.memory += 2 * len(b.OriginIDs)
	for row, id := range b.OriginIDs {
		if row%stride == 0 && len(j.entries) > cachedPages {
			j.prefetch(b.OriginIDs[row:min(row+stride, len(b.OriginIDs))])
		}
		if id == 0 {
			continue
		}
		page := id >> batch.PageBits
		e := byRuling[b.Index[row]] | entry(id%batch.PageSize)
		j.entries[page] = push(j.entries[page], e)
		if e>>sizedShift&1 != 0 {
			j.sizes[page] = push(j.sizes[page], sizeOf(b, row))
			j.memory += 16
		}
	}
}

const (
	// cachedPages is how many lists are likely to have their ends in the processor's cache.
	cachedPages = 256
	stride      = 256
)

// prefetch asks for the ends of the lists that some ids go to.
func (j *journal) prefetch(ids []uint32) {
	for _, id := range ids {
		if list := j.entries[id>>batch.PageBits]; len(list) < cap(list) {
			prefetch.Add(&j.lines, &list[:len(list)+1][len(list)])
		}
	}
	j.lines.Flush()
}

// push is append, but doubles a list of any length, which leaves less garbage.
func push[T entry | rowSize](list []T, item T) []T {
	if len(list) == cap(list) {
		list = slices.Grow(list, max(len(list), 16))
	}
	return append(list, item)
}

// taskEntries is about how many entries are added up by one goroutine.
const taskEntries = 1 << 14

// drain gives write the records of the origins, some at a time and in the order of their ids. It empties the journal.
func (j *journal) drain(ctx context.Context, run *RunSums, write func(records []byte) error) error {
	const tasksAhead = 4
	defer func() { *j = journal{} }()
	runPages := run.take(j)
	next := 0
	return ordered.Run(ctx, ordered.NewBudget(tasksAhead, 1), func() (ordered.Task, error) {
		first := next
		for entries := 0; next < len(j.entries) && entries < taskEntries; next++ {
			entries += len(j.entries[next])
		}
		end := next
		if first == end {
			return ordered.Task{}, io.EOF
		}

		var records []byte
		work := func(context.Context) error {
			records = j.recordsOf(first, end, runPages)
			return nil
		}
		return ordered.Task{
			Weight:  1,
			Work:    work,
			Commit:  func() error { return write(records) },
			Release: func() { buffers.Put(records) },
		}, nil
	})
}

// recordsOf returns those of the origins in some pages, in bytes from package buffers.
// It also adds their sums to the run's pages, unless those are nil.
func (j *journal) recordsOf(first, end int, run []*summedPage) []byte {
	const usualRecord = 40
	sums := emptySums.Get().(*pageSums)
	defer emptySums.Put(sums)

	var records, placed []byte
	for page := first; page < end; page++ {
		if len(j.entries[page]) == 0 {
			continue
		}
		records = buffers.Grow(records, usualRecord*min(len(j.entries[page]), batch.PageSize))
		placed = placed[:0]
		j.addUp(page, sums)
		for place, f := range sums.takeAll() {
			records = figuresCodec.AppendRecord(records, j.names.Pages[page].Name(place), f)
			placed = appendPlaced(placed, place, f)
		}
		if run != nil {
			run[page].add(placed, sums)
		}
	}
	return records
}

func (j *journal) addUp(page int, sums *pageSums) {
	sizes := j.sizes[page]
	for _, e := range j.entries[page] {
		var s rowSize
		if e>>sizedShift&1 != 0 {
			s = sizes[0]
			sizes = sizes[1:]
		}
		sums.at(uint16(e)).addRow(e, s)
	}
}
