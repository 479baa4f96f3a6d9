// Package arrowipc reads Arrow IPC, in file and stream form, as a table, and
// writes it again in the same form.
package arrowipc

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/ipc"
	"github.com/apache/arrow/go/v17/arrow/memory"

	"github.com/robotsieve/robotsieve/internal/storage"
	"github.com/robotsieve/robotsieve/internal/table"
)

const fileMagic = "ARROW1"

// Reader implements table.Reader. Records are left to the garbage collector.
type Reader struct {
	input      input
	schema     *arrow.Schema
	next       func() (arrow.Record, error)
	isFile     bool
	names      []string
	paths      [][]int // of each name, through structs
	planned    [][]int
	outputs    []*output
	row, taken int64
}

// input counts what is read, and never reports the end of the file: the
// library would take that for the end of the stream, however early it came.
type input struct {
	ctx    context.Context
	file   storage.Info
	stream io.ReadCloser
	ahead  *bufio.Reader
	count  int64
}

var errCut = errors.New("the Arrow data is cut short: fetch or write the file again")

func (in *input) Read(p []byte) (int, error) {
	n, err := in.ahead.Read(p)
	if in.count += int64(n); errors.Is(err, io.EOF) {
		err = errCut
	}
	return n, err
}

func (in *input) ReadAt(p []byte, offset int64) (int, error) {
	if offset < 0 || offset+int64(len(p)) > in.file.Size {
		return 0, errCut
	}
	if err := storage.ReadAt(in.ctx, in.file, p, offset); err != nil {
		return 0, err
	}
	in.count += int64(len(p))
	return len(p), nil
}

// boundedAllocator keeps a corrupt length from ending the process.
type boundedAllocator struct{ memory.GoAllocator }

const maxBuffer = 4 << 30

func (a *boundedAllocator) Allocate(size int) []byte {
	if size > maxBuffer {
		panic("a record batch is past the limit of 4 GiB")
	}
	return a.GoAllocator.Allocate(size)
}

func (a *boundedAllocator) Reallocate(size int, b []byte) []byte {
	grown := a.Allocate(size)
	copy(grown, b)
	return grown
}

// Open reads the schema.
func Open(ctx context.Context, file storage.Info) (_ *Reader, err error) {
	r := &Reader{input: input{ctx: ctx, file: file}}
	defer func() {
		if err != nil {
			r.Close()
			err = fmt.Errorf("reading it as Arrow IPC: %w", err)
		}
	}()
	defer table.Recover(&err)
	head := make([]byte, len(fileMagic))
	if _, err := r.input.ReadAt(head, 0); err != nil {
		return nil, err
	}
	if r.isFile = string(head) == fileMagic; r.isFile {
		err = r.openFile()
	} else {
		err = r.openStream()
	}
	if err != nil {
		return nil, err
	}
	r.listColumns(r.schema.Fields(), "", nil)
	return r, nil
}

func (r *Reader) openFile() error {
	file, err := ipc.NewFileReader(io.NewSectionReader(&r.input, 0, r.input.file.Size), ipc.WithAllocator(&boundedAllocator{}))
	if err != nil {
		return err
	}
	read := 0
	r.schema, r.next = file.Schema(), func() (arrow.Record, error) {
		if read == file.NumRecords() {
			return nil, nil
		}
		read++
		return file.RecordAt(read - 1)
	}
	return nil
}

func (r *Reader) openStream() error {
	r.input.stream = storage.Open(r.input.ctx, r.input.file)
	r.input.ahead = bufio.NewReaderSize(r.input.stream, 64<<10)
	stream, err := ipc.NewReader(&r.input, ipc.WithAllocator(&boundedAllocator{}))
	if err != nil {
		return err
	}
	r.schema, r.next = stream.Schema(), func() (arrow.Record, error) {
		if stream.Next() {
			stream.Record().Retain()
			return stream.Record(), nil
		}
		if stream.Err() != nil && !errors.Is(stream.Err(), io.EOF) {
			return nil, stream.Err()
		}
		if _, err := r.input.ahead.Peek(1); !errors.Is(err, io.EOF) {
			return nil, cmp.Or(err, errors.New("data follows the end of the stream: keep one stream in a file"))
		}
		return nil, nil
	}
	return nil
}

func (r *Reader) listColumns(fields []arrow.Field, prefix string, path []int) {
	for i, field := range fields {
		path := append(slices.Clone(path), i)
		if group, ok := field.Type.(*arrow.StructType); ok {
			r.listColumns(group.Fields(), prefix+field.Name+".", path)
		} else {
			r.names, r.paths = append(r.names, prefix+field.Name), append(r.paths, path)
		}
	}
}

// Columns implements table.Reader.
func (r *Reader) Columns() []string { return r.names }

// Rows is not stored in either form.
func (r *Reader) Rows() int64 { return -1 }

// Start implements table.Reader.
func (r *Reader) Start(plan table.Plan) error {
	for _, name := range plan.Columns {
		i := slices.Index(r.names, name)
		if i < 0 {
			return fmt.Errorf("there is no column %q", name)
		}
		r.planned = append(r.planned, r.paths[i])
	}
	if len(plan.Outputs) == 0 {
		return nil
	}
	compression, err := r.compression()
	if err != nil {
		return err
	}
	for _, planned := range plan.Outputs {
		out, err := newOutput(planned, r.schema, r.isFile, compression)
		if err != nil {
			return err
		}
		r.outputs = append(r.outputs, out)
	}
	return nil
}

// Next returns one record batch.
func (r *Reader) Next() (_ table.Batch, err error) {
	defer table.Recover(&err)
	record, err := r.next()
	switch {
	case err != nil:
		return nil, fmt.Errorf("after row %d: %w", r.row, err)
	case record == nil:
		return nil, io.EOF
	}
	b := &batch{reader: r, record: record, firstRow: r.row, span: r.input.count - r.taken, prepared: make([]arrow.Record, len(r.outputs))}
	r.row, r.taken = r.row+record.NumRows(), r.input.count
	return b, nil
}

// Finish implements table.Reader.
func (r *Reader) Finish() (err error) {
	defer table.Recover(&err)
	for _, out := range r.outputs {
		if err := out.finish(); err != nil {
			return err
		}
	}
	return nil
}

// Close implements table.Reader.
func (r *Reader) Close() {
	if r.input.stream != nil {
		_ = r.input.stream.Close() // it was only read
	}
	for _, out := range r.outputs {
		out.removeSpool()
	}
}
