package rundir

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/robotsieve/robotsieve/audit"
	"github.com/robotsieve/robotsieve/internal/dataset/cards"
	"github.com/robotsieve/robotsieve/policy"
	"github.com/robotsieve/robotsieve/robotsindex"
	"github.com/robotsieve/robotsieve/sinks"
	"github.com/robotsieve/robotsieve/sources"
	"github.com/robotsieve/robotsieve/storage"
)

// Settings is all that affects a run's output, besides its inputs.
type Settings struct {
	Rules        int          `json:"rules_version"`
	Index        string       `json:"index_identity"`
	Policy       string       `json:"policy_sha256"`
	Write        []sinks.Kind `json:"write"`
	ColumnPrefix string       `json:"column_prefix"`
	SkipEmpty    bool         `json:"skip_empty,omitempty"`
	Evidence     EvidenceMode `json:"evidence,omitempty"`
	sources.Layout
}

// Skips reports whether the job leaves out this output of a finished input.
func (s *Settings) Skips(in *audit.Input, kind sinks.Kind) bool {
	return s.SkipEmpty && kind == sinks.Kept && in.Rows.Kept == 0
}

// KindNames names the kinds of output that the job writes.
func (s *Settings) KindNames() []string {
	names := []string{}
	for _, kind := range s.Write {
		names = append(names, string(kind))
	}
	if s.Evidence != "" {
		names = append(names, EvidenceDir)
	}
	return names
}

// ID is that of a job with these settings and no inputs.
func (s *Settings) ID() string { return (&JobRecord{Settings: *s}).ID() }

// Equal reports whether two jobs would write the same for one input.
func (s *Settings) Equal(other *Settings) bool { return s.ID() == other.ID() }

// Writes reports whether the job asks for a kind of output.
func (s *Settings) Writes(kind sinks.Kind) bool { return slices.Contains(s.Write, kind) }

// A JobRecord is what a run's folder says about its job.
type JobRecord struct {
	Format   int              `json:"format"`
	Tool     string           `json:"tool"`
	Settings Settings         `json:"settings"`
	Policy   audit.PolicyInfo `json:"policy"`
	Index    robotsindex.Info `json:"index"`
	Inputs   []audit.Input    `json:"inputs"`
	Cards    []cards.Card     `json:"cards,omitempty"`
	// NoTDMRepFiles is as in audit.Provenance.
	NoTDMRepFiles bool `json:"no_tdmrep_files,omitempty"`

	// These are the first attempt's, and no part of what makes it the same job.
	StartedAt    time.Time     `json:"started_at,omitzero"`
	FetchCommand string        `json:"fetch_command,omitempty"`
	Fetch        audit.Fetch   `json:"fetch,omitzero"`
	Update       *UpdateRecord `json:"update,omitempty"`
	// IndexDir is where the index was. It is empty for one that lasted only for the run.
	IndexDir string `json:"index_dir,omitempty"`
	// EvidenceSources are those of the index.
	EvidenceSources []robotsindex.SourceSummary `json:"evidence_sources,omitempty"`
	// Reopened is the manifest that this job had, as asBase leaves it, if that was removed to do some work again.
	Reopened *Manifest `json:"reopened,omitempty"`
}

// Basis is the part of the provenance that the warnings need, which a dry run has too.
func (r *JobRecord) Basis() audit.Provenance {
	return audit.Provenance{
		Policy:          r.Policy,
		Index:           r.Index,
		FetchCommand:    r.FetchCommand,
		Fetch:           r.Fetch,
		NoTDMRepFiles:   r.NoTDMRepFiles,
		EvidenceSources: r.EvidenceSources,
	}
}

// ID leaves out where the inputs are, so that they may move.
func (r *JobRecord) ID() string {
	text, _ := json.Marshal(r.Settings) // plain fields always marshal
	for _, in := range r.Inputs {
		text = fmt.Appendf(text, "\n%q %d %q", in.Path, in.Size, in.Fingerprint)
	}
	for _, card := range r.Cards {
		text = fmt.Appendf(text, "\ncard %q %q", card.Path, card.Text)
	}
	return storage.SumOf(text).SHA256
}

// Differences says how an earlier job differs from this one, as errors so that they can name options.
// It is told which inputs may differ.
func (r *JobRecord) Differences(earlier *JobRecord, mayDiffer func(*audit.Input) bool) []error {
	return slices.Concat(r.changedSettings(earlier), r.changedInputs(earlier, mayDiffer), r.changedCards(earlier))
}

// policyLabel is the policy's name and the start of its hash.
func (r *JobRecord) policyLabel() string {
	hash := r.Settings.Policy
	return r.Policy.Name + " " + hash[:min(len(hash), 12)]
}

func (r *JobRecord) changedSettings(earlier *JobRecord) (found []error) {
	compare := func(what string, then, now string) {
		if then != now {
			const change = "%s (%s then, %s now)"
			found = append(found, fmt.Errorf(change, what, cmp.Or(then, "not set"), cmp.Or(now, "not set")))
		}
	}
	a := &earlier.Settings
	b := &r.Settings

	compare("the version of the rules", fmt.Sprint(a.Rules), fmt.Sprint(b.Rules))
	compare("the index", a.Index, b.Index)
	if a.Policy != b.Policy { // a policy that is only renamed is the same
		compare("the policy or its overrides", earlier.policyLabel(), r.policyLabel())
	}
	compare("--write", fmt.Sprint(a.Write), fmt.Sprint(b.Write))
	compare("what "+EvidenceDir+"/ holds", string(a.Evidence), string(b.Evidence))
	compare("--column-prefix", a.ColumnPrefix, b.ColumnPrefix)
	compare("--skip-empty", fmt.Sprint(a.SkipEmpty), fmt.Sprint(b.SkipEmpty))
	b.Compare(&a.Layout, compare)
	return found
}

func (r *JobRecord) changedInputs(earlier *JobRecord, mayDiffer func(*audit.Input) bool) (found []error) {
	unseen := InputsByPath(r.Inputs)
	for i := range earlier.Inputs {
		was := &earlier.Inputs[i]
		is := unseen[was.Path]
		delete(unseen, was.Path)
		switch {
		case mayDiffer(was):
		case is == nil:
			found = append(found, fmt.Errorf("the input %s (left out)", was.Path))
		case is.Size != was.Size || is.Fingerprint != was.Fingerprint:
			found = append(found, fmt.Errorf("the input %s (changed)", was.Path))
		}
	}

	for _, in := range r.Inputs {
		if unseen[in.Path] != nil {
			found = append(found, fmt.Errorf("the input %s (new)", in.Path))
		}
	}
	return found
}

// changedCards passes over a card that has gone with its data, since changedInputs judges that.
func (r *JobRecord) changedCards(earlier *JobRecord) (found []error) {
	unseen := map[string]string{}
	for _, card := range r.Cards {
		unseen[card.Path] = card.Text
	}

	for _, was := range earlier.Cards {
		text, present := unseen[was.Path]
		delete(unseen, was.Path)
		switch {
		case !present && r.hasInputBeside(was):
			found = append(found, fmt.Errorf("the file %s (left out)", was.Path))
		case present && text != was.Text:
			found = append(found, fmt.Errorf("the file %s (changed)", was.Path))
		}
	}

	for _, rel := range slices.Sorted(maps.Keys(unseen)) {
		found = append(found, fmt.Errorf("the file %s (new)", rel))
	}
	return found
}

func (r *JobRecord) hasInputBeside(card cards.Card) bool {
	dir, _ := path.Split(card.Path)
	return slices.ContainsFunc(r.Inputs, func(in audit.Input) bool { return strings.HasPrefix(in.Path, dir) })
}

// Request is what a job with these settings reads of each input.
func (s *Settings) Request(p *policy.Policy) sources.Request {
	return sources.Request{
		Layout:    s.Layout,
		NeedsTime: p.NeedsTime(),
		Carry:     true,
		Documents: s.Writes(sinks.Attributes),
	}
}

// StoredJob reads the job's record, which must be there.
func (d Dir) StoredJob(ctx context.Context) (*JobRecord, error) {
	job, _, err := Read[JobRecord](ctx, d, JobPath)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	if job == nil || job.Format == 0 {
		return nil, fmt.Errorf("%s holds no run's stored counts (%s is missing): name the --out of a run",
			d, JobPath)
	}
	return job, nil
}

// ShardsRecord is what the latest attempt with shards or limits tells Report.
type ShardsRecord struct {
	Shards int `json:"shards"`
	audit.Limits
}

// An UpdateRecord is what a job's record says of the jobs that had the folder before it.
type UpdateRecord struct {
	// Base is the last whole run, with only the verdicts among its outputs. It is nil if no run was whole.
	Base *Manifest `json:"base"`
	// Changed are the paths of Base's inputs that were not known to have the same rows when the update began.
	// They are sorted.
	Changed []string `json:"changed"`
	// Leftovers are the files of those jobs that this one does not write.
	Leftovers []string `json:"leftovers"`
}

// HasChanged reports whether an input of the base is another now. Once it is finished,
// that also covers an edit between two attempts at the update.
func (u *UpdateRecord) HasChanged(was, is *audit.Input) bool {
	if _, listed := slices.BinarySearch(u.Changed, was.Path); listed {
		return true
	}
	finished := is.Contents != "" || is.Rows.Read > 0
	return CompareInputs(identityOf(was), identityOf(is)) == Different || finished && !SameCounts(was, is)
}

// A PartRecord describes the changed rows of one input. If there are none it is all zero, and has no part beside it.
type PartRecord struct {
	storage.Sum
	NowDropped int64 `json:"now_dropped"`
	NowKept    int64 `json:"now_kept"`
}
