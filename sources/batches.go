package sources

// This file is the loop over a file's batches, which every reader of rows goes through.

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/robotsieve/robotsieve/internal/format/table"
	"github.com/robotsieve/robotsieve/internal/ordered"
)

// BatchTask is what is done with one batch.
type BatchTask struct {
	// Work runs once the batch is loaded, beside that of other batches. It returns the number of the batch's rows.
	Work func(context.Context) (rows int, err error)
	// Commit runs after Work, in the order of the batches. The batch is released afterwards.
	Commit func() error
}

// EachBatch does a task for each batch of a started reader, and returns the number of rows. It fails if the file
// states another number. newTask is called in the order of the batches.
// The budget bounds the batches that are under way. Without one, each is released before the next is read.
func EachBatch(
	ctx context.Context, reader table.Reader, budget *ordered.Budget, newTask func(table.Batch) BatchTask,
) (rows int64, err error) {
	loop := batchLoop{reader: reader}
	if budget == nil {
		err = loop.runSerially(ctx, newTask)
	} else {
		err = loop.runConcurrently(ctx, budget, newTask)
	}
	return loop.rows, err
}

// A batchLoop reads a file's batches, and makes sure that it saw all of the file.
type batchLoop struct {
	reader table.Reader
	rows   int64  // in the committed batches
	held   func() // releases the batch of the last step
}

// nextTask reads the next batch, or returns io.EOF.
func (l *batchLoop) nextTask(newTask func(table.Batch) BatchTask) (ordered.Task, error) {
	batch, err := l.reader.Next()
	if err != nil {
		return ordered.Task{}, err
	}

	task := newTask(batch)
	var rows int
	work := func(ctx context.Context) (err error) {
		if err := batch.Load(ctx); err != nil {
			return err
		}
		rows, err = task.Work(ctx)
		return err
	}
	commit := func() error {
		l.rows += int64(rows)
		return task.Commit()
	}
	return ordered.Task{Weight: batch.Weight(), Work: work, Commit: commit, Release: batch.Release}, nil
}

func (l *batchLoop) runConcurrently(
	ctx context.Context, budget *ordered.Budget, newTask func(table.Batch) BatchTask,
) error {
	err := ordered.Run(ctx, budget, func() (ordered.Task, error) { return l.nextTask(newTask) })
	if err != nil {
		return err
	}
	return l.checkRows()
}

func (l *batchLoop) runSerially(ctx context.Context, newTask func(table.Batch) BatchTask) error {
	defer l.release()
	for {
		more, err := l.step(ctx, newTask)
		if err != nil || !more {
			return err
		}
	}
}

// step releases the batch before, and does the task of the next, which it holds. At the end of the file more is false.
func (l *batchLoop) step(ctx context.Context, newTask func(table.Batch) BatchTask) (more bool, err error) {
	l.release()
	if err := ctx.Err(); err != nil {
		return false, err
	}
	task, err := l.nextTask(newTask)
	if err == io.EOF {
		return false, l.checkRows()
	}
	if err != nil {
		return false, err
	}

	l.held = task.Release
	if err := task.Work(ctx); err != nil {
		return false, err
	}
	return true, task.Commit()
}

// decodeNext is step for a caller that only reads. What decode found holds until the next step or release.
func (l *batchLoop) decodeNext(ctx context.Context, decode func(table.Batch) (rows int, err error)) (bool, error) {
	more, err := l.step(ctx, func(batch table.Batch) BatchTask {
		return BatchTask{
			Work:   func(context.Context) (int, error) { return decode(batch) },
			Commit: func() error { return nil },
		}
	})
	return more, notTheEnd(err)
}

func (l *batchLoop) release() {
	if l.held != nil {
		l.held()
		l.held = nil
	}
}

func (l *batchLoop) checkRows() error {
	stated := l.reader.Rows()
	if stated >= 0 && l.rows != stated {
		return fmt.Errorf("%d rows were read where the footer gives %d: fetch or write the file again", l.rows, stated)
	}
	return nil
}

// notTheEnd keeps callers from taking a failure for the end of the file.
func notTheEnd(err error) error {
	if errors.Is(err, io.EOF) {
		return fmt.Errorf("%s: %w", err.Error(), io.ErrUnexpectedEOF)
	}
	return err
}

// ignoreBadLine is the table.Plan.Reject of a reader that skips bad lines.
func ignoreBadLine([]byte) error { return nil }
