// Package rowfile writes the rows that a search of several inputs finds, in the order of the inputs.
package rowfile

import (
	"context"
	"fmt"
	"io"
	"strings"
	"unicode/utf8"

	"github.com/robotsieve/robotsieve/internal/errs"
	"github.com/robotsieve/robotsieve/internal/format"
	"github.com/robotsieve/robotsieve/internal/format/table"
	"github.com/robotsieve/robotsieve/internal/ordered"
	"github.com/robotsieve/robotsieve/internal/resolve"
)

// CheckFormat refuses a name whose ending gives no format. A message calls the rows what.
func CheckFormat(name, what string) error {
	if _, ok := format.WriterFor(name); !ok {
		return errs.Usagef("%s names no format for %s: end it in %s", name, what, format.WriterEndings())
	}
	return nil
}

// MaxWaitingBytes bounds the rows that an input holds before it waits for its turn to write them.
const MaxWaitingBytes = 1 << 20

// A Queue holds the rows found in one input until those of the inputs before it are written.
type Queue struct {
	writers      []table.Writer
	turn         <-chan struct{} // closed once the inputs before this one are written
	waiting      []waitingRow
	waitingBytes int
}

type waitingRow struct {
	cells  []string
	weight int
}

// Add takes a row as table.Writer does.
func (q *Queue) Add(ctx context.Context, cells []string, weight int) error {
	q.waiting = append(q.waiting, waitingRow{cells, weight})
	q.waitingBytes += weight
	if q.waitingBytes < MaxWaitingBytes {
		return nil
	}
	select {
	case <-q.turn:
		return q.flush()
	case <-ctx.Done():
		return ctx.Err()
	}
}

// flush may be called only once it is this input's turn.
func (q *Queue) flush() error {
	for _, row := range q.waiting {
		for _, w := range q.writers {
			if err := w.Write(row.cells, row.weight); err != nil {
				return err
			}
		}
	}
	q.waiting = q.waiting[:0]
	q.waitingBytes = 0
	return nil
}

// A Searcher finds rows in one input.
type Searcher interface {
	// Search runs beside that of other inputs.
	Search(context.Context) error
	// AddToTotal follows it, in the order of the inputs.
	AddToTotal()
}

// SearchInOrder searches several inputs at once, and writes their rows as if it had taken one after another.
func SearchInOrder(
	ctx context.Context, inputs, workers int, writers []table.Writer, start func(n int, rows *Queue) Searcher,
) error {
	next := 0
	turn := make(chan struct{})
	close(turn)
	return ordered.Run(ctx, ordered.NewBudget(resolve.Workers(workers)+1, 1), func() (ordered.Task, error) {
		if next == inputs {
			return ordered.Task{}, io.EOF
		}
		rows := &Queue{writers: writers, turn: turn}
		input := start(next, rows)
		done := make(chan struct{})
		turn = done
		next++

		commit := func() error {
			defer close(done)
			input.AddToTotal()
			return rows.flush()
		}
		return ordered.Task{Weight: 1, Work: input.Search, Commit: commit}, nil
	})
}

// SpellURL copies a URL, percent-encoding the bytes that are not UTF-8.
func SpellURL(url string) string {
	if utf8.ValidString(url) {
		return strings.Clone(url)
	}
	var text []byte
	for url != "" {
		r, size := utf8.DecodeRuneInString(url)
		if r == utf8.RuneError && size == 1 {
			text = fmt.Appendf(text, "%%%02X", url[0])
		} else {
			text = append(text, url[:size]...)
		}
		url = url[size:]
	}
	return string(text)
}
