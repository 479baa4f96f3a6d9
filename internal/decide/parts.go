package decide

// This file shares one batch among the cores, since the other program waits for its verdicts before it sends the next.

import (
	"context"
	"runtime"

	"github.com/robotsieve/robotsieve/internal/batch"
	"github.com/robotsieve/robotsieve/internal/buffers"
	"github.com/robotsieve/robotsieve/internal/format/table"
	"github.com/robotsieve/robotsieve/internal/ordered"
	"github.com/robotsieve/robotsieve/internal/origincache"
	"github.com/robotsieve/robotsieve/sinks"
)

// minPartRows keeps a small batch from being split.
const minPartRows = 500

// decideInParts returns at least one part. Their rows are those given, in order.
func decideInParts(ctx context.Context, decider *origincache.Decider, rows *batch.Rows) ([]batch.Rows, error) {
	total := len(rows.URLs)
	count := max(1, min(runtime.GOMAXPROCS(0), total/minPartRows))
	parts := make([]batch.Rows, count)

	err := ordered.Each(ctx, count, count, func(ctx context.Context, i int) error {
		from := total * i / count
		to := total * (i + 1) / count
		parts[i] = batch.Rows{URLs: rows.URLs[from:to], Times: rows.Times[from:to], Timings: rows.Timings[from:to]}
		return decider.DecideRows(ctx, &parts[i])
	})
	return parts, err
}

// verdictsOf joins the verdict columns of the parts. They hold until the arena is released.
func verdictsOf(parts []batch.Rows, target *sinks.Target, arena *buffers.Arena) []table.Column {
	if len(parts) == 1 {
		return target.Values(&parts[0], arena)
	}

	columns := table.NewColumns(target.Fields())
	for i := range parts {
		for place, column := range target.Values(&parts[i], arena) {
			columns[place].AddRows(&column)
		}
	}
	return columns
}
