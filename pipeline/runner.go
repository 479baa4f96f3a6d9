package pipeline

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/semaphore"

	"github.com/robotsieve/robotsieve/internal/allowance"
	"github.com/robotsieve/robotsieve/internal/counts"
	"github.com/robotsieve/robotsieve/internal/errs"
	"github.com/robotsieve/robotsieve/internal/humanize"
	"github.com/robotsieve/robotsieve/internal/meter"
	"github.com/robotsieve/robotsieve/internal/ordered"
	"github.com/robotsieve/robotsieve/internal/origincache"
	"github.com/robotsieve/robotsieve/internal/rundir"
	"github.com/robotsieve/robotsieve/robotsindex"
	"github.com/robotsieve/robotsieve/sources"
	"github.com/robotsieve/robotsieve/storage"
)

// A runner filters the inputs of one process.
type runner struct {
	job     *Job
	plan    *plan
	listed  rundir.Listing
	decider *origincache.Decider
	idle    chan *sources.Pages // one for each worker
	budget  *ordered.Budget
	meter   *meter.Meter
	totals  *totals
	changes *changeLog // nil unless the job is an update

	isTrial   bool        // nothing is stored
	published atomic.Bool // some output may have been committed
	resumed   int
}

const (
	// These are the memory of the batches under way, for each worker and for two
	// more that wait. A remote file needs more, to have many requests out at once.
	localBudget, remoteBudget = 16 << 20, 48 << 20
	// Files below smallFile spend much of their time waiting, so smallShare of them count as one.
	smallFile  = 16 << 20
	smallShare = 16
)

func newRunner(p *plan, listed rundir.Listing) *runner {
	r := &runner{
		job:     &p.job,
		plan:    p,
		listed:  listed,
		decider: origincache.New(p.policy, p.index),
		idle:    make(chan *sources.Pages, p.job.Workers),
		meter:   meterFor(p.job.OnProgress),
		totals:  cmp.Or(p.finished, newTotals(&p.record)),
		changes: newChangeLog(p.out, &p.record),
	}
	for range p.job.Workers {
		r.idle <- &sources.Pages{}
	}
	r.decider.SetMemory(allowance.ForOrigins(p.job.Workers, p.job.ExtraMemory))
	return r
}

func (r *runner) newCounter(scratch string) *counts.Counter {
	counter := counts.NewCounter(r.job.Store, scratch)
	counter.Sharers = r.job.Workers
	if r.resumed == 0 && r.job.Shards == 0 {
		counter.Run = &r.totals.sums
	}
	return counter
}

func (r *runner) runAll(ctx context.Context) error {
	todo, err := r.resume(ctx, r.plan.mine())
	if err != nil {
		return err
	}
	failures, err := r.runFiles(ctx, todo)
	// The report can use the memory of the batches, of the origins, and of their counts, which may take half as much.
	r.totals.memory = r.decider.MemoryUsed() / 2 * 3
	r.decider = nil
	r.idle = nil
	if err != nil || len(failures) == 0 {
		return err
	}
	const outcome = "%d of %s failed, so there is no manifest: once they are mended, the same command finishes the run"
	last := fmt.Errorf(outcome, len(failures), humanize.Count(len(todo)+r.resumed, "file"))
	return errors.Join(append(failures, last)...)
}

// runFiles returns the errors of single inputs apart from one that stopped them all.
func (r *runner) runFiles(ctx context.Context, todo []int) ([]error, error) {
	open, memory := r.limits(todo)
	r.budget = ordered.NewBudget(r.job.Workers+2, memory)
	// While some files wait for their outputs to be safely stored, the next ones keep the cores busy.
	reading := semaphore.NewWeighted(open * smallShare)
	unfinished := semaphore.NewWeighted(2 * open * smallShare)

	failures := make([]error, len(r.plan.files))
	group, inner := errgroup.WithContext(ctx)
	for _, i := range todo {
		weight := int64(smallShare)
		if r.plan.files[i].Size < smallFile {
			weight = 1
		}
		if err := unfinished.Acquire(inner, weight); err != nil {
			break
		}
		if err := reading.Acquire(inner, weight); err != nil {
			break
		}
		group.Go(func() error {
			defer unfinished.Release(weight)
			doneReading := sync.OnceFunc(func() { reading.Release(weight) })
			defer doneReading()

			err := r.runFile(inner, i, doneReading)
			if err == nil || inner.Err() != nil || stopsTheRun(err) {
				return err
			}
			failures[i] = errs.InFile(r.plan.files[i].Name, err)
			if r.isTrial {
				return failures[i]
			}
			r.markFailed(inner, i, err)
			return nil
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	return slices.DeleteFunc(failures, func(err error) bool { return err == nil }), nil
}

// limits returns how many large files are read at once, and the memory of a worker's batches.
func (r *runner) limits(todo []int) (open, memory int64) {
	inputsWait := len(todo) > 0 && storage.TraitsOf(r.plan.files[todo[0]].Name).Remote
	if inputsWait || storage.TraitsOf(r.job.Out).Remote {
		return int64(2*r.job.Workers + 2), remoteBudget
	}
	return int64(r.job.Workers), localBudget
}

// stopsTheRun reports whether an error that one input met would meet the others too.
func stopsTheRun(err error) bool {
	return errors.Is(err, robotsindex.ErrDamaged) || errors.Is(err, errTooManyGroups) ||
		errors.Is(err, storage.ErrLockLost)
}

// markFailed may fail itself: without the mark, a mended input merely counts as another job.
func (r *runner) markFailed(ctx context.Context, i int, cause error) {
	mark := rundir.FailedPath(&r.plan.record.Inputs[i])
	_ = r.plan.out.Write(ctx, mark, []byte(cause.Error()+"\n"))
}

// resume adds up the inputs that are finished, and returns the others.
func (r *runner) resume(ctx context.Context, mine []int) (todo []int, err error) {
	if err := r.totals.load(ctx, r.plan.out, r.listed, mine); err != nil {
		return nil, err
	}
	var bytes int64
	for _, i := range mine {
		if r.totals.done[i] {
			r.resumed++
			continue
		}
		todo = append(todo, i)
		bytes += max(r.plan.files[i].Size, 0)
	}
	r.meter.Start(len(todo), bytes)
	return todo, r.plan.checkRejected(r.totals.counts.Rejected)
}
