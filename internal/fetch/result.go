package fetch

import (
	"errors"
	"fmt"
	"slices"
	"strings"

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

	// Work is the sum over Sources.
	Work
	Sources []SourceResult `json:"sources"`

	// Failed counts the requests that got no usable answer, and Failures names the first of them.
	Failed   int64     `json:"failed"`
	Failures []Failure `json:"failures,omitempty"`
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
	Source                string
	Origins, TotalOrigins int64
	Requests, Bytes       int64
}

// ErrIncomplete means that some requests failed. All else is in the index, and the same job asks only for those.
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

// incomplete joins an error for each of the first failures with one that counts them all.
func incomplete(first []error, failed int64) error {
	if failed == 0 {
		return nil
	}
	slices.SortFunc(first, func(a, b error) int { return strings.Compare(a.Error(), b.Error()) })
	total := fmt.Errorf("%w: %s failed. The rest is in the index, and the same command asks only for what failed",
		ErrIncomplete, humanize.Count(failed, "request"))
	return errors.Join(append(first, total)...)
}
