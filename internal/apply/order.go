package apply

// This file checks that the rows of a derived file, which pair by position, are in the order of the run's.

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"regexp"
	"slices"
	"strings"

	"github.com/zeebo/xxh3"

	"github.com/robotsieve/robotsieve/audit"
	"github.com/robotsieve/robotsieve/internal/errs"
	"github.com/robotsieve/robotsieve/internal/humanize"
	"github.com/robotsieve/robotsieve/internal/idjoin"
	"github.com/robotsieve/robotsieve/internal/rundir"
	"github.com/robotsieve/robotsieve/sinks"
	"github.com/robotsieve/robotsieve/sources"
)

// idName matches names such as id, doc_id, meta.id, docId and uuid.
var idName = regexp.MustCompile(`(?i:(^|[._-])(id|uid|uuid|docid))$|[a-z]I[dD]$`)

// A sharedColumn is a column that a derived file and one of the run's outputs both have.
type sharedColumn struct {
	derived, run string // its names

	// These are of the first row in which the two differ.
	differs   bool
	row       int64
	got, want string
	// balance is zero if both have the same values, in any order.
	balance uint64
}

// compare passes over a null, which is no other id.
func (c *sharedColumn) compare(row int64, got, want string) {
	if idjoin.Alike(got, want) {
		return
	}
	c.balance += xxh3.HashString(got) - xxh3.HashString(want)
	if !c.differs && got != "" && want != "" {
		c.differs = true
		c.row = row
		c.got = strings.Clone(got)
		c.want = strings.Clone(want)
	}
}

// disagrees allows a column that is not an id to have been computed again, but not to have been put in another order.
func (c *sharedColumn) disagrees() bool {
	return c.differs && (idName.MatchString(c.run) || c.balance == 0)
}

// checkOrder holds a derived file against the columns that the run carried. If no id is among those that
// they share, it also holds the rows that are to be kept against the ids in the run's kept file, or else its URLs.
func (a *applier) checkOrder(ctx context.Context, file *sources.File, partner int, keep *bitmap) error {
	columns, err := a.columnsOf(ctx, file)
	if err != nil {
		return err
	}
	settings := &a.run.manifest.Settings
	carried := sharedColumns(columns, settings.CarryColumns)
	everyRow := func(int64) bool { return true }
	if err := a.compareColumns(ctx, file, a.run.verdicts[partner], carried, keep.size, everyRow); err != nil {
		return err
	}

	if slices.ContainsFunc(carried, func(c sharedColumn) bool { return idName.MatchString(c.run) }) {
		return nil
	}
	return a.compareWithKept(ctx, file, columns, &a.run.manifest.Inputs[partner], keep)
}

func (a *applier) compareWithKept(
	ctx context.Context, file *sources.File, columns []string, in *audit.Input, keep *bitmap,
) error {
	settings := &a.run.manifest.Settings
	ids := slices.DeleteFunc(slices.Clone(columns), func(name string) bool { return !idName.MatchString(name) })
	hasURL := columnLike(columns, in.URL) != "" && columnLike(settings.CarryColumns, in.URL) == ""
	if len(ids) == 0 && !hasURL {
		return nil
	}
	kept, err := a.run.dir.TableAt(ctx, rundir.OutputPath(in, sinks.Kept))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	kept = kept.EscapedBy(settings.CSVEscape)
	keptColumns, err := a.columnsOf(ctx, kept)
	if err != nil {
		return errs.InFile(kept.Name, err)
	}

	shared := sharedColumns(ids, keptColumns)
	if len(shared) > 0 || !hasURL || !slices.Contains(keptColumns, in.URL) {
		return a.compareColumns(ctx, file, kept, shared, keep.size, keep.has)
	}

	urls := []sharedColumn{{derived: columnLike(columns, in.URL), run: in.URL}}
	if err := a.compareColumns(ctx, file, kept, urls, keep.size, keep.has); err != nil || !urls[0].differs {
		return err
	}
	return a.checkNotMoved(ctx, file, &urls[0], keep.size)
}

// checkNotMoved tells a value that was computed again from one that is in another row. The balance cannot,
// since the kept file lacks some rows. Like compareColumns, it passes a file that has another number of rows.
func (a *applier) checkNotMoved(ctx context.Context, file *sources.File, c *sharedColumn, rows int64) error {
	derived, err := sources.NewCursor(ctx, file.EscapedBy(a.job.CSVEscape), c.derived)
	if err != nil {
		return err
	}
	defer derived.Close()

	moved := false
	for err = derived.Next(); err == nil; err = derived.Next() {
		moved = moved || derived.Text(0) == c.want
	}
	if err != io.EOF {
		return withoutSkipBad(err)
	}
	if !moved || derived.Row+1 != rows {
		return nil
	}
	return c.outOfOrder()
}

func (a *applier) columnsOf(ctx context.Context, file *sources.File) ([]string, error) {
	reader, err := a.open(ctx, file)
	if err != nil {
		return nil, err
	}
	defer reader.Close()
	return slices.Clone(reader.Columns()), nil
}

func sharedColumns(derived, run []string) (shared []sharedColumn) {
	for _, name := range run {
		if like := columnLike(derived, name); like != "" {
			shared = append(shared, sharedColumn{derived: like, run: name})
		}
	}
	return shared
}

// compareColumns is told how many rows the derived file should have, and which of them the run's output has.
// It leaves a derived file that has another number of rows to the copying, which says why.
func (a *applier) compareColumns(
	ctx context.Context, file, output *sources.File, shared []sharedColumn, rows int64, inOutput func(int64) bool,
) error {
	if len(shared) == 0 {
		return nil
	}
	var derivedNames, runNames []string
	for _, column := range shared {
		derivedNames = append(derivedNames, column.derived)
		runNames = append(runNames, column.run)
	}
	derived, err := sources.NewCursor(ctx, file.EscapedBy(a.job.CSVEscape), derivedNames...)
	if err != nil {
		return err
	}
	defer derived.Close()
	run, err := sources.NewCursor(ctx, output, runNames...)
	if err != nil {
		return errs.InFile(output.Name, err)
	}
	defer run.Close()

	for err = derived.Next(); err == nil; err = derived.Next() {
		if derived.Row >= rows || !inOutput(derived.Row) {
			continue
		}
		if err := run.Next(); err != nil {
			return fmt.Errorf("%s breaks off (%s): check the run with filter verify", output.Name, err.Error())
		}
		for i := range shared {
			shared[i].compare(derived.Row, derived.Text(i), run.Text(i))
		}
	}
	if err != io.EOF {
		return withoutSkipBad(err)
	}
	if derived.Row+1 != rows {
		return nil
	}
	return checkAgreement(shared)
}

func checkAgreement(shared []sharedColumn) error {
	for _, c := range shared {
		if c.disagrees() {
			return c.outOfOrder()
		}
	}
	return nil
}

func (c *sharedColumn) outOfOrder() error {
	return fmt.Errorf("row %d has the %s %q, where the run has %q: by position they must be the same rows "+
		"in the same order, so pair them with --id-column, on a run that was given the id in --carry-columns",
		c.row, c.derived, humanize.Cut(c.got, 200), humanize.Cut(c.want, 200))
}
