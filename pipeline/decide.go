package pipeline

import (
	"context"
	"strings"

	stages "github.com/robotsieve/robotsieve/internal/rows"
	"github.com/robotsieve/robotsieve/policy"
	"github.com/robotsieve/robotsieve/sources"
)

// decidePages fills in the verdicts of a batch. A row with several URLs takes
// the place and the verdict of the first that drops it, or else of the first.
func decidePages(ctx context.Context, decider *policy.Decider, pages *sources.Pages) error {
	rows := &pages.Rows
	stages.AskForNumbers(rows)
	if err := decider.DecideRows(ctx, rows); err != nil || len(pages.MoreURLs) == 0 {
		return err
	}

	more := &policy.Rows{URLs: pages.MoreURLs}
	stages.AskForNumbers(more)
	for _, row := range pages.MoreRows {
		more.Times = append(more.Times, rows.Times[row])
		more.Timings = append(more.Timings, rows.Timings[row])
	}
	if err := decider.DecideRows(ctx, more); err != nil {
		return err
	}

	merger := stages.NewMerger(rows, more)
	for i, row := range pages.MoreRows {
		if strings.TrimSpace(rows.URLs[row]) == "" {
			merger.Adopt(int(row), i)
			rows.URLs[row] = more.URLs[i]
		} else if merger.Merge(int(row), i) {
			rows.URLs[row] = more.URLs[i]
		}
	}
	merger.Finish()
	return nil
}
