package delta

import "encoding/json"

// A dataType is a struct, an array, or with neither part set any other type.
type dataType struct {
	Fields []struct {
		Name string
		Type json.RawMessage
	}
	ElementType json.RawMessage
}

// Columns names the table's columns, and the fields of a struct by their dotted names.
func (d Definition) Columns() []string { return columnsOf("", json.RawMessage(d.Metadata.Schema)) }

func columnsOf(name string, text json.RawMessage) (columns []string) {
	var t dataType
	_ = json.Unmarshal(text, &t) // a primitive type is a string, and leaves t empty
	switch {
	case t.ElementType != nil:
		return columnsOf(name, t.ElementType)
	case t.Fields == nil && name != "":
		return []string{name}
	case name != "":
		name += "."
	}

	for _, field := range t.Fields {
		columns = append(columns, columnsOf(name+field.Name, field.Type)...)
	}
	return columns
}
