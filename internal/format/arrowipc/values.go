package arrowipc

import (
	"fmt"
	"math"
	"math/big"
	"strconv"
	"strings"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/array"

	"github.com/robotsieve/robotsieve/internal/buffers"
	"github.com/robotsieve/robotsieve/internal/format/table"
	"github.com/robotsieve/robotsieve/internal/timeparse"
)

type valued[T any] interface{ Value(int) T }

// adder empties the column, and returns what adds a row's values to it.
func adder(values arrow.Array, to columnPath, column *table.Column) (func(row int), error) {
	add, err := presentAdder(values, to, column)
	if err != nil || values.NullN() == 0 {
		return add, err
	}
	return func(row int) {
		if values.IsNull(row) {
			column.AddNull()
		} else {
			add(row)
		}
	}, nil
}

// presentAdder is adder for the rows that are not null.
func presentAdder(values arrow.Array, to columnPath, column *table.Column) (func(row int), error) {
	switch a := values.(type) {
	case *array.Dictionary:
		add, err := adder(a.Dictionary(), to, column)
		return func(row int) { add(a.GetValueIndex(row)) }, err
	case *array.RunEndEncoded:
		ends := runEndsOf(a.Data())
		add, err := adder(a.Values(), to, column)
		return func(row int) { add(ends.runOf(row)) }, err
	}
	if to.inList && elementOf(values.DataType()) != nil {
		return listAdder(values.(array.ListLike), to, column)
	}
	if len(to.path) > 0 {
		return adder(values.(*array.Struct).Field(to.path[0]), to.rest(), column)
	}
	if entries, ok := values.(*array.Map); ok {
		return mapAdder(entries, column)
	}
	if arrow.IsNested(values.DataType().ID()) {
		return nil, fmt.Errorf("a column of type %s was named: name one with one value in each row", values.DataType())
	}

	if stored := storedValue(values); to.exact && stored != nil {
		column.Reset(table.Binary)
		return func(row int) { column.AddText(stored(row)) }, nil
	}
	if t, number := numberOf(values); number != nil {
		column.Reset(t)
		return func(row int) { column.AddInt(number(row), true) }, nil
	}
	column.Reset(table.Text)
	switch a := values.(type) {
	case valued[string]:
		return func(row int) { column.Text = append(column.Text, a.Value(row)) }, nil
	case valued[[]byte]:
		return func(row int) { column.Text = append(column.Text, buffers.String(a.Value(row))) }, nil
	}
	return func(row int) {
		noteFloat(values, row, column)
		column.AddText(formatValue(values, row))
	}, nil
}

func noteFloat(values arrow.Array, row int, column *table.Column) {
	switch a := values.(type) {
	case *array.Float64:
		column.NoteFloat(a.Value(row), 8)
	case *array.Float32:
		column.NoteFloat(float64(a.Value(row)), 4)
	case *array.Float16:
		column.NoteFloat(float64(a.Value(row).Float32()), 2)
	}
}

// numberOf returns no function for the types that are read as text.
func numberOf(values arrow.Array) (table.Type, func(row int) int64) {
	switch a := values.(type) {
	case *array.Timestamp:
		perSecond := int64(1e9 / a.DataType().(*arrow.TimestampType).Unit.Multiplier())
		return table.Timestamp, func(row int) int64 { return table.Seconds(int64(a.Value(row)), perSecond) }
	case *array.Date32:
		return table.Date, func(row int) int64 { return int64(a.Value(row)) * timeparse.Day }
	case *array.Date64:
		return table.Date, func(row int) int64 {
			return table.Seconds(int64(a.Value(row)), 1000*timeparse.Day) * timeparse.Day
		}
	case *array.Int64:
		return table.Int64, a.Value
	}
	return table.Text, nil
}

// formatValue gives every digit of a number, and no exponent. The library rounds decimals.
func formatValue(values arrow.Array, row int) string {
	switch a := values.(type) {
	case *array.Null:
		return ""
	case *array.Float64:
		return formatFloat(a.Value(row), 64)
	case *array.Float32:
		return formatFloat(float64(a.Value(row)), 32)
	case *array.Decimal128:
		return formatDecimal(a.Value(row).BigInt(), a.DataType())
	case *array.Decimal256:
		return formatDecimal(a.Value(row).BigInt(), a.DataType())
	}
	return values.ValueStr(row)
}

func formatFloat(value float64, bits int) string {
	switch {
	case math.IsNaN(value): // the null of pandas
		return ""
	case value == math.Trunc(value):
		return strconv.FormatFloat(value, 'f', 0, 64)
	}
	return strconv.FormatFloat(value, 'f', -1, bits)
}

// formatDecimal leaves out zeros at the end of a fraction, so that a whole number reads as one.
func formatDecimal(unscaled *big.Int, t arrow.DataType) string {
	const maxScale = 100
	scale := int(t.(arrow.DecimalType).GetScale())
	if scale < -maxScale || scale > maxScale {
		panic(fmt.Sprintf("a column has the type %s", t))
	}

	text := table.FormatDecimal(unscaled, scale)
	if scale <= 0 {
		return text
	}
	return strings.TrimSuffix(strings.TrimRight(text, "0"), ".")
}
