package jsonl

import (
	"cmp"
	"encoding/json"
	"errors"
	"slices"
	"strings"

	"github.com/robotsieve/robotsieve/internal/buffers"
	"github.com/robotsieve/robotsieve/internal/format/table"
)

// Objects finds columns in JSON objects: the rows of a JSON file, or those that another format holds.
type Objects struct {
	columns []string
	plan    table.Plan
	wanted  *keyTree
	used    []string // for each planned column, the name that first gave it a value
}

// NewObjects takes its list of columns from the first objects of a file.
func NewObjects(first [][]byte) *Objects {
	o := &Objects{}
	s := scanner{visit: o.columnLister()}
	for _, object := range first {
		_ = s.scan(buffers.String(object)) // a fault is reported when its row is decoded
	}
	return o
}

// columnLister returns what adds each new path to the columns.
func (o *Objects) columnLister() func(path string) {
	seen := map[string]bool{}
	return func(path string) {
		if seen[path] || len(seen) >= maxColumns {
			return
		}
		path = strings.Clone(path)
		seen[path] = true
		o.columns = append(o.columns, path)
	}
}

// Columns lists the keys of the first objects.
func (o *Objects) Columns() []string { return o.columns }

// Used is table.Keyed's.
func (o *Objects) Used(column int) string { return o.used[column] }

// Start takes the columns of a plan.
func (o *Objects) Start(plan table.Plan) {
	if plan.Names == nil {
		plan.Names = slices.Collect(slices.Chunk(plan.Columns, 1))
	}
	o.plan = plan
	o.wanted = newKeyTree(plan.Names)
	o.used = make([]string, len(plan.Names))
}

// Finder returns what gives the best of the names that an object has, or "".
func Finder(names []string) func(object []byte) string {
	s := newScanner(newKeyTree([][]string{names}), 1)
	return func(object []byte) string {
		if s.scan(buffers.String(object)) != nil || s.found[0].value == "" {
			return ""
		}
		return names[s.found[0].rank]
	}
}

// Values is the planned columns of one batch of objects. The zero value may be committed and released.
type Values struct {
	objects *Objects
	scanner *scanner
	columns []table.Column
	used    []string // as in Objects
	arena   buffers.Arena
}

// NewValues empties the columns, for Add to fill.
func (o *Objects) NewValues(columns []table.Column) *Values {
	count := len(o.plan.Names)
	for i := range count {
		columns[i].Reset(table.Text)
	}
	return &Values{
		objects: o,
		scanner: newScanner(o.wanted, count),
		columns: columns,
		used:    make([]string, count),
	}
}

// Add appends a row, whose text holds as long as the object does, and until Release.
func (v *Values) Add(object []byte) error {
	if err := v.addLine(object); err != nil {
		cause, _, _ := strings.Cut(err.Error(), oneOnEachLine)
		return errors.New(cause)
	}
	return nil
}

// addLine is Add with errors that tell how to mend a file of lines.
func (v *Values) addLine(object []byte) error {
	if err := v.scanner.scan(buffers.String(object)); err != nil {
		return err
	}

	plan := &v.objects.plan
	found := v.scanner.found
	for i := range found {
		column := &v.columns[i]
		value := found[i].value
		if isNull(value) {
			addNull(column, value != "" && slices.Contains(plan.NullAsEmpty, i))
			continue
		}
		if value[0] == '"' && !slices.Contains(plan.AsWritten, i) {
			value = unquote(value, &v.arena)
		}
		column.Text = append(column.Text, value)
		if v.used[i] == "" {
			v.used[i] = plan.Names[i][found[i].rank]
		}
	}
	return nil
}

func addNull(column *table.Column, asEmpty bool) {
	if asEmpty {
		column.Text = append(column.Text, "")
		return
	}
	column.AddNull()
}

// Commit notes the names that were used. It is called in the batches' order.
func (v *Values) Commit() {
	for i, name := range v.used {
		v.objects.used[i] = cmp.Or(v.objects.used[i], name)
	}
}

// Release ends the use of the columns' text.
func (v *Values) Release() { v.arena.Release() }

// Quote returns text as a JSON string.
func Quote(text string) string {
	quoted, _ := json.Marshal(text) // a string always marshals
	return string(quoted)
}

// Pairs returns "name":value for each value of each column, with a comma before it in all columns but the first.
func Pairs(fields []table.Field, columns []table.Column) [][]string {
	keys := make([]string, len(fields))
	comma := ""
	for c, field := range fields {
		keys[c] = comma + Quote(field.Name) + ":"
		comma = ","
	}
	return table.FormatValues(columns, func(c, i int) string {
		switch column := &columns[c]; {
		case column.IsNull(i):
			return keys[c] + "null"
		case column.IsText() || column.Type == table.Timestamp:
			return keys[c] + Quote(column.String(i))
		default:
			return keys[c] + column.String(i)
		}
	})
}
