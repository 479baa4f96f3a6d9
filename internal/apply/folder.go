package apply

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"

	"github.com/robotsieve/robotsieve/internal/errs"
	"github.com/robotsieve/robotsieve/internal/rundir"
	"github.com/robotsieve/robotsieve/storage"
)

// holdings are what the output folder has from earlier attempts.
type holdings struct {
	files   rundir.Listing
	earlier *rundir.ApplyRecord // nil if there is nothing
}

// lockFolder keeps other jobs out of the folder, and has all of the applier's writing go through the lock.
func (a *applier) lockFolder(ctx context.Context) (held holdings, unlock func(), err error) {
	inputs := append([]string{a.job.From, a.job.FilesFrom}, a.job.Inputs...)
	files := append(a.record.Written(), rundir.AppliedPath)
	if err := rundir.CheckDestination(ctx, a.job.Store, a.job.Out, inputs, files...); err != nil {
		return held, nil, err
	}

	holder := storage.Holder{
		Job:         a.record.Job,
		Role:        "apply",
		Description: "applying the verdicts of " + storage.Absolute(a.job.From),
	}
	a.out, unlock, err = a.out.Lock(ctx, holder)
	if err != nil {
		return held, nil, err
	}
	a.job.Store = a.out.Store

	held, err = a.inspect(ctx)
	if err != nil {
		unlock()
		return held, nil, err
	}
	a.out.Sweep(true)
	return held, unlock, nil
}

// inspect refuses a folder with foreign files, or with the finished work of another job.
// An unfinished job gives way, so that a command that failed can be corrected.
func (a *applier) inspect(ctx context.Context) (held holdings, err error) {
	held.files, err = a.out.List(ctx)
	if err != nil {
		return held, err
	}

	owned := map[string]bool{}
	for _, rel := range []string{rundir.ApplyJobPath, rundir.AppliedPath} {
		record, _, err := rundir.Read[rundir.ApplyRecord](ctx, a.out, rel)
		if err != nil && !rundir.AbsentOrDamaged(err) {
			return held, err
		}
		if record != nil && record.Job == record.ID() {
			held.earlier = record
			owned[rel] = true
		}
	}
	if held.earlier != nil {
		for _, rel := range held.earlier.Written() {
			owned[rel] = true
		}
	}

	if err := a.out.CheckOwned(held.files, func(rel string) bool { return owned[rel] }); err != nil {
		return held, err
	}
	if err := a.checkLinks(owned); err != nil {
		return held, err
	}

	if owned[rundir.AppliedPath] && held.earlier.Job != a.record.Job && !a.job.Overwrite {
		const message = "%s holds another job, which differs in %s: " +
			"choose another --out, or give --overwrite to replace it"
		return held, fmt.Errorf(message, a.job.Out, a.record.Difference(held.earlier))
	}
	return held, nil
}

// checkLinks makes sure that no link leads a write or a removal out of the folder, where the inputs are.
func (a *applier) checkLinks(owned map[string]bool) error {
	for _, rel := range slices.AppendSeq(a.record.Written(), maps.Keys(owned)) {
		if !storage.Contains(a.job.Out, a.out.Join(rel)) {
			return errs.Usagef("%s leads out of the output folder through a link: "+
				"remove the link, or choose another --out", a.out.Join(rel))
		}
	}
	return nil
}

// recordJob makes the folder this job's. At every step, each file in it is named by a record that is there.
func (a *applier) recordJob(ctx context.Context, held holdings, changing bool) error {
	if !changing {
		return nil
	}
	if held.files.Has(rundir.AppliedPath) {
		if err := a.out.Write(ctx, rundir.ApplyJobPath, rundir.Marshal(held.earlier)); err != nil {
			return err
		}
		if err := a.job.Store.Remove(ctx, a.out.Join(rundir.AppliedPath)); err != nil {
			return err
		}
	}

	if held.earlier != nil && held.earlier.Job != a.record.Job {
		if err := a.out.RemoveListed(ctx, held.files, held.earlier.Written()); err != nil {
			return err
		}
	}
	return a.out.Write(ctx, rundir.ApplyJobPath, rundir.Marshal(&a.record))
}

// finish writes the cards and then the record, unless the folder is whole already.
func (a *applier) finish(ctx context.Context, checkpoints []*rundir.ApplyCheckpoint) error {
	r := &a.record
	for i, done := range checkpoints {
		r.Inputs[i].Rows = done.Rows
		r.Outputs = append(r.Outputs, done.Output)
		r.Rows.Read += done.Rows.Read
		r.Rows.Kept += done.Rows.Kept
		r.Rows.Dropped += done.Rows.Dropped
		r.Rows.Missing += done.Rows.Missing
	}

	carried, err := a.out.WriteCards(ctx, r.AsManifest())
	if err != nil {
		return err
	}
	r.Outputs = append(r.Outputs, carried...)
	slices.SortFunc(r.Outputs, rundir.ByPath)

	_, stored, err := rundir.Read[rundir.ApplyRecord](ctx, a.out, rundir.AppliedPath)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if bytes.Equal(stored, rundir.Marshal(r)) {
		return nil
	}
	return a.out.Write(ctx, rundir.AppliedPath, rundir.Marshal(r))
}
