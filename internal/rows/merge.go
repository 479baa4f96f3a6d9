package rows

import "slices"

// A Merger lets the rows of a batch take the verdicts on further URLs of theirs, which were decided as another batch.
type Merger struct {
	batch, more *Rows
	firstOfMore int32 // in the batch's rulings
	// lowered gives the ruling that a pair of rulings has come to.
	lowered map[[2]int32]int32
}

// NewMerger takes two decided batches, which both have numbers or neither has. The caller ends with Finish.
func NewMerger(batch, more *Rows) Merger {
	m := Merger{batch: batch, more: more, firstOfMore: int32(len(batch.Rulings)), lowered: map[[2]int32]int32{}}
	batch.Rulings = append(batch.Rulings, more.Rulings...)
	batch.Grounds = append(batch.Grounds, more.Grounds...)
	batch.Matched = append(batch.Matched, more.Matched...)
	return m
}

// Merge judges a row by further URL i too, and reports whether that URL is the first to drop it.
// A row that stays kept has the worse of the two grades, and counts as checked only for what both were.
func (m Merger) Merge(row, i int) (adopted bool) {
	batch := m.batch
	own := batch.Index[row]
	other := m.firstOfMore + m.more.Index[i]
	switch {
	case !batch.Rulings[own].Keep:
		return false
	case !batch.Rulings[other].Keep:
		m.Adopt(row, i)
		return true
	}

	pair := [2]int32{own, other}
	index, known := m.lowered[pair]
	if !known {
		index = m.lower(own, other)
		m.lowered[pair] = index
	}
	batch.Index[row] = index
	return false
}

// lower returns the index of a ruling that is own, with no more evidence than other has.
func (m Merger) lower(own, other int32) int32 {
	batch := m.batch
	ruling, grounds := batch.Rulings[own], batch.Grounds[own]
	ruling.TakeWorse(&batch.Rulings[other])
	if worse := batch.Grounds[other]; worse.Grade < grounds.Grade {
		grounds.Grade = worse.Grade
		grounds.Basis = worse.Basis
	}
	grounds.Overruled = grounds.Overruled || batch.Grounds[other].Overruled
	if ruling == batch.Rulings[own] && grounds == batch.Grounds[own] {
		return own
	}

	batch.Rulings = append(batch.Rulings, ruling)
	batch.Grounds = append(batch.Grounds, grounds)
	return int32(len(batch.Rulings) - 1)
}

// TakeWorse leaves the ruling on a kept row no more evidence than that on another URL of the row has.
func (r *Ruling) TakeWorse(other *Ruling) {
	if slices.Index(gradeNames[:], other.Evidence) < slices.Index(gradeNames[:], r.Evidence) {
		r.Evidence = other.Evidence
	}
	r.Checked &= other.Checked
	r.Refusing |= other.Refusing
	r.Expired = r.Expired || other.Expired
}

// Adopt gives a row the origin, the verdict and the evidence of further URL i.
func (m Merger) Adopt(row, i int) {
	batch, more := m.batch, m.more
	batch.Index[row] = m.firstOfMore + more.Index[i]
	batch.Origins[row] = more.Origins[i]
	batch.CapturedAt[row] = more.CapturedAt[i]
	if batch.numbers != nil {
		batch.numbers.adopt(row, more.numbers, i)
	}

	delete(batch.Twins, row)
	if twin, ok := more.Twins[i]; ok {
		batch.Twins[row] = twin
	}
}

// Finish removes the rulings that no row has, so that the report does not list their values.
func (m Merger) Finish() {
	batch := m.batch
	var rulings []Ruling
	var grounds []Grounds
	places := make([]int32, len(batch.Rulings)) // in rulings, from 1
	for row, old := range batch.Index {
		if places[old] == 0 {
			rulings = append(rulings, batch.Rulings[old])
			grounds = append(grounds, batch.Grounds[old])
			places[old] = int32(len(rulings))
		}
		batch.Index[row] = places[old] - 1
	}
	batch.Rulings = rulings
	batch.Grounds = grounds
}
