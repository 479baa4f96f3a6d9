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
// a sorted run whose payloads are one or more records. Its keys mean nothing, and an origin may have several records.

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
	bit := func(i int) uint64 { return uint64(f[i]|-f[i]) >> 63 << i }
	present := bit(rowsFigure) | bit(droppedFigure) | bit(unknownFigure)
	sizes := f[tokensFigure] | f[droppedTokensFigure] | f[bytesFigure] | f[droppedBytesFigure]
	notes := f[nearMissFigure] | f[badLabelFigure] | f[slidTokenFigure]
	if sizes|notes != 0 {
		for i := tokensFigure; i < figureCount; i++ {
			present |= bit(i)
		}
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

// cutRecord takes the first record off some whose checksum was right.
func cutRecord(records []byte) (name, record, rest []byte) {
	name, rest = extsort.CutName(records)
	present, n := binary.Uvarint(rest)
	for left := bits.OnesCount64(present); left > 0; n++ {
		left -= int(^rest[n] >> 7) // the last byte of a uvarint
	}
	return name, records[:len(records)-len(rest)+n], rest[n:]
}

// payloadSize is how many bytes of single records at least share a payload.
const payloadSize = 8 << 10

// An originWriter writes a file of records.
type originWriter struct {
	run     *extsort.Writer
	records []byte
}

func newOriginWriter(w io.Writer) *originWriter {
	return &originWriter{run: extsort.NewWriter(w)}
}

func (w *originWriter) add(origin string, f *figures) error {
	w.records = figuresCodec.AppendRecord(w.records, origin, f)
	if len(w.records) < payloadSize {
		return nil
	}
	return w.flush()
}

func (w *originWriter) flush() error {
	err := w.addRecords(w.records)
	w.records = w.records[:0]
	return err
}

func (w *originWriter) addRecords(records []byte) error {
	if len(records) == 0 {
		return nil
	}
	return w.run.Add(0, records)
}

func (w *originWriter) close() error {
	if err := w.flush(); err != nil {
		return err
	}
	return w.run.Close()
}

func (w *originWriter) copy(ctx context.Context, file extsort.Run) error {
	cursor, err := file.Cursor(ctx, extsort.All)
	if err != nil {
		return err
	}
	return extsort.Each(cursor, w.addRecords)
}
