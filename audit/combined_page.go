package audit

// This file puts a combined audit into words: its headline, warnings, page and disclosure.

import (
	"bufio"
	_ "embed" // for the template
	"fmt"
	"html/template"
	"io"
	"slices"
	"strings"
	"sync"

	"github.com/robotsieve/robotsieve/internal/humanize"
)

//go:embed combined.html
var combinedParts string

// combinedTemplate is a run's page, with other parts where that tells of one run.
var combinedTemplate = sync.OnceValue(func() *template.Template {
	base := template.Must(template.New("page.html").Funcs(pageFuncs).ParseFS(pageFiles, "page*.html"))
	return template.Must(base.Parse(combinedParts))
})

// Headline gives the sentences that open the report. The first says what was dropped.
func (c *Combined) Headline() []string {
	s := c.Summary
	if agree(c.runs, policyHash) && agree(c.runs, (*Summary).Removed) {
		return s.Headline()
	}

	var unfiltered int64
	for _, run := range c.runs {
		if !run.Summary.Removed() {
			unfiltered += run.Summary.Total.Dropped
		}
	}
	said := []string{fmt.Sprintf("The runs’ policies dropped %s.", s.partOf(s.Total.Dropped))}
	if !s.Removed() {
		said = []string{
			fmt.Sprintf("The runs’ policies would drop %s.", s.partOf(s.Total.Dropped)),
			fmt.Sprintf("Of those, %s are in runs that wrote no filtered corpus.", humanize.Number(unfiltered)),
		}
	}
	said = append(said, "The runs were not all filtered alike: each dataset has its own account.")
	return slices.Concat(said, s.sayRejected(), s.sayOverruled(), s.sayFetch(), s.sayWeakEvidence(), s.sayOutside(),
		s.sayGates())
}

// warn tells of what the totals hide.
func (c *Combined) warn() {
	s := c.Summary
	for _, run := range c.runs {
		if slices.ContainsFunc(run.Summary.Gates, func(gate Gate) bool { return !gate.Passed }) {
			s.warnf("A run of %s did not meet its own limit on evidence: see %s.", run.Name, run.Copy)
		}
	}
	for _, part := range c.parts() {
		c.warnIfThin(part)
	}
	if !agree(c.runs, measuresBytes) {
		s.warnf("Only some runs counted bytes, so the bytes are not those of all rows.")
	}
}

// warnIfThin leaves a dataset that has all the rows to the summary's own warnings.
func (c *Combined) warnIfThin(part datasetPart) {
	var stale int64
	if part.Coverage.Stale != nil {
		stale = *part.Coverage.Stale
	}
	none := part.unconsulted()
	rows := part.Total.Rows
	if rows == c.Summary.Total.Rows || part.shareOf(max(none, stale)) <= ThinShare {
		return
	}

	c.Summary.warnf("The evidence for the dataset %s is thin: there is none for %s of its rows, "+
		"and it is stale for %s. Fetch more, update its runs, and combine them again.",
		part.Name, humanize.Share(none, rows), humanize.Share(stale, rows))
}

// LimitToOwnCrawl takes what is said of the list of domains from the summary of the own crawl.
func (c *Combined) LimitToOwnCrawl(own *Summary) {
	act := &c.Summary.AIAct
	act.RankedBy = own.AIAct.RankedBy
	act.KeptDomains = own.AIAct.KeptDomains
	act.TopDomains = own.AIAct.TopDomains
	act.SmallFirmDomains = own.AIAct.SmallFirmDomains
	act.Notice += " The list and its counts are limited to the own crawl: " + strings.Join(c.OwnCrawl, ", ") + "."
}

// A combinedPage is the figures that combined.html shows.
type combinedPage struct {
	*page
	Headline []string
	Datasets []Dataset
	RunCount int64
	Parts    []datasetPart
	Policies []*page // one for each policy
}

// WritePage writes report.html.
func (c *Combined) WritePage(w io.Writer) error {
	p := &combinedPage{
		page:     c.Summary.newPage(),
		Headline: c.Headline(),
		Datasets: c.Datasets,
		RunCount: int64(len(c.runs)),
		Parts:    c.parts(),
	}
	for _, runs := range groupRuns(c.runs, func(r Run) string { return policyHash(r.Summary) }) {
		p.Policies = append(p.Policies, runs[0].Summary.newPage())
	}

	out := bufio.NewWriterSize(w, 64<<10)
	if err := combinedTemplate().Execute(out, p); err != nil {
		return err
	}
	return out.Flush()
}

// WriteDisclosure writes disclosure.md: the total, and a paragraph for each dataset and policy.
func (c *Combined) WriteDisclosure(w io.Writer) error {
	s := c.Summary
	verb := "would drop"
	if s.Removed() {
		verb = "removed"
	}
	text := fmt.Sprintf("This audit adds up %s of %s. In all, filtering %s %s.\n",
		humanize.Count(len(c.runs), "run"), humanize.Count(len(c.Datasets), "dataset"), verb, s.partOf(s.Total.Dropped))
	for _, part := range c.parts() {
		text += "\n" + part.disclosure("The data of "+code(part.Name))
	}
	_, err := io.WriteString(w, text)
	return err
}
