package pipeline

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/robotsieve/robotsieve/audit"
	"github.com/robotsieve/robotsieve/internal/humanize"
	"github.com/robotsieve/robotsieve/sinks"
	"github.com/robotsieve/robotsieve/storage"
)

// maxClaimAttempts bounds how often a process may lose the race to write the job's record.
// Once any process has won it, the next attempt has nothing to write.
const maxClaimAttempts = 10

// claim makes sure that the folder holds this job or nothing, and returns what it holds.
func (p *plan) claim(ctx context.Context) (listing, error) {
	f := p.out
	for range maxClaimAttempts {
		files, err := p.tryClaim(ctx, f)
		if !errors.Is(err, storage.ErrConflict) {
			return files, err
		}
	}
	return nil, fmt.Errorf("%s: %w, time after time: let one job at a time use the folder", f, storage.ErrConflict)
}

func (p *plan) tryClaim(ctx context.Context, f folder) (listing, error) {
	held, err := f.readContents(ctx)
	if err != nil {
		return nil, err
	}
	files := held.Files
	earlier := held.Job
	if err := p.checkSameJob(earlier, files); err != nil {
		return nil, err
	}
	if err := f.checkOwned(files, earlier.owns()); err != nil {
		return nil, err
	}

	switch {
	case earlier == nil:
	case held.RawJob != nil && earlier.id() == p.record.id():
		p.record = *earlier
		return files, nil
	case p.job.Update || earlier.Update != nil: // an update stays one when an input that failed is mended
		p.record.Update, err = p.planUpdate(ctx, files, earlier)
		if err != nil {
			return nil, err
		}
	case held.RawJob == nil:
		return files, nil // a finished run without its .work
	}
	return files, f.store.Replace(ctx, f.at(jobPath), held.RawJob, marshal(&p.record))
}

func (p *plan) checkSameJob(earlier *jobRecord, files listing) error {
	if earlier == nil || p.job.Update {
		return nil
	}
	failed := func(in *audit.Input) bool {
		return files.has(failedPath(in)) && !files.has(checkpointPath(in))
	}
	found := p.record.differences(earlier, failed)
	if len(found) == 0 {
		return nil
	}
	return p.errOtherJob(found)
}

func (p *plan) errOtherJob(differences []error) error {
	const message = "%s holds another job, which differs in %w: " +
		"give --update to bring it up to date or --overwrite to replace it, or choose another --out"
	return fmt.Errorf(message, p.job.Out, listErrors(differences, 10))
}

// folderContents is what a folder holds from earlier attempts.
type folderContents struct {
	Files listing
	// Job is nil if no job has recorded itself.
	Job *jobRecord
	// RawJob is the stored record. It is nil if .work is gone, and Job was taken from the manifest.
	RawJob []byte
}

// readContents lists the folder and reads its job. If that is damaged, it returns the files along with the error.
func (f folder) readContents(ctx context.Context) (c folderContents, err error) {
	c.Files, err = f.list(ctx)
	if err != nil || len(c.Files) == 0 {
		return c, err
	}

	// A listing that ran beside another shard may have missed the job and seen its files.
	c.Job, c.RawJob, err = read[jobRecord](ctx, f, jobPath)
	if !errors.Is(err, fs.ErrNotExist) {
		return c, err
	}
	if !c.Files.has(manifestPath) {
		return c, nil
	}
	c.Job, err = f.jobOfManifest(ctx)
	return c, err
}

// jobOfManifest returns as much of the job's record as its manifest holds.
func (f folder) jobOfManifest(ctx context.Context) (*jobRecord, error) {
	m, _, err := read[Manifest](ctx, f, manifestPath)
	if err != nil && !absentOrDamaged(err) {
		return nil, err
	}
	if errors.Is(err, fs.ErrNotExist) { // another shard has begun an update
		return nil, fmt.Errorf("%s: %w", f.at(jobPath), storage.ErrConflict)
	}
	if m == nil || m.Job == "" { // another tool's manifest.json does not make the folder ours
		return nil, f.foreign([]string{manifestPath})
	}
	return &jobRecord{Settings: m.Settings, Policy: m.Policy, Inputs: m.Inputs, Cards: m.Cards}, nil
}

// outputs names every file outside .work that the job can have written, the manifest aside.
func (r *jobRecord) outputs() map[string]bool {
	names := map[string]bool{}
	if r == nil {
		return names
	}
	for _, name := range audit.ReportNames() {
		names[reportDir+"/"+name] = true
	}
	names[changesPath] = true
	if r.Update != nil {
		for _, rel := range r.Update.Leftovers {
			names[rel] = true
		}
	}
	for _, rel := range carriedPaths(&r.Settings, r.Cards) {
		names[rel] = true
	}
	kinds := append(slices.Clone(r.Settings.Write), sinks.Rejected)
	for _, in := range r.Inputs {
		for _, kind := range kinds {
			names[outputPath(&in, kind)] = true
		}
	}
	return names
}

// owns returns a test for the files that the job, which may be nil, can have written.
func (r *jobRecord) owns() func(rel string) bool {
	outputs := r.outputs()
	return func(rel string) bool {
		return outputs[rel] || rel == manifestPath || strings.HasPrefix(rel, workDir+"/")
	}
}

// checkOwned refuses a folder with files that its job cannot have written.
func (f folder) checkOwned(files listing, owns func(rel string) bool) error {
	if strays := files.strays(owns); len(strays) > 0 {
		return f.foreign(strays)
	}
	return nil
}

func (f folder) foreign(strays []string) error {
	const message = "%s holds files that are not this job's (%s): move them away, or choose another --out"
	return fmt.Errorf(message, f, humanize.List(strays, 5))
}
