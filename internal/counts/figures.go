package counts

import (
	"context"
	"encoding/binary"
	"io"
	"math/bits"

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

var figuresCodec = extsort.Codec[figures]{Append: appendFigures, Add: (*figures).addEncoded}

func appendFigures(b []byte, f *figures) []byte {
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

// An originWriter writes a file of records.
type originWriter struct {
	run    *extsort.Writer
	record []byte
}

func newOriginWriter(w io.Writer) *originWriter {
	return &originWriter{run: extsort.NewWriter(w)}
}

func (w *originWriter) add(origin string, f *figures) error {
	w.record = figuresCodec.AppendRecord(w.record[:0], origin, f)
	return w.run.Add(0, w.record)
}

func (w *originWriter) copy(ctx context.Context, file extsort.Run) error {
	cursor, err := file.Cursor(ctx, extsort.All)
	if err != nil {
		return err
	}
	return extsort.Each(cursor, func(record []byte) error { return w.run.Add(0, record) })
}
