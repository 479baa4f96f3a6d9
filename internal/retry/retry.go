// Package retry is the one loop that repeats a request after a transient failure. Each client says which of its
// failures are transient, by returning an *Error, and how long to wait, in a Policy.
package retry

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"strconv"
	"time"

	"golang.org/x/time/rate"
)

// Error marks a failure as transient. Any other error ends the attempts.
type Error struct {
	Err error
	// After is the wait that the server asked for, or 0.
	After time.Duration
	// Attempts, if set, replaces the Policy's. Such failures are counted apart from the others.
	Attempts int
	// Reason, if set, tells the user what a long wait is for.
	Reason string
}

func (e *Error) Error() string { return e.Err.Error() }
func (e *Error) Unwrap() error { return e.Err }

// IsTransient reports whether err is marked as worth another attempt.
func IsTransient(err error) bool {
	_, ok := errors.AsType[*Error](err)
	return ok
}

// Final removes the mark, so that an outer loop does not repeat the attempts.
func Final(err error) error {
	if transient, ok := errors.AsType[*Error](err); ok {
		return transient.Err
	}
	return err
}

// A Policy says how often to try, and how long to wait in between.
type Policy struct {
	// Attempts includes the first.
	Attempts int
	// Wait returns the wait after the nth failure, counted from 1.
	Wait func(n int, failure *Error) time.Duration
}

// Do calls attempt until it succeeds, fails for good or has used up its attempts. The last error comes back unmarked.
func (p Policy) Do(ctx context.Context, attempt func() error) error {
	var failures Failures
	for {
		err := attempt()
		if err == nil {
			return nil
		}
		if err := failures.BackOff(ctx, p, err); err != nil {
			return err
		}
	}
}

// Failures counts the failed attempts at one request. It is for a caller whose attempts span several calls, such as
// a reader that reconnects. The zero value has counted none.
type Failures struct{ ordinary, withOwnLimit int }

// BackOff counts err, which is not nil, and waits. It returns nil if another attempt is due, or else the final error.
func (f *Failures) BackOff(ctx context.Context, p Policy, err error) error {
	if ctx.Err() != nil {
		return ctx.Err()
	}
	failure, ok := errors.AsType[*Error](err)
	if !ok {
		return err
	}

	count := &f.ordinary
	if failure.Attempts > 0 {
		count = &f.withOwnLimit
	}
	*count++
	if *count >= cmp.Or(failure.Attempts, p.Attempts) {
		return failure.Err
	}
	return Sleep(ctx, p.Wait(*count, failure))
}

// Sleep waits, unless ctx ends first.
func Sleep(ctx context.Context, wait time.Duration) error {
	select {
	case <-time.After(wait):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// Pace waits until limiter allows a request. Unlike the limiter's own Wait, it does not fail ahead of ctx's
// deadline, so an error always means that ctx has ended.
func Pace(ctx context.Context, limiter *rate.Limiter) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	reservation := limiter.Reserve()
	err := Sleep(ctx, reservation.Delay())
	if err != nil {
		reservation.Cancel()
	}
	return err
}

// ParseAfter reads a Retry-After header, which holds seconds or a date. A date before now gives 0.
func ParseAfter(value string, now time.Time) (wait time.Duration, ok bool) {
	seconds, err := strconv.ParseUint(value, 10, 32)
	if err == nil || errors.Is(err, strconv.ErrRange) {
		return time.Duration(seconds) * time.Second, true
	}
	date, err := http.ParseTime(value)
	if err != nil {
		return 0, false
	}
	return max(date.Sub(now), 0), true
}
