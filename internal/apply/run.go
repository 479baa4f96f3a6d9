package apply

import (
	"context"
	"errors"
	"fmt"
	"io/fs"

	"github.com/robotsieve/robotsieve/internal/ordered"
	"github.com/robotsieve/robotsieve/internal/rundir"
	"github.com/robotsieve/robotsieve/sinks"
	"github.com/robotsieve/robotsieve/sources"
	"github.com/robotsieve/robotsieve/storage"
)

// A decidedRun is a whole run, whose verdict files are those that its manifest lists.
type decidedRun struct {
	dir      rundir.Dir
	identity rundir.AppliedRun
	manifest *rundir.Manifest
	verdicts []*sources.File // as manifest.Inputs, each in the version that was checked
}

func openDecidedRun(ctx context.Context, f rundir.Dir, workers int) (*decidedRun, error) {
	m, raw, err := rundir.Read[rundir.Manifest](ctx, f, rundir.ManifestPath)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	if m == nil || m.Job == "" {
		return nil, fmt.Errorf("%s has no run's %s, so it is no whole run: check --from, "+
			"or finish the run, with filter report for a sharded one", f, rundir.ManifestPath)
	}
	if !m.Settings.Writes(sinks.Verdicts) {
		return nil, fmt.Errorf("%s has no verdicts: run its job again with verdicts in --write", f)
	}

	r := &decidedRun{
		dir:      f,
		manifest: m,
		verdicts: make([]*sources.File, len(m.Inputs)),
		identity: rundir.AppliedRun{
			Folder:         storage.Absolute(f.Path),
			Job:            m.Job,
			ManifestSHA256: storage.SumOf(raw).SHA256,
		},
	}
	sums := rundir.SumsByPath(m.Outputs)
	size := func(i int) int64 { return m.Inputs[i].Size }
	err = ordered.EachFile(ctx, len(m.Inputs), 2*workers, size, func(ctx context.Context, i int) (err error) {
		rel := rundir.OutputPath(&m.Inputs[i], sinks.Verdicts)
		r.verdicts[i], err = r.dir.CheckedOutput(ctx, rel, sums)
		return err
	})
	return r, err
}

func (r *decidedRun) keepColumn() string { return r.manifest.Settings.ColumnPrefix + "keep" }

// checkCounts holds what was read of an input's verdicts against the manifest.
func (r *decidedRun) checkCounts(i int, rows, kept int64) error {
	in := &r.manifest.Inputs[i]
	if rows == rundir.DecidedRows(in) && kept == in.Rows.Kept {
		return nil
	}
	const how = "keeps %d of %d rows, where " + rundir.ManifestPath + " gives %d of %d"
	return r.dir.OutputChanged(r.verdicts[i].Rel, fmt.Sprintf(how, kept, rows, in.Rows.Kept, rundir.DecidedRows(in)))
}
