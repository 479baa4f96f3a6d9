package crawl

import (
	"fmt"

	"github.com/robotsieve/robotsieve/internal/buffers"
)

const (
	// reach is how far a companion may come before its page, by the weight of the records between them.
	reach = 32 << 20
	// keyWeight is what each key adds to the size of a record, so that the queue holds only so many keys.
	keyWeight = 256
)

func (r *record) weight() int {
	return r.end - r.start + keyWeight*(3+len(r.ties.links)+len(r.ties.refersTo))
}

// A parcel is the records of a committed batch, with the memory of their packed bytes.
type parcel struct {
	records []record
	base    int64
	arena   buffers.Arena
	weight  int
	waits   bool // it has a companion, whose page may be yet to come
}

// A queue writes records to the outputs that select rows, in the file's order, once those after them are decided.
type queue struct {
	outputs []*output // as the plan's
	fates   fates
	parcels []*parcel
	weight  int
}

// add takes a mark for each row, which is true if it is kept.
func (q *queue) add(p *parcel, marks []bool) error {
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
		q.fates.notePage(&r.ties, outcome)
		row++
	}

	q.parcels = append(q.parcels, p)
	q.weight += p.weight
	return q.drain(reach)
}

// drain writes parcels, up to one that waits and has less than that weight after it.
func (q *queue) drain(after int) error {
	for len(q.parcels) > 0 {
		p := q.parcels[0]
		if p.waits && q.weight-p.weight < after {
			return nil
		}

		q.parcels[0] = nil
		q.parcels = q.parcels[1:]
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
		outcome := q.fates.follow(r)
		if outcome == unknown && r.role == continuation {
			return fmt.Errorf("offset %d after any decompression: the record continues one that is not near it in "+
				"this file: join the files of its segments with cat, or write only verdicts", base+int64(r.start))
		}
		q.route(r, outcome)
	}

	for i, out := range q.outputs {
		takes := r.role == fileInfo || r.outputs&(1<<i) != 0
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
func (q *queue) route(r *record, outcome fate) {
	q.fates.note(r.ties.id, outcome)
	for i, out := range q.outputs {
		if out.planned.Dropped == (outcome != kept) {
			r.outputs |= 1 << i
		}
	}
}
