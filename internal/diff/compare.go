package diff

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/robotsieve/robotsieve/audit"
	"github.com/robotsieve/robotsieve/internal/rowfile"
	"github.com/robotsieve/robotsieve/internal/rundir"
	"github.com/robotsieve/robotsieve/sources"
)

// A comparison goes through the earlier verdicts on one input, and is told the later ones row by row.
type comparison struct {
	path    string
	earlier *sources.Cursor
	input   inputRows
	out     rowWriter // nil if the rows are not wanted

	rows  int64
	cells []string
	kinds map[changeKind]*changeCount
}

type rowWriter interface {
	Write(cells []string, weight int) error
}

// grounds are the columns reason and decided_by of a verdict.
type grounds struct{ reason, decidedBy string }

func groundsOf(verdict *sources.Cursor) grounds {
	return grounds{verdict.Text(reasonColumn), verdict.Text(decidedByColumn)}
}

func (g grounds) clone() grounds { return grounds{strings.Clone(g.reason), strings.Clone(g.decidedBy)} }

// String is the reason, with what decided in brackets.
func (g grounds) String() string {
	if g.decidedBy == "" {
		return g.reason
	}
	return g.reason + " (" + g.decidedBy + ")"
}

// A changeKind is what many changed rows have in common.
type changeKind struct {
	before, after grounds
	nowKept       bool
}

type changeCount struct {
	Change
	before, after string // the kind's grounds as text
}

func changeTo(kept bool) Change {
	if kept {
		return Change{NowKept: 1}
	}
	return Change{NowDropped: 1}
}

// next moves to the next row, and reports whether the earlier run decided it otherwise.
func (c *comparison) next(keeps bool) (differs bool, err error) {
	if err := c.earlier.Next(); err != nil {
		return false, c.brokenVerdicts(err)
	}
	c.rows++
	return rundir.IsTrue(c.earlier.Text(keepColumn)) != keeps, nil
}

// CheckEnd fails unless the row was the last, both of the earlier verdicts and of the input.
func (c *comparison) CheckEnd(in *audit.Input) error {
	err := c.earlier.Next()
	if err == io.EOF && c.rows == rundir.DecidedRows(in) {
		return nil
	}
	return c.brokenVerdicts(cmp.Or(err, io.EOF))
}

func (c *comparison) brokenVerdicts(cause error) error {
	if errors.Is(cause, io.EOF) {
		cause = io.ErrUnexpectedEOF
	}
	return fmt.Errorf("the verdicts on %s break off at row %d (%w): check both runs with filter verify",
		c.path, c.rows, cause)
}

// note counts and writes the row, which has changed.
func (c *comparison) note(ctx context.Context, after grounds, nowKept bool, urls []string) error {
	count := c.countOf(changeKind{groundsOf(c.earlier), after, nowKept})
	count.Change = count.plus(changeTo(nowKept))
	if c.out == nil {
		return nil
	}

	id, err := c.input.idAt(ctx, c.earlier.Row)
	if err != nil {
		return err
	}
	row := changedRow{
		file:   c.path,
		row:    c.earlier.Row,
		url:    rowfile.SpellURL(strings.Join(urls, " ")),
		id:     id,
		change: "now_dropped",
		before: count.before,
		after:  count.after,
	}
	if nowKept {
		row.change = "now_kept"
	}
	c.cells = row.appendCells(c.cells[:0])
	return c.out.Write(c.cells, weightOf(c.cells))
}

func (c *comparison) countOf(kind changeKind) *changeCount {
	if count := c.kinds[kind]; count != nil {
		return count
	}

	if c.kinds == nil {
		c.kinds = map[changeKind]*changeCount{}
	}
	kind.before = kind.before.clone()
	kind.after = kind.after.clone()
	c.kinds[kind] = &changeCount{before: kind.before.String(), after: kind.after.String()}
	return c.kinds[kind]
}

// Close releases the files that were read.
func (c *comparison) Close() {
	if c.earlier != nil {
		c.earlier.Close()
	}
	c.input.close()
}
