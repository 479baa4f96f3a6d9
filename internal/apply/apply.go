// Package apply carries a run's verdicts to data that was derived from its corpus.
package apply

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"

	"github.com/robotsieve/robotsieve/audit"
	"github.com/robotsieve/robotsieve/internal/errs"
	"github.com/robotsieve/robotsieve/internal/format/table"
	"github.com/robotsieve/robotsieve/internal/humanize"
	"github.com/robotsieve/robotsieve/internal/meter"
	"github.com/robotsieve/robotsieve/internal/ordered"
	"github.com/robotsieve/robotsieve/internal/resolve"
	"github.com/robotsieve/robotsieve/internal/rundir"
	"github.com/robotsieve/robotsieve/internal/version"
	"github.com/robotsieve/robotsieve/sinks"
	"github.com/robotsieve/robotsieve/sources"
	"github.com/robotsieve/robotsieve/storage"
)

// Job carries the verdicts of a finished run to data that was derived from its corpus.
type Job struct {
	// From is the run's folder. The kept rows go to Out/kept.
	From, Out string
	// Inputs and FilesFrom name the derived data, as those of a Job name a corpus.
	Inputs    []string
	FilesFrom string
	// IDColumn pairs rows by a column that the run carried into its verdicts. Without it they pair by position.
	IDColumn string
	// OnMissing is fail, keep or drop, for a row whose id is null or unknown to the run. The default is fail.
	OnMissing string
	// CSVEscape is the character that escapes a quote in the derived data, where quotes are not doubled.
	CSVEscape string
	// Overwrite replaces what another Job finished in Out.
	Overwrite bool
	// Workers defaults to the number of cores.
	Workers int
	// OnProgress, if set, is called often, but never twice at once.
	OnProgress func(meter.Progress)
	// Store, if set, is how files are reached.
	Store *storage.Store
}

// Result is what a Job came to.
type Result struct {
	Run   rundir.AppliedRun  `json:"run"`
	Files int                `json:"files"`
	Rows  rundir.AppliedRows `json:"rows"`
	// Resumed counts the files that an earlier attempt had finished.
	Resumed  int      `json:"resumed_files"`
	Warnings []string `json:"warnings"`
}

// The values of OnMissing.
const (
	missingFails   = "fail"
	missingKept    = "keep"
	missingDropped = "drop"
)

// batchMemory is for the batches under way, for each worker and for two more that wait.
const batchMemory = 16 << 20

type applier struct {
	job    Job
	run    *decidedRun
	out    rundir.Dir
	record rundir.ApplyRecord
	files  []sources.File       // as record.Inputs
	found  []*rundir.FoundInput // likewise
	budget *ordered.Budget
	meter  *meter.Meter
}

// A rowChoice says which rows of one derived file are kept.
type rowChoice struct {
	keep    bitmap
	missing int64
	// mismatch words the error for a file that turns out to have another number of rows.
	mismatch func(rows int64) error
}

// A chooser gives the choice for one of the applier's files. It is safe for concurrent use.
type chooser func(ctx context.Context, file int) (*rowChoice, error)

// Run does a job, or what an earlier attempt has left of it.
func Run(ctx context.Context, job Job) (*Result, error) {
	a, err := newApplier(ctx, job)
	if err != nil {
		return nil, err
	}
	held, unlock, err := a.lockFolder(ctx)
	if err != nil {
		return nil, err
	}
	defer unlock()

	checkpoints, todo, err := a.resume(ctx, held)
	if err != nil {
		return nil, err
	}
	a.startProgress(todo)
	choose, err := a.pair(ctx, todo)
	if err != nil {
		return nil, err
	}
	if err := a.recordJob(ctx, held, len(todo) > 0); err != nil {
		return nil, err
	}

	err = a.eachFile(ctx, todo, func(ctx context.Context, i int) (err error) {
		checkpoints[i], err = a.applyFile(ctx, i, choose)
		return err
	})
	if err != nil {
		return nil, err
	}
	if err := a.finish(ctx, checkpoints); err != nil {
		return nil, err
	}

	return &Result{
		Run:      a.record.Run,
		Files:    len(a.files),
		Rows:     a.record.Rows,
		Resumed:  len(a.files) - len(todo),
		Warnings: a.warnings(),
	}, nil
}

func (j *Job) check() error {
	switch {
	case j.From == "":
		return errs.Usagef("name the run's folder with --from")
	case j.Out == "":
		return errs.Usagef("name the output folder with --out")
	case len(j.Inputs) == 0 && j.FilesFrom == "":
		return errs.Usagef("name the derived data: one or more files, folders or globs")
	case !slices.Contains([]string{missingFails, missingKept, missingDropped}, j.OnMissing):
		return errs.Usagef("--on-missing %s: give fail, keep or drop", j.OnMissing)
	case j.OnMissing != missingFails && j.IDColumn == "":
		return errs.Usagef("--on-missing is about ids: give --id-column too")
	}

	layout := sources.Layout{CSVEscape: j.CSVEscape}
	if err := layout.Check(); err != nil {
		return errs.Usagef("%w", err)
	}
	j.CSVEscape = layout.CSVEscape
	return nil
}

func newApplier(ctx context.Context, job Job) (_ *applier, err error) {
	job.Workers = resolve.Workers(job.Workers)
	job.OnMissing = cmp.Or(job.OnMissing, missingFails)
	job.Store = cmp.Or(job.Store, storage.Default)
	if err := job.check(); err != nil {
		return nil, err
	}

	a := &applier{
		job:    job,
		out:    rundir.Dir{Store: job.Store, Path: job.Out},
		budget: ordered.NewBudget(job.Workers+2, batchMemory),
		meter:  meter.New(job.OnProgress),
	}
	if err := a.findInputs(ctx); err != nil {
		return nil, err
	}
	a.run, err = openDecidedRun(ctx, rundir.Dir{Store: job.Store, Path: job.From}, job.Workers)
	if err != nil {
		return nil, err
	}

	r := &a.record
	r.Format = rundir.ApplyFormat
	r.Tool = version.Tool()
	r.Run = a.run.identity
	r.Policy = a.run.manifest.Policy
	r.Index = a.run.manifest.Settings.Index
	r.IDColumn = job.IDColumn
	r.OnMissing = job.OnMissing
	r.CSVEscape = job.CSVEscape
	r.Job = r.ID()
	return a, nil
}

// findInputs finds the derived data as a run that writes only kept finds its corpus, with the same guards.
func (a *applier) findInputs(ctx context.Context) error {
	request := rundir.InputRequest{Names: a.job.Inputs, FilesFrom: a.job.FilesFrom, Kinds: []sinks.Kind{sinks.Kept}}
	inputs, err := a.out.FindInputs(ctx, request)
	if err != nil {
		return err
	}

	a.files = inputs.Files
	a.found = inputs.Found
	a.record.Cards = inputs.Cards
	for _, in := range inputs.Records {
		a.record.Inputs = append(a.record.Inputs, rundir.AppliedInput{
			Path:        in.Path,
			Source:      in.Source,
			Size:        in.Size,
			Fingerprint: in.Fingerprint,
		})
	}
	return nil
}

// pair finds what it can of a wrong pairing before anything is written.
func (a *applier) pair(ctx context.Context, todo []int) (chooser, error) {
	if a.job.IDColumn == "" {
		return a.pairByPosition()
	}
	return a.pairByID(ctx, todo)
}

// eachFile works on some of the derived files at once, and names the file in an error.
func (a *applier) eachFile(ctx context.Context, files []int, do func(ctx context.Context, i int) error) error {
	size := func(n int) int64 { return a.files[files[n]].Size }
	return ordered.EachFile(ctx, len(files), a.job.Workers+1, size, func(ctx context.Context, n int) error {
		if err := do(ctx, files[n]); err != nil {
			return errs.InFile(a.files[files[n]].Name, err)
		}
		return nil
	})
}

// passes is how often each derived file is read.
func (a *applier) passes() int64 {
	if a.job.IDColumn == "" {
		return 1
	}
	return 2
}

func (a *applier) startProgress(todo []int) {
	var bytes int64
	for _, i := range todo {
		bytes += max(a.files[i].Size, 0)
	}
	a.meter.Start(len(todo), bytes)
}

// applyFile writes the kept rows of one file, and then its checkpoint.
func (a *applier) applyFile(ctx context.Context, i int, choose chooser) (*rundir.ApplyCheckpoint, error) {
	chosen, err := choose(ctx, i)
	if err != nil {
		return nil, err
	}
	file := &a.files[i]
	rel := sinks.Kept.Path(file.Names)
	sum, err := a.job.Store.WriteSummed(ctx, a.out.Join(rel), a.out.TempDir(), func(w io.Writer) error {
		copyKept := func() error { return a.copyKept(ctx, w, file, chosen) }
		if !a.found[i].HashesBytes(true) {
			return copyKept()
		}
		return a.found[i].HashBytesDuring(ctx, copyKept)
	})
	if err != nil {
		return nil, err
	}

	kept := chosen.keep.count()
	done := &rundir.ApplyCheckpoint{
		Job:      a.record.Job,
		Identity: a.found[i].Identity,
		Output:   audit.Output{Path: rel, Rows: &kept, Sum: sum},
		Rows: rundir.AppliedRows{
			Read:    chosen.keep.size,
			Kept:    kept,
			Dropped: chosen.keep.size - kept,
			Missing: chosen.missing,
		},
	}
	done.OutputStamps, err = a.out.StampsOf(ctx, []audit.Output{done.Output})
	if err != nil {
		return nil, err
	}
	a.meter.Add(0, 0, 1)
	return done, a.out.Write(ctx, rundir.ApplyCheckpointPath(file.Rel), rundir.Marshal(done))
}

func (a *applier) copyKept(ctx context.Context, w io.Writer, file *sources.File, chosen *rowChoice) error {
	reader, err := a.open(ctx, file)
	if err != nil {
		return err
	}
	defer reader.Close()
	if stated := reader.Rows(); stated >= 0 && stated != chosen.keep.size {
		return chosen.mismatch(stated)
	}

	plan := table.Plan{Outputs: []table.Output{{W: w}}, Opaque: a.job.IDColumn == ""}
	rows, err := a.scan(ctx, file, reader, plan, func(b *placedBatch) error {
		a.meter.Add(b.Span()/a.passes(), int64(b.rows), 0)
		if b.rows == 0 {
			return nil
		}
		return b.Select(0, chosen.keep.marks(b.first, b.rows), true)
	})
	if err != nil {
		return err
	}
	if rows != chosen.keep.size {
		return chosen.mismatch(rows)
	}
	return reader.Finish()
}

func (a *applier) warnings() []string {
	warnings := []string{}
	rows := a.record.Rows
	if rows.Missing > 0 {
		fate := "kept, though a publisher may have refused them"
		if a.job.OnMissing == missingDropped {
			fate = "dropped"
		}
		const missing = "The run has no verdict on %s of %s (%s), whose ids are null or unknown to it. They were %s."
		warnings = append(warnings, fmt.Sprintf(missing,
			humanize.Number(rows.Missing), humanize.Count(rows.Read, "row"), humanize.Share(rows.Missing, rows.Read),
			fate))
	}
	if rows.Missing > 0 && rows.Missing == rows.Read {
		warnings = append(warnings, "Not one id paired: check that the run and the column are the right ones.")
	}
	if a.job.IDColumn != "" {
		return warnings
	}

	if unpaired := a.unpaired(); len(unpaired) > 0 {
		const alone = "No derived file was given for %s of the run: %s."
		warnings = append(warnings, fmt.Sprintf(alone, humanize.Count(len(unpaired), "input"),
			humanize.List(unpaired, 5)))
	}
	return warnings
}
