package arrowipc

import (
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/array"
	"github.com/apache/arrow/go/v17/arrow/memory"
	"github.com/apache/arrow/go/v17/arrow/util"

	"github.com/robotsieve/robotsieve/internal/buffers"
	"github.com/robotsieve/robotsieve/internal/table"
	"github.com/robotsieve/robotsieve/internal/when"
)

type batch struct {
	reader         *Reader
	record         arrow.Record
	firstRow, span int64
	prepared       []arrow.Record
}

func (b *batch) Weight() int64 {
	return 2*util.TotalRecordSize(b.record) + 100*b.record.NumRows()
}

func (b *batch) Span() int64                { return b.span }
func (b *batch) Place(row int) int64        { return b.firstRow + int64(row) + 1 }
func (b *batch) Load(context.Context) error { return nil }
func (b *batch) Release()                   {}

func (b *batch) Decode(columns []table.Column) (rows int, err error) {
	defer table.Recover(&err)
	rows = int(b.record.NumRows())
	for i, path := range b.reader.planned {
		chain := []arrow.Array{b.record.Column(path[0])}
		for _, step := range path[1:] {
			chain = append(chain, chain[len(chain)-1].(*array.Struct).Field(step))
		}
		add, err := adder(chain[len(chain)-1], &columns[i])
		if err != nil {
			return 0, err
		}
		for row := range rows {
			if slices.ContainsFunc(chain, func(a arrow.Array) bool { return a.IsNull(row) }) {
				columns[i].AddNull()
			} else {
				add(row)
			}
		}
	}
	return rows, nil
}

type valued[T any] interface{ Value(int) T }

// adder empties the column, and returns what adds a row of values to it.
func adder(values arrow.Array, column *table.Column) (add func(row int), err error) {
	ints := func(t table.Type, get func(int) int64) (func(int), error) {
		column.Reset(t)
		return func(row int) { column.AddInt(get(row), true) }, nil
	}
	column.Reset(table.Text)
	switch a := values.(type) {
	case *array.Null:
		return func(int) { column.AddNull() }, nil
	case *array.Dictionary:
		add, err := adder(a.Dictionary(), column)
		return func(row int) { add(a.GetValueIndex(row)) }, err
	case valued[string]:
		return func(row int) { column.Text = append(column.Text, a.Value(row)) }, nil
	case valued[[]byte]:
		return func(row int) { column.Text = append(column.Text, buffers.String(a.Value(row))) }, nil
	case *array.Timestamp:
		perSecond := int64(1e9 / a.DataType().(*arrow.TimestampType).Unit.Multiplier())
		return ints(table.Timestamp, func(row int) int64 { return table.Seconds(int64(a.Value(row)), perSecond) })
	case *array.Date32:
		return ints(table.Date, func(row int) int64 { return int64(a.Value(row)) * when.Day })
	case *array.Date64:
		return ints(table.Date, func(row int) int64 { return table.Seconds(int64(a.Value(row)), 1000*when.Day) * when.Day })
	case *array.Int64:
		return ints(table.Int64, a.Value)
	case *array.Float64:
		column.Reset(table.Int64)
		return func(row int) { column.AddInt(int64(a.Value(row)), math.Abs(a.Value(row)) < math.MaxInt64) }, nil
	}
	if arrow.IsNested(values.DataType().ID()) {
		return nil, fmt.Errorf("a column of type %s was named: name one with one value in each row", values.DataType())
	}
	return func(row int) { column.AddText(values.ValueStr(row)) }, nil
}

func (b *batch) Select(output int, marks []bool, want bool) (err error) {
	defer table.Recover(&err)
	rows := table.Count(marks, want)
	if rows == 0 {
		return nil
	}
	columns := make([]arrow.Array, b.record.NumCols())
	for i, column := range b.record.Columns() {
		columns[i] = array.MakeFromData(take(column.Data(), marks, want))
	}
	b.prepared[output] = array.NewRecord(b.record.Schema(), columns, int64(rows))
	return nil
}

func (b *batch) Extend(output int, added []table.Column) error {
	schema, columns := b.reader.outputs[output].schema, slices.Clone(b.record.Columns())
	for i := range added {
		column, builder := &added[i], array.NewBuilder(memory.DefaultAllocator, schema.Field(len(columns)).Type)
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
				typed.Append(arrow.Timestamp(column.Ints[at] * 1000))
			}
		}
		columns = append(columns, builder.NewArray())
	}
	b.prepared[output] = array.NewRecord(schema, columns, b.record.NumRows())
	return nil
}

func (b *batch) Commit() (err error) {
	defer table.Recover(&err)
	for output, record := range b.prepared {
		if record != nil {
			if err := b.reader.outputs[output].write(record); err != nil {
				return err
			}
		}
	}
	return nil
}
