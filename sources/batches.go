package sources

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/robotsieve/robotsieve/internal/format/table"
)

// A batchLoop reads a file's batches one at a time, and makes sure that it saw all of the file.
type batchLoop struct {
	reader table.Reader
	batch  table.Batch
	rows   int64
}

func passOver([]byte) error { return nil }

// next releases the batch before, and returns the rows that decode found in the next.
// Its error is or wraps io.EOF only at the true end of the file.
func (l *batchLoop) next(ctx context.Context, decode func(table.Batch) (rows int, err error)) (int, error) {
	l.release()
	if err := ctx.Err(); err != nil {
		return 0, err
	}
	batch, err := l.reader.Next()
	if err == io.EOF {
		return 0, l.end()
	}
	if err != nil {
		return 0, notTheEnd(err)
	}
	l.batch = batch
	if err := batch.Load(ctx); err != nil {
		return 0, notTheEnd(err)
	}
	rows, err := decode(batch)
	if err != nil {
		return 0, notTheEnd(err)
	}
	l.rows += int64(rows)
	return rows, nil
}

func (l *batchLoop) end() error {
	stated := l.reader.Rows()
	if stated >= 0 && l.rows != stated {
		return fmt.Errorf("%d rows were read where the footer gives %d: fetch or write the file again", l.rows, stated)
	}
	return io.EOF
}

func (l *batchLoop) release() {
	if l.batch != nil {
		l.batch.Release()
		l.batch = nil
	}
}

// notTheEnd keeps callers from taking a failure for the end of the file.
func notTheEnd(err error) error {
	if errors.Is(err, io.EOF) {
		return fmt.Errorf("%s: %w", err.Error(), io.ErrUnexpectedEOF)
	}
	return err
}
