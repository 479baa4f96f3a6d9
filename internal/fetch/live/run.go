package live

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/robotsieve/robotsieve/internal/fetch/provider"
	"github.com/robotsieve/robotsieve/internal/retry"
	"github.com/robotsieve/robotsieve/internal/weburl"
)

const (
	maxRedirects = 5
	maxAttempts  = 3
	firstWait    = time.Second
	// A site that asks for a longer wait is left for the next fetch.
	longestWait = time.Minute
)

// run is one fetch.
type run struct {
	service *service
	job     provider.Job

	requestsPerOrigin float64
	originsLeft       atomic.Int64

	mu   sync.Mutex
	held []heldFile
}

// An originTask counts the files of one origin that have no outcome yet.
type originTask struct {
	rows, ownRows int64
	left          atomic.Int64
	failed        atomic.Bool
}

// An outcome is the answers along a chain of redirects. If that broke off, it says where and why.
type outcome struct {
	hops    []provider.Capture
	last    target
	failure error
}

// Fetch asks each origin for what it lacks.
func (s *service) Fetch(ctx context.Context, job provider.Job) error {
	cost, rows, err := s.count(ctx, job)
	if err != nil || cost.Origins == 0 {
		return err
	}
	job.Expect(cost.Origins)
	job.ExpectRows(rows)
	job.ExpectRequests(cost.Requests)

	r := &run{service: s, job: job, requestsPerOrigin: float64(cost.Requests) / float64(cost.Origins)}
	r.originsLeft.Store(cost.Origins)
	group, working := errgroup.WithContext(ctx)
	group.SetLimit(maxOrigins)
	group.Go(func() error { return r.startOrigins(working, group) })
	if err := group.Wait(); err != nil {
		return err
	}
	return r.confirmDead(ctx, r.held)
}

func (r *run) startOrigins(ctx context.Context, group *errgroup.Group) error {
	for req, err := range r.job.OriginRequests(ctx) {
		if err != nil {
			return err
		}
		if ctx.Err() != nil {
			return ctx.Err()
		}

		paths := r.service.lacking(r.job, req)
		if len(paths) > 0 {
			group.Go(func() error { return r.origin(ctx, req, paths) })
		} else if !req.Spared && req.Newest != provider.Never {
			r.service.knownSites.suggest(req.Origin)
		}
	}
	return nil
}

func (r *run) origin(ctx context.Context, req *provider.Request, paths []string) error {
	task := &originTask{rows: req.Rows, ownRows: req.OwnRows}
	task.left.Store(int64(len(paths)))
	for _, path := range paths {
		if err := r.file(ctx, task, target{origin: req.Origin, path: path}); err != nil {
			return err
		}
	}
	return nil
}

// file gets one file. An error is one that stops the fetch.
func (r *run) file(ctx context.Context, task *originTask, first target) error {
	got := r.follow(ctx, first)
	if got.failure != nil && ctx.Err() != nil {
		return ctx.Err()
	}
	if cause := causeOfDeath(got.failure); cause != nil {
		return r.hold(ctx, heldFile{task: task, first: first, cause: cause})
	}
	return r.record(ctx, task, first, got)
}

// record stores a file's outcome, and counts its origin if that was the last.
func (r *run) record(ctx context.Context, task *originTask, first target, got outcome) error {
	if err := r.store(ctx, task, first.String(), got); err != nil {
		return err
	}
	if task.left.Add(-1) > 0 {
		return nil
	}

	r.job.Did(1)
	r.job.ExpectRequests(int64(float64(r.originsLeft.Add(-1)) * r.requestsPerOrigin))
	if !task.failed.Load() {
		r.job.SettleRows(task.rows)
	}
	return nil
}

func (r *run) store(ctx context.Context, task *originTask, file string, got outcome) error {
	death := causeOfDeath(got.failure)
	switch {
	case got.failure == nil:
		return r.settle(ctx, answered, file, got.hops)
	case errors.Is(got.failure, errNotPublic):
		r.job.Skip(file, errNotPublic)
		return r.settle(ctx, refused, file, got.hops)
	case death != nil:
		r.job.Skip(file, death)
		return r.settle(ctx, answered, file, append(got.hops, r.service.deadCapture(got.last)))
	}

	r.job.Fail(file, got.failure)
	if !task.failed.Swap(true) {
		// Rows that only fall back on this origin were counted, or got an answer, at their own.
		r.job.FailRows(task.ownRows)
	}
	if len(got.hops) == 0 {
		return nil
	}
	return r.job.Put(ctx, &provider.Answer{Source: source, Captures: got.hops})
}

// source is where every capture is said to come from.
const source = "live"

func (r *run) settle(ctx context.Context, way, file string, hops []provider.Capture) error {
	return r.job.Put(ctx, &provider.Answer{
		Source:   source,
		Captures: hops,
		Settles:  []string{question(way, file, r.service.hour())},
	})
}

// follow asks for a file, and for what it redirects to.
// A loop or an overlong chain is what the site has to say, and the index reads it as a failure.
func (r *run) follow(ctx context.Context, next target) outcome {
	var hops []provider.Capture
	for range maxRedirects + 1 {
		got, err := r.requestWithRetries(ctx, next)
		if got != nil {
			hops = append(hops, got.Capture)
		}
		if err != nil || got.Status/100 != 3 {
			return outcome{hops: hops, last: next, failure: err}
		}

		origin, path, ok := weburl.Resolve(next.origin, next.path, got.Location)
		next = target{origin: origin, path: path}
		isNext := func(hop provider.Capture) bool { return hop.URL == next.String() }
		if !ok || slices.ContainsFunc(hops, isNext) {
			break
		}
	}
	return outcome{hops: hops}
}

// requestWithRetries makes a request until it works or is not worth another attempt. A reply may come with an error.
func (r *run) requestWithRetries(ctx context.Context, to target) (got *reply, err error) {
	var wait time.Duration
	policy := retry.Policy{
		Attempts: maxAttempts,
		Wait: func(_ int, failure *retry.Error) time.Duration {
			wait = min(4*wait, longestWait)
			wait = max(wait, firstWait, failure.After)
			return cmp.Or(r.service.settings.Backoff, wait)
		},
	}
	err = policy.Do(ctx, func() (err error) {
		got, err = r.request(ctx, to)
		switch {
		case err == nil || isPermanent(err):
			return err
		case got == nil:
			return &retry.Error{Err: err}
		case got.retryAfter > longestWait:
			return err
		}
		return &retry.Error{Err: err, After: got.retryAfter}
	})
	return got, err
}
