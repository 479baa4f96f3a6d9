package schemas

import (
	"encoding/json"
	"slices"

	"github.com/robotsieve/robotsieve/internal/format/table"
)

// Categories returns the places of those leaves of a Parquet file that a metadata
// value declares to be categories. A value that cannot be read declares none.
func Categories(key, value string, leaves []string) []int {
	switch key {
	case arrowKey:
		places, _ := arrowCategories(value, len(leaves))
		return places
	case PandasKey:
		return pandasCategories(value, leaves)
	}
	return nil
}

func arrowCategories(value string, leaves int) (_ []int, err error) {
	defer table.Recover(&err)
	_, schema, err := openEncoded(value)
	if err != nil {
		return nil, err
	}

	var places []int
	leaf := 0
	waiting := schema.list(schemaFields)
	slices.Reverse(waiting)
	// Fields may point at each other, so their number is held to what the bytes have room for.
	for seen := len(waiting); len(waiting) > 0 && seen <= len(schema.Bytes); {
		field := waiting[len(waiting)-1]
		children := field.list(fieldChildren)
		slices.Reverse(children)
		waiting = append(waiting[:len(waiting)-1], children...)
		seen += len(children)
		if len(children) > 0 {
			continue
		}
		if field.place(fieldDictionary) != 0 {
			places = append(places, leaf)
		}
		leaf++
	}
	if leaf != leaves {
		return nil, errNoSchema
	}
	return places, nil
}

func pandasCategories(value string, leaves []string) []int {
	var frame struct {
		Columns []struct {
			Name string `json:"field_name"`
			Type string `json:"pandas_type"`
		} `json:"columns"`
	}
	_ = json.Unmarshal([]byte(value), &frame) // a name that is no string spoils only its own column

	categorical := map[string]bool{}
	for _, column := range frame.Columns {
		categorical[column.Name] = column.Type == "categorical"
	}
	var places []int
	for i, name := range leaves {
		if categorical[name] {
			places = append(places, i)
		}
	}
	return places
}
