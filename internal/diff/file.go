package diff

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/robotsieve/robotsieve/audit"
	"github.com/robotsieve/robotsieve/internal/errs"
	"github.com/robotsieve/robotsieve/internal/rowfile"
	"github.com/robotsieve/robotsieve/internal/rundir"
	"github.com/robotsieve/robotsieve/internal/weburl"
	"github.com/robotsieve/robotsieve/sinks"
	"github.com/robotsieve/robotsieve/sources"
)

// A fileDiff compares the verdicts on one input, which it opens only if a row has changed.
type fileDiff struct {
	differ *differ
	found  *Difference
	in     *audit.Input
	input  *sources.Cursor
	hasID  bool
	rows   *rowfile.Queue
}

func (f *fileDiff) AddToTotal() { f.differ.total.merge(f.found) }

func (f *fileDiff) Search(ctx context.Context) error {
	var verdicts [2]*sources.Cursor
	for side := range f.differ.manifests {
		rows, err := f.openVerdicts(ctx, side)
		if err != nil {
			return err
		}
		defer rows.Close()
		verdicts[side] = rows
	}
	defer func() {
		if f.input != nil {
			f.input.Close()
		}
	}()

	for ; ; f.found.Rows++ {
		errA := verdicts[0].Next()
		errB := verdicts[1].Next()
		if errA == io.EOF && errB == io.EOF && f.found.Rows == rundir.DecidedRows(f.in) {
			return nil
		}
		if err := cmp.Or(errA, errB); err != nil {
			return brokenVerdicts(f.in, f.found.Rows, err)
		}
		if rundir.IsTrue(verdicts[0].Text(0)) == rundir.IsTrue(verdicts[1].Text(0)) {
			continue
		}
		if err := f.note(ctx, verdicts[0], verdicts[1]); err != nil {
			return err
		}
	}
}

// openVerdicts fails unless the file has the checksum that its run's manifest gives.
func (f *fileDiff) openVerdicts(ctx context.Context, side int) (*sources.Cursor, error) {
	rel := rundir.OutputPath(f.in, sinks.Verdicts)
	file, err := f.differ.folders[side].CheckedOutput(ctx, rel, f.differ.outputs[side])
	if err != nil {
		return nil, err
	}
	prefix := f.differ.manifests[side].Settings.ColumnPrefix
	rows, err := sources.NewCursor(ctx, file, prefix+"keep", prefix+"reason", prefix+"decided_by")
	if err != nil {
		return nil, errs.InFile(file.Name, err)
	}
	return rows, nil
}

func brokenVerdicts(in *audit.Input, row int64, cause error) error {
	return fmt.Errorf("the verdicts on %s break off at row %d (%w): check both runs with filter verify",
		in.Path, row, cause)
}

func (f *fileDiff) openInput(ctx context.Context) error {
	file, err := f.differ.findInput(ctx, f.in)
	if err != nil {
		return fmt.Errorf("reading the URLs of %s: %w; if the corpus has moved, give --input", f.in.Path, err)
	}
	file = file.EscapedBy(f.differ.manifests[0].Settings.CSVEscape)
	id, err := file.Column(ctx, cmp.Or(f.differ.options.IDColumn, "id"), f.in.URL)
	if err != nil {
		return fmt.Errorf("%s: %w", f.in.Path, err)
	}
	if id == "" && f.differ.options.IDColumn != "" {
		return fmt.Errorf("%s has no column %q: check --id-column", f.in.Path, f.differ.options.IDColumn)
	}
	f.hasID = id != ""
	var ids []string
	if f.hasID {
		ids = []string{id}
	}
	f.input, err = sources.NewURLCursor(ctx, file, f.urlColumns(), ids...)
	if err != nil {
		return fmt.Errorf("%s: %w", f.in.Path, err)
	}
	return nil
}

// urlColumns lists the input's URL columns in either run.
func (f *fileDiff) urlColumns() (columns []string) {
	for _, m := range f.differ.manifests {
		for _, column := range m.Settings.URLColumns() {
			if !slices.Contains(columns, column) {
				columns = append(columns, column)
			}
		}
	}
	return columns
}

// seekInput brings the input to the row that the verdicts are at.
func (f *fileDiff) seekInput(ctx context.Context) error {
	if f.input == nil {
		if err := f.openInput(ctx); err != nil {
			return err
		}
	}
	for f.input.Row < f.found.Rows {
		if err := f.input.Next(); err != nil {
			return fmt.Errorf("%s breaks off before row %d (%s): it has changed since the run",
				f.in.Path, f.found.Rows, err.Error())
		}
	}
	return nil
}

// reasonOf is a verdict's reason, with what decided it in brackets.
func reasonOf(verdict *sources.Cursor) string {
	if verdict.Text(2) == "" {
		return strings.Clone(verdict.Text(1))
	}
	return verdict.Text(1) + " (" + verdict.Text(2) + ")"
}

func domainOf(url string) string {
	origin, _, ok := weburl.Split(url)
	if !ok {
		return "(invalid URL)"
	}
	domain, _ := weburl.Domains(weburl.Host(origin))
	return strings.Clone(domain)
}

// sharedDomain names no domain for a row that has several, since a verdict does not say which URL it is about.
func sharedDomain(urls []string) string {
	if len(urls) == 0 {
		return domainOf("")
	}
	domain := domainOf(urls[0])
	if slices.ContainsFunc(urls[1:], func(url string) bool { return domainOf(url) != domain }) {
		return "(several domains)"
	}
	return domain
}

func (f *fileDiff) note(ctx context.Context, before, after *sources.Cursor) error {
	if err := f.seekInput(ctx); err != nil {
		return err
	}
	row := changedRow{
		file:   f.in.Path,
		row:    f.found.Rows,
		change: "now_dropped",
		before: reasonOf(before),
		after:  reasonOf(after),
	}
	change := Change{NowDropped: 1}
	if rundir.IsTrue(after.Text(0)) {
		change = Change{NowKept: 1}
		row.change = "now_kept"
	}

	reason := row.before + " -> " + row.after
	urls := f.input.URLs()
	domain := sharedDomain(urls)
	f.found.Change = f.found.plus(change)
	f.found.Reasons[reason] = f.found.Reasons[reason].plus(change)
	cause := describeChange(rundir.IsTrue(after.Text(0)), before.Text(2), after.Text(2))
	f.found.Causes[cause] = f.found.Causes[cause].plus(change)
	f.found.Domains[domain] = f.found.Domains[domain].plus(change)
	if f.differ.changes == nil {
		return nil
	}

	row.url = rowfile.SpellURL(strings.Join(urls, " "))
	if f.hasID {
		row.id = spellID(f.input.Text(0))
	}
	return f.rows.Add(ctx, row.cells(), row.size())
}
