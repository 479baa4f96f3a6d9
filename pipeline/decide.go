package pipeline

import (
	"context"

	"github.com/robotsieve/robotsieve/policy"
	"github.com/robotsieve/robotsieve/sources"
)

// decidePages fills in the verdicts of a batch.
func decidePages(ctx context.Context, decider *policy.Decider, pages *sources.Pages) error {
	return decider.DecideRows(ctx, &pages.Rows)
}
