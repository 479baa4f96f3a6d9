package main

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/robotsieve/robotsieve/internal/humanize"
	"github.com/robotsieve/robotsieve/internal/site"
	"github.com/robotsieve/robotsieve/internal/tempfile"
)

func (a *app) siteCommand() *cobra.Command {
	var options site.Options
	c := &cobra.Command{
		Use:   "site OUT... DOMAIN",
		Short: "Show one publisher's rows in one or more runs, or write a letter about them",
		Long: `Show the rows of a domain and its subdomains in one or more runs, or write a letter about them.

A URL stands for its host. Copies in the Wayback Machine count as the site's rows.
Each run needs verdicts and its unchanged inputs, or else annotated. Unless every row can be searched,
the command fails.

A row has file, row, url, time, other_urls and the verdict columns, and with several runs also run.
The verdict may be about one of other_urls: check before you pass them on.
JSON fields: domain, rows, kept, dropped, searched, warnings, and the rows as pages.`,
		Example: "  filter site out example.com\n  filter site out example.com --out example.csv\n" +
			"  filter site --index idx --out letter.html out-web out-crawl example.com",
		Args: cobra.MinimumNArgs(2),
		RunE: a.action(func(ctx context.Context, args []string) error {
			options.Store = a.store
			last := len(args) - 1
			return a.site(ctx, args[:last], args[last], options)
		}),
	}
	c.Flags().StringVar(&options.Write, "out", "",
		"write the rows to this `file`: .parquet, .csv, .tsv or .jsonl, or .html for a letter to the publisher")
	c.Flags().StringVar(&options.Index, "index", "",
		"take the letter's robots.txt files from the index in this `folder` (default: OUT/evidence)")
	c.Flags().StringArrayVar(&options.Inputs, "input", nil, movedInputHelp)
	addWorkersFlag(c, &options.Workers)
	return c
}

// site holds the rows in a temporary file, so that none is printed unless the answer is whole.
func (a *app) site(ctx context.Context, outs []string, domain string, options site.Options) error {
	rows, err := tempfile.New("robotsieve-site-")
	if err != nil {
		return err
	}
	defer rows.Discard()

	if a.json || options.Write == "" {
		options.Pages = rows
	}
	answer, err := site.Run(ctx, outs, domain, options)
	if err != nil {
		return err
	}
	if _, err := rows.Seek(0, io.SeekStart); err != nil {
		return err
	}

	a.warn(answer.Warnings)
	a.shown = true
	render := printSite
	if a.json {
		render = printSiteJSON
	}
	stdout := bufio.NewWriter(a.stdout)
	if err := render(stdout, answer, json.NewDecoder(rows)); err != nil {
		return err
	}
	return stdout.Flush()
}

// printSiteJSON adds the list "pages" to the answer's object, with a row on each line.
func printSiteJSON(w *bufio.Writer, answer *site.Answer, pages *json.Decoder) error {
	object, err := json.MarshalIndent(answer, "", "  ")
	if err != nil {
		return err
	}

	lead := humanize.JSON(bytes.TrimSuffix(object, []byte("\n}"))) + ",\n  \"pages\": ["
	if _, err := w.WriteString(lead); err != nil {
		return err
	}
	for lead = "\n    "; pages.More(); lead = ",\n    " {
		var page json.RawMessage
		if err := pages.Decode(&page); err != nil {
			return err
		}
		if _, err := w.WriteString(lead + humanize.JSON(page)); err != nil {
			return err
		}
	}
	_, err = w.WriteString("\n  ]\n}\n")
	return err
}

func printSite(w *bufio.Writer, answer *site.Answer, pages *json.Decoder) error {
	var p printer
	p.line("%s and its subdomains: %s of %s, %s kept and %s dropped", answer.Domain, humanize.Number(answer.Rows),
		humanize.Count(answer.Searched, "row"), humanize.Number(answer.Kept), humanize.Number(answer.Dropped))
	for {
		if _, err := p.WriteTo(w); err != nil {
			return err
		}
		if !pages.More() {
			return nil
		}

		var page sitePage
		if err := pages.Decode(&page); err != nil {
			return err
		}
		printPage(&p, page, answer.VerdictColumns)
	}
}

// A sitePage is a row's cells by their columns.
type sitePage map[string]siteCell

// A siteCell is a JSON value as text. A null is empty.
type siteCell string

func (c *siteCell) UnmarshalJSON(raw []byte) error {
	if raw[0] == '"' || string(raw) == "null" {
		return json.Unmarshal(raw, (*string)(c))
	}
	*c = siteCell(raw)
	return nil
}

// printPage leaves out the verdict columns that are empty. The first of them says whether the row was kept.
func printPage(p *printer, page sitePage, verdictColumns []string) {
	keep := verdictColumns[0]
	decision := "dropped"
	if page[keep] == "true" {
		decision = "kept"
	}

	p.line("")
	p.line("%-8s %s", decision, page["url"])
	p.line("         %s, row %s, %s", page["file"], page["row"], cmp.Or(page["time"], "no time"))
	for _, column := range []string{"run", "other_urls"} {
		if page[column] != "" {
			p.line("         %-15s %s", column, page[column])
		}
	}
	for _, column := range verdictColumns[1:] {
		if page[column] != "" {
			p.line("         %-15s %s", strings.TrimPrefix(column, strings.TrimSuffix(keep, "keep")), page[column])
		}
	}
}
