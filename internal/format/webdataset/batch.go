package webdataset

import (
	"context"
	"fmt"

	"github.com/robotsieve/robotsieve/internal/format/jsonl"
	"github.com/robotsieve/robotsieve/internal/format/table"
)

type batch struct {
	reader      *reader
	storedBytes int64
	samples     []*sample
	rows        []*sample // those without a fault
	values      jsonl.Values
	parts       []part // for each output
}

// A part is what an output takes of a batch's rows.
type part struct {
	rows map[*sample]bool
	// replaced has the stored bytes of the members that change.
	replaced map[*member][]byte
}

func (b *batch) Weight() (weight int64) {
	for _, s := range b.samples {
		for _, m := range s.members {
			weight += int64(cap(m.stored))
		}
	}
	return 2 * weight
}

func (b *batch) Span() int64 { return b.storedBytes }

func (b *batch) Load(context.Context) error { return nil }

func (b *batch) Place(row int) int64 { return b.rows[row].number }

func (b *batch) Decode(columns []table.Column) (int, error) {
	b.values = *b.reader.NewValues(columns)
	for _, s := range b.samples {
		if s.key == "" {
			continue
		}
		if b.reader.opaque {
			s.fault = nil
		} else if s.fault == nil {
			s.fault = b.addValues(s)
		}
		if s.fault == nil {
			b.rows = append(b.rows, s)
			continue
		}
		if b.reader.reject == nil {
			fault := s.describeFault()
			return 0, &table.SkippableError{Err: fault, Remedy: "mend the sample"}
		}
	}
	return len(b.rows), nil
}

func (b *batch) addValues(s *sample) error {
	if err := b.values.Add(s.object); err != nil {
		return fmt.Errorf("%s holds no single JSON object (%w)", quoteName(s.json.header.Name), err)
	}
	return nil
}

func (b *batch) Select(output int, marks []bool, want bool) error {
	rows := map[*sample]bool{}
	for row, s := range b.rows {
		rows[s] = marks[row] == want
	}
	b.parts[output] = part{rows: rows}
	return nil
}

func (b *batch) Extend(output int, added []table.Column) error {
	p := part{
		rows:     map[*sample]bool{},
		replaced: map[*member][]byte{},
	}
	pairs := jsonl.Pairs(b.reader.outputs[output].added, added)
	for row, s := range b.rows {
		stored, err := withContent(s.json, addPairs(s.json.content, pairs, added, row))
		if err != nil {
			return fmt.Errorf("%s: %w", s.json, err)
		}
		p.rows[s] = true
		p.replaced[s.json] = stored
	}
	b.parts[output] = p
	return nil
}

func (b *batch) Commit() error {
	for i, out := range b.reader.outputs {
		for _, s := range b.samples {
			if err := out.write(s, b.parts[i]); err != nil {
				return err
			}
		}
	}
	for _, s := range b.samples {
		if err := b.rejectIfBad(s); err != nil {
			return err
		}
	}
	b.values.Commit()
	return nil
}

func (b *batch) rejectIfBad(s *sample) error {
	if s.key == "" || s.fault == nil {
		return nil
	}
	var stored []byte
	for _, m := range s.members {
		if s.owns(m) {
			stored = append(stored, m.stored...)
		}
	}
	return b.reader.reject(stored)
}

func (b *batch) Release() {
	for _, s := range b.samples {
		s.release()
	}
	b.values.Release()
}
