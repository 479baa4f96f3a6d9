package pipeline

// This file updates one input. Kept and dropped are nearly all of a run's bytes, and depend on the verdicts
// only through the choice of rows. So they stay as they are wherever that choice is known to be the same.

import (
	"context"
	"encoding/hex"
	"errors"
	"hash"
	"slices"

	"github.com/robotsieve/robotsieve/audit"
	"github.com/robotsieve/robotsieve/internal/batch"
	"github.com/robotsieve/robotsieve/internal/diff"
	"github.com/robotsieve/robotsieve/internal/flow"
	"github.com/robotsieve/robotsieve/internal/rundir"
	"github.com/robotsieve/robotsieve/sinks"
	"github.com/robotsieve/robotsieve/storage"
)

// A choice sums which rows of an input are kept, whatever the batches that they come in.
type choice struct{ hash.Hash }

// marksOf returns what a batch adds to a choice.
func marksOf(decided *batch.Rows) []byte {
	marks := make([]byte, len(decided.Index))
	for row, ruling := range decided.Index {
		if decided.Rulings[ruling].Keep {
			marks[row] = 1
		}
	}
	return marks
}

func (c choice) String() string { return hex.EncodeToString(c.Sum(nil)) }

func followsChoice(kind sinks.Kind) bool { return kind == sinks.Kept || kind == sinks.Dropped }

// chosenFiles are the kept and dropped files of an input as they are stored, and the choice that they hold.
type chosenFiles struct {
	choice  string
	outputs []audit.Output
}

// maxAttempts allows for other attempts at the same input, which save the same verdicts while they are being read.
const maxAttempts = 4

// updateFile is runFile for an input that may have outputs from an earlier job.
func (f *fileRun) updateFile(ctx context.Context) error {
	if err := f.runner.changes.saveVerdicts(ctx, f.listed, f.input); err != nil {
		return err
	}
	for attempt := 1; ; attempt++ {
		err := f.writeWhatDiffers(ctx)
		if !errors.Is(err, storage.ErrChanged) || attempt == maxAttempts {
			return err
		}
	}
}

func (f *fileRun) writeWhatDiffers(ctx context.Context) error {
	stored, err := f.findChosen(ctx)
	if errors.Is(err, errNoChosenFiles) {
		return f.writeAll(ctx)
	}
	if err != nil {
		return err
	}

	rest := *f.target
	rest.Kinds = slices.DeleteFunc(slices.Clone(rest.Kinds), followsChoice)
	f.sparesChosen = true
	err = f.pass(ctx, &rest, (*sinks.Target).Create, func() error {
		if f.choice.String() != stored.choice {
			return errNoChosenFiles
		}
		return f.publish(ctx, stored.outputs)
	})
	f.sparesChosen = false
	if errors.Is(err, errNoChosenFiles) {
		return f.writeAll(ctx)
	}
	return err
}

// startPart sets f.part for a pass, and returns what ends it.
func (f *fileRun) startPart(ctx context.Context) (end func(), err error) {
	f.part = nil
	if f.runner.changes == nil || f.runner.isTrial {
		return func() {}, nil
	}
	f.part, err = f.runner.changes.startPart(ctx, f.file, f.input)
	if errors.Is(err, errNoComparison) {
		return func() {}, nil
	}
	if err != nil {
		return nil, err
	}
	return f.part.close, nil
}

// compare takes the batches in order. It ends a pass that spares kept and dropped at the first row that has changed.
func (f *fileRun) compare(ctx context.Context, rows *diff.Decided) error {
	if f.part == nil {
		return nil
	}
	f.part.add(ctx, rows)
	if f.sparesChosen && f.part.hasChanges() {
		return errNoChosenFiles
	}
	return nil
}

var errNoChosenFiles = errors.New("kept and dropped have to be written again")

// findChosen fails with errNoChosenFiles unless the stored files are what this release writes
// for some choice of rows.
func (f *fileRun) findChosen(ctx context.Context) (*chosenFiles, error) {
	if !slices.ContainsFunc(f.target.Kinds, followsChoice) {
		return nil, errNoChosenFiles
	}
	stored, err := f.chosenByCheckpoint(ctx)
	if !errors.Is(err, errNoChosenFiles) {
		return stored, err
	}

	isStored := func(kind sinks.Kind) bool { return followsChoice(kind) && f.listed.Has(kind.Path(f.file.Names)) }
	if !slices.ContainsFunc(f.target.Kinds, isStored) || f.runner.changes.earlierForm(f.input) == nil {
		return nil, errNoChosenFiles
	}
	return f.chosenByTrialRun(ctx)
}

// chosenByCheckpoint trusts the checkpoint of a job that differs in nothing but its index, policy and evidence.
func (f *fileRun) chosenByCheckpoint(ctx context.Context) (*chosenFiles, error) {
	r, err := f.out.ReadCheckpoint(ctx, f.input)
	if errors.Is(err, rundir.ErrNoCheckpoint) {
		return nil, errNoChosenFiles
	}
	if err != nil {
		return nil, err
	}
	r.Settings.Index = f.settings.Index
	r.Settings.Policy = f.settings.Policy
	r.Settings.Evidence = f.settings.Evidence
	if r.Choice == "" || !r.Settings.Equal(f.settings) {
		return nil, errNoChosenFiles
	}

	outputs := f.chosenAmong(r.Outputs)
	state, _, err := f.out.Validate(ctx, f.found, r.Past(f.input), outputs, r.OutputStamps)
	if err != nil {
		return nil, err
	}
	if state != rundir.Valid {
		return nil, errNoChosenFiles
	}
	return &chosenFiles{r.Choice, outputs}, nil
}

func (f *fileRun) chosenAmong(outputs []audit.Output) []audit.Output {
	return slices.DeleteFunc(outputs, func(o audit.Output) bool {
		return o.Path != sinks.Kept.Path(f.file.Names) && o.Path != sinks.Dropped.Path(f.file.Names)
	})
}

// chosenByTrialRun trusts nothing. It makes the files without storing them, and compares the stored bytes.
func (f *fileRun) chosenByTrialRun(ctx context.Context) (*chosenFiles, error) {
	var outputs []audit.Output
	err := f.pass(ctx, f.target, (*sinks.Target).DryRun, func() (err error) {
		outputs, err = flow.CommitOutputs(f.flow.Outputs)
		return err
	})
	if err != nil {
		return nil, err
	}
	outputs = f.chosenAmong(outputs)
	if !f.listed.HasAll(outputs) {
		return nil, errNoChosenFiles
	}
	intact, _, err := f.out.Intact(ctx, outputs, nil)
	if err != nil {
		return nil, err
	}
	if !intact {
		return nil, errNoChosenFiles
	}
	return &chosenFiles{f.choice.String(), outputs}, nil
}
