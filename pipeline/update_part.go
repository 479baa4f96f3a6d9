package pipeline

import (
	"context"
	"errors"

	"github.com/robotsieve/robotsieve/audit"
	"github.com/robotsieve/robotsieve/internal/diff"
	"github.com/robotsieve/robotsieve/internal/format/table"
	"github.com/robotsieve/robotsieve/internal/rowfile"
	"github.com/robotsieve/robotsieve/internal/rundir"
	"github.com/robotsieve/robotsieve/sources"
	"github.com/robotsieve/robotsieve/storage"
)

// A partWriter lists the changed rows of one input during one pass over it.
type partWriter struct {
	log     *changeLog
	in      *audit.Input
	tracker *diff.Tracker
	create  func() (storage.Writer, error)
	file    storage.Writer
	summer  *storage.Summer
	rows    table.Writer
	// fault stopped the comparison. It counts only if the input then proves to be the same as before.
	fault error
}

var errNoComparison = errors.New("there are no earlier verdicts to compare with")

// startPart fails with errNoComparison for an input that needs no part, or whose earlier verdicts are lost.
// In the latter case whyNotWhole names it.
func (c *changeLog) startPart(ctx context.Context, file *sources.File, in *audit.Input) (_ *partWriter, err error) {
	if !c.compares(in) {
		return nil, errNoComparison
	}
	w := &partWriter{log: c, in: in}
	w.create = func() (storage.Writer, error) {
		return c.out.Store.Create(ctx, c.out.Join(c.partPath(in)), c.out.TempDir())
	}
	w.summer = storage.NewSummer(w)
	w.rows = rowfile.NewStorer(w.summer)

	saved := rundir.Dir{Store: c.out.Store, Path: c.out.Join(c.savedDir)}
	before := diff.Side{Dir: saved, Settings: &c.base.Settings, Input: c.earlierForm(in), Sums: c.verdicts}
	w.tracker, err = diff.NewTracker(ctx, file, before, &c.job.Settings, w.rows)
	if errors.Is(err, rundir.ErrOutputChanged) {
		return nil, errNoComparison
	}
	if err != nil {
		return nil, err
	}
	return w, nil
}

// Write creates the part with its first bytes, since many inputs have none.
func (w *partWriter) Write(p []byte) (n int, err error) {
	if w.file == nil {
		w.file, err = w.create()
	}
	if err != nil {
		return 0, err
	}
	return w.file.Write(p)
}

func (w *partWriter) add(ctx context.Context, rows *diff.Decided) {
	if w.fault == nil {
		w.fault = w.tracker.Add(ctx, rows)
	}
}

func (w *partWriter) hasChanges() bool { return w.tracker.Changes() != diff.Change{} }

// commit stores the part, if it has rows, and then its record.
func (w *partWriter) commit(ctx context.Context, done *rundir.Checkpoint) error {
	read := *w.in
	read.Columns = done.Columns
	read.Contents = done.Contents
	read.Rows = done.Counts.Rows()

	var record rundir.PartRecord
	if w.log.earlierForm(&read) != nil {
		if err := w.commitRows(&read, &record); err != nil {
			return err
		}
	}
	return w.log.out.Write(ctx, w.log.recordPath(w.in), rundir.Marshal(&record))
}

func (w *partWriter) commitRows(read *audit.Input, record *rundir.PartRecord) error {
	if w.fault != nil {
		return w.fault
	}
	if err := w.tracker.CheckEnd(read); err != nil || !w.hasChanges() {
		return err
	}
	if err := w.rows.Close(); err != nil {
		return err
	}

	changes := w.tracker.Changes()
	*record = rundir.PartRecord{Sum: w.summer.Sum(), NowDropped: changes.NowDropped, NowKept: changes.NowKept}
	return w.file.Commit()
}

// close drops a part that was not committed.
func (w *partWriter) close() {
	w.tracker.Close()
	if w.file != nil {
		w.file.Abort()
	}
}
