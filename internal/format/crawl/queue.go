package crawl

import (
	"fmt"

	"github.com/robotsieve/robotsieve/internal/buffers"
)

const (
	// maxLookahead is how far a companion may come before its page, by the weight of the records between them.
	maxLookahead = 32 << 20
	// keyWeight is what each key adds to the size of a record, so that the queue holds only so many keys.
	keyWeight = 256
)

func (r *record) weight() int {
	return r.end - r.start + keyWeight*(3+len(r.refs.links)+len(r.refs.refersTo))
}

// A queuedBatch is the records of a committed batch, with the memory of their packed bytes.
type queuedBatch struct {
	records []record
	base    int64
	arena   buffers.Arena
	weight  int
	waits   bool // it has a companion, whose page may be yet to come
}

// A queue writes records to the outputs that select rows, in the file's order, once those after them are decided.
type queue struct {
	outputs   []*output // as the plan's
	decisions decisions
	batches   []*queuedBatch
	weight    int
}

// add takes a mark for each row, which is true if it is kept.
func (q *queue) add(p *queuedBatch, marks []bool) error {
	row := 0
	for i := range p.records {
		r := &p.records[i]
		p.weight += r.weight()
		p.waits = p.waits || r.follows()
		if !r.isRow {
			continue
		}
		outcome := dropped
		if marks[row] {
			outcome = kept
		}
		q.decisions.addPage(&r.refs, outcome)
		row++
	}

	q.batches = append(q.batches, p)
	q.weight += p.weight
	return q.drain(maxLookahead)
}

// drain writes batches, up to one that waits and has less than that weight after it.
func (q *queue) drain(after int) error {
	for len(q.batches) > 0 {
		p := q.batches[0]
		if p.waits && q.weight-p.weight < after {
			return nil
		}

		q.batches[0] = nil
		q.batches = q.batches[1:]
		q.weight -= p.weight
		for i := range p.records {
			if err := q.write(&p.records[i], p.base); err != nil {
				return err
			}
		}
		p.arena.Release()
	}
	return nil
}

func (q *queue) write(r *record, base int64) error {
	if r.follows() {
		outcome := q.decisions.ofPages(r)
		if outcome == unknown && r.recordType == continuation {
			return fmt.Errorf("offset %d after any decompression: the record continues one that is not near it in "+
				"this file: join the files of its segments with cat, or write only verdicts", base+int64(r.start))
		}
		q.route(r, outcome)
	}

	for i, out := range q.outputs {
		takes := r.recordType == fileInfo || r.outputs&(1<<i) != 0
		if !takes || out.planned.Added != nil {
			continue
		}
		if err := out.write(r.packed); err != nil {
			return err
		}
	}
	return nil
}

// route keeps a companion only if it belongs to some page, and to no dropped one.
func (q *queue) route(r *record, outcome decision) {
	q.decisions.add(r.refs.id, outcome)
	for i, out := range q.outputs {
		if out.planned.Dropped == (outcome != kept) {
			r.outputs |= 1 << i
		}
	}
}
