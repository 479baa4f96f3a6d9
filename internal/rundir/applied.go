package rundir

import (
	"fmt"

	"github.com/robotsieve/robotsieve/audit"
	"github.com/robotsieve/robotsieve/internal/dataset/cards"
	"github.com/robotsieve/robotsieve/sinks"
	"github.com/robotsieve/robotsieve/storage"
)

// The folder of an apply.Job is written in this order:
//
//	.work/apply.json          the job, which says whose files these are
//	kept/...                  the output of one input
//	.work/applied/KEY.json    its checkpoint
//	kept/README.md ...        the cards, once every input is finished
//	applied.json              the job again, with its counts and sums: the folder is whole
const (
	ApplyJobPath        = WorkDir + "/apply.json"
	applyCheckpointsDir = WorkDir + "/applied/"
	AppliedPath         = "applied.json"

	ApplyFormat = 1
)

// AppliedRun says whose verdicts were applied.
type AppliedRun struct {
	Folder         string `json:"folder"`
	Job            string `json:"job"`
	ManifestSHA256 string `json:"manifest_sha256"`
}

// AppliedRows counts the rows of the derived data.
type AppliedRows struct {
	Read    int64 `json:"read"`
	Kept    int64 `json:"kept"`
	Dropped int64 `json:"dropped"`
	// Missing counts those of the kept or dropped rows that OnMissing decided.
	Missing int64 `json:"missing"`
}

// ApplyRecord is what the folder of filter apply says about its job.
type ApplyRecord struct {
	Format    int              `json:"format"`
	Tool      string           `json:"tool"`
	Job       string           `json:"job"`
	Run       AppliedRun       `json:"run"`
	Policy    audit.PolicyInfo `json:"policy"`
	Index     string           `json:"index_identity"`
	IDColumn  string           `json:"id_column,omitempty"`
	OnMissing string           `json:"on_missing"`
	CSVEscape string           `json:"csv_escape,omitempty"`
	Rows      AppliedRows      `json:"rows"`
	Inputs    []AppliedInput   `json:"inputs"`
	Cards     []cards.Card     `json:"cards,omitempty"`
	Outputs   []audit.Output   `json:"outputs,omitempty"`
}

// ID leaves out where the run and the inputs are, so that they may move.
func (r *ApplyRecord) ID() string {
	text := fmt.Appendf(nil, "%s %q %q %q", r.Run.ManifestSHA256, r.IDColumn, r.OnMissing, r.CSVEscape)
	for _, in := range r.Inputs {
		text = fmt.Appendf(text, "\n%q %d %q", in.Path, in.Size, in.Fingerprint)
	}
	for _, card := range r.Cards {
		text = fmt.Appendf(text, "\ncard %q %q", card.Path, card.Text)
	}
	return storage.SumOf(text).SHA256
}

// AsManifest is the record as far as the cards are made from it.
func (r *ApplyRecord) AsManifest() *Manifest {
	m := &Manifest{
		Tool:     r.Tool,
		Job:      r.Job,
		Settings: Settings{Write: []sinks.Kind{sinks.Kept}},
		Cards:    r.Cards,
		Outputs:  r.Outputs,
	}
	for _, in := range r.Inputs {
		m.Inputs = append(m.Inputs, audit.Input{
			Path:   in.Path,
			Source: in.Source,
			Size:   in.Size,
			Rows:   audit.Rows{Read: in.Rows.Read, Kept: in.Rows.Kept, Dropped: in.Rows.Dropped},
		})
	}
	return m
}

// Written names the outputs and checkpoints that the job can have written.
func (r *ApplyRecord) Written() []string {
	m := r.AsManifest()
	paths := cardPaths(&m.Settings, m.Cards)
	for i := range m.Inputs {
		paths = append(paths, ApplyCheckpointPath(m.Inputs[i].Path), OutputPath(&m.Inputs[i], sinks.Kept))
	}
	return paths
}

// Difference says, for a message, in what an earlier job differs from this one.
func (r *ApplyRecord) Difference(earlier *ApplyRecord) string {
	switch {
	case r.Run.ManifestSHA256 != earlier.Run.ManifestSHA256:
		return "the run whose verdicts it took"
	case r.IDColumn != earlier.IDColumn || r.OnMissing != earlier.OnMissing || r.CSVEscape != earlier.CSVEscape:
		return "its options"
	}
	return "its inputs"
}

// AppliedInput is one file of derived data.
type AppliedInput struct {
	Path        string      `json:"path"`
	Source      string      `json:"source"`
	Size        int64       `json:"size"`
	Fingerprint string      `json:"fingerprint"`
	Rows        AppliedRows `json:"rows"`
}

// ApplyCheckpoint is what one file of derived data came to.
type ApplyCheckpoint struct {
	Job string `json:"job"`
	// Identity is that of the input as it was read.
	Identity
	Rows         AppliedRows  `json:"rows"`
	Output       audit.Output `json:"output"`
	OutputStamps stamps       `json:"output_stamps"`
}

// ApplyCheckpointPath is the place of a derived file's checkpoint.
func ApplyCheckpointPath(rel string) string {
	return applyCheckpointsDir + storage.SumOf([]byte(rel)).SHA256[:32] + ".json"
}
