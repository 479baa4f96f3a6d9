package rows

// A Merger lets the rows of a batch take the verdicts on further URLs of theirs, which were decided as another batch.
type Merger struct {
	batch, more *Rows
	firstOfMore int32 // in the batch's rulings
}

// NewMerger takes two decided batches, which both have numbers or neither has. The caller ends with Finish.
func NewMerger(batch, more *Rows) Merger {
	m := Merger{batch: batch, more: more, firstOfMore: int32(len(batch.Rulings))}
	batch.Rulings = append(batch.Rulings, more.Rulings...)
	batch.Grounds = append(batch.Grounds, more.Grounds...)
	batch.Matched = append(batch.Matched, more.Matched...)
	return m
}

// DropsFirst reports whether further URL i drops a row that is kept so far.
func (m Merger) DropsFirst(row, i int) bool {
	return m.batch.Rulings[m.batch.Index[row]].Keep && !m.more.Rulings[m.more.Index[i]].Keep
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
