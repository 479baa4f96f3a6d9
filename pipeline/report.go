package pipeline

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/robotsieve/robotsieve/audit"
	"github.com/robotsieve/robotsieve/internal/extsort"
	"github.com/robotsieve/robotsieve/policy"
	"github.com/robotsieve/robotsieve/storage"
)

const summaryPath = reportDir + "/" + audit.SummaryName

// finish writes the cards, the report and then the manifest, once every input is gathered.
func (f folder) finish(
	ctx context.Context, g *gathered, p *policy.Policy, limits audit.Limits, workers int,
) (*Result, error) {
	f.sweep(false)           // a shard may have been killed after another attempt at it had finished
	if g.job.Update != nil { // Report may find the manifest of the earlier job
		if err := f.removeManifest(ctx, g.job); err != nil {
			return nil, err
		}
	}
	carried, err := f.carry(ctx, g.manifest())
	if err != nil {
		return nil, err
	}
	g.outputs = append(g.outputs, carried...)

	report := audit.Report{
		Store:      f.store,
		Counts:     &g.counts,
		Provenance: g.provenance(),
		Cache:      &g.cache,
		Overrides:  p.Overrides(),
		Limits:     limits,
		Scratch:    f.scratch(),
		Workers:    workers,
		AnyGroups:  !g.limitsGroups(),
	}
	defer os.RemoveAll(report.Scratch)
	for i := range g.inputs {
		name := f.at(statePath(&g.inputs[i], ".origins"))
		report.Origins = append(report.Origins, storage.Info{Name: name, Size: g.origins[i]})
	}

	m := g.manifest()
	summary, err := report.Write(ctx, func(name string, fill func(io.Writer) error) error {
		rel := reportDir + "/" + name
		sum, err := f.store.WriteSummed(ctx, f.at(rel), f.temp(), fill)
		g.mu.Lock()
		defer g.mu.Unlock()
		m.Outputs = append(m.Outputs, audit.Output{Path: rel, Sum: sum})
		return err
	})
	if errors.Is(err, extsort.ErrDamaged) {
		return nil, fmt.Errorf("%w: remove it, and run the job again", err)
	}
	if err != nil {
		return nil, err
	}

	result := &Result{Summary: summary}
	if err := f.closeUpdate(ctx, g.job, m, result); err != nil {
		return nil, err
	}

	slices.SortFunc(m.Outputs, byPath)
	text := marshal(m)
	if err := f.write(ctx, manifestPath, text); err != nil {
		return nil, err
	}
	result.ManifestSHA256 = storage.SumOf(text).SHA256
	return result, nil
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
func Report(ctx context.Context, out string, options ReportOptions) (*audit.Summary, error) {
	result, err := ReportResult(ctx, out, options)
	if result == nil {
		return nil, err
	}
	return result.Summary, err
}

// ReportResult is Report with the manifest's checksum.
func ReportResult(ctx context.Context, out string, options ReportOptions) (*Result, error) {
	given := audit.Limits{MaxUnknown: options.MaxUnknown, MaxStale: options.MaxStale}
	if err := checkLimits(given); err != nil {
		return nil, err
	}

	f := folder{storage.Or(ctx, options.Store), out}
	seen, err := f.storedJob(ctx)
	if err != nil {
		return nil, err
	}
	f, unlock, err := f.lock(ctx, storage.Holder{Job: seen.id(), Role: "report", Description: "a report"})
	if err != nil {
		return nil, err
	}
	defer unlock()
	job, err := f.storedJob(ctx)
	if err != nil {
		return nil, err
	}
	if job.id() != seen.id() {
		return nil, fmt.Errorf("%s: another job has just taken the folder: run the command again", f)
	}
	return f.report(ctx, job, given, workersOr(options.Workers))
}

func (f folder) storedJob(ctx context.Context) (*jobRecord, error) {
	job, _, err := read[jobRecord](ctx, f, jobPath)
	if err != nil {
		return nil, err
	}
	if job == nil || job.Format == 0 {
		return nil, fmt.Errorf("%s holds no run's stored counts (%s is missing): name the --out of a run",
			f, jobPath)
	}
	return job, nil
}

// report finishes a job from its receipts.
func (f folder) report(ctx context.Context, job *jobRecord, given audit.Limits, workers int) (*Result, error) {
	shards, _, err := read[shardsRecord](ctx, f, shardsPath)
	if err != nil {
		return nil, err
	}
	shards = cmp.Or(shards, &shardsRecord{})
	files, err := f.list(ctx)
	if err != nil {
		return nil, err
	}
	g := newGathered(job)
	order, shardOf := assign(job.Inputs, shards.Shards)
	if err := g.load(ctx, f, files, order); err != nil {
		return nil, err
	}
	if err := g.checkWhole(shardOf, shards.Shards); err != nil {
		return nil, err
	}
	p, err := f.storedPolicy(ctx, job.Policy)
	if err != nil {
		return nil, err
	}

	limits := audit.Limits{
		MaxUnknown: cmp.Or(given.MaxUnknown, shards.MaxUnknown),
		MaxStale:   cmp.Or(given.MaxStale, shards.MaxStale),
	}
	result, err := f.finish(ctx, g, p, limits, workers)
	if err != nil {
		return nil, err
	}

	// A run without shards has enforced its own limits. They stay on record.
	if shards.Shards == 0 {
		limits = given
	}
	return result, enforce(limits, result.Summary, "rows")
}
