package sinks

import (
	"github.com/robotsieve/robotsieve/internal/batch"
	"github.com/robotsieve/robotsieve/internal/buffers"
	"github.com/robotsieve/robotsieve/internal/format/table"
)

// Values gives the verdicts of a batch in the order of Fields. They hold until the arena is released.
func (t *Target) Values(decided *batch.Rows, arena *buffers.Arena) []table.Column {
	if len(decided.Index) == 0 {
		return table.NewColumns(t.Fields())
	}
	return verdictValues(decided, arena)
}
