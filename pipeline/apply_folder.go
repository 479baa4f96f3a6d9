package pipeline

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"

	"github.com/robotsieve/robotsieve/audit"
	"github.com/robotsieve/robotsieve/internal/dataset/cards"
	"github.com/robotsieve/robotsieve/sinks"
	"github.com/robotsieve/robotsieve/storage"
)

// The folder of an ApplyJob is written in this order:
//
//	.work/apply.json          the job, which says whose files these are
//	kept/...                  the output of one input
//	.work/applied/KEY.json    its receipt
//	kept/README.md ...        the cards, once every input is finished
//	applied.json              the job again, with its counts and sums: the folder is whole
const (
	applyClaimPath   = workDir + "/apply.json"
	applyReceiptsDir = workDir + "/applied/"
	appliedPath      = "applied.json"

	applyFormat = 1
)

type applyRecord struct {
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
	Inputs    []appliedInput   `json:"inputs"`
	Cards     []cards.Card     `json:"cards,omitempty"`
	Outputs   []audit.Output   `json:"outputs,omitempty"`
}

// id leaves out where the run and the inputs are, so that they may move.
func (r *applyRecord) id() string {
	text := fmt.Appendf(nil, "%s %q %q %q", r.Run.ManifestSHA256, r.IDColumn, r.OnMissing, r.CSVEscape)
	for _, in := range r.Inputs {
		text = fmt.Appendf(text, "\n%q %d %q", in.Path, in.Size, in.Fingerprint)
	}
	for _, card := range r.Cards {
		text = fmt.Appendf(text, "\ncard %q %q", card.Path, card.Text)
	}
	return storage.SumOf(text).SHA256
}

// asManifest is the record as far as the cards are made from it.
func (r *applyRecord) asManifest() *Manifest {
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

// written names the outputs and receipts that the job can have written.
func (r *applyRecord) written() []string {
	m := r.asManifest()
	paths := carriedPaths(&m.Settings, m.Cards)
	for i := range m.Inputs {
		paths = append(paths, applyReceiptPath(m.Inputs[i].Path), outputPath(&m.Inputs[i], sinks.Kept))
	}
	return paths
}

// holdings are what the output folder has from earlier attempts.
type holdings struct {
	files   listing
	earlier *applyRecord // nil if there is nothing
}

// lockFolder keeps other jobs out of the folder, and has all of the applier's writing go through the lock.
func (a *applier) lockFolder(ctx context.Context) (held holdings, unlock func(), err error) {
	inputs := append([]string{a.job.From, a.job.FilesFrom}, a.job.Inputs...)
	if err := checkDestination(ctx, a.job.Store, a.job.Out, inputs, append(a.record.written(), appliedPath)...); err != nil {
		return held, nil, err
	}

	holder := storage.Holder{
		Job:         a.record.Job,
		Role:        "apply",
		Description: "applying the verdicts of " + storage.Absolute(a.job.From),
	}
	a.out, unlock, err = a.out.lock(ctx, holder)
	if err != nil {
		return held, nil, err
	}
	a.job.Store = a.out.store

	held, err = a.inspect(ctx)
	if err != nil {
		unlock()
		return held, nil, err
	}
	a.out.sweep(true)
	return held, unlock, nil
}

// inspect refuses a folder with foreign files, or with the finished work of another job.
// An unfinished job gives way, so that a command that failed can be corrected.
func (a *applier) inspect(ctx context.Context) (held holdings, err error) {
	held.files, err = a.out.list(ctx)
	if err != nil {
		return held, err
	}

	owned := map[string]bool{}
	for _, rel := range []string{applyClaimPath, appliedPath} {
		record, _, err := read[applyRecord](ctx, a.out, rel)
		if err != nil && !absentOrDamaged(err) {
			return held, err
		}
		if record != nil && record.Job == record.id() {
			held.earlier = record
			owned[rel] = true
		}
	}
	if held.earlier != nil {
		for _, rel := range held.earlier.written() {
			owned[rel] = true
		}
	}

	if err := a.out.checkOwned(held.files, func(rel string) bool { return owned[rel] }); err != nil {
		return held, err
	}
	if err := a.checkLinks(owned); err != nil {
		return held, err
	}

	if owned[appliedPath] && held.earlier.Job != a.record.Job && !a.job.Overwrite {
		const message = "%s holds another job, which differs in %s: choose another --out, or give --overwrite to replace it"
		return held, fmt.Errorf(message, a.job.Out, a.record.difference(held.earlier))
	}
	return held, nil
}

// checkLinks makes sure that no link leads a write or a removal out of the folder, where the inputs are.
func (a *applier) checkLinks(owned map[string]bool) error {
	for _, rel := range slices.AppendSeq(a.record.written(), maps.Keys(owned)) {
		if !storage.Contains(a.job.Out, a.out.at(rel)) {
			return usagef("%s leads out of the output folder through a link: remove the link, or choose another --out",
				a.out.at(rel))
		}
	}
	return nil
}

func (r *applyRecord) difference(earlier *applyRecord) string {
	switch {
	case r.Run.ManifestSHA256 != earlier.Run.ManifestSHA256:
		return "the run whose verdicts it took"
	case r.IDColumn != earlier.IDColumn || r.OnMissing != earlier.OnMissing || r.CSVEscape != earlier.CSVEscape:
		return "its options"
	}
	return "its inputs"
}

// claim makes the folder this job's. At every step, each file in it is named by a record that is there.
func (a *applier) claim(ctx context.Context, held holdings, changing bool) error {
	if !changing {
		return nil
	}
	if held.files.has(appliedPath) {
		if err := a.out.write(ctx, applyClaimPath, marshal(held.earlier)); err != nil {
			return err
		}
		if err := a.job.Store.Remove(ctx, a.out.at(appliedPath)); err != nil {
			return err
		}
	}

	if held.earlier != nil && held.earlier.Job != a.record.Job {
		if err := a.out.removeListed(ctx, held.files, held.earlier.written()); err != nil {
			return err
		}
	}
	return a.out.write(ctx, applyClaimPath, marshal(&a.record))
}

// finish writes the cards and then the record, unless the folder is whole already.
func (a *applier) finish(ctx context.Context, receipts []*applyReceipt) error {
	r := &a.record
	for i, done := range receipts {
		r.Inputs[i].Rows = done.Rows
		r.Outputs = append(r.Outputs, done.Output)
		r.Rows.Read += done.Rows.Read
		r.Rows.Kept += done.Rows.Kept
		r.Rows.Dropped += done.Rows.Dropped
		r.Rows.Missing += done.Rows.Missing
	}

	carried, err := a.out.carry(ctx, r.asManifest())
	if err != nil {
		return err
	}
	r.Outputs = append(r.Outputs, carried...)
	slices.SortFunc(r.Outputs, byPath)

	_, stored, err := read[applyRecord](ctx, a.out, appliedPath)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if bytes.Equal(stored, marshal(r)) {
		return nil
	}
	return a.out.write(ctx, appliedPath, marshal(r))
}
