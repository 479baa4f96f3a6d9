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
		w, err := r.newOutputCheck(ctx, in, kind)
		if err != nil {
			return r.verifier.unreadable(ctx, rundir.OutputPath(in, kind), err)
		}
		defer w.rows.Close()
		p.checks = append(p.checks, w)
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
		for _, w := range p.checks {
			if w.kind == sinks.Kept && !keep || w.kind == sinks.Dropped && keep {
				continue
			}
			w.expect(pages.FirstURL(row), verdict)
		}
		return nil
	})
}

// reportDifferences notes the problems, once every row was taken. Where rows differ, that says more than the bytes do.
func (p *replay) reportDifferences(ctx context.Context, outputs []audit.Output) error {
	differing := map[string]bool{}
	for _, w := range p.checks {
		w.expectEnd()
		if w.err != io.EOF {
			if err := p.verifier.unreadable(ctx, w.rel, w.err); err != nil {
				return err
			}
		}
		if w.differing > 0 {
			differing[w.rel] = true
			p.verifier.problem("%s differs in %s from what deciding again gives: %s",
				w.rel, humanize.Count(w.differing, "row"), w.first)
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
	w := &outputCheck{kind: kind, rel: rundir.OutputPath(in, kind)}
	if hasVerdicts(kind) {
		w.columns = r.manifest.Settings.VerdictColumns()
		for place, field := range r.verifier.target.Fields() {
			if r.manifest.Settings.HasColumn(field.Name) {
				w.places = append(w.places, place)
			}
		}
	}
	if kind == sinks.Attributes {
		w.columns = []string{dropColumn}
	}
	var urlColumns []string
	if kind != sinks.Verdicts && kind != sinks.Attributes {
		urlColumns = []string{r.manifest.Settings.URLColumn}
	}
	w.rows, err = r.verifier.dir.ReadWithURLs(ctx, w.rel, r.manifest.Settings.CSVEscape, urlColumns, w.columns...)
	if urlColumns != nil {
		w.columns = append(w.columns, in.URL)
	}
	return w, err
}

func (w *outputCheck) next() bool {
	if w.err == nil {
		w.err = w.rows.Next()
	}
	return w.err == nil
}

func (w *outputCheck) differ(format string, args ...any) {
	w.differing++
	if w.first == "" {
		w.first = fmt.Sprintf(format, args...)
	}
}

func (w *outputCheck) expect(url string, verdict []string) {
	if !w.next() {
		w.differ("it ends before %q", humanize.Cut(url, 200))
		return
	}
	if w.kind == sinks.Attributes {
		w.expectAttribute(rundir.IsTrue(verdict[0]))
		return
	}
	for i, column := range w.columns {
		got := w.rows.Text(i)
		want := url
		if i < len(w.places) {
			want = verdict[w.places[i]]
		}
		if got == want || i < len(w.places) && w.sameValue(i, got, want) {
			continue
		}
		w.differ("row %d has %s %q, not %q", w.rows.Row, column, humanize.Cut(got, 200), humanize.Cut(want, 200))
		return
	}
}

// sameValue allows for the ways in which the formats spell a verdict's column: a boolean
// as a number, a guard against formulas in CSV, and in JSON a mark for each byte that is not UTF-8.
func (w *outputCheck) sameValue(column int, got, want string) bool {
	if column == 0 {
		return got == "1" && want == "true" || got == "0" && want == "false"
	}
	return w.kind == sinks.Annotated && (got == "'"+want || got == string([]rune(want)))
}

func (w *outputCheck) expectEnd() {
	for w.next() {
		w.differ("row %d is one too many", w.rows.Row)
	}
}
