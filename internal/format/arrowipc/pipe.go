package arrowipc

// This file reads and writes a stream whose other end is a program, which may wait for one batch before it sends
// the next.

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"math"

	"github.com/apache/arrow/go/v17/arrow"

	"github.com/robotsieve/robotsieve/internal/format/schemas"
	"github.com/robotsieve/robotsieve/internal/format/table"
)

// A pipeSource never reads past the message that it gives.
type pipeSource struct{ in *bufio.Reader }

func (p pipeSource) next() (*message, error) {
	start, err := p.in.Peek(4)
	switch {
	case len(start) == 0 && err == io.EOF: // the format lets a writer end a stream by closing it
		return nil, errEnd
	case err == io.EOF:
		return nil, errCut
	case err != nil:
		return nil, err
	case string(start) != "\xff\xff\xff\xff":
		return nil, errors.New("it is not in the stream form, which pyarrow.ipc.new_stream writes")
	}

	m, err := readMessage(&io.LimitedReader{R: p.in, N: math.MaxInt64})
	if errors.Is(err, errEnd) && p.in.Buffered() > 0 {
		return nil, errors.New("data follows the end of the stream: send all the batches in one stream")
	}
	return m, err
}

func (pipeSource) close() {}

// NewPipeReader waits for the schema. It returns io.EOF if the input ends without a byte.
func NewPipeReader(in io.Reader) (*Reader, error) {
	form := pipeSource{bufio.NewReaderSize(in, 64<<10)}
	if _, err := form.in.Peek(1); err != nil {
		return nil, err
	}

	r := &Reader{messages: messageReader{source: form, dictionaries: map[int64]footprint{}}}
	if err := r.readSchema(); err != nil {
		return nil, fmt.Errorf("reading it as Arrow IPC: %w", err)
	}
	return r, nil
}

// A PipeWriter writes a new table in the stream form, and holds nothing back.
type PipeWriter struct {
	writer *writer
	schema *arrow.Schema
}

// NewPipeWriter writes the schema.
func NewPipeWriter(out io.Writer, fields []table.Field, metadata map[string]string) (*PipeWriter, error) {
	bare := schemas.ExtendArrow(arrow.NewSchema(nil, nil), fields)
	schema := arrow.NewSchema(bare.Fields(), new(arrow.MetadataFrom(metadata)))
	w, err := newWriter(out, schema, false)
	if err != nil {
		return nil, err
	}
	if err := w.start(); err != nil {
		return nil, err
	}
	return &PipeWriter{writer: w, schema: schema}, w.out.Flush()
}

// Write sends one record batch, even if it has no rows.
func (p *PipeWriter) Write(columns []table.Column) error {
	arrays, err := withAdded(nil, columns, p.schema)
	if err != nil {
		return err
	}
	if err := p.writer.write(contents{columns[0].Rows(), arrays, uncompressed}); err != nil {
		return err
	}
	return p.writer.out.Flush()
}

// Close marks the end of the stream, and leaves the io.Writer open.
func (p *PipeWriter) Close() error { return p.writer.finish() }
