package arrowipc

import (
	"fmt"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/array"
	"github.com/apache/arrow/go/v17/arrow/memory"

	"github.com/robotsieve/robotsieve/internal/table"
)

// The functions here panic on bad data, as the library's do.

// mapLeaves returns data with each array that has no children replaced.
func mapLeaves(data arrow.ArrayData, replace func(arrow.ArrayData) arrow.ArrayData) arrow.ArrayData {
	if len(data.Children()) == 0 {
		return replace(data)
	}
	children := make([]arrow.ArrayData, len(data.Children()))
	for i, child := range data.Children() {
		children[i] = mapLeaves(child, replace)
	}
	return array.NewData(data.DataType(), data.Len(), data.Buffers(), children, data.NullN(), data.Offset())
}

func isDictionary(data arrow.ArrayData) bool { return data.DataType().ID() == arrow.DICTIONARY }

func withDictionary(indices, dictionary arrow.ArrayData) arrow.ArrayData {
	return array.NewDataWithDictionary(indices.DataType(), indices.Len(), indices.Buffers(), indices.NullN(), indices.Offset(), dictionary.(*array.Data))
}

// unfilterable returns the first type within t whose rows cannot be parted cleanly.
func unfilterable(t arrow.DataType) error {
	switch t.ID() {
	case arrow.LIST_VIEW, arrow.LARGE_LIST_VIEW, arrow.SPARSE_UNION, arrow.DENSE_UNION:
		return fmt.Errorf("rows cannot be dropped from a column of type %s: convert it, or write annotated or verdicts only", t)
	}
	if nested, ok := t.(arrow.NestedType); ok {
		for _, field := range nested.Fields() {
			if err := unfilterable(field.Type); err != nil {
				return err
			}
		}
	}
	return nil
}

// take copies the rows whose mark equals want. Dictionaries stay whole.
func take(data arrow.ArrayData, marks []bool, want bool) arrow.ArrayData {
	// Concatenate would compare the dictionaries of all its pieces, so they are set aside.
	var dictionaries []arrow.ArrayData
	bare := mapLeaves(data, func(leaf arrow.ArrayData) arrow.ArrayData {
		if !isDictionary(leaf) {
			return leaf
		}
		dictionaries = append(dictionaries, leaf.Dictionary())
		return withDictionary(leaf, array.NewSliceData(leaf.Dictionary(), 0, 0))
	})
	pieces := []arrow.Array{array.MakeFromData(array.NewSliceData(bare, 0, 0))}
	for from, to := range table.Runs(marks, want) {
		pieces = append(pieces, array.MakeFromData(array.NewSliceData(bare, int64(from), int64(to))))
	}
	joined, err := array.Concatenate(pieces[min(1, len(pieces)-1):], memory.DefaultAllocator)
	if err != nil {
		panic(err)
	}
	return mapLeaves(joined.Data(), func(leaf arrow.ArrayData) arrow.ArrayData {
		switch leaf.DataType().ID() {
		case arrow.DICTIONARY:
			leaf, dictionaries = withDictionary(leaf, dictionaries[0]), dictionaries[1:]
		case arrow.STRING_VIEW, arrow.BINARY_VIEW:
			return compactViews(leaf)
		}
		return leaf
	})
}

// compactViews copies the values, since views keep whole buffers, dropped rows and all.
func compactViews(data arrow.ArrayData) arrow.ArrayData {
	views := array.NewBinaryViewData(array.NewData(arrow.BinaryTypes.BinaryView, data.Len(), data.Buffers(), nil, data.NullN(), data.Offset()))
	builder := array.NewBinaryViewBuilder(memory.DefaultAllocator)
	for i := range views.Len() {
		if views.IsNull(i) {
			builder.AppendNull()
		} else {
			builder.Append(views.Value(i))
		}
	}
	fresh := builder.NewArray().Data()
	return array.NewData(data.DataType(), fresh.Len(), fresh.Buffers(), nil, fresh.NullN(), 0)
}

// usage notes which entries of a record's dictionaries are in use, to leave the others out.
type usage []*entries

type entries struct {
	used       []bool
	dictionary arrow.ArrayData // the longest seen; a file's dictionaries only grow
	kept       arrow.ArrayData
	renumber   []uint64
}

// eachDictionary maps the dictionary arrays of a record, which it counts from 0.
func eachDictionary(record arrow.Record, replace func(n int, a *array.Dictionary) arrow.ArrayData) arrow.Record {
	n := 0
	columns := make([]arrow.Array, record.NumCols())
	for i, column := range record.Columns() {
		columns[i] = array.MakeFromData(mapLeaves(column.Data(), func(leaf arrow.ArrayData) arrow.ArrayData {
			if !isDictionary(leaf) {
				return leaf
			}
			n++
			return replace(n-1, array.NewDictionaryData(leaf))
		}))
	}
	return array.NewRecord(record.Schema(), columns, record.NumRows())
}

func (u *usage) note(record arrow.Record) {
	eachDictionary(record, func(n int, a *array.Dictionary) arrow.ArrayData {
		if n == len(*u) {
			*u = append(*u, &entries{})
		}
		e := (*u)[n]
		if more := a.Dictionary().Len() - len(e.used); more > 0 || e.dictionary == nil {
			e.used, e.dictionary = append(e.used, make([]bool, more)...), a.Dictionary().Data()
		}
		for i := range a.Len() {
			if a.IsValid(i) {
				e.used[a.GetValueIndex(i)] = true
			}
		}
		return a.Data()
	})
}

// prune is called after the last note.
func (u usage) prune(record arrow.Record) arrow.Record {
	return eachDictionary(record, func(n int, a *array.Dictionary) arrow.ArrayData {
		e := u[n]
		if e.kept == nil {
			e.kept, e.renumber = take(e.dictionary, e.used, true), make([]uint64, len(e.used))
			var next uint64
			for i, used := range e.used {
				if e.renumber[i] = next; used {
					next++
				}
			}
		}
		data := a.Data()
		width := a.Indices().DataType().(arrow.FixedWidthDataType).Bytes()
		indices := make([]byte, (data.Offset()+a.Len())*width)
		for i := range a.Len() {
			for b := 0; b < width && a.IsValid(i); b++ {
				indices[(data.Offset()+i)*width+b] = byte(e.renumber[a.GetValueIndex(i)] >> (8 * b))
			}
		}
		parts := []*memory.Buffer{data.Buffers()[0], memory.NewBufferBytes(indices)}
		return array.NewDataWithDictionary(data.DataType(), a.Len(), parts, data.NullN(), data.Offset(), e.kept.(*array.Data))
	})
}
