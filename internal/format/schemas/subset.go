package schemas

import (
	"encoding/json"
	"fmt"
	"math/big"
	"regexp"
	"slices"
	"strings"

	"github.com/robotsieve/robotsieve/internal/format/table"
)

// A Subset fits a file's metadata to an output that has only some of the rows.
//
// pandas stores a RangeIndex as its start and step alone, which hold only while no row is missing. If the range
// carries ids, the output gets them as a column, which is how pandas stores any other index.
type Subset struct {
	// ids is nil unless the file has a range that carries ids.
	ids *rangeIndex
	// column is the name of the added column, or "" if there is none.
	column string
}

type rangeIndex struct {
	Kind  string          `json:"kind"`
	Name  json.RawMessage `json:"name"`
	Start int64           `json:"start"`
	Stop  int64           `json:"stop"`
	Step  int64           `json:"step"`
}

func (r *rangeIndex) isNamed() bool { return len(r.Name) > 0 && string(r.Name) != "null" }

// length is that of Python's range.
func (r *rangeIndex) length() *big.Int {
	width := new(big.Int).Sub(big.NewInt(r.Stop), big.NewInt(r.Start))
	steps, rest := new(big.Int).QuoRem(width, big.NewInt(r.Step), new(big.Int))
	if rest.Sign() != 0 {
		steps.Add(steps, big.NewInt(1))
	}
	return steps
}

// NewSubset takes the value of PandasKey, which may be empty, and the dotted names of the file's columns.
func NewSubset(frame string, columns []string) *Subset {
	var described struct {
		Levels []rangeIndex `json:"index_columns"`
	}
	// An index that is stored as columns is a list of names, which fails here.
	if json.Unmarshal([]byte(frame), &described) != nil || len(described.Levels) != 1 {
		return &Subset{}
	}
	index := &described.Levels[0]
	onlyCounts := !index.isNamed() && index.Start == 0 && index.Step == 1
	if index.Kind != "range" || index.Step == 0 || onlyCounts {
		return &Subset{}
	}
	return &Subset{ids: index, column: indexColumn(index, columns)}
}

// indexColumn names the column as pyarrow would.
func indexColumn(index *rangeIndex, columns []string) string {
	var name string
	_ = json.Unmarshal(index.Name, &name) // a name that is no string cannot be a column's
	isTaken := func(column string) bool { return column == name || strings.HasPrefix(column, name+".") }
	for level := 0; name == "" || slices.ContainsFunc(columns, isTaken); level++ {
		name = fmt.Sprintf("__index_level_%d__", level)
	}
	return name
}

// CheckRows takes the file's number of rows. A range of another length is left from some other frame, and is removed.
func (s *Subset) CheckRows(rows int64) {
	if s.ids != nil && s.ids.length().Cmp(big.NewInt(rows)) != 0 {
		s.column = ""
	}
}

// Added lists the columns that the output has after those of the file.
func (s *Subset) Added() []table.Field {
	if s.column == "" {
		return nil
	}
	return []table.Field{{Name: s.column, Type: table.Int64, Nullable: true}}
}

// Columns returns the values of the Added columns, for the rows whose mark equals want.
// The first mark is that of firstRow, which counts from 0.
func (s *Subset) Columns(firstRow int64, marks []bool, want bool) []table.Column {
	if s.column == "" {
		return nil
	}
	ids := table.Column{Type: table.Int64}
	for i, mark := range marks {
		if mark == want {
			ids.Ints = append(ids.Ints, s.ids.Start+(firstRow+int64(i))*s.ids.Step)
		}
	}
	return []table.Column{ids}
}

// EditParquet is the Edit for a Parquet footer. pyarrow takes the frame from within ARROW:schema, where the ids are
// the index. fastparquet takes it from the footer itself, where they are an ordinary column: under pandas 3,
// fastparquet 2025.12 reads any stored index of integers as uninitialised memory.
func (s *Subset) EditParquet(key, value string) (edited string, keep bool) {
	switch key {
	case arrowKey:
		edited, err := editEncoded(value, s.Added(), s.Edit)
		return edited, err == nil
	case PandasKey:
		return s.editFrame(value, false)
	}
	return s.Edit(key, value)
}

// Edit is the Edit for an Arrow schema. It removes what sums up the rows, since that tells of the missing ones too.
func (s *Subset) Edit(key, value string) (edited string, keep bool) {
	switch key {
	case PandasKey:
		return s.editFrame(value, true)
	case "geo":
		return withoutBoundingBoxes(value)
	case "hoodie_min_record_key", "hoodie_max_record_key", "hoodie_bloom_filter_type_code",
		"org.apache.hudi.bloomfilter", "com.uber.hoodie.bloomfilter":
		return "", false
	}
	if s.column == "" {
		return value, true
	}
	return extend(key, value, s.Added())
}

func (s *Subset) editFrame(value string, idsAreIndex bool) (string, bool) {
	if s.ids == nil {
		return value, true
	}
	var frame map[string]json.RawMessage
	if json.Unmarshal([]byte(value), &frame) != nil || frame == nil {
		return "", false
	}
	frame["index_columns"] = json.RawMessage("[]")
	if s.column == "" {
		return marshal(frame)
	}

	field, _ := json.Marshal(s.column) // a string always marshals
	name := field
	if idsAreIndex {
		name, _ = s.ids.Name.MarshalJSON() // it only spells a missing name as null
		frame["index_columns"] = fmt.Appendf(nil, "[%s]", field)
	}
	const column = `{"name":%s,"field_name":%s,"pandas_type":"int64","numpy_type":"int64","metadata":null}`
	columns, ok := splice(string(frame["columns"]), fmt.Sprintf(column, name, field))
	if !ok {
		return "", false
	}
	frame["columns"] = json.RawMessage(columns)
	return marshal(frame)
}

// withoutBoundingBoxes edits GeoParquet's metadata, in which a column's bbox is optional.
func withoutBoundingBoxes(value string) (string, bool) {
	if !strings.Contains(value, `"bbox"`) {
		return value, true
	}
	var geo map[string]json.RawMessage
	if json.Unmarshal([]byte(nonFinite.ReplaceAllString(value, "${1}null")), &geo) != nil {
		return "", false
	}
	var columns map[string]map[string]json.RawMessage
	if json.Unmarshal(geo["columns"], &columns) != nil {
		return "", false
	}

	for _, column := range columns {
		delete(column, "bbox")
	}
	edited, ok := marshal(columns)
	geo["columns"] = json.RawMessage(edited)
	if !ok {
		return "", false
	}
	return marshal(geo)
}

// nonFinite matches the items of an array that Python writes and JSON lacks, as in the box of a file without shapes.
var nonFinite = regexp.MustCompile(`([\[,]\s*)(?:NaN|-?Infinity)\b`)

func marshal[T any](object map[string]T) (string, bool) {
	text, err := json.Marshal(object)
	return string(text), err == nil
}
