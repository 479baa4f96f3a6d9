package rundir

import (
	"context"
	"errors"
	"io/fs"
	"slices"
	"strings"
	"time"

	"github.com/robotsieve/robotsieve/audit"
	"github.com/robotsieve/robotsieve/internal/dataset/cards"
	"github.com/robotsieve/robotsieve/internal/errs"
	"github.com/robotsieve/robotsieve/sinks"
	"github.com/robotsieve/robotsieve/sources"
	"github.com/robotsieve/robotsieve/storage"
)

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
	// Disclosure is the text of report/disclosure.md if there are cards, since those of the kept rows repeat it.
	Disclosure string `json:"disclosure,omitempty"`
	// Evidence is the identity of the index in EvidenceDir, if the run has one.
	Evidence string `json:"evidence_identity,omitempty"`
	// Outputs has every file of the folder but the manifest and .work.
	Outputs []audit.Output `json:"outputs"`

	// Combined is set in the manifest of a combined audit, which is no run's.
	Combined bool `json:"combined,omitempty"`

	// These name the run, and are set only in the form that asBase gives.
	SHA256    string    `json:"manifest_sha256,omitempty"`
	StartedAt time.Time `json:"started_at,omitzero"`
}

// DecidedRows counts the rows of an input, which may be nil, without its bad lines.
func DecidedRows(in *audit.Input) int64 {
	if in == nil {
		return 0
	}
	return in.Rows.Kept + in.Rows.Dropped
}

// SameCounts reports whether two finished inputs have as many rows and bad lines.
func SameCounts(a, b *audit.Input) bool {
	return DecidedRows(a) == DecidedRows(b) && a.Rows.Rejected == b.Rows.Rejected
}

// ReadManifest fails with errs.ErrCheck if the manifest is missing or damaged.
func (d Dir) ReadManifest(ctx context.Context) (*Manifest, error) {
	m, _, err := Read[Manifest](ctx, d, ManifestPath)
	switch {
	case errors.Is(err, ErrDamaged):
		return nil, errs.Checkf("%w", err)
	case errors.Is(err, fs.ErrNotExist):
		return nil, errs.Checkf("%s is missing, so the run is not whole: "+
			"run the job again, or filter report for a sharded one", d.Join(ManifestPath))
	case err == nil && m.Combined:
		return nil, errs.Usagef("%s is a combined audit, not a run: name the runs that it was made from", d)
	}
	return m, err
}

// OutputPath is the place of one output of an input, below the run's folder.
func OutputPath(in *audit.Input, kind sinks.Kind) string {
	return kind.Path(sources.NamesOf(in.Path))
}

// ByPath orders outputs as a manifest lists them.
func ByPath(a, b audit.Output) int { return strings.Compare(a.Path, b.Path) }

// SumsByPath indexes the outputs' checksums.
func SumsByPath(outputs []audit.Output) map[string]storage.Sum {
	sums := make(map[string]storage.Sum, len(outputs))
	for _, output := range outputs {
		sums[output.Path] = output.Sum
	}
	return sums
}

// LastWholeRun is given the job that has the folder. It fails with ErrNotFinished if no run was whole.
func (d Dir) LastWholeRun(ctx context.Context, job *JobRecord) (*Manifest, error) {
	m, raw, err := Read[Manifest](ctx, d, ManifestPath)
	switch {
	case err == nil:
		return d.asBase(ctx, m, raw)
	case !errors.Is(err, fs.ErrNotExist):
		return nil, err
	case job.Reopened != nil:
		return job.Reopened, nil
	case job.Update != nil && job.Update.Base != nil:
		return job.Update.Base, nil
	}
	return nil, ErrNotFinished
}

// ErrNotFinished means that a folder has no whole run.
var ErrNotFinished = errors.New("the run is not whole")

// asBase returns the folder's manifest with only what an update is compared with. It is given its bytes too.
func (d Dir) asBase(ctx context.Context, m *Manifest, raw []byte) (*Manifest, error) {
	summary, _, err := Read[audit.Summary](ctx, d, SummaryPath)
	if err != nil && !AbsentOrDamaged(err) {
		return nil, err
	}

	base := *m
	base.SHA256 = storage.SumOf(raw).SHA256
	if summary != nil && summary.Provenance.Job == m.Job {
		base.StartedAt = summary.Provenance.StartedAt
	}
	base.Disclosure = ""
	base.Cards = nil
	base.Outputs = slices.DeleteFunc(slices.Clone(m.Outputs), func(o audit.Output) bool {
		return !strings.HasPrefix(o.Path, string(sinks.Verdicts)+"/")
	})
	return &base, nil
}

// InputsByPath indexes the inputs.
func InputsByPath(inputs []audit.Input) map[string]*audit.Input {
	byPath := make(map[string]*audit.Input, len(inputs))
	for i := range inputs {
		byPath[inputs[i].Path] = &inputs[i]
	}
	return byPath
}

// RowsOf is how many rows an output of the input should have.
func RowsOf(in *audit.Input, kind sinks.Kind) int64 {
	switch kind {
	case sinks.Kept:
		return in.Rows.Kept
	case sinks.Dropped:
		return in.Rows.Dropped
	case sinks.Rejected:
		return in.Rows.Rejected
	default:
		return DecidedRows(in)
	}
}
