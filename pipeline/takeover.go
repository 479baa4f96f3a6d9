package pipeline

import (
	"context"
	"errors"
	"fmt"

	"github.com/robotsieve/robotsieve/audit"
	"github.com/robotsieve/robotsieve/internal/errs"
	"github.com/robotsieve/robotsieve/internal/rundir"
	"github.com/robotsieve/robotsieve/storage"
)

// maxRecordAttempts bounds how often a process may lose the race to write the job's record.
// Once any process has won it, the next attempt has nothing to write.
const maxRecordAttempts = 10

// recordJob makes sure that the folder holds this job or nothing, and returns what it holds.
func (p *plan) recordJob(ctx context.Context) (rundir.Listing, error) {
	f := p.out
	for range maxRecordAttempts {
		files, err := p.tryRecordJob(ctx, f)
		if !errors.Is(err, storage.ErrConflict) {
			return files, err
		}
	}
	return nil, fmt.Errorf("%s: %w, time after time: let one job at a time use the folder", f, storage.ErrConflict)
}

func (p *plan) tryRecordJob(ctx context.Context, f rundir.Dir) (rundir.Listing, error) {
	held, err := f.ReadContents(ctx)
	if err != nil {
		return nil, err
	}
	files := held.Files
	earlier := held.Job
	if err := p.checkSameJob(earlier, files); err != nil {
		return nil, err
	}
	if err := f.CheckOwned(p.jobFiles(files), earlier.Owns()); err != nil {
		return nil, err
	}

	if held.RawJob != nil && earlier.ID() == p.record.ID() {
		p.record = *earlier
		return files, nil
	}
	p.record.EvidenceSources, err = p.index.SummarizeSources(ctx)
	if err != nil {
		return nil, err
	}

	switch {
	case earlier == nil:
	case p.job.Update || earlier.Update != nil: // an update stays one when an input that failed is mended
		p.record.Update, err = p.planUpdate(ctx, files, earlier)
		if err != nil {
			return nil, err
		}
	case held.RawJob == nil:
		return files, nil // a finished run without its .work
	}
	return files, f.Store.Replace(ctx, f.Join(rundir.JobPath), held.RawJob, rundir.Marshal(&p.record))
}

func (p *plan) checkSameJob(earlier *rundir.JobRecord, files rundir.Listing) error {
	if earlier == nil || p.job.Update {
		return nil
	}
	failed := func(in *audit.Input) bool {
		return files.Has(rundir.FailedPath(in)) && !files.Has(rundir.CheckpointPath(in))
	}
	found := p.record.Differences(earlier, failed)
	if len(found) == 0 {
		return nil
	}
	return p.errOtherJob(found)
}

func (p *plan) errOtherJob(differences []error) error {
	const message = "%s holds another job, which differs in %w: " +
		"give --update to bring it up to date or --overwrite to replace it, or choose another --out"
	return fmt.Errorf(message, p.job.Out, errs.List(differences, 10))
}
