package verify

import (
	"context"

	"github.com/robotsieve/robotsieve/audit"
	"github.com/robotsieve/robotsieve/internal/errs"
	"github.com/robotsieve/robotsieve/internal/rundir"
	"github.com/robotsieve/robotsieve/sinks"
	"github.com/robotsieve/robotsieve/sources"
)

const dropColumn = "attributes." + sinks.DropAttribute

func (w *outputCheck) expectAttribute(keep bool) {
	got, _ := sinks.AttributeKeeps(w.rows.Text(0)) // checkAttributes has seen to its form
	if got != keep {
		w.differ("row %d has the opposite %s", w.rows.Row, sinks.DropAttribute)
	}
}

// keepMarks returns the column that says which rows an output keeps, and how to read it. Only some kinds have one.
func (v *verifier) keepMarks(kind sinks.Kind) (column string, keeps func(string) bool) {
	switch {
	case hasVerdicts(kind):
		return v.target.Prefix + "keep", rundir.IsTrue
	case kind == sinks.Attributes:
		return dropColumn, func(spans string) bool {
			keep, _ := sinks.AttributeKeeps(spans)
			return keep
		}
	}
	return "", nil
}

// checkAttributes holds an attribute file against the manifest, and row by row against the verdicts if there are any.
func (v *verifier) checkAttributes(ctx context.Context, in *audit.Input) error {
	var verdicts *sources.Cursor
	if v.manifest.Settings.Writes(sinks.Verdicts) {
		rows, err := v.dir.ReadOutput(ctx, in, sinks.Verdicts, "", v.target.Prefix+"keep")
		if err != nil {
			return v.unreadable(ctx, rundir.OutputPath(in, sinks.Verdicts), err)
		}
		defer rows.Close()
		verdicts = rows
	}

	rel := rundir.OutputPath(in, sinks.Attributes)
	var rows, kept, malformed, contrary int64
	var ended error // the reading of the verdicts
	err := v.eachRow(ctx, rel, []string{"id", dropColumn}, func(row *sources.Cursor) {
		rows++
		keep, ok := sinks.AttributeKeeps(row.Text(1))
		if !ok || row.Text(0) == "" {
			malformed++
		}
		if keep {
			kept++
		}
		if verdicts == nil {
			return
		}
		if ended == nil {
			ended = verdicts.Next()
		}
		if ended != nil || rundir.IsTrue(verdicts.Text(0)) != keep {
			contrary++
		}
	})

	switch {
	case err != nil:
		return err
	case errs.OfStorage(ended):
		return ended
	case malformed > 0:
		v.problem("%s lacks an id or a whole %s in %d of its rows", rel, sinks.DropAttribute, malformed)
	case rows != rundir.RowsOf(in, sinks.Attributes) || kept != in.Rows.Kept:
		v.problem("%s has %d rows, %d of them marked as kept, where the manifest gives %d and %d",
			rel, rows, kept, rundir.RowsOf(in, sinks.Attributes), in.Rows.Kept)
	case contrary > 0:
		v.problem("%s and %s disagree on %d of their rows", rel, rundir.OutputPath(in, sinks.Verdicts), contrary)
	}
	return ctx.Err()
}
