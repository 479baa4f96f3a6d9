package live

import (
	"cmp"
	"context"
	"errors"
	"slices"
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
	missing missing
}

// Fetch asks each origin for what it lacks.
func (s *service) Fetch(ctx context.Context, job provider.Job) error {
	cost, err := s.Estimate(ctx, job)
	if err != nil || cost.Origins == 0 {
		return err
	}
	job.Expect(cost.Origins)

	r := &run{service: s, job: job}
	group, working := errgroup.WithContext(ctx)
	group.SetLimit(maxOrigins)
	group.Go(func() error { return r.startOrigins(working, group) })
	if err := group.Wait(); err != nil {
		return err
	}
	return r.judgeMissing(ctx)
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
			group.Go(func() error { return r.origin(ctx, req.Origin, paths) })
		} else if req.Newest != provider.Never {
			r.missing.suggest(weburl.Host(req.Origin))
		}
	}
	return nil
}

func (r *run) origin(ctx context.Context, origin string, paths []string) error {
	for _, path := range paths {
		if err := r.file(ctx, target{origin: origin, path: path}); err != nil {
			return err
		}
	}
	r.job.Did(1)
	return nil
}

// file gets one file and records the outcome. An error is one that stops the fetch.
func (r *run) file(ctx context.Context, first target) error {
	file := first.String()
	hops, failure := r.follow(ctx, first)
	if ctx.Err() != nil {
		return ctx.Err()
	}

	switch {
	case failure == nil:
		return r.settle(ctx, answered, file, hops)
	case errors.Is(failure, errNotPublic):
		r.job.Skip(file, errNotPublic)
		return r.settle(ctx, refused, file, hops)
	case errors.Is(failure, errNoSuchName):
		return r.holdMissing(ctx, missingFile{file: file, hops: hops})
	}

	r.job.Fail(file, failure)
	if len(hops) == 0 {
		return nil
	}
	return r.job.Put(ctx, &provider.Answer{Source: source, Captures: hops})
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

// follow returns the answers along a chain of redirects, and why it broke off if it did.
// A loop or an overlong chain is what the site has to say, and the index reads it as a failure.
func (r *run) follow(ctx context.Context, next target) ([]provider.Capture, error) {
	var hops []provider.Capture
	for range maxRedirects + 1 {
		got, err := r.requestWithRetries(ctx, next)
		if got != nil {
			hops = append(hops, got.Capture)
		}
		if err != nil || got.Status/100 != 3 {
			return hops, err
		}

		origin, path, ok := weburl.Resolve(next.origin, next.path, got.Location)
		next = target{origin: origin, path: path}
		isNext := func(hop provider.Capture) bool { return hop.URL == next.String() }
		if !ok || slices.ContainsFunc(hops, isNext) {
			break
		}
	}
	return hops, nil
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
