package verify

import (
	"context"
	"slices"

	"github.com/robotsieve/robotsieve/audit"
	"github.com/robotsieve/robotsieve/internal/counts"
	"github.com/robotsieve/robotsieve/internal/flow"
	"github.com/robotsieve/robotsieve/internal/format/table"
	"github.com/robotsieve/robotsieve/internal/ordered"
	"github.com/robotsieve/robotsieve/internal/origincache"
	"github.com/robotsieve/robotsieve/internal/rundir"
	"github.com/robotsieve/robotsieve/policy"
	"github.com/robotsieve/robotsieve/sources"
	"github.com/robotsieve/robotsieve/storage"
)

// A replay does the job again for one input, and stores nothing.
type replay struct {
	verifier *verifier
	decider  *origincache.Decider
	in       *audit.Input
	file     *sources.File
	request  sources.Request
	checks   []*outputCheck // that each row is held against
	counts   counts.TableCounter
}

func (r *reverifier) newReplay(in *audit.Input, file *sources.File) *replay {
	request := r.manifest.Settings.Request(r.policy)
	if request.TimeFromCrawl && storage.Absolute(file.Name) != in.Source {
		request.Like = rundir.SourceInput(in) // the crawl may have been named by the path that the file had
	}
	return &replay{verifier: r.verifier, decider: r.decider, in: in, file: file, request: request}
}

// add counts a replay that has ended.
func (r *reverifier) add(p *replay) {
	rows := p.counts.Rows()
	unknown := p.counts.Tables[audit.ByEvidence][policy.NoEvidence.String()]
	r.addKept(&keptRows{decided: rows.Kept, unknown: unknown.Kept})

	r.verifier.mu.Lock()
	defer r.verifier.mu.Unlock()
	r.verifier.result.Compared += rows.Read - rows.Rejected
	r.counts.Merge(&p.counts.Counts)
	if p.request.Like == nil {
		r.recounted++
	}
}

// reproduceAll returns the inputs from which it did not get the bytes and the counts that the manifest gives.
func (r *reverifier) reproduceAll(ctx context.Context) ([]*audit.Input, error) {
	rest := make([]*audit.Input, len(r.manifest.Inputs))
	for i := range rest {
		rest[i] = &r.manifest.Inputs[i]
	}
	if r.verifier.result.OtherIndex || !r.manifest.SameRelease() {
		return rest, nil
	}

	count := r.verifier.options.Workers
	workers := newWorkers(count)
	size := func(i int) int64 { return r.manifest.Inputs[i].Size }
	err := ordered.EachFile(ctx, len(rest), 2*count, size, func(ctx context.Context, i int) error {
		if r.reproduces(ctx, rest[i], workers) {
			rest[i] = nil
		}
		return ctx.Err()
	})
	return slices.DeleteFunc(rest, func(in *audit.Input) bool { return in == nil }), err
}

// reproduces leaves it to decideInput to meet any error again, and to say what it means.
func (r *reverifier) reproduces(ctx context.Context, in *audit.Input, w workers) bool {
	file, err := r.inputs.Find(ctx, in)
	if err != nil {
		return false
	}
	p := r.newReplay(in, file)
	outputs, err := p.run(ctx, w)
	if err != nil {
		return false
	}

	isOther := func(o audit.Output) bool { return !r.verifier.lists(o) }
	if slices.ContainsFunc(outputs, isOther) || p.counts.Rows() != in.Rows {
		return false
	}
	r.add(p)
	return true
}

// lists reports whether the manifest has an output, with these bytes.
func (v *verifier) lists(output audit.Output) bool {
	listed := v.listed[output.Path]
	return listed != nil && listed.Sum == output.Sum
}

// workers is what the batches of some replays share.
type workers struct {
	idle   chan *sources.Pages
	budget *ordered.Budget // nil for one batch after another
}

func newWorkers(count int) workers {
	const batchBytes = 16 << 20
	w := workers{idle: make(chan *sources.Pages, count)}
	for range count {
		w.idle <- &sources.Pages{}
	}
	if count > 1 {
		w.budget = ordered.NewBudget(count+2, batchBytes)
	}
	return w
}

// run takes every batch through, and returns the sums of the files that a run would write.
func (p *replay) run(ctx context.Context, w workers) ([]audit.Output, error) {
	corpus, err := sources.Open(ctx, p.file, p.request)
	if err != nil {
		return nil, err
	}
	defer corpus.Close()
	target := p.verifier.target.Carrying(corpus.CarriedFields())
	if !p.verifier.manifest.SameRelease() {
		target.Kinds = nil
	}
	outputs, err := target.DryRun(ctx, p.file.Names)
	if err != nil {
		return nil, err
	}
	if err := corpus.Start(outputs.Outputs(), outputs.Reject); err != nil {
		return nil, err
	}

	stages := &flow.Flow{Corpus: corpus, Decider: p.decider, Count: p.count, Outputs: outputs}
	newTask := func(batch table.Batch) sources.BatchTask { return w.task(stages, batch) }
	if _, err := sources.EachBatch(ctx, corpus.Reader, w.budget, newTask); err != nil {
		return nil, err
	}
	p.counts.Rejected = outputs.RejectedLines()
	if err := corpus.Finish(); err != nil {
		return nil, err
	}
	return flow.CommitOutputs(outputs)
}

func (w workers) task(stages *flow.Flow, batch table.Batch) sources.BatchTask {
	var write func() error
	work := func(ctx context.Context) (_ int, err error) {
		pages := <-w.idle
		defer func() { w.idle <- pages }()
		write, err = stages.FilterBatch(ctx, batch, pages)
		return len(pages.URLs), err
	}
	return sources.BatchTask{Work: work, Commit: func() error { return write() }}
}

func (p *replay) count(_ context.Context, pages *sources.Pages) error {
	p.counts.AddToTables(&pages.Rows)
	if len(p.checks) == 0 {
		return nil
	}
	return p.compareBatch(pages)
}
