// Package fetch gets the captures that an index lacks for a corpus, from Common Crawl, the Wayback Machine and the
// sites themselves. Most programs call it through pipeline.Fetch.
package fetch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/robotsieve/robotsieve/internal/fetch/answerlog"
	"github.com/robotsieve/robotsieve/internal/fetch/demand"
	"github.com/robotsieve/robotsieve/policy"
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
	Index   string
	Policy  *policy.Policy
	Files   []sources.File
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

	failuresMu    sync.Mutex // guards the failures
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
	_ = os.RemoveAll(d.workDir) // nothing is left to take up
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
	return d.job.Store.Lock(ctx, d.workDir)
}

func (d *driver) run(ctx context.Context) error {
	runs, err := d.startServices()
	if err != nil {
		return err
	}
	if err := checkSiteFiles(d.job.Policy.Needs(), runs); err != nil {
		d.result.Warnings = append(d.result.Warnings, d.errorText(err))
	}

	d.answers, err = answerlog.Open(ctx, d.job.Index, d.workDir, d.buildOptions())
	if err != nil {
		return err
	}
	defer d.answers.Close()
	if !d.job.DryRun {
		// This takes up the journal of a fetch that was killed.
		if err := d.answers.Commit(ctx); err != nil {
			return err
		}
	}

	if err := d.readCorpus(ctx, runs); err != nil {
		return err
	}
	defer func() { _ = d.plan.Close() }() // it is only scratch
	d.result.describe(&d.plan.Totals)

	if d.job.DryRun {
		return d.estimate(ctx, runs)
	}
	return d.fetch(ctx, runs)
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
		service, err := k.start(d.job.settings(dir))
		if err != nil {
			return nil, err
		}
		runs = append(runs, &sourceRun{source: k, service: service, driver: d})
	}
	return runs, nil
}

// readCorpus makes the plan, which serves all the services.
func (d *driver) readCorpus(ctx context.Context, runs []*sourceRun) (err error) {
	var cuts []int64
	for _, r := range runs {
		own, err := r.service.Cuts(ctx)
		if err != nil {
			return fmt.Errorf("%s: %w", r.source.name, err)
		}
		cuts = append(cuts, own...)
	}

	scratch := filepath.Join(d.workDir, "plan")
	_ = os.RemoveAll(scratch) // of a fetch that was killed
	if err := os.MkdirAll(scratch, 0o777); err != nil {
		return err
	}
	d.plan, err = demand.Read(ctx, demand.Options{
		Store:    d.job.Store,
		Files:    d.job.Files,
		Request:  sources.Request{Layout: d.job.Layout, NeedsTime: d.job.Policy.NeedsTime()},
		SkipBad:  d.job.SkipBad,
		Workers:  d.job.Workers,
		Progress: d.job.OnRead,
		Policy:   d.job.Policy,
		Cuts:     cuts,
		Top:      d.job.Top,
		Shard:    d.job.Shard,
		Shards:   d.job.Shards,
		Scratch:  scratch,
	})
	return err
}

// estimate costs each service as if those before it found nothing.
func (d *driver) estimate(ctx context.Context, runs []*sourceRun) error {
	for _, r := range runs {
		cost, err := r.service.Estimate(ctx, r)
		if err != nil {
			return fmt.Errorf("%s: %w", r.source.name, err)
		}
		work := Work{
			Requests: cost.Requests,
			Bytes:    cost.Bytes,
			Captures: cost.Captures,
			Hours:    cost.Time.Hours(),
		}
		d.result.add(SourceResult{Name: r.source.name, Origins: cost.Origins, Work: work})
	}
	return nil
}

func (d *driver) fetch(ctx context.Context, runs []*sourceRun) error {
	for _, r := range runs {
		if err := d.take(ctx, r); err != nil {
			return fmt.Errorf("%s: %w", r.source.name, err)
		}
	}

	// A run can then open the index, even if nothing was found.
	if _, err := robotsindex.AddBatch(ctx, d.job.Index, robotsindex.Batch{}, d.buildOptions()); err != nil {
		return err
	}
	if err := d.commit(ctx, maxLayersAtEnd); err != nil {
		return err
	}
	return incomplete(d.firstFailures, d.result.Failed)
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
		return r.service.Fetch(ctx, r)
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
