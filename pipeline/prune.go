package pipeline

// This file keeps an update from removing outputs that the user did not ask to be rid of.

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/robotsieve/robotsieve/audit"
	"github.com/robotsieve/robotsieve/internal/dataset/delta"
	"github.com/robotsieve/robotsieve/internal/humanize"
	"github.com/robotsieve/robotsieve/internal/rundir"
	"github.com/robotsieve/robotsieve/sinks"
	"github.com/robotsieve/robotsieve/storage"
)

// checkRemovals refuses to remove the outputs of an input that is gone, or of a kind that is no longer written,
// unless Prune allows it or a table's log removed the input.
func (p *plan) checkRemovals(ctx context.Context, files rundir.Listing, earlier *rundir.JobRecord) error {
	gone, err := p.goneInputs(ctx, files, earlier)
	if err != nil {
		return err
	}
	if err := p.checkMounted(gone); err != nil || p.job.Prune {
		return err
	}

	if len(gone) > 0 {
		var paths []string
		for _, in := range gone {
			paths = append(paths, in.Path)
		}
		return fmt.Errorf("%s has the outputs of %s that this job does not find (%s): name the whole corpus, "+
			"or give --update with --prune to remove them",
			p.out, humanize.Count(len(gone), "input"), humanize.List(paths, 5))
	}

	const unwritten = "%s has %s, which this job does not write: name it in --write, " +
		"or give --update with --prune to remove it"
	for _, kind := range earlier.Settings.Write {
		if !slices.Contains(p.target.Kinds, kind) {
			return fmt.Errorf(unwritten, p.out, kind)
		}
	}
	if earlier.Settings.Evidence == rundir.EvidenceCopy && p.record.Settings.Evidence == "" {
		return fmt.Errorf(unwritten, p.out, rundir.EvidenceDir)
	}
	return nil
}

// goneInputs returns the earlier job's inputs that this one lacks, less those that failed
// and left no output, and those that a table's log removed.
func (p *plan) goneInputs(ctx context.Context, files rundir.Listing, earlier *rundir.JobRecord) ([]audit.Input, error) {
	present := rundir.InputsByPath(p.record.Inputs)
	gone := slices.DeleteFunc(slices.Clone(earlier.Inputs), func(in audit.Input) bool {
		isStored := func(kind sinks.Kind) bool { return files.Has(rundir.OutputPath(&in, kind)) }
		onlyFailed := files.Has(rundir.FailedPath(&in)) && !slices.ContainsFunc(sinks.Kinds(), isStored)
		return present[in.Path] != nil || onlyFailed
	})

	checked := map[string]bool{}
	for i := range p.files {
		member := p.files[i].Delta
		if len(gone) == 0 || member == nil || checked[member.Folder] {
			continue
		}
		checked[member.Folder] = true
		isRemoved, err := p.removedByLog(ctx, i)
		if err != nil {
			return nil, err
		}
		gone = slices.DeleteFunc(gone, isRemoved)
	}
	return gone, nil
}

// removedByLog returns a test for the inputs that lay in the same Delta table as this one, and are no longer live.
// A live file that the job merely leaves out does not pass.
func (p *plan) removedByLog(ctx context.Context, i int) (func(audit.Input) bool, error) {
	member := p.files[i].Delta
	log, err := p.job.Store.List(ctx, storage.Join(member.Folder, delta.LogFolder))
	if err != nil {
		return nil, err
	}
	table, err := delta.Load(ctx, p.job.Store, member.Folder, log)
	if err != nil {
		return nil, err
	}
	live := map[string]bool{}
	for _, file := range table.Files {
		live[file.Path] = true
	}

	folder := strings.TrimSuffix(filepath.ToSlash(p.found[i].Identity.Source), member.Path)
	return func(in audit.Input) bool {
		path, inTable := strings.CutPrefix(filepath.ToSlash(in.Source), folder)
		return inTable && !live[path]
	}, nil
}

// checkMounted refuses to take an input for removed if an empty folder stands in its way, as a mount point does
// while nothing is mounted.
func (p *plan) checkMounted(gone []audit.Input) error {
	checked := map[string]bool{}
	for _, in := range gone {
		name, onDisk := storage.LocalPath(in.Source)
		if !onDisk || checked[filepath.Dir(name)] {
			continue
		}
		checked[filepath.Dir(name)] = true
		if dir := emptyFolderAbove(name); dir != "" {
			return fmt.Errorf("the input %s is gone and the folder %s is empty, as if a disk were not mounted: "+
				"mount it, or remove the folder if its files are to leave %s", in.Path, dir, p.out)
		}
	}
	return nil
}

// emptyFolderAbove returns the nearest folder above a file that can be read, if it is empty.
func emptyFolderAbove(name string) string {
	for dir := filepath.Dir(name); dir != name; name, dir = dir, filepath.Dir(dir) {
		entries, err := os.ReadDir(dir)
		if err != nil {
			continue
		}
		if len(entries) == 0 {
			return dir
		}
		break
	}
	return ""
}
