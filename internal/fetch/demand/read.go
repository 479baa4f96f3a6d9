package demand

import (
	"context"

	"github.com/robotsieve/robotsieve/internal/errs"
	"github.com/robotsieve/robotsieve/internal/format/table"
	"github.com/robotsieve/robotsieve/internal/ordered"
	"github.com/robotsieve/robotsieve/sources"
	"github.com/robotsieve/robotsieve/storage"
)

// These are the memory of the batches under way, for each worker and for two more that wait.
// A remote file needs more, to have many requests out at once.
const localBudget, remoteBudget = 16 << 20, 48 << 20

// A reader takes the pages of all inputs to the counter.
type reader struct {
	options *Options
	counts  *counter
	request sources.Request
	budget  *ordered.Budget
	idle    chan *worker
}

// A worker counts one batch after another.
type worker struct {
	pages  sources.Pages
	counts *countWorker
}

func readCorpus(ctx context.Context, o *Options, counts *counter) error {
	open := o.Workers + 1
	memory := int64(localBudget)
	if len(o.Files) > 0 && storage.TraitsOf(o.Files[0].Name).Remote {
		open = 4*o.Workers + 4
		memory = remoteBudget
	}

	r := &reader{
		options: o,
		counts:  counts,
		request: narrowRequest(o),
		budget:  ordered.NewBudget(o.Workers+2, memory),
		idle:    make(chan *worker, o.Workers),
	}
	for range o.Workers {
		r.idle <- &worker{counts: counts.newWorker()}
	}

	err := ordered.Each(ctx, len(o.Files), open, func(ctx context.Context, i int) error {
		if err := r.readFile(ctx, &o.Files[i]); err != nil {
			return errs.InFile(o.Files[i].Name, err)
		}
		return nil
	})
	if err != nil {
		return err
	}

	for range o.Workers {
		w := <-r.idle
		if err := w.counts.flush(ctx); err != nil {
			return err
		}
	}
	return nil
}

func readSample(ctx context.Context, o *Options, counts *counter) error {
	w := counts.newWorker()
	if err := w.add(ctx, &sources.Pages{Rows: *o.Sample}); err != nil {
		return err
	}
	return w.flush(ctx)
}

// narrowRequest leaves out the columns that bear on no verdict.
func narrowRequest(o *Options) sources.Request {
	request := o.Request
	request.GroupBy = nil
	request.Measure = ""
	request.Extra = nil
	request.NoTokens = true
	request.OnlyURLs = !o.Policy.NeedsTime()
	return request
}

func (r *reader) report(bytes, rows int64, files int) {
	if r.options.Progress != nil {
		r.options.Progress(bytes, rows, files)
	}
}

func (r *reader) readFile(ctx context.Context, file *sources.File) error {
	corpus, err := sources.Open(ctx, file, r.request)
	if err != nil {
		return err
	}
	defer corpus.Close()

	var reject func([]byte) error
	if r.options.SkipBad {
		reject = r.countBadLine
	}
	if err := corpus.Start(nil, reject); err != nil {
		return err
	}

	var reported int64
	_, err = sources.EachBatch(ctx, corpus.Reader, r.budget, func(batch table.Batch) sources.BatchTask {
		var rows int
		work := func(ctx context.Context) (_ int, err error) {
			rows, err = r.count(ctx, corpus, batch)
			return rows, err
		}
		commit := func() error {
			if err := batch.Commit(); err != nil {
				return err
			}
			reported += batch.Span()
			r.report(batch.Span(), int64(rows), 0)
			return nil
		}
		return sources.BatchTask{Work: work, Commit: commit}
	})
	if err != nil {
		return err
	}

	r.report(max(file.Size-reported, 0), 0, 1)
	return nil
}

func (r *reader) countBadLine([]byte) error {
	r.counts.badLines.Add(1)
	return nil
}

// count waits for an idle worker.
func (r *reader) count(ctx context.Context, corpus *sources.Corpus, batch table.Batch) (rows int, err error) {
	w := <-r.idle
	defer func() { r.idle <- w }()
	if err := ctx.Err(); err != nil {
		return 0, err
	}

	if err := corpus.Decode(batch, &w.pages); err != nil {
		return 0, err
	}
	return len(w.pages.Times), w.counts.add(ctx, &w.pages)
}
