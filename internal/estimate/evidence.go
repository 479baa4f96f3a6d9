package estimate

// This file gets the evidence, says where it is thin, and costs that of the whole corpus.

import (
	"context"
	"fmt"
	"os"
	"strings"

	"github.com/robotsieve/robotsieve/internal/batch"
	"github.com/robotsieve/robotsieve/internal/fetchjob"
	"github.com/robotsieve/robotsieve/internal/humanize"
	"github.com/robotsieve/robotsieve/pipeline"
	"github.com/robotsieve/robotsieve/policy"
	"github.com/robotsieve/robotsieve/sources"
	"github.com/robotsieve/robotsieve/storage"
)

func (e *estimator) addRobots(ctx context.Context, index string) error {
	_, err := pipeline.AddToIndex(ctx, pipeline.IndexJob{
		Index:   index,
		Sources: e.job.Robots,
		Workers: e.job.Workers,
		CaptureOptions: sources.CaptureOptions{
			Store:      e.job.Store,
			FetchedAt:  e.job.FetchedAt,
			TimeFormat: e.job.TimeFormat,
			CSVEscape:  e.job.CSVEscape,
			SkipBad:    e.job.SkipBad,
		},
	})
	return err
}

func (e *estimator) fetchAndEvaluate(ctx context.Context) (err error) {
	job := fetchjob.Job{
		Inputs:     e.job.Inputs,
		FilesFrom:  e.job.FilesFrom,
		Index:      e.job.Index,
		Layout:     e.job.Layout,
		Options:    e.job.Fetch,
		SkipBad:    e.job.SkipBad,
		Workers:    e.job.Workers,
		OnProgress: e.job.OnFetch,
		Store:      e.job.Store,
	}
	if job.Index == "" {
		job.Index, err = fetchjob.DefaultIndex(job.Store, job.Inputs, job.FilesFrom)
		if err != nil {
			return err
		}
	}
	e.result.Index = storage.Public(job.Index)

	if err := e.draw(ctx); err != nil {
		return err
	}
	var rows *batch.Rows
	if e.sample != nil {
		rows = &e.sample.rows
	}
	e.result.Fetched, err = fetchjob.ForPolicies(ctx, job, e.policiesToFetchFor(), rows)
	if err != nil {
		return err
	}
	if err := e.evaluate(ctx, job.Index); err != nil {
		return err
	}

	job.OnProgress = nil
	job.Budget = 0
	if e.result.Exact {
		return e.costOfRest(ctx, job, rows)
	}
	return e.extrapolateCost(ctx, job)
}

// allHistoryPreset needs a capture from the time of every row, however old, and so a search of every crawl.
const allHistoryPreset = "opt-in"

// sparesOldCrawls reports whether the fetch leaves out allHistoryPreset, which nobody named.
// It would turn a sample's minutes into hours.
func (j *Job) sparesOldCrawls() bool {
	return j.fetches() && len(j.Policies) == 0 && !j.Fetch.AllHistory
}

func (e *estimator) policiesToFetchFor() (wanted []*policy.Policy) {
	for i, name := range e.result.Names {
		if name != allHistoryPreset || !e.job.sparesOldCrawls() {
			wanted = append(wanted, e.policies[i])
		}
	}
	return wanted
}

// costOfRest is for a fetch that was for all rows.
func (e *estimator) costOfRest(ctx context.Context, job fetchjob.Job, rows *batch.Rows) error {
	if !e.result.Fetched.BudgetEnded && e.result.Fetched.FailedRows == 0 {
		return nil
	}
	cost, err := fetchjob.CostFromSample(ctx, job, e.policies[0], rows, 1)
	if err != nil {
		return err
	}
	e.result.FullJob.Fetch = &cost.Work
	return nil
}

// extrapolateCost plans against an empty index. The real one now has the sample's evidence, and would make all of
// the corpus seem done.
func (e *estimator) extrapolateCost(ctx context.Context, job fetchjob.Job) (err error) {
	job.Index, err = os.MkdirTemp("", "robotsieve-index-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(job.Index)

	scale := e.sample.originScale(e.policies[0].NeedsTime())
	cost, err := fetchjob.CostFromSample(ctx, job, e.policies[0], &e.sample.rows, scale)
	if err != nil {
		return err
	}
	e.result.FullJob.Fetch = &cost.Work
	e.result.FullJob.Scale = scale
	return nil
}

// thinEvidence is the share of rows without evidence from which a warning says so.
const thinEvidence = 0.2

func (e *estimator) addWarnings() {
	r := e.result
	warn := func(format string, args ...any) { r.Warnings = append(r.Warnings, fmt.Sprintf(format, args...)) }

	if r.Fetched != nil {
		r.Warnings = append(r.Warnings, r.Fetched.Warnings...)
		if r.Fetched.BudgetEnded {
			warn("The budget ended the fetch, so evidence is missing. The same command goes on with it.")
		}
		if r.Fetched.FailedRows > 0 {
			warn("Requests failed for %s. The same command asks again.", humanize.Count(r.Fetched.FailedRows, "row"))
		}
		if e.job.Fetch.Top > 0 && !r.Exact {
			warn("--top chose among the sample's origins, so a run with it would have less evidence than this.")
		}
	}

	if e.job.sparesOldCrawls() && r.Policies[allHistoryPreset].NoEvidence.Share > 0 {
		warn("Old crawls that only %s needs were not asked, which would take hours. To ask them, add --all-history.",
			allHistoryPreset)
	}

	var thin []string
	for _, name := range r.Names {
		if r.Policies[name].NoEvidence.Share >= thinEvidence {
			thin = append(thin, name)
		}
	}
	if len(thin) > 0 {
		warn("Under %s, %.0f%% or more of the rows have no evidence. The shares are what a run on this evidence "+
			"would drop, and more evidence can change them.", strings.Join(thin, ", "), 100*thinEvidence)
	}
	if 0 < r.RowsWithTokens && r.RowsWithTokens < r.RowsSampled {
		warn("Only %s of %s have a token count. The shares of tokens leave out the others.",
			humanize.Number(r.RowsWithTokens), humanize.Count(r.RowsSampled, "row"))
	}
}
