package pipeline

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"reflect"
	"slices"

	"github.com/robotsieve/robotsieve/audit"
	"github.com/robotsieve/robotsieve/internal/errs"
	"github.com/robotsieve/robotsieve/internal/humanize"
	"github.com/robotsieve/robotsieve/internal/rundir"
	"github.com/robotsieve/robotsieve/storage"
)

// Result is what a run came to.
type Result struct {
	// Summary is summary.json. For a shard it counts just the shard's files, and has no domains.
	*audit.Summary
	// Resumed counts the files that an earlier attempt had finished.
	Resumed int `json:"resumed_files"`
	// ManifestSHA256 vouches for every file of the run. A shard has none.
	ManifestSHA256 string `json:"manifest_sha256,omitempty"`
	// Update is set if the run took its folder over from another job.
	Update *Update `json:"update,omitempty"`
}

// Run does a job, or what an earlier attempt has left of it. One input's
// failure does not stop the others. A run that exceeds MaxUnknown or MaxStale
// is whole, and returns its result along with ErrCheck.
func Run(ctx context.Context, job Job) (*Result, error) {
	if job.Out == "" {
		return nil, errs.Usagef("name the output folder with --out")
	}
	p, err := newPlan(ctx, job)
	if err != nil {
		return nil, err
	}
	defer p.close()

	if err := p.checkOut(ctx); err != nil {
		return nil, err
	}
	unlock, err := p.lockFolder(ctx)
	if err != nil {
		return nil, err
	}
	defer unlock()

	files, err := p.takeFolder(ctx)
	if err != nil {
		return nil, err
	}
	result, err := p.alreadyDone(ctx, files)
	if !errors.Is(err, rundir.ErrNotFinished) {
		return result, err
	}
	if err := p.prepareFolder(ctx, files); err != nil {
		return nil, err
	}

	r := newRunner(p, files)
	if err := r.runAll(ctx); err != nil {
		r.giveUpFolder(ctx)
		return nil, err
	}
	return r.conclude(ctx)
}

// checkOut refuses an output folder that overlaps anything that the job reads, or lies in another run's.
func (p *plan) checkOut(ctx context.Context) error {
	inputs := slices.Concat(p.job.Inputs, p.job.Robots)
	if p.record.Settings.Evidence != rundir.EvidenceIndex {
		inputs = append(inputs, rundir.IndexParts(p.job.Index)...)
	}
	inputs = append(inputs, p.job.FilesFrom)
	for _, list := range p.policy.Lists() {
		inputs = append(inputs, list.Name)
	}
	files := slices.AppendSeq([]string{rundir.ManifestPath}, maps.Keys(p.record.Outputs()))
	return rundir.CheckDestination(ctx, p.job.Store, p.job.Out, inputs, files...)
}

// takeFolder makes the folder this job's, and returns what it holds that is still good.
func (p *plan) takeFolder(ctx context.Context) (rundir.Listing, error) {
	if p.job.Overwrite {
		if err := p.overwrite(ctx); err != nil {
			return nil, err
		}
	}
	files, err := p.recordJob(ctx)
	if err != nil {
		return nil, err
	}
	if p.record.Update != nil {
		if err := p.openUpdate(ctx, files); err != nil {
			return nil, err
		}
	}
	p.finished = newTotals(&p.record)
	return files, p.forgetModified(ctx, files)
}

// giveUpFolder keeps a job that got nowhere from standing in the way of a corrected one.
func (r *runner) giveUpFolder(ctx context.Context) {
	gotNowhere := len(r.plan.jobFiles(r.listed)) == 0 && !r.published.Load()
	if gotNowhere && r.job.Shards == 0 && ctx.Err() == nil {
		r.plan.out.Abandon(ctx)
	}
}

// conclude writes the report and the manifest, unless this is one shard of several.
func (r *runner) conclude(ctx context.Context) (*Result, error) {
	if r.job.Shards > 0 {
		summary := audit.Summarize(&r.totals.counts, r.totals.provenance())
		return &Result{Summary: summary, Resumed: r.resumed, Update: sinceBase(&r.plan.record, r.totals.inputs)}, nil
	}
	result, err := finish(ctx, r.plan.out, r.totals, r.plan.index, r.plan.policy, r.job.limits(), r.job.Workers)
	if err != nil {
		return nil, err
	}
	result.Resumed = r.resumed
	return result, enforce(r.job.limits(), result.Summary, "rows")
}

func (p *plan) checkRejected(lines int64) error {
	if lines > 0 && !p.job.SkipBad {
		return fmt.Errorf("%s holds another job, which set %s aside under --skip-bad: give that again, or --overwrite",
			p.job.Out, humanize.Count(lines, "bad line"))
	}
	return nil
}

// alreadyDone returns the result of a run that is whole.
// It fails with rundir.ErrNotFinished if work is left, or the report is to record other limits.
func (p *plan) alreadyDone(ctx context.Context, files rundir.Listing) (*Result, error) {
	if !files.Has(rundir.ManifestPath) {
		return nil, rundir.ErrNotFinished
	}
	m, raw, err := rundir.Read[rundir.Manifest](ctx, p.out, rundir.ManifestPath)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, rundir.ErrNotFinished
	}
	if err != nil {
		return nil, err
	}
	if m.Job != p.record.ID() || !files.HasAll(m.Outputs) {
		return nil, rundir.ErrNotFinished
	}

	summary, _, err := rundir.Read[audit.Summary](ctx, p.out, rundir.SummaryPath)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, rundir.ErrNotFinished
	}
	if err != nil {
		return nil, err
	}
	if err := p.checkRejected(m.Rows.Rejected); err != nil {
		return nil, err
	}

	if p.applyLimits(summary) {
		if p.job.Shards == 0 && files.Has(rundir.JobPath) {
			return nil, rundir.ErrNotFinished
		}
		summary.Warnings = append(summary.Warnings, "The stored report does not record these limits.")
	}

	result := &Result{
		Summary:        summary,
		Resumed:        len(m.Inputs),
		ManifestSHA256: storage.SumOf(raw).SHA256,
	}
	return result, enforce(p.job.limits(), summary, "rows")
}

// applyLimits gives a stored summary this attempt's limits, if it has any, and reports whether they are others.
func (p *plan) applyLimits(s *audit.Summary) (changed bool) {
	if !p.job.hasLimits() {
		return false
	}

	recorded := s.Gates
	s.SetLimits(p.job.limits())
	return !reflect.DeepEqual(recorded, s.Gates)
}

func (p *plan) prepareFolder(ctx context.Context, files rundir.Listing) error {
	// If there is a manifest, some output is missing.
	if err := p.out.Reopen(ctx, files, &p.record); err != nil {
		return err
	}
	if err := p.copyOverrides(ctx, files); err != nil {
		return err
	}
	p.out.Sweep(p.job.Shards == 0)
	if p.job.Shards == 0 && !p.job.hasLimits() && p.record.Update == nil { // an update replaces the earlier job's
		return nil
	}
	shards := &rundir.ShardsRecord{Shards: p.job.Shards, Limits: p.job.limits()}
	return p.out.Write(ctx, rundir.ShardsPath, rundir.Marshal(shards))
}

func (p *plan) copyOverrides(ctx context.Context, files rundir.Listing) error {
	for i, list := range p.policy.Lists() {
		rel := rundir.OverridesPath(i)
		if files.Has(rel) && p.record.Update == nil {
			continue
		}
		if err := p.out.Write(ctx, rel, list.Text); err != nil {
			return err
		}
	}
	return nil
}
