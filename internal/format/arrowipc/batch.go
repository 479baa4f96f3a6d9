package arrowipc

import (
	"context"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/array"
	"github.com/apache/arrow/go/v17/arrow/memory"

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
	columns = b.withAdded(output, columns, b.reader.subset.Columns(b.firstRow, marks, want))
	b.prepared[output] = contents{count(ranges), columns, b.codec}
	return nil
}

func (b *batch) Extend(output int, added []table.Column) error {
	columns := b.withAdded(output, columnsOf(b.record), added)
	b.prepared[output] = contents{int(b.record.NumRows()), columns, b.codec}
	return nil
}

func (b *batch) withAdded(output int, columns []arrow.ArrayData, added []table.Column) []arrow.ArrayData {
	schema := b.reader.outputs[output].schema
	for i := range added {
		dataType := schema.Field(len(columns)).Type
		columns = append(columns, arrayFrom(&added[i], dataType))
	}
	return columns
}

func arrayFrom(column *table.Column, dataType arrow.DataType) arrow.ArrayData {
	builder := array.NewBuilder(memory.DefaultAllocator, dataType)
	builder.Reserve(column.Rows())
	if texts, ok := builder.(*array.StringBuilder); ok {
		texts.ReserveData(textSize(column))
	}
	for row := range column.Rows() {
		at := column.At(row)
		if column.IsNull(at) {
			builder.AppendNull()
			continue
		}
		switch typed := builder.(type) {
		case *array.StringBuilder:
			typed.Append(column.Text[at])
		case *array.BooleanBuilder:
			typed.Append(column.Ints[at] != 0)
		case *array.Int32Builder:
			typed.Append(int32(column.Ints[at]))
		case *array.Int64Builder:
			typed.Append(column.Ints[at])
		case *array.TimestampBuilder:
			typed.Append(arrow.Timestamp(column.Ints[at] * table.TimestampUnits))
		}
	}
	return builder.NewArray().Data()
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
