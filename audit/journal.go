package audit

import (
	"math/bits"
	"slices"

	"github.com/robotsieve/robotsieve/internal/batch"
	"github.com/robotsieve/robotsieve/internal/tally"
)

// A journal notes rows under the numbers that their origins have in a roll, two bytes to a row. Each page of
// numbers has a list of its own, so noting a row and adding a page up both stay within the processor's cache.
type journal struct {
	roll    *batch.NameTable
	entries [][]entry // by page
	sizes   [][]size  // by page, for the entries that have one
	memory  int
}

// An entry is a row: its origin's place in the page, below these flags.
type entry uint16

const (
	droppedShift = batch.PageBits + iota
	unknownShift
	sizedShift
	notesShift
)

type size struct{ bytes, tokens int64 }

func entryOf(m tally.Mark) entry {
	return entry(m.Dropped)<<droppedShift | entry(m.Unknown)<<unknownShift | entry(m.Notes)<<notesShift
}

func (f *figures) addRow(e entry, s size) {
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
func entriesOf(b *batch.Rows, marks []tally.Mark) []entry {
	entries := make([]entry, len(marks))
	for i, m := range marks {
		entries[i] = entryOf(m)
		if len(b.Bytes)+len(b.Tokens) > 0 {
			entries[i] |= 1 << sizedShift
		}
	}
	return entries
}

func sizeOf(b *batch.Rows, row int) (s size) {
	s.bytes, s.tokens = tally.Size(b, row)
	return s
}

// takes reports whether a batch can be added without draining the journal first.
func (j *journal) takes(names *batch.NameTable, maxMemory int64) bool {
	return j.roll == nil || names == nil || names == j.roll && int64(j.memory) <= maxMemory
}

// open gives an empty journal its roll.
func (j *journal) open(roll *batch.NameTable) {
	if j.roll == nil {
		j.roll = roll
		j.entries = make([][]entry, len(roll.Pages))
		j.sizes = make([][]size, len(roll.Pages))
	}
}

// merge copies the rows of a journal that is empty or has the same roll.
func (j *journal) merge(other *journal) {
	if other.roll == nil {
		return
	}

	j.open(other.roll)
	j.memory += other.memory
	for page := range other.entries {
		j.entries[page] = append(j.entries[page], other.entries[page]...)
		j.sizes[page] = append(j.sizes[page], other.sizes[page]...)
	}
}

// add notes the rows that have a number.
func (j *journal) add(b *batch.Rows, byRuling []entry) {
	if b.OriginNames == nil {
		return
	}

	j.open(b.OriginNames)
	j.memory += 2 * len(b.OriginIDs)
	for row, number := range b.OriginIDs {
		if number == 0 {
			continue
		}
		page := number >> batch.PageBits
		e := byRuling[b.Index[row]] | entry(number%batch.PageSize)
		j.entries[page] = push(j.entries[page], e)
		if e>>sizedShift&1 != 0 {
			j.sizes[page] = push(j.sizes[page], sizeOf(b, row))
			j.memory += 16
		}
	}
}

// push is append, but doubles a list of any length, which leaves less garbage.
func push[T entry | size](list []T, item T) []T {
	if len(list) == cap(list) {
		list = slices.Grow(list, max(len(list), 16))
	}
	return append(list, item)
}

// drain visits the origins with their sums, and empties the journal.
func (j *journal) drain(visit func(origin string, f *figures) error) error {
	defer func() { *j = journal{} }()
	return j.visitShare(0, 1, visit)
}

// visitShare visits the origins of one of so many shares of the pages, with their sums.
func (j *journal) visitShare(share, shares int, visit func(origin string, f *figures) error) error {
	sums := new([batch.PageSize]figures)
	for page := share; page < len(j.entries); page += shares {
		for word, seen := range j.addUp(page, sums) {
			for ; seen != 0; seen &= seen - 1 {
				place := 64*word + bits.TrailingZeros64(seen)
				if err := visit(j.roll.Pages[page].Name(place), &sums[place]); err != nil {
					return err
				}
				sums[place] = figures{}
			}
		}
	}
	return nil
}

// addUp returns a bit for each place that it added to.
func (j *journal) addUp(page int, sums *[batch.PageSize]figures) (seen [batch.PageSize / 64]uint64) {
	sizes := j.sizes[page]
	for _, e := range j.entries[page] {
		var s size
		if e>>sizedShift&1 != 0 {
			s = sizes[0]
			sizes = sizes[1:]
		}
		place := e % batch.PageSize
		sums[place].addRow(e, s)
		seen[place/64] |= 1 << (place % 64)
	}
	return seen
}
