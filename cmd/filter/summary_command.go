package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/robotsieve/robotsieve/audit"
	"github.com/robotsieve/robotsieve/internal/combine"
	"github.com/robotsieve/robotsieve/internal/errs"
	"github.com/robotsieve/robotsieve/pipeline"
)

type reported struct {
	*audit.Summary
	ManifestSHA256 string           `json:"manifest_sha256"`
	Update         *pipeline.Update `json:"update,omitempty"`
}

func (a *app) reportCommand() *cobra.Command {
	var options pipeline.ReportOptions
	var combining bool
	var job combine.Job
	c := &cobra.Command{
		Use:   "report OUT | --combine --out DIR [NAME=]OUT...",
		Short: "Write a run's report and manifest from its stored counts, or combine several runs",
		Long: `Write a run's report and manifest from its stored counts, without the corpus.
This ends a sharded run, or exits 3 naming the shards that are missing.

With --combine, check the reports of finished runs and add them up to one audit.
Runs that share a NAME are one dataset. A run without one is named as you typed it, and the name is published.
The summary gains datasets, each with name, rows, total, policy, manifest_sha256 and runs.
What reports cannot give exactly, such as the number of origins, is null and listed in not_combined.
report/runs holds a copy of each run's summary and manifest, which name the run's inputs.`,
		Example: "  filter report s3://bucket/out\n" +
			"  filter report --combine --out model --own-crawl crawl web=out-2023 web=out-2024 crawl=out-own",
		Args: cobra.MinimumNArgs(1),
		RunE: a.action(func(ctx context.Context, args []string) error {
			if combining && (options.MaxUnknown != nil || options.MaxStale != nil) {
				return errs.Usagef("--max-unknown and --max-stale are limits of one run: give them without --combine")
			}
			if combining {
				job.Workers = options.Workers
				return a.combine(ctx, job, args)
			}
			if len(args) > 1 || job.Out != "" || len(job.OwnCrawl) > 0 {
				return errs.Usagef("several runs, --out and --own-crawl need --combine")
			}

			limitHeapByWorkers(options.Workers)
			options.Store = a.store
			result, err := pipeline.Report(ctx, args[0], options)
			if result == nil {
				return err
			}

			a.warn(result.Warnings)
			shown := &reported{result.Summary, result.ManifestSHA256, result.Update}
			return show(a, shown, err, func(p *printer, r *reported) {
				printSummary(p, r.Summary)
				printUpdate(p, r.Update)
				printPlaces(p, args[0], r.ManifestSHA256)
			})
		}),
	}
	c.Flags().Var(shareFlag{&options.MaxUnknown}, "max-unknown",
		"exit 3 if more than this share of the rows has no evidence (default: what the shards were given)")
	c.Flags().Var(shareFlag{&options.MaxStale}, "max-stale",
		"exit 3 if more than this share of the rows has stale evidence (default: what the shards were given)")
	c.Flags().BoolVar(&combining, "combine", false, "add the reports of finished runs up to one audit")
	c.Flags().StringVar(&job.Out, "out", "", "with --combine, the `folder` to write")
	c.Flags().StringArrayVar(&job.OwnCrawl, "own-crawl", nil,
		"with --combine, limit top-domains.csv to the dataset of this `name`; may be repeated")
	addWorkersFlag(c, &options.Workers)
	return c
}
