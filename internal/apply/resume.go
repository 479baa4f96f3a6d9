package apply

import (
	"context"
	"errors"

	"github.com/robotsieve/robotsieve/audit"
	"github.com/robotsieve/robotsieve/internal/ordered"
	"github.com/robotsieve/robotsieve/internal/rundir"
)

// resume returns the checkpoints of the files that are finished, and the numbers of the others.
func (a *applier) resume(
	ctx context.Context, held holdings,
) (checkpoints []*rundir.ApplyCheckpoint, todo []int, err error) {
	checkpoints = make([]*rundir.ApplyCheckpoint, len(a.files))
	err = ordered.EachIO(ctx, len(a.files), func(ctx context.Context, i int) (err error) {
		checkpoints[i], err = a.validCheckpoint(ctx, held.files, i)
		if errors.Is(err, rundir.ErrNoCheckpoint) {
			return nil
		}
		return err
	})

	for i, r := range checkpoints {
		if r == nil {
			todo = append(todo, i)
		}
	}
	return checkpoints, todo, err
}

// validCheckpoint fails with rundir.ErrNoCheckpoint unless this job has finished the file, and that
// work is still valid.
func (a *applier) validCheckpoint(ctx context.Context, files rundir.Listing, i int) (*rundir.ApplyCheckpoint, error) {
	rel := rundir.ApplyCheckpointPath(a.files[i].Rel)
	if !files.Has(rel) {
		return nil, rundir.ErrNoCheckpoint
	}
	r, _, err := rundir.Read[rundir.ApplyCheckpoint](ctx, a.out, rel)
	if err != nil && !rundir.AbsentOrDamaged(err) {
		return nil, err
	}
	if err != nil || r.Job != a.record.Job {
		return nil, rundir.ErrNoCheckpoint
	}

	// The job's id covers the size and the fingerprint.
	found := a.found[i]
	r.Size = found.Identity.Size
	r.Fingerprint = found.Identity.Fingerprint
	was := rundir.PastInput{Identity: r.Identity}
	state, _, err := a.out.Validate(ctx, found, was, []audit.Output{r.Output}, r.OutputStamps)
	if err != nil {
		return nil, err
	}
	if state != rundir.Valid {
		return nil, rundir.ErrNoCheckpoint
	}
	return r, nil
}
