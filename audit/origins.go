package audit

import (
	"bytes"
	"context"
	"encoding/binary"
	"io"
	"math/bits"

	"github.com/robotsieve/robotsieve/internal/buffers"
	"github.com/robotsieve/robotsieve/internal/extsort"
)

// There are too many origins to count in memory. Their figures are stored as records: the name behind its length,
// a uvarint with a bit for each figure that is not zero, and those as uvarints. A file of them has the layout of
// a sorted run, but its keys mean nothing, and an origin may have several records.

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

	b = binary.AppendUvarint(b, present)
	for ; present != 0; present &= present - 1 {
		b = binary.AppendUvarint(b, uint64(f[bits.TrailingZeros64(present)]))
	}
	return b
}

// cutName takes a record whose checksum was right.
func cutName(record []byte) (name, rest []byte) {
	size, n := binary.Uvarint(record)
	return record[n : n+int(size)], record[n+int(size):]
}

// addEncoded returns what follows the figures.
func (f *figures) addEncoded(b []byte) []byte {
	present, n := binary.Uvarint(b)
	for ; present != 0; present &= present - 1 {
		var value uint64
		b = b[n:]
		value, n = binary.Uvarint(b)
		f[bits.TrailingZeros64(present)] += int64(value)
	}
	return b[n:]
}

// fold visits each name once, with the sum of its records. The name holds until visit returns.
// The runs are in order of key, and then of name.
func fold(ctx context.Context, runs []extsort.Run, keys extsort.Range, visit visitor) error {
	var current struct {
		open bool
		key  uint64
		name []byte
		figures
	}
	flush := func() error {
		if !current.open {
			return nil
		}
		return visit(current.key, buffers.String(current.name), &current.figures)
	}

	err := extsort.MergeFunc(ctx, runs, keys, compareNames, func(key uint64, record []byte) error {
		name, rest := cutName(record)
		if !current.open || !bytes.Equal(name, current.name) {
			if err := flush(); err != nil {
				return err
			}
			current.open = true
			current.key = key
			current.name = append(current.name[:0], name...)
			current.figures = figures{}
		}
		current.addEncoded(rest)
		return nil
	})
	if err != nil {
		return err
	}
	return flush()
}

func compareNames(a, b []byte) int {
	nameA, _ := cutName(a)
	nameB, _ := cutName(b)
	return bytes.Compare(nameA, nameB)
}

type visitor = func(key uint64, name string, f *figures) error

// writeRun writes the records that each visits, which come in order.
func writeRun(w io.Writer, each func(visitor) error) error {
	out := extsort.NewWriter(w)
	out.Stored = true
	var record []byte
	err := each(func(key uint64, name string, f *figures) error {
		record = appendRecord(record[:0], name, f)
		return out.Add(key, record)
	})
	if err != nil {
		return err
	}
	return out.Close()
}

func writeFolded(ctx context.Context, w io.Writer, runs []extsort.Run) error {
	return writeRun(w, func(visit visitor) error { return fold(ctx, runs, extsort.All, visit) })
}

// An originWriter writes a file of records.
type originWriter struct {
	run    *extsort.Writer
	record []byte
}

func newOriginWriter(w io.Writer) *originWriter {
	run := extsort.NewWriter(w)
	run.Stored = true
	return &originWriter{run: run}
}

func (w *originWriter) add(origin string, f *figures) error {
	w.record = appendRecord(w.record[:0], origin, f)
	return w.run.Add(0, w.record)
}

func (w *originWriter) copy(ctx context.Context, file extsort.Run) error {
	cursor, err := file.Cursor(ctx, extsort.All)
	if err != nil {
		return err
	}
	return extsort.Each(cursor, func(record []byte) error { return w.run.Add(0, record) })
}
