package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/robotsieve/robotsieve/audit"
	"github.com/robotsieve/robotsieve/pipeline"
)

type reported struct {
	*audit.Summary
	ManifestSHA256 string           `json:"manifest_sha256"`
	Update         *pipeline.Update `json:"update,omitempty"`
}

func (a *app) reportCommand() *cobra.Command {
	var options pipeline.ReportOptions
	c := &cobra.Command{
		Use:   "report OUT",
		Short: "Write a run's report and manifest from its stored counts",
		Long: "Write a run's report and manifest from its stored counts, without the corpus.\n" +
			"This ends a sharded run, or exits 3 naming the shards that are missing.",
		Example: "  filter report s3://bucket/out",
		Args:    cobra.ExactArgs(1),
		RunE: a.action(func(ctx context.Context, args []string) error {
			limitRunHeap(options.Workers, 0)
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
	addWorkersFlag(c, &options.Workers)
	return c
}
