package pipeline

// An update makes the folder of one job that of another. It goes in this order, and each step can be repeated:
//
//  1. The new job's record replaces the old one. It holds the last whole run, and names the files that are to go.
//  2. The manifest is removed, and then the checkpoints of the inputs that have changed or gone.
//  3. Each input without a checkpoint under the new settings is run (update_file.go). Its old checkpoint is removed
//     before any output is replaced, so a checkpoint never describes other bytes than those that are stored.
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
	"github.com/robotsieve/robotsieve/internal/ordered"
	"github.com/robotsieve/robotsieve/internal/rundir"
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

// planUpdate says how this job takes over from an earlier one. It changes nothing.
func (p *plan) planUpdate(
	ctx context.Context, files rundir.Listing, earlier *rundir.JobRecord,
) (*rundir.UpdateRecord, error) {
	if err := p.checkRemovals(ctx, files, earlier); err != nil {
		return nil, err
	}
	base, err := p.out.LastWholeRun(ctx, earlier)
	if err != nil && !errors.Is(err, rundir.ErrNotFinished) {
		return nil, err
	}
	changed, err := p.changedSince(ctx, base)
	if err != nil {
		return nil, err
	}

	fresh := &rundir.JobRecord{Settings: p.record.Settings, Inputs: p.record.Inputs, Cards: p.record.Cards}
	leftovers := p.jobFiles(files).Strays(fresh.Owns())
	return &rundir.UpdateRecord{Base: base, Changed: changed, Leftovers: leftovers}, nil
}

// changedSince compares the inputs while the checkpoints of the base, which may be nil, are still there.
func (p *plan) changedSince(ctx context.Context, base *rundir.Manifest) ([]string, error) {
	if base == nil {
		return nil, nil
	}
	earlier := rundir.InputsByPath(base.Inputs)
	paths := make([]string, len(p.files))
	err := ordered.EachIO(ctx, len(p.files), func(ctx context.Context, i int) error {
		in := earlier[p.files[i].Rel]
		if in == nil || p.found[i].MatchesManifest(in) {
			return nil
		}
		was, err := p.out.PastInput(ctx, &base.Settings, in)
		if err != nil {
			return err
		}
		like, err := p.found[i].Compare(ctx, was)
		if like < rundir.SameRows {
			paths[i] = in.Path
		}
		return err
	})
	paths = slices.DeleteFunc(paths, func(path string) bool { return path == "" })
	slices.Sort(paths)
	return paths, err
}

// openUpdate removes what describes another job than this one.
func (p *plan) openUpdate(ctx context.Context, files rundir.Listing) error {
	if files.Has(rundir.ManifestPath) {
		m, _, err := rundir.Read[rundir.Manifest](ctx, p.out, rundir.ManifestPath)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		if err == nil && m.Job == p.record.ID() {
			return nil
		}
		if err := p.leaveBase(ctx, files); err != nil {
			return err
		}
	}

	current := p.record.StateFiles()
	return p.out.RemoveWhere(ctx, files, func(rel string) bool {
		return strings.HasPrefix(rel, rundir.FilesDir+"/") && strings.HasSuffix(rel, ".json") && !current[rel]
	})
}

// leaveBase removes the manifest of the last whole run, and then its checkpoints of the inputs that have changed,
// which may be those of other shards.
func (p *plan) leaveBase(ctx context.Context, files rundir.Listing) error {
	if !files.Has(rundir.ManifestPath) {
		return nil
	}
	if err := p.out.Reopen(ctx, files, &p.record); err != nil {
		return err
	}
	return p.forgetInputs(ctx, files, func(i int) bool {
		_, changed := slices.BinarySearch(p.record.Update.Changed, p.files[i].Rel)
		return changed
	})
}

// A changeList is what an update came to. Its zero value is that of a job that is no update.
type changeList struct {
	update   *Update
	warnings []string
	log      *changeLog // nil unless the list is to be written
	parts    []part
}

// listChanges adds up the changes of the inputs, as they were read.
func listChanges(ctx context.Context, f rundir.Dir, job *rundir.JobRecord, inputs []audit.Input) (*changeList, error) {
	if job.Update == nil {
		// An update of the same job may have left one, along with a .work that is gone.
		return &changeList{}, f.Store.Remove(ctx, f.Join(rundir.ChangesPath))
	}
	files, err := f.List(ctx)
	if err != nil {
		return nil, err
	}
	log := newChangeLog(f, job)
	if err := log.convertOlderParts(ctx, files); err != nil {
		return nil, err
	}
	list := &changeList{update: sinceBase(job, inputs)}
	if reason := log.whyNotWhole(files); reason != "" {
		list.warnings = []string{"There is no " + rundir.ChangesPath + ", because " + reason + "."}
		return list, nil
	}

	list.log = log
	list.parts, err = log.readParts(ctx, inputs)
	total := &UpdateChanges{}
	for _, p := range list.parts {
		total.NowDropped += p.NowDropped
		total.NowKept += p.NowKept
	}
	list.update.Changes = total
	return list, err
}

// write returns the file of changed rows, if there is to be one.
func (l *changeList) write(ctx context.Context) ([]audit.Output, error) {
	if l.log == nil {
		return nil, nil
	}
	output, err := l.log.join(ctx, l.parts)
	return []audit.Output{output}, err
}

// forReport returns nil unless the job was an update of a whole run.
func (u *Update) forReport(job *rundir.JobRecord) *audit.Update {
	if u == nil || job.Update.Base == nil {
		return nil
	}
	changes := cmp.Or(u.Changes, &UpdateChanges{})
	return &audit.Update{
		EarlierStartedAt:      job.Update.Base.StartedAt,
		EarlierManifestSHA256: job.Update.Base.SHA256,
		NewInputs:             len(u.New),
		ChangedInputs:         len(u.Changed),
		RemovedInputs:         len(u.Removed),
		DecidedAgain:          u.DecidedAgain,
		RowsCompared:          u.Changes != nil,
		NowDropped:            changes.NowDropped,
		NowKept:               changes.NowKept,
	}
}

// closeUpdate removes what the manifest does not list.
func closeUpdate(ctx context.Context, f rundir.Dir, job *rundir.JobRecord, m *rundir.Manifest) error {
	if job.Update == nil {
		return nil
	}
	files, err := f.List(ctx)
	if err != nil {
		return err
	}

	log := newChangeLog(f, job)
	wanted := job.StateFiles()
	for _, output := range m.Outputs {
		wanted[output.Path] = true
	}
	owned := job.Outputs()
	return f.RemoveWhere(ctx, files, func(rel string) bool {
		return (owned[rel] || rundir.IsStateFile(rel)) && !wanted[rel] && path.Dir(rel) != log.partsDir
	})
}

// sinceBase is given the job's inputs, with the rows of those that are finished. It returns nil for no update.
func sinceBase(r *rundir.JobRecord, inputs []audit.Input) *Update {
	if r.Update == nil {
		return nil
	}
	base := cmp.Or(r.Update.Base, &rundir.Manifest{Settings: r.Settings})
	u := &Update{
		New:          []string{},
		Changed:      []string{},
		Removed:      []string{},
		DecidedAgain: !base.Settings.Equal(&r.Settings),
	}

	unseen := rundir.InputsByPath(base.Inputs)
	for i := range inputs {
		in := &inputs[i]
		switch was := unseen[in.Path]; {
		case was == nil:
			u.New = append(u.New, in.Path)
		case r.Update.HasChanged(was, in):
			u.Changed = append(u.Changed, in.Path)
		}
		delete(unseen, in.Path)
	}
	u.Removed = append(u.Removed, slices.Sorted(maps.Keys(unseen))...)
	return u
}

// previewUpdate says what an update of the folder would find, or nil if it holds no job.
func (p *plan) previewUpdate(ctx context.Context) (*Update, error) {
	held, err := p.out.ReadContents(ctx)
	if err != nil {
		return nil, err
	}
	if err := p.out.CheckOwned(p.jobFiles(held.Files), held.Job.Owns()); err != nil || held.Job == nil {
		return nil, err
	}

	job := p.record
	job.Update, err = p.planUpdate(ctx, held.Files, held.Job)
	return sinceBase(&job, job.Inputs), err
}
