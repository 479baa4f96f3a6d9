package pipeline

import (
	"context"

	"github.com/robotsieve/robotsieve/internal/format/table"
	"github.com/robotsieve/robotsieve/internal/origincache"
	"github.com/robotsieve/robotsieve/sinks"
	"github.com/robotsieve/robotsieve/sources"
)

// A flow is the way of one input's rows, in a run and when the run is verified:
//
//	                                               ┌─► sinks ─► kept, verdicts, …
//	input ─► sources ─► pages ─► policy ─► verdicts┤
//	                                               └─► audit ─► report
type flow struct {
	corpus  *sources.Corpus
	decider *origincache.Decider
	count   func(context.Context, *sources.Pages) error
	outputs *sinks.Files
}

// filterBatch takes one loaded batch through every stage, with pages as its room to work in.
// Any number of batches may be here at once. What it returns stores the encoded rows, and is
// called in the batches' order.
func (f *flow) filterBatch(ctx context.Context, batch table.Batch, pages *sources.Pages) (func() error, error) {
	// Read: the URL and time columns become pages.
	if err := f.corpus.Decode(batch, pages); err != nil {
		return nil, err
	}

	// Decide: each page gets a verdict from the policy and its origin's history.
	if err := f.decider.DecideRows(ctx, &pages.Rows); err != nil {
		return nil, err
	}

	// Count: the verdicts go into the report's tables.
	if err := f.count(ctx, pages); err != nil {
		return nil, err
	}

	// Write: the rows are encoded for each output.
	taken := sinks.Taken{Carried: pages.Carried, Documents: pages.Documents}
	return f.outputs.PrepareWith(batch, &pages.Rows, taken)
}
