// Package origincache decides batches of rows, with everything that exists only to make that fast. It has no rules:
// policy.Evaluator decides every row, and this package answers its questions from memory where it can.
//
// The first row of an origin gives it an entry of 64 bytes, which all workers share. An entry holds up to four
// captures from around that row's time, and the latest one if the policy needs it. Each is a time and the id of a file,
// which many captures have in common. A file holds its Match for the path "/", and a prefilter that tells most paths
// to have the same one. Only the other paths need the file's rules. What an entry does not know is asked of the index.
package origincache

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/robotsieve/robotsieve/internal/batch"
	"github.com/robotsieve/robotsieve/policy"
	"github.com/robotsieve/robotsieve/robotsindex"
)

// A Decider applies a policy to an index. It is safe for concurrent use.
type Decider struct {
	policy *policy.Policy
	needs  policy.Needs
	index  *robotsindex.Index
	rules  *ruleCache

	mu     sync.Mutex
	table  *table
	memory int64 // of a table
}

// New makes a Decider, whose calls fail once the index is closed.
func New(p *policy.Policy, index *robotsindex.Index) *Decider {
	return &Decider{policy: p, needs: p.Needs(), index: index, rules: newRuleCache(p), memory: usualMemory}
}

// SetMemory bounds the bytes in which the Decider remembers origins. It takes them only as it meets origins,
// and the bound changes no verdict. Call it before the first batch.
func (d *Decider) SetMemory(bytes int64) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.memory = bytes
}

// MemoryUsed is the bytes that the origins take now.
func (d *Decider) MemoryUsed() int64 {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.table == nil {
		return 0
	}
	return d.table.memoryUsed()
}

// currentTable makes a table when the first batch needs one, and another whenever that is full.
func (d *Decider) currentTable() *table {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.table != nil && !d.table.full.Load() {
		return d.table
	}

	hasSiteFiles := d.index.MayHave(robotsindex.TDMRep) || d.index.MayHave(robotsindex.AITxt)
	d.table = newTable(d.memory, hasSiteFiles)
	return d.table
}

// DecideRows fills in the verdicts. Without Timings every time is the row's own, and a policy that needs no times
// needs no Times either.
func (d *Decider) DecideRows(ctx context.Context, rows *batch.Rows) error {
	if err := d.completeTimes(rows); err != nil {
		return err
	}

	w := d.newWorker(len(rows.URLs) + len(rows.MoreURLs))
	defer w.release()
	if err := w.decide(ctx, rows); err != nil {
		return err
	}
	if err := w.decideFurtherURLs(ctx, rows); err != nil {
		return err
	}

	rows.Rulings = rows.Rulings[:0]
	for i := range w.decisions.list {
		rows.Rulings = append(rows.Rulings, d.policy.Ruling(&w.decisions.list[i]))
	}
	rows.Matched = w.evaluator.TakeMatched()
	return nil
}

func (d *Decider) completeTimes(rows *batch.Rows) error {
	n := len(rows.URLs)
	if n > 0 && len(rows.Times) == 0 {
		if d.policy.NeedsTime() {
			return errors.New("the rows have no Times, and the policy needs them")
		}
		rows.Times = make([]int64, n)
		rows.Timings = slices.Repeat([]batch.Timing{batch.NoTime}, n)
	}
	if len(rows.Timings) == 0 {
		rows.Timings = slices.Repeat([]batch.Timing{batch.OwnTime}, len(rows.Times))
	}

	if len(rows.Times) != n || len(rows.Timings) != n {
		return fmt.Errorf("there are %d URLs, %d Times and %d Timings: give one of each for every row",
			n, len(rows.Times), len(rows.Timings))
	}
	return nil
}
