package pipeline

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"strconv"
	"strings"

	"github.com/robotsieve/robotsieve/audit"
	"github.com/robotsieve/robotsieve/internal/cards"
	"github.com/robotsieve/robotsieve/internal/hint"
	"github.com/robotsieve/robotsieve/internal/storage"
	"github.com/robotsieve/robotsieve/policy"
)

func statePath(in *audit.Input, ending string) string {
	return workDir + "/files/" + stateKey(in) + ending
}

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
	// Version is the input's time of change or its ETag, as it was read. A fingerprint
	// leaves the time out, so that a copy of the corpus is the same job.
	Version string `json:"input_version,omitempty"`
	// Choice sums which rows were kept, if the job writes kept or dropped.
	Choice string `json:"choice_sha256,omitempty"`
}

// describes reports whether the input is known to hold what it held when it was read.
func (r *receipt) describes(file *storage.Info, in *audit.Input) bool {
	return pinned(file, in) || file.Version != "" && file.Version == r.Version
}

// pinned reports whether an input's fingerprint changes with any of its bytes.
func pinned(file *storage.Info, in *audit.Input) bool {
	return file.Version != "" && strings.HasPrefix(in.Fingerprint, "etag:")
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
	jobRecord | receipt | shardsRecord | Manifest | audit.Summary | applyRecord | applyReceipt
}

func marshal[T document](value *T) []byte {
	text, _ := json.MarshalIndent(value, "", " ") // these types always marshal
	return append(text, '\n')
}

var errUnreadable = errors.New("the file is damaged")

// read returns nil for a file that is absent.
func read[T document](ctx context.Context, f folder, rel string) (*T, []byte, error) {
	name := f.at(rel)
	raw, err := f.store.ReadFile(ctx, name)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil, nil
	}
	if err != nil {
		return nil, nil, err
	}

	value := new(T)
	damage := json.Unmarshal(raw, value)

	var version struct{ Format int }
	newest := folderFormat
	if r, ok := any(value).(*receipt); ok { // these are many, so they are parsed only once
		version.Format = r.Format
		newest = receiptFormat
	} else {
		_ = json.Unmarshal(raw, &version) // what is wrong with it is in damage
	}
	if version.Format > newest {
		const newer = "%s has format %d, and this release reads format %d: use a newer release"
		return nil, nil, fmt.Errorf(newer, name, version.Format, newest)
	}

	if damage != nil {
		const damaged = "%s: %w (%w): restore it, or run the job again with %s"
		return nil, nil, hint.Errorf(damaged, name, errUnreadable, damage, hint.Overwrite)
	}
	return value, raw, nil
}

// receiptOf returns nil unless the input is finished under these settings, and all its files are there.
func (f folder) receiptOf(ctx context.Context, files listing, job *jobRecord, in *audit.Input) (*receipt, error) {
	if !files.has(statePath(in, ".json")) {
		return nil, nil
	}
	r, _, err := read[receipt](ctx, f, statePath(in, ".json"))
	if err != nil && !errors.Is(err, errUnreadable) {
		return nil, err
	}
	if r == nil || !r.Settings.equal(&job.Settings) {
		return nil, nil
	}
	if !files.hasAll(r.Outputs) || files[statePath(in, ".origins")] != r.Origins {
		return nil, nil
	}
	return r, nil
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
	return f.store.Remove(ctx, f.at(manifestPath))
}

// wasRead reports whether the earlier run got through an input as it is now, with the same columns,
// and copied its rows if this job does.
func (p *plan) wasRead(ctx context.Context, files listing, earlier *jobRecord, i int) (bool, error) {
	before := Settings{Layout: earlier.Settings.Layout, Write: earlier.Settings.Write}
	if !before.equal(&Settings{Layout: p.Layout, Write: p.target.Kinds}) {
		return false, nil
	}
	in := &p.record.Inputs[i]
	r, err := p.out.receiptOf(ctx, files, earlier, in)
	if err != nil || r == nil {
		return false, err
	}
	return r.describes(&p.files[i].Info, in) && (p.SkipBad || r.Counts.Rejected == 0), nil
}

func hasOverrides(info audit.PolicyInfo) bool { return strings.Contains(info.Text, "\n# overrides: ") }

// storedPolicy loads the policy that a run recorded.
func (f folder) storedPolicy(ctx context.Context, info audit.PolicyInfo) (*policy.Policy, error) {
	text := info.Text
	if hasOverrides(info) {
		text += "overrides: " + strconv.Quote(storage.Absolute(f.at(overridesPath))) + "\n"
	}
	p, err := policy.ParseIn(ctx, f.store, info.Name, []byte(text))
	if err == nil && p.Hash() != info.SHA256 {
		err = errors.New("it does not match its hash")
	}
	if err != nil {
		return nil, fmt.Errorf("the policy stored in %s cannot be used: %w", f, err)
	}
	return p, nil
}

func (f folder) removeManifest(ctx context.Context, _ *jobRecord) error {
	return f.store.Remove(ctx, f.at(manifestPath))
}
