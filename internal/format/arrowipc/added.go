package arrowipc

// This file turns the columns that robotsieve adds into Arrow arrays.

import (
	"fmt"
	"math"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/array"
	"github.com/apache/arrow/go/v17/arrow/bitutil"
	"github.com/apache/arrow/go/v17/arrow/memory"

	"github.com/robotsieve/robotsieve/internal/format/table"
)

// withAdded appends an array for each added column. The schema describes all the arrays.
func withAdded(arrays []arrow.ArrayData, added []table.Column, schema *arrow.Schema) ([]arrow.ArrayData, error) {
	for i := range added {
		field := schema.Field(len(arrays))
		if field.Type.ID() != arrow.STRING {
			arrays = append(arrays, fixedWidthArray(&added[i], field.Type))
			continue
		}

		size := textSize(&added[i])
		if size > math.MaxInt32 {
			return nil, fmt.Errorf("a batch's column %s is past the limit of 2 GiB: use smaller batches", field.Name)
		}
		arrays = append(arrays, textArray(&added[i], size))
	}
	return arrays, nil
}

func fixedWidthArray(column *table.Column, dataType arrow.DataType) arrow.ArrayData {
	builder := array.NewBuilder(memory.DefaultAllocator, dataType)
	builder.Reserve(column.Rows())
	for row := range column.Rows() {
		at := column.At(row)
		if column.IsNull(at) {
			builder.AppendNull()
			continue
		}
		switch typed := builder.(type) {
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

// textArray fills the buffers itself, which is twice as fast as the library's builder.
func textArray(column *table.Column, size int) arrow.ArrayData {
	rows := column.Rows()
	validity := make([]byte, bitutil.BytesForBits(int64(rows)))
	offsets := make([]int32, rows+1)
	text := make([]byte, 0, size)
	nulls := 0
	for row := range rows {
		at := column.At(row)
		if column.IsNull(at) {
			nulls++
		} else {
			bitutil.SetBit(validity, row)
			text = append(text, column.Text[at]...)
		}
		offsets[row+1] = int32(len(text))
	}

	buffers := []*memory.Buffer{
		memory.NewBufferBytes(validity),
		memory.NewBufferBytes(arrow.Int32Traits.CastToBytes(offsets)),
		memory.NewBufferBytes(text),
	}
	return array.NewData(arrow.BinaryTypes.String, rows, buffers, nil, nulls, 0)
}

func textSize(column *table.Column) (size int) {
	for row := range column.Rows() {
		size += len(column.Text[column.At(row)])
	}
	return size
}
