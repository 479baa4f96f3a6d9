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
	"github.com/robotsieve/robotsieve/storage"
)

// overwrite removes an earlier run from the folder, once this job is known to be good.
func (p *plan) overwrite(ctx context.Context) error {
	f := p.out
	files, err := f.list(ctx)
	if err != nil || len(files) == 0 {
		return err
	}
	earlier, _, err := earlierJob(ctx, f, files)
	if errors.Is(err, errUnreadable) {
		earlier, err = p.jobInPlaceOfDamaged(ctx, files)
	}
	if err != nil {
		return err
	}
	if err := f.checkOwned(files, earlier); err != nil || earlier == nil {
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
	err := ordered.Each(ctx, len(p.files), p.Workers, func(ctx context.Context, i int) (err error) {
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
	r.meter.report = nil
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
	owned := job.outputs()
	var state, outputs []string
	for rel := range files {
		if stateName.MatchString(rel) {
			state = append(state, rel)
		} else if owned[rel] {
			outputs = append(outputs, rel)
		}
	}
	for _, step := range [][]string{state, outputs, {jobPath}} {
		err := storage.Each(ctx, len(step), func(ctx context.Context, i int) error {
			return f.store.Remove(ctx, f.at(step[i]))
		})
		if err != nil {
			return err
		}
	}
	f.pruneFolders(ctx, outputs)
	return nil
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
