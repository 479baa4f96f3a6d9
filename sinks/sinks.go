// Package sinks writes the outputs of one input file: kept, dropped,
// annotated, verdicts, attributes and rejected. Its API may change in any release.
package sinks

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/robotsieve/robotsieve/internal/batch"
	"github.com/robotsieve/robotsieve/internal/buffers"
	"github.com/robotsieve/robotsieve/internal/format/pq"
	"github.com/robotsieve/robotsieve/internal/format/table"
	"github.com/robotsieve/robotsieve/internal/ordered"
	"github.com/robotsieve/robotsieve/policy"
	"github.com/robotsieve/robotsieve/storage"
)

// Kind is a kind of output, and the name of its folder.
type Kind string

// The kinds. Rejected is not asked for: it is written if there are such lines.
const (
	Kept       Kind = "kept"
	Dropped    Kind = "dropped"
	Annotated  Kind = "annotated"
	Verdicts   Kind = "verdicts"
	Attributes Kind = "attributes"
	Rejected   Kind = "rejected"
)

// Kinds lists every kind.
func Kinds() []Kind { return []Kind{Kept, Dropped, Annotated, Verdicts, Attributes, Rejected} }

// Path is the place of an input's output below the run's folder.
func (kind Kind) Path(n batch.Names) string {
	switch kind {
	case Verdicts:
		return string(kind) + "/" + n.Stem + ".parquet"
	case Rejected:
		return string(kind) + "/" + n.Plain
	default:
		return string(kind) + "/" + n.Rel
	}
}

// Output is a file that was written.
type Output struct {
	Path string
	Rows *int64
	storage.Sum
}

// Target is where a run writes, and what.
type Target struct {
	Dir, TempDir string
	Kinds        []Kind
	// Prefix starts the name of each verdict column.
	Prefix string
	// SkipEmpty leaves out a kept file that has no rows.
	SkipEmpty bool
	// Store is what the files are written through. Nil stands for storage.Default.
	Store *storage.Store

	carried []table.Field
}

// Fields are the verdict columns, with their types.
func (t *Target) Fields() []table.Field { return verdictFields(t.Prefix) }

// CheckColumns refuses to annotate an input that has a column of the same name as a new one.
func (t *Target) CheckColumns(columns []string) error {
	if !slices.Contains(t.Kinds, Annotated) {
		return nil
	}
	for _, field := range verdictFields(t.Prefix) {
		for _, column := range columns {
			if clashes(column, field.Name) {
				return fmt.Errorf("it has a column %q already, which annotated would add again: "+
					"give another --column-prefix, such as %s2_", column, strings.TrimSuffix(t.Prefix, "_"))
			}
		}
	}
	return nil
}

// clashes ignores case, by which several engines cannot tell names apart.
func clashes(column, added string) bool {
	top, _, _ := strings.Cut(column, ".")
	return strings.EqualFold(top, added) || strings.EqualFold(column, added)
}

type file struct {
	storage.Writer
	summer *storage.Summer
	kind   Kind
	rows   int64
}

// An opener starts the file at a place below the run's folder.
type opener func(rel string) (storage.Writer, error)

// Files is the outputs of one input. None shows until Commit.
type Files struct {
	each       func(n int, do func(context.Context, int) error) error // ends with the context of Create
	open       opener
	names      batch.Names
	files      []*file
	copies     []Kind // those that the input's own format writes
	outputs    []table.Output
	verdicts   *pq.Writer
	carried    int // how many of its columns are the input's
	attributes *attributeWriter
	rejected   *file

	skipEmpty bool
}

// Create starts the outputs. The caller ends with Abort, which keeps what was committed.
func (t *Target) Create(ctx context.Context, names batch.Names) (*Files, error) {
	store := cmp.Or(t.Store, storage.Default)
	return t.start(ctx, names, func(rel string) (storage.Writer, error) {
		return store.Create(ctx, storage.Join(t.Dir, rel), t.TempDir)
	})
}

// DryRun is Create for outputs that are only summed, and stored nowhere.
func (t *Target) DryRun(ctx context.Context, names batch.Names) (*Files, error) {
	return t.start(ctx, names, func(string) (storage.Writer, error) { return discardWriter{io.Discard}, nil })
}

type discardWriter struct{ io.Writer }

func (discardWriter) Commit() error { return nil }
func (discardWriter) Abort()        {}

func (t *Target) start(ctx context.Context, names batch.Names, open opener) (*Files, error) {
	f := &Files{
		each:  func(n int, do func(context.Context, int) error) error { return ordered.EachIO(ctx, n, do) },
		open:  open,
		names: names,

		skipEmpty: t.SkipEmpty,
	}
	for _, kind := range t.Kinds {
		w, err := f.create(kind)
		if err != nil {
			f.Abort()
			return nil, err
		}
		switch kind {
		case Verdicts:
			f.carried = len(t.carried)
			fields := append(verdictFields(t.Prefix), t.carried...)
			f.verdicts = pq.NewWriter(w, fields, pq.WriterOptions{RowNumber: t.Prefix + "row"})
		case Attributes:
			f.attributes = newAttributeWriter(w, names)
		case Annotated:
			f.addCopy(kind, table.Output{W: w, Added: verdictFields(t.Prefix)})
		default:
			f.addCopy(kind, table.Output{W: w, Dropped: kind == Dropped})
		}
	}
	return f, nil
}

func (f *Files) addCopy(kind Kind, output table.Output) {
	f.copies = append(f.copies, kind)
	f.outputs = append(f.outputs, output)
}

func (f *Files) create(kind Kind) (io.Writer, error) {
	w, err := f.open(kind.Path(f.names))
	if err != nil {
		return nil, err
	}
	created := &file{Writer: w, summer: storage.NewSummer(w), kind: kind}
	f.files = append(f.files, created)
	return created.summer, nil
}

// Outputs are for the plan of the input's reader.
func (f *Files) Outputs() []table.Output { return f.outputs }

// Reject writes a line that is no row.
func (f *Files) Reject(line []byte) error {
	if f.attributes != nil {
		return misaligned(f.attributes.lines + 1)
	}
	if f.rejected == nil {
		if _, err := f.create(Rejected); err != nil {
			return err
		}
		f.rejected = f.files[len(f.files)-1]
	}
	f.rejected.rows++
	_, err := f.rejected.summer.Write(line)
	return err
}

// RejectedLines counts the calls of Reject.
func (f *Files) RejectedLines() int64 {
	if f.rejected == nil {
		return 0
	}
	return f.rejected.rows
}

// Taken is the values that outputs take from a batch of the input.
type Taken struct {
	// Carried has a column for each field that the target is Carrying.
	Carried []table.Column
	// Documents has one for each row, if attributes are written.
	Documents []batch.Document
}

// Prepare encodes a decided batch, and is safe for concurrent use. What it
// returns does the writing, is called in the batches' order, and needs decided no more.
func (f *Files) Prepare(batch table.Batch, decided *batch.Rows, taken Taken) (write func() error, err error) {
	keep := markRows(decided, func(r *policy.Ruling) bool { return r.Keep })
	writeAttributes := func() error { return nil }
	if f.attributes != nil {
		writeAttributes, err = f.attributes.prepare(taken.Documents, keep)
	}
	if err != nil {
		return nil, err
	}
	group, err := f.encode(batch, decided, keep, taken.Carried)
	if err != nil {
		return nil, err
	}

	all := int64(len(keep))
	kept := int64(table.Count(keep, true))
	return func() error {
		f.count(all, kept)
		if err := writeAttributes(); err != nil {
			return err
		}
		if err := batch.Commit(); err != nil {
			return err
		}
		if group == nil {
			return nil
		}
		return f.verdicts.Write(group)
	}, nil
}

// encode has the batch make its copies, and returns its verdicts if there are any to write.
func (f *Files) encode(
	batch table.Batch, decided *batch.Rows, keep []bool, carried []table.Column,
) (group *pq.Group, err error) {
	if len(keep) == 0 {
		return nil, nil
	}

	var arena buffers.Arena
	defer arena.Release()
	var values []table.Column
	if f.verdicts != nil || slices.Contains(f.copies, Annotated) {
		values = verdictValues(decided, &arena)
	}

	for i, kind := range f.copies {
		if kind == Annotated {
			err = batch.Extend(i, values)
		} else {
			err = batch.Select(i, keep, kind == Kept)
		}
		if err != nil {
			return nil, err
		}
	}

	if f.verdicts == nil {
		return nil, nil
	}
	if len(carried) != f.carried {
		return nil, fmt.Errorf("the verdicts carry %d columns, and were given %d", f.carried, len(carried))
	}
	return f.verdicts.Encode(append(values, carried...))
}

func (f *Files) count(all, kept int64) {
	for _, out := range f.files {
		switch out.kind {
		case Kept:
			out.rows += kept
		case Dropped:
			out.rows += all - kept
		case Annotated, Verdicts, Attributes:
			out.rows += all
		case Rejected: // counted by Reject
		}
	}
}

// Commit publishes the files, after the input's reader has finished.
func (f *Files) Commit() ([]Output, error) {
	if f.verdicts != nil {
		if err := f.verdicts.Close(); err != nil {
			return nil, err
		}
	}
	if f.attributes != nil {
		if err := f.attributes.close(); err != nil {
			return nil, err
		}
	}
	wanted := slices.DeleteFunc(slices.Clone(f.files), f.skips)
	outputs := make([]Output, len(wanted))
	err := f.each(len(wanted), func(_ context.Context, i int) error {
		out := wanted[i]
		outputs[i] = Output{Path: out.kind.Path(f.names), Rows: &out.rows, Sum: out.summer.Sum()}
		return out.Commit()
	})
	return outputs, err
}

func (f *Files) skips(out *file) bool { return f.skipEmpty && out.kind == Kept && out.rows == 0 }

// Abort throws away what was not committed.
func (f *Files) Abort() {
	for _, out := range f.files {
		out.Abort()
	}
}
