package fetch

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"
	"sync/atomic"

	"github.com/robotsieve/robotsieve/internal/fetch/ask"
	"github.com/robotsieve/robotsieve/internal/humanize"
	"github.com/robotsieve/robotsieve/robotsindex"
)

// A sourceRun is one service's part of a fetch. It is the ask.Job that the service works for.
type sourceRun struct {
	source
	service ask.Service
	driver  *driver

	expected, done  atomic.Int64
	requests, bytes atomic.Int64
}

func (t *sourceRun) Wants(ctx context.Context) iter.Seq2[*ask.Want, error] {
	return func(yield func(*ask.Want, error) bool) {
		index, err := t.driver.currentIndex(ctx)
		if err != nil {
			yield(nil, err)
			return
		}
		if index != nil {
			defer index.Close()
		}

		if t.sparing {
			t.driver.plan.SparingWants(ctx, index)(yield)
		} else {
			t.driver.plan.Wants(ctx, index)(yield)
		}
	}
}

// currentIndex opens the index with all that was put so far. It is nil if there is none yet.
func (d *driver) currentIndex(ctx context.Context) (*robotsindex.Index, error) {
	if !d.DryRun {
		if err := d.commit(ctx, maxLayersMeanwhile); err != nil {
			return nil, err
		}
	}
	index, err := robotsindex.Folder{Store: d.Store, Dir: d.Index}.Open(ctx)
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

func (t *sourceRun) Asked(question string) bool { return t.driver.ledger.Asked(question) }

func (t *sourceRun) Put(ctx context.Context, answer *ask.Answer) error {
	switch {
	case t.driver.DryRun:
		return fmt.Errorf("%s gave an answer in a dry run, which stores nothing", t.name)
	case answer.Source == "" && len(answer.Captures) > 0:
		return fmt.Errorf("%s gave captures without saying where they came from", t.name)
	}
	return t.driver.ledger.Put(ctx, answer)
}

// longestText bounds the texts in a result that the corpus and the servers choose.
const longestText = 500

func (t *sourceRun) Fail(what string, err error) {
	what = humanize.Cut(what, longestText)

	d := t.driver
	d.failuresMu.Lock()
	defer d.failuresMu.Unlock()
	d.result.Failed++
	if len(d.firstFailures) < maxFailuresInError {
		d.firstFailures = append(d.firstFailures, fmt.Errorf("%s: %s: %w", t.name, what, err))
	}
	if len(d.result.Failures) < maxFailures {
		d.result.Failures = append(d.result.Failures, Failure{Source: t.name, Request: what, Error: d.word(err)})
	}
}

func (t *sourceRun) Skip(what string, why error) {
	d := t.driver
	reason := d.word(why)

	d.failuresMu.Lock()
	defer d.failuresMu.Unlock()
	if len(d.result.Skipped) >= maxReasons {
		reason = "other reasons"
	}
	i := slices.IndexFunc(d.result.Skipped, func(s Skipped) bool { return s.Source == t.name && s.Reason == reason })
	if i >= 0 {
		d.result.Skipped[i].Files++
		return
	}
	d.result.Skipped = append(d.result.Skipped, Skipped{
		Source: t.name,
		Reason: reason,
		Files:  1,
		First:  humanize.Cut(what, longestText),
	})
}

func (d *driver) word(err error) string { return humanize.Cut(err.Error(), longestText) }

func (t *sourceRun) Expect(origins int64) { t.expected.Add(origins) }
func (t *sourceRun) Did(origins int64)    { t.done.Add(origins) }

func (t *sourceRun) Spent(requests, bytes int64) {
	t.requests.Add(requests)
	t.bytes.Add(bytes)
}

func (t *sourceRun) progress() Progress {
	return Progress{
		Source:       t.name,
		Origins:      t.done.Load(),
		TotalOrigins: t.expected.Load(),
		Requests:     t.requests.Load(),
		Bytes:        t.bytes.Load(),
	}
}
