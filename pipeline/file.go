package pipeline

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/zeebo/xxh3"
	"golang.org/x/sync/errgroup"

	"github.com/robotsieve/robotsieve/audit"
	"github.com/robotsieve/robotsieve/internal/batch"
	"github.com/robotsieve/robotsieve/internal/format/table"
	"github.com/robotsieve/robotsieve/internal/ordered"
	"github.com/robotsieve/robotsieve/sinks"
	"github.com/robotsieve/robotsieve/sources"
)

// A fileRun is one input on its way through.
type fileRun struct {
	*runner
	n           int    // the input's place in the job
	doneReading func() // called once only the waiting for storage is left
	metered     int64  // how many of the input's bytes the meter has been told of

	// These are of the latest pass.
	flow    flow
	ledger  *audit.Ledger
	choice  choice
	rows    *rowHash // nil if the input is known by its bytes
	spanned int64    // of the input's bytes, by the batches that are written
}

func (f *fileRun) file() *sources.File { return &f.files[f.n] }
func (f *fileRun) input() *audit.Input { return &f.record.Inputs[f.n] }

// runFile calls doneReading once only the waiting for storage is left.
func (r *runner) runFile(ctx context.Context, i int, doneReading func()) error {
	f := &fileRun{runner: r, n: i, doneReading: doneReading}
	defer func() { r.meter.add(max(f.file().Size-f.metered, 0), 0, 1) }()

	switch {
	case r.rehearsing:
		return f.pass(ctx, &r.target, (*sinks.Target).Create, func() error {
			return r.gathered.add(i, &receipt{Counts: f.ledger.Counts})
		})
	case r.changes != nil:
		return f.updateFile(ctx)
	}
	return f.writeAll(ctx)
}

func (f *fileRun) writeAll(ctx context.Context) error {
	return f.pass(ctx, &f.target, (*sinks.Target).Create, func() error { return f.publish(ctx, nil) })
}

// A starter starts the outputs of an input, to be stored or only summed.
type starter func(*sinks.Target, context.Context, batch.Names) (*sinks.Files, error)

// pass takes the whole input through the flow, and then calls end. The outputs that end does not commit are dropped.
func (f *fileRun) pass(ctx context.Context, target *sinks.Target, start starter, end func() error) error {
	scratch := f.out.scratch()
	defer os.RemoveAll(scratch)
	f.ledger = f.newLedger(scratch)
	f.choice = choice{sha256.New()}
	f.spanned = 0

	// The row groups of the verdicts follow the batches, and must not show that a pass left kept and dropped out.
	request := f.request()
	request.AsIfCopying = slices.ContainsFunc(f.target.Kinds, followsChoice)
	corpus, err := sources.Open(ctx, f.file(), request)
	if err != nil {
		return err
	}
	defer corpus.Close()
	if err := target.CheckColumns(corpus.Columns()); err != nil {
		return err
	}
	outputs, err := start(target.Carrying(corpus.CarriedFields()), ctx, f.file().Names)
	if err != nil {
		return err
	}
	defer outputs.Abort()

	f.flow = flow{
		corpus:  corpus,
		decider: f.decider,
		count:   f.count,
		outputs: outputs,
	}
	if err := f.filterAndHash(ctx); err != nil {
		return err
	}
	if err := f.Store.CheckUnchanged(ctx, f.file().Info); err != nil {
		return err
	}
	return end()
}

// filterAndHash also takes the hash by which the input is known later.
func (f *fileRun) filterAndHash(ctx context.Context) error {
	found := f.found[f.n]
	switch {
	case f.rehearsing:
	case found.hashesBytes(len(carrying(f.target.Kinds)) > 0):
		return found.hashBytesDuring(ctx, func() error { return f.filter(ctx) })
	default:
		f.rows = &rowHash{xxh3.New()}
	}
	return f.filter(ctx)
}

// identity is that of the input as the latest pass read it.
func (f *fileRun) identity() identity {
	read := f.found[f.n].identity
	if f.rows != nil {
		read.Contents = f.rows.contents(audit.Columns(f.flow.corpus.Chosen), &f.Layout)
	}
	return read
}

func (f *fileRun) count(ctx context.Context, pages *sources.Pages) error {
	return f.ledger.Add(ctx, &pages.Rows)
}

// filter takes every batch of the input through the flow.
func (f *fileRun) filter(ctx context.Context) error {
	corpus := f.flow.corpus
	outputs := f.flow.outputs
	var reject func([]byte) error
	if f.SkipBad {
		reject = outputs.Reject
	}
	if err := corpus.Start(outputs.Outputs(), reject); err != nil {
		return err
	}

	err := ordered.Run(ctx, f.budget, func() (ordered.Task, error) {
		batch, err := corpus.Next()
		if err != nil {
			return ordered.Task{}, err
		}
		return f.task(batch), nil
	})
	if err != nil {
		return err
	}

	f.ledger.Rejected = outputs.RejectedLines()
	read := f.ledger.Rows().Read
	if stated := corpus.Rows(); stated >= 0 && read != stated {
		return fmt.Errorf("%d rows were read where the footer gives %d: fetch or write the file again", read, stated)
	}
	return corpus.Finish()
}

// task waits for a batch's bytes, and only then takes one of the workers.
func (f *fileRun) task(batch table.Batch) ordered.Task {
	var write func() error
	var rows int64
	var marks, digests []byte

	work := func(ctx context.Context) (err error) {
		if err := batch.Load(ctx); err != nil {
			return err
		}
		pages := <-f.idle
		defer func() { f.idle <- pages }()
		if err := ctx.Err(); err != nil {
			return err
		}
		write, err = f.flow.filterBatch(ctx, batch, pages)
		rows = int64(len(pages.URLs))
		if err == nil && rows > 0 && slices.ContainsFunc(f.target.Kinds, followsChoice) {
			marks = marksOf(&pages.Rows)
		}
		if err == nil && f.rows != nil {
			digests = rowDigests(pages)
		}
		return err
	}

	commit := func() error {
		if err := write(); err != nil {
			return err
		}
		if f.rows != nil {
			_, _ = f.rows.Write(digests) // a hash takes all
		}
		f.spanned += batch.Span()
		_, _ = f.choice.Write(marks)             // a hash takes all
		if f.spanned >= f.metered+batch.Span() { // a second pass is no progress
			f.metered = f.spanned
			f.meter.add(batch.Span(), rows, 0)
		}
		return nil
	}
	return ordered.Task{Weight: batch.Weight(), Work: work, Commit: commit, Release: batch.Release}
}

// publish stores the outputs and the counts by origin, and then the receipt that points to them.
// The receipt also lists the spared outputs, which are stored already.
func (f *fileRun) publish(ctx context.Context, spared []audit.Output) error {
	in := f.input()
	done := &receipt{
		Format:   receiptFormat,
		Settings: f.record.Settings,
		Columns:  audit.Columns(f.flow.corpus.Chosen),
		Counts:   f.ledger.Counts,
		identity: f.identity(),
		Choice:   f.choice.String(),
	}
	origins := f.out.at(statePath(in, ".origins"))
	writeOrigins := func(w io.Writer) (err error) {
		defer f.doneReading()
		done.Origins, err = f.gathered.cache.WriteOrigins(ctx, f.ledger, origins, w)
		return err
	}

	if err := f.removeStale(ctx); err != nil {
		return err
	}
	f.published.Store(true)
	var both errgroup.Group
	both.Go(func() (err error) {
		done.Outputs, err = commitOutputs(f.flow.outputs)
		return err
	})
	both.Go(func() error { return f.Store.Write(ctx, origins, f.out.temp(), writeOrigins) })
	if err := both.Wait(); err != nil {
		return err
	}
	done.Outputs = append(done.Outputs, spared...)
	var err error
	done.OutputStamps, err = f.out.stampsOf(ctx, done.Outputs)
	if err != nil {
		return err
	}

	if f.changes != nil {
		if err := f.changes.writePart(ctx, f.file(), *in, done); err != nil {
			return err
		}
	}
	if err := f.out.write(ctx, statePath(in, ".json"), marshal(done)); err != nil {
		return err
	}
	return f.gathered.add(f.n, done)
}

// removeStale removes the receipt of the outputs that are about to be replaced, and then
// what an earlier attempt kept of the input, if this one writes nothing in its place.
func (f *fileRun) removeStale(ctx context.Context) error {
	if old := statePath(f.input(), ".json"); f.listed.has(old) {
		if err := f.Store.Remove(ctx, f.out.at(old)); err != nil {
			return err
		}
	}

	rel := sinks.Kept.Path(f.file().Names)
	if !f.target.SkipEmpty || f.ledger.Rows().Kept > 0 || !f.listed.has(rel) {
		return nil
	}
	return f.Store.Remove(ctx, f.out.at(rel))
}

// commitOutputs stores the outputs of an input, and lists them as the manifest does.
func commitOutputs(files *sinks.Files) ([]audit.Output, error) {
	written, err := files.Commit()
	outputs := make([]audit.Output, len(written))
	for i, output := range written {
		outputs[i] = audit.Output(output)
	}
	return outputs, err
}
