package rundir

import (
	"context"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/robotsieve/robotsieve/storage"
)

// RemoveInOrder deletes, in their order, those of the files that the listing has.
func (f Dir) RemoveInOrder(ctx context.Context, files Listing, rels []string) error {
	for _, rel := range rels {
		if !files.Has(rel) {
			continue
		}
		delete(files, rel)
		if err := f.Store.Remove(ctx, f.Join(rel)); err != nil {
			return err
		}
	}
	return nil
}

// Clear removes what a job wrote: the manifest first, then the checkpoints, and the job's record last.
func (f Dir) Clear(ctx context.Context, files Listing, job *JobRecord) error {
	if err := f.Reopen(ctx, files, job); err != nil {
		return err
	}
	if err := f.RemoveWhere(ctx, files, IsStateFile); err != nil {
		return err
	}
	outputs := job.Outputs()
	if err := f.RemoveWhere(ctx, files, func(rel string) bool { return outputs[rel] }); err != nil {
		return err
	}
	return f.Store.Remove(ctx, f.Join(JobPath))
}

// Abandon removes the records of a job that stored no output. What stays only makes the next job ask for --overwrite.
func (f Dir) Abandon(ctx context.Context) {
	files, _ := f.List(ctx)
	_ = f.RemoveWhere(ctx, files, IsStateFile)
	_ = f.Store.Remove(ctx, f.Join(JobPath))
	f.Store.RemoveEmpty(ctx, f.Join(FilesDir))
	f.Store.RemoveEmpty(ctx, f.TempDir())
}

// pruneFolders removes the folders that removing files has left empty.
func (f Dir) pruneFolders(ctx context.Context, removed []string) {
	dirs := map[string]bool{}
	for _, rel := range removed {
		for dir := path.Dir(rel); dir != "."; dir = path.Dir(dir) {
			dirs[dir] = true
		}
	}
	deepestFirst := func(a, b string) int { return strings.Compare(b, a) }
	for _, dir := range slices.SortedFunc(maps.Keys(dirs), deepestFirst) {
		f.Store.RemoveEmpty(ctx, f.Join(dir))
	}
}

// Reopen removes the manifest of a run that is about to change, and leaves a record of whose files these are.
func (f Dir) Reopen(ctx context.Context, files Listing, job *JobRecord) error {
	if !files.Has(ManifestPath) {
		return nil
	}
	if !files.Has(JobPath) {
		record := Marshal(job)
		if err := f.Write(ctx, JobPath, record); err != nil {
			return err
		}
		files[JobPath] = int64(len(record))
	}
	delete(files, ManifestPath)
	return f.RemoveManifest(ctx, job)
}

// RemoveManifest first notes the job's own manifest in its record, so that a later update
// still finds the last whole run if this attempt fails.
func (f Dir) RemoveManifest(ctx context.Context, job *JobRecord) error {
	m, _, err := Read[Manifest](ctx, f, ManifestPath)
	if err != nil && !AbsentOrDamaged(err) {
		return err
	}
	if m != nil && m.Job == job.ID() {
		job.Reopened = m.asBase()
		if err := f.Write(ctx, JobPath, Marshal(job)); err != nil {
			return err
		}
	}
	return f.Store.Remove(ctx, f.Join(ManifestPath))
}

// RemoveListed deletes, in any order, those of the files that the listing has.
func (f Dir) RemoveListed(ctx context.Context, files Listing, rels []string) error {
	err := storage.Each(ctx, len(rels), func(ctx context.Context, i int) error {
		if !files.Has(rels[i]) {
			return nil
		}
		return f.Store.Remove(ctx, f.Join(rels[i]))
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
func (f Dir) RemoveWhere(ctx context.Context, files Listing, stale func(rel string) bool) error {
	removed := files.Strays(func(rel string) bool { return !stale(rel) })
	if err := f.RemoveListed(ctx, files, removed); err != nil {
		return err
	}
	// Another shard may be about to write a checkpoint.
	f.pruneFolders(ctx, slices.DeleteFunc(removed, func(rel string) bool { return path.Dir(rel) == FilesDir }))
	return nil
}
