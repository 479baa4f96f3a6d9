package main

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/robotsieve/robotsieve/internal/estimate"
	"github.com/robotsieve/robotsieve/internal/humanize"
)

func printEstimate(p *printer, r *estimate.Result) {
	printSample(p, r)
	if r.Fetched != nil {
		p.line("Fetched     %s", describeWork(r.Fetched.Work))
		p.line("Index       %s", r.Index)
	}
	p.line("")
	printShares(p, r)
	p.line("")
	for _, warning := range r.Warnings {
		p.line("Warning     %s", warning)
	}
	printFullJob(p, r)
}

func printSample(p *printer, r *estimate.Result) {
	rows := humanize.Count(r.Corpus.Rows, "row")
	if r.FilesDrawn < r.Corpus.Files {
		rows = "about " + rows
	}
	p.line("Corpus      %s in %s, %s", rows, humanize.Count(r.Corpus.Files, "file"), humanize.Size(r.Corpus.Bytes))
	if r.Exact {
		p.line("Sample      every row, so the shares are exact")
		return
	}

	from := "the whole corpus"
	if r.FilesDrawn < r.Corpus.Files {
		from = humanize.Count(r.FilesDrawn, "file") + ", themselves drawn at random"
	}
	p.line("Sample      %s at random from %s; 95%% intervals in brackets", humanize.Count(r.RowsSampled, "row"), from)
	if r.FilesReadWhole > 0 {
		p.line("            Only Parquet can be read in parts, so this read %s to the end, and drew from all the rows.",
			humanize.Count(r.FilesReadWhole, "file"))
	}
}

// printShares writes one table: the policies on the whole corpus, and then on each group.
func printShares(p *printer, r *estimate.Result) {
	groups := r.Policies[r.Names[0]].Groups
	table := tabwriter.NewWriter(p, 0, 0, 3, ' ', 0)
	writeRow := func(group string, cells ...string) {
		if len(groups) > 0 {
			cells = append([]string{group}, cells...)
		}
		for i := range cells {
			cells[i] = humanize.Line(strings.ReplaceAll(cells[i], "\t", " "))
		}
		_, _ = fmt.Fprintln(table, strings.Join(cells, "\t")) // into memory
	}
	writeShares := func(group, policy string, s estimate.Shares) {
		group = fmt.Sprintf("%s (%s)", group, humanize.Count(s.RowsSampled, "row"))
		writeRow(group, policy, describeShare(s.Rows), describeShare(s.Tokens), describeShare(s.NoEvidence))
	}

	writeRow("Group", "Policy", "Rows dropped", "Tokens dropped", "No evidence")
	for _, name := range r.Names {
		writeShares("all", name, r.Policies[name].Shares)
	}
	for _, column := range slices.Sorted(maps.Keys(groups)) {
		for _, value := range slices.Sorted(maps.Keys(groups[column])) {
			for _, name := range r.Names {
				writeShares(column+"="+humanize.Cut(value, 60), name, r.Policies[name].Groups[column][value])
			}
		}
	}
	_ = table.Flush() // into memory
}

// describeShare rounds an interval outwards, and never shows a few rows as none or as all.
func describeShare(s *estimate.Share) string {
	if s == nil {
		return "not counted"
	}
	const whole = 1 << 52
	share := humanize.Share(int64(s.Share*whole), whole)
	if s.Low == s.High {
		return fmt.Sprintf("%6s", share)
	}
	return fmt.Sprintf("%6s (%.1f to %.1f)", share, math.Floor(1000*s.Low)/10, math.Ceil(1000*s.High)/10)
}

func printFullJob(p *printer, r *estimate.Result) {
	job := r.FullJob
	p.line("Full job    %s", job.Command)
	if job.Fetch == nil {
		p.line("Cost        reading %s, with nothing to fetch", humanize.Size(r.Corpus.Bytes))
		return
	}
	p.line("Cost        reading %s, and fetching about %s", humanize.Size(r.Corpus.Bytes), describeWork(*job.Fetch))
	if job.Scale > 0 {
		p.line("            That is extrapolated: the sample's plan on an empty index, for %.1f times its origins,",
			job.Scale)
		p.line("            going by how many it met only once. Add --dry-run to count them, and see cheaper plans.")
	}
}
