package fetchjob

// This file keeps the index of a run that was given none in the run's own folder.

import (
	"context"
	"errors"

	"github.com/robotsieve/robotsieve/internal/fetch"
	"github.com/robotsieve/robotsieve/internal/fetch/answerlog"
	"github.com/robotsieve/robotsieve/internal/rundir"
	"github.com/robotsieve/robotsieve/pipeline"
	"github.com/robotsieve/robotsieve/robotsindex"
	"github.com/robotsieve/robotsieve/storage"
)

// indexFor names the folder's evidence. While it has none, a dry run and a run that began on DefaultIndex go by that.
func indexFor(ctx context.Context, out rundir.Dir, run *pipeline.Job, dryRun bool) (string, error) {
	if out.Path == "" {
		return DefaultIndex(out.Store, run.Inputs, run.FilesFrom)
	}
	held, err := readOut(ctx, out, run)
	if err != nil {
		return "", err
	}
	if len(held.Files.Evidence()) == 0 && (dryRun || resumes(run, held)) {
		return DefaultIndex(out.Store, run.Inputs, run.FilesFrom)
	}
	return out.Join(rundir.EvidenceDir), nil
}

// readOut refuses a folder with files of others. It leaves one whose record is damaged to a run that overwrites it.
func readOut(ctx context.Context, out rundir.Dir, run *pipeline.Job) (rundir.Contents, error) {
	held, err := out.ReadContents(ctx)
	if errors.Is(err, rundir.ErrDamaged) && run.Overwrite {
		return held, nil
	}
	if err != nil {
		return held, err
	}
	return held, out.CheckOwned(held.Files.WithoutEvidence(), held.Job.Owns())
}

func resumes(run *pipeline.Job, held rundir.Contents) bool {
	return held.Job != nil && !run.Update && !run.Overwrite
}

// fetchIntoOut changes the evidence of an earlier run only if that run is to be updated or replaced.
func fetchIntoOut(ctx context.Context, out rundir.Dir, run *pipeline.Job, how Job) (*fetch.Result, error) {
	if err := how.check(); err != nil {
		return nil, err
	}
	out, unlock, err := out.Lock(ctx, storage.Holder{Job: "fetch", Role: "fetch", Description: "a fetch"})
	if err != nil {
		return nil, err
	}
	defer unlock()

	held, err := readOut(ctx, out, run)
	if err != nil {
		return nil, err
	}
	if resumes(run, held) {
		return nil, ErrAlreadyFetched
	}
	if err := how.copyDefaultIndex(ctx); err != nil {
		return nil, err
	}
	return Run(ctx, how)
}

// copyDefaultIndex adds what was fetched for the corpus without a run, as by filter estimate.
func (j *Job) copyDefaultIndex(ctx context.Context) error {
	dir, err := DefaultIndex(j.Store, j.Inputs, j.FilesFrom)
	if err != nil {
		return err
	}

	from := robotsindex.Folder{Store: j.Store, Dir: dir}
	asked, err := answerlog.ReadAsked(ctx, from)
	if err != nil {
		return err
	}
	defer asked.Close()
	index, err := from.Open(ctx)
	if errors.Is(err, robotsindex.ErrNoIndex) {
		return nil
	}
	if err != nil {
		return err
	}
	defer index.Close()

	options := robotsindex.BuildOptions{Store: j.Store, Workers: j.Workers}
	if _, err := robotsindex.AddIndexes(ctx, j.Index, []*robotsindex.Index{index}, nil, options); err != nil {
		return err
	}
	return asked.CarryTo(ctx, robotsindex.Folder{Store: j.Store, Dir: j.Index}, nil, index.WholeCrawls())
}
