package main

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/robotsieve/robotsieve/audit"
	"github.com/robotsieve/robotsieve/internal/allowance"
	"github.com/robotsieve/robotsieve/internal/humanize"
	"github.com/robotsieve/robotsieve/pipeline"
	"github.com/robotsieve/robotsieve/storage"
)

func (a *app) runCommand() *cobra.Command {
	var job pipeline.Job
	var config string
	var dryRun bool
	var first fetchFirst
	c := &cobra.Command{
		Use:   "run (--fetch | --index DIR) --out OUT INPUT...",
		Short: "Filter a corpus, and write the audit report",
		Long: `Filter a corpus, and write the audit report.

An INPUT is a file, a folder or a glob of Parquet, Arrow, JSON, CSV, TSV, WARC, WET, WebDataset or lists of URLs.
It may also be a Delta table.
On the Hugging Face Hub it is hf://datasets/NAMESPACE/NAME[@REVISION][/PATH], with HF_TOKEN if that is needed.
After a crash, the same command goes on from the files that were finished.
With --json the result is report/summary.json. After an update it also has update, with new_inputs,
changed_inputs, removed_inputs, decided_again and changes.`,
		Example: `  filter run --fetch --policy cautious --out out fineweb/
  filter run --index idx --out out fineweb/
  filter run --index idx --out out --update fineweb/
  filter run --index idx --out out --policy cautious --write kept,dropped 'c4/*.json.gz'
  filter run --index s3://bucket/idx --out s3://bucket/out --shard 3/100 s3://bucket/corpus/`,
		PreRunE: func(c *cobra.Command, args []string) (err error) {
			if config != "" {
				job.Inputs, err = a.applyConfig(c.Context(), config, c.Flags())
			}
			if len(args) > 0 || c.Flags().Changed("files-from") {
				job.Inputs = args
			}
			if len(args) > 0 && !c.Flags().Changed("files-from") {
				job.FilesFrom = ""
			}
			return cmp.Or(err, first.check())
		},
		RunE: a.action(func(ctx context.Context, _ []string) error {
			job.Store = a.store
			if first.wanted() {
				return a.fetchAndRun(ctx, job, first.options, dryRun)
			}
			if dryRun {
				plan, err := pipeline.DryRun(ctx, job)
				return show(a, plan, err, printPlan)
			}
			return a.run(ctx, job)
		}),
	}

	addFlagGroup(c, "A first run", func(flags *pflag.FlagSet) {
		flags.StringVar(&job.Out, "out", "", "the output `folder`")
		first.addFetchFlag(flags, "OUT/evidence")
		flags.StringVar(&job.Index, "index", "", "the index's `folder`")
		addPolicyFlag(c, &job.Policy)
		flags.BoolVar(&dryRun, "dry-run", false, "print the plan and the coverage of a sample, and write nothing")
		flags.StringVar(&config, "config", "", "a YAML `file` that holds the job; flags win over it")
	})
	addFlagGroup(c, corpusFlagsTitle, func(flags *pflag.FlagSet) {
		addFilesFromFlag(flags, &job.FilesFrom)
		job.AddFlags(flags)
		flags.BoolVar(&job.SkipBad, "skip-bad", false, "send lines that cannot be read to OUT/rejected, and go on")
	})
	addFlagGroup(c, "Your own captures and lists", func(flags *pflag.FlagSet) {
		addRobotsFlags(flags, &job.Robots, &job.FetchedAt)
		addListFlags(flags, &job)
	})
	addFlagGroup(c, "Outputs and the report", func(flags *pflag.FlagSet) { addOutputFlags(flags, &job) })
	addFlagGroup(c, "Large and recurring jobs", func(*pflag.FlagSet) { addLargeJobFlags(c, &job) })
	addFlagGroup(c, fetchFlagsTitle, first.addServiceFlags)
	return c
}

func addListFlags(flags *pflag.FlagSet, job *pipeline.Job) {
	flags.StringArrayVar(&job.DropLists, "drop-list", nil,
		"a `file` of hosts or URL prefixes to drop, one a line, or a CSV of overrides; may be repeated")
	flags.StringArrayVar(&job.KeepLists, "keep-list", nil, "the same for a `file` of those to keep despite a refusal")
}

func addOutputFlags(flags *pflag.FlagSet, job *pipeline.Job) {
	flags.StringSliceVar(&job.Write, "write", nil,
		"`outputs`: kept, dropped, annotated, verdicts, attributes, evidence, or none (default kept,verdicts)")
	flags.BoolVar(&job.SkipEmpty, "skip-empty", false, "write no kept file that would have no rows")
	flags.StringVar(&job.ColumnPrefix, "column-prefix", "",
		"the `start` of the verdict columns' names (default robots_)")
	job.AddOutputFlags(flags)
	flags.Var(shareFlag{&job.MaxUnknown}, "max-unknown", "exit 3 if more than this share of the rows has no evidence")
	flags.Var(shareFlag{&job.MaxStale}, "max-stale", "exit 3 if more than this share of the rows has stale evidence")
}

func addLargeJobFlags(c *cobra.Command, job *pipeline.Job) {
	flags := c.Flags()
	flags.BoolVar(&job.Update, "update", false,
		"bring an earlier run in OUT up to these inputs, this index and this policy")
	flags.BoolVar(&job.Prune, "prune", false, "with --update, remove the outputs of inputs that are gone")
	flags.BoolVar(&job.Overwrite, "overwrite", false, "replace an earlier run in OUT")
	flags.Var(shardFlag{&job.Shard, &job.Shards}, "shard",
		"do part I (from 0) of N, or auto under Slurm or Kubernetes; filter report ends the run")
	addWorkersFlag(c, &job.Workers)
	flags.Var(memoryFlag{&job.ExtraMemory}, "extra-memory",
		"more memory, such as 2GiB, than the run would allow itself on this machine")
}

func (a *app) run(ctx context.Context, job pipeline.Job) error {
	limitHeap(allowance.OfSystem() + job.ExtraMemory)
	paceCollector(job.Workers)
	var end func()
	job.OnProgress, end = a.newProgress("Filtering")
	start := time.Now()
	result, err := pipeline.Run(ctx, job)
	end()
	if result != nil {
		a.warn(result.Warnings)
	}
	return show(a, result, err, func(p *printer, r *pipeline.Result) {
		printSummary(p, r.Summary)
		if r.Resumed > 0 {
			p.line("Resumed     %s had been finished before", humanize.Count(r.Resumed, "file"))
		}
		printUpdate(p, r.Update)
		p.line("Time        %s", time.Since(start).Round(time.Millisecond))
		if job.Shards > 0 {
			p.line("Shard %d/%d is done. When all are, run: filter report OUT", job.Shard, job.Shards)
		} else {
			printPlaces(p, job.Out, r.ManifestSHA256)
		}
	})
}

func printUpdate(p *printer, u *pipeline.Update) {
	if u == nil {
		return
	}
	others := "keep their verdicts"
	if u.DecidedAgain {
		others = "are decided again"
	}
	p.line("Update      %s, %s changed, %s removed; the others %s", humanize.Count(len(u.New), "new file"),
		humanize.Number(int64(len(u.Changed))), humanize.Number(int64(len(u.Removed))), others)
	if len(u.Removed) > 0 {
		p.line("Removed     %s", humanize.List(u.Removed, 10))
	}
	if u.Changes != nil {
		p.line("Changes     %s now dropped, %s now kept: see report/changes.parquet",
			humanize.Count(u.Changes.NowDropped, "row"), humanize.Number(u.Changes.NowKept))
	}
}

func printPlaces(p *printer, out, manifestSHA256 string) {
	p.line("Report      %s", storage.Join(out, "report", audit.PageName))
	p.line("Manifest    SHA-256 %s", manifestSHA256)
}

func (a *app) warn(warnings []string) {
	for _, warning := range warnings {
		a.say("warning: %s", warning)
	}
}

// largestFirst spells counts as "a 3, b 1".
func largestFirst(counts map[string]int64) string {
	larger := func(a, b string) int { return cmp.Or(cmp.Compare(counts[b], counts[a]), strings.Compare(a, b)) }
	var items []string
	for _, key := range slices.SortedFunc(maps.Keys(counts), larger) {
		items = append(items, key+" "+humanize.Number(counts[key]))
	}
	return humanize.List(items, 12)
}

func describeColumns(c audit.Columns) string {
	switch {
	case c.URL == "":
		return "none"
	case c.Time != "":
		return "URL from " + c.URL + ", time from " + c.Time
	case c.Crawl != "":
		return "URL from " + c.URL + ", time from the crawl in " + c.Crawl
	}
	return "URL from " + c.URL + ", no time column"
}

func printSummary(p *printer, s *audit.Summary) {
	dropped := map[string]int64{}
	for by, tally := range s.Tables["decided_by"] {
		if tally.Dropped > 0 {
			dropped[by] = tally.Dropped
		}
	}
	columns := map[string]int{}
	for _, in := range s.Provenance.Inputs {
		columns[describeColumns(in.Columns)]++
	}

	for _, sentence := range s.Headline() {
		p.line("%s", sentence)
	}
	p.line("")

	keptLabel := "Would keep"
	droppedLabel := "Would drop"
	if s.Removed() {
		keptLabel = "Kept"
		droppedLabel = "Dropped"
	}
	p.line("Read        %s in %s, under the policy %s",
		humanize.Count(s.Rows.Read, "row"), humanize.Count(len(s.Provenance.Inputs), "file"), s.Provenance.Policy.Name)
	p.line("%-11s %s", keptLabel, humanize.Number(s.Rows.Kept))
	if len(dropped) == 0 {
		p.line("%-11s 0", droppedLabel)
	} else {
		p.line("%-11s %s (%s): %s", droppedLabel,
			humanize.Number(s.Rows.Dropped), humanize.Share(s.Rows.Dropped, s.Total.Rows), largestFirst(dropped))
	}
	if s.Rows.Rejected > 0 {
		p.line("Rejected    %s", humanize.Number(s.Rows.Rejected))
	}
	if s.Total.Rows > 0 {
		p.line("Preference  %s", largestFirst(s.Preference))
		p.line("Reason      %s", largestFirst(s.Reason))
	}
	printOutside(p, s)
	if s.Rows.AssumedTime > 0 {
		p.line("Assumed     the time of %s", humanize.Count(s.Rows.AssumedTime, "row"))
	}
	for _, choice := range slices.Sorted(maps.Keys(columns)) {
		p.line("Columns     %s (%s)", choice, humanize.Count(columns[choice], "file"))
	}
}

func printPlan(p *printer, plan *pipeline.Plan) {
	const listed = 20
	uncounted := 0
	for i, file := range plan.Files {
		rows := "rows not counted"
		if file.Rows != nil {
			rows = humanize.Count(*file.Rows, "row")
		} else {
			uncounted++
		}
		if file.Error != "" {
			p.line("File        %s: would fail", file.Path)
		} else if i < listed || file.Columns != plan.Files[i-1].Columns {
			p.line("File        %s: %s, %s; %s",
				file.Path, humanize.Size(file.Size), rows, describeColumns(file.Columns))
		}
	}
	p.line("Input       %s, %s, %s",
		humanize.Count(len(plan.Files), "file"), humanize.Size(plan.Bytes), humanize.Count(plan.Rows, "row"))
	if uncounted > 0 {
		p.line("            and the rows of %s, which only reading would count", humanize.Count(uncounted, "file"))
	}
	printUpdate(p, plan.Update)
	p.line("Write       %s", strings.Trim(fmt.Sprint(append(plan.Write, "report")), "[]"))
	p.line("Index       %s, %s to %s",
		humanize.Count(plan.Index.Captures, "capture"), plan.Index.First, plan.Index.Last)
	p.line("Policy      %s", plan.Policy.Name)
	for line := range strings.Lines(plan.Policy.Text) {
		p.line("            %s", strings.TrimSpace(line))
	}
	s := &plan.Sample
	p.line("Sample      %s from the starts of the files; %s would be dropped",
		humanize.Count(s.Rows.Read, "row"), humanize.Share(s.Rows.Dropped, s.Rows.Read))
	p.line("Coverage    %.1f%%: %s", 100*s.Coverage, largestFirst(s.Reason))
	if g := s.Grades; g != nil {
		p.line("Evidence    none for %s, stale for %s",
			humanize.Share(g.None, g.Rows()), humanize.Share(g.Stale, g.Rows()))
	}
	for _, warning := range s.Warnings {
		p.line("Warning     %s", warning)
	}
}
