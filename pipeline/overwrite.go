package pipeline

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/robotsieve/robotsieve/audit"
	"github.com/robotsieve/robotsieve/internal/errs"
	"github.com/robotsieve/robotsieve/internal/meter"
	"github.com/robotsieve/robotsieve/internal/ordered"
	"github.com/robotsieve/robotsieve/internal/origincache"
	"github.com/robotsieve/robotsieve/internal/rundir"
)

// overwrite removes an earlier run from the folder, once this job is known to be good.
func (p *plan) overwrite(ctx context.Context) error {
	f := p.out
	held, err := f.ReadContents(ctx)
	files := p.jobFiles(held.Files)
	earlier := held.Job
	if errors.Is(err, rundir.ErrDamaged) {
		earlier, err = p.jobInPlaceOfDamaged(ctx, files)
	}
	if err != nil {
		return err
	}
	if err := f.CheckOwned(files, earlier.Owns()); err != nil || earlier == nil {
		return err
	}
	if err := p.trialRun(ctx, files, earlier); err != nil {
		return fmt.Errorf("%w. The earlier run in %s is as it was", err, f)
	}
	return f.Clear(ctx, files, earlier)
}

// jobInPlaceOfDamaged says whose the files are, where the folder's own record cannot be read.
func (p *plan) jobInPlaceOfDamaged(ctx context.Context, files rundir.Listing) (*rundir.JobRecord, error) {
	if files.Has(rundir.ManifestPath) {
		return p.out.JobOfManifest(ctx)
	}
	return &p.record, nil
}

// trialRun does the job without storing anything. Of an input that the earlier run read
// to its end in the same way, it decides only the first rows.
func (p *plan) trialRun(ctx context.Context, files rundir.Listing, earlier *rundir.JobRecord) error {
	decider := origincache.New(p.policy, p.index)
	proven := make([]bool, len(p.files))
	size := func(i int) int64 { return p.files[i].Size }
	err := ordered.EachFile(ctx, len(p.files), p.job.Workers, size, func(ctx context.Context, i int) (err error) {
		proven[i], err = p.wasRead(ctx, files, earlier, i)
		if err != nil || !proven[i] {
			return err
		}
		if err := p.inspect(ctx, &p.files[i], &PlannedFile{}, decider, &audit.Counts{}); err != nil {
			return errs.InFile(p.files[i].Name, err)
		}
		return nil
	})
	if err != nil {
		return err
	}

	r := newRunner(p, files)
	r.isTrial = true
	r.meter = meter.New(nil)
	_, err = r.runFiles(ctx, slices.DeleteFunc(p.mine(), func(i int) bool { return proven[i] }))
	return err
}

// wasRead reports whether the earlier run got through an input as it is now, with the same columns,
// and copied its rows if this job does.
func (p *plan) wasRead(ctx context.Context, files rundir.Listing, earlier *rundir.JobRecord, i int) (bool, error) {
	before := rundir.Settings{Layout: earlier.Settings.Layout, Write: earlier.Settings.Write}
	if !before.Equal(&rundir.Settings{Layout: p.job.Layout, Write: p.target.Kinds}) {
		return false, nil
	}
	in := &p.record.Inputs[i]
	r, err := p.out.CheckpointOf(ctx, files, earlier, in)
	if errors.Is(err, rundir.ErrNoCheckpoint) {
		return false, nil
	}
	if err != nil {
		return false, err
	}
	like, err := p.found[i].Compare(ctx, r.Past(in))
	return like == rundir.SameBytes && (p.job.SkipBad || r.Counts.Rejected == 0), err
}
