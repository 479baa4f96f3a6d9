package sources

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"runtime"
	"strings"
	"sync/atomic"

	"github.com/robotsieve/robotsieve/internal/buffers"
	"github.com/robotsieve/robotsieve/internal/format"
	"github.com/robotsieve/robotsieve/internal/format/table"
	"github.com/robotsieve/robotsieve/internal/humanize"
	"github.com/robotsieve/robotsieve/internal/ordered"
	"github.com/robotsieve/robotsieve/internal/timeparse"
	"github.com/robotsieve/robotsieve/robotsindex"
)

var snapshotTables = captureKind{
	named: "a snapshot table (" + format.TableEndings() + ")",
	takes: func(file *File) bool {
		if siteFileOf(file.Rel) != "" {
			return false // a tdmrep.json is named like a table
		}
		return file.kind.Known() && !file.kind.Is(format.URLList) && !file.kind.Is(format.Tar) && !file.kind.IsCrawl()
	},
	read: (*captureReader).readTable,
}

// A snapshotTable reads captures from a table.
type snapshotTable struct {
	options *captureReader
	file    *File
	reader  table.Reader
	intake  *robotsindex.Writer

	byHost                 bool // the first column holds a host, not a URL
	time, status, location int  // places among the columns, or absent
	plan                   table.Plan
	bodyIsNoText           bool
	bodyByDate             map[uint64]uint64 // of each datedFile
	current                *snapshotBatch
	skipped                *robotsindex.Chunk // counts the lines that are no rows
	batches                batchLoop
}

const (
	addressColumn = 0
	bodyColumn    = 1
)

type snapshotBatch struct {
	table.Batch
	columns    []table.Column
	rows, next int
	users      atomic.Int32
	free       func() // releases the batch, after its last user
}

func (b *snapshotBatch) release() {
	if b != nil && b.users.Add(-1) == 0 {
		b.free()
	}
}

func (r *captureReader) readTable(ctx context.Context, file *File, in *robotsindex.Writer) error {
	reader, err := file.EscapedBy(r.CSVEscape).open(ctx, "url", "domain")
	if err != nil {
		return err
	}
	defer reader.Close()
	if reader.Rows() == 0 && len(reader.Columns()) == 0 {
		return nil
	}
	if isPageTable(reader) {
		return r.readPageTable(ctx, reader, in)
	}

	t := &snapshotTable{
		options:    r,
		file:       file,
		reader:     reader,
		batches:    batchLoop{reader: reader},
		intake:     in,
		skipped:    in.NewChunk(),
		bodyByDate: map[uint64]uint64{},
	}
	if err := t.start(); err != nil {
		return err
	}
	defer func() { t.current.release() }()

	budget := ordered.NewBudget(min(runtime.GOMAXPROCS(0), 8)+2, 1)
	if err := ordered.Run(ctx, budget, func() (ordered.Task, error) { return t.nextTask(ctx) }); err != nil {
		return err
	}
	if err := t.batches.checkRows(); err != nil {
		return err
	}
	return in.Commit(t.skipped)
}

// nextTask hands out a few megabytes of bodies, of which one batch may hold any amount by way of a dictionary.
func (t *snapshotTable) nextTask(ctx context.Context) (ordered.Task, error) {
	for t.current == nil || t.current.next == t.current.rows {
		if err := t.nextBatch(ctx); err != nil {
			return ordered.Task{}, err
		}
	}

	b := t.current
	from := b.next
	for size := 0; size < 4<<20 && b.next < b.rows; b.next++ {
		size += len(b.columns[bodyColumn].String(b.next)) + 100
	}
	to := b.next

	chunk := t.intake.NewChunk()
	b.users.Add(1)
	var dated []datedFile
	work := func(context.Context) (err error) {
		dated, err = t.addRows(b, from, to, chunk)
		return err
	}
	commit := func() error {
		if err := t.checkDates(b.Batch, b.columns[addressColumn].Text, dated); err != nil {
			return err
		}
		return t.intake.Commit(chunk)
	}
	return ordered.Task{Weight: 1, Work: work, Commit: commit, Release: b.release}, nil
}

// A snapshotRow is the row that is being added. Its record's Body gives the body.
type snapshotRow struct {
	record robotsindex.Record
	body   string
	whole  bool
}

func (t *snapshotTable) addRows(b *snapshotBatch, from, to int, chunk *robotsindex.Chunk) ([]datedFile, error) {
	var dated []datedFile
	var r snapshotRow
	r.record.Body = func() ([]byte, bool) { return buffers.Bytes(r.body), r.whole }

	for row := from; row < to; row++ {
		err := t.add(b, row, &r, chunk)
		switch {
		case err == nil:
			isFile := r.whole && r.record.Status/100 == 2
			if isFile && t.lacksTimeOfDay(b, row, r.record.Time) {
				dated = append(dated, t.newDatedFile(row, &r.record, r.body))
			}
		case errors.Is(err, timeparse.ErrAmbiguous):
			return nil, fmt.Errorf("%s %d: %w", PlaceName(t.file.Rel), b.Place(row), err)
		case t.options.SkipBad:
			chunk.Skip()
		default:
			return nil, fmt.Errorf("%s %d: %w: mend it, or give --skip-bad to go on without it",
				PlaceName(t.file.Rel), b.Place(row), err)
		}
	}
	return dated, nil
}

// isWhole reports whether a row's body is the file. Nothing in a table shows that a 206 holds every byte.
func (t *snapshotTable) isWhole(b *snapshotBatch, row int, r *snapshotRow) bool {
	if b.columns[bodyColumn].IsNull(row) || r.record.Status == http.StatusPartialContent {
		return false
	}
	if strings.TrimSpace(r.body) != "" {
		return true
	}
	return !t.isLeftBlank(b, row)
}

// isLeftBlank tells a row whose answer was never filled in from that of an empty robots.txt.
func (t *snapshotTable) isLeftBlank(b *snapshotBatch, row int) bool {
	if t.status == absent {
		return !t.file.kind.HasNulls()
	}
	status := &b.columns[t.status]
	if t.isKeyed() && status.IsNull(row) {
		return false // the line has no such key
	}
	return strings.TrimSpace(status.String(row)) == ""
}

// nextBatch makes the next batch the current one, or returns io.EOF.
func (t *snapshotTable) nextBatch(ctx context.Context) error {
	t.current.release()
	t.current = nil
	b := &snapshotBatch{columns: make([]table.Column, len(t.plan.Columns))}
	task, err := t.batches.nextTask(func(batch table.Batch) BatchTask {
		b.Batch = batch
		return BatchTask{Work: func(context.Context) (int, error) { return t.decode(b) }, Commit: batch.Commit}
	})
	if err != nil {
		return err
	}

	b.free = task.Release
	b.users.Add(1)
	t.current = b
	if err := task.Work(ctx); err != nil {
		return notTheEnd(err)
	}
	t.options.OnRead(b.Span(), 0)
	return notTheEnd(task.Commit())
}

func (t *snapshotTable) decode(b *snapshotBatch) (rows int, err error) {
	b.rows, err = b.Decode(b.columns)
	if err != nil {
		return 0, err
	}
	for _, i := range []int{addressColumn, t.location} {
		if i != absent {
			b.columns[i].MakeText()
		}
	}
	return b.rows, nil
}

func (t *snapshotTable) add(b *snapshotBatch, row int, r *snapshotRow, chunk *robotsindex.Chunk) error {
	record := &r.record
	badValue := func(column int, err error) error {
		return fmt.Errorf("%s is %q: %w", t.plan.Columns[column], humanize.Cut(b.columns[column].String(row), 200), err)
	}
	record.URL = b.columns[addressColumn].Text[row]
	record.Place = b.Place(row)

	var err error
	record.Time, err = t.timeOf(b, row)
	if err != nil {
		return badValue(t.time, err)
	}
	if timeparse.IsFuture(record.Time) {
		return badValue(t.time, timeparse.ErrFuture)
	}
	record.Status, err = t.statusOf(b, row)
	if err != nil {
		return badValue(t.status, err)
	}
	r.body, err = t.bodyOf(b, row)
	if err != nil && record.Status/100 == 2 {
		return badValue(bodyColumn, err)
	}
	r.whole = t.isWhole(b, row, r)
	if t.location != absent {
		record.Location = b.columns[t.location].Text[row]
	}

	if t.byHost {
		err = addForHost(chunk, *record)
	} else {
		err = chunk.Add(record)
	}
	if err != nil {
		return badValue(addressColumn, err)
	}
	return nil
}

func (t *snapshotTable) timeOf(b *snapshotBatch, row int) (int64, error) {
	if t.time == absent {
		return t.options.fetchedAt, nil
	}
	seconds, err := readTime(t.options.parser, &b.columns[t.time], row)
	if errors.Is(err, errNoTime) && t.options.FetchedAt != "" {
		return t.options.fetchedAt, nil
	}
	return seconds, err
}

// statusOf takes a row without a status for a 200.
func (t *snapshotTable) statusOf(b *snapshotBatch, row int) (int, error) {
	if t.status == absent {
		return http.StatusOK, nil
	}
	column := &b.columns[t.status]
	if status, ok := wholeNumber(column, row); ok {
		return int(min(max(status, 0), 1000)), nil
	}
	if strings.TrimSpace(column.String(row)) != "" {
		return 0, errors.New("not an HTTP status")
	}
	return http.StatusOK, nil
}
