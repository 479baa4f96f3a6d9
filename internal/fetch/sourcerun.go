package fetch

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"
	"sync/atomic"
	"time"

	"github.com/robotsieve/robotsieve/internal/fetch/provider"
	"github.com/robotsieve/robotsieve/internal/humanize"
	"github.com/robotsieve/robotsieve/robotsindex"
)

// A sourceRun is one service's part of a fetch. It is the provider.Job that the service works for.
type sourceRun struct {
	source  source
	service provider.Service
	driver  *driver
	// twinsOnly is set for the second round of a sparing source.
	twinsOnly bool

	expected, done  atomic.Int64
	requests, bytes atomic.Int64

	expectedRows, settledRows, failedRows atomic.Int64
	// countsFailedRows is whether the service has said which rows its failures cost.
	countsFailedRows atomic.Bool
	// expectedRequests includes those that are made.
	expectedRequests atomic.Int64
	crawl            atomic.Pointer[string]
	// putError is kept, so that the end of the budget does not hide it.
	putError atomic.Pointer[error]
	failed   atomic.Bool
}

// fetch lets the service work to its end, or to the end of the budget.
func (r *sourceRun) fetch(ctx context.Context) error {
	d := r.driver
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	if d.job.Budget > 0 {
		// A deadline on ctx would make a rate limiter fail its waits early, which a service would take for failures.
		timer := time.AfterFunc(time.Until(d.deadline), func() {
			d.budgetEnded.Store(true)
			cancel()
		})
		defer timer.Stop()
	}

	err := r.service.Fetch(ctx, r)
	if err == nil && ctx.Err() == nil && r.source.sparing && len(d.job.Policies.Needs().Twins) > 0 {
		r.twinsOnly = true
		err = r.service.Fetch(ctx, r)
	}
	if lost := r.putError.Load(); lost != nil {
		return *lost
	}
	if d.budgetEnded.Load() {
		return nil
	}
	return err
}

func (r *sourceRun) OriginRequests(ctx context.Context) iter.Seq2[*provider.Request, error] {
	return func(yield func(*provider.Request, error) bool) {
		index, err := r.driver.currentIndex(ctx)
		if err != nil {
			yield(nil, err)
			return
		}
		if index != nil {
			defer index.Close()
		}

		plan := r.driver.plan
		switch {
		case !r.source.sparing:
			plan.OriginRequests(ctx, index)(yield)
		case r.twinsOnly:
			plan.TwinRequests(ctx, index, time.Now().Unix())(yield)
		default:
			plan.OwnRequests(ctx, index)(yield)
		}
	}
}

// currentIndex opens the index with all that was put so far. It is nil if there is none yet.
func (d *driver) currentIndex(ctx context.Context) (*robotsindex.Index, error) {
	if !d.job.DryRun {
		if err := d.commit(ctx, maxLayersMeanwhile); err != nil {
			return nil, err
		}
	}

	// Bodies are read after the requests have all been listed, so they have an index of their own.
	forBodies, err := d.openIndex(ctx)
	if err != nil {
		return nil, err
	}
	d.bodies.use(forBodies)
	return d.openIndex(ctx)
}

func (d *driver) openIndex(ctx context.Context) (*robotsindex.Index, error) {
	index, err := robotsindex.Folder{Store: d.job.Store, Dir: d.job.Index}.Open(ctx)
	if errors.Is(err, robotsindex.ErrNoIndex) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}

	if err := index.Fetch(); err != nil {
		return nil, errors.Join(err, index.Close())
	}
	return index, nil
}

func (r *sourceRun) Asked(question string) bool { return r.driver.answers.Asked(question) }

func (r *sourceRun) MayHaveAsked(origin string) bool { return r.driver.answers.MayHaveAsked(origin) }

func (r *sourceRun) Body(digest string) ([]byte, bool) { return r.driver.bodies.read(digest) }

func (r *sourceRun) Put(ctx context.Context, answer *provider.Answer) error {
	switch {
	case r.driver.job.DryRun:
		return fmt.Errorf("%s gave an answer in a dry run, which stores nothing", r.source.name)
	case answer.Source == "" && len(answer.Captures) > 0:
		return fmt.Errorf("%s gave captures without saying where they came from", r.source.name)
	}

	err := r.driver.answers.Put(context.WithoutCancel(ctx), answer)
	if err != nil {
		r.putError.CompareAndSwap(nil, &err)
	}
	return err
}

// longestText bounds the texts in a result that the corpus and the servers choose.
const longestText = 500

func (r *sourceRun) Fail(what string, err error) {
	d := r.driver
	if d.budgetEnded.Load() { // the request was cut short
		return
	}
	r.failed.Store(true)
	what = humanize.Cut(what, longestText)

	d.failuresMu.Lock()
	defer d.failuresMu.Unlock()
	d.result.Failed++
	if len(d.firstFailures) < maxFailuresInError {
		d.firstFailures = append(d.firstFailures, fmt.Errorf("%s: %s: %w", r.source.name, what, err))
	}
	if len(d.result.Failures) < maxFailures {
		failure := Failure{Source: r.source.name, Request: what, Error: d.errorText(err)}
		d.result.Failures = append(d.result.Failures, failure)
	}
}

func (r *sourceRun) Skip(what string, why error) {
	d := r.driver
	reason := d.errorText(why)

	d.failuresMu.Lock()
	defer d.failuresMu.Unlock()
	if len(d.result.Skipped) >= maxReasons {
		reason = "other reasons"
	}
	isSame := func(s Skipped) bool { return s.Source == r.source.name && s.Reason == reason }
	i := slices.IndexFunc(d.result.Skipped, isSame)
	if i >= 0 {
		d.result.Skipped[i].Files++
		return
	}
	d.result.Skipped = append(d.result.Skipped, Skipped{
		Source: r.source.name,
		Reason: reason,
		Files:  1,
		First:  humanize.Cut(what, longestText),
	})
}

func (d *driver) errorText(err error) string { return humanize.Cut(err.Error(), longestText) }

func (r *sourceRun) Expect(origins int64) { r.expected.Add(origins) }
func (r *sourceRun) Did(origins int64)    { r.done.Add(origins) }

func (r *sourceRun) ExpectRows(rows int64) { r.expectedRows.Add(rows) }
func (r *sourceRun) SettleRows(rows int64) { r.settledRows.Add(rows) }
func (r *sourceRun) WorkOn(crawl string)   { r.crawl.Store(&crawl) }

func (r *sourceRun) ExpectRequests(left int64) { r.expectedRequests.Store(r.requests.Load() + left) }

func (r *sourceRun) FailRows(rows int64) {
	r.countsFailedRows.Store(true)
	if !r.driver.budgetEnded.Load() {
		r.failedRows.Add(rows)
	}
}

func (r *sourceRun) Spent(requests, bytes int64) {
	r.requests.Add(requests)
	r.bytes.Add(bytes)
}

func (r *sourceRun) progress() Progress {
	now := Progress{
		Source:        r.source.name,
		Origins:       r.done.Load(),
		TotalOrigins:  r.expected.Load(),
		Rows:          r.settledRows.Load(),
		TotalRows:     r.expectedRows.Load(),
		Requests:      r.requests.Load(),
		TotalRequests: r.expectedRequests.Load(),
		Bytes:         r.bytes.Load(),
	}
	if crawl := r.crawl.Load(); crawl != nil {
		now.Crawl = *crawl
	}
	if r.driver.job.Budget > 0 {
		now.BudgetLeft = max(time.Until(r.driver.deadline), time.Second)
	}
	return now
}
