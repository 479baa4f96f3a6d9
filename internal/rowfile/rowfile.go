// Package rowfile writes the rows that a search of several inputs finds, in the order of the inputs.
package rowfile

import (
	"context"
	"fmt"
	"io"
	"strings"
	"unicode/utf8"

	"github.com/robotsieve/robotsieve/audit"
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

// A Searcher finds rows in one input.
type Searcher interface {
	// Search runs beside that of other inputs.
	Search(context.Context) error
	// AddToTotal follows it, in the order of the inputs.
	AddToTotal()
}

// SearchInOrder searches several inputs at once, and writes their rows as if it had taken one after another.
func SearchInOrder(
	ctx context.Context, inputs []audit.Input, workers int, writers []table.Writer,
	start func(n int, rows *Queue) Searcher,
) error {
	const largeWeight = 8 // where a small input has 1
	next := 0
	turn := make(chan struct{})
	close(turn)
	return ordered.Run(ctx, ordered.NewBudget(resolve.Workers(workers)+1, largeWeight), func() (ordered.Task, error) {
		if next == len(inputs) {
			return ordered.Task{}, io.EOF
		}
		rows := &Queue{writers: writers, turn: turn}
		input := start(next, rows)
		done := make(chan struct{})
		turn = done
		weight := int64(largeWeight)
		if ordered.IsSmall(inputs[next].Size) {
			weight = 1
		}
		next++

		commit := func() error {
			defer close(done)
			input.AddToTotal()
			return rows.flush()
		}
		return ordered.Task{Weight: weight, Work: input.Search, Commit: commit, Release: rows.release}, nil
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
