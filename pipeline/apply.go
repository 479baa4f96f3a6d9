package pipeline

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"

	"github.com/robotsieve/robotsieve/audit"
	"github.com/robotsieve/robotsieve/internal/format/table"
	"github.com/robotsieve/robotsieve/internal/humanize"
	"github.com/robotsieve/robotsieve/internal/ordered"
	"github.com/robotsieve/robotsieve/sinks"
	"github.com/robotsieve/robotsieve/sources"
	"github.com/robotsieve/robotsieve/storage"
)

// ApplyJob carries the verdicts of a finished run to data that was derived from its corpus.
type ApplyJob struct {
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
	// Overwrite replaces what another ApplyJob finished in Out.
	Overwrite bool
	// Workers defaults to the number of cores.
	Workers int
	// OnProgress, if set, is called often, but never twice at once.
	OnProgress func(meterProgress)
	// Store, if set, is how files are reached.
	Store *storage.Store
}

// Applied is what an ApplyJob came to.
type Applied struct {
	Run   AppliedRun  `json:"run"`
	Files int         `json:"files"`
	Rows  AppliedRows `json:"rows"`
	// Resumed counts the files that an earlier attempt had finished.
	Resumed  int      `json:"resumed_files"`
	Warnings []string `json:"warnings"`
}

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

// The values of OnMissing.
const (
	missingFails   = "fail"
	missingKept    = "keep"
	missingDropped = "drop"
)

// batchMemory is for the batches under way, for each worker and for two more that wait.
const batchMemory = 16 << 20

type applier struct {
	job    ApplyJob
	run    *decidedRun
	out    folder
	record applyRecord
	files  []sources.File // as record.Inputs
	found  []*foundInput  // likewise
	budget *ordered.Budget
	meter  *meter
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

// Apply does a job, or what an earlier attempt has left of it.
func Apply(ctx context.Context, job ApplyJob) (*Applied, error) {
	a, err := newApplier(ctx, job)
	if err != nil {
		return nil, err
	}
	held, unlock, err := a.lockFolder(ctx)
	if err != nil {
		return nil, err
	}
	defer unlock()

	receipts, todo, err := a.resume(ctx, held)
	if err != nil {
		return nil, err
	}
	a.startProgress(todo)
	choose, err := a.pair(ctx, todo)
	if err != nil {
		return nil, err
	}
	if err := a.claim(ctx, held, len(todo) > 0); err != nil {
		return nil, err
	}

	err = a.eachFile(ctx, todo, func(ctx context.Context, i int) (err error) {
		receipts[i], err = a.applyFile(ctx, i, choose)
		return err
	})
	if err != nil {
		return nil, err
	}
	if err := a.finish(ctx, receipts); err != nil {
		return nil, err
	}

	return &Applied{
		Run:      a.record.Run,
		Files:    len(a.files),
		Rows:     a.record.Rows,
		Resumed:  len(a.files) - len(todo),
		Warnings: a.warnings(),
	}, nil
}

func (j *ApplyJob) check() error {
	switch {
	case j.From == "":
		return usagef("name the run's folder with --from")
	case j.Out == "":
		return usagef("name the output folder with --out")
	case len(j.Inputs) == 0 && j.FilesFrom == "":
		return usagef("name the derived data: one or more files, folders or globs")
	case !slices.Contains([]string{missingFails, missingKept, missingDropped}, j.OnMissing):
		return usagef("--on-missing %s: give fail, keep or drop", j.OnMissing)
	case j.OnMissing != missingFails && j.IDColumn == "":
		return usagef("--on-missing is about ids: give --id-column too")
	}

	layout := sources.Layout{CSVEscape: j.CSVEscape}
	if err := layout.Check(); err != nil {
		return usagef("%w", err)
	}
	j.CSVEscape = layout.CSVEscape
	return nil
}

func newApplier(ctx context.Context, job ApplyJob) (_ *applier, err error) {
	job.Workers = workersOr(job.Workers)
	job.OnMissing = cmp.Or(job.OnMissing, missingFails)
	job.Store = cmp.Or(job.Store, storage.Default)
	if err := job.check(); err != nil {
		return nil, err
	}

	a := &applier{
		job:    job,
		out:    folder{store: job.Store, dir: job.Out},
		budget: ordered.NewBudget(job.Workers+2, batchMemory),
		meter:  newMeter(job.OnProgress),
	}
	if err := a.findInputs(ctx); err != nil {
		return nil, err
	}
	a.run, err = openDecidedRun(ctx, folder{store: job.Store, dir: job.From}, job.Workers)
	if err != nil {
		return nil, err
	}

	r := &a.record
	r.Format = applyFormat
	r.Tool = toolName()
	r.Run = a.run.identity
	r.Policy = a.run.manifest.Policy
	r.Index = a.run.manifest.Settings.Index
	r.IDColumn = job.IDColumn
	r.OnMissing = job.OnMissing
	r.CSVEscape = job.CSVEscape
	r.Job = r.id()
	return a, nil
}

// findInputs finds the derived data as a run that writes only kept finds its corpus, with the same guards.
func (a *applier) findInputs(ctx context.Context) error {
	request := inputRequest{Names: a.job.Inputs, FilesFrom: a.job.FilesFrom, Kinds: []sinks.Kind{sinks.Kept}}
	inputs, err := a.out.findInputs(ctx, request)
	if err != nil {
		return err
	}

	a.files = inputs.Files
	a.found = inputs.Found
	a.record.Cards = inputs.Cards
	for _, in := range inputs.Records {
		a.record.Inputs = append(a.record.Inputs, appliedInput{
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
	return ordered.Each(ctx, len(files), a.job.Workers+1, func(ctx context.Context, n int) error {
		if err := do(ctx, files[n]); err != nil {
			return inFile(a.files[files[n]].Name, err)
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
	a.meter.start(len(todo), bytes)
}

// applyFile writes the kept rows of one file, and then its receipt.
func (a *applier) applyFile(ctx context.Context, i int, choose chooser) (*applyReceipt, error) {
	chosen, err := choose(ctx, i)
	if err != nil {
		return nil, err
	}
	file := &a.files[i]
	rel := sinks.Kept.Path(file.Names)
	sum, err := a.job.Store.WriteSummed(ctx, a.out.at(rel), a.out.temp(), func(w io.Writer) error {
		copyKept := func() error { return a.copyKept(ctx, w, file, chosen) }
		if !a.found[i].hashesBytes(true) {
			return copyKept()
		}
		return a.found[i].hashBytesDuring(ctx, copyKept)
	})
	if err != nil {
		return nil, err
	}

	kept := chosen.keep.count()
	done := &applyReceipt{
		Job:      a.record.Job,
		identity: a.found[i].identity,
		Output:   audit.Output{Path: rel, Rows: &kept, Sum: sum},
		Rows: AppliedRows{
			Read:    chosen.keep.size,
			Kept:    kept,
			Dropped: chosen.keep.size - kept,
			Missing: chosen.missing,
		},
	}
	done.OutputStamps, err = a.out.stampsOf(ctx, []audit.Output{done.Output})
	if err != nil {
		return nil, err
	}
	a.meter.add(0, 0, 1)
	return done, a.out.write(ctx, applyReceiptPath(file.Rel), marshal(done))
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
		a.meter.add(b.Span()/a.passes(), int64(b.rows), 0)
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
			humanize.Number(rows.Missing), humanize.Count(rows.Read, "row"), humanize.Share(rows.Missing, rows.Read), fate))
	}
	if rows.Missing > 0 && rows.Missing == rows.Read {
		warnings = append(warnings, "Not one id paired: check that the run and the column are the right ones.")
	}
	if a.job.IDColumn != "" {
		return warnings
	}

	if unpaired := a.unpaired(); len(unpaired) > 0 {
		const alone = "No derived file was given for %s of the run: %s."
		warnings = append(warnings, fmt.Sprintf(alone, humanize.Count(len(unpaired), "input"), humanize.List(unpaired, 5)))
	}
	return warnings
}
