// Package flow takes a batch of rows through the stages of a run.
package flow

import (
	"context"

	"github.com/robotsieve/robotsieve/audit"
	"github.com/robotsieve/robotsieve/internal/format/table"
	"github.com/robotsieve/robotsieve/internal/origincache"
	"github.com/robotsieve/robotsieve/sinks"
	"github.com/robotsieve/robotsieve/sources"
)

// A Flow is the way of one input's rows, in a run and when the run is verified:
//
//	                                               ┌─► sinks ─► kept, verdicts, …
//	input ─► sources ─► pages ─► policy ─► verdicts┤
//	                                               └─► audit ─► report
type Flow struct {
	Corpus  *sources.Corpus
	Decider *origincache.Decider
	Count   func(context.Context, *sources.Pages) error
	Outputs *sinks.Files
}

// FilterBatch takes one loaded batch through every stage, with pages as its room to work in.
// Any number of batches may be here at once. What it returns stores the encoded rows, and is
// called in the batches' order.
func (f *Flow) FilterBatch(ctx context.Context, batch table.Batch, pages *sources.Pages) (func() error, error) {
	// Read: the URL and time columns become pages.
	if err := f.Corpus.Decode(batch, pages); err != nil {
		return nil, err
	}

	// Decide: each page gets a verdict from the policy and its origin's history.
	if err := f.Decider.DecideRows(ctx, &pages.Rows); err != nil {
		return nil, err
	}

	// Count: the verdicts go into the report's tables.
	if err := f.Count(ctx, pages); err != nil {
		return nil, err
	}

	// Write: the rows are encoded for each output.
	taken := sinks.Taken{Carried: pages.Carried, Documents: pages.Documents}
	return f.Outputs.Prepare(batch, &pages.Rows, taken)
}

// CommitOutputs stores the outputs of an input, and lists them as the manifest does.
func CommitOutputs(files *sinks.Files) ([]audit.Output, error) {
	written, err := files.Commit()
	outputs := make([]audit.Output, len(written))
	for i, output := range written {
		outputs[i] = audit.Output(output)
	}
	return outputs, err
}
