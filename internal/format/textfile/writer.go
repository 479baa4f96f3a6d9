package textfile

import (
	"io"

	"github.com/robotsieve/robotsieve/internal/compress"
	"github.com/robotsieve/robotsieve/internal/format/table"
)

// Writer implements table.Writer for a format that has a row on each line.
type Writer struct {
	W     io.Writer
	Codec compress.Codec
	// AppendLine adds a row, with its line ending, to text.
	AppendLine func(text []byte, cells []string) []byte
	// Pending is the text that is not written yet. It may start as a header.
	Pending []byte
}

// Write goes by the size of the text, and has no use for the weight.
func (w *Writer) Write(cells []string, _ int) error {
	w.Pending = w.AppendLine(w.Pending, cells)
	if len(w.Pending) < table.BlockBytes {
		return nil
	}
	return w.flush()
}

// Close implements table.Writer.
func (w *Writer) Close() error { return w.flush() }

func (w *Writer) flush() error {
	_, err := w.W.Write(w.Codec.Append(nil, w.Pending))
	w.Pending = w.Pending[:0]
	return err
}
