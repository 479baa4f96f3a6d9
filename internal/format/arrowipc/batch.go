package arrowipc

import (
	"context"

	"github.com/apache/arrow/go/v17/arrow"

	"github.com/robotsieve/robotsieve/internal/format/table"
)

type batch struct {
	reader                *Reader
	record                arrow.Record
	codec                 codec
	firstRow, storedBytes int64
	weight                int64
	prepared              []contents // for each output
}

func (b *batch) Weight() int64              { return b.weight }
func (b *batch) Span() int64                { return b.storedBytes }
func (b *batch) Place(row int) int64        { return b.firstRow + int64(row) + 1 }
func (b *batch) Load(context.Context) error { return nil }
func (b *batch) Release()                   {}

func (b *batch) Decode(columns []table.Column) (rows int, err error) {
	defer table.Recover(&err)
	rows = int(b.record.NumRows())
	for i, to := range b.reader.planned {
		add, err := adder(b.record.Column(to.path[0]), to.rest(), &columns[i])
		if err != nil {
			return 0, err
		}
		for row := range rows {
			add(row)
			if to.inList {
				columns[i].EndList()
			}
		}
	}
	return rows, nil
}

func (b *batch) Select(output int, marks []bool, want bool) (err error) {
	defer table.Recover(&err)
	ranges := rangesOf(marks, want)
	if len(ranges) == 0 {
		return nil
	}
	columns := columnsOf(b.record)
	for i, column := range columns {
		columns[i] = take(column, ranges)
	}
	return b.prepare(output, count(ranges), columns, b.reader.subset.Columns(b.firstRow, marks, want))
}

func (b *batch) Extend(output int, added []table.Column) error {
	return b.prepare(output, int(b.record.NumRows()), columnsOf(b.record), added)
}

func (b *batch) prepare(output, rows int, columns []arrow.ArrayData, added []table.Column) error {
	columns, err := withAdded(columns, added, b.reader.outputs[output].schema)
	if err != nil {
		return err
	}
	b.prepared[output] = contents{rows, columns, b.codec}
	return nil
}

func (b *batch) Commit() (err error) {
	defer table.Recover(&err)
	for output, prepared := range b.prepared {
		if prepared.rows == 0 {
			continue
		}
		if err := b.reader.outputs[output].write(prepared); err != nil {
			return err
		}
	}
	return nil
}
