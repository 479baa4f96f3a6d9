package rundir

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/robotsieve/robotsieve/audit"
	"github.com/robotsieve/robotsieve/storage"
)

// CheckpointPath is the place of an input's checkpoint.
func CheckpointPath(in *audit.Input) string { return FilesDir + "/" + StateKey(in) + ".json" }

// OriginsPath is the place of an input's counts by origin.
func OriginsPath(in *audit.Input) string { return FilesDir + "/" + StateKey(in) + ".origins" }

// NeedsPath is the place of what an input needs of the index, as robotsindex.Part encodes it.
func NeedsPath(in *audit.Input) string { return FilesDir + "/" + StateKey(in) + ".needs" }

// FailedPath is the place of the error that an input failed with.
func FailedPath(in *audit.Input) string { return FilesDir + "/" + StateKey(in) + ".failed" }

// StateKey names an input in .work.
func StateKey(in *audit.Input) string {
	return storage.SumOf(fmt.Appendf(nil, "%q %d %q", in.Path, in.Size, in.Fingerprint)).SHA256[:32]
}

// A Checkpoint is what one input came to.
type Checkpoint struct {
	Format   int            `json:"format"`
	Settings Settings       `json:"settings"`
	Columns  audit.Columns  `json:"columns"`
	Outputs  []audit.Output `json:"outputs"`
	Origins  int64          `json:"origins_size"`
	Counts   audit.Counts   `json:"counts"`
	// Identity is that of the input as it was read. The job's id leaves it out,
	// so that a copy of the corpus is the same job.
	Identity
	OutputStamps stamps `json:"output_stamps,omitempty"`
	// Choice sums which rows were kept, if the job writes kept or dropped.
	Choice string `json:"choice_sha256,omitempty"`
	// Needs is of the file at NeedsPath, if the job copies its evidence.
	Needs storage.Sum `json:"needs,omitzero"`
}

// Past returns the input as it was read. It is given the job's record of it.
func (r *Checkpoint) Past(in *audit.Input) PastInput {
	was := r.Identity
	was.Source = cmp.Or(was.Source, in.Source)
	was.Size = in.Size
	was.Fingerprint = in.Fingerprint

	read := *in
	read.Columns = r.Columns
	return PastInput{Identity: was, In: &read, layout: &r.Settings.Layout}
}

// ErrNoCheckpoint means that an input has no checkpoint to go by.
var ErrNoCheckpoint = errors.New("there is no checkpoint")

// ReadCheckpoint fails with ErrNoCheckpoint for one that is absent or damaged.
func (d Dir) ReadCheckpoint(ctx context.Context, in *audit.Input) (*Checkpoint, error) {
	r, _, err := Read[Checkpoint](ctx, d, CheckpointPath(in))
	if AbsentOrDamaged(err) {
		return nil, ErrNoCheckpoint
	}
	return r, err
}

// CheckpointOf fails with ErrNoCheckpoint unless the input is finished under the job's settings,
// and all its files are there.
func (d Dir) CheckpointOf(ctx context.Context, files Listing, job *JobRecord, in *audit.Input) (*Checkpoint, error) {
	if !files.Has(CheckpointPath(in)) {
		return nil, ErrNoCheckpoint
	}
	r, err := d.ReadCheckpoint(ctx, in)
	if err != nil {
		return nil, err
	}
	if !r.Settings.Equal(&job.Settings) || !files.HasAll(r.Outputs) || files[OriginsPath(in)] != r.Origins {
		return nil, ErrNoCheckpoint
	}
	if job.Settings.Evidence == EvidenceCopy && files[NeedsPath(in)] != r.Needs.Size {
		return nil, ErrNoCheckpoint
	}
	return r, nil
}

// A validity says whether the work that a checkpoint records can be used again.
type validity uint8

const (
	// outdated means that an output has changed, or that the input is not known to be the same.
	outdated validity = iota
	// InputChanged means that the input is known to be another.
	InputChanged
	// Valid means that the input has the same bytes, and that the outputs are as they were written.
	Valid
)

// Validate is the one rule for resuming. For valid work it also returns the stamps that the outputs have now.
func (d Dir) Validate(
	ctx context.Context, input *FoundInput, was PastInput, outputs []audit.Output, written stamps,
) (validity, stamps, error) {
	match, err := input.Compare(ctx, was)
	switch {
	case err != nil:
		return outdated, nil, err
	case match == Different:
		return InputChanged, nil, nil
	case match != SameBytes:
		return outdated, nil, nil
	}

	intact, now, err := d.Intact(ctx, outputs, written)
	if err != nil || !intact {
		return outdated, nil, err
	}
	return Valid, now, nil
}
