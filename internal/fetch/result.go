package fetch

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/robotsieve/robotsieve/internal/fetch/demand"
	"github.com/robotsieve/robotsieve/internal/humanize"
)

// Result is what a fetch did, or for a dry run what it would do.
type Result struct {
	DryRun bool `json:"dry_run"`
	// Rows and Origins are those of the whole corpus, whatever Top and Shard are.
	Rows    int64 `json:"rows"`
	Origins int64 `json:"origins"`
	// URLs counts the rows' valid URLs, of which Largest gives the shares.
	URLs    int64   `json:"urls"`
	Largest []Share `json:"largest"`
	// NotNeeded counts the URLs for which nothing is asked, since they are older than the policy's horizon.
	NotNeeded int64 `json:"not_needed"`

	// Work is the sum over Sources.
	Work
	Sources []SourceResult `json:"sources"`
	// BudgetEnded says that the budget stopped the fetch, or in a dry run that it would.
	BudgetEnded bool `json:"budget_ended"`
	// Alternatives are the cheaper plans of a dry run.
	Alternatives []Alternative `json:"alternatives,omitempty"`

	// Failed counts the requests that got no usable answer, and Failures names the first of them.
	Failed   int64     `json:"failed"`
	Failures []Failure `json:"failures,omitempty"`
	// FailedRows counts the rows that those requests were for.
	FailedRows int64 `json:"failed_rows"`
	// Skipped counts the files that were given up, such as those at private addresses.
	Skipped []Skipped `json:"skipped,omitempty"`
	// Warnings tell of evidence that the policy needs and these services do not have.
	Warnings []string `json:"warnings,omitempty"`
}

// Skipped is the files that one service gave up for one reason.
type Skipped struct {
	Source string `json:"source"`
	Reason string `json:"reason"`
	Files  int64  `json:"files"`
	First  string `json:"first"`
}

// Share is how many rows the largest origins hold.
type Share struct {
	Origins int64 `json:"origins"`
	Rows    int64 `json:"rows"`
}

// Work is what was spent, and what it gave.
type Work struct {
	Requests int64 `json:"requests"`
	Bytes    int64 `json:"bytes"`
	// Captures counts those that were new to the index.
	Captures int64   `json:"captures"`
	Hours    float64 `json:"hours"`
}

// Alternative is another plan for one service than the one that was asked for.
type Alternative struct {
	Source string `json:"source"`
	Name   string `json:"name"`
	Flags  string `json:"flags"`
	// Share, from 0 to 1, is how many of the rows that need evidence it would cover.
	Share float64 `json:"share"`
	Work
}

// SourceResult is the part of one service.
type SourceResult struct {
	Name string `json:"name"`
	// Origins counts those that it was asked about, twins too.
	Origins int64 `json:"origins"`
	Work
}

// Failure is a request that got no usable answer.
type Failure struct {
	Source  string `json:"source"`
	Request string `json:"request"`
	Error   string `json:"error"`
}

// Progress is how far the service that is being asked has come.
type Progress struct {
	// Crawl is empty for a service that has none.
	Source, Crawl string
	// Each total is 0 until the service knows it. Rows counts those that are settled.
	Origins, TotalOrigins   int64
	Rows, TotalRows         int64
	Requests, TotalRequests int64
	Bytes                   int64
	// BudgetLeft is 0 if there is no budget.
	BudgetLeft time.Duration
}

// ErrIncomplete means that too many requests failed. All else is in the index, and the same job asks only for those.
var ErrIncomplete = errors.New("the fetch is incomplete")

const (
	// maxFailures is how many failures a Result names, and maxFailuresInError how many its error does.
	maxFailures        = 100
	maxFailuresInError = 10
	// maxReasons bounds the reasons that a Result tells apart.
	maxReasons = 20
)

func (r *Result) describe(corpus *demand.Totals) {
	r.Rows = corpus.Rows
	r.Origins = corpus.Origins
	r.URLs = corpus.URLs
	r.NotNeeded = corpus.Old
	for _, share := range corpus.Largest {
		r.Largest = append(r.Largest, Share{Origins: share.Origins, Rows: share.Rows})
	}
}

func (r *Result) add(source SourceResult) {
	r.Sources = append(r.Sources, source)
	r.Requests += source.Requests
	r.Bytes += source.Bytes
	r.Captures += source.Captures
	r.Hours += source.Hours
}

// Join adds the work of another fetch for the same corpus. Either may be nil.
func (r *Result) Join(other *Result) *Result {
	if r == nil || other == nil {
		return cmp.Or(r, other)
	}
	for _, source := range other.Sources {
		r.add(source)
	}
	r.BudgetEnded = r.BudgetEnded || other.BudgetEnded
	r.Failed += other.Failed
	r.FailedRows = max(r.FailedRows, other.FailedRows)
	r.Failures = append(r.Failures, other.Failures...)
	r.Skipped = append(r.Skipped, other.Skipped...)
	return r
}

// checkFailures fails if the requests that failed were for too many rows. It names the first of them.
func (d *driver) checkFailures(runs []*sourceRun) error {
	uncounted := false
	for _, r := range runs {
		d.result.FailedRows += r.failedRows.Load()
		uncounted = uncounted || r.failed.Load() && !r.countsFailedRows.Load()
	}
	all := d.plan.ShardURLs
	rows := min(d.result.FailedRows, all) // several services may have failed for one row
	d.result.FailedRows = rows

	limit := d.job.maxFailed()
	tolerated := !uncounted && limit > 0 && float64(rows)/float64(max(all, 1)) <= limit
	if d.result.Failed == 0 || tolerated {
		return nil
	}

	said := humanize.Count(d.result.Failed, "request") + " failed"
	if !uncounted {
		said += fmt.Sprintf(", for %s (%s), and --max-failed is %.6g%%",
			humanize.Count(rows, "row"), humanize.Share(rows, all), 100*limit)
	}
	total := fmt.Errorf("%w: %s. The rest is in the index, and the same command asks only for what failed",
		ErrIncomplete, said)
	slices.SortFunc(d.firstFailures, func(a, b error) int { return strings.Compare(a.Error(), b.Error()) })
	return errors.Join(append(d.firstFailures, total)...)
}
