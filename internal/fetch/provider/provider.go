// Package provider is the contract between a fetch and the services that it asks for captures.
// All times are in seconds since 1970.
package provider

import (
	"context"
	"iter"
	"math"
	"time"
)

// A Service is one place that has captures, such as Common Crawl.
type Service interface {
	// Cuts returns the times, ascending, at which an origin's rows must be parted into spans.
	Cuts(ctx context.Context) ([]int64, error)
	// Estimate says what Fetch would cost, and asks for no capture.
	Estimate(ctx context.Context, job Job) (Cost, error)
	// Fetch gets what is lacking. A question that fails goes to Job.Fail, and the others go on.
	// An error stops the whole fetch, as when the service has blocked this client.
	// When the budget is spent ctx is cancelled. Fetch then Puts the answers that it holds, and returns ctx's error.
	// It may be called again, for the twins that the policy turned out to need.
	Fetch(ctx context.Context, job Job) error
}

// Job is what a service works for. Its methods are safe for concurrent use.
type Job interface {
	// OriginRequests first commits what was Put. It then yields this shard's origins, those with the most
	// rows first, each with the evidence that the index has by then. The caller may keep them.
	OriginRequests(ctx context.Context) iter.Seq2[*Request, error]
	// Asked reports whether some Answer, in this fetch or an earlier one, settled the question.
	Asked(question string) bool
	// MayHaveAsked is a quick test, which is false only if no question about the origin was settled.
	MayHaveAsked(origin string) bool
	// Body returns the file with this WARC payload digest, if the index had it at the last call of OriginRequests.
	Body(digest string) (body []byte, found bool)
	// Put stores an answer, whole or not at all. It outlasts a kill within a few seconds, and works after ctx ends.
	Put(ctx context.Context, answer *Answer) error
	// Fail notes a request that got no usable answer. It is to be asked again by the next fetch.
	Fail(what string, err error)
	// FailRows adds to the rows that failed requests have left unsettled, which --max-failed bounds.
	// A service that calls Fail and never this, not even with 0, fails the fetch.
	FailRows(rows int64)
	// Skip notes a question that is given up without evidence, which is no failure. They are counted by why's text.
	Skip(what string, why error)

	// Expect adds to the origins that there are to do, and Did to those that are done.
	Expect(origins int64)
	Did(origins int64)
	// ExpectRows adds to the rows that there are to settle, and SettleRows to those for which nothing is left to ask.
	ExpectRows(rows int64)
	SettleRows(rows int64)
	// ExpectRequests sets how many requests the service expects to make from now to its end.
	ExpectRequests(left int64)
	// WorkOn names the crawl that is being asked.
	WorkOn(crawl string)
	// Spent counts requests, and the bytes of their answers.
	Spent(requests, bytes int64)
}

// Never stands for the time of a capture that does not exist.
const Never = math.MinInt64

// Request is an origin that the corpus has rows of, or a twin that the policy would fall back on.
type Request struct {
	Origin string // in its normal form, such as https://example.com
	// Rows are all that it may decide. OwnRows leaves out those that only fall back on it, so it is 0 for a mere twin.
	Rows, OwnRows int64
	// Twins are the origins that its own rows fall back on, in the order in which the policy tries them.
	Twins []string
	// Spans are in order of time. Rows without a time are in none, nor are those before the policy's horizon.
	Spans []Span
	// OwnSpans are like Spans, but hold only the rows of OwnRows.
	OwnSpans []Span
	// Newest is the time of the origin's newest capture that is no failure, or Never.
	Newest int64
	// Spared says that this twin's robots.txt is not wanted. Spans and Newest, which are of that file, are then unset.
	Spared bool
	// SiteFiles are the other files that are wanted of it, since the policy acts on them.
	SiteFiles []File
}

// File is one file of a wanted origin, with the evidence that the index has of it.
type File struct {
	Path   string
	Spans  []Span
	Newest int64
	// Parses, if set, tells the file from a body that makes the capture a failure.
	Parses func(body []byte) bool
}

// Files returns all that is wanted of the origin, its robots.txt first.
func (r *Request) Files() []File {
	if r.Spared {
		return r.SiteFiles
	}
	robots := File{Path: "/robots.txt", Spans: r.Spans, Newest: r.Newest}
	return append([]File{robots}, r.SiteFiles...)
}

// Span is the rows of an origin that lie between two cuts.
type Span struct {
	Rows        int64
	First, Last int64
	// InEffect is the time of the capture in effect at First, or Never.
	InEffect int64
	// Grade is the worst evidence that any of the rows may have.
	Grade Grade
}

// Grade says how good the evidence for a row is. A larger one is better.
type Grade int

// The grades.
const (
	None      Grade = iota // no capture is in effect
	Stale                  // it is over 90 days older than the row, and no later one confirms it
	Contested              // it is not fresh, and the next one says something else
	Good                   // it is none of those, nor fresh
	Fresh                  // it is at most 24 hours older than the row
)

// Answer is some captures, together with the questions that need not be asked again once they are stored.
type Answer struct {
	// Source says where the captures came from, such as the address of a WARC file.
	Source   string
	Captures []Capture
	// Settles may name questions whose answer was that there is nothing. Each starts with the service's name.
	Settles []string
}

// Capture is one fetch of an address, as the site answered it. It is never a failure of ours or of an archive's.
type Capture struct {
	URL      string
	Time     int64
	Status   int // 0 where the site gave no answer
	Location string
	Body     []byte
	// Partial marks a body that is not the whole file, which makes the capture a failure.
	Partial bool
	// Digest is WARC's payload digest. A Revisit takes its body from a capture with the same.
	Digest  string
	Revisit bool
	// Place is the capture's offset in the source, where it has one.
	Place int64
}

// Cost is an estimate of a fetch.
type Cost struct {
	Origins, Requests, Bytes, Captures int64
	Time                               time.Duration
	// Alternatives are cheaper plans for the same job.
	Alternatives []Alternative
}

// Alternative is another plan than the one that was asked for.
type Alternative struct {
	// Name is a few words, such as "the newest crawl alone".
	Name string
	// Flags choose the plan, such as "--budget 1h".
	Flags string
	// Share, from 0 to 1, is how many of the wanted rows it would cover.
	Share float64
	Cost  Cost
}
