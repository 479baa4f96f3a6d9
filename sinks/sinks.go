// Package sinks writes the outputs of one input file: kept, dropped,
// annotated, verdicts and rejected.
package sinks

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/robotsieve/robotsieve/audit"
	"github.com/robotsieve/robotsieve/internal/buffers"
	"github.com/robotsieve/robotsieve/internal/formats/pq"
	"github.com/robotsieve/robotsieve/internal/storage"
	"github.com/robotsieve/robotsieve/internal/table"
	"github.com/robotsieve/robotsieve/policy"
)

// Kind is a kind of output, and the name of its folder.
type Kind string

// The kinds. Rejected is not asked for: it is written if there are such lines.
const (
	Kept      Kind = "kept"
	Dropped   Kind = "dropped"
	Annotated Kind = "annotated"
	Verdicts  Kind = "verdicts"
	Rejected  Kind = "rejected"
)

// Kinds lists every kind.
func Kinds() []Kind { return []Kind{Kept, Dropped, Annotated, Verdicts, Rejected} }

// Names says what the outputs of an input are called.
type Names struct {
	Rel string
	// Stem is Rel without its format and compression endings, and Plain without the compression's alone.
	Stem, Plain string
}

// Path is an output's place below the run's folder.
func (n Names) Path(kind Kind) string {
	switch kind {
	case Verdicts:
		return string(kind) + "/" + n.Stem + ".parquet"
	case Rejected:
		return string(kind) + "/" + n.Plain
	default:
		return string(kind) + "/" + n.Rel
	}
}

// Target is where a run writes, and what.
type Target struct {
	Dir, TempDir string
	Kinds        []Kind
	// Prefix starts the name of each verdict column.
	Prefix string
}

// CheckColumns refuses to annotate an input that has a column of the same name as a new one.
func (t *Target) CheckColumns(columns []string) error {
	if !slices.Contains(t.Kinds, Annotated) {
		return nil
	}
	for _, field := range verdictFields(t.Prefix) {
		for _, column := range columns {
			// Several engines cannot tell names apart by case.
			if top, _, _ := strings.Cut(column, "."); strings.EqualFold(top, field.Name) || strings.EqualFold(column, field.Name) {
				return fmt.Errorf("it has a column %q already, which annotated would add again: give another --column-prefix, such as %s2_", column, strings.TrimSuffix(t.Prefix, "_"))
			}
		}
	}
	return nil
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
	ctx      context.Context
	open     opener
	names    Names
	files    []*file
	copies   []Kind // those that the input's own format writes
	outputs  []table.Output
	verdicts *pq.Writer
	rejected *file
}

// Create starts the outputs. The caller ends with Abort, which does nothing after Commit.
func (t *Target) Create(ctx context.Context, names Names) (*Files, error) {
	return t.start(ctx, names, func(rel string) (storage.Writer, error) {
		return storage.Create(ctx, storage.Join(t.Dir, rel), t.TempDir)
	})
}

// Rehearse is Create for outputs that are only summed, and stored nowhere.
func (t *Target) Rehearse(ctx context.Context, names Names) (*Files, error) {
	return t.start(ctx, names, func(string) (storage.Writer, error) { return nowhere{io.Discard}, nil })
}

type nowhere struct{ io.Writer }

func (nowhere) Commit() error { return nil }
func (nowhere) Abort()        {}

func (t *Target) start(ctx context.Context, names Names, open opener) (*Files, error) {
	f := &Files{ctx: ctx, open: open, names: names}
	for _, kind := range t.Kinds {
		w, err := f.create(kind)
		if err != nil {
			f.Abort()
			return nil, err
		}
		switch kind {
		case Verdicts:
			f.verdicts = pq.NewWriter(w, verdictFields(t.Prefix), pq.WriterOptions{RowNumber: t.Prefix + "row"})
		case Annotated:
			f.copies, f.outputs = append(f.copies, kind), append(f.outputs, table.Output{W: w, Added: verdictFields(t.Prefix)})
		default:
			f.copies, f.outputs = append(f.copies, kind), append(f.outputs, table.Output{W: w})
		}
	}
	return f, nil
}

func (f *Files) create(kind Kind) (io.Writer, error) {
	w, err := f.open(f.names.Path(kind))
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

// Prepare encodes a decided batch, and is safe for concurrent use. What it
// returns does the writing, is called in the batches' order, and needs rows no more.
func (f *Files) Prepare(batch table.Batch, rows *policy.Rows) (write func() error, err error) {
	keep := make([]bool, len(rows.Index))
	for row, index := range rows.Index {
		keep[row] = rows.Rulings[index].Keep
	}
	var arena buffers.Arena
	defer arena.Release()
	var values []table.Column
	if f.verdicts != nil || slices.Contains(f.copies, Annotated) {
		values = verdictValues(rows, &arena)
	}
	for i := 0; i < len(f.copies) && err == nil && len(keep) > 0; i++ {
		if f.copies[i] == Annotated {
			err = batch.Extend(i, values)
		} else {
			err = batch.Select(i, keep, f.copies[i] == Kept)
		}
	}
	var group *pq.Group
	if err == nil && f.verdicts != nil && len(keep) > 0 {
		group, err = f.verdicts.Encode(values)
	}
	all, kept := int64(len(keep)), int64(table.Count(keep, true))
	return func() error {
		for _, out := range f.files {
			out.rows += map[Kind]int64{Kept: kept, Dropped: all - kept, Annotated: all, Verdicts: all}[out.kind]
		}
		if err := batch.Commit(); err != nil || group == nil {
			return err
		}
		return f.verdicts.Write(group)
	}, err
}

// Commit publishes the files, after the input's reader has finished.
func (f *Files) Commit() ([]audit.Output, error) {
	if f.verdicts != nil {
		if err := f.verdicts.Close(); err != nil {
			return nil, err
		}
	}
	outputs := make([]audit.Output, len(f.files))
	return outputs, storage.Each(f.ctx, len(f.files), func(_ context.Context, i int) error {
		out := f.files[i]
		outputs[i] = audit.Output{Path: f.names.Path(out.kind), Rows: &out.rows, Sum: out.summer.Sum()}
		return out.Commit()
	})
}

// Abort throws away what was not committed.
func (f *Files) Abort() {
	for _, out := range f.files {
		out.Abort()
	}
}
