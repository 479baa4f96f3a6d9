package rundir

import (
	"context"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/robotsieve/robotsieve/internal/ordered"
)

// Clear removes what a job wrote: the manifest first, then the checkpoints, and the job's record last.
func (d Dir) Clear(ctx context.Context, files Listing, job *JobRecord) error {
	if err := d.Reopen(ctx, files, job); err != nil {
		return err
	}
	if err := d.RemoveWhere(ctx, files, IsStateFile); err != nil {
		return err
	}
	outputs := job.Outputs()
	written := func(rel string) bool { return outputs[rel] || job.ownsEvidence(rel) }
	if err := d.RemoveWhere(ctx, files, written); err != nil {
		return err
	}
	return d.Store.Remove(ctx, d.Join(JobPath))
}

// Abandon removes the records of a job that stored no output. What stays only makes the next job ask for --overwrite.
func (d Dir) Abandon(ctx context.Context) {
	files, _ := d.List(ctx)
	_ = d.RemoveWhere(ctx, files, IsStateFile)
	_ = d.Store.Remove(ctx, d.Join(JobPath))
	d.Store.RemoveEmpty(ctx, d.Join(FilesDir))
	d.Store.RemoveEmpty(ctx, d.TempDir())
}

// pruneFolders removes the folders that removing files has left empty.
func (d Dir) pruneFolders(ctx context.Context, removed []string) {
	dirs := map[string]bool{}
	for _, rel := range removed {
		for dir := path.Dir(rel); dir != "."; dir = path.Dir(dir) {
			dirs[dir] = true
		}
	}
	deepestFirst := func(a, b string) int { return strings.Compare(b, a) }
	for _, dir := range slices.SortedFunc(maps.Keys(dirs), deepestFirst) {
		d.Store.RemoveEmpty(ctx, d.Join(dir))
	}
}

// Reopen removes the manifest of a run that is about to change, and leaves a record of whose files these are.
func (d Dir) Reopen(ctx context.Context, files Listing, job *JobRecord) error {
	if !files.Has(ManifestPath) {
		return nil
	}
	if !files.Has(JobPath) {
		record := Marshal(job)
		if err := d.Write(ctx, JobPath, record); err != nil {
			return err
		}
		files[JobPath] = int64(len(record))
	}
	delete(files, ManifestPath)
	return d.RemoveManifest(ctx, job)
}

// RemoveManifest first notes the job's own manifest in its record, so that a later update
// still finds the last whole run if this attempt fails.
func (d Dir) RemoveManifest(ctx context.Context, job *JobRecord) error {
	m, raw, err := Read[Manifest](ctx, d, ManifestPath)
	if err != nil && !AbsentOrDamaged(err) {
		return err
	}
	if m != nil && m.Job == job.ID() {
		job.Reopened, err = d.asBase(ctx, m, raw)
		if err != nil {
			return err
		}
		if err := d.Write(ctx, JobPath, Marshal(job)); err != nil {
			return err
		}
	}
	return d.Store.Remove(ctx, d.Join(ManifestPath))
}

// RemoveListed deletes, in any order, those of the files that the listing has.
func (d Dir) RemoveListed(ctx context.Context, files Listing, rels []string) error {
	err := ordered.EachIO(ctx, len(rels), func(ctx context.Context, i int) error {
		if !files.Has(rels[i]) {
			return nil
		}
		return d.Store.Remove(ctx, d.Join(rels[i]))
	})
	if err != nil {
		return err
	}
	for _, rel := range rels {
		delete(files, rel)
	}
	return nil
}

// RemoveWhere deletes the listed files that are stale, and the folders that this leaves empty.
func (d Dir) RemoveWhere(ctx context.Context, files Listing, stale func(rel string) bool) error {
	removed := files.Strays(func(rel string) bool { return !stale(rel) })
	if err := d.RemoveListed(ctx, files, removed); err != nil {
		return err
	}
	// Another shard may be about to write a checkpoint.
	d.pruneFolders(ctx, slices.DeleteFunc(removed, func(rel string) bool { return path.Dir(rel) == FilesDir }))
	return nil
}
