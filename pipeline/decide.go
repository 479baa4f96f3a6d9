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

	firstOfMore := int32(len(rows.Rulings))
	rows.Rulings = append(rows.Rulings, more.Rulings...)
	rows.Grounds = append(rows.Grounds, more.Grounds...)
	rows.Matched = append(rows.Matched, more.Matched...)
	for i, row := range pages.MoreRows {
		ruling := firstOfMore + more.Index[i]
		dropsFirst := rows.Rulings[rows.Index[row]].Keep && !rows.Rulings[ruling].Keep
		if dropsFirst || strings.TrimSpace(rows.URLs[row]) == "" {
			rows.Index[row] = ruling
			adopt(rows, int(row), more, i)
		}
	}
	dropUnusedRulings(rows)
	return nil
}

// adopt gives a row the URL and the evidence of one of the other rows.
func adopt(rows *policy.Rows, row int, other *policy.Rows, i int) {
	rows.URLs[row] = other.URLs[i]
	rows.Origins[row] = other.Origins[i]
	stages.NumbersOf(rows).Adopt(row, stages.NumbersOf(other), i)
	rows.CapturedAt[row] = other.CapturedAt[i]
	delete(rows.Twins, row)
	if twin, ok := other.Twins[i]; ok {
		rows.Twins[row] = twin
	}
}

// dropUnusedRulings keeps the report from listing values that no row has.
func dropUnusedRulings(rows *policy.Rows) {
	var used []policy.Ruling
	grounds := rows.Grounds
	rows.Grounds = nil
	places := make([]int32, len(rows.Rulings)) // in used, from 1
	for row, old := range rows.Index {
		if places[old] == 0 {
			used = append(used, rows.Rulings[old])
			rows.Grounds = append(rows.Grounds, grounds[old])
			places[old] = int32(len(used))
		}
		rows.Index[row] = places[old] - 1
	}
	rows.Rulings = used
}
