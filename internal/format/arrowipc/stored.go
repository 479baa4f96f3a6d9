package arrowipc

// This file gives a column's values in the form in which Parquet stores the same type.

import (
	"encoding/binary"
	"fmt"
	"math"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/array"

	"github.com/robotsieve/robotsieve/internal/format/pq"
	"github.com/robotsieve/robotsieve/internal/format/table"
	"github.com/robotsieve/robotsieve/internal/timeparse"
)

// Field implements table.Typed.
func (r *Reader) Field(name string) (table.Field, error) {
	to, err := r.pathOf(name, false)
	if err != nil {
		return table.Field{}, err
	}
	t := r.records.Schema().Field(to.path[0]).Type
	for _, i := range to.path[1:] {
		t = t.(*arrow.StructType).Field(i).Type
	}
	stored := storedType(t)
	if stored == "" {
		return table.Field{}, fmt.Errorf("column %q has the type %s: cast it to a number or to text first", name, t)
	}
	return table.Field{Type: table.Binary, Stored: stored}, nil
}

var plainTypes = map[arrow.Type]table.Stored{
	arrow.NULL:         pq.StoredNull,
	arrow.BOOL:         pq.StoredBool,
	arrow.FLOAT32:      pq.StoredFloat32,
	arrow.FLOAT64:      pq.StoredFloat64,
	arrow.STRING:       pq.StoredText,
	arrow.LARGE_STRING: pq.StoredText,
	arrow.STRING_VIEW:  pq.StoredText,
	arrow.BINARY:       pq.StoredBytes,
	arrow.LARGE_BINARY: pq.StoredBytes,
	arrow.BINARY_VIEW:  pq.StoredBytes,
	arrow.DATE32:       pq.StoredDate,
	arrow.DATE64:       pq.StoredDate,
}

// storedType returns "" for a type that is not copied.
func storedType(t arrow.DataType) table.Stored {
	switch typed := t.(type) {
	case *arrow.DictionaryType:
		return storedType(typed.ValueType)
	case *arrow.RunEndEncodedType:
		return storedType(typed.Encoded())
	case *arrow.FixedSizeBinaryType:
		if typed.ByteWidth > 0 {
			return pq.StoredFixed(typed.ByteWidth)
		}
	case *arrow.TimestampType:
		return pq.StoredTimestamp(3*int(max(typed.Unit, arrow.Millisecond)), typed.TimeZone != "")
	case *arrow.Decimal128Type:
		if 0 <= typed.Scale && typed.Scale <= typed.Precision {
			return pq.StoredDecimal(int(typed.Precision), int(typed.Scale))
		}
	}
	if arrow.IsInteger(t.ID()) {
		return pq.StoredInteger(t.(arrow.FixedWidthDataType).BitWidth(), arrow.IsSignedInteger(t.ID()))
	}
	return plainTypes[t.ID()]
}

func four(n uint32) string  { return string(binary.LittleEndian.AppendUint32(nil, n)) }
func eight(n uint64) string { return string(binary.LittleEndian.AppendUint64(nil, n)) }

func widened[T ~int8 | ~int16 | ~int32 | ~uint8 | ~uint16 | ~uint32](value func(int) T) func(int) string {
	return func(row int) string { return four(uint32(value(row))) }
}

// storedValue returns no function for text and bytes, which are stored as they are.
func storedValue(values arrow.Array) func(row int) string {
	switch a := values.(type) {
	case *array.Boolean:
		return func(row int) string {
			if a.Value(row) {
				return "\x01"
			}
			return "\x00"
		}
	case *array.Int8:
		return widened(a.Value)
	case *array.Int16:
		return widened(a.Value)
	case *array.Int32:
		return widened(a.Value)
	case *array.Uint8:
		return widened(a.Value)
	case *array.Uint16:
		return widened(a.Value)
	case *array.Uint32:
		return widened(a.Value)
	case *array.Date32:
		return widened(a.Value)
	case *array.Date64:
		return func(row int) string { return four(uint32(table.Seconds(int64(a.Value(row)), 1000*timeparse.Day))) }
	case *array.Int64:
		return func(row int) string { return eight(uint64(a.Value(row))) }
	case *array.Uint64:
		return func(row int) string { return eight(a.Value(row)) }
	case *array.Float32:
		return func(row int) string { return four(math.Float32bits(a.Value(row))) }
	case *array.Float64:
		return func(row int) string { return eight(math.Float64bits(a.Value(row))) }
	case *array.Timestamp:
		return storedTimestamp(a)
	case *array.Decimal128:
		return func(row int) string {
			high := binary.BigEndian.AppendUint64(nil, uint64(a.Value(row).HighBits()))
			return string(binary.BigEndian.AppendUint64(high, a.Value(row).LowBits()))
		}
	}
	return nil
}

// storedTimestamp turns seconds, which Parquet lacks, into milliseconds.
func storedTimestamp(a *array.Timestamp) func(row int) string {
	scale := int64(1)
	if a.DataType().(*arrow.TimestampType).Unit == arrow.Second {
		scale = 1000
	}
	return func(row int) string {
		count := int64(a.Value(row))
		if count*scale/scale != count {
			panic(fmt.Sprintf("a timestamp of %d seconds", count))
		}
		return eight(uint64(count * scale))
	}
}
