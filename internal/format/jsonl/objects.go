package jsonl

import (
	"errors"
	"slices"
	"strings"

	"github.com/robotsieve/robotsieve/internal/buffers"
	"github.com/robotsieve/robotsieve/internal/format/table"
)

// Objects finds columns in JSON objects that another format holds, by the same rules as in lines.
type Objects struct{ reader Reader }

// NewObjects takes its list of columns from the first objects of a file.
func NewObjects(first [][]byte) *Objects {
	o := &Objects{}
	s := scanner{visit: o.reader.columnLister()}
	for _, object := range first {
		_ = s.scan(buffers.String(object)) // a fault is reported when its row is decoded
	}
	return o
}

// Columns lists the keys of the first objects.
func (o *Objects) Columns() []string { return o.reader.columns }

// Used is table.Keyed's.
func (o *Objects) Used(column int) string { return o.reader.used[column] }

// Start takes the columns of a plan.
func (o *Objects) Start(plan table.Plan) {
	if plan.Names == nil {
		plan.Names = slices.Collect(slices.Chunk(plan.Columns, 1))
	}
	o.reader.plan = plan
	o.reader.wanted = newKeyTree(plan.Names)
	o.reader.used = make([]string, len(plan.Names))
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

// Values is the planned columns of one batch of objects.
type Values struct {
	batch   batch
	scanner *scanner
	columns []table.Column
}

// NewValues empties the columns, for Add to fill.
func (o *Objects) NewValues(columns []table.Column) *Values {
	count := len(o.reader.plan.Names)
	for i := range count {
		columns[i].Reset(table.Text)
	}
	return &Values{
		batch:   batch{reader: &o.reader, used: make([]string, count)},
		scanner: newScanner(o.reader.wanted, count),
		columns: columns,
	}
}

// Add appends a row, whose text holds as long as the object does, and until Release.
func (v *Values) Add(object []byte) error {
	if err := v.scanner.scan(buffers.String(object)); err != nil {
		cause, _, _ := strings.Cut(err.Error(), oneOnEachLine)
		return errors.New(cause)
	}
	v.batch.addValues(v.columns, v.scanner.found)
	return nil
}

// Commit notes the names that were used. It is called in the batches' order.
func (v *Values) Commit() error { return v.batch.Commit() }

// Release ends the use of the columns' text.
func (v *Values) Release() { v.batch.Release() }
