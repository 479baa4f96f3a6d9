package pipeline

import (
	"context"
	"fmt"
	"io"
	"os"

	"golang.org/x/sync/errgroup"

	"github.com/robotsieve/robotsieve/audit"
	"github.com/robotsieve/robotsieve/internal/ordered"
	"github.com/robotsieve/robotsieve/internal/table"
	"github.com/robotsieve/robotsieve/sinks"
	"github.com/robotsieve/robotsieve/sources"
)

// A fileRun is one input on its way through.
type fileRun struct {
	*runner
	flow    flow
	ledger  *audit.Ledger
	spanned int64 // of the input's bytes, by the batches that are written
}

// runFile calls doneReading once only the waiting for storage is left.
func (r *runner) runFile(ctx context.Context, i int, doneReading func()) error {
	file := &r.files[i]
	scratch := r.out.scratch()
	defer os.RemoveAll(scratch)
	f := &fileRun{runner: r, ledger: audit.NewLedgerIn(r.Store, scratch)}
	defer func() { r.meter.add(max(file.Size-f.spanned, 0), 0, 1) }()

	corpus, err := sources.Open(ctx, file, r.request())
	if err != nil {
		return err
	}
	defer corpus.Close()
	if err := r.target.CheckColumns(corpus.Columns()); err != nil {
		return err
	}
	outputs, err := r.target.Carrying(corpus.CarriedFields()).Create(ctx, file.Names)
	if err != nil {
		return err
	}
	defer outputs.Abort()

	f.flow = flow{
		corpus:  corpus,
		decider: r.decider,
		count:   f.count,
		outputs: outputs,
	}
	if err := f.filter(ctx); err != nil {
		return err
	}
	if err := r.Store.CheckUnchanged(ctx, file.Info); err != nil {
		return err
	}
	if r.rehearsing {
		return r.gathered.add(i, &receipt{Counts: f.ledger.Counts})
	}
	return f.publish(ctx, i, doneReading)
}

func (f *fileRun) count(ctx context.Context, pages *sources.Pages) error {
	return f.ledger.Add(ctx, &pages.Batch)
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
		return err
	}

	commit := func() error {
		if err := write(); err != nil {
			return err
		}
		f.spanned += batch.Span()
		f.meter.add(batch.Span(), rows, 0)
		return nil
	}
	return ordered.Task{Weight: batch.Weight(), Work: work, Commit: commit, Release: batch.Release}
}

// publish stores the outputs and the counts by origin, and then the receipt that points to them.
func (f *fileRun) publish(ctx context.Context, i int, doneReading func()) error {
	in := &f.record.Inputs[i]
	done := &receipt{
		Format:   receiptFormat,
		Settings: f.record.Settings,
		Columns:  f.flow.corpus.Chosen,
		Counts:   f.ledger.Counts,
		Version:  f.files[i].Version,
	}
	writeOrigins := func(w io.Writer) (err error) {
		defer doneReading()
		done.Origins, err = f.ledger.WriteOrigins(ctx, w)
		return err
	}

	if err := f.removeStaleKept(ctx, i); err != nil {
		return err
	}
	f.published.Store(true)
	var both errgroup.Group
	both.Go(func() (err error) {
		done.Outputs, err = f.flow.outputs.Commit()
		return err
	})
	both.Go(func() error {
		return f.Store.Write(ctx, f.out.at(statePath(in, ".origins")), f.out.temp(), writeOrigins)
	})
	if err := both.Wait(); err != nil {
		return err
	}

	if err := f.out.write(ctx, statePath(in, ".json"), marshal(done)); err != nil {
		return err
	}
	return f.gathered.add(i, done)
}

// removeStaleKept removes what an earlier attempt kept of an input, if this one writes nothing in its place.
func (f *fileRun) removeStaleKept(ctx context.Context, i int) error {
	rel := f.files[i].Path(sinks.Kept)
	if !f.target.SkipEmpty || f.ledger.Rows().Kept > 0 || !f.listed.has(rel) {
		return nil
	}
	return f.Store.Remove(ctx, f.out.at(rel))
}
