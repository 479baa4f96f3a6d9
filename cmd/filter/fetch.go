package main

import (
	"context"
	"errors"
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/robotsieve/robotsieve/internal/fetch"
	"github.com/robotsieve/robotsieve/internal/fetchjob"
	"github.com/robotsieve/robotsieve/internal/humanize"
	"github.com/robotsieve/robotsieve/pipeline"
	"github.com/robotsieve/robotsieve/sources"
	"github.com/robotsieve/robotsieve/storage"
)

func (a *app) fetchCommand() *cobra.Command {
	var job fetchjob.Job
	c := &cobra.Command{
		Use:   "fetch --index DIR INPUT...",
		Short: "Get the robots.txt captures that a corpus needs",
		Long: `Get the robots.txt captures that a corpus needs, and little else.

The sources are cc (Common Crawl), wayback (the Wayback Machine) and live (the sites themselves).
Each is asked for what is still lacking, the most rows first.
Where the policy acts on tdmrep or ai_txt, wayback and live fetch those files too.
After a crash, a failure or the end of --budget, the same command asks only for what is left.

JSON fields, of a dry run too: rows, origins, not_needed, requests, bytes, captures, hours, sources,
budget_ended, alternatives (cheaper plans), failed, failed_rows, failures, skipped, warnings.`,
		Example: `  filter fetch --index idx --dry-run fineweb/
  filter fetch --index idx --policy cautious --budget 1h fineweb/
  filter fetch --index idx --from wayback,live --top 10000 --contact you@example.org fineweb/`,
		RunE: a.action(func(ctx context.Context, args []string) error {
			job.Inputs = args
			job.Store = a.store

			end := a.watchFetch(&job)
			result, err := fetchjob.Run(ctx, job)
			end()
			return show(a, result, err, printFetch)
		}),
	}

	addFlagGroup(c, "A first fetch", func(flags *pflag.FlagSet) {
		addIndexFlag(c, &job.Index)
		flags.StringSliceVar(&job.From, "from", nil, "`sources` to ask, in order: cc, wayback, live (default cc)")
		addPolicyFlag(c, &job.Policy)
		flags.BoolVar(&job.DryRun, "dry-run", false, "estimate the requests, bytes and hours, and fetch nothing")
	})
	addFlagGroup(c, fetchFlagsTitle, func(flags *pflag.FlagSet) {
		flags.AddFlagSet(serviceFlags(&job.Options))
		flags.Var(shardFlag{&job.Shard, &job.Shards}, "shard",
			"do part I (from 0) of N of the origins, or auto under Slurm or Kubernetes")
	})
	addFlagGroup(c, corpusFlagsTitle, func(flags *pflag.FlagSet) {
		addFilesFromFlag(flags, &job.FilesFrom)
		job.AddFlags(flags)
		flags.BoolVar(&job.SkipBad, "skip-bad", false, "pass over lines that cannot be read")
		addWorkersFlag(c, &job.Workers)
	})
	return c
}

// serviceFlags are those that fetch and run --fetch share.
func serviceFlags(o *fetch.Options) *pflag.FlagSet {
	flags := pflag.NewFlagSet("services", pflag.ContinueOnError)
	flags.SortFlags = false
	flags.DurationVar(&o.Budget, "budget", 0, "stop asking after this `time`, such as 90m or 2h, and go on")
	flags.Lookup("budget").DefValue = "" // no limit, which the help would show as 0s
	flags.Var(shareFlag{&o.MaxFailed}, "max-failed", "the share of rows whose requests may stay failed (default 1%)")
	flags.BoolVar(&o.AllHistory, "all-history", false, "also fetch for rows older than the policy's opt-outs")
	flags.Int64Var(&o.Top, "top", 0, "fetch only for the `N` origins with the most rows")
	flags.StringSliceVar(&o.Crawls, "crawls", nil, "the Common Crawl `crawls` to ask (default: by the rows' times)")
	flags.StringVar(&o.CrawlBase, "cc-base", "",
		"Common Crawl's `address`, such as s3://commoncrawl (default "+sources.DefaultCrawlBase+")")
	flags.StringVar(&o.CrawlList, "cc-collinfo", "", "the `address` of the list of crawls (default: Common Crawl's)")
	flags.StringVar(&o.WaybackBase, "wayback-base", "", "the `address` of a Wayback Machine (default: the public one)")
	flags.Float64Var(&o.Rate, "rate", 0, "`requests` a second, for a mirror of your own (default: each source's limit)")
	flags.StringVar(&o.Contact, "contact", "", "an e-mail or web `address` of yours, for the User-Agent")
	flags.BoolVar(&o.AllowPrivate, "allow-private", false, "let live connect to addresses that are not public")
	return flags
}

// fetchFirst is run's --fetch, with the flags that go with it.
type fetchFirst struct {
	options  fetch.Options
	services *pflag.FlagSet
}

// addFetchFlag is told where the evidence goes by default.
func (f *fetchFirst) addFetchFlag(flags *pflag.FlagSet, place string) {
	flag := flags.VarPF(sourcesFlag{&f.options.From}, "fetch", "",
		"first fetch the evidence, from cc or from --fetch=cc,wayback,live; without --index, into "+place)
	flag.NoOptDefVal = "cc"
}

func (f *fetchFirst) addServiceFlags(flags *pflag.FlagSet) {
	f.services = serviceFlags(&f.options)
	flags.AddFlagSet(f.services)
}

func (f *fetchFirst) wanted() bool { return len(f.options.From) > 0 }

// check refuses a flag that would do nothing. A config file may hold it, for the runs that do fetch.
func (f *fetchFirst) check() (err error) {
	f.services.VisitAll(func(flag *pflag.Flag) {
		if flag.Changed && !f.wanted() {
			err = fmt.Errorf("--%s goes with --fetch", flag.Name)
		}
	})
	return err
}

// A sourcesFlag is a list of sources, or true for the default and false for none, as a config file would have it.
type sourcesFlag struct{ from *[]string }

func (f sourcesFlag) Type() string       { return "sources" }
func (f sourcesFlag) String() string     { return strings.Join(*f.from, ",") }
func (f sourcesFlag) GetSlice() []string { return *f.from }

func (f sourcesFlag) Set(text string) error {
	switch strings.ToLower(text) {
	case "true", "yes":
		return f.Append("cc")
	case "false", "no":
		return f.Replace(nil)
	case "":
		return errors.New("give some of cc, wayback and live")
	}
	return f.Replace(append(*f.from, strings.Split(text, ",")...))
}

func (f sourcesFlag) Append(source string) error { return f.Replace(append(*f.from, source)) }

func (f sourcesFlag) Replace(from []string) error {
	*f.from = from
	return nil
}

// fetchAndRun goes on to the run only after a fetch that succeeded. The run's result is the command's.
func (a *app) fetchAndRun(ctx context.Context, job pipeline.Job, options fetch.Options, dryRun bool) error {
	how := fetchjob.Job{Options: options, DryRun: dryRun, Workers: job.Workers}
	end := a.watchFetch(&how)
	result, err := fetchjob.BeforeRun(ctx, &job, how)
	end()
	if errors.Is(err, fetchjob.ErrAlreadyFetched) {
		a.say("The run keeps the evidence that it began with. To fetch what is still lacking, add --update.")
		err = nil
	}
	if errors.Is(err, fetch.ErrIncomplete) {
		a.say("Nothing was filtered. To run on the evidence that there is, "+
			"raise --max-failed, or give --index %s in place of --fetch.",
			storage.Public(job.Index))
	}
	if err != nil || dryRun {
		return show(a, result, err, printFetch)
	}

	var p printer
	if result != nil {
		printFetch(&p, result)
	}
	p.line("Index       %s", storage.Public(job.Index))
	out := a.stdout
	if a.json {
		out = a.stderr
	}
	if _, err := p.WriteTo(out); err != nil {
		return err
	}
	return a.run(ctx, job)
}

func printFetch(p *printer, r *fetch.Result) {
	p.line("Corpus      %s of %s", humanize.Count(r.Rows, "row"), humanize.Count(r.Origins, "origin"))
	if r.NotNeeded > 0 {
		p.line("Not needed  %s (%s), older than any opt-out that the policy knows; --all-history asks for them too",
			humanize.Count(r.NotNeeded, "row"), humanize.Share(r.NotNeeded, r.URLs))
	}
	label := "Fetched"
	if r.DryRun {
		label = "Would fetch"
		for _, share := range r.Largest {
			p.line("Largest     %s hold %s (%s)",
				humanize.Count(share.Origins, "origin"), humanize.Count(share.Rows, "row"),
				humanize.Share(share.Rows, r.URLs))
		}
	}

	for _, source := range r.Sources {
		p.line("%-11s %s: %s, %s", label, source.Name, humanize.Count(source.Origins, "origin"),
			describeWork(source.Work))
	}
	if len(r.Sources) > 1 {
		p.line("In all      %s", describeWork(r.Work))
	}
	if r.DryRun && len(r.Sources) > 1 {
		p.line("            Each source is costed as if those before it found nothing.")
	}
	for _, other := range r.Alternatives {
		p.line("Or          %s (%s): %.0f%% of the rows, %s",
			other.Name, other.Flags, math.Floor(100*other.Share), describeWork(other.Work))
	}
	printShortfall(p, r)
}

// printShortfall tells of the evidence that the fetch did not get.
func printShortfall(p *printer, r *fetch.Result) {
	switch {
	case r.BudgetEnded && r.DryRun:
		p.line("Budget      would end the fetch before all the evidence is in")
	case r.BudgetEnded:
		p.line("Budget      ended the fetch before all the evidence was in; a later fetch continues")
	}
	for _, s := range r.Skipped {
		p.line("Skipped     %s: %s, such as %s: %s", s.Source, humanize.Count(s.Files, "file"), s.First, s.Reason)
	}
	if r.Failed > 0 {
		first := r.Failures[0]
		p.line("Failed      %s for %s, such as %s: %s", humanize.Count(r.Failed, "request"),
			humanize.Count(r.FailedRows, "row"), first.Request, first.Error)
	}
	for _, warning := range r.Warnings {
		p.line("Warning     %s", warning)
	}
}

func describeWork(w fetch.Work) string {
	duration := fmt.Sprintf("%.1f hours", w.Hours)
	if w.Hours < 1 {
		duration = time.Duration(w.Hours * float64(time.Hour)).Round(100 * time.Millisecond).String()
	}
	return fmt.Sprintf("%s, %s, %s, %s",
		humanize.Count(w.Captures, "capture"), humanize.Count(w.Requests, "request"), humanize.Size(w.Bytes), duration)
}
