package pipeline

import (
	"context"
	"errors"
	"slices"

	"github.com/robotsieve/robotsieve/audit"
	"github.com/robotsieve/robotsieve/internal/counts"
	"github.com/robotsieve/robotsieve/internal/errs"
	"github.com/robotsieve/robotsieve/internal/ordered"
	"github.com/robotsieve/robotsieve/internal/origincache"
	"github.com/robotsieve/robotsieve/robotsindex"
	"github.com/robotsieve/robotsieve/sinks"
	"github.com/robotsieve/robotsieve/sources"
)

// Plan is what a job would do.
type Plan struct {
	Files []PlannedFile `json:"files"`
	Bytes int64         `json:"bytes"`
	// Rows counts those of the files whose rows are known without reading them.
	Rows   int64            `json:"rows"`
	Write  []sinks.Kind     `json:"write"`
	Policy audit.PolicyInfo `json:"policy"`
	Index  robotsindex.Info `json:"index"`
	Sample Sample           `json:"sample"`
	// Update is set if the job is an update, and its folder holds a run.
	Update *Update `json:"update,omitempty"`
}

// PlannedFile is one input of a Plan.
type PlannedFile struct {
	Path string `json:"path"`
	Size int64  `json:"size"`
	Rows *int64 `json:"rows"` // nil if it is not known
	audit.Columns
	Error string `json:"error,omitempty"`
}

// Sample is the verdicts on the first rows of some of the files.
type Sample struct {
	Rows     audit.Rows       `json:"rows"`
	Coverage float64          `json:"coverage"`
	Reason   map[string]int64 `json:"reason"`
	Warnings []string         `json:"warnings"`
	// Grades and Gates are as in a run's summary, for these rows.
	Grades *audit.Grades `json:"grades"`
	Gates  []audit.Gate  `json:"gates"`
}

const (
	sampledFiles = 16
	sampledRows  = 10000 // of each, or a little more
)

// DryRun opens every input and decides a sample, but writes nothing. If some
// inputs would fail it returns the plan along with an error, which is ErrCheck
// if all is well but that the sample exceeds MaxUnknown or MaxStale.
func DryRun(ctx context.Context, job Job) (*Plan, error) {
	p, err := newPlan(ctx, job)
	if err != nil {
		return nil, err
	}
	defer p.close()
	if job.Out != "" {
		if err := p.checkOut(ctx); err != nil {
			return nil, err
		}
	}

	mine := slices.Sorted(slices.Values(p.mine()))
	result := &Plan{
		Files:  make([]PlannedFile, len(mine)),
		Write:  p.target.Kinds,
		Policy: p.record.Policy,
		Index:  p.record.Index,
	}
	if job.Update && job.Out != "" {
		result.Update, err = p.previewUpdate(ctx)
		if err != nil {
			return nil, err
		}
	}
	decider := origincache.New(p.policy, p.index)
	step := (len(mine) + sampledFiles - 1) / sampledFiles
	samples := make([]audit.Counts, sampledFiles)
	failures := make([]error, len(mine))

	err = ordered.Each(ctx, len(mine), 4*p.job.Workers, func(ctx context.Context, n int) error {
		file := &p.files[mine[n]]
		planned := &result.Files[n]
		planned.Path = file.Rel
		planned.Size = file.Size
		var sample *audit.Counts
		if n%step == 0 {
			sample = &samples[n/step]
		}

		err := p.inspect(ctx, file, planned, decider, sample)
		if err == nil || errors.Is(err, robotsindex.ErrDamaged) {
			return err
		}
		planned.Error = err.Error()
		failures[n] = errs.InFile(file.Name, err)
		return nil
	})
	if err != nil {
		return nil, err
	}

	summary := result.addUp(samples, p.record.Basis(), p.job.limits())
	if err := errors.Join(failures...); err != nil {
		return result, err
	}
	return result, enforce(p.job.limits(), summary, "sampled rows")
}

// addUp returns the summary of the sample.
func (p *Plan) addUp(samples []audit.Counts, provenance audit.Provenance, limits audit.Limits) *audit.Summary {
	for _, file := range p.Files {
		p.Bytes += file.Size
		if file.Rows != nil {
			p.Rows += *file.Rows
		}
	}

	total := &samples[0]
	for i := 1; i < len(samples); i++ {
		total.Merge(&samples[i])
	}
	s := audit.Summarize(total, provenance)
	s.SetLimits(limits)
	p.Sample = Sample{
		Rows:     s.Rows,
		Coverage: s.Coverage.Share,
		Reason:   s.Reason,
		Warnings: s.Warnings,
		Grades:   s.Coverage.Grades,
		Gates:    s.Gates,
	}
	return s
}

// inspect opens an input, and decides its first rows into sample unless that is nil.
func (p *plan) inspect(
	ctx context.Context, file *sources.File, planned *PlannedFile, decider *origincache.Decider, sample *audit.Counts,
) error {
	request := p.request()
	request.FailOnBadLine = !p.job.SkipBad
	corpus, err := sources.Open(ctx, file, request)
	if err != nil {
		return err
	}
	defer corpus.Close()

	planned.Columns = audit.Columns(corpus.Chosen)
	if corpus.Rows() >= 0 {
		planned.Rows = new(corpus.Rows())
	}
	if err := p.target.CheckColumns(corpus.Columns()); err != nil {
		return err
	}
	if sample == nil {
		return nil
	}

	return corpus.Scan(ctx, func(pages *sources.Pages) (bool, error) {
		if err := decider.DecideRows(ctx, &pages.Rows); err != nil {
			return false, err
		}
		sample.Merge(counts.OfBatch(&pages.Rows))
		return sample.Rows().Read < sampledRows, nil
	})
}
