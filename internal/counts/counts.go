// Package counts counts decided rows by property, by origin and by domain, and writes a run's report.
package counts

import (
	"context"
	"io"

	"github.com/robotsieve/robotsieve/audit"
	"github.com/robotsieve/robotsieve/internal/batch"
	"github.com/robotsieve/robotsieve/policy"
	"github.com/robotsieve/robotsieve/storage"
)

// Counter counts the rows of one input file.
type Counter = audit.Ledger

// NewCounter may write files to a local folder, which the caller removes.
func NewCounter(store *storage.Store, scratch string) *Counter {
	return audit.NewLedger(store, scratch)
}

// OfBatch counts a batch whose rows are decided.
func OfBatch(b *batch.Rows) *audit.Counts { return audit.Count(b) }

// OfVerdicts gives the tables that the verdict columns determine.
func OfVerdicts(rows map[policy.Ruling]int64) *audit.Counts { return audit.CountVerdicts(rows) }

// Report is what a report is made from.
type Report struct {
	Store      *storage.Store
	Counts     *audit.Counts
	Provenance audit.Provenance
	Origins    []storage.Info
	Policy     *policy.Policy
	Limits     audit.Limits
	Scratch    string
	Workers    int
	AnyGroups  bool
}

// Write makes each file of the report through create.
func (r *Report) Write(
	ctx context.Context, create func(name string, fill func(io.Writer) error) error,
) (*audit.Summary, error) {
	report := audit.Report{
		Store:      r.Store,
		Counts:     r.Counts,
		Provenance: r.Provenance,
		Origins:    r.Origins,
		Overrides:  r.Policy.Overrides(),
		Limits:     r.Limits,
		Scratch:    r.Scratch,
		Workers:    r.Workers,
		AnyGroups:  r.AnyGroups,
	}
	return report.Write(ctx, create)
}
