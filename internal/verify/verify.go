// Package verify checks a finished run's files, counts and verdicts.
package verify

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/robotsieve/robotsieve/audit"
	"github.com/robotsieve/robotsieve/internal/errs"
	"github.com/robotsieve/robotsieve/internal/humanize"
	"github.com/robotsieve/robotsieve/internal/resolve"
	"github.com/robotsieve/robotsieve/internal/rundir"
	"github.com/robotsieve/robotsieve/sinks"
	"github.com/robotsieve/robotsieve/storage"
)

// Options apply to Run.
type Options struct {
	// Index is used to decide rows again: every row of the inputs if it is the run's own and they are
	// at hand, and otherwise the kept rows. The default is the run's evidence, if it kept that.
	Index string
	// Policy stands in for the copy of the policy's overrides, if .work is gone. It must be the same policy.
	Policy string
	// DropLists and KeepLists are the run's lists, which go with Policy.
	DropLists, KeepLists []string
	Workers              int
	// Inputs say where the corpus is, if it has moved.
	Inputs []string
	// ReportOnly checks the manifest and the files of the report, and needs no others.
	ReportOnly bool
	// Store, if set, is how files are reached.
	Store *storage.Store
}

// Result is what Run found.
type Result struct {
	Files int `json:"files"`
	// Redecided counts the kept rows that were decided again, and OtherIndex is set if the run used another index.
	Redecided  int64    `json:"rows_decided_again"`
	OtherIndex bool     `json:"other_index"`
	Problems   []string `json:"problems"`
	// Unknown counts those of Redecided for which the index has no capture in effect.
	Unknown int64 `json:"kept_rows_unknown"`
	// Compared counts the rows of the inputs that were decided again and held against all that the run wrote.
	Compared int64 `json:"rows_compared"`
	// PageCompared is set if the page and the disclosure were made again from the summary, and compared.
	PageCompared bool `json:"page_compared"`
	// WithIndex is set if an index was used to decide rows again.
	WithIndex bool `json:"with_index"`
	// Warnings say what could not be checked, and how to read the problems.
	Warnings []string `json:"warnings"`
}

type verifier struct {
	dir      rundir.Dir
	options  Options
	manifest *rundir.Manifest
	summary  *audit.Summary
	listed   map[string]*audit.Output // the manifest's outputs
	target   sinks.Target

	mu     sync.Mutex
	result Result
}

func (v *verifier) problem(format string, args ...any) {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.result.Problems = append(v.result.Problems, fmt.Errorf(format, args...).Error())
}

func (v *verifier) warn(format string, args ...any) {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.result.Warnings = append(v.result.Warnings, fmt.Errorf(format, args...).Error())
}

// unreadable makes a problem of an error in what a file holds. It returns a failure of the storage.
func (v *verifier) unreadable(ctx context.Context, rel string, err error) error {
	if err == nil || errs.OfStorage(err) || ctx.Err() != nil {
		return err
	}
	v.problem("%s cannot be read: %v", rel, err)
	return nil
}

func (v *verifier) hasIndex() bool { return v.options.Index != "" || v.manifest.Evidence != "" }

type step = func(context.Context) error

// steps each rely on what the ones before have checked.
func (v *verifier) steps() []step {
	first := []step{v.checkFiles, v.checkSummary, v.checkReportListed}
	report := []step{v.checkDomains, v.checkUnmatched, v.checkPage}
	if v.options.ReportOnly {
		return slices.Concat(first, report)
	}
	return slices.Concat(first, []step{v.checkData}, report)
}

// Run checks every file, checksum and count of a run, and with an index its verdicts.
// If it finds problems it returns them, along with ErrCheck.
func Run(ctx context.Context, out string, options Options) (*Result, error) {
	if options.ReportOnly && (options.Index != "" || options.Policy != "" || len(options.Inputs) > 0) {
		return nil, errs.Usagef("--report-only decides no row again: leave out --index, --input and --policy")
	}
	if options.Policy == "" && len(options.DropLists)+len(options.KeepLists) > 0 {
		return nil, errs.Usagef("--drop-list and --keep-list go with --policy: name the run's policy too")
	}
	options.Workers = resolve.Workers(options.Workers)
	f := rundir.Dir{Store: cmp.Or(options.Store, storage.Default), Path: out}
	m, err := f.ReadManifest(ctx)
	if err != nil {
		return nil, err
	}
	v := &verifier{
		dir:      f,
		options:  options,
		manifest: m,
		listed:   map[string]*audit.Output{},
		target:   sinks.Target{Kinds: m.Settings.Write, Prefix: m.Settings.ColumnPrefix},
		result:   Result{Problems: []string{}, Warnings: []string{}},
	}
	if !v.hasIndex() && len(options.Inputs) > 0 {
		return nil, errs.Usagef("--input is for deciding the rows again: give the run's --index too")
	}
	v.target.SkipEmpty = m.Settings.SkipEmpty
	for i := range m.Outputs {
		v.listed[m.Outputs[i].Path] = &m.Outputs[i]
	}

	for _, step := range v.steps() {
		if err := step(ctx); err != nil {
			return nil, err
		}
		if len(v.result.Problems) > 0 {
			slices.Sort(v.result.Problems)
			return &v.result, errs.Checkf("%s does not verify: %s", out, humanize.List(v.result.Problems, 20))
		}
	}
	return &v.result, nil
}
