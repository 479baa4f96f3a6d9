package demand

import (
	"context"
	"fmt"

	"github.com/robotsieve/robotsieve/internal/format/table"
	"github.com/robotsieve/robotsieve/internal/ordered"
	"github.com/robotsieve/robotsieve/sources"
	"github.com/robotsieve/robotsieve/storage"
)

// These are the memory of the batches under way, for each worker and for two more that wait.
// A remote file needs more, to have many requests out at once.
const localBudget, remoteBudget = 16 << 20, 48 << 20

// A reader takes the pages of all inputs to the tally.
type reader struct {
	*Options
	counts  *tally
	request sources.Request
	budget  *ordered.Budget
	idle    chan *worker
}

// A worker is the room in which one batch after another is counted.
type worker struct {
	pages  sources.Pages
	dealer dealer
}

func readCorpus(ctx context.Context, o *Options, counts *tally) error {
	open := o.Workers + 1
	memory := int64(localBudget)
	if len(o.Files) > 0 && storage.TraitsOf(o.Files[0].Name).Latent {
		open = 4*o.Workers + 4
		memory = remoteBudget
	}

	r := &reader{
		Options: o,
		counts:  counts,
		request: narrowRequest(o),
		budget:  ordered.NewBudget(o.Workers+2, memory),
		idle:    make(chan *worker, o.Workers),
	}
	for range o.Workers {
		r.idle <- &worker{}
	}

	return ordered.Each(ctx, len(o.Files), open, func(ctx context.Context, i int) error {
		if err := r.readFile(ctx, &o.Files[i]); err != nil {
			return fmt.Errorf("%s: %w", storage.Public(o.Files[i].Name), err)
		}
		return nil
	})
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
	if r.Progress != nil {
		r.Progress(bytes, rows, files)
	}
}

// A fileRead is one input on its way through.
type fileRead struct {
	*reader
	corpus        *sources.Corpus
	rows, spanned int64 // of the batches that are committed
}

func (r *reader) readFile(ctx context.Context, file *sources.File) error {
	corpus, err := sources.Open(ctx, file, r.request)
	if err != nil {
		return err
	}
	defer corpus.Close()

	var reject func([]byte) error
	if r.SkipBad {
		reject = r.countBadLine
	}
	if err := corpus.Start(nil, reject); err != nil {
		return err
	}

	f := &fileRead{
		reader: r,
		corpus: corpus,
	}
	if err := ordered.Run(ctx, r.budget, f.nextTask); err != nil {
		return err
	}

	stated := corpus.Rows()
	if stated >= 0 && f.rows != stated {
		return fmt.Errorf("%d rows were read where the footer gives %d: fetch or write the file again", f.rows, stated)
	}
	r.report(max(file.Size-f.spanned, 0), 0, 1)
	return nil
}

func (r *reader) countBadLine([]byte) error {
	r.counts.badLines.Add(1)
	return nil
}

func (f *fileRead) nextTask() (ordered.Task, error) {
	batch, err := f.corpus.Next()
	if err != nil {
		return ordered.Task{}, err
	}

	var rows int64
	work := func(ctx context.Context) (err error) {
		rows, err = f.count(ctx, batch)
		return err
	}
	commit := func() error {
		if err := batch.Commit(); err != nil {
			return err
		}
		f.rows += rows
		f.spanned += batch.Span()
		f.report(batch.Span(), rows, 0)
		return nil
	}
	return ordered.Task{
		Weight:  batch.Weight(),
		Work:    work,
		Commit:  commit,
		Release: batch.Release,
	}, nil
}

// count waits for a batch's bytes, and only then takes one of the workers.
func (f *fileRead) count(ctx context.Context, batch table.Batch) (rows int64, err error) {
	if err := batch.Load(ctx); err != nil {
		return 0, err
	}
	w := <-f.idle
	defer func() { f.idle <- w }()
	if err := ctx.Err(); err != nil {
		return 0, err
	}

	if err := f.corpus.Decode(batch, &w.pages); err != nil {
		return 0, err
	}
	return int64(len(w.pages.Times)), f.counts.add(ctx, &w.pages, &w.dealer)
}
