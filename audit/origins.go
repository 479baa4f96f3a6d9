package audit

import (
	"context"
	"encoding/binary"
	"fmt"
	"io"
	"math/bits"
	"slices"
	"strings"

	"github.com/zeebo/xxh3"

	"github.com/robotsieve/robotsieve/internal/buffers"
	"github.com/robotsieve/robotsieve/internal/extsort"
	"github.com/robotsieve/robotsieve/internal/plain"
	"github.com/robotsieve/robotsieve/robotstxt"
)

// There are too many origins to count in memory. Their figures go through an
// external sort, as records under a hash of the name: the name behind its
// length, a uvarint with a bit for each figure that is not zero, and those as uvarints.

const (
	rowsFigure = iota
	droppedFigure
	unknownFigure
	tokensFigure
	droppedTokensFigure
	bytesFigure
	droppedBytesFigure
	nearMissFigure // the notes, in the order of their bits
	badLabelFigure
	slidTokenFigure
	figureCount
)

// failedOptOut is the notes that suggest that a site meant to opt out.
const failedOptOut = robotstxt.NearMiss | robotstxt.BadLabel | robotstxt.SlidToken

type figures [figureCount]int64

func (f *figures) add(o *figures) {
	for i := range f {
		f[i] += o[i]
	}
}

func appendRecord(b []byte, name string, f *figures) []byte {
	b = append(binary.AppendUvarint(b, uint64(len(name))), name...)
	var present uint64
	for i, n := range f {
		present |= uint64(n|-n) >> 63 << i
	}
	for b = binary.AppendUvarint(b, present); present != 0; present &= present - 1 {
		b = binary.AppendUvarint(b, uint64(f[bits.TrailingZeros64(present)]))
	}
	return b
}

// cutName takes a record whose checksum was right.
func cutName(record []byte) (name, rest []byte) {
	size, n := binary.Uvarint(record)
	return record[n : n+int(size)], record[n+int(size):]
}

func (f *figures) addEncoded(b []byte) {
	present, n := binary.Uvarint(b)
	for ; present != 0; present &= present - 1 {
		var value uint64
		b = b[n:]
		value, n = binary.Uvarint(b)
		f[bits.TrailingZeros64(present)] += int64(value)
	}
}

// fold visits each name once, with the sum of its records. The name holds until visit returns.
func fold(ctx context.Context, runs []extsort.Run, keys extsort.Range, visit func(key uint64, name string, f *figures) error) error {
	type named struct {
		name []byte
		figures
	}
	var group []named // with the same key; nearly always one
	var current uint64
	flush := func() error {
		if len(group) > 1 {
			slices.SortFunc(group, func(a, b named) int { return strings.Compare(buffers.String(a.name), buffers.String(b.name)) })
		}
		for i := range group {
			if err := visit(current, buffers.String(group[i].name), &group[i].figures); err != nil {
				return err
			}
		}
		group = group[:0]
		return nil
	}
	err := extsort.Merge(ctx, runs, keys, func(key uint64, record []byte) error {
		if key != current {
			if err := flush(); err != nil {
				return err
			}
			current = key
		}
		name, rest := cutName(record)
		i := 0
		for i < len(group) && string(group[i].name) != string(name) {
			i++
		}
		if i == len(group) {
			group = slices.Grow(group, 1)[:i+1]
			group[i].name, group[i].figures = append(group[i].name[:0], name...), figures{}
		}
		group[i].addEncoded(rest)
		return nil
	})
	if err != nil {
		return err
	}
	return flush()
}

func writeFolded(ctx context.Context, w io.Writer, runs []extsort.Run) error {
	out := extsort.NewWriter(w)
	var record []byte
	err := fold(ctx, runs, extsort.All, func(key uint64, name string, f *figures) error {
		record = appendRecord(record[:0], name, f)
		return out.Add(key, record)
	})
	if err != nil {
		return err
	}
	return out.Close()
}

type originScratch struct {
	hashes []uint64
	slots  []int32 // the first row of an origin, from 1
	next   []int32 // another row of the same origin, from 1; negative in all but the first row
}

// countOrigins adds one record for each origin in the batch.
func (b *Batch) countOrigins(into *extsort.Buffer) {
	s, n := &b.origins, len(b.Origins)
	s.hashes, s.next, s.slots = buffers.Resize(s.hashes, n), buffers.Resize(s.next, n), buffers.Resize(s.slots, 2<<bits.Len(uint(n)))
	clear(s.slots)
	mask := uint64(len(s.slots) - 1)
	for row, origin := range b.Origins {
		s.hashes[row] = xxh3.HashString(origin)
	}
	for row, hash := range s.hashes {
		for i := hash & mask; ; i = (i + 1) & mask {
			first := s.slots[i] - 1
			if first < 0 {
				s.slots[i], s.next[row] = int32(row+1), 0
				break
			}
			if s.hashes[first] == hash && b.Origins[first] == b.Origins[row] {
				s.next[row], s.next[first] = ^s.next[first], int32(row+1)
				break
			}
		}
	}
	var record []byte
	for first, next := range s.next {
		if next < 0 {
			continue
		}
		var f figures
		for b.addRow(first, &f); next > 0; next = ^s.next[next-1] {
			b.addRow(int(next-1), &f)
		}
		record = appendRecord(record[:0], b.Origins[first], &f)
		into.Add(s.hashes[first], record)
	}
}

func (b *Batch) addRow(row int, f *figures) {
	var t Tally
	b.tallyOf(row, &t)
	f[rowsFigure]++
	f[droppedFigure] += t.Dropped
	f[tokensFigure] += t.Tokens
	f[droppedTokensFigure] += t.DroppedTokens
	f[bytesFigure] += t.Bytes
	f[droppedBytesFigure] += t.DroppedBytes
	r := &b.Rulings[b.Index[row]]
	if r.Basis == "" {
		f[unknownFigure]++
	}
	for notes := uint8(r.Notes & failedOptOut); notes != 0; notes &= notes - 1 {
		f[nearMissFigure+bits.TrailingZeros8(notes)]++
	}
}

const (
	// ledgerMemory is how much of one file's origins is held before it spills.
	ledgerMemory = 48 << 20
	// maxGroupValues bounds the distinct values of a grouped column in one file.
	maxGroupValues = 10000
)

// Ledger gathers the counts of one input file. It is for one goroutine.
type Ledger struct {
	Counts
	origins extsort.Sorter
}

// NewLedger may write files to a local folder, which the caller removes.
func NewLedger(scratch string) *Ledger {
	return &Ledger{origins: extsort.Sorter{Memory: ledgerMemory, Dir: scratch}}
}

// Add uses a part up.
func (l *Ledger) Add(ctx context.Context, p *Part) error {
	l.Merge(&p.Counts)
	for _, entry := range p.matched {
		l.markByte(int(entry/8), 1<<(entry%8))
	}
	for name, table := range l.Groups {
		if len(table) > maxGroupValues {
			return fmt.Errorf("column %q has more than %s values: group by a column with fewer", name, plain.Number(maxGroupValues))
		}
	}
	l.origins.Take(&p.origins)
	return l.origins.Settle(ctx)
}

// WriteOrigins writes the file's counts by origin, for Report.Origins, and frees them.
func (l *Ledger) WriteOrigins(ctx context.Context, w io.Writer) error {
	defer l.origins.Release()
	runs, err := extsort.Narrow(ctx, l.origins.Runs(), extsort.FanIn, 1, l.origins.Dir, writeFolded)
	if err != nil {
		return err
	}
	return writeFolded(ctx, w, runs)
}
