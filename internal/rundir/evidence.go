package rundir

import (
	"context"
	"errors"
	"maps"
	"regexp"

	"github.com/robotsieve/robotsieve/robotsindex"
	"github.com/robotsieve/robotsieve/storage"
)

// EvidenceDir is the folder of a run that holds an index of its corpus's captures.
const EvidenceDir = "evidence"

// An EvidenceMode says what a job has in EvidenceDir. It is empty for nothing.
type EvidenceMode string

const (
	// EvidenceCopy is a copy of part of the job's index. The job writes it, and may remove it.
	EvidenceCopy EvidenceMode = "copy"
	// EvidenceIndex is the job's index itself. It may hold hours of fetching, so no job removes it.
	EvidenceIndex EvidenceMode = "index"
)

var (
	evidenceFile = regexp.MustCompile(`^evidence/(index\.json$|(layers|pending|asked|fetched|\.staging)/)`)
	copiedFile   = regexp.MustCompile(`^evidence/(index\.json|layers/[0-9a-f]+/(\d+\.seg|sources\.json\.zst))$`)
)

// IsEvidence reports whether a file of a run's folder can be part of an index in EvidenceDir.
func IsEvidence(rel string) bool { return evidenceFile.MatchString(rel) }

// IsCopiedEvidence reports whether a file of a run's folder can be part of an EvidenceCopy.
func IsCopiedEvidence(rel string) bool { return copiedFile.MatchString(rel) }

// IsEvidenceDir reports whether a name, however it is spelled, stands for the folder's EvidenceDir.
func (d Dir) IsEvidenceDir(name string) bool {
	if d.Path == "" || name == "" {
		return false
	}
	own := d.Join(EvidenceDir)
	return storage.Locate(name).Within(own) && storage.Locate(own).Within(name)
}

// ErrNoEvidence means that a run did not keep its evidence.
var ErrNoEvidence = errors.New("the run did not keep its evidence")

// OpenEvidence opens a finished run's evidence, and says whether it stands for the run's own index.
// It fails with ErrNoEvidence if the manifest lists none.
func (d Dir) OpenEvidence(ctx context.Context, m *Manifest) (index *robotsindex.Index, own bool, err error) {
	if m.Evidence == "" {
		return nil, false, ErrNoEvidence
	}
	index, err = robotsindex.Folder{Store: d.Store, Dir: d.Join(EvidenceDir)}.Open(ctx)
	if err != nil {
		return nil, false, err
	}
	return index, m.IsOwnIndex(index), nil
}

// IsOwnIndex reports whether an index is the one that the run used, or the run's evidence.
func (m *Manifest) IsOwnIndex(index *robotsindex.Index) bool {
	identity := index.Info().Identity
	return identity == m.Settings.Index || identity == m.Evidence
}

// WithoutEvidence returns the files that are no part of an index in EvidenceDir.
func (l Listing) WithoutEvidence() Listing {
	others := maps.Clone(l)
	maps.DeleteFunc(others, func(rel string, _ int64) bool { return IsEvidence(rel) })
	return others
}

// Evidence returns the files of the index in EvidenceDir, sorted.
func (l Listing) Evidence() []string {
	return l.Strays(func(rel string) bool { return !IsEvidence(rel) })
}

// RecordedIndex names the index that the folder's job used, or gives "" if that is not on record.
func (d Dir) RecordedIndex(ctx context.Context) string {
	job, _, err := Read[JobRecord](ctx, d, JobPath)
	if err != nil {
		return ""
	}
	return job.IndexDir
}
