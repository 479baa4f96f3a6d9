package pipeline

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/robotsieve/robotsieve/audit"
	"github.com/robotsieve/robotsieve/internal/dataset/cards"
	"github.com/robotsieve/robotsieve/internal/format/table"
	"github.com/robotsieve/robotsieve/robotsindex"
	"github.com/robotsieve/robotsieve/sinks"
	"github.com/robotsieve/robotsieve/sources"
	"github.com/robotsieve/robotsieve/storage"
)

const (
	// folderFormat changes when the layout of a run's folder does.
	// No manifest gives 2, which changed only the receipts.
	folderFormat = 3
	// receiptFormat changes when that of an input's stored counts does. Under format 1 its origins were sorted.
	receiptFormat = 3
	// rulesVersion changes when the same job would give other verdicts or other bytes.
	rulesVersion = 4
	// groupLimitRules is the first version that limits the groups of the whole run.
	groupLimitRules = 2
	// outsideRules is the first version whose verdicts have the column other_signals.
	outsideRules = 3
	// evidenceRules is the first version whose verdicts have the column evidence.
	evidenceRules = 4
)

// Settings is all that affects a run's output, besides its inputs.
type Settings struct {
	Rules        int          `json:"rules_version"`
	Index        string       `json:"index_identity"`
	Policy       string       `json:"policy_sha256"`
	Write        []sinks.Kind `json:"write"`
	ColumnPrefix string       `json:"column_prefix"`
	SkipEmpty    bool         `json:"skip_empty,omitempty"`
	sources.Layout
}

// skips reports whether the job leaves out this output of a finished input.
func (s *Settings) skips(in *audit.Input, kind sinks.Kind) bool {
	return s.SkipEmpty && kind == sinks.Kept && in.Rows.Kept == 0
}

// hasColumn reports whether the job's verdicts have one of today's columns, which is named with its prefix.
func (s *Settings) hasColumn(name string) bool {
	switch name {
	case s.ColumnPrefix + "other_signals":
		return s.checksOutside()
	case s.ColumnPrefix + "evidence":
		return s.Rules >= evidenceRules
	}
	return true
}

// verdictFields are those of today's verdict columns that the job's verdicts have.
func (s *Settings) verdictFields() []table.Field {
	target := sinks.Target{Prefix: s.ColumnPrefix}
	return slices.DeleteFunc(target.Fields(), func(field table.Field) bool { return !s.hasColumn(field.Name) })
}

func (s *Settings) verdictColumns() (names []string) {
	for _, field := range s.verdictFields() {
		names = append(names, field.Name)
	}
	return names
}

func (s *Settings) kindNames() []string {
	names := []string{}
	for _, kind := range s.Write {
		names = append(names, string(kind))
	}
	return names
}

// id is that of a job with these settings and no inputs.
func (s *Settings) id() string { return (&jobRecord{Settings: *s}).id() }

// equal reports whether two jobs would write the same for one input.
func (s *Settings) equal(other *Settings) bool { return s.id() == other.id() }

// writes reports whether the job asks for a kind of output.
func (s *Settings) writes(kind sinks.Kind) bool { return slices.Contains(s.Write, kind) }

// limitsGroups is false for a run of an early release, which limited the groups of each file alone.
func (s *Settings) limitsGroups() bool { return s.Rules >= groupLimitRules }

// checksOutside is false for a run of a release that checked no signal outside robots.txt.
func (s *Settings) checksOutside() bool { return s.Rules >= outsideRules }

// sameRelease reports whether doing the job again must give the same bytes.
func (m *Manifest) sameRelease() bool {
	return m.Settings.Rules == rulesVersion && m.Tool == toolName()
}

// A jobRecord is what a run's folder says about its job.
type jobRecord struct {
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
	Update       *updateRecord `json:"update,omitempty"`
	// Reopened is the manifest that this job had, as asBase leaves it, if that was removed to do some work again.
	Reopened *Manifest `json:"reopened,omitempty"`
}

// basis is the part of the provenance that the warnings need, which a dry run has too.
func (r *jobRecord) basis() audit.Provenance {
	return audit.Provenance{
		Policy:        r.Policy,
		Index:         r.Index,
		FetchCommand:  r.FetchCommand,
		NoTDMRepFiles: r.NoTDMRepFiles,
	}
}

// id leaves out where the inputs are, so that they may move.
func (r *jobRecord) id() string {
	text, _ := json.Marshal(r.Settings) // plain fields always marshal
	for _, in := range r.Inputs {
		text = fmt.Appendf(text, "\n%q %d %q", in.Path, in.Size, in.Fingerprint)
	}
	for _, card := range r.Cards {
		text = fmt.Appendf(text, "\ncard %q %q", card.Path, card.Text)
	}
	return storage.SumOf(text).SHA256
}

// differences says how an earlier job differs from this one, as errors so that they can name options.
// It is told which inputs may differ.
func (r *jobRecord) differences(earlier *jobRecord, mayDiffer func(*audit.Input) bool) []error {
	return slices.Concat(r.changedSettings(earlier), r.changedInputs(earlier, mayDiffer), r.changedCards(earlier))
}

// policyLabel is the policy's name and the start of its hash.
func (r *jobRecord) policyLabel() string {
	hash := r.Settings.Policy
	return r.Policy.Name + " " + hash[:min(len(hash), 12)]
}

func (r *jobRecord) changedSettings(earlier *jobRecord) (found []error) {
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
	compare("--column-prefix", a.ColumnPrefix, b.ColumnPrefix)
	compare("--skip-empty", fmt.Sprint(a.SkipEmpty), fmt.Sprint(b.SkipEmpty))
	b.Compare(&a.Layout, compare)
	return found
}

func (r *jobRecord) changedInputs(earlier *jobRecord, mayDiffer func(*audit.Input) bool) (found []error) {
	unseen := map[string]*audit.Input{}
	for i := range r.Inputs {
		unseen[r.Inputs[i].Path] = &r.Inputs[i]
	}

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
func (r *jobRecord) changedCards(earlier *jobRecord) (found []error) {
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

func (r *jobRecord) hasInputBeside(card cards.Card) bool {
	dir, _ := path.Split(card.Path)
	return slices.ContainsFunc(r.Inputs, func(in audit.Input) bool { return strings.HasPrefix(in.Path, dir) })
}
