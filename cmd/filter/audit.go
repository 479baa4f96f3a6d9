package main

import (
	"cmp"
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/robotsieve/robotsieve/internal/combine"
	"github.com/robotsieve/robotsieve/internal/diff"
	"github.com/robotsieve/robotsieve/internal/humanize"
	"github.com/robotsieve/robotsieve/internal/verify"
)

const movedInputHelp = "where the corpus `input` is now, if it has moved; may be repeated"

func (a *app) verifyCommand() *cobra.Command {
	var options verify.Options
	c := &cobra.Command{
		Use:   "verify OUT",
		Short: "Check a run's files, counts and verdicts, and exit 3 if any is wrong",
		Long: `Check a run's files, counts and verdicts, and exit 3 if any is wrong. OUT may be a combined audit.

With the run's own index and its inputs, every row is decided again. Warnings say what was not checked.
If the run had overrides and OUT/.work is gone, give --policy and the lists as the run had them.
A run of another release is compared by its verdicts, not byte for byte.
The figures of single domains are held against the summary, and not counted again from the rows.

JSON fields: problems, warnings, rows_compared, rows_decided_again (kept rows), kept_rows_unknown,
with_index, page_compared.`,
		Example: "  filter verify out\n  filter verify --index idx out\n" +
			"  filter verify --index idx --input corpus out\n  filter verify --report-only sent",
		Args: cobra.ExactArgs(1),
		RunE: a.action(func(ctx context.Context, args []string) error {
			options.Store = a.store
			run := verify.Run
			combined := combine.Holds(ctx, a.store, args[0])
			if combined {
				run = combine.Verify
			}
			result, err := run(ctx, args[0], options)
			if result != nil {
				a.warn(result.Warnings)
			}
			return show(a, result, err, func(p *printer, v *verify.Result) {
				printVerification(p, v, options.ReportOnly || combined)
			})
		}),
	}
	c.Flags().StringVar(&options.Index, "index", "",
		"decide the rows again with the index in this `folder` (default: OUT/evidence)")
	c.Flags().BoolVar(&options.ReportOnly, "report-only", false, "check only manifest.json and the files in report/")
	c.Flags().StringArrayVar(&options.Inputs, "input", nil, movedInputHelp)
	c.Flags().StringVar(&options.Policy, "policy", "",
		"the run's policy `file`, if it has overrides and OUT/.work is gone")
	c.Flags().StringArrayVar(&options.DropLists, "drop-list", nil, "with --policy, each such `file` of the run")
	c.Flags().StringArrayVar(&options.KeepLists, "keep-list", nil, "with --policy, each such `file` of the run")
	addWorkersFlag(c, &options.Workers)
	return c
}

func printVerification(p *printer, v *verify.Result, reportOnly bool) {
	for _, problem := range v.Problems {
		p.line("%s", problem)
	}
	if len(v.Problems) > 0 {
		return
	}

	subject := "run"
	if reportOnly {
		subject = "report"
	}
	p.line("The %s is whole: the checksums and counts of %s are right.", subject, humanize.Count(v.Files, "file"))
	if v.PageCompared {
		p.line("The page, the disclosure and the CSV files follow from the summary.")
	} else {
		p.line("NOT CHECKED: the page beyond its headline and warnings. It claims to be of another release.")
	}
	if reportOnly {
		p.line("The summary was not held against any row of the corpus.")
		return
	}
	if !v.WithIndex {
		p.line("No row was decided again: give --index for that.")
		return
	}
	if v.Compared > 0 {
		p.line("Deciding %s of the inputs again gave the same result.", humanize.Count(v.Compared, "row"))
	}
	p.line("The policy would drop none of the %s.", humanize.Count(v.Redecided, "kept row"))
	p.line("Kept rows that are unknown to this index: %s (%s).",
		humanize.Number(v.Unknown), humanize.Share(v.Unknown, v.Redecided))
}

func (a *app) diffCommand() *cobra.Command {
	var options diff.Options
	c := &cobra.Command{
		Use:   "diff OUT_A OUT_B",
		Short: "Show the rows that two runs decided differently, in the files that both have",
		Long: `Show the rows that two runs decided differently, in the files that both have.

Both runs must have written verdicts. The URLs come from the second run's inputs.
Files pair by their path, and are compared only if their contents are the same. The others are listed.

--out has the columns file, row, url, id, change (now_dropped or now_kept), before and after.
The id is text. One that is not UTF-8, or that starts with hex:, is written as hex: and its bytes.
In CSV a cell gains a leading ' if a spreadsheet would take it for a formula, or if it starts with one.

JSON fields, besides the counts: by_reason, files_compared, files_only_in_a, files_only_in_b, files_changed,
unconfirmed, and unpaired, which gives each file that was not compared with its status and rows.`,
		Example: "  filter diff out-november out-december --out changed.parquet",
		Args:    cobra.ExactArgs(2),
		RunE: a.action(func(ctx context.Context, args []string) error {
			options.Store = a.store
			difference, err := diff.Run(ctx, args[0], args[1], options)
			if difference != nil {
				a.warn(pairingWarnings(&difference.Pairing))
			}
			return show(a, difference, err, printDifference)
		}),
	}
	c.Flags().StringVar(&options.Write, "out", "",
		"write the changed rows to this `file`: .parquet, .csv, .tsv or .jsonl, text also with .gz, .zst, .xz or .bz2")
	c.Flags().StringVar(&options.IDColumn, "id-column", "", "the corpus `column` that --out gives as id (default: id)")
	c.Flags().StringArrayVar(&options.Inputs, "input", nil, movedInputHelp)
	addWorkersFlag(c, &options.Workers)
	return c
}

func printDifference(p *printer, d *diff.Difference) {
	p.line("%s of %s changed: %s now dropped, %s now kept",
		humanize.Number(d.NowDropped+d.NowKept), humanize.Count(d.Rows, "row"),
		humanize.Number(d.NowDropped), humanize.Number(d.NowKept))
	printUnpaired(p, &d.Pairing)
	printMostChanged(p, "change", d.Causes)
	printMostChanged(p, fmt.Sprintf("domain (%d in all)", d.DomainCount), d.Domains)
}

func pairingWarnings(files *diff.Pairing) (warnings []string) {
	if files.Compared == 0 && len(files.Unconfirmed) == 0 {
		warnings = append(warnings, "The runs have no file in common, so no row was compared.")
	}
	if len(files.Unconfirmed) > 0 {
		warnings = append(warnings, fmt.Sprintf("Not compared: %s of which the runs noted too little to tell "+
			"that both read the same: %s. Give --input if the corpus has moved, or bring an older run up to date "+
			"with filter run --update.",
			humanize.Count(len(files.Unconfirmed), "file"), humanize.List(files.Unconfirmed, 5)))
	}
	return warnings
}

func printUnpaired(p *printer, files *diff.Pairing) {
	const listed = 20
	if len(files.Unpaired) == 0 {
		return
	}

	unconfirmed := ""
	if len(files.Unconfirmed) > 0 {
		unconfirmed = ", " + humanize.Number(int64(len(files.Unconfirmed))) + " unconfirmed"
	}
	p.line("%s compared. Not compared: %s only in A, %s only in B, %s changed%s",
		humanize.Count(files.Compared, "file"),
		humanize.Number(int64(files.OnlyInA)), humanize.Number(int64(files.OnlyInB)),
		humanize.Number(int64(files.Changed)),
		unconfirmed)
	p.line("")
	p.line("%12s %12s  %s", "rows in A", "rows in B", "file not compared")
	statuses := map[string]string{"only_in_a": "only in A", "only_in_b": "only in B"}
	for _, file := range files.Unpaired[:min(len(files.Unpaired), listed)] {
		p.line("%12s %12s  %s (%s)",
			humanize.Number(file.RowsA), humanize.Number(file.RowsB), file.Path,
			cmp.Or(statuses[file.Status], file.Status))
	}
	if more := len(files.Unpaired) - listed; more > 0 {
		p.line("%25s  and %s more, which --json lists", "", humanize.Number(int64(more)))
	}
}

func printMostChanged(p *printer, title string, changes map[string]diff.Change) {
	const listed = 20
	if len(changes) == 0 {
		return
	}

	p.line("")
	p.line("%12s %12s  %s", "now dropped", "now kept", title)
	for _, key := range diff.MostChanged(changes)[:min(len(changes), listed)] {
		change := changes[key]
		p.line("%12s %12s  %s", humanize.Number(change.NowDropped), humanize.Number(change.NowKept), key)
	}
}
