package pipeline

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"strconv"
	"strings"

	"github.com/robotsieve/robotsieve/audit"
	"github.com/robotsieve/robotsieve/internal/dataset/cards"
	"github.com/robotsieve/robotsieve/policy"
	"github.com/robotsieve/robotsieve/storage"
)

// checkpointPath is the place of an input's checkpoint.
func checkpointPath(in *audit.Input) string { return filesDir + "/" + stateKey(in) + ".json" }

// originsPath is the place of an input's counts by origin.
func originsPath(in *audit.Input) string { return filesDir + "/" + stateKey(in) + ".origins" }

// failedPath is the place of the error that an input failed with.
func failedPath(in *audit.Input) string { return filesDir + "/" + stateKey(in) + ".failed" }

// stateKey names an input in .work.
func stateKey(in *audit.Input) string {
	return storage.SumOf(fmt.Appendf(nil, "%q %d %q", in.Path, in.Size, in.Fingerprint)).SHA256[:32]
}

// A receipt is what one input came to.
type receipt struct {
	Format   int            `json:"format"`
	Settings Settings       `json:"settings"`
	Columns  audit.Columns  `json:"columns"`
	Outputs  []audit.Output `json:"outputs"`
	Origins  int64          `json:"origins_size"`
	Counts   audit.Counts   `json:"counts"`
	// identity is that of the input as it was read. The job's id leaves it out,
	// so that a copy of the corpus is the same job.
	identity
	OutputStamps stamps `json:"output_stamps,omitempty"`
	// Choice sums which rows were kept, if the job writes kept or dropped.
	Choice string `json:"choice_sha256,omitempty"`
}

// past returns the input as it was read. It is given the job's record of it.
func (r *receipt) past(in *audit.Input) pastInput {
	was := r.identity
	was.Source = cmp.Or(was.Source, in.Source)
	was.Size = in.Size
	was.Fingerprint = in.Fingerprint

	read := *in
	read.Columns = r.Columns
	return pastInput{identity: was, in: &read, layout: &r.Settings.Layout}
}

// shardsRecord is what the latest attempt with shards or limits tells Report.
type shardsRecord struct {
	Shards int `json:"shards"`
	audit.Limits
}

// Manifest is manifest.json. Its presence means that the run is whole.
type Manifest struct {
	Format   int              `json:"format"`
	Tool     string           `json:"tool"`
	Job      string           `json:"job"`
	Settings Settings         `json:"settings"`
	Policy   audit.PolicyInfo `json:"policy"`
	Rows     audit.Rows       `json:"rows"`
	Inputs   []audit.Input    `json:"inputs"`
	// Cards are what the files that describe a Hugging Face dataset are made from.
	Cards []cards.Card `json:"cards,omitempty"`
	// Outputs has every file of the folder but the manifest and .work.
	Outputs []audit.Output `json:"outputs"`
}

type document interface {
	jobRecord | receipt | shardsRecord | partRecord | Manifest | audit.Summary | applyRecord | applyReceipt
}

func marshal[T document](value *T) []byte {
	text, _ := json.MarshalIndent(value, "", " ") // these types always marshal
	text = append(text, '\n')
	switch any(value).(type) {
	case *jobRecord, *receipt, *shardsRecord, *partRecord, *applyReceipt:
		return withChecksum(text)
	}
	return text
}

var errUnreadable = errors.New("the file is damaged")

// absentOrDamaged reports whether an error of read means that there is no such record to go by.
func absentOrDamaged(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, errUnreadable)
}

// read returns a record and its bytes. It fails with fs.ErrNotExist or errUnreadable, or if the format is newer.
func read[T document](ctx context.Context, f folder, rel string) (*T, []byte, error) {
	name := f.at(rel)
	raw, err := f.store.ReadFile(ctx, name)
	if err != nil {
		return nil, nil, err
	}

	value := new(T)
	damage := json.Unmarshal(raw, value)
	format, newest, hasChecksum := formatOf(value)
	badChecksum := checkChecksum(raw, hasChecksum && format >= checksumFormat)
	if badChecksum == nil && format > newest {
		const newer = "%s has format %d, and this release reads format %d: use a newer release"
		return nil, nil, fmt.Errorf(newer, name, format, newest)
	}

	if damage := cmp.Or(damage, badChecksum); damage != nil {
		const damaged = "%s: %w (%w): restore it, or run the job again with --overwrite"
		return nil, nil, fmt.Errorf(damaged, name, errUnreadable, damage)
	}
	return value, raw, nil
}

// formatOf returns the format that a document states, the newest of its kind,
// and whether it must have a checksum from checksumFormat on.
func formatOf[T document](value *T) (format, newest int, hasChecksum bool) {
	switch d := any(value).(type) {
	case *receipt:
		return d.Format, receiptFormat, true
	case *jobRecord:
		return d.Format, folderFormat, true
	case *Manifest:
		return d.Format, folderFormat, false
	case *applyRecord:
		return d.Format, applyFormat, false
	}
	return 0, 0, false
}

// errNoCheckpoint means that an input has no checkpoint to go by.
var errNoCheckpoint = errors.New("there is no checkpoint")

// readReceipt fails with errNoCheckpoint for one that is absent or damaged.
func (f folder) readReceipt(ctx context.Context, in *audit.Input) (*receipt, error) {
	r, _, err := read[receipt](ctx, f, checkpointPath(in))
	if absentOrDamaged(err) {
		return nil, errNoCheckpoint
	}
	return r, err
}

// receiptOf fails with errNoCheckpoint unless the input is finished under the job's settings,
// and all its files are there.
func (f folder) receiptOf(ctx context.Context, files listing, job *jobRecord, in *audit.Input) (*receipt, error) {
	if !files.has(checkpointPath(in)) {
		return nil, errNoCheckpoint
	}
	r, err := f.readReceipt(ctx, in)
	if err != nil {
		return nil, err
	}
	if !r.Settings.equal(&job.Settings) || !files.hasAll(r.Outputs) || files[originsPath(in)] != r.Origins {
		return nil, errNoCheckpoint
	}
	return r, nil
}

// A validity says whether the work that a checkpoint records can be used again.
type validity uint8

const (
	// outdated means that an output has changed, or that the input is not known to be the same.
	outdated validity = iota
	// inputChanged means that the input is known to be another.
	inputChanged
	// valid means that the input has the same bytes, and that the outputs are as they were written.
	valid
)

// validate is the one rule for resuming. For valid work it also returns the stamps that the outputs have now.
func (f folder) validate(
	ctx context.Context, input *foundInput, was pastInput, outputs []audit.Output, written stamps,
) (validity, stamps, error) {
	match, err := input.compare(ctx, was)
	switch {
	case err != nil:
		return outdated, nil, err
	case match == different:
		return inputChanged, nil, nil
	case match != sameBytes:
		return outdated, nil, nil
	}

	intact, now, err := f.intact(ctx, outputs, written)
	if err != nil || !intact {
		return outdated, nil, err
	}
	return valid, now, nil
}

// reopen removes the manifest of a run that is about to change, and leaves a record of whose files these are.
func (f folder) reopen(ctx context.Context, files listing, job *jobRecord) error {
	if !files.has(manifestPath) {
		return nil
	}
	if !files.has(jobPath) {
		record := marshal(job)
		if err := f.write(ctx, jobPath, record); err != nil {
			return err
		}
		files[jobPath] = int64(len(record))
	}
	delete(files, manifestPath)
	return f.removeManifest(ctx, job)
}

// wasRead reports whether the earlier run got through an input as it is now, with the same columns,
// and copied its rows if this job does.
func (p *plan) wasRead(ctx context.Context, files listing, earlier *jobRecord, i int) (bool, error) {
	before := Settings{Layout: earlier.Settings.Layout, Write: earlier.Settings.Write}
	if !before.equal(&Settings{Layout: p.job.Layout, Write: p.target.Kinds}) {
		return false, nil
	}
	in := &p.record.Inputs[i]
	r, err := p.out.receiptOf(ctx, files, earlier, in)
	if errors.Is(err, errNoCheckpoint) {
		return false, nil
	}
	if err != nil {
		return false, err
	}
	like, err := p.found[i].compare(ctx, r.past(in))
	return like == sameBytes && (p.job.SkipBad || r.Counts.Rejected == 0), err
}

func hasOverrides(info audit.PolicyInfo) bool { return strings.Contains(info.Text, "\n# overrides: ") }

// storedPolicy loads the policy that a run recorded.
func (f folder) storedPolicy(ctx context.Context, info audit.PolicyInfo) (*policy.Policy, error) {
	text := info.Text
	if hasOverrides(info) {
		text += "overrides: " + strconv.Quote(storage.Absolute(f.at(overridesPath))) + "\n"
	}
	p, err := policy.Loader{Store: f.store}.Parse(ctx, info.Name, []byte(text))
	if err == nil && p.Hash() != info.SHA256 {
		err = errors.New("it does not match its hash")
	}
	if err != nil && hasOverrides(info) {
		err = fmt.Errorf("with its overrides in %s, %w", overridesPath, err)
	}
	if err != nil {
		return nil, fmt.Errorf("the policy stored in %s cannot be used: %w", f, err)
	}
	return p, nil
}

// removeManifest first notes the job's own manifest in its record, so that a later update
// still finds the last whole run if this attempt fails.
func (f folder) removeManifest(ctx context.Context, job *jobRecord) error {
	m, _, err := read[Manifest](ctx, f, manifestPath)
	if err != nil && !absentOrDamaged(err) {
		return err
	}
	if m != nil && m.Job == job.id() {
		job.Reopened = m.asBase()
		if err := f.write(ctx, jobPath, marshal(job)); err != nil {
			return err
		}
	}
	return f.store.Remove(ctx, f.at(manifestPath))
}
