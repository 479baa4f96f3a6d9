package pipeline

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/robotsieve/robotsieve/audit"
	"github.com/robotsieve/robotsieve/internal/counts"
	"github.com/robotsieve/robotsieve/internal/extsort"
	"github.com/robotsieve/robotsieve/internal/resolve"
	"github.com/robotsieve/robotsieve/internal/rundir"
	"github.com/robotsieve/robotsieve/policy"
	"github.com/robotsieve/robotsieve/robotsindex"
	"github.com/robotsieve/robotsieve/storage"
)

// finish writes the evidence, the cards, the report and then the manifest, once every input is added.
// The job's index may be nil, and is then opened if it is needed.
func finish(
	ctx context.Context, f rundir.Dir, g *totals, index *robotsindex.Index, p *policy.Policy,
	limits audit.Limits, workers int,
) (*Result, error) {
	f.Sweep(false) // a shard may have been killed after another attempt at it had finished
	evidence, err := storedEvidence(ctx, f, g.job)
	if err != nil {
		return nil, err
	}
	if g.job.Update != nil { // Report may find the manifest of the earlier job
		if err := f.RemoveManifest(ctx, g.job); err != nil {
			return nil, err
		}
	}
	if evidence.identity == "" {
		evidence, err = writeEvidence(ctx, f, g, index, workers)
		if err != nil {
			return nil, err
		}
	}
	g.evidence = evidence.identity
	g.outputs = append(g.outputs, evidence.files...)

	carried, err := f.WriteCards(ctx, g.manifest())
	if err != nil {
		return nil, err
	}
	g.outputs = append(g.outputs, carried...)

	m := g.manifest()
	changes, err := listChanges(ctx, f, g.job, m.Inputs)
	if err != nil {
		return nil, err
	}
	report := &counts.Report{
		Store:      f.Store,
		Counts:     &g.counts,
		Sums:       &g.sums,
		Provenance: g.provenance(),
		Policy:     p,
		Limits:     limits,
		Scratch:    f.ScratchDir(),
		Workers:    workers,
		Memory:     g.memory,
		AnyGroups:  !g.job.Settings.LimitsGroups(),
	}
	report.Provenance.Update = changes.update.forReport(g.job)

	var listing errgroup.Group
	var listed []audit.Output
	listing.Go(func() (err error) {
		listed, err = changes.write(ctx)
		return err
	})
	summary, err := writeReport(ctx, f, g, report, m)
	if err := cmp.Or(listing.Wait(), err); err != nil {
		return nil, err
	}
	m.Outputs = append(m.Outputs, listed...)
	summary.Warnings = append(summary.Warnings, changes.warnings...)
	if err := closeUpdate(ctx, f, g.job, m); err != nil {
		return nil, err
	}

	slices.SortFunc(m.Outputs, rundir.ByPath)
	text := rundir.Marshal(m)
	if err := f.Write(ctx, rundir.ManifestPath, text); err != nil {
		return nil, err
	}
	return &Result{Summary: summary, Update: changes.update, ManifestSHA256: storage.SumOf(text).SHA256}, nil
}

// writeReport adds the report's files to the manifest.
func writeReport(
	ctx context.Context, f rundir.Dir, g *totals, report *counts.Report, m *rundir.Manifest,
) (*audit.Summary, error) {
	defer os.RemoveAll(report.Scratch)
	for i := range g.inputs {
		name := f.Join(rundir.OriginsPath(&g.inputs[i]))
		report.Origins = append(report.Origins, storage.Info{Name: name, Size: g.origins[i]})
	}

	summary, err := report.Write(ctx, func(name string, fill func(io.Writer) error) error {
		rel := rundir.ReportDir + "/" + name
		sum, err := f.Store.WriteSummed(ctx, f.Join(rel), f.TempDir(), fill)
		g.mu.Lock()
		defer g.mu.Unlock()
		m.Outputs = append(m.Outputs, audit.Output{Path: rel, Sum: sum})
		return err
	})
	if errors.Is(err, extsort.ErrDamaged) {
		return nil, fmt.Errorf("%w: remove it, and run the job again", err)
	}
	return summary, err
}

// ReportOptions apply to Report.
type ReportOptions struct {
	// MaxUnknown and MaxStale default to what the shards were given.
	MaxUnknown *float64
	MaxStale   *float64
	Workers    int
	// Store, if set, is how files are reached.
	Store *storage.Store
}

// Report writes a run's report and manifest from its stored counts, without
// the corpus. It fails with ErrCheck while some shards are missing.
func Report(ctx context.Context, out string, options ReportOptions) (*Result, error) {
	given := audit.Limits{MaxUnknown: options.MaxUnknown, MaxStale: options.MaxStale}
	if err := checkLimits(given); err != nil {
		return nil, err
	}

	f := rundir.Dir{Store: cmp.Or(options.Store, storage.Default), Path: out}
	seen, err := f.StoredJob(ctx)
	if err != nil {
		return nil, err
	}
	f, unlock, err := f.Lock(ctx, storage.Holder{Job: seen.ID(), Role: "report", Description: "a report"})
	if err != nil {
		return nil, err
	}
	defer unlock()
	job, err := f.StoredJob(ctx)
	if err != nil {
		return nil, err
	}
	if job.ID() != seen.ID() {
		return nil, fmt.Errorf("%s: another job has just taken the folder: run the command again", f)
	}
	return finishStored(ctx, f, job, given, resolve.Workers(options.Workers))
}

// finishStored finishes a job from its checkpoints.
func finishStored(
	ctx context.Context, f rundir.Dir, job *rundir.JobRecord, given audit.Limits, workers int,
) (*Result, error) {
	shards, _, err := rundir.Read[rundir.ShardsRecord](ctx, f, rundir.ShardsPath)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	shards = cmp.Or(shards, &rundir.ShardsRecord{})
	files, err := f.List(ctx)
	if err != nil {
		return nil, err
	}
	g := newTotals(job)
	order, shardOf := assign(job.Inputs, shards.Shards)
	if err := g.load(ctx, f, files, order); err != nil {
		return nil, err
	}
	if err := g.checkWhole(shardOf, shards.Shards); err != nil {
		return nil, err
	}
	p, err := f.StoredPolicy(ctx, job.Policy)
	if err != nil {
		return nil, err
	}

	limits := audit.Limits{
		MaxUnknown: cmp.Or(given.MaxUnknown, shards.MaxUnknown),
		MaxStale:   cmp.Or(given.MaxStale, shards.MaxStale),
	}
	result, err := finish(ctx, f, g, nil, p, limits, workers)
	if err != nil {
		return nil, err
	}

	// A run without shards has enforced its own limits. They stay on record.
	if shards.Shards == 0 {
		limits = given
	}
	return result, enforce(limits, result.Summary, "rows")
}
