package rundir

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"regexp"
	"slices"
	"strings"

	"github.com/robotsieve/robotsieve/audit"
	"github.com/robotsieve/robotsieve/internal/humanize"
	"github.com/robotsieve/robotsieve/sinks"
	"github.com/robotsieve/robotsieve/storage"
)

// Contents is what a folder holds from earlier attempts.
type Contents struct {
	Files Listing
	// Job is nil if no job has recorded itself.
	Job *JobRecord
	// RawJob is the stored record. It is nil if .work is gone, and Job was taken from the manifest.
	RawJob []byte
}

// ReadContents lists the folder and reads its job. If that is damaged, it returns the files along with the error.
func (d Dir) ReadContents(ctx context.Context) (c Contents, err error) {
	c.Files, err = d.List(ctx)
	if err != nil || len(c.Files) == 0 {
		return c, err
	}

	// A listing that ran beside another shard may have missed the job and seen its files.
	c.Job, c.RawJob, err = Read[JobRecord](ctx, d, JobPath)
	if !errors.Is(err, fs.ErrNotExist) {
		return c, err
	}
	if !c.Files.Has(ManifestPath) {
		return c, nil
	}
	c.Job, err = d.JobOfManifest(ctx)
	return c, err
}

// JobOfManifest returns as much of the job's record as its manifest holds.
func (d Dir) JobOfManifest(ctx context.Context) (*JobRecord, error) {
	m, _, err := Read[Manifest](ctx, d, ManifestPath)
	if err != nil && !AbsentOrDamaged(err) {
		return nil, err
	}
	if errors.Is(err, fs.ErrNotExist) { // another shard has begun an update
		return nil, fmt.Errorf("%s: %w", d.Join(JobPath), storage.ErrConflict)
	}
	if m == nil || m.Job == "" { // another tool's manifest.json does not make the folder ours
		return nil, d.foreign([]string{ManifestPath})
	}
	return &JobRecord{Settings: m.Settings, Policy: m.Policy, Inputs: m.Inputs, Cards: m.Cards}, nil
}

// Outputs names every file outside .work that the job can have written, the manifest aside.
func (r *JobRecord) Outputs() map[string]bool {
	names := map[string]bool{}
	if r == nil {
		return names
	}
	for _, name := range audit.ReportNames() {
		names[ReportDir+"/"+name] = true
	}
	names[ChangesPath] = true
	if r.Update != nil {
		for _, rel := range r.Update.Leftovers {
			names[rel] = true
		}
	}
	for _, rel := range cardPaths(&r.Settings, r.Cards) {
		names[rel] = true
	}
	kinds := append(slices.Clone(r.Settings.Write), sinks.Rejected)
	for _, in := range r.Inputs {
		for _, kind := range kinds {
			names[OutputPath(&in, kind)] = true
		}
	}
	return names
}

// Owns returns a test for the files that the job, which may be nil, can have written.
func (r *JobRecord) Owns() func(rel string) bool {
	outputs := r.Outputs()
	return func(rel string) bool {
		return outputs[rel] || r.ownsEvidence(rel) || rel == ManifestPath || strings.HasPrefix(rel, WorkDir+"/")
	}
}

// ownsEvidence is false for an EvidenceIndex, which is no job's to remove.
func (r *JobRecord) ownsEvidence(rel string) bool {
	return r != nil && r.Settings.Evidence == EvidenceCopy && IsCopiedEvidence(rel)
}

// CheckOwned refuses a folder with files that its job cannot have written.
func (d Dir) CheckOwned(files Listing, owns func(rel string) bool) error {
	if strays := files.Strays(owns); len(strays) > 0 {
		return d.foreign(strays)
	}
	return nil
}

func (d Dir) foreign(strays []string) error {
	if !slices.ContainsFunc(strays, func(rel string) bool { return !IsEvidence(rel) }) {
		const message = "%s is an index, which may hold hours of fetching: to build on it, give it as --index, " +
			"or give --fetch without --index. Otherwise move it away, or choose another --out"
		return fmt.Errorf(message, d.Join(EvidenceDir))
	}
	const message = "%s holds files that are not this job's (%s): move them away, or choose another --out"
	return fmt.Errorf(message, d, humanize.List(strays, 5))
}

var stateName = regexp.MustCompile(`(?s)^\.work/(files/[0-9a-f]{32}\.(json|origins|needs|failed)|` +
	`overrides(-\d+)?\.csv|shards\.json|update/[0-9a-f]{32}/.+)$`)

// IsStateFile reports whether some job can have written this file in .work, besides its record.
func IsStateFile(rel string) bool { return stateName.MatchString(rel) }

// StateFiles names the files in .work that a whole run of the job has, but for its record and its changes.
func (r *JobRecord) StateFiles() map[string]bool {
	names := map[string]bool{ShardsPath: true}
	for i := range storedLists(r.Policy) {
		names[OverridesPath(i)] = true
	}
	for i := range r.Inputs {
		names[CheckpointPath(&r.Inputs[i])] = true
		names[OriginsPath(&r.Inputs[i])] = true
		if r.Settings.Evidence == EvidenceCopy {
			names[NeedsPath(&r.Inputs[i])] = true
		}
	}
	return names
}

var (
	// stateFile matches what FailedPath and OriginsPath give for any input, such as one that was mended.
	stateFile = regexp.MustCompile(`^(\.work/files/[0-9a-f]{32})\.(failed|origins|needs)$`)
	// changesPart matches the changed rows of one input and its PartRecord, or the table that format 2 had.
	changesPart = regexp.MustCompile(`^\.work/update/[0-9a-f]{32}/[0-9a-f]{32}\.(rows|rows\.json|parquet)$`)
	// scratchFile matches a file in a folder that ScratchDir named.
	scratchFile = regexp.MustCompile(`^\.work/tmp/[A-Z2-7]{26}/`)
)

// Unlisted returns the files of a whole run's folder that are not the run's,
// and apart from them those that an interrupted attempt left.
func (m *Manifest) Unlisted(entries []storage.Entry) (foreign, unfinished []string) {
	own := (&JobRecord{Settings: m.Settings, Policy: m.Policy, Inputs: m.Inputs}).StateFiles()
	for _, rel := range []string{ManifestPath, JobPath, OverridesPath(0)} {
		own[rel] = true
	}
	for _, output := range m.Outputs {
		own[output.Path] = true
	}
	present := map[string]bool{}
	for _, entry := range entries {
		present[entry.Rel] = true
	}

	for _, entry := range entries {
		rel := entry.Rel
		state := stateFile.FindStringSubmatch(rel)
		inEvidence := m.Evidence != "" && strings.HasPrefix(rel, EvidenceDir+"/") // an index keeps its empty locks
		temporary := (strings.HasPrefix(rel, WorkDir+"/") || inEvidence) && storage.IsTemporary(rel)
		switch {
		case own[rel]:
		case changesPart.MatchString(rel):
		case state != nil && present[state[1]+".failed"]:
		case temporary && entry.Size == 0:
		case temporary || scratchFile.MatchString(rel):
			unfinished = append(unfinished, rel)
		default:
			foreign = append(foreign, rel)
		}
	}
	return foreign, unfinished
}
