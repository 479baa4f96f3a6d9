package verify

import (
	"context"
	"encoding/binary"
	"io"
	"reflect"
	"slices"
	"strings"

	"github.com/robotsieve/robotsieve/audit"
	"github.com/robotsieve/robotsieve/internal/counts"
	"github.com/robotsieve/robotsieve/internal/ordered"
	"github.com/robotsieve/robotsieve/internal/rundir"
	"github.com/robotsieve/robotsieve/policy"
	"github.com/robotsieve/robotsieve/sinks"
	"github.com/robotsieve/robotsieve/sources"
	"github.com/robotsieve/robotsieve/storage"
)

// checkSummary holds the summary against the manifest, and against itself.
func (v *verifier) checkSummary(ctx context.Context) error {
	s, _, err := rundir.Read[audit.Summary](ctx, v.dir, rundir.SummaryPath)
	if rundir.AbsentOrDamaged(err) {
		v.problem("%s is missing or cannot be read", rundir.SummaryPath)
		return nil
	}
	if err != nil {
		return err
	}
	v.summary = s

	for what, agrees := range agreements(v.manifest, s) {
		if !agrees {
			v.problem("%s and %s disagree on the %s", rundir.ManifestPath, rundir.SummaryPath, what)
		}
	}
	for _, name := range s.Unbalanced() {
		v.problem("%s: the table %s does not add up", rundir.SummaryPath, name)
	}
	for _, name := range s.Unfounded(nil) {
		v.problem("%s: %s does not follow from its tables", rundir.SummaryPath, name)
	}
	return nil
}

func agreements(m *rundir.Manifest, s *audit.Summary) map[string]bool {
	var rows audit.Rows
	for _, in := range m.Inputs {
		rows.Read += in.Rows.Read
		rows.Kept += in.Rows.Kept
		rows.Dropped += in.Rows.Dropped
		rows.Rejected += in.Rows.Rejected
		rows.AssumedTime += in.Rows.AssumedTime
	}
	data := slices.DeleteFunc(slices.Clone(m.Outputs), func(o audit.Output) bool { return inReport(o.Path) })
	p := &s.Provenance
	policySum := storage.SumOf([]byte(m.Policy.Text)).SHA256
	job := rundir.JobRecord{Settings: m.Settings, Inputs: m.Inputs, Cards: m.Cards}
	return map[string]bool{
		"job":     m.Job == p.Job && m.Job == job.ID(),
		"index":   m.Settings.Index == p.Index.Identity,
		"policy":  reflect.DeepEqual(m.Policy, p.Policy) && m.Settings.Policy == policySum,
		"rows":    m.Rows == s.Rows && rows == s.Rows && rows.Read == rows.Kept+rows.Dropped+rows.Rejected,
		"kinds":   p.Wrote == nil || slices.Equal(p.Wrote, m.Settings.KindNames()),
		"inputs":  slices.Equal(m.Inputs, p.Inputs),
		"outputs": slices.EqualFunc(data, p.Outputs, func(a, b audit.Output) bool { return reflect.DeepEqual(a, b) }),
	}
}

// eachRow visits the rows of a file in the folder. If it cannot be read, that is noted as a problem.
func (v *verifier) eachRow(ctx context.Context, rel string, columns []string, visit func(*sources.Cursor)) error {
	rows, err := v.dir.ReadTable(ctx, rel, v.manifest.Settings.CSVEscape, columns...)
	if err != nil {
		return v.unreadable(ctx, rel, err)
	}
	return v.visitRows(ctx, rel, rows, visit)
}

// visitRows is eachRow for a file that is open, which it closes.
func (v *verifier) visitRows(ctx context.Context, rel string, rows *sources.Cursor, visit func(*sources.Cursor)) error {
	defer rows.Close()
	for {
		err := rows.Next()
		if err == io.EOF {
			return nil
		}
		if err != nil {
			return v.unreadable(ctx, rel, err)
		}
		visit(rows)
	}
}

// checkRows counts the rows of every output, and holds the summary against the verdicts among them.
func (v *verifier) checkRows(ctx context.Context) error {
	inputs := v.manifest.Inputs
	size := func(i int) int64 { return inputs[i].Size }
	for _, kind := range v.target.Kinds {
		var counts audit.Counts
		err := ordered.EachFile(ctx, len(inputs), v.options.Workers, size, func(ctx context.Context, i int) error {
			if hasVerdicts(kind) {
				return v.countVerdicts(ctx, &inputs[i], kind, &counts)
			}
			if kind == sinks.Attributes {
				return v.checkAttributes(ctx, &inputs[i])
			}
			return v.countRows(ctx, &inputs[i], kind)
		})
		if err != nil {
			return err
		}
		for _, name := range v.summary.Contradicted(&counts) {
			v.problem("%s: %s does not follow from the files in %s/", rundir.SummaryPath, name, kind)
		}
	}
	if !slices.ContainsFunc(v.target.Kinds, hasVerdicts) && !v.hasIndex() {
		v.warn("The run wrote neither verdicts nor annotated, so the summary's tables were not held against any row.")
	}
	return nil
}

func hasVerdicts(kind sinks.Kind) bool { return kind == sinks.Verdicts || kind == sinks.Annotated }

func (v *verifier) countRows(ctx context.Context, in *audit.Input, kind sinks.Kind) error {
	if v.manifest.Settings.Skips(in, kind) {
		return nil
	}
	rel := rundir.OutputPath(in, kind)
	cursor, err := v.dir.ReadWithURLs(ctx, rel, v.manifest.Settings.CSVEscape, []string{v.manifest.Settings.URLColumn})
	if err != nil {
		return v.unreadable(ctx, rel, err)
	}
	var rows int64
	err = v.visitRows(ctx, rel, cursor, func(*sources.Cursor) { rows++ })
	if err == nil && rows != rundir.RowsOf(in, kind) {
		v.problem("%s has %d rows, where the manifest gives %d", rel, rows, rundir.RowsOf(in, kind))
	}
	return err
}

// countedColumns are the verdict columns of text that the summary has a table of.
func countedColumns(s *rundir.Settings) []sinks.TextColumn {
	return slices.DeleteFunc(sinks.TextColumns(), func(c sinks.TextColumn) bool {
		return c.Name == "rule" || !s.HasColumn(s.ColumnPrefix+c.Name)
	})
}

// A verdictCounter counts the rows that have each ruling. It is given keep, and then its columns.
type verdictCounter struct {
	columns []sinks.TextColumn
	seen    map[string]*countedRuling
	key     []byte
}

type countedRuling struct {
	ruling policy.Ruling
	rows   int64
}

func (c *verdictCounter) add(row *sources.Cursor) {
	c.key = c.key[:0]
	for i := range len(c.columns) + 1 {
		text := row.Text(i)
		c.key = append(binary.AppendUvarint(c.key, uint64(len(text))), text...)
	}
	counted := c.seen[string(c.key)]
	if counted == nil {
		counted = &countedRuling{ruling: policy.Ruling{Keep: rundir.IsTrue(row.Text(0))}}
		for i, column := range c.columns {
			column.Set(&counted.ruling, strings.Clone(row.Text(i+1)))
		}
		c.seen[string(c.key)] = counted
	}
	counted.rows++
}

func (c *verdictCounter) counts() *audit.Counts {
	rulings := map[policy.Ruling]int64{}
	for _, counted := range c.seen {
		rulings[counted.ruling] += counted.rows
	}
	return counts.OfVerdicts(rulings)
}

func (v *verifier) countVerdicts(ctx context.Context, in *audit.Input, kind sinks.Kind, total *audit.Counts) error {
	counter := &verdictCounter{columns: countedColumns(&v.manifest.Settings), seen: map[string]*countedRuling{}}
	columns := []string{v.target.Prefix + "keep"}
	for _, column := range counter.columns {
		columns = append(columns, v.target.Prefix+column.Name)
	}
	if kind == sinks.Verdicts {
		columns = append(columns, v.target.Prefix+"row")
	}
	rel := rundir.OutputPath(in, kind)
	inOrder := true
	err := v.eachRow(ctx, rel, columns, func(row *sources.Cursor) {
		counter.add(row)
		if kind == sinks.Verdicts {
			number, isNumber := row.Int(len(columns) - 1)
			inOrder = inOrder && isNumber && number == row.Row
		}
	})
	if err != nil {
		return err
	}

	counts := counter.counts()
	if got := counts.Rows(); got.Kept != in.Rows.Kept || got.Dropped != in.Rows.Dropped {
		v.problem("%s has %d rows, %d of them marked as kept, where the manifest gives %d and %d",
			rel, got.Read, got.Kept, rundir.RowsOf(in, kind), in.Rows.Kept)
	}
	if !inOrder {
		v.problem("%s: %srow does not count the rows from 0", rel, v.target.Prefix)
	}
	v.mu.Lock()
	defer v.mu.Unlock()
	total.Merge(counts)
	return nil
}
