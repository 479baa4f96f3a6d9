package pipeline

import (
	"cmp"
	"context"

	"github.com/robotsieve/robotsieve/internal/fetch"
	"github.com/robotsieve/robotsieve/sources"
	"github.com/robotsieve/robotsieve/storage"
)

// FetchJob gets the captures that an index lacks for a corpus.
type FetchJob struct {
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
	OnRead     func(meterProgress)
	OnProgress func(fetch.Progress)
	// Store, if set, is how files are reached.
	Store *storage.Store
}

// Fetch does a job, or what an earlier attempt has left of it. If some requests
// fail it keeps the rest, and returns its result along with fetch.ErrIncomplete.
func Fetch(ctx context.Context, job FetchJob) (*fetch.Result, error) {
	if err := job.check(); err != nil {
		return nil, err
	}
	store := cmp.Or(job.Store, storage.Default).ForProcesses(job.Shards)
	if err := checkIndexDestination(ctx, store, job.Index, job.Inputs); err != nil {
		return nil, err
	}
	policy, err := LoadPolicy(ctx, store, job.Policy)
	if err != nil {
		return nil, err
	}
	files, _, err := findCorpus(ctx, store, job.Inputs, job.FilesFrom)
	if err != nil {
		return nil, err
	}

	var bytes int64
	for i := range files {
		bytes += max(files[i].Size, 0)
	}
	m := newMeter(job.OnRead)
	m.start(len(files), bytes)

	return fetch.Run(ctx, fetch.Job{
		Options:    job.Options,
		Index:      job.Index,
		Policy:     policy,
		Files:      files,
		Layout:     job.Layout,
		SkipBad:    job.SkipBad,
		DryRun:     job.DryRun,
		Workers:    workersOr(job.Workers),
		Shard:      job.Shard,
		Shards:     job.Shards,
		Store:      store,
		Version:    Version(),
		OnRead:     m.add,
		OnProgress: job.OnProgress,
	})
}

func (j *FetchJob) check() error {
	switch {
	case len(j.Inputs) == 0 && j.FilesFrom == "":
		return usagef("name the corpus: one or more files, folders or globs")
	case j.Index == "":
		return usagef("name the index with --index")
	case j.Shards < 0 || j.Shard < 0 || j.Shard >= max(j.Shards, 1):
		return usagef("there is no shard %d/%d: shards count from 0", j.Shard, j.Shards)
	case !storage.TraitsOf(j.Index).Writable:
		return usagef("the index %s cannot be written: give --index a folder or s3://", storage.Public(j.Index))
	}

	if err := j.Layout.Check(); err != nil {
		return usagef("%w", err)
	}
	if err := j.Options.Check(); err != nil {
		return usagef("%w", err)
	}
	return nil
}
