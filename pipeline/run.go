package pipeline

import (
	"cmp"
	"context"
	"fmt"
	"io"

	"github.com/robotsieve/robotsieve/audit"
	"github.com/robotsieve/robotsieve/internal/plain"
	"github.com/robotsieve/robotsieve/internal/storage"
)

// Result is what a run came to.
type Result struct {
	// Summary is summary.json. For a shard it counts just the shard's files, and has no domains.
	*audit.Summary
	// Resumed counts the files that an earlier attempt had finished.
	Resumed int `json:"resumed_files"`
}

// Run does a job, or what an earlier attempt has left of it. One input's
// failure does not stop the others. A run that exceeds MaxUnknown is whole, and
// returns its result along with ErrCheck.
func Run(ctx context.Context, job Job) (*Result, error) {
	if job.Out == "" {
		return nil, usagef("name the output folder with --out")
	}
	ctx = storage.WithProcesses(ctx, job.Shards)
	p, err := newPlan(ctx, job)
	if err != nil {
		return nil, err
	}
	defer p.close()
	out := folder(p.Out)
	if err := p.index.Fetch(); err != nil {
		return nil, err
	}
	if p.Overwrite {
		if err := p.overwrite(ctx); err != nil {
			return nil, err
		}
	}
	files, err := p.claim(ctx)
	if err != nil {
		return nil, err
	}
	if err := p.forgetModified(ctx, files); err != nil {
		return nil, err
	}
	if result, err := p.alreadyDone(ctx, files); result != nil || err != nil {
		return result, err
	}
	if err := p.prepareFolder(ctx, files); err != nil {
		return nil, err
	}
	r := newRunner(p, files)
	if err := r.runAll(ctx); err != nil {
		// A job that got nowhere should not stand in the way of a corrected one.
		if len(files) == 0 && p.Shards == 0 && !r.published.Load() && ctx.Err() == nil {
			_ = storage.RemoveAll(ctx, out.at(workDir))
		}
		return nil, err
	}
	result := &Result{Resumed: r.resumed}
	if p.Shards > 0 {
		result.Summary = audit.Summarize(&r.gathered.counts, r.gathered.provenance())
		return result, nil
	}
	if result.Summary, err = out.finish(ctx, r.gathered, p.policy, p.Workers); err != nil {
		return nil, err
	}
	return result, checkUnknown(result.Summary, p.MaxUnknown)
}

func checkUnknown(s *audit.Summary, most *float64) error {
	if most == nil || float64(s.Coverage.Without)/float64(max(s.Total.Rows, 1)) <= *most {
		return nil
	}
	return checkf("%s of the rows are unknown, above --max-unknown %g: add the captures of the same crawls to the index", plain.Share(s.Coverage.Without, s.Total.Rows), *most)
}

func (p *plan) checkRejected(lines int64) error {
	if lines > 0 && !p.SkipBad {
		return fmt.Errorf("%s holds another job, which set %s aside under --skip-bad: give that again, or --overwrite", p.Out, plain.Count(lines, "bad line"))
	}
	return nil
}

// alreadyDone returns the result of a run that is whole.
func (p *plan) alreadyDone(ctx context.Context, files listing) (*Result, error) {
	if !files.has(manifestPath) {
		return nil, nil
	}
	m, _, err := read[Manifest](ctx, folder(p.Out), manifestPath)
	if err != nil || m == nil || m.Job != p.record.id() || !files.hasAll(m.Outputs) {
		return nil, err
	}
	summary, _, err := read[audit.Summary](ctx, folder(p.Out), summaryPath)
	if err = cmp.Or(err, p.checkRejected(m.Rows.Rejected)); err != nil || summary == nil {
		return nil, err
	}
	return &Result{summary, len(m.Inputs)}, checkUnknown(summary, p.MaxUnknown)
}

func (p *plan) prepareFolder(ctx context.Context, files listing) (err error) {
	out := folder(p.Out)
	// If there is a manifest, some output is missing.
	if err := out.reopen(ctx, files, &p.record); err != nil {
		return err
	}
	if name := p.policy.OverridesFile(); name != "" && !files.has(overridesPath) {
		err = storage.Write(ctx, out.at(overridesPath), out.temp(), func(w io.Writer) error {
			_, err := storage.Copy(ctx, w, name)
			return err
		})
	}
	if err == nil && p.Shards > 0 {
		err = storage.WriteFile(ctx, out.at(shardsPath), out.temp(), marshal(&shardsRecord{p.Shards, p.MaxUnknown}))
	}
	if !storage.IsRemote(p.Out) {
		out.sweep(p.Shards == 0)
	}
	return err
}
