package pipeline

import (
	"context"
	"crypto/sha256"
	"io"
	"os"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/robotsieve/robotsieve/audit"
	"github.com/robotsieve/robotsieve/internal/batch"
	"github.com/robotsieve/robotsieve/internal/counts"
	"github.com/robotsieve/robotsieve/internal/diff"
	"github.com/robotsieve/robotsieve/internal/flow"
	"github.com/robotsieve/robotsieve/internal/format/table"
	"github.com/robotsieve/robotsieve/internal/rundir"
	"github.com/robotsieve/robotsieve/sinks"
	"github.com/robotsieve/robotsieve/sources"
)

// A fileRun is one input on its way through.
type fileRun struct {
	runner *runner // for what the inputs share

	out      rundir.Dir
	listed   rundir.Listing // what out held when the run began
	settings *rundir.Settings
	target   *sinks.Target
	request  sources.Request
	skipBad  bool

	n     int // the input's place in the job
	file  *sources.File
	found *rundir.FoundInput
	input *audit.Input

	// sparesChosen is set during a pass that leaves kept and dropped as they are, in the hope that no row changes.
	sparesChosen bool

	doneReading func() // called once only the waiting for storage is left
	isFinished  bool   // its checkpoint is stored
	metered     int64  // how many of the input's bytes the meter has been told of

	// These are of the latest pass.
	flow    flow.Flow
	counter *counts.Counter
	choice  choice
	rows    *rundir.RowHash // nil if the input is known by its bytes
	part    *partWriter     // nil unless the verdicts are compared with earlier ones
	needs   *needs          // nil unless the job copies its evidence
	spanned int64           // of the input's bytes, by the batches that are written
}

func newFileRun(r *runner, p *plan, n int, doneReading func()) *fileRun {
	return &fileRun{
		runner:      r,
		out:         p.out,
		listed:      r.listed,
		settings:    &p.record.Settings,
		target:      &p.target,
		request:     p.request(),
		skipBad:     p.job.SkipBad,
		n:           n,
		file:        &p.files[n],
		found:       p.found[n],
		input:       &p.record.Inputs[n],
		doneReading: doneReading,
	}
}

// runFile calls doneReading once only the waiting for storage is left.
func (r *runner) runFile(ctx context.Context, i int, doneReading func()) error {
	f := newFileRun(r, r.plan, i, doneReading)
	defer func() { r.meter.Add(max(f.file.Size-f.metered, 0), 0, 1) }()

	switch {
	case r.isTrial:
		return f.pass(ctx, f.target, (*sinks.Target).Create, func() error {
			return r.totals.add(i, &rundir.Checkpoint{Counts: f.counter.Counts})
		})
	case r.changes != nil:
		return f.updateFile(ctx)
	}
	return f.writeAll(ctx)
}

func (f *fileRun) writeAll(ctx context.Context) error {
	return f.pass(ctx, f.target, (*sinks.Target).Create, func() error { return f.publish(ctx, nil) })
}

// A starter starts the outputs of an input, to be stored or only summed.
type starter func(*sinks.Target, context.Context, batch.Names) (*sinks.Files, error)

// pass takes the whole input through the flow, and then calls end. The outputs that end does not commit are dropped.
func (f *fileRun) pass(ctx context.Context, target *sinks.Target, start starter, end func() error) error {
	scratch := f.out.ScratchDir()
	defer os.RemoveAll(scratch)
	f.counter = f.runner.newCounter(scratch)
	defer func() {
		if !f.isFinished {
			f.counter.Discard()
		}
	}()
	f.choice = choice{sha256.New()}
	f.spanned = 0
	f.needs = newNeeds(f.settings, f.runner.plan.index)

	closePart, err := f.startPart(ctx)
	if err != nil {
		return err
	}
	defer closePart()

	// The row groups of the verdicts follow the batches, and must not show that a pass left kept and dropped out.
	request := f.request
	request.AsIfCopying = slices.ContainsFunc(f.target.Kinds, followsChoice)
	corpus, err := sources.Open(ctx, f.file, request)
	if err != nil {
		return err
	}
	defer corpus.Close()
	if err := target.CheckColumns(corpus.Columns()); err != nil {
		return err
	}
	outputs, err := start(target.Carrying(corpus.CarriedFields()), ctx, f.file.Names)
	if err != nil {
		return err
	}
	defer outputs.Abort()

	f.flow = flow.Flow{
		Corpus:  corpus,
		Decider: f.runner.decider,
		Count:   f.count,
		Outputs: outputs,
	}
	if err := f.filterAndHash(ctx); err != nil {
		return err
	}
	if err := f.out.Store.CheckUnchanged(ctx, f.file.Info); err != nil {
		return err
	}
	return end()
}

// filterAndHash also takes the hash by which the input is known later.
func (f *fileRun) filterAndHash(ctx context.Context) error {
	found := f.found
	switch {
	case f.runner.isTrial:
	case found.HashesBytes(len(rundir.CopyingKinds(f.target.Kinds)) > 0):
		return found.HashBytesDuring(ctx, func() error { return f.filter(ctx) })
	default:
		f.rows = rundir.NewRowHash()
	}
	return f.filter(ctx)
}

// identity is that of the input as the latest pass read it.
func (f *fileRun) identity() rundir.Identity {
	read := f.found.Identity
	if f.rows != nil {
		read.Contents = f.rows.Contents(audit.Columns(f.flow.Corpus.Chosen), &f.settings.Layout)
	}
	return read
}

func (f *fileRun) count(ctx context.Context, pages *sources.Pages) error {
	return f.counter.Add(ctx, &pages.Rows)
}

// filter takes every batch of the input through the flow.
func (f *fileRun) filter(ctx context.Context) error {
	corpus := f.flow.Corpus
	outputs := f.flow.Outputs
	var reject func([]byte) error
	if f.skipBad {
		reject = outputs.Reject
	}
	if err := corpus.Start(outputs.Outputs(), reject); err != nil {
		return err
	}

	newTask := func(batch table.Batch) sources.BatchTask { return f.task(ctx, batch) }
	if _, err := sources.EachBatch(ctx, corpus.Reader, f.runner.budget, newTask); err != nil {
		return err
	}
	f.counter.Rejected = outputs.RejectedLines()
	return corpus.Finish()
}

// task takes one of the workers only once the batch's bytes have arrived.
func (f *fileRun) task(ctx context.Context, batch table.Batch) sources.BatchTask {
	var decided *diff.Decided
	var write func() error
	var rows int64
	var marks, digests []byte

	work := func(ctx context.Context) (_ int, err error) {
		pages := <-f.runner.idle
		defer func() { f.runner.idle <- pages }()
		if err := ctx.Err(); err != nil {
			return 0, err
		}
		write, err = f.flow.FilterBatch(ctx, batch, pages)
		if err != nil {
			return 0, err
		}

		rows = int64(len(pages.URLs))
		if rows > 0 && slices.ContainsFunc(f.target.Kinds, followsChoice) {
			marks = marksOf(&pages.Rows)
		}
		if f.needs != nil {
			f.needs.add(pages)
		}
		if f.rows != nil {
			digests = rundir.RowDigests(pages)
		}
		if f.part != nil {
			decided = f.part.tracker.DecidedOf(pages)
		}
		return len(pages.URLs), nil
	}

	commit := func() error {
		if err := f.compare(ctx, decided); err != nil {
			return err
		}
		if err := write(); err != nil {
			return err
		}
		if f.rows != nil {
			f.rows.Add(digests)
		}
		f.spanned += batch.Span()
		_, _ = f.choice.Write(marks)             // a hash takes all
		if f.spanned >= f.metered+batch.Span() { // a second pass is no progress
			f.metered = f.spanned
			f.runner.meter.Add(batch.Span(), rows, 0)
		}
		return nil
	}
	return sources.BatchTask{Work: work, Commit: commit}
}

// publish stores the outputs and the counts by origin, and then the checkpoint that points to them.
// The checkpoint also lists the spared outputs, which are stored already.
func (f *fileRun) publish(ctx context.Context, spared []audit.Output) error {
	in := f.input
	done := &rundir.Checkpoint{
		Format:   rundir.CheckpointFormat,
		Settings: *f.settings,
		Columns:  audit.Columns(f.flow.Corpus.Chosen),
		Counts:   f.counter.Counts,
		Identity: f.identity(),
		Choice:   f.choice.String(),
	}
	origins := f.out.Join(rundir.OriginsPath(in))
	writeOrigins := func(w io.Writer) (err error) {
		done.Origins, err = f.counter.WriteOrigins(ctx, w)
		return err
	}

	f.doneReading()
	if err := f.removeStale(ctx); err != nil {
		return err
	}
	f.runner.published.Store(true)
	var both errgroup.Group
	both.Go(func() (err error) {
		done.Outputs, err = flow.CommitOutputs(f.flow.Outputs)
		return err
	})
	both.Go(func() error { return f.out.Store.Write(ctx, origins, f.out.TempDir(), writeOrigins) })
	if f.needs != nil {
		both.Go(func() (err error) {
			done.Needs, err = f.needs.write(ctx, f.out, in)
			return err
		})
	}
	if err := both.Wait(); err != nil {
		return err
	}
	done.Outputs = append(done.Outputs, spared...)
	var err error
	done.OutputStamps, err = f.out.StampsOf(ctx, done.Outputs)
	if err != nil {
		return err
	}

	if f.part != nil {
		if err := f.part.commit(ctx, done); err != nil {
			return err
		}
	}
	if err := f.out.Write(ctx, rundir.CheckpointPath(in), rundir.Marshal(done)); err != nil {
		return err
	}
	f.isFinished = true
	return f.runner.totals.add(f.n, done)
}

// removeStale removes the checkpoint of the outputs that are about to be replaced, and then
// what an earlier attempt kept of the input, if this one writes nothing in its place.
func (f *fileRun) removeStale(ctx context.Context) error {
	if old := rundir.CheckpointPath(f.input); f.listed.Has(old) {
		if err := f.out.Store.Remove(ctx, f.out.Join(old)); err != nil {
			return err
		}
	}

	rel := sinks.Kept.Path(f.file.Names)
	if !f.target.SkipEmpty || f.counter.Rows().Kept > 0 || !f.listed.Has(rel) {
		return nil
	}
	return f.out.Store.Remove(ctx, f.out.Join(rel))
}
