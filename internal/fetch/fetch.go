// Package fetch gets the captures that an index lacks for a corpus, from Common Crawl, the Wayback Machine and the
// sites themselves. Most programs call it through package fetchjob.
package fetch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/robotsieve/robotsieve/internal/batch"
	"github.com/robotsieve/robotsieve/internal/fetch/answerlog"
	"github.com/robotsieve/robotsieve/internal/fetch/demand"
	"github.com/robotsieve/robotsieve/robotsindex"
	"github.com/robotsieve/robotsieve/sources"
	"github.com/robotsieve/robotsieve/storage"
)

const (
	reportEvery = 250 * time.Millisecond
	syncEvery   = time.Second
	commitEvery = 5 * time.Minute

	// An index with more layers than these is compacted: while the fetch goes on, and at its end.
	maxLayersMeanwhile = 32
	maxLayersAtEnd     = 8

	// buildMemory bounds the buffers of a commit.
	buildMemory = 256 << 20
)

// Job is a fetch for a corpus whose files are found.
type Job struct {
	Options
	Index    string
	Policies demand.Policies
	Files    []sources.File
	// Sample, if set, stands for the files. In a dry run each of its origins counts Scale times, if that is over 1.
	Sample  *batch.Rows
	Scale   float64
	Layout  sources.Layout
	SkipBad bool
	// DryRun estimates the cost, and leaves the index alone.
	DryRun bool
	// Workers defaults to the number of cores.
	Workers int
	// Shard, from 0, is this process's part of the origins if Shards is not 0.
	Shard, Shards int
	Store         *storage.Store
	// Version is the tool's, for the User-Agent.
	Version string

	// OnRead, if set, is told how much more of the corpus was read. Calls may overlap.
	OnRead func(bytes, rows int64, files int)
	// OnProgress, if set, is called often once the corpus is read, but never twice at once.
	OnProgress func(Progress)
}

// A driver does one Job.
type driver struct {
	job Job
	// workDir is local, and this process's alone.
	workDir string
	answers *answerlog.Log
	plan    *demand.Plan
	bodies  bodyReader

	// deadline counts only if there is a budget.
	deadline    time.Time
	budgetEnded atomic.Bool

	failuresMu    sync.Mutex // guards the failures and the warnings
	firstFailures []error
	result        Result
}

// Run asks each service in turn for what is still lacking. However it ends, what it got is in the index or in a
// journal that the next call takes up. Once a service has been asked, a Result comes with any error.
func Run(ctx context.Context, job Job) (*Result, error) {
	if err := job.Check(); err != nil {
		return nil, err
	}
	job.Store = cmp.Or(job.Store, storage.Default)
	d := &driver{job: job, result: Result{DryRun: job.DryRun}}

	release, err := d.takeWorkDir(ctx)
	if err != nil {
		return nil, err
	}
	defer release()

	if err := d.run(ctx); err != nil {
		if len(d.result.Sources) == 0 {
			return nil, err
		}
		return &d.result, err
	}
	if !d.result.BudgetEnded && d.result.Failed == 0 {
		_ = os.RemoveAll(d.workDir) // nothing is left to take up
	}
	return &d.result, nil
}

// takeWorkDir waits for any other fetch on this machine that is the same shard of the same index.
func (d *driver) takeWorkDir(ctx context.Context) (release func(), err error) {
	if d.job.DryRun {
		d.workDir, err = os.MkdirTemp("", "robotsieve-fetch-")
		return func() { _ = os.RemoveAll(d.workDir) }, err
	}

	staging, err := d.job.Store.StagingDir(d.job.Index)
	if err != nil {
		return nil, err
	}
	d.workDir = filepath.Join(staging, fmt.Sprintf("fetch-%d-of-%d", d.job.Shard, max(d.job.Shards, 1)))
	if d.job.Sample != nil { // it leaves the work of an unfinished fetch for the whole corpus alone
		d.workDir = filepath.Join(staging, "fetch-sample")
	}
	return d.job.Store.Lock(ctx, d.workDir)
}

func (d *driver) run(ctx context.Context) error {
	runs, err := d.startServices()
	if err != nil {
		return err
	}
	if err := checkSiteFiles(d.job.Policies.Needs(), runs); err != nil {
		d.warn(d.errorText(err))
	}

	d.answers, err = answerlog.Open(ctx, d.job.Index, d.workDir, d.buildOptions())
	if err != nil {
		return err
	}
	defer d.answers.Close()
	defer d.bodies.use(nil)
	if !d.job.DryRun {
		// This takes up the journal of a fetch that was killed.
		if err := d.answers.Commit(ctx); err != nil {
			return err
		}
	}

	d.plan, err = d.makePlan(ctx, runs)
	if err != nil {
		return err
	}
	defer func() { _ = d.plan.Close() }() // it is only scratch
	d.result.describe(&d.plan.Totals)

	if d.job.DryRun {
		return d.estimate(ctx, runs)
	}
	return d.fetch(ctx, runs)
}

func (d *driver) warn(text string) {
	d.failuresMu.Lock()
	defer d.failuresMu.Unlock()
	if !slices.Contains(d.result.Warnings, text) {
		d.result.Warnings = append(d.result.Warnings, text)
	}
}

func (d *driver) buildOptions() robotsindex.BuildOptions {
	return robotsindex.BuildOptions{
		Store:   d.job.Store,
		Memory:  buildMemory,
		Workers: d.job.Workers,
		Shard:   d.job.Shard,
		Shards:  d.job.Shards,
	}
}

func (d *driver) startServices() (runs []*sourceRun, err error) {
	chosen, err := d.job.sources()
	if err != nil {
		return nil, err
	}
	for _, k := range chosen {
		dir := filepath.Join(d.workDir, k.name)
		if err := os.MkdirAll(dir, 0o777); err != nil {
			return nil, err
		}
		settings := d.job.settings(dir)
		settings.Warn = d.warn
		service, err := k.start(settings)
		if err != nil {
			return nil, err
		}
		runs = append(runs, &sourceRun{source: k, service: service, driver: d})
	}
	return runs, nil
}

func (d *driver) fetch(ctx context.Context, runs []*sourceRun) error {
	d.deadline = time.Now().Add(d.job.Budget)
	for _, r := range runs {
		if err := d.take(ctx, r); err != nil {
			return fmt.Errorf("%s: %w", r.source.name, err)
		}
		if d.budgetEnded.Load() {
			d.result.BudgetEnded = true
			break
		}
	}

	d.bodies.use(nil)

	// A run can then open the index, even if nothing was found.
	if _, err := robotsindex.AddBatch(ctx, d.job.Index, robotsindex.Batch{}, d.buildOptions()); err != nil {
		return err
	}
	if err := d.commit(ctx, maxLayersAtEnd); err != nil {
		return err
	}
	return d.checkFailures(runs)
}

// take lets one service work, and commits what it got even if it fails or is interrupted.
func (d *driver) take(ctx context.Context, r *sourceRun) error {
	start := time.Now()
	before := d.answers.Captures()

	fetchErr := d.work(ctx, r)
	commitErr := d.answers.Commit(context.WithoutCancel(ctx))

	work := Work{
		Requests: r.requests.Load(),
		Bytes:    r.bytes.Load(),
		Captures: d.answers.Captures() - before,
		Hours:    time.Since(start).Hours(),
	}
	d.result.add(SourceResult{Name: r.source.name, Origins: r.done.Load(), Work: work})
	return cmp.Or(commitErr, fetchErr, ctx.Err())
}

// work runs a service, and beside it the chores. A chore that fails stops the service.
func (d *driver) work(ctx context.Context, r *sourceRun) error {
	group, ctx := errgroup.WithContext(ctx)
	finished := make(chan struct{})
	every := func(period time.Duration, chore func() error) {
		group.Go(func() error { return repeat(period, finished, chore) })
	}

	if d.job.OnProgress != nil {
		d.job.OnProgress(r.progress())
		every(reportEvery, func() error {
			d.job.OnProgress(r.progress())
			return nil
		})
	}
	every(syncEvery, d.answers.Sync)
	every(commitEvery, func() error { return d.answers.Commit(ctx) })

	group.Go(func() error {
		defer close(finished)
		return r.fetch(ctx)
	})
	return group.Wait()
}

func repeat(period time.Duration, finished <-chan struct{}, chore func() error) error {
	ticker := time.NewTicker(period)
	defer ticker.Stop()
	for {
		select {
		case <-finished:
			return nil
		case <-ticker.C:
			if err := chore(); err != nil {
				return err
			}
		}
	}
}

// commit also compacts an index that has too many layers. A shard never does, since others may be reading them.
func (d *driver) commit(ctx context.Context, maxLayers int) error {
	err := d.answers.Commit(ctx)
	if err != nil || d.job.Shards > 1 {
		return err
	}

	index, err := robotsindex.Folder{Store: d.job.Store, Dir: d.job.Index}.Open(ctx)
	if errors.Is(err, robotsindex.ErrNoIndex) {
		return nil
	}
	if err != nil {
		return err
	}
	layers := index.Info().Layers
	err = index.Close()
	if err != nil || layers <= maxLayers {
		return err
	}

	_, err = robotsindex.Compact(ctx, d.job.Index, d.buildOptions())
	return err
}
