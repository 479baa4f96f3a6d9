package sinks

import (
	"slices"
	"strings"

	"github.com/robotsieve/robotsieve/internal/hint"
	"github.com/robotsieve/robotsieve/internal/table"
)

// Carrying returns the target for one input, whose verdicts end in these columns of it.
func (t *Target) Carrying(fields []table.Field) *Target {
	carrying := *t
	carrying.carried = fields
	return &carrying
}

// CheckCarried refuses names that the verdicts could not have as further columns.
func (t *Target) CheckCarried(names []string) error {
	if len(names) > 0 && !slices.Contains(t.Kinds, Verdicts) {
		return hint.Errorf("%s copies columns into the verdicts: add verdicts to %s", hint.CarryColumns, hint.Write)
	}
	own := append(t.Columns(), t.Prefix+"row")
	for i, name := range names {
		switch {
		case name == "":
			return hint.Errorf("%s has an empty name", hint.CarryColumns)
		case slices.ContainsFunc(names[:i], func(other string) bool { return strings.EqualFold(name, other) }):
			return hint.Errorf("%s names %q twice", hint.CarryColumns, name)
		case slices.ContainsFunc(own, func(column string) bool { return clashes(name, column) }):
			return hint.Errorf("%s names %q, which the verdicts have already: give another %s",
				hint.CarryColumns, name, hint.ColumnPrefix)
		}
	}
	return nil
}
