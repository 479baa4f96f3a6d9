package verify

// This file compares a run's outputs row by row with what deciding again gives, to say where they differ.

import (
	"context"
	"fmt"
	"io"

	"github.com/robotsieve/robotsieve/audit"
	"github.com/robotsieve/robotsieve/internal/humanize"
	"github.com/robotsieve/robotsieve/internal/rundir"
	"github.com/robotsieve/robotsieve/sinks"
	"github.com/robotsieve/robotsieve/sources"
)

func (r *reverifier) compareRows(ctx context.Context, in *audit.Input, file *sources.File) error {
	p := r.newReplay(in, file)
	for _, kind := range r.verifier.kindsOf(in) {
		o, err := r.newOutputCheck(ctx, in, kind)
		if err != nil {
			return r.verifier.unreadable(ctx, rundir.OutputPath(in, kind), err)
		}
		defer o.rows.Close()
		p.checks = append(p.checks, o)
	}

	outputs, err := p.run(ctx, newWorkers(1))
	if err != nil {
		return fmt.Errorf("%s: %w", in.Path, err)
	}
	if err := p.reportDifferences(ctx, outputs); err != nil {
		return err
	}
	r.add(p)
	return nil
}

// compareBatch takes the batches in order.
func (p *replay) compareBatch(pages *sources.Pages) error {
	return sinks.SpellVerdicts(&pages.Rows, func(row int, verdict []string) error {
		keep := pages.Rulings[pages.Index[row]].Keep
		for _, o := range p.checks {
			if o.kind == sinks.Kept && !keep || o.kind == sinks.Dropped && keep {
				continue
			}
			o.expect(pages.FirstURL(row), verdict)
		}
		return nil
	})
}

// reportDifferences notes the problems, once every row was taken. Where rows differ, that says more than the bytes do.
func (p *replay) reportDifferences(ctx context.Context, outputs []audit.Output) error {
	differing := map[string]bool{}
	for _, o := range p.checks {
		o.expectEnd()
		if o.err != io.EOF {
			if err := p.verifier.unreadable(ctx, o.rel, o.err); err != nil {
				return err
			}
		}
		if o.differing > 0 {
			differing[o.rel] = true
			p.verifier.problem("%s differs in %s from what deciding again gives: %s",
				o.rel, humanize.Count(o.differing, "row"), o.first)
		}
	}
	for _, output := range outputs {
		if !p.verifier.lists(output) && !differing[output.Path] {
			p.verifier.problem("%s is not the file that this job writes from %s", output.Path, p.in.Path)
		}
	}
	if got := p.counts.Rows(); got != p.in.Rows {
		p.verifier.problem("%s now comes to %s, where the manifest gives %s",
			p.in.Path, spellRows(got), spellRows(p.in.Rows))
	}
	return nil
}

func spellRows(rows audit.Rows) string {
	return fmt.Sprintf("%d kept, %d dropped, %d rejected and %d with an assumed time",
		rows.Kept, rows.Dropped, rows.Rejected, rows.AssumedTime)
}

// An outputCheck is an output that is read beside its input, and compared with what each row should be.
type outputCheck struct {
	kind    sinks.Kind
	rel     string
	columns []string // the verdict's if it has them, and then the URL's if it has that
	places  []int    // of the verdict's columns among today's, of which an older run lacks some
	rows    *sources.Cursor
	err     error // that ended the reading

	differing int64
	first     string // what the first difference is
}

func (r *reverifier) newOutputCheck(ctx context.Context, in *audit.Input, kind sinks.Kind) (_ *outputCheck, err error) {
	o := &outputCheck{kind: kind, rel: rundir.OutputPath(in, kind)}
	if hasVerdicts(kind) {
		o.columns = r.manifest.Settings.VerdictColumns()
		for place, field := range r.verifier.target.Fields() {
			if r.manifest.Settings.HasColumn(field.Name) {
				o.places = append(o.places, place)
			}
		}
	}
	if kind == sinks.Attributes {
		o.columns = []string{dropColumn}
	}
	var urlColumns []string
	if kind != sinks.Verdicts && kind != sinks.Attributes {
		urlColumns = []string{r.manifest.Settings.URLColumn}
	}
	o.rows, err = r.verifier.dir.ReadWithURLs(ctx, o.rel, r.manifest.Settings.CSVEscape, urlColumns, o.columns...)
	if urlColumns != nil {
		o.columns = append(o.columns, in.URL)
	}
	return o, err
}

func (o *outputCheck) next() bool {
	if o.err == nil {
		o.err = o.rows.Next()
	}
	return o.err == nil
}

func (o *outputCheck) differ(format string, args ...any) {
	o.differing++
	if o.first == "" {
		o.first = fmt.Sprintf(format, args...)
	}
}

func (o *outputCheck) expect(url string, verdict []string) {
	if !o.next() {
		o.differ("it ends before %q", humanize.Cut(url, 200))
		return
	}
	if o.kind == sinks.Attributes {
		o.expectAttribute(rundir.IsTrue(verdict[0]))
		return
	}
	for i, column := range o.columns {
		got := o.rows.Text(i)
		want := url
		if i < len(o.places) {
			want = verdict[o.places[i]]
		}
		if got == want || i < len(o.places) && o.sameValue(i, got, want) {
			continue
		}
		o.differ("row %d has %s %q, not %q", o.rows.Row, column, humanize.Cut(got, 200), humanize.Cut(want, 200))
		return
	}
}

// sameValue allows for the ways in which the formats spell a verdict's column: a boolean
// as a number, a guard against formulas in CSV, and in JSON a mark for each byte that is not UTF-8.
func (o *outputCheck) sameValue(column int, got, want string) bool {
	if column == 0 {
		return got == "1" && want == "true" || got == "0" && want == "false"
	}
	return o.kind == sinks.Annotated && (got == "'"+want || got == string([]rune(want)))
}

func (o *outputCheck) expectEnd() {
	for o.next() {
		o.differ("row %d is one too many", o.rows.Row)
	}
}
