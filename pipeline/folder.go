package pipeline

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/robotsieve/robotsieve/audit"
	"github.com/robotsieve/robotsieve/internal/cards"
	"github.com/robotsieve/robotsieve/internal/hint"
	"github.com/robotsieve/robotsieve/internal/storage"
)

// A run's folder is written in this order, so that whatever a file points to is there before it:
//
//	.work/job.json            the job, before anything else
//	.work/overrides.csv       a copy, so that the run can be verified later
//	kept/... verdicts/...     the outputs of one input
//	.work/files/KEY.origins   its counts by origin
//	.work/files/KEY.json      its receipt: the input is finished
//	kept/README.md ...        the cards, once every input is finished
//	report/...
//	manifest.json             the run is whole
//
// Unfinished files wait in .work/tmp, and .work/locks says who holds the folder. KEY.failed marks an input that failed,
// which may be mended or left out without making it another job. update.go has the order of an update.
const (
	workDir       = ".work"
	jobPath       = workDir + "/job.json"
	overridesPath = workDir + "/overrides.csv"
	shardsPath    = workDir + "/shards.json"
	reportDir     = "report"
	manifestPath  = "manifest.json"
)

// A folder is where a run writes.
type folder struct {
	store *storage.Store
	dir   string
}

func (f folder) String() string       { return f.dir }
func (f folder) at(rel string) string { return storage.Join(f.dir, rel) }
func (f folder) temp() string         { return f.at(workDir + "/tmp") }

// write creates a file below the folder.
func (f folder) write(ctx context.Context, rel string, data []byte) error {
	return f.store.WriteFile(ctx, f.at(rel), f.temp(), data)
}

// scratch names a new local folder for sorting.
func (f folder) scratch() string { return storage.ScratchDir(f.temp()) }

// sweep removes what killed attempts left. Scratch folders have no lock,
// so they go only if no shard can be using them.
func (f folder) sweep(alone bool) {
	f.store.Sweep(f.temp())
	if alone {
		f.store.SweepScratch(f.temp())
	}
}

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

// A listing has the sizes of a folder's files.
type listing map[string]int64

// list leaves out the hidden files that are not the run's, such as a file browser leaves.
func (f folder) list(ctx context.Context) (listing, error) {
	entries, err := f.store.List(ctx, f.dir)
	files := listing{}
	for _, e := range entries {
		temporary := storage.IsTemporary(e.Rel) || strings.HasPrefix(e.Rel, workDir+"/tmp/")
		if !temporary && path.Base(e.Rel) != ".DS_Store" {
			files[e.Rel] = e.Size
		}
	}
	return files, err
}

func (l listing) has(rel string) bool {
	_, ok := l[rel]
	return ok
}

func (l listing) hasAll(outputs []audit.Output) bool {
	return !slices.ContainsFunc(outputs, func(o audit.Output) bool { return !l.has(o.Path) || l[o.Path] != o.Size })
}

// strays returns the files that ours does not accept, sorted.
func (l listing) strays(ours func(rel string) bool) (strays []string) {
	for rel := range l {
		if !strings.HasPrefix(rel, workDir+"/") && rel != manifestPath && !ours(rel) {
			strays = append(strays, rel)
		}
	}
	slices.Sort(strays)
	return strays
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
