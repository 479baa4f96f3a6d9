package apply

import (
	"context"
	"errors"
	"fmt"
	"math/bits"
	"strings"

	"github.com/robotsieve/robotsieve/internal/format"
	"github.com/robotsieve/robotsieve/internal/format/table"
	"github.com/robotsieve/robotsieve/sources"
)

// A bitmap has a mark for each row of a file.
type bitmap struct {
	words []uint64
	size  int64
}

func newBitmap(size int64) bitmap { return bitmap{make([]uint64, (size+63)/64), size} }

func (b *bitmap) set(row int64) { b.words[row/64] |= 1 << (row % 64) }

func (b *bitmap) has(row int64) bool { return row < b.size && b.words[row/64]>>(row%64)&1 != 0 }

// add appends a row.
func (b *bitmap) add(mark bool) {
	if b.size%64 == 0 {
		b.words = append(b.words, 0)
	}
	if mark {
		b.set(b.size)
	}
	b.size++
}

// marks returns n marks from first on. Those past the end are false.
func (b *bitmap) marks(first int64, n int) []bool {
	marks := make([]bool, n)
	for row := first; row < min(first+int64(n), b.size); row++ {
		marks[row-first] = b.has(row)
	}
	return marks
}

func (b *bitmap) count() (n int64) {
	for _, word := range b.words {
		n += int64(bits.OnesCount64(word))
	}
	return n
}

// A placedBatch is a decoded batch that knows where in its file it starts.
type placedBatch struct {
	table.Batch
	columns []table.Column
	first   int64
	rows    int
}

// open reads a file as a table that needs no URLs.
func (a *applier) open(ctx context.Context, file *sources.File) (table.Reader, error) {
	kind := format.Detect(file.Rel)
	if a.job.CSVEscape != "" {
		kind.Escape = a.job.CSVEscape[0]
	}
	isID := func(name string) bool { return name != "" && strings.EqualFold(name, a.job.IDColumn) }
	return kind.Open(ctx, a.job.Store, file.Info, isID)
}

// scan visits all batches of a file, several at once, commits them in order, and counts the rows.
func (a *applier) scan(
	ctx context.Context, file *sources.File, reader table.Reader, plan table.Plan, visit func(*placedBatch) error,
) (int64, error) {
	if err := reader.Start(plan); err != nil {
		return 0, err
	}

	// Only decoding tells how many rows a batch has, so each batch passes on where the next one starts.
	next := make(chan int64, 1)
	next <- 0
	rows, err := sources.EachBatch(ctx, reader, a.budget, func(batch table.Batch) sources.BatchTask {
		start := next
		end := make(chan int64, 1)
		next = end

		work := func(ctx context.Context) (int, error) {
			b := &placedBatch{Batch: batch, columns: make([]table.Column, len(plan.Columns))}
			if err := b.decode(ctx, start); err != nil {
				return 0, err
			}
			end <- b.first + int64(b.rows)
			return b.rows, visit(b)
		}
		return sources.BatchTask{Work: work, Commit: batch.Commit}
	})
	if err != nil {
		return 0, withoutSkipBad(err)
	}
	return rows, a.job.Store.CheckUnchanged(ctx, file.Info)
}

// withoutSkipBad takes back a reader's offer to set a bad row aside, which a Job cannot do.
func withoutSkipBad(err error) error {
	if bad, ok := errors.AsType[*table.BadLine](err); ok {
		return fmt.Errorf("line %d (offset %d): %w: mend the line", bad.Line, bad.Offset, bad.Err)
	}
	if skippable, ok := errors.AsType[*table.SkippableError](err); ok {
		return fmt.Errorf("%w: mend the file", skippable.Err)
	}
	return err
}

func (b *placedBatch) decode(ctx context.Context, start <-chan int64) (err error) {
	b.rows, err = b.Decode(b.columns)
	if err != nil {
		return err
	}
	select {
	case b.first = <-start:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
