package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/robotsieve/robotsieve/internal/apply"
	"github.com/robotsieve/robotsieve/internal/humanize"
	"github.com/robotsieve/robotsieve/storage"
)

func (a *app) applyCommand() *cobra.Command {
	var job apply.Job
	c := &cobra.Command{
		Use:   "apply --from OUT --out DEST INPUT...",
		Short: "Carry a run's verdicts to derived data that has no URLs",
		Long: `Carry a run's verdicts to derived data that has no URLs, and write the kept rows to DEST/kept.

By position, files pair by their path without its endings, and must have the same rows in the same order.
Where they share an id, a carried column or the URL with the run's verdicts or kept files, the order is checked.
An id is a column named id, uid, uuid or docid, or one whose name ends like doc_id.

With --id-column, rows pair by a column that the run was given in --carry-columns. An id that was dropped
even once is dropped. Ids are compared as text: the number 7 pairs with "7", but not with "007".
Timestamps, and floats too large to be exact, are refused.

DEST/applied.json is written last. It names the run by its manifest's hash, and has the counts and the
checksum of each output. After a kill, the same command goes on.
JSON fields: run, rows, files, resumed_files, warnings.`,
		Example: "  filter apply --from out --out tokens-out tokens/\n" +
			"  filter apply --from out --out scores-out --id-column id scores/",
		RunE: a.action(func(ctx context.Context, args []string) error {
			job.Inputs = args
			return a.apply(ctx, job)
		}),
	}

	flags := c.Flags()
	flags.Var(nameFlag{&job.From}, "from", "the `folder` of a whole run that wrote verdicts")
	flags.Var(nameFlag{&job.Out}, "out", "the `folder` to write to")
	flags.StringVar(&job.IDColumn, "id-column", "", "pair rows by this `column` (default: by position)")
	flags.StringVar(&job.OnMissing, "on-missing", "fail",
		"the `action` for an id that is null or unknown to the run: fail, keep or drop")
	addFilesFromFlag(flags, &job.FilesFrom)
	flags.StringVar(&job.CSVEscape, "csv-escape", "", "the `character` that escapes a quote in the inputs' CSV")
	flags.BoolVar(&job.Overwrite, "overwrite", false, "replace what an earlier apply wrote in DEST")
	addWorkersFlag(c, &job.Workers)
	return c
}

func (a *app) apply(ctx context.Context, job apply.Job) error {
	limitHeapByWorkers(job.Workers)
	job.Store = a.store
	report, end := a.newProgress("Filtering")
	job.OnProgress = forMeter(report)
	result, err := apply.Run(ctx, job)
	end()
	if result != nil {
		a.warn(result.Warnings)
	}

	return show(a, result, err, func(p *printer, r *apply.Result) {
		p.line("Read        %s in %s", humanize.Count(r.Rows.Read, "row"), humanize.Count(r.Files, "file"))
		p.line("Kept        %s (%s)", humanize.Number(r.Rows.Kept), humanize.Share(r.Rows.Kept, r.Rows.Read))
		p.line("Dropped     %s (%s)", humanize.Number(r.Rows.Dropped), humanize.Share(r.Rows.Dropped, r.Rows.Read))
		if r.Resumed > 0 {
			p.line("Resumed     %s had been finished before", humanize.Count(r.Resumed, "file"))
		}
		p.line("Output      %s", storage.Join(job.Out, "kept"))
	})
}
