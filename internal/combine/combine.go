// Package combine adds the reports of finished runs up to one audit, and checks such an audit.
//
// The folder keeps a copy of each run's summary and manifest. All else in it but the tables of domains follows from
// those copies and these tables, so Verify makes it again with the code that wrote it.
//
// Two runs' inputs are compared by the hashes and ETags that they recorded. Where those cannot be compared, as between
// a disk and a bucket, the same name, size and number of rows count as the same file. Domains are added up in sorts
// that take about 50 bytes of disk for each domain of each run.
package combine

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"slices"
	"unicode/utf8"

	"github.com/robotsieve/robotsieve/audit"
	"github.com/robotsieve/robotsieve/internal/errs"
	"github.com/robotsieve/robotsieve/internal/resolve"
	"github.com/robotsieve/robotsieve/internal/rundir"
	"github.com/robotsieve/robotsieve/internal/verify"
	"github.com/robotsieve/robotsieve/internal/version"
	"github.com/robotsieve/robotsieve/storage"
)

// Source is the folder of a run, and the name of its dataset.
type Source struct{ Name, Dir string }

// Job is what Run does.
type Job struct {
	Runs []Source
	Out  string
	// OwnCrawl names the datasets that top-domains.csv is limited to. Without any it covers all.
	OwnCrawl []string
	Workers  int
	// Store, if set, is how files are reached.
	Store *storage.Store
}

// Result is what Run wrote.
type Result struct {
	Audit          *audit.Combined
	ManifestSHA256 string
	// Warnings are the summary's, and say what could not be checked of the runs.
	Warnings []string
}

// Run checks the runs' reports and writes their sum. It replaces an earlier combined audit in the folder.
func Run(ctx context.Context, job Job) (*Result, error) {
	job.Store = cmp.Or(job.Store, storage.Default)
	job.Workers = resolve.Workers(job.Workers)
	out := rundir.Dir{Store: job.Store, Path: job.Out}
	if err := job.check(ctx); err != nil {
		return nil, err
	}
	if _, err := replaceable(ctx, out); err != nil {
		return nil, err
	}
	runs, warnings, err := job.readRuns(ctx)
	if err != nil {
		return nil, err
	}
	if err := refuseRepeats(runs); err != nil {
		return nil, err
	}

	out, unlock, err := out.Lock(ctx, storage.Holder{Job: "combine", Role: "report", Description: "a combined report"})
	if err != nil {
		return nil, err
	}
	defer unlock()
	result, err := job.write(ctx, out, runs)
	out.Store.RemoveEmpty(ctx, out.TempDir())
	if err != nil {
		return nil, err
	}
	result.Warnings = slices.Concat(warnings, result.Audit.Summary.Warnings)
	return result, nil
}

func (j *Job) check(ctx context.Context) error {
	if j.Out == "" || len(j.Runs) == 0 {
		return errs.Usagef("--combine needs --out, and the folder of at least one run")
	}
	var names, dirs []string
	for _, source := range j.Runs {
		if source.Name == "" || source.Dir == "" {
			given := source.Name + "=" + storage.Public(source.Dir)
			return errs.Usagef("%q lacks a name or a folder: write NAME=OUT", given)
		}
		if !utf8.ValidString(source.Name) {
			return errs.Usagef("the name %q is not UTF-8: give the dataset another with NAME=OUT", source.Name)
		}
		names = append(names, source.Name)
		dirs = append(dirs, source.Dir)
	}
	for _, own := range j.OwnCrawl {
		if !slices.Contains(names, own) {
			return errs.Usagef("--own-crawl %s is the name of no dataset: give its runs as %s=OUT", own, own)
		}
	}
	return rundir.CheckDestination(ctx, j.Store, j.Out, dirs)
}

// readRuns checks one report at a time, which bounds the memory.
func (j *Job) readRuns(ctx context.Context) (runs []run, warnings []string, err error) {
	for i, source := range j.Runs {
		dir := rundir.Dir{Store: j.Store, Path: source.Dir}
		options := verify.Options{ReportOnly: true, Store: j.Store, Workers: j.Workers}
		checked, err := verify.Run(ctx, source.Dir, options)
		if err != nil {
			return nil, nil, err
		}
		for _, warning := range checked.Warnings {
			warnings = append(warnings, storage.Public(source.Dir)+": "+warning)
		}

		r, err := readRun(ctx, dir, rundir.SummaryPath)
		if err != nil {
			return nil, nil, err
		}
		r.Name = source.Name
		r.Copy = copyDir(i)
		runs = append(runs, r)
	}
	return runs, warnings, nil
}

func (j *Job) write(ctx context.Context, out rundir.Dir, runs []run) (*Result, error) {
	if err := removeEarlier(ctx, out); err != nil {
		return nil, err
	}

	m := &manifest{Format: rundir.Format, Combined: true, Tool: version.Tool(), Layout: audit.Layout}
	m.OwnCrawl = j.OwnCrawl
	create := func(rel string, fill func(io.Writer) error) error {
		sum, err := out.Store.WriteSummed(ctx, out.Join(rel), out.TempDir(), fill)
		m.Outputs = append(m.Outputs, audit.Output{Path: rel, Sum: sum})
		return err
	}
	report := report{store: j.Store, manifest: m, runs: runs, scratch: out.ScratchDir(), workers: j.Workers}
	defer os.RemoveAll(report.scratch)
	for _, r := range runs {
		if err := r.copyTo(ctx, create); err != nil {
			return nil, err
		}
		m.Runs = append(m.Runs, listedRun{Name: r.Name, ManifestSHA256: r.ManifestSHA256})
		table := r.dir.Join(inReport(audit.DomainsName))
		report.tables = append(report.tables, table)
		if slices.Contains(j.OwnCrawl, r.Name) {
			report.ownTables = append(report.ownTables, table)
		}
	}

	combined, err := report.write(ctx, create)
	if err != nil {
		return nil, fmt.Errorf("adding the runs up: %w", err)
	}
	m.Rows = combined.Summary.Rows
	sum, err := m.write(ctx, out)
	return &Result{Audit: combined, ManifestSHA256: sum.SHA256}, err
}
