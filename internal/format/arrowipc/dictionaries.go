package arrowipc

import (
	"slices"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/array"
	"github.com/apache/arrow/go/v17/arrow/memory"
)

// usage notes which entries of an output's dictionaries are in use, to leave the others out.
// For each dictionary array of the schema it lists the dictionaries that it has had. A file
// has one, and a stream may replace it.
type usage [][]*entries

type entries struct {
	firstBatch int
	used       []bool
	values     arrow.ArrayData // the longest seen; nil once the spill file can supply it
	grew       bool

	kept     arrow.ArrayData
	renumber []int
}

// mapDictionaries replaces the dictionary arrays among the columns, which it counts from 0.
func mapDictionaries(columns []arrow.ArrayData, replace func(int, arrow.ArrayData) arrow.ArrayData) []arrow.ArrayData {
	n := 0
	var walk func(arrays []arrow.ArrayData) []arrow.ArrayData
	walk = func(arrays []arrow.ArrayData) []arrow.ArrayData {
		mapped := make([]arrow.ArrayData, len(arrays))
		for i, data := range arrays {
			if isDictionary(data) {
				mapped[i] = replace(n, data)
				n++
			} else {
				children := walk(data.Children())
				mapped[i] = array.NewData(data.DataType(), data.Len(), data.Buffers(), children, data.NullN(), 0)
			}
		}
		return mapped
	}
	return walk(columns)
}

func (u *usage) note(batch int, columns []arrow.ArrayData) {
	n := 0
	for _, column := range columns {
		eachDictionary(column, []valueRange{{0, column.Len()}}, func(data arrow.ArrayData, shown []valueRange) {
			u.entriesFor(n, batch, data.Dictionary()).use(array.NewDictionaryData(data), shown)
			n++
		})
	}
}

func (e *entries) use(indices *array.Dictionary, shown []valueRange) {
	for _, s := range shown {
		for i := s.from; i < s.to; i++ {
			e.used[indices.GetValueIndex(i)] = true
		}
	}
}

// eachDictionary visits the dictionary arrays within data in the order of mapDictionaries. With each it gives the
// values that a reader sees of those in ranges. Below a null struct or list lie indices that no row uses.
func eachDictionary(data arrow.ArrayData, ranges []valueRange, visit func(data arrow.ArrayData, shown []valueRange)) {
	switch {
	case isDictionary(data):
		visit(data, withoutNulls(data, ranges))
	case holdsDictionary(data):
		inner := childRanges(data, withoutNulls(data, ranges))
		for _, child := range data.Children() {
			eachDictionary(child, inner, visit)
		}
	}
}

func holdsDictionary(data arrow.ArrayData) bool {
	return isDictionary(data) || slices.ContainsFunc(data.Children(), holdsDictionary)
}

func withoutNulls(data arrow.ArrayData, ranges []valueRange) (present []valueRange) {
	if data.NullN() == 0 {
		return ranges
	}
	for _, s := range ranges {
		from := s.from
		for i := s.from; i < s.to; i++ {
			if isNull(data, i) {
				present = appendRange(present, valueRange{from, i})
				from = i + 1
			}
		}
		present = appendRange(present, valueRange{from, s.to})
	}
	return present
}

// childRanges returns the values of a nested array's children that make up its values in ranges.
func childRanges(data arrow.ArrayData, ranges []valueRange) (inner []valueRange) {
	for _, s := range ranges {
		switch t := data.DataType().(type) {
		case *arrow.ListType, *arrow.LargeListType, *arrow.MapType:
			offsets := offsetsOf(data)
			s = valueRange{offsets.at(s.from), offsets.at(s.to)}
		case *arrow.FixedSizeListType:
			s = valueRange{s.from * int(t.Len()), s.to * int(t.Len())}
		case *arrow.RunEndEncodedType:
			ends := runEndsOf(data)
			s = valueRange{ends.runOf(s.from), ends.runOf(s.to-1) + 1}
		}
		inner = appendRange(inner, s)
	}
	return inner
}

func (u *usage) entriesFor(n, batch int, values arrow.ArrayData) *entries {
	if n == len(*u) {
		*u = append(*u, nil)
	}

	if history := (*u)[n]; len(history) > 0 {
		e := history[len(history)-1]
		if startsWith(values, e.values) {
			e.grew = e.grew || values.Len() > len(e.used)
			e.used = append(e.used, make([]bool, values.Len()-len(e.used))...)
			e.values = values
			return e
		}
		if !e.grew {
			e.values = nil
		}
	}

	e := &entries{firstBatch: batch, used: make([]bool, values.Len()), values: values}
	(*u)[n] = append((*u)[n], e)
	return e
}

func startsWith(values, start arrow.ArrayData) bool {
	if values == start {
		return true
	}
	n := int64(start.Len())
	return values.Len() >= start.Len() &&
		array.SliceEqual(array.MakeFromData(values), 0, n, array.MakeFromData(start), 0, n)
}

// prune is called after the last note, for each batch in turn.
func (u usage) prune(batch int, columns []arrow.ArrayData) []arrow.ArrayData {
	return mapDictionaries(columns, func(n int, data arrow.ArrayData) arrow.ArrayData {
		if len(u[n]) > 1 && u[n][1].firstBatch == batch {
			u[n][0] = nil
			u[n] = u[n][1:]
		}
		e := u[n][0]
		if e.kept == nil {
			e.compact(data.Dictionary())
		}
		return e.reindex(array.NewDictionaryData(data))
	})
}

func (e *entries) compact(spilled arrow.ArrayData) {
	if e.values == nil {
		e.values = spilled
	}
	e.kept = take(e.values, rangesOf(e.used, true))

	e.renumber = make([]int, len(e.used))
	next := 0
	for i, used := range e.used {
		if used {
			e.renumber[i] = next
			next++
		}
	}
}

// reindex points an index below a null at the first entry. If no entry is left, every index becomes a null.
func (e *entries) reindex(a *array.Dictionary) arrow.ArrayData {
	indices := numbers{width: widthOf(a.DataType())}
	for i := range a.Len() {
		index := 0
		if a.IsValid(i) {
			index = e.renumber[a.GetValueIndex(i)]
		}
		indices = indices.with(index)
	}
	buffers := []*memory.Buffer{a.Data().Buffers()[0], memory.NewBufferBytes(indices.bytes)}
	nulls := a.NullN()
	if e.kept.Len() == 0 {
		buffers[0] = memory.NewBufferBytes(make([]byte, (a.Len()+7)/8))
		nulls = a.Len()
	}
	return array.NewDataWithDictionary(a.DataType(), a.Len(), buffers, nulls, 0, e.kept.(*array.Data))
}
