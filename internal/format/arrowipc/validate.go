package arrowipc

import (
	"errors"
	"fmt"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/array"
	"github.com/apache/arrow/go/v17/arrow/bitutil"
)

// A validator checks what the library takes on trust: that the lengths, offsets and indices of
// arrays agree. Arrays that were read or taken start at offset 0, which this package relies on.
type validator struct {
	// The dictionaries of the last batch and of this one. Most are shared, and are checked once.
	before, now map[arrow.ArrayData]bool
}

func (v *validator) record(record arrow.Record, rows int64) error {
	v.before = v.now
	v.now = map[arrow.ArrayData]bool{}
	for i, column := range record.Columns() {
		if int64(column.Len()) != rows {
			return corrupt("column %q has %d values for %d rows", record.ColumnName(i), column.Len(), rows)
		}
		if err := v.array(column.Data()); err != nil {
			return corrupt("column %q has %v", record.ColumnName(i), err)
		}
	}
	return nil
}

var errLengths = errors.New("lengths or offsets that do not fit its data")

func (v *validator) array(data arrow.ArrayData) error {
	for _, child := range data.Children() {
		if err := v.array(child); err != nil {
			return err
		}
	}
	if data.Len() == 0 {
		return nil
	}
	if !nullsFit(data) || !valuesFit(data) {
		return errLengths
	}
	if isDictionary(data) {
		return v.dictionary(array.NewDictionaryData(data))
	}
	return nil
}

func (v *validator) dictionary(a *array.Dictionary) error {
	values := a.Data().Dictionary()
	for i := range a.Len() {
		index := a.GetValueIndex(i)
		if a.IsValid(i) && (index < 0 || index >= values.Len()) {
			return fmt.Errorf("index %d into a dictionary of %d values", index, values.Len())
		}
	}
	v.now[values] = true
	if v.before[values] {
		return nil
	}
	return v.array(values)
}

func nullsFit(data arrow.ArrayData) bool {
	valid := bytesOf(data, 0)
	if data.NullN() <= 0 || data.DataType().ID() == arrow.NULL {
		return true
	}
	return len(valid)*8 >= data.Len() && bitutil.CountSetBits(valid, 0, data.Len()) == data.Len()-data.NullN()
}

func valuesFit(data arrow.ArrayData) bool {
	switch t := data.DataType().(type) {
	case arrow.BinaryViewDataType:
		return viewsFit(data)
	case arrow.BinaryDataType:
		return offsetsFit(data, len(bytesOf(data, 2)))
	case *arrow.ListType, *arrow.LargeListType, *arrow.MapType:
		return offsetsFit(data, data.Children()[0].Len())
	case *arrow.FixedSizeListType:
		return data.Children()[0].Len() >= data.Len()*int(t.Len())
	case *arrow.RunEndEncodedType:
		return runsFit(data)
	case arrow.FixedWidthDataType:
		return len(bytesOf(data, 1))*8 >= data.Len()*t.BitWidth()
	}
	return true // the library checks the fields of a struct
}

func offsetsFit(data arrow.ArrayData, values int) bool {
	offsets := offsetsOf(data)
	if offsets.len() <= data.Len() {
		return false
	}
	last := 0
	for i := range data.Len() + 1 {
		next := offsets.at(i)
		if next < last {
			return false
		}
		last = next
	}
	return last <= values
}

func runsFit(data arrow.ArrayData) bool {
	ends := runEndsOf(data)
	last := 0
	for run := range ends.len() {
		if ends.at(run) <= last {
			return false
		}
		last = ends.at(run)
	}
	return last >= data.Len() && data.Children()[1].Len() >= ends.len()
}

func viewsFit(data arrow.ArrayData) bool {
	views := bytesOf(data, 1)
	if len(views) < data.Len()*viewSize {
		return false
	}
	for i := range data.Len() {
		v := view(views[i*viewSize:])
		if isNull(data, i) || v.size() <= maxInline {
			continue
		}
		if v.start()+v.size() > len(bytesOf(data, 2+v.buffer())) {
			return false
		}
	}
	return true
}
