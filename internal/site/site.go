// Package site finds the rows of one domain in finished runs, and writes the letter to its publisher.
//
// A letter shows nothing of other sites, but for a twin or a redirect whose robots.txt stood in for the site's. It
// names no input and no override's reference. It has the first 400 kept and 400 dropped rows, and up to 200 more that
// another capture decided. Of up to 40 files it shows the first 100 lines, and 10 deciding lines with the 5 before
// them.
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
	// Write names a file for the rows. Its ending gives the format, as in diff.Options, or with .html a letter.
	Write string
	// Index has the captures that a letter shows. The default is each run's own evidence.
	Index string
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

// A query is the search of all the runs.
type query struct {
	options Options
	name    siteName
	runs    []*siteSearch
	// verdictFields are those that any of the runs has, under the prefix of the first.
	verdictFields []table.Field
	writers       []table.Writer
	notes         []string // warnings about the letter
}

// A siteSearch is the search of one run.
type siteSearch struct {
	options  Options
	name     siteName
	folder   rundir.Dir
	manifest *rundir.Manifest
	outputs  map[string]storage.Sum // by path
	inputs   *rundir.InputFinder
	// verdictColumns are the query's verdictFields, as this run would name them.
	verdictColumns []string
	// runCells end each row: the run's folder if there are several, or nothing.
	runCells  []string
	selection *rowSelection // nil unless a letter is written
	total     siteCounts
}

// Run finds the rows of a domain and its subdomains in finished runs, with their verdicts. With several runs, each row
// ends with the column run. It fails unless it could search every row.
func Run(ctx context.Context, outs []string, domain string, options Options) (*Answer, error) {
	name, err := parseSiteName(domain)
	if err != nil {
		return nil, err
	}
	if options.Index != "" && !IsLetter(options.Write) {
		return nil, errs.Usagef("--index is for a letter: give --out letter.html too, or leave it out")
	}
	options.Store = cmp.Or(options.Store, storage.Default)
	q := &query{options: options, name: name}
	if err := q.openRuns(ctx, outs); err != nil {
		return nil, err
	}
	q.chooseColumns()

	if options.Pages != nil {
		q.addWriter("pages.jsonl", options.Pages)
	}
	search := q.searchAll
	if options.Write != "" {
		search = q.searchAndWrite
	}
	if err := search(ctx); err != nil {
		return nil, err
	}
	return q.answer(), nil
}

func (q *query) openRuns(ctx context.Context, outs []string) error {
	finder, err := rundir.NewInputFinder(ctx, q.options.Store, q.options.Inputs)
	if err != nil {
		return err
	}

	for _, out := range outs {
		s := &siteSearch{options: q.options, name: q.name, folder: rundir.Dir{Store: q.options.Store, Path: out}}
		if err := s.prepare(ctx, finder); err != nil {
			return err
		}
		for _, earlier := range q.runs {
			if earlier.manifest.Job == s.manifest.Job {
				return errs.Usagef("%s and %s are the same run: give it once", earlier.folder, s.folder)
			}
		}
		if len(outs) > 1 {
			s.runCells = []string{rowfile.SpellURL(s.folder.String())}
		}
		q.runs = append(q.runs, s)
	}
	return nil
}

func (s *siteSearch) prepare(ctx context.Context, finder *rundir.InputFinder) (err error) {
	s.manifest, err = s.folder.ReadManifest(ctx)
	if err != nil {
		return errs.Unmarked(err) // here it is a plain failure, not a check's result
	}
	if !s.manifest.Settings.Writes(sinks.Verdicts) && !s.manifest.Settings.Writes(sinks.Annotated) {
		return fmt.Errorf("%s cannot answer for %s, since it has neither verdicts nor annotated: "+
			"run its job again with verdicts in --write", s.folder, s.name)
	}

	s.outputs = rundir.SumsByPath(s.manifest.Outputs)
	s.inputs = finder.Of(s.folder, s.manifest)
	return nil
}

// chooseColumns takes those of the newest rules, which include all earlier ones.
func (q *query) chooseColumns() {
	settings := q.runs[0].manifest.Settings
	for _, run := range q.runs {
		settings.Rules = max(settings.Rules, run.manifest.Settings.Rules)
	}
	q.verdictFields = settings.VerdictFields()

	settings.ColumnPrefix = ""
	bare := settings.VerdictColumns()
	places := map[string]int{}
	for i, field := range pageFields {
		places[field.Name] = i
	}
	for i, name := range bare {
		places[name] = len(pageFields) + i
	}

	for _, run := range q.runs {
		for _, name := range bare {
			run.verdictColumns = append(run.verdictColumns, run.manifest.Settings.ColumnPrefix+name)
		}
		if IsLetter(q.options.Write) {
			run.selection = newRowSelection(places, len(q.runs))
		}
	}
}

// addWriter takes a name whose ending has a format.
func (q *query) addWriter(name string, w io.Writer) {
	fields := slices.Concat(pageFields, q.verdictFields)
	if len(q.runs) > 1 {
		fields = append(fields, table.Field{Name: "run", Type: table.Text})
	}
	create, _ := format.WriterFor(name)
	q.writers = append(q.writers, create(w, fields))
}

func (q *query) searchAndWrite(ctx context.Context) error {
	name := q.options.Write
	if !IsLetter(name) {
		if err := rowfile.CheckFormat(name, "the rows"); err != nil {
			return fmt.Errorf("%w, or in .html for a letter", err)
		}
	}
	var places []string
	for _, run := range q.runs {
		places = append(places, run.inputs.Places(run.manifest.Inputs)...)
		places = append(places, run.folder.Path)
	}
	if err := rundir.CheckDestination(ctx, q.options.Store, name, places); err != nil {
		return err
	}

	return q.options.Store.Write(ctx, name, "", func(w io.Writer) error {
		if !IsLetter(name) {
			q.addWriter(name, w)
			return q.searchAll(ctx)
		}
		if err := q.searchAll(ctx); err != nil {
			return err
		}
		return q.writeLetter(ctx, w)
	})
}

func (q *query) searchAll(ctx context.Context) error {
	for _, run := range q.runs {
		if err := run.search(ctx, q.writers); err != nil {
			return err
		}
	}
	for _, w := range q.writers {
		if err := w.Close(); err != nil {
			return err
		}
	}
	return nil
}

func (s *siteSearch) search(ctx context.Context, writers []table.Writer) error {
	if s.selection != nil {
		writers = append(slices.Clone(writers), s.selection)
	}
	inputs := s.manifest.Inputs
	start := func(n int, rows *rowfile.Queue) rowfile.Searcher {
		return &siteFile{site: s, in: &inputs[n], rows: rows}
	}
	if err := rowfile.SearchInOrder(ctx, inputs, s.options.Workers, writers, start); err != nil {
		return err
	}
	if s.total.hostless == s.total.searched && s.manifest.Rows.Read > 0 {
		return fmt.Errorf("%s cannot answer for %s, since none of its rows has a URL: "+
			"run its job again with another --url-column", s.folder, s.name)
	}
	return nil
}

func (q *query) answer() *Answer {
	a := &Answer{Domain: string(q.name), Warnings: []string{}}
	for _, run := range q.runs {
		a.Kept += run.total.kept
		a.Dropped += run.total.dropped
		a.Searched += run.total.searched
		for _, warning := range run.warnings() {
			if len(q.runs) > 1 {
				warning = run.folder.String() + ": " + warning
			}
			a.Warnings = append(a.Warnings, warning)
		}
	}
	a.Rows = a.Kept + a.Dropped
	a.Warnings = append(a.Warnings, q.name.warnings()...)
	a.Warnings = append(a.Warnings, q.notes...)
	for _, field := range q.verdictFields {
		a.VerdictColumns = append(a.VerdictColumns, field.Name)
	}
	return a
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
	return warnings
}

func (s siteName) warnings() (warnings []string) {
	if parent, ok := strings.CutPrefix(string(s), "www."); ok && strings.Contains(parent, ".") {
		warnings = append(warnings, fmt.Sprintf("This leaves out %s itself and its other subdomains.", parent))
	}
	if !strings.ContainsAny(string(s), ".:") {
		warnings = append(warnings, fmt.Sprintf("%s has no dot, so it was taken for a top-level domain.", s))
	}
	return warnings
}
