package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/robotsieve/robotsieve/internal/errs"
	"github.com/robotsieve/robotsieve/internal/resolve"
	"github.com/robotsieve/robotsieve/internal/rundir"
	"github.com/robotsieve/robotsieve/policy"
	"github.com/robotsieve/robotsieve/robotsindex"
)

// openForExplain returns the policy and the index that the options name, themselves or through a run.
func (a *app) openForExplain(ctx context.Context, o *explainOptions) (*policy.Policy, *robotsindex.Index, error) {
	if o.run != "" {
		return a.openRun(ctx, rundir.Dir{Store: a.store, Path: o.run}, o.index)
	}
	p, err := resolve.Policy(ctx, a.store, o.policy)
	if err != nil {
		return nil, nil, err
	}
	index, err := robotsindex.Folder{Store: a.store, Dir: o.index}.Open(ctx)
	return p, index, err
}

func (a *app) openRun(ctx context.Context, run rundir.Dir, given string) (*policy.Policy, *robotsindex.Index, error) {
	m, err := run.ReadManifest(ctx)
	if err != nil {
		return nil, nil, err
	}
	p, err := run.StoredPolicy(ctx, m.Policy)
	if err != nil {
		return nil, nil, err
	}
	index, err := openIndexOfRun(ctx, run, m, given)
	if err != nil {
		return nil, nil, err
	}
	if !m.IsOwnIndex(index) {
		a.warn([]string{"The index has other captures than the run's had, so the run may have decided otherwise."})
	}
	return p, index, nil
}

// openIndexOfRun takes the given index, else the run's evidence, else the index that the run recorded.
func openIndexOfRun(ctx context.Context, run rundir.Dir, m *rundir.Manifest, given string) (*robotsindex.Index, error) {
	if given == "" && m.Evidence != "" {
		index, _, err := run.OpenEvidence(ctx, m)
		return index, err
	}
	dir := cmp.Or(given, run.RecordedIndex(ctx))
	if dir == "" {
		return nil, errs.Usagef("%s has no evidence, and does not record where its index is: give --index", run)
	}
	index, err := robotsindex.Folder{Store: run.Store, Dir: dir}.Open(ctx)
	if given == "" && errors.Is(err, robotsindex.ErrNoIndex) {
		return nil, fmt.Errorf("%s has no evidence, and its index is no longer in %s: give --index", run, dir)
	}
	return index, err
}
