package pipeline

import (
	"context"
	"errors"
	"fmt"
	"slices"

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
	files, err := f.list(ctx)
	if err != nil {
		return nil, err
	}
	earlier, raw, err := earlierJob(ctx, f, files)
	if err != nil {
		return nil, err
	}
	if err := p.checkSameJob(earlier, files); err != nil {
		return nil, err
	}
	if err := f.checkOwned(files, earlier); err != nil {
		return nil, err
	}

	switch {
	case earlier == nil:
	case raw != nil && earlier.id() == p.record.id():
		p.record = *earlier
		return files, nil
	case p.Update || earlier.Update != nil: // an update stays one when an input that failed is mended
		p.record.Update, err = p.planUpdate(ctx, files, earlier)
		if err != nil {
			return nil, err
		}
	case raw == nil:
		return files, nil // a finished run without its .work
	}
	return files, f.store.Replace(ctx, f.at(jobPath), raw, marshal(&p.record))
}

func (p *plan) checkSameJob(earlier *jobRecord, files listing) error {
	if earlier == nil || p.Update {
		return nil
	}
	failed := func(in *audit.Input) bool {
		return files.has(statePath(in, ".failed")) && !files.has(statePath(in, ".json"))
	}
	found := p.record.differences(earlier, failed)
	if len(found) == 0 {
		return nil
	}
	const message = "%s holds another job, which differs in %w: " +
		"give --update to bring it up to date or --overwrite to replace it, or choose another --out"
	return fmt.Errorf(message, p.Out, listErrors(found, 10))
}

// earlierJob returns no bytes if it had to go by the manifest.
func earlierJob(ctx context.Context, f folder, files listing) (*jobRecord, []byte, error) {
	if len(files) == 0 {
		return nil, nil, nil
	}
	// A listing that ran beside another shard may have missed the job and seen its files.
	record, raw, err := read[jobRecord](ctx, f, jobPath)
	if record != nil || err != nil || !files.has(manifestPath) {
		return record, raw, err
	}
	record, err = f.jobOfManifest(ctx)
	return record, nil, err
}

func (f folder) jobOfManifest(ctx context.Context) (*jobRecord, error) {
	m, _, err := read[Manifest](ctx, f, manifestPath)
	if err != nil && !errors.Is(err, errUnreadable) {
		return nil, err
	}
	if m == nil && err == nil { // another shard has begun an update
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

// checkOwned refuses a folder with files that its job, which may be nil, cannot have written.
func (f folder) checkOwned(files listing, job *jobRecord) error {
	owned := job.outputs()
	strays := files.strays(func(rel string) bool { return owned[rel] })
	if len(strays) > 0 {
		return f.foreign(strays)
	}
	return nil
}

func (f folder) foreign(strays []string) error {
	const message = "%s holds files that are not this job's (%s): move them away, or choose another --out"
	return fmt.Errorf(message, f, humanize.List(strays, 5))
}
