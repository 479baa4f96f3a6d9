package apply

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/robotsieve/robotsieve/internal/errs"
	"github.com/robotsieve/robotsieve/internal/extsort"
	"github.com/robotsieve/robotsieve/internal/format"
	"github.com/robotsieve/robotsieve/internal/format/table"
	"github.com/robotsieve/robotsieve/internal/humanize"
	"github.com/robotsieve/robotsieve/internal/idjoin"
	"github.com/robotsieve/robotsieve/internal/ordered"
	"github.com/robotsieve/robotsieve/internal/rundir"
	"github.com/robotsieve/robotsieve/storage"
)

// joinMemory is how much of the ids is sorted at a time.
const joinMemory = 96 << 20

// An idPairing joins the ids of the run with those of the derived files, which leaves one bit for each row.
type idPairing struct {
	applier *applier
	join    *idjoin.Join
	choices []rowChoice // as files

	refused      int64
	firstRefused idjoin.Match
}

func (a *applier) pairByID(ctx context.Context, todo []int) (chooser, error) {
	choices := make([]rowChoice, len(a.files))
	choose := func(_ context.Context, i int) (*rowChoice, error) { return &choices[i], nil }
	if len(todo) == 0 {
		return choose, nil
	}

	scratch := a.out.ScratchDir()
	defer os.RemoveAll(scratch)
	p := &idPairing{
		applier: a,
		join:    idjoin.New(extsort.Folder{Store: a.job.Store, Dir: scratch}, joinMemory),
		choices: choices,
	}
	if err := ordered.Each(ctx, len(a.run.verdicts), a.job.Workers+1, p.addVerdicts); err != nil {
		return nil, err
	}
	if err := a.eachFile(ctx, todo, p.addRows); err != nil {
		return nil, err
	}
	if err := p.join.Resolve(ctx, p.decide); err != nil {
		return nil, err
	}
	if p.refused > 0 {
		return nil, errs.InFile(a.files[p.firstRefused.File].Name, p.explainRefusal(ctx))
	}
	return choose, nil
}

func (p *idPairing) addVerdicts(ctx context.Context, i int) error {
	if rundir.DecidedRows(&p.applier.run.manifest.Inputs[i]) == 0 {
		return nil
	}
	file := p.applier.run.verdicts[i]
	reader, err := p.applier.open(ctx, file)
	if err != nil {
		return errs.InFile(file.Name, err)
	}
	defer reader.Close()
	column, err := p.carriedColumn(reader.Columns())
	if err != nil {
		return err
	}

	var kept atomic.Int64
	plan := table.Plan{Columns: []string{column, p.applier.run.keepColumn()}}
	rows, err := p.applier.scan(ctx, file, reader, plan, func(b *placedBatch) error {
		ids, err := hashIDs(b)
		if err != nil {
			return err
		}
		keep := make([]bool, b.rows)
		for row := range keep {
			keep[row] = rundir.IsTrue(b.columns[1].String(row))
		}
		kept.Add(int64(table.Count(keep, true)))
		return p.join.AddVerdicts(ctx, ids, keep)
	})
	if err != nil {
		return errs.InFile(file.Name, err)
	}
	return p.applier.run.checkCounts(i, rows, kept.Load())
}

// carriedColumn finds the id among the columns of a verdict file that are not the run's own.
func (p *idPairing) carriedColumn(columns []string) (string, error) {
	settings := &p.applier.run.manifest.Settings
	own := map[string]bool{settings.ColumnPrefix + "row": true}
	for _, name := range settings.VerdictColumns() {
		own[name] = true
	}
	carried := slices.DeleteFunc(slices.Clone(columns), func(name string) bool { return own[name] })

	column := columnLike(carried, p.applier.job.IDColumn)
	if column == "" {
		return "", fmt.Errorf("the run in %s did not carry a column %q into its verdicts (it carried %s): "+
			"run its job again with --carry-columns %s",
			p.applier.run.dir, p.applier.job.IDColumn, cmp.Or(humanize.List(carried, 10), "none"),
			p.applier.job.IDColumn)
	}
	return column, nil
}

// columnLike returns the column of that name, or else one whose name differs in case alone, or else "".
func columnLike(columns []string, name string) string {
	if slices.Contains(columns, name) {
		return name
	}
	for _, column := range columns {
		if strings.EqualFold(column, name) {
			return column
		}
	}
	return ""
}

func hashIDs(b *placedBatch) ([]idjoin.ID, error) {
	column := &b.columns[0]
	if column.Type == table.Timestamp {
		return nil, fmt.Errorf("the id is a timestamp, which is read only to the second: give another --id-column")
	}
	if column.Rounded {
		return nil, errors.New("the ids are floats, and so large that several ids round to one: " +
			"write them again from their source, as integers or text")
	}

	ids := make([]idjoin.ID, b.rows)
	for row := range ids {
		ids[row] = idjoin.Hash(column.String(row))
	}
	return ids, nil
}

// scanIDs visits the batches of a derived file, with the ids as their one column.
func (p *idPairing) scanIDs(ctx context.Context, i int, visit func(*placedBatch) error) (int64, error) {
	file := &p.applier.files[i]
	reader, err := p.applier.open(ctx, file)
	if err != nil {
		return 0, err
	}
	defer reader.Close()
	if reader.Rows() == 0 {
		return 0, nil
	}

	column := columnLike(reader.Columns(), p.applier.job.IDColumn)
	errAbsent := fmt.Errorf("there is no column %q: check --id-column. The columns are: %s",
		p.applier.job.IDColumn, humanize.Cut(humanize.List(reader.Columns(), 200), 4000))
	keyed, byLine := reader.(table.Keyed)
	if column == "" && !byLine {
		return 0, errAbsent
	}

	plan := table.Plan{Columns: []string{cmp.Or(column, p.applier.job.IDColumn)}}
	rows, err := p.applier.scan(ctx, file, reader, plan, visit)
	if err == nil && rows > 0 && column == "" && keyed.Used(0) == "" {
		return 0, errAbsent
	}
	return rows, err
}

func (p *idPairing) addRows(ctx context.Context, i int) error {
	rows, err := p.scanIDs(ctx, i, func(b *placedBatch) error {
		ids, err := hashIDs(b)
		if err != nil {
			return err
		}
		p.applier.meter.Add(b.Span()/p.applier.passes(), 0, 0)
		return p.join.AddRows(ctx, i, b.first, ids)
	})
	p.choices[i] = rowChoice{keep: newBitmap(rows), mismatch: func(int64) error { return storage.ErrChanged }}
	return err
}

func (p *idPairing) decide(m idjoin.Match) {
	chosen := &p.choices[m.File]
	switch {
	case m.Same == idjoin.Kept:
		chosen.keep.set(m.Row)
	case m.Same != 0: // dropped at least once
	case p.refuses(m):
		p.refuse(m)
	case p.applier.job.OnMissing == missingKept:
		chosen.missing++
		chosen.keep.set(m.Row)
	default:
		chosen.missing++
	}
}

// refuses reports whether an unknown id fails the job. OnMissing may not overrule the verdict on another
// spelling of the id, since a change of type would then keep refused rows, or lose the others.
func (p *idPairing) refuses(m idjoin.Match) bool {
	switch p.applier.job.OnMissing {
	case missingKept:
		return m.Alike&idjoin.Dropped != 0
	case missingDropped:
		return m.Alike == idjoin.Kept
	}
	return true
}

func (p *idPairing) refuse(m idjoin.Match) {
	earlier := cmp.Or(cmp.Compare(m.File, p.firstRefused.File), cmp.Compare(m.Row, p.firstRefused.Row)) < 0
	if p.refused == 0 || earlier {
		p.firstRefused = m
	}
	p.refused++
}

var errFound = errors.New("the row was found")

// explainRefusal reads the first refused row again, since the join has only the hash of its id.
func (p *idPairing) explainRefusal(ctx context.Context) error {
	m := p.firstRefused
	var id, place string
	_, err := p.scanIDs(ctx, m.File, func(b *placedBatch) error {
		row := int(m.Row - b.first)
		if row < 0 || row >= b.rows {
			return nil
		}
		id = strings.Clone(humanize.Cut(b.columns[0].String(row), 200))
		place = fmt.Sprintf("%s %d", format.Detect(p.applier.files[m.File].Rel).Place(), b.Place(row))
		return errFound
	})
	if !errors.Is(err, errFound) {
		return cmp.Or(err, storage.ErrChanged)
	}

	all := humanize.Count(p.refused, "row") + " in all cannot be paired"
	switch {
	case id == "":
		return fmt.Errorf("%s: the id is null or empty (%s): mend the data, or give --on-missing keep or drop",
			place, all)
	case m.Alike != 0:
		return fmt.Errorf("%s: the run has the id %q only in another spelling, as 7 is of 7.0 or 007 (%s): "+
			"give the column the same type on both sides", place, id, all)
	}
	return fmt.Errorf("%s: the run never saw the id %q (%s): "+
		"check --from and --id-column, or give --on-missing keep or drop", place, id, all)
}
