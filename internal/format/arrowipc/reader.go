// Package arrowipc reads Arrow IPC, in file and stream form, as a table, and
// writes it again in the same form.
//
// Categories keep their order, and lose the values that no row uses. Batches that shared a dictionary still share one,
// so their rows wait in a temporary file until the input ends. Rows cannot be dropped from unions, list views or
// dictionaries within dictionaries. Decimals of 32 or 64 bits and integers of 128 bits are refused. Arrow has no
// checksums, so damage inside a value goes unseen.
//
// A batch may expand to 4 GiB. Counting 100 bytes for each row, a batch with its dictionaries may take 256 MiB plus 100
// times its stored size, and a file 2 GiB plus 2,000 times. Nesting is limited to 64 levels.
package arrowipc

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/ipc"

	"github.com/robotsieve/robotsieve/internal/format/schemas"
	"github.com/robotsieve/robotsieve/internal/format/table"
)

// Reader implements table.Reader. Records are left to the garbage collector.
type Reader struct {
	messages  messageReader
	records   *ipc.Reader
	validator validator
	isFile    bool

	names   []string
	paths   []columnPath
	planned []columnPath
	outputs []*output
	subset  *schemas.Subset // of the outputs that select rows
	// countRows reads the file a second time.
	countRows func() (int64, error)

	batches, rows int64     // handed out so far
	taken         footprint // by those batches
}

// newReader reads the schema.
func newReader(ctx context.Context, source table.Source) (*Reader, error) {
	r := &Reader{messages: messageReader{dictionaries: map[int64]footprint{}}}
	r.countRows = func() (int64, error) { return countRows(ctx, source) }
	if err := r.open(ctx, source); err != nil {
		r.Close()
		return nil, fmt.Errorf("reading it as Arrow IPC: %w", err)
	}
	return r, nil
}

func (r *Reader) open(ctx context.Context, source table.Source) (err error) {
	defer table.Recover(&err)
	head := make([]byte, len(fileMagic))
	if source.File.Size < int64(len(head)) {
		return errCut
	}
	if err := source.Store.ReadAt(ctx, source.File, head, 0); err != nil {
		return err
	}

	r.isFile = string(head) == fileMagic
	if r.isFile {
		r.messages.source, err = openFile(ctx, source)
	} else {
		r.messages.source = openStream(ctx, source)
	}
	if err != nil {
		return err
	}
	return r.readSchema()
}

func (r *Reader) readSchema() (err error) {
	defer table.Recover(&err)
	r.records, err = ipc.NewReaderFromMessageReader(&r.messages, ipc.WithAllocator(&r.messages.allocator))
	if r.messages.ended {
		return corrupt("it has no schema")
	}
	if err != nil {
		return err
	}
	fields := r.records.Schema().Fields()
	r.listColumns(fields, "")
	for i, field := range fields {
		r.addPaths(field.Type, columnPath{name: field.Name, path: []int{i}})
	}
	return nil
}

func (r *Reader) listColumns(fields []arrow.Field, prefix string) {
	for _, field := range fields {
		if group, ok := field.Type.(*arrow.StructType); ok {
			r.listColumns(group.Fields(), prefix+field.Name+".")
		} else {
			r.names = append(r.names, prefix+field.Name)
		}
	}
}

// pathOf refuses a list of structs, and any list unless mayBeList is set.
func (r *Reader) pathOf(name string, mayBeList bool) (columnPath, error) {
	i := slices.IndexFunc(r.paths, func(to columnPath) bool { return to.name == name })
	switch {
	case i >= 0 && (mayBeList || !r.paths[i].inList):
		return r.paths[i], nil
	case i >= 0:
		return columnPath{}, fmt.Errorf("column %q is a list: name a column with one value in each row", name)
	case slices.Contains(r.names, name):
		return columnPath{}, fmt.Errorf("column %q is a list of structs: name one of their fields, as in %q",
			name, name+".url")
	}
	return columnPath{}, table.NoColumn(name)
}

// Columns implements table.Reader.
func (r *Reader) Columns() []string { return r.names }

// Rows is not stored in either form.
func (r *Reader) Rows() int64 { return -1 }

// Start implements table.Reader.
func (r *Reader) Start(plan table.Plan) error {
	for place, name := range plan.Columns {
		to, err := r.pathOf(name, slices.Contains(plan.Lists, place))
		if err != nil {
			return err
		}
		to.exact = slices.Contains(plan.Exact, place)
		r.planned = append(r.planned, to)
	}
	if slices.ContainsFunc(plan.Outputs, func(o table.Output) bool { return o.Added == nil }) {
		if err := r.planSubset(); err != nil {
			return err
		}
	}
	for _, planned := range plan.Outputs {
		out, err := newOutput(planned, r.records.Schema(), r.subset, r.isFile)
		if err != nil {
			return err
		}
		r.outputs = append(r.outputs, out)
	}
	return nil
}

func (r *Reader) planSubset() error {
	frame, _ := r.records.Schema().Metadata().GetValue(schemas.PandasKey)
	r.subset = schemas.NewSubset(frame, r.names)
	if len(r.subset.Added()) == 0 {
		return nil
	}
	rows, err := r.countRows()
	if err != nil {
		return err
	}
	r.subset.CheckRows(rows)
	return nil
}

func countRows(ctx context.Context, source table.Source) (int64, error) {
	r, err := newReader(ctx, source)
	if err != nil {
		return 0, err
	}
	defer r.Close()
	for {
		_, err := r.Next()
		if err == io.EOF {
			return r.rows, nil
		}
		if err != nil {
			return 0, err
		}
	}
}

// Next returns one record batch.
func (r *Reader) Next() (table.Batch, error) {
	record, err := r.nextRecord()
	if errors.Is(err, errEnd) {
		return nil, io.EOF
	}
	if err != nil {
		return nil, fmt.Errorf("record batch %d, after row %d: %w", r.batches+1, r.rows, err)
	}

	own := r.messages.total.minus(r.taken)
	b := &batch{
		reader:      r,
		record:      record,
		codec:       r.messages.codec,
		firstRow:    r.rows,
		storedBytes: own.stored,
		weight:      2*own.cost - rowCost*record.NumRows(),
		prepared:    make([]contents, len(r.outputs)),
	}
	r.batches++
	r.rows += record.NumRows()
	r.taken = r.messages.total
	return b, nil
}

// nextRecord returns errEnd at the end. Only r.messages knows the end: the library's errors can wrap io.EOF.
func (r *Reader) nextRecord() (_ arrow.Record, err error) {
	defer table.Recover(&err)
	if r.records.Next() {
		record := r.records.Record()
		record.Retain()
		return record, r.validator.record(record, r.messages.rows)
	}

	switch {
	case r.messages.err != nil:
		return nil, r.messages.err
	case r.messages.ended && r.records.Err() == nil:
		return nil, errEnd
	}
	return nil, corrupt("%v", r.records.Err())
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
	if r.messages.source != nil {
		r.messages.source.close()
	}
	for _, out := range r.outputs {
		out.removeSpill()
	}
}
