// Package fetchjob checks the options of a fetch, finds its corpus and runs it, alone or before a run.
package fetchjob

import (
	"cmp"
	"context"

	"github.com/robotsieve/robotsieve/internal/errs"
	"github.com/robotsieve/robotsieve/internal/fetch"
	"github.com/robotsieve/robotsieve/internal/meter"
	"github.com/robotsieve/robotsieve/internal/resolve"
	"github.com/robotsieve/robotsieve/internal/rundir"
	"github.com/robotsieve/robotsieve/internal/version"
	"github.com/robotsieve/robotsieve/sources"
	"github.com/robotsieve/robotsieve/storage"
)

// Job gets the captures that an index lacks for a corpus.
type Job struct {
	// Inputs are files, folders or globs.
	Inputs []string
	// FilesFrom names a text file that lists more inputs, one a line.
	FilesFrom string
	// Index is created if there is none.
	Index string
	// Policy is a preset or a file. It says at which times, and for which twins, evidence is needed.
	Policy string
	sources.Layout
	fetch.Options

	// SkipBad passes over the lines that are no rows.
	SkipBad bool
	// DryRun estimates the cost, and leaves the index alone.
	DryRun bool
	// Workers defaults to the number of cores.
	Workers int
	// Shard, from 0, is this process's part of the origins if Shards is not 0. Shards need no merge.
	Shard, Shards int
	// OnRead hears of the reading of the corpus, and OnProgress of the asking that follows.
	// Each, if set, is called often, but never twice at once.
	OnRead     func(meter.Progress)
	OnProgress func(fetch.Progress)
	// Store, if set, is how files are reached.
	Store *storage.Store
}

// Run does a job, or what an earlier attempt has left of it. If some requests
// fail it keeps the rest, and returns its result along with fetch.ErrIncomplete.
func Run(ctx context.Context, job Job) (*fetch.Result, error) {
	if err := job.check(); err != nil {
		return nil, err
	}
	store := cmp.Or(job.Store, storage.Default).ForProcesses(job.Shards)
	if err := rundir.CheckIndexDestination(ctx, store, job.Index, job.Inputs); err != nil {
		return nil, err
	}
	policy, err := resolve.Policy(ctx, store, job.Policy)
	if err != nil {
		return nil, err
	}
	files, _, err := resolve.Corpus(ctx, store, job.Inputs, job.FilesFrom)
	if err != nil {
		return nil, err
	}

	var bytes int64
	for i := range files {
		bytes += max(files[i].Size, 0)
	}
	m := meter.New(job.OnRead)
	m.Start(len(files), bytes)

	return fetch.Run(ctx, fetch.Job{
		Options:    job.Options,
		Index:      job.Index,
		Policy:     policy,
		Files:      files,
		Layout:     job.Layout,
		SkipBad:    job.SkipBad,
		DryRun:     job.DryRun,
		Workers:    resolve.Workers(job.Workers),
		Shard:      job.Shard,
		Shards:     job.Shards,
		Store:      store,
		Version:    version.String(),
		OnRead:     m.Add,
		OnProgress: job.OnProgress,
	})
}

func (j *Job) check() error {
	switch {
	case len(j.Inputs) == 0 && j.FilesFrom == "":
		return errs.Usagef("name the corpus: one or more files, folders or globs")
	case j.Index == "":
		return errs.Usagef("name the index with --index")
	case j.Shards < 0 || j.Shard < 0 || j.Shard >= max(j.Shards, 1):
		return errs.Usagef("there is no shard %d/%d: shards count from 0", j.Shard, j.Shards)
	case !storage.TraitsOf(j.Index).Writable:
		return errs.Usagef("the index %s cannot be written: give --index a folder or s3://", storage.Public(j.Index))
	}

	if err := j.Layout.Check(); err != nil {
		return errs.Usagef("%w", err)
	}
	if err := j.Options.Check(); err != nil {
		return errs.Usagef("%w", err)
	}
	return nil
}
