// Package fetchjob checks the options of a fetch, finds its corpus and runs it, alone or before a run.
package fetchjob

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/robotsieve/robotsieve/audit"
	"github.com/robotsieve/robotsieve/internal/batch"
	"github.com/robotsieve/robotsieve/internal/errs"
	"github.com/robotsieve/robotsieve/internal/fetch"
	"github.com/robotsieve/robotsieve/internal/meter"
	"github.com/robotsieve/robotsieve/internal/resolve"
	"github.com/robotsieve/robotsieve/internal/rundir"
	"github.com/robotsieve/robotsieve/internal/version"
	"github.com/robotsieve/robotsieve/policy"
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

	// inOut is set if Index is the evidence of the run that follows, which has checked its folder.
	inOut bool
}

// Run does a job, or what an earlier attempt has left of it. If too many requests
// fail it keeps the rest, and returns its result along with fetch.ErrIncomplete.
func Run(ctx context.Context, job Job) (*fetch.Result, error) {
	if err := job.check(); err != nil {
		return nil, err
	}
	wanted, err := resolve.Policy(ctx, cmp.Or(job.Store, storage.Default), job.Policy)
	if err != nil {
		return nil, err
	}
	work, err := job.prepare(ctx, nil)
	if err != nil {
		return nil, err
	}
	work.Policies = []*policy.Policy{wanted}

	result, err := fetch.Run(ctx, work)
	if err != nil || job.DryRun {
		return result, err
	}
	log := rundir.NewFetchLog(work.Store, job.Index, work.Files, wanted.Hash())
	return result, log.Write(ctx, job.Shard, job.Shards, job.ending(result))
}

// ending counts no source as asked after a fetch for only some origins or crawls, since it may have more.
func (j *Job) ending(result *fetch.Result) audit.Fetch {
	ended := audit.Fetch{BudgetEnded: result.BudgetEnded, FailedRows: result.FailedRows}
	if j.Top > 0 || len(j.Crawls) > 0 {
		return ended
	}

	finished := result.Sources
	if result.BudgetEnded {
		finished = finished[:len(finished)-1]
	}
	for _, source := range finished {
		ended.Asked = append(ended.Asked, source.Name)
	}
	return ended
}

// ForPolicies gets the evidence that any of the policies needs: for a sample, or if that is nil for the job's inputs.
// Policies share one fetch, unless they differ in as_of.
func ForPolicies(ctx context.Context, job Job, policies []*policy.Policy, sample *batch.Rows) (*fetch.Result, error) {
	if err := job.check(); err != nil {
		return nil, err
	}
	work, err := job.prepare(ctx, sample)
	if err != nil {
		return nil, err
	}

	byAsOf := map[int64][]*policy.Policy{}
	for _, p := range policies {
		byAsOf[p.Needs().AsOf] = append(byAsOf[p.Needs().AsOf], p)
	}
	var all *fetch.Result
	for _, asOf := range slices.Sorted(maps.Keys(byAsOf)) {
		work.Policies = byAsOf[asOf]
		result, err := fetch.Run(ctx, work)
		all = all.Join(result)
		if err != nil || result.BudgetEnded {
			return all, err
		}
	}
	return all, nil
}

// CostFromSample is a dry run for a corpus that has scale times the origins of a sample, which may be nil for the
// job's inputs. The result's Rows and Origins are those of the sample.
func CostFromSample(
	ctx context.Context, job Job, wanted *policy.Policy, sample *batch.Rows, scale float64,
) (*fetch.Result, error) {
	job.DryRun = true
	if err := job.check(); err != nil {
		return nil, err
	}
	work, err := job.prepare(ctx, sample)
	if err != nil {
		return nil, err
	}
	work.Policies = []*policy.Policy{wanted}
	work.Scale = scale
	return fetch.Run(ctx, work)
}

// prepare finds the corpus, unless a sample stands for it. The caller adds the policies.
func (j *Job) prepare(ctx context.Context, sample *batch.Rows) (fetch.Job, error) {
	store := cmp.Or(j.Store, storage.Default).ForProcesses(j.Shards)
	if !j.inOut {
		if err := rundir.CheckIndexDestination(ctx, store, j.Index, j.Inputs); err != nil {
			return fetch.Job{}, err
		}
	}
	work := fetch.Job{
		Options:    j.Options,
		Index:      j.Index,
		Sample:     sample,
		Layout:     j.Layout,
		SkipBad:    j.SkipBad,
		DryRun:     j.DryRun,
		Workers:    resolve.Workers(j.Workers),
		Shard:      j.Shard,
		Shards:     j.Shards,
		Store:      store,
		Version:    version.String(),
		OnProgress: j.OnProgress,
	}
	if sample != nil {
		return work, nil
	}

	files, _, err := resolve.Corpus(ctx, store, j.Inputs, j.FilesFrom)
	if err != nil {
		return fetch.Job{}, err
	}
	var bytes int64
	for i := range files {
		bytes += max(files[i].Size, 0)
	}
	m := meter.New(j.OnRead)
	m.Start(len(files), bytes)
	work.Files = files
	work.OnRead = m.Add
	return work, nil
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
