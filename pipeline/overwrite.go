package pipeline

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/robotsieve/robotsieve/audit"
	"github.com/robotsieve/robotsieve/internal/ordered"
	"github.com/robotsieve/robotsieve/internal/origincache"
)

// overwrite removes an earlier run from the folder, once this job is known to be good.
func (p *plan) overwrite(ctx context.Context) error {
	f := p.out
	held, err := f.readContents(ctx)
	files := held.Files
	earlier := held.Job
	if errors.Is(err, errUnreadable) {
		earlier, err = p.jobInPlaceOfDamaged(ctx, files)
	}
	if err != nil {
		return err
	}
	if err := f.checkOwned(files, earlier.owns()); err != nil || earlier == nil {
		return err
	}
	if err := p.rehearse(ctx, files, earlier); err != nil {
		return fmt.Errorf("%w. The earlier run in %s is as it was", err, f)
	}
	return f.clear(ctx, files, earlier)
}

// jobInPlaceOfDamaged says whose the files are, where the folder's own record cannot be read.
func (p *plan) jobInPlaceOfDamaged(ctx context.Context, files listing) (*jobRecord, error) {
	if files.has(manifestPath) {
		return p.out.jobOfManifest(ctx)
	}
	return &p.record, nil
}

// rehearse does the job without storing anything. Of an input that the earlier run read
// to its end in the same way, it decides only the first rows.
func (p *plan) rehearse(ctx context.Context, files listing, earlier *jobRecord) error {
	decider := origincache.New(p.policy, p.index)
	proven := make([]bool, len(p.files))
	err := ordered.Each(ctx, len(p.files), p.job.Workers, func(ctx context.Context, i int) (err error) {
		proven[i], err = p.wasRead(ctx, files, earlier, i)
		if err != nil || !proven[i] {
			return err
		}
		if err := p.inspect(ctx, &p.files[i], &PlannedFile{}, decider, &audit.Counts{}); err != nil {
			return inFile(p.files[i].Name, err)
		}
		return nil
	})
	if err != nil {
		return err
	}

	r := newRunner(p, files)
	r.rehearsing = true
	r.meter = newMeter(nil)
	_, err = r.runFiles(ctx, slices.DeleteFunc(p.mine(), func(i int) bool { return proven[i] }))
	return err
}

var stateName = regexp.MustCompile(
	`(?s)^\.work/(files/[0-9a-f]{32}\.(json|origins|failed)|overrides\.csv|shards\.json|update/[0-9a-f]{32}/.+)$`)

// clear removes what a job wrote: the manifest first, then the receipts, and the job's record last.
func (f folder) clear(ctx context.Context, files listing, job *jobRecord) error {
	if err := f.reopen(ctx, files, job); err != nil {
		return err
	}
	if err := f.removeWhere(ctx, files, isStateFile); err != nil {
		return err
	}
	outputs := job.outputs()
	if err := f.removeWhere(ctx, files, func(rel string) bool { return outputs[rel] }); err != nil {
		return err
	}
	return f.store.Remove(ctx, f.at(jobPath))
}

// isStateFile reports whether some job can have written this file in .work, besides its record.
func isStateFile(rel string) bool { return stateName.MatchString(rel) }

// abandon removes the records of a job that stored no output. What stays only makes the next job ask for --overwrite.
func (f folder) abandon(ctx context.Context) {
	files, _ := f.list(ctx)
	_ = f.removeWhere(ctx, files, isStateFile)
	_ = f.store.Remove(ctx, f.at(jobPath))
	f.store.RemoveEmpty(ctx, f.at(filesDir))
	f.store.RemoveEmpty(ctx, f.temp())
}

// pruneFolders removes the folders that removing files has left empty.
func (f folder) pruneFolders(ctx context.Context, removed []string) {
	dirs := map[string]bool{}
	for _, rel := range removed {
		for dir := path.Dir(rel); dir != "."; dir = path.Dir(dir) {
			dirs[dir] = true
		}
	}
	deepestFirst := func(a, b string) int { return strings.Compare(b, a) }
	for _, dir := range slices.SortedFunc(maps.Keys(dirs), deepestFirst) {
		f.store.RemoveEmpty(ctx, f.at(dir))
	}
}
