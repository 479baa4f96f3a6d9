package pipeline

import (
	"context"
	"io"

	"github.com/robotsieve/robotsieve/internal/format"
	"github.com/robotsieve/robotsieve/internal/format/table"
	"github.com/robotsieve/robotsieve/internal/ordered"
)

// checkRowFormat refuses a name whose ending gives no format. A message calls the rows what.
func checkRowFormat(name, what string) error {
	if _, ok := format.WriterFor(name); !ok {
		return usagef("%s names no format for %s: end it in %s", name, what, format.WriterEndings())
	}
	return nil
}

// maxWaitingBytes bounds the rows that an input holds before it waits for its turn to write them.
const maxWaitingBytes = 1 << 20

// A rowQueue holds the rows found in one input until those of the inputs before it are written.
type rowQueue struct {
	writers      []table.Writer
	turn         <-chan struct{} // closed once the inputs before this one are written
	waiting      []waitingRow
	waitingBytes int
}

type waitingRow struct {
	cells  []string
	weight int
}

// add takes a row as table.Writer does.
func (q *rowQueue) add(ctx context.Context, cells []string, weight int) error {
	q.waiting = append(q.waiting, waitingRow{cells, weight})
	q.waitingBytes += weight
	if q.waitingBytes < maxWaitingBytes {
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
func (q *rowQueue) flush() error {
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

// A rowSearch finds rows in one input.
type rowSearch interface {
	// Search runs beside that of other inputs.
	Search(context.Context) error
	// AddToTotal follows it, in the order of the inputs.
	AddToTotal()
}

// searchInOrder searches several inputs at once, and writes their rows as if it had taken one after another.
func searchInOrder(
	ctx context.Context, inputs, workers int, writers []table.Writer, start func(n int, rows *rowQueue) rowSearch,
) error {
	next := 0
	turn := make(chan struct{})
	close(turn)
	return ordered.Run(ctx, ordered.NewBudget(workersOr(workers)+1, 1), func() (ordered.Task, error) {
		if next == inputs {
			return ordered.Task{}, io.EOF
		}
		rows := &rowQueue{writers: writers, turn: turn}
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
