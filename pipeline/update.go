package pipeline

// An update makes the folder of one job that of another. It goes in this order, and each step can be repeated:
//
//  1. The new job's record replaces the old one. It holds the last whole run, and names the files that are to go.
//  2. The manifest is removed, and then the receipts of the inputs that have changed or gone.
//  3. Each input without a receipt under the new settings is run (update_file.go). Its old receipt is removed
//     before any output is replaced, so a receipt never describes other bytes than those that are stored.
//  4. The list of changes is put together (update_changes.go), and what the new job does not write is removed.
//  5. The manifest is written.
//
// From step 1 on, the record alone says that an update is under way. So shards and Report need not be told.

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/robotsieve/robotsieve/audit"
	"github.com/robotsieve/robotsieve/internal/storage"
	"github.com/robotsieve/robotsieve/sinks"
)

// Update is how a job differs from the last whole run in its folder.
type Update struct {
	// New, Changed and Removed are the paths of inputs.
	New     []string `json:"new_inputs"`
	Changed []string `json:"changed_inputs"`
	Removed []string `json:"removed_inputs"`
	// DecidedAgain is set if the index, the policy or another setting differs, so that every input is read.
	DecidedAgain bool `json:"decided_again"`
	// Changes counts the rows of report/changes.parquet. It is nil if there is no such file, or none yet.
	Changes *Change `json:"changes,omitempty"`
}

// An updateRecord is what a job's record says of the jobs that had the folder before it.
type updateRecord struct {
	// Base is the last whole run, with only the verdicts among its outputs. It is nil if no run was whole.
	Base *Manifest `json:"base"`
	// Leftovers are the files of those jobs that this one does not write.
	Leftovers []string `json:"leftovers"`
}

// planUpdate says how this job takes over from an earlier one. It changes nothing.
func (p *plan) planUpdate(ctx context.Context, files listing, earlier *jobRecord) (*updateRecord, error) {
	if err := p.checkRemovals(earlier); err != nil {
		return nil, err
	}
	base, _, err := read[Manifest](ctx, p.out, manifestPath)
	if err != nil {
		return nil, err
	}
	if base == nil && earlier.Update != nil {
		base = earlier.Update.Base
	}
	if base != nil {
		base.Cards = nil
		base.Outputs = slices.DeleteFunc(base.Outputs, func(o audit.Output) bool {
			return !strings.HasPrefix(o.Path, string(sinks.Verdicts)+"/")
		})
	}

	written := (&jobRecord{Settings: p.record.Settings, Inputs: p.record.Inputs, Cards: p.record.Cards}).outputs()
	return &updateRecord{Base: base, Leftovers: files.strays(func(rel string) bool { return written[rel] })}, nil
}

// checkRemovals refuses to take an input for removed if an empty folder stands in its way, as a mount point does
// while nothing is mounted. Every other way of being out of reach has failed the search for the inputs.
func (p *plan) checkRemovals(earlier *jobRecord) error {
	present := inputsByPath(p.record.Inputs)
	checked := map[string]bool{}
	for _, in := range earlier.Inputs {
		name, onDisk := storage.LocalPath(in.Source)
		if present[in.Path] != nil || !onDisk || checked[filepath.Dir(name)] {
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

func inputsByPath(inputs []audit.Input) map[string]*audit.Input {
	byPath := make(map[string]*audit.Input, len(inputs))
	for i := range inputs {
		byPath[inputs[i].Path] = &inputs[i]
	}
	return byPath
}

// openUpdate removes what describes another job than this one.
func (p *plan) openUpdate(ctx context.Context, files listing) error {
	if files.has(manifestPath) {
		m, _, err := read[Manifest](ctx, p.out, manifestPath)
		if err != nil || m != nil && m.Job == p.record.id() {
			return err
		}
		if err := p.out.reopen(ctx, files, &p.record); err != nil {
			return err
		}
	}

	current := p.record.stateFiles()
	return p.out.removeWhere(ctx, files, func(rel string) bool {
		return strings.HasPrefix(rel, workDir+"/files/") && strings.HasSuffix(rel, ".json") && !current[rel]
	})
}

// stateFiles names the files in .work that a whole run of the job has, but for its record and its changes.
func (r *jobRecord) stateFiles() map[string]bool {
	names := map[string]bool{shardsPath: true, overridesPath: hasOverrides(r.Policy)}
	for i := range r.Inputs {
		names[statePath(&r.Inputs[i], ".json")] = true
		names[statePath(&r.Inputs[i], ".origins")] = true
	}
	return names
}

// removeWhere deletes the listed files that are stale, and the folders that this leaves empty outside .work.
func (f folder) removeWhere(ctx context.Context, files listing, stale func(rel string) bool) error {
	doomed := slices.DeleteFunc(slices.Sorted(maps.Keys(files)), func(rel string) bool { return !stale(rel) })
	err := storage.Each(ctx, len(doomed), func(ctx context.Context, i int) error {
		return f.store.Remove(ctx, f.at(doomed[i]))
	})
	if err != nil {
		return err
	}
	for _, rel := range doomed {
		delete(files, rel)
	}
	// Another shard may be about to write a receipt.
	f.pruneFolders(ctx, slices.DeleteFunc(doomed, func(rel string) bool { return path.Dir(rel) == workDir+"/files" }))
	return nil
}

// closeUpdate adds the list of changes to the manifest and the result, and removes what the manifest does not list.
func (f folder) closeUpdate(ctx context.Context, job *jobRecord, m *Manifest, result *Result) error {
	if job.Update == nil {
		// An update of the same job may have left one, along with a .work that is gone.
		return f.store.Remove(ctx, f.at(changesPath))
	}
	files, err := f.list(ctx)
	if err != nil {
		return err
	}
	log := newChangeLog(f, job)
	result.Update = job.sinceBase(m.Inputs)
	if reason := log.whyNotWhole(files); reason != "" {
		result.Warnings = append(result.Warnings, "There is no "+changesPath+", because "+reason+".")
	} else {
		output, total, err := log.join(ctx, files)
		if err != nil {
			return err
		}
		m.Outputs = append(m.Outputs, output)
		result.Update.Changes = &total
	}

	wanted := job.stateFiles()
	for _, output := range m.Outputs {
		wanted[output.Path] = true
	}
	owned := job.outputs()
	return f.removeWhere(ctx, files, func(rel string) bool {
		return (owned[rel] || stateName.MatchString(rel)) && !wanted[rel] && path.Dir(rel) != log.partsDir
	})
}

// sinceBase is given the job's inputs, with the rows of those that are finished. It returns nil for no update.
func (r *jobRecord) sinceBase(inputs []audit.Input) *Update {
	if r.Update == nil {
		return nil
	}
	base := cmp.Or(r.Update.Base, &Manifest{Settings: r.Settings})
	u := &Update{
		New:          []string{},
		Changed:      []string{},
		Removed:      []string{},
		DecidedAgain: !base.Settings.equal(&r.Settings),
	}

	unseen := inputsByPath(base.Inputs)
	for i := range inputs {
		in := &inputs[i]
		switch was := unseen[in.Path]; {
		case was == nil:
			u.New = append(u.New, in.Path)
		case !sameFile(was, in), in.Rows.Read > 0 && !sameRows(was, in):
			u.Changed = append(u.Changed, in.Path)
		}
		delete(unseen, in.Path)
	}
	u.Removed = append(u.Removed, slices.Sorted(maps.Keys(unseen))...)
	return u
}

// previewUpdate says what an update of the folder would find, or nil if this job would be none.
func (p *plan) previewUpdate(ctx context.Context) (*Update, error) {
	if !p.Update || p.Out == "" {
		return nil, nil
	}
	files, err := p.out.list(ctx)
	if err != nil {
		return nil, err
	}
	earlier, _, err := earlierJob(ctx, p.out, files)
	if err != nil {
		return nil, err
	}
	if err := p.out.checkOwned(files, earlier); err != nil || earlier == nil {
		return nil, err
	}

	job := p.record
	job.Update, err = p.planUpdate(ctx, files, earlier)
	return job.sinceBase(job.Inputs), err
}
