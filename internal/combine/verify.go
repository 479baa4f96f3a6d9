package combine

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"path"
	"reflect"
	"slices"
	"strings"

	"github.com/robotsieve/robotsieve/audit"
	"github.com/robotsieve/robotsieve/internal/errs"
	"github.com/robotsieve/robotsieve/internal/humanize"
	"github.com/robotsieve/robotsieve/internal/resolve"
	"github.com/robotsieve/robotsieve/internal/rundir"
	"github.com/robotsieve/robotsieve/internal/verify"
	"github.com/robotsieve/robotsieve/internal/version"
	"github.com/robotsieve/robotsieve/storage"
)

type verifier struct {
	dir      rundir.Dir
	options  verify.Options
	manifest *manifest
	sums     map[string]storage.Sum // of the manifest's outputs
	runs     []run
	result   verify.Result
}

func (v *verifier) problem(format string, args ...any) {
	v.result.Problems = append(v.result.Problems, fmt.Sprintf(format, args...))
}

// Verify is verify.Run for a combined audit. It needs nothing but the folder.
func Verify(ctx context.Context, out string, options verify.Options) (*verify.Result, error) {
	if options.Index != "" || options.Policy != "" || len(options.Inputs) > 0 {
		return nil, errs.Usagef("%s is a combined audit, which has no rows to decide again: "+
			"give --index, --input and --policy when you verify its runs", out)
	}
	dir := rundir.Dir{Store: cmp.Or(options.Store, storage.Default), Path: out}
	m, err := readManifest(ctx, dir)
	if err != nil {
		return nil, err
	}
	if m.Format > rundir.Format {
		return nil, fmt.Errorf("%s has format %d: use a newer release", dir.Join(rundir.ManifestPath), m.Format)
	}

	v := &verifier{dir: dir, options: options, manifest: m, sums: rundir.SumsByPath(m.Outputs)}
	v.result = verify.Result{Files: len(m.Outputs), Problems: []string{}, Warnings: []string{}}
	v.result.PageCompared = m.Layout == audit.Layout
	for _, step := range []func(context.Context) error{v.checkFiles, v.checkRuns, v.checkReport} {
		err := step(ctx)
		if errs.OfStorage(err) || ctx.Err() != nil {
			return nil, cmp.Or(err, ctx.Err())
		}
		if err != nil {
			v.problem("%v", err)
		}
		if problems := v.result.Problems; len(problems) > 0 {
			return &v.result, errs.Checkf("%s does not verify: %s", out, humanize.List(problems, 20))
		}
	}
	return &v.result, nil
}

// checkFiles allows files beside the report if only that is to be checked, such as a signature.
func (v *verifier) checkFiles(ctx context.Context) error {
	files, err := listFiles(ctx, v.dir)
	if err != nil {
		return err
	}
	for _, rel := range files.Strays(func(rel string) bool {
		_, listed := v.sums[rel]
		beside := v.options.ReportOnly && !strings.HasPrefix(rel, inReport(""))
		return listed || beside || strings.HasPrefix(rel, rundir.ManifestPath)
	}) {
		v.problem("%s is unlisted", rel)
	}

	for _, output := range v.manifest.Outputs {
		if !files.Has(output.Path) {
			v.problem("%s is missing", output.Path)
			continue
		}
		sum, err := v.dir.Store.Copy(ctx, io.Discard, v.dir.Join(output.Path))
		if err != nil {
			return err
		}
		if sum != output.Sum {
			v.problem("%s has changed", output.Path)
		}
	}
	return nil
}

func (v *verifier) checkRuns(ctx context.Context) error {
	if len(v.manifest.Runs) == 0 {
		v.problem("%s lists no run", rundir.ManifestPath)
	}
	for i, listed := range v.manifest.Runs {
		if _, found := v.sums[copyDir(i)+"/"+audit.SummaryName]; !found {
			return fmt.Errorf("%s leaves out %s", rundir.ManifestPath, copyDir(i))
		}
		r, err := readRun(ctx, rundir.Dir{Store: v.dir.Store, Path: v.dir.Join(copyDir(i))}, audit.SummaryName)
		if err != nil {
			return err
		}
		if r.ManifestSHA256 != listed.ManifestSHA256 {
			v.problem("%s is not the run that %s lists", copyDir(i), rundir.ManifestPath)
		}
		for _, name := range slices.Concat(r.Summary.Unbalanced(), r.Summary.Unfounded(nil)) {
			v.problem("%s: %s does not follow from its tables", copyDir(i), name)
		}
		r.Name = listed.Name
		r.Copy = copyDir(i)
		v.runs = append(v.runs, r)
	}
	return refuseRepeats(v.runs)
}

// checkReport makes the report again, from the copies and the folder's own tables of domains.
func (v *verifier) checkReport(ctx context.Context) error {
	scratch, err := os.MkdirTemp("", "robotsieve-domains-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)

	r := report{
		store:     v.dir.Store,
		manifest:  v.manifest,
		runs:      v.runs,
		tables:    []string{v.dir.Join(inReport(audit.DomainsName))},
		ownTables: []string{v.dir.Join(inReport(audit.OwnDomainsName))},
		scratch:   scratch,
		workers:   resolve.Workers(v.options.Workers),
	}
	made := 2 * len(v.runs)
	again, err := r.write(ctx, func(rel string, fill func(io.Writer) error) error {
		made++
		listed, found := v.sums[rel]
		if !found {
			return fmt.Errorf("%s leaves out %s", rundir.ManifestPath, rel)
		}
		summer := storage.NewSummer(io.Discard)
		err := fill(summer)
		if err == nil && v.mustEqual(rel) && summer.Sum() != listed {
			v.problem("%s does not follow from the runs' summaries and the domains", rel)
		}
		return err
	})
	if err != nil {
		return err
	}
	if made != len(v.manifest.Outputs) {
		v.problem("%s lists files that are no part of this audit", rundir.ManifestPath)
	}
	return v.checkFigures(ctx, again.Summary)
}

// mustEqual reports whether making a file again gives the same bytes. A table's row groups may end elsewhere.
func (v *verifier) mustEqual(rel string) bool {
	switch path.Base(rel) {
	case audit.TopDomainsName:
		return true
	case audit.SummaryName:
		return v.sameRelease()
	case audit.PageName, audit.DisclosureName:
		return v.manifest.Layout == audit.Layout
	}
	return false
}

func (v *verifier) sameRelease() bool {
	return v.manifest.Tool == version.Tool() && v.manifest.Layout == audit.Layout
}

// checkFigures compares what every release counts alike.
func (v *verifier) checkFigures(ctx context.Context, want *audit.Summary) error {
	got, _, err := rundir.Read[audit.Summary](ctx, v.dir, rundir.SummaryPath)
	if err != nil {
		return err
	}
	sameTables := reflect.DeepEqual(got.Tables, want.Tables)
	if !sameTables || got.Rows != want.Rows || got.Total != want.Total || got.Domains.Count != want.Domains.Count {
		v.problem("%s is not the sum of the runs", rundir.SummaryPath)
	}
	if v.manifest.Rows != want.Rows {
		v.problem("%s does not give the rows of the runs", rundir.ManifestPath)
	}

	if !v.sameRelease() {
		v.result.Warnings = append(v.result.Warnings, fmt.Sprintf("Another release (%s) made this audit, so of its "+
			"summary only the totals and tables were checked. Verify it with that release.", v.manifest.Tool))
	}
	if v.manifest.Layout != audit.Layout {
		v.result.Warnings = append(v.result.Warnings, "Its page and its disclosure were not held against the summary.")
	}
	return nil
}
