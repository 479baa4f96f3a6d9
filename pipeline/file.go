package pipeline

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"

	"golang.org/x/sync/errgroup"

	"github.com/robotsieve/robotsieve/audit"
	"github.com/robotsieve/robotsieve/internal/ordered"
	"github.com/robotsieve/robotsieve/internal/storage"
	"github.com/robotsieve/robotsieve/internal/table"
	"github.com/robotsieve/robotsieve/sinks"
	"github.com/robotsieve/robotsieve/sources"
)

// A fileRun is one input on its way through.
type fileRun struct {
	*runner
	corpus  *sources.Corpus
	outputs *sinks.Files
	ledger  *audit.Ledger
	spanned int64
}

// runFile calls read once only the waiting for storage is left.
func (r *runner) runFile(ctx context.Context, i int, read func()) (err error) {
	file, out := &r.files[i], folder(r.Out)
	scratch := out.scratch()
	defer os.RemoveAll(scratch)
	f := &fileRun{runner: r, ledger: audit.NewLedger(scratch)}
	defer func() { r.meter.add(max(file.Size-f.spanned, 0), 0, 1) }()
	if f.corpus, err = sources.Open(ctx, file, r.request()); err != nil {
		return err
	}
	defer f.corpus.Close()
	if err := r.target.CheckColumns(f.corpus.Columns()); err != nil {
		return err
	}
	if f.outputs, err = r.target.Create(ctx, file.Names); err != nil {
		return err
	}
	defer f.outputs.Abort()
	if err := f.filter(ctx); err != nil {
		return err
	}
	if err := checkUnchanged(ctx, file.Info); err != nil {
		return err
	}
	if r.rehearsing {
		return r.gathered.add(i, &receipt{Counts: f.ledger.Counts})
	}
	in := &r.record.Inputs[i]
	done := &receipt{
		Settings: r.record.Settings,
		Columns:  f.corpus.Chosen,
		Counts:   f.ledger.Counts,
		Version:  file.Version,
	}
	r.published.Store(true)
	var both errgroup.Group
	both.Go(func() (err error) {
		done.Outputs, err = f.outputs.Commit()
		return err
	})
	both.Go(func() error {
		return storage.Write(ctx, out.at(statePath(in, ".origins")), out.temp(), func(w io.Writer) (err error) {
			defer read()
			done.Origins, err = f.ledger.WriteOrigins(ctx, w)
			return err
		})
	})
	if err := both.Wait(); err != nil {
		return err
	}
	if err := storage.WriteFile(ctx, out.at(statePath(in, ".json")), out.temp(), marshal(done)); err != nil {
		return err
	}
	return r.gathered.add(i, done)
}

func (f *fileRun) filter(ctx context.Context) error {
	var reject func([]byte) error
	if f.SkipBad {
		reject = f.outputs.Reject
	}
	if err := f.corpus.Start(f.outputs.Outputs(), reject); err != nil {
		return err
	}
	err := ordered.Run(ctx, f.budget, func() (ordered.Task, error) {
		batch, err := f.corpus.Next()
		if err != nil {
			return ordered.Task{}, err
		}
		return f.task(batch), nil
	})
	if err != nil {
		return err
	}
	f.ledger.Rejected = f.outputs.RejectedLines()
	if expected, read := f.corpus.Rows(), f.ledger.Rows().Read; expected >= 0 && read != expected {
		return fmt.Errorf("%d rows were read where the footer gives %d: fetch or write the file again", read, expected)
	}
	return f.corpus.Finish()
}

func (f *fileRun) task(batch table.Batch) ordered.Task {
	var write func() error
	var rows int64
	work := func(ctx context.Context) (err error) {
		if err := batch.Load(ctx); err != nil {
			return err
		}
		pages := <-f.idle
		defer func() { f.idle <- pages }()
		if err := cmp.Or(ctx.Err(), f.corpus.Decode(batch, pages)); err != nil {
			return err
		}
		if err := decidePages(ctx, f.decider, pages); err != nil {
			return err
		}
		if err := f.ledger.Add(ctx, &pages.Batch); err != nil {
			return err
		}
		rows = int64(len(pages.URLs))
		write, err = f.outputs.Prepare(batch, &pages.Rows)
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
