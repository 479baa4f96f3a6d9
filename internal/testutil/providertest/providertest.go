// Package providertest is an provider.Job held in memory, for the tests of services.
package providertest

import (
	"context"
	"fmt"
	"iter"
	"net/http"
	"slices"
	"sync"

	"github.com/robotsieve/robotsieve/internal/fetch/provider"
)

// Job records what a service does. Use the same one for a second fetch, and it remembers what was settled.
// Read its fields only while no fetch runs.
type Job struct {
	// Wanted is what OriginRequests yields.
	Wanted []*provider.Request
	// Regrade, if set, may change a copy of each want in the light of the captures so far.
	Regrade func(req *provider.Request, captures []provider.Capture)
	// BeforePut, if set, can refuse an answer, as a kill or a full disk would.
	BeforePut func(answer *provider.Answer) error

	Answers         []provider.Answer
	Failures        []error
	Skips           []error
	Expected, Done  int64
	Requests, Bytes int64

	ExpectedRows, SettledRows, FailedRows int64
	// RequestsLeft and Crawls hold what ExpectRequests and WorkOn were told, in order.
	RequestsLeft []int64
	Crawls       []string

	mu      sync.Mutex
	settled map[string]bool
}

// New returns a job that wants these origins.
func New(wants ...*provider.Request) *Job { return &Job{Wanted: wants} }

// Request returns an origin without any evidence, with a span of one row at each of the times.
func Request(origin string, times ...int64) *provider.Request {
	req := &provider.Request{Origin: origin, Rows: int64(len(times)), Newest: provider.Never}
	req.OwnRows = req.Rows
	for _, at := range times {
		req.Spans = append(req.Spans, provider.Span{Rows: 1, First: at, Last: at, InEffect: provider.Never})
	}
	return req
}

// OriginRequests yields a copy of each of Wanted.
func (j *Job) OriginRequests(context.Context) iter.Seq2[*provider.Request, error] {
	return func(yield func(*provider.Request, error) bool) {
		captures := j.Captures()
		for _, wanted := range j.Wanted {
			req := *wanted
			req.Spans = slices.Clone(req.Spans)
			if j.Regrade != nil {
				j.Regrade(&req, captures)
			}
			if req.OwnRows > 0 && req.OwnSpans == nil {
				req.OwnSpans = req.Spans
			}
			if !yield(&req, nil) {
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

// MayHaveAsked leaves every question to Asked.
func (*Job) MayHaveAsked(string) bool { return true }

// Body searches the captures that were put.
func (j *Job) Body(digest string) (body []byte, found bool) {
	for _, c := range j.Captures() {
		if c.Status == http.StatusOK && !c.Partial && !c.Revisit && c.Digest == digest {
			return slices.Clone(c.Body), true
		}
	}
	return nil, false
}

// Put keeps a copy of the answer.
func (j *Job) Put(_ context.Context, answer *provider.Answer) error {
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
func (j *Job) Captures() []provider.Capture {
	j.mu.Lock()
	defer j.mu.Unlock()
	var captures []provider.Capture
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

// ExpectRows adds to ExpectedRows.
func (j *Job) ExpectRows(rows int64) { j.add(&j.ExpectedRows, rows) }

// SettleRows adds to SettledRows.
func (j *Job) SettleRows(rows int64) { j.add(&j.SettledRows, rows) }

// FailRows adds to FailedRows.
func (j *Job) FailRows(rows int64) { j.add(&j.FailedRows, rows) }

// ExpectRequests adds to RequestsLeft.
func (j *Job) ExpectRequests(left int64) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.RequestsLeft = append(j.RequestsLeft, left)
}

// WorkOn adds to Crawls.
func (j *Job) WorkOn(crawl string) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.Crawls = append(j.Crawls, crawl)
}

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
