// Package asktest is an ask.Job held in memory, for the tests of services.
package asktest

import (
	"context"
	"fmt"
	"iter"
	"slices"
	"sync"

	"github.com/robotsieve/robotsieve/internal/fetch/ask"
)

// Job records what a service does. Use the same one for a second fetch, and it remembers what was settled.
// Read its fields only while no fetch runs.
type Job struct {
	// Wanted is what Wants yields.
	Wanted []*ask.Want
	// Regrade, if set, may change a copy of each want in the light of the captures so far.
	Regrade func(want *ask.Want, captures []ask.Capture)
	// BeforePut, if set, can refuse an answer, as a kill or a full disk would.
	BeforePut func(answer *ask.Answer) error

	Answers         []ask.Answer
	Failures        []error
	Skips           []error
	Expected, Done  int64
	Requests, Bytes int64

	mu      sync.Mutex
	settled map[string]bool
}

// New returns a job that wants these origins.
func New(wants ...*ask.Want) *Job { return &Job{Wanted: wants} }

// Want returns an origin without any evidence, with a span of one row at each of the times.
func Want(origin string, times ...int64) *ask.Want {
	want := &ask.Want{Origin: origin, Rows: int64(len(times)), Newest: ask.Never}
	for _, at := range times {
		want.Spans = append(want.Spans, ask.Span{Rows: 1, First: at, Last: at, InEffect: ask.Never})
	}
	return want
}

// Wants yields a copy of each of Wanted.
func (j *Job) Wants(context.Context) iter.Seq2[*ask.Want, error] {
	return func(yield func(*ask.Want, error) bool) {
		captures := j.Captures()
		for _, wanted := range j.Wanted {
			want := *wanted
			want.Spans = slices.Clone(want.Spans)
			if j.Regrade != nil {
				j.Regrade(&want, captures)
			}
			if !yield(&want, nil) {
				return
			}
		}
	}
}

// Asked reports whether an answer settled the question.
func (j *Job) Asked(question string) bool {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.settled[question]
}

// Put keeps a copy of the answer.
func (j *Job) Put(_ context.Context, answer *ask.Answer) error {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.BeforePut != nil {
		err := j.BeforePut(answer)
		if err != nil {
			return err
		}
	}

	kept := *answer
	kept.Settles = slices.Clone(answer.Settles)
	kept.Captures = slices.Clone(answer.Captures)
	for i := range kept.Captures {
		kept.Captures[i].Body = slices.Clone(kept.Captures[i].Body)
	}
	j.Answers = append(j.Answers, kept)

	if j.settled == nil {
		j.settled = map[string]bool{}
	}
	for _, question := range answer.Settles {
		j.settled[question] = true
	}
	return nil
}

// Captures returns the captures of all answers, in the order in which they were put.
func (j *Job) Captures() []ask.Capture {
	j.mu.Lock()
	defer j.mu.Unlock()
	var captures []ask.Capture
	for _, answer := range j.Answers {
		captures = append(captures, answer.Captures...)
	}
	return captures
}

// Skip adds to Skips.
func (j *Job) Skip(what string, why error) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.Skips = append(j.Skips, fmt.Errorf("%s: %w", what, why))
}

// Fail adds to Failures.
func (j *Job) Fail(what string, err error) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.Failures = append(j.Failures, fmt.Errorf("%s: %w", what, err))
}

// Expect adds to Expected.
func (j *Job) Expect(origins int64) { j.add(&j.Expected, origins) }

// Did adds to Done.
func (j *Job) Did(origins int64) { j.add(&j.Done, origins) }

// Spent adds to Requests and Bytes.
func (j *Job) Spent(requests, bytes int64) {
	j.add(&j.Requests, requests)
	j.add(&j.Bytes, bytes)
}

func (j *Job) add(counter *int64, n int64) {
	j.mu.Lock()
	defer j.mu.Unlock()
	*counter += n
}
