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
	"errors"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/robotsieve/robotsieve/audit"
	"github.com/robotsieve/robotsieve/sinks"
	"github.com/robotsieve/robotsieve/storage"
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
	Changes *UpdateChanges `json:"changes,omitempty"`
}

// UpdateChanges counts the rows that an update decided otherwise than the run before it.
type UpdateChanges struct {
	NowDropped int64 `json:"now_dropped"`
	NowKept    int64 `json:"now_kept"`
}

// An updateRecord is what a job's record says of the jobs that had the folder before it.
type updateRecord struct {
	// Base is the last whole run, with only the verdicts among its outputs. It is nil if no run was whole.
	Base *Manifest `json:"base"`
	// Changed are the paths of Base's inputs that were not known to have the same rows when the update began.
	// They are sorted.
	Changed []string `json:"changed"`
	// Leftovers are the files of those jobs that this one does not write.
	Leftovers []string `json:"leftovers"`
}

// planUpdate says how this job takes over from an earlier one. It changes nothing.
func (p *plan) planUpdate(ctx context.Context, files listing, earlier *jobRecord) (*updateRecord, error) {
	if err := p.checkRemovals(ctx, files, earlier); err != nil {
		return nil, err
	}
	base, err := p.out.lastWholeRun(ctx, earlier)
	if err != nil && !errors.Is(err, errNotFinished) {
		return nil, err
	}
	changed, err := p.changedSince(ctx, base)
	if err != nil {
		return nil, err
	}

	fresh := &jobRecord{Settings: p.record.Settings, Inputs: p.record.Inputs, Cards: p.record.Cards}
	leftovers := files.strays(fresh.owns())
	return &updateRecord{Base: base, Changed: changed, Leftovers: leftovers}, nil
}

// lastWholeRun is given the job that has the folder. It fails with errNotFinished if no run was whole.
func (f folder) lastWholeRun(ctx context.Context, job *jobRecord) (*Manifest, error) {
	m, _, err := read[Manifest](ctx, f, manifestPath)
	switch {
	case err == nil:
		return m.asBase(), nil
	case !errors.Is(err, fs.ErrNotExist):
		return nil, err
	case job.Reopened != nil:
		return job.Reopened, nil
	case job.Update != nil && job.Update.Base != nil:
		return job.Update.Base, nil
	}
	return nil, errNotFinished
}

// errNotFinished means that a folder has no whole run.
var errNotFinished = errors.New("the run is not whole")

// asBase returns the manifest with only what an update is compared with.
func (m *Manifest) asBase() *Manifest {
	base := *m
	base.Cards = nil
	base.Outputs = slices.DeleteFunc(slices.Clone(m.Outputs), func(o audit.Output) bool {
		return !strings.HasPrefix(o.Path, string(sinks.Verdicts)+"/")
	})
	return &base
}

// changedSince compares the inputs while the receipts of the base, which may be nil, are still there.
func (p *plan) changedSince(ctx context.Context, base *Manifest) ([]string, error) {
	if base == nil {
		return nil, nil
	}
	earlier := inputsByPath(base.Inputs)
	paths := make([]string, len(p.files))
	err := storage.Each(ctx, len(p.files), func(ctx context.Context, i int) error {
		in := earlier[p.files[i].Rel]
		if in == nil {
			return nil
		}
		was, err := p.out.pastInput(ctx, &base.Settings, in)
		if err != nil {
			return err
		}
		like, err := p.found[i].compare(ctx, was)
		if like < sameRows {
			paths[i] = in.Path
		}
		return err
	})
	paths = slices.DeleteFunc(paths, func(path string) bool { return path == "" })
	slices.Sort(paths)
	return paths, err
}

// hasChanged reports whether an input of the base is another now. Once it is finished,
// that also covers an edit between two attempts at the update.
func (u *updateRecord) hasChanged(was, is *audit.Input) bool {
	if _, listed := slices.BinarySearch(u.Changed, was.Path); listed {
		return true
	}
	finished := is.Contents != "" || is.Rows.Read > 0
	return compareInputs(identityOf(was), identityOf(is)) == different || finished && !sameCounts(was, is)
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
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		if err == nil && m.Job == p.record.id() {
			return nil
		}
		if err := p.leaveBase(ctx, files); err != nil {
			return err
		}
	}

	current := p.record.stateFiles()
	return p.out.removeWhere(ctx, files, func(rel string) bool {
		return strings.HasPrefix(rel, filesDir+"/") && strings.HasSuffix(rel, ".json") && !current[rel]
	})
}

// leaveBase removes the manifest of the last whole run, and then its receipts of the inputs that have changed,
// which may be those of other shards.
func (p *plan) leaveBase(ctx context.Context, files listing) error {
	if !files.has(manifestPath) {
		return nil
	}
	if err := p.out.reopen(ctx, files, &p.record); err != nil {
		return err
	}
	var stale []string
	for i := range p.files {
		if _, changed := slices.BinarySearch(p.record.Update.Changed, p.files[i].Rel); changed {
			stale = append(stale, p.staleFiles(i)...)
		}
	}
	return p.out.removeAll(ctx, files, stale)
}

// stateFiles names the files in .work that a whole run of the job has, but for its record and its changes.
func (r *jobRecord) stateFiles() map[string]bool {
	names := map[string]bool{shardsPath: true, overridesPath: hasOverrides(r.Policy)}
	for i := range r.Inputs {
		names[checkpointPath(&r.Inputs[i])] = true
		names[originsPath(&r.Inputs[i])] = true
	}
	return names
}

// removeListed deletes, in any order, those of the files that the listing has.
func (f folder) removeListed(ctx context.Context, files listing, rels []string) error {
	err := storage.Each(ctx, len(rels), func(ctx context.Context, i int) error {
		if !files.has(rels[i]) {
			return nil
		}
		return f.store.Remove(ctx, f.at(rels[i]))
	})
	if err != nil {
		return err
	}
	for _, rel := range rels {
		delete(files, rel)
	}
	return nil
}

// removeWhere deletes the listed files that are stale, and the folders that this leaves empty.
func (f folder) removeWhere(ctx context.Context, files listing, stale func(rel string) bool) error {
	removed := files.strays(func(rel string) bool { return !stale(rel) })
	if err := f.removeListed(ctx, files, removed); err != nil {
		return err
	}
	// Another shard may be about to write a receipt.
	f.pruneFolders(ctx, slices.DeleteFunc(removed, func(rel string) bool { return path.Dir(rel) == filesDir }))
	return nil
}

// closeUpdate adds the list of changes to the manifest and the result, and removes what the manifest does not list.
func closeUpdate(ctx context.Context, f folder, job *jobRecord, m *Manifest, result *Result) error {
	if job.Update == nil {
		// An update of the same job may have left one, along with a .work that is gone.
		return f.store.Remove(ctx, f.at(changesPath))
	}
	files, err := f.list(ctx)
	if err != nil {
		return err
	}
	log := newChangeLog(f, job)
	result.Update = sinceBase(job, m.Inputs)
	if reason := log.whyNotWhole(files); reason != "" {
		result.Warnings = append(result.Warnings, "There is no "+changesPath+", because "+reason+".")
	} else {
		output, total, err := log.join(ctx, files, m.Inputs)
		if err != nil {
			return err
		}
		m.Outputs = append(m.Outputs, output)
		result.Update.Changes = (*UpdateChanges)(&total)
	}

	wanted := job.stateFiles()
	for _, output := range m.Outputs {
		wanted[output.Path] = true
	}
	owned := job.outputs()
	return f.removeWhere(ctx, files, func(rel string) bool {
		return (owned[rel] || isStateFile(rel)) && !wanted[rel] && path.Dir(rel) != log.partsDir
	})
}

// sinceBase is given the job's inputs, with the rows of those that are finished. It returns nil for no update.
func sinceBase(r *jobRecord, inputs []audit.Input) *Update {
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
		case r.Update.hasChanged(was, in):
			u.Changed = append(u.Changed, in.Path)
		}
		delete(unseen, in.Path)
	}
	u.Removed = append(u.Removed, slices.Sorted(maps.Keys(unseen))...)
	return u
}

// previewUpdate says what an update of the folder would find, or nil if this job would be none.
func (p *plan) previewUpdate(ctx context.Context) (*Update, error) {
	if !p.job.Update || p.job.Out == "" {
		return nil, nil
	}
	held, err := p.out.readContents(ctx)
	if err != nil {
		return nil, err
	}
	if err := p.out.checkOwned(held.Files, held.Job.owns()); err != nil || held.Job == nil {
		return nil, err
	}

	job := p.record
	job.Update, err = p.planUpdate(ctx, held.Files, held.Job)
	return sinceBase(&job, job.Inputs), err
}
