package estimate

// This file counts every row under every policy, in one pass.

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/robotsieve/robotsieve/internal/batch"
	"github.com/robotsieve/robotsieve/internal/errs"
	"github.com/robotsieve/robotsieve/internal/format/table"
	"github.com/robotsieve/robotsieve/internal/meter"
	"github.com/robotsieve/robotsieve/internal/ordered"
	"github.com/robotsieve/robotsieve/internal/origincache"
	"github.com/robotsieve/robotsieve/policy"
	"github.com/robotsieve/robotsieve/sources"
)

const (
	// workerMemory is for the batches that each worker has under way.
	workerMemory = 32 << 20
	maxGroups    = 10000
)

func checkGroups(column string, groups int) error {
	if groups <= maxGroups {
		return nil
	}
	return fmt.Errorf("--group-by %s: the column has over %d values: choose one with fewer", column, maxGroups)
}

// decideUnderEach calls decided while the rows hold the verdicts of each decider in turn.
func decideUnderEach(
	ctx context.Context, deciders []*origincache.Decider, rows *batch.Rows, decided func(decider int),
) error {
	// Deciding puts the URL that dropped a row in the place of its first.
	given := slices.Clone(rows.URLs)
	for i, decider := range deciders {
		if err := decider.DecideRows(ctx, rows); err != nil {
			return err
		}
		decided(i)
		copy(rows.URLs, given)
	}
	return nil
}

// A tally counts some rows under one policy.
type tally struct {
	rows, dropped, noEvidence             int64
	rowsWithTokens, tokens, droppedTokens int64
}

func (t *tally) count(rows *batch.Rows, row int) {
	ruling := &rows.Rulings[rows.Index[row]]
	tokens := tokensOf(rows, row)
	t.rows++
	if tokens != batch.Uncounted {
		t.rowsWithTokens++
	}
	tokens = max(tokens, 0)
	t.tokens += tokens
	if !ruling.Keep {
		t.dropped++
		t.droppedTokens += tokens
	}
	if ruling.Evidence == policy.NoEvidence {
		t.noEvidence++
	}
}

func (t *tally) add(other *tally) {
	t.rows += other.rows
	t.dropped += other.dropped
	t.noEvidence += other.noEvidence
	t.rowsWithTokens += other.rowsWithTokens
	t.tokens += other.tokens
	t.droppedTokens += other.droppedTokens
}

func (t *tally) shares() Shares {
	return Shares{
		RowsSampled: t.rows,
		Rows:        exactShare(t.dropped, t.rows),
		Tokens:      exactShare(t.droppedTokens, t.tokens),
		NoEvidence:  exactShare(t.noEvidence, t.rows),
	}
}

// totals has a tally for each policy, of all rows and of each column's groups.
type totals struct {
	all    []tally
	groups map[string]map[string][]tally
}

func newTotals(policies int) *totals {
	return &totals{all: make([]tally, policies), groups: map[string]map[string][]tally{}}
}

// group returns the tallies of a group, which it adds if it is new.
func (t *totals) group(column, value string) []tally {
	if tallies, known := t.groups[column][value]; known {
		return tallies
	}
	if t.groups[column] == nil {
		t.groups[column] = map[string][]tally{}
	}
	tallies := make([]tally, len(t.all))
	t.groups[column][strings.Clone(value)] = tallies
	return tallies
}

func (t *totals) add(other *totals) error {
	for i := range t.all {
		t.all[i].add(&other.all[i])
	}
	for column, groups := range other.groups {
		for value, tallies := range groups {
			group := t.group(column, value)
			for i := range group {
				group[i].add(&tallies[i])
			}
		}
		if err := checkGroups(column, len(t.groups[column])); err != nil {
			return err
		}
	}
	return nil
}

func (t *totals) outcomes() []*Outcome {
	outcomes := make([]*Outcome, len(t.all))
	for i := range outcomes {
		outcomes[i] = &Outcome{Shares: t.all[i].shares()}
		for column, groups := range t.groups {
			for value, tallies := range groups {
				outcomes[i].addGroup(column, value, tallies[i].shares())
			}
		}
	}
	return outcomes
}

func countBatch(ctx context.Context, deciders []*origincache.Decider, rows *batch.Rows) (*totals, error) {
	t := newTotals(len(deciders))
	var groupsOfRows [][][]tally // by column, row and policy
	for column := range rows.Groups {
		ofRows := make([][]tally, len(rows.URLs))
		for row := range ofRows {
			ofRows[row] = t.group(column, groupOf(rows, column, row))
		}
		groupsOfRows = append(groupsOfRows, ofRows)
	}

	err := decideUnderEach(ctx, deciders, rows, func(i int) {
		for row := range rows.URLs {
			t.all[i].count(rows, row)
			for _, ofRows := range groupsOfRows {
				ofRows[row][i].count(rows, row)
			}
		}
	})
	return t, err
}

// A census is a pass over all rows.
type census struct {
	corpus   *corpus
	deciders []*origincache.Decider
	budget   *ordered.Budget
	idle     chan *sources.Pages // one for each worker
	meter    *meter.Meter

	mu     sync.Mutex
	totals *totals
}

func countAll(
	ctx context.Context, c *corpus, deciders []*origincache.Decider, workers int, m *meter.Meter,
) (*totals, error) {
	pass := &census{
		corpus:   c,
		deciders: deciders,
		budget:   ordered.NewBudget(workers+2, workerMemory),
		idle:     make(chan *sources.Pages, workers),
		meter:    m,
		totals:   newTotals(len(deciders)),
	}
	for range workers {
		pass.idle <- &sources.Pages{}
	}
	m.Start(len(c.files), c.bytes())

	err := ordered.Each(ctx, len(c.files), 2*workers+2, func(ctx context.Context, i int) error {
		if err := pass.countFile(ctx, &c.files[i]); err != nil {
			return errs.InFile(c.files[i].Name, err)
		}
		m.Add(0, 0, 1)
		return nil
	})
	return pass.totals, err
}

func (c *census) countFile(ctx context.Context, file *sources.File) error {
	reader, err := sources.Open(ctx, file, c.corpus.request)
	if err != nil {
		return err
	}
	defer reader.Close()
	if err := reader.StartReading(); err != nil {
		return err
	}

	_, err = sources.EachBatch(ctx, reader.Reader, c.budget, func(stored table.Batch) sources.BatchTask {
		work := func(ctx context.Context) (int, error) { return c.count(ctx, reader, stored) }
		return sources.BatchTask{Work: work, Commit: stored.Commit}
	})
	if err != nil {
		return err
	}
	return reader.Finish()
}

func (c *census) count(ctx context.Context, reader *sources.Corpus, stored table.Batch) (rows int, err error) {
	pages := <-c.idle
	defer func() { c.idle <- pages }()
	if err := reader.Decode(stored, pages); err != nil {
		return 0, err
	}
	counted, err := countBatch(ctx, c.deciders, &pages.Rows)
	if err != nil {
		return 0, err
	}
	c.meter.Add(stored.Span(), int64(len(pages.Times)), 0)

	c.mu.Lock()
	defer c.mu.Unlock()
	return len(pages.Times), c.totals.add(counted)
}
