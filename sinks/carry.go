package sinks

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/robotsieve/robotsieve/internal/format/table"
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
		return errors.New("--carry-columns copies columns into the verdicts: add verdicts to --write")
	}
	own := append(t.Columns(), t.Prefix+"row")
	for i, name := range names {
		switch {
		case name == "":
			return errors.New("--carry-columns has an empty name")
		case slices.ContainsFunc(names[:i], func(other string) bool { return strings.EqualFold(name, other) }):
			return fmt.Errorf("--carry-columns names %q twice", name)
		case slices.ContainsFunc(own, func(column string) bool { return clashes(name, column) }):
			return fmt.Errorf("--carry-columns names %q, which the verdicts have already: give another --column-prefix",
				name)
		}
	}
	return nil
}
