// Package site finds the rows of one domain in a finished run.
package site

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/robotsieve/robotsieve/internal/errs"
	"github.com/robotsieve/robotsieve/internal/format"
	"github.com/robotsieve/robotsieve/internal/format/table"
	"github.com/robotsieve/robotsieve/internal/humanize"
	"github.com/robotsieve/robotsieve/internal/rowfile"
	"github.com/robotsieve/robotsieve/internal/rundir"
	"github.com/robotsieve/robotsieve/sinks"
	"github.com/robotsieve/robotsieve/storage"
)

// Options apply to Run.
type Options struct {
	// Inputs say where the corpus is, if it has moved.
	Inputs []string
	// Write names a file for the rows. Its ending gives the format, as in diff.Options.
	Write string
	// Pages, if set, is given the rows as JSON Lines. They are no answer if Run then fails.
	Pages   io.Writer
	Workers int
	// Store, if set, is how files are reached.
	Store *storage.Store
}

// Answer counts the rows of a domain and its subdomains in a run.
type Answer struct {
	// Domain is in lower case and punycode.
	Domain  string `json:"domain"`
	Rows    int64  `json:"rows"`
	Kept    int64  `json:"kept"`
	Dropped int64  `json:"dropped"`
	// Searched counts all the rows of the run.
	Searched int64 `json:"searched"`
	// Warnings say what the answer may leave out.
	Warnings []string `json:"warnings"`
	// VerdictColumns names the columns that each row has after file, row, url, time and other_urls.
	VerdictColumns []string `json:"-"`
}

var pageFields = []table.Field{
	{Name: "file", Type: table.Text},
	{Name: "row", Type: table.Int64},
	{Name: "url", Type: table.Text},
	{Name: "time", Type: table.Timestamp, Nullable: true},
	{Name: "other_urls", Type: table.Text, Nullable: true},
}

// siteCounts is what some inputs came to.
type siteCounts struct {
	searched, kept, dropped int64
	hostless                int64 // rows that could be anybody's
	shared                  int64 // rows of the site that have several URLs
	copies                  int64 // rows that are archived copies of its pages
}

func (c *siteCounts) add(other *siteCounts) {
	c.searched += other.searched
	c.kept += other.kept
	c.dropped += other.dropped
	c.hostless += other.hostless
	c.shared += other.shared
	c.copies += other.copies
}

type siteSearch struct {
	options  Options
	name     siteName
	folder   rundir.Dir
	manifest *rundir.Manifest
	outputs  map[string]storage.Sum // by path
	inputs   *rundir.InputFinder
	writers  []table.Writer
	total    siteCounts
}

// Run finds the rows of a domain and its subdomains in a finished run, with their verdicts.
// It fails unless it could search every row.
func Run(ctx context.Context, out, domain string, options Options) (*Answer, error) {
	name, err := parseSiteName(domain)
	if err != nil {
		return nil, err
	}
	options.Store = cmp.Or(options.Store, storage.Default)
	s := &siteSearch{options: options, name: name, folder: rundir.Dir{Store: options.Store, Path: out}}
	if err := s.prepare(ctx); err != nil {
		return nil, err
	}

	if options.Pages != nil {
		s.addWriter("pages.jsonl", options.Pages)
	}
	search := s.searchAll
	if options.Write != "" {
		search = s.searchAndWrite
	}
	if err := search(ctx); err != nil {
		return nil, err
	}

	return &Answer{
		Domain:         string(name),
		Rows:           s.total.kept + s.total.dropped,
		Kept:           s.total.kept,
		Dropped:        s.total.dropped,
		Searched:       s.total.searched,
		Warnings:       s.warnings(),
		VerdictColumns: s.manifest.Settings.VerdictColumns(),
	}, nil
}

func (s *siteSearch) prepare(ctx context.Context) (err error) {
	s.manifest, err = s.folder.ReadManifest(ctx)
	if err != nil {
		return errs.Unmarked(err) // here it is a plain failure, not a check's result
	}
	if !s.manifest.Settings.Writes(sinks.Verdicts) && !s.manifest.Settings.Writes(sinks.Annotated) {
		return fmt.Errorf("%s cannot answer for %s, since it has neither verdicts nor annotated: "+
			"run its job again with verdicts in --write", s.folder, s.name)
	}

	s.outputs = rundir.SumsByPath(s.manifest.Outputs)
	finder, err := rundir.NewInputFinder(ctx, s.options.Store, s.options.Inputs)
	if err != nil {
		return err
	}
	s.inputs = finder.Of(s.folder, s.manifest)
	return nil
}

// addWriter takes a name whose ending has a format.
func (s *siteSearch) addWriter(name string, w io.Writer) {
	create, _ := format.WriterFor(name)
	s.writers = append(s.writers, create(w, slices.Concat(pageFields, s.manifest.Settings.VerdictFields())))
}

func (s *siteSearch) searchAndWrite(ctx context.Context) error {
	if err := rowfile.CheckFormat(s.options.Write, "the rows"); err != nil {
		return err
	}
	places := append(s.inputs.Places(s.manifest.Inputs), s.folder.Path)
	if err := rundir.CheckDestination(ctx, s.options.Store, s.options.Write, places); err != nil {
		return err
	}
	return s.options.Store.Write(ctx, s.options.Write, "", func(w io.Writer) error {
		s.addWriter(s.options.Write, w)
		return s.searchAll(ctx)
	})
}

func (s *siteSearch) searchAll(ctx context.Context) error {
	inputs := s.manifest.Inputs
	start := func(n int, rows *rowfile.Queue) rowfile.Searcher {
		return &siteFile{site: s, in: &inputs[n], rows: rows}
	}
	if err := rowfile.SearchInOrder(ctx, len(inputs), s.options.Workers, s.writers, start); err != nil {
		return err
	}
	if s.total.hostless == s.total.searched && s.manifest.Rows.Read > 0 {
		return fmt.Errorf("%s cannot answer for %s, since none of its rows has a URL: "+
			"run its job again with another --url-column", s.folder, s.name)
	}

	for _, w := range s.writers {
		if err := w.Close(); err != nil {
			return err
		}
	}
	return nil
}

func (s *siteSearch) warnings() []string {
	warnings := []string{}
	warnOf := func(count int64, noun, format string) {
		if count > 0 {
			warnings = append(warnings, fmt.Sprintf(format, humanize.Count(count, noun)))
		}
	}
	warnOf(s.manifest.Rows.Rejected, "line", "Not searched: %s that the run set aside in rejected.")
	warnOf(s.total.hostless, "row", "No host could be read in %s, which may be of any site.")
	warnOf(s.total.shared, "row", "In %s with several URLs, the verdict may be about one of other_urls.")
	warnOf(s.total.copies, "row", "Copies in the Wayback Machine: %s. "+
		"The site's own rules count for them only under a policy with unwrap_archives.")

	if !s.manifest.Settings.ChecksOutside() {
		warnings = append(warnings, "The release that made this run checked no signal outside robots.txt.")
	}
	if parent, ok := strings.CutPrefix(string(s.name), "www."); ok && strings.Contains(parent, ".") {
		warnings = append(warnings, fmt.Sprintf("This leaves out %s itself and its other subdomains.", parent))
	}
	if !strings.ContainsAny(string(s.name), ".:") {
		warnings = append(warnings, fmt.Sprintf("%s has no dot, so it was taken for a top-level domain.", s.name))
	}
	return warnings
}
