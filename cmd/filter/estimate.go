package main

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/robotsieve/robotsieve/internal/allowance"
	"github.com/robotsieve/robotsieve/internal/estimate"
	"github.com/robotsieve/robotsieve/internal/fetchjob"
	"github.com/robotsieve/robotsieve/internal/humanize"
	"github.com/robotsieve/robotsieve/storage"
)

func (a *app) estimateCommand() *cobra.Command {
	job := estimate.Job{Sample: estimate.DefaultSample}
	var first fetchFirst
	c := &cobra.Command{
		Use:   "estimate --fetch INPUT...",
		Short: "Tell what each policy would drop, from a random sample",
		Long: `Tell what each policy would drop, from a random sample, and what the full job would cost.

Of Parquet it reads only the footers, and a few columns of the row groups that hold the sample.
Any other file, such as compressed JSON Lines, is read to its end, and its rows are drawn from all of it.
Of many files, 50 to 500 are drawn first. The 95% intervals allow for that.
The same command draws the same rows. With --sample all, the shares are exact.
Unless --policy names it, opt-in is judged on the evidence that the other presets need.

JSON fields: rows_sampled, exact, rows_with_tokens, corpus, files_drawn, files_read_whole, index, fetched,
full_job, warnings and policies. Each policy has rows, tokens and no_evidence, as share, low and high,
and the same for each value under groups.`,
		Example: `  filter estimate --fetch hf://datasets/HuggingFaceFW/fineweb/sample/10BT
  filter estimate --index idx --sample all --policy standard,ours.yaml --group-by dump fineweb/`,
		PreRunE: func(*cobra.Command, []string) error { return first.check() },
	}
	c.RunE = a.action(func(ctx context.Context, args []string) error {
		job.Inputs = args
		job.Fetch = first.options
		job.Store = a.store

		result, err := a.estimate(ctx, job)
		if result != nil {
			result.FullJob.Command = runCommandLine(c.Flags(), result.FullJob.Policy, args)
		}
		return show(a, result, err, printEstimate)
	})

	addFlagGroup(c, "A first estimate", func(flags *pflag.FlagSet) {
		first.addFetchFlag(flags, "the cache folder")
		flags.Var(nameFlag{&job.Index}, "index", "the index's `folder`")
		flags.Var(sampleFlag{&job.Sample}, "sample", "how many `rows` to draw, up to a million, or all")
		flags.StringSliceVar(&job.Policies, "policy", nil, "`presets` or YAML files to compare (default: every preset)")
		flags.StringSliceVar(&job.GroupBy, "group-by", nil, "`columns` to give the shares by, too")
	})
	addFlagGroup(c, corpusFlagsTitle, func(flags *pflag.FlagSet) {
		addFilesFromFlag(flags, &job.FilesFrom)
		job.AddFlags(flags)
		job.AddTokenFlag(flags)
		flags.BoolVar(&job.SkipBad, "skip-bad", false, "pass over lines that cannot be read")
		addWorkersFlag(c, &job.Workers)
	})
	addFlagGroup(c, "Your own captures", func(flags *pflag.FlagSet) {
		addRobotsFlags(flags, &job.Robots, &job.FetchedAt)
	})
	addFlagGroup(c, fetchFlagsTitle, first.addServiceFlags)
	completePresets(c)
	return c
}

func (a *app) estimate(ctx context.Context, job estimate.Job) (*estimate.Result, error) {
	var watched fetchjob.Job
	end := a.watchFetch(&watched)
	defer end()
	job.OnRead = watched.OnRead
	job.OnFetch = watched.OnProgress
	limitHeap(allowance.OfSystem())
	return estimate.Run(ctx, job)
}

// A sampleFlag is a number of rows, or all.
type sampleFlag struct{ rows *int }

func (f sampleFlag) Type() string   { return "rows" }
func (f sampleFlag) String() string { return strconv.Itoa(*f.rows) }

func (f sampleFlag) Set(text string) error {
	text = strings.TrimSpace(text)
	if strings.EqualFold(text, "all") {
		*f.rows = estimate.AllRows
		return nil
	}
	rows, err := strconv.Atoi(text)
	if err != nil || rows < 1 || rows > estimate.MaxSample {
		return fmt.Errorf("give a number from 1 to %d, in digits alone, or all", estimate.MaxSample)
	}
	*f.rows = rows
	return nil
}

// estimateOnlyFlags are not passed on to the full job.
var estimateOnlyFlags = []string{"sample", "policy", "budget", "max-failed", "json", "quiet"}

// runCommandLine spells the run that has the same corpus, evidence and layout as an estimate.
func runCommandLine(flags *pflag.FlagSet, policy string, inputs []string) string {
	words := []string{"filter run"}
	flags.Visit(func(flag *pflag.Flag) {
		if !slices.Contains(estimateOnlyFlags, flag.Name) {
			words = append(words, flagWords(flag)...)
		}
	})
	words = append(words, "--policy", humanize.ShellWord(policy), "--out", "out")

	if slices.ContainsFunc(inputs, func(name string) bool { return strings.HasPrefix(name, "-") }) {
		words = append(words, "--")
	}
	for _, name := range inputs {
		words = append(words, humanize.ShellWord(storage.Public(name)))
	}
	return strings.Join(words, " ")
}

func flagWords(flag *pflag.Flag) (words []string) {
	name := "--" + flag.Name
	value := flag.Value.String()
	switch {
	case flag.NoOptDefVal != "" && value == flag.NoOptDefVal:
		return []string{name}
	case flag.NoOptDefVal != "" && value != "":
		return []string{name + "=" + humanize.ShellWord(value)}
	}

	values := []string{value}
	if list, ok := flag.Value.(pflag.SliceValue); ok {
		values = list.GetSlice()
	}
	for _, value := range values {
		if value != "" {
			words = append(words, name, humanize.ShellWord(storage.Public(value)))
		}
	}
	return words
}
