package arrowipc

// This file reads a column that is inside lists, as any number of values in each row, and a map as JSON text.

import (
	"slices"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/array"

	"github.com/robotsieve/robotsieve/internal/format/table"
)

// A columnPath leads to a column's values.
type columnPath struct {
	name   string
	path   []int // through structs
	inList bool
	exact  bool // the values are wanted as Reader.Field describes them
}

// rest is the path from its first struct on.
func (r columnPath) rest() columnPath {
	r.path = r.path[1:]
	return r
}

// elementOf returns nil for a type that is no list. List views are none, since nothing checks their offsets.
func elementOf(t arrow.DataType) arrow.DataType {
	switch t.ID() {
	case arrow.LIST, arrow.LARGE_LIST, arrow.FIXED_SIZE_LIST:
		return t.(arrow.ListLikeType).Elem()
	default:
		return nil
	}
}

// addPaths notes the ways to all the values of a type, which is at the end of the given path.
func (r *Reader) addPaths(t arrow.DataType, to columnPath) {
	if element := elementOf(t); element != nil {
		to.inList = true
		r.addPaths(element, to)
		return
	}
	group, ok := t.(*arrow.StructType)
	if !ok {
		r.paths = append(r.paths, to)
		return
	}
	for i, field := range group.Fields() {
		r.addPaths(field.Type, columnPath{
			name:   to.name + "." + field.Name,
			path:   append(slices.Clone(to.path), i),
			inList: to.inList,
		})
	}
}

// Lists implements table.Nested.
func (r *Reader) Lists() (names []string) {
	for _, to := range r.paths {
		if to.inList {
			names = append(names, to.name)
		}
	}
	return names
}

// listAdder is presentAdder for a list, of which it adds every element.
func listAdder(list array.ListLike, to columnPath, column *table.Column) (func(row int), error) {
	add, err := adder(list.ListValues(), to, column)
	return func(row int) {
		start, end := list.ValueOffsets(row)
		for i := start; i < end; i++ {
			add(int(i))
		}
	}, err
}

// mapAdder is presentAdder for a map, which it adds as a JSON object.
func mapAdder(entries *array.Map, column *table.Column) (func(row int), error) {
	var keys, values table.Column
	addKey, err := adder(entries.Keys(), columnPath{}, &keys)
	if err != nil {
		return nil, err
	}
	addValues, err := adder(entries.Items(), columnPath{inList: true}, &values)
	if err != nil {
		return nil, err
	}

	column.Reset(table.Text)
	return func(row int) {
		keys.Reset(keys.Type)
		values.Reset(values.Type)
		start, end := entries.ValueOffsets(row)
		for i := int(start); i < int(end); i++ {
			addKey(i)
			addValues(i)
			values.EndList()
		}
		column.AddText(table.FormatMap(&keys, &values, 0, keys.Len()))
	}, nil
}
