package pq

import (
	"context"
	"errors"
	"io"

	"github.com/robotsieve/robotsieve/internal/format/table"
)

// An interruptedRead is an error with io.EOF among its causes, as when a server hangs
// up. It matches all of them but that one, which callers take for the last row.
type interruptedRead struct{ cause error }

func (e interruptedRead) Error() string { return "reading broke off: " + e.cause.Error() }
func (e interruptedRead) Is(target error) bool {
	return !errors.Is(target, io.EOF) && errors.Is(e.cause, target)
}
func (e interruptedRead) As(target any) bool { return errors.As(e.cause, target) }

func notEOF(err error) error {
	if errors.Is(err, io.EOF) {
		return interruptedRead{err}
	}
	return err
}

func readAt(ctx context.Context, source table.Source, p []byte, offset int64) error {
	return notEOF(source.Store.ReadAt(ctx, source.File, p, offset))
}
