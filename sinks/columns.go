package sinks

import (
	"maps"
	"slices"

	"github.com/robotsieve/robotsieve/internal/batch"
	"github.com/robotsieve/robotsieve/internal/buffers"
	"github.com/robotsieve/robotsieve/internal/format/table"
	"github.com/robotsieve/robotsieve/policy"
)

// A verdictColumn has one of ofRuling and ofRows.
type verdictColumn struct {
	table.Field
	// ofRuling adds a value that all the rows of a ruling share.
	ofRuling func(*table.Column, *policy.Ruling)
	ofRows   func(*batch.Rows, *buffers.Arena) table.Column
	// parse is set for a column of a ruling's text, and reads a value back.
	parse func(*policy.Ruling, string)
}

// verdictColumns lists the verdict columns, in the order of the files.
var verdictColumns = slices.Concat(
	[]verdictColumn{
		{
			Field:    table.Field{Name: "keep", Type: table.Bool},
			ofRuling: func(column *table.Column, r *policy.Ruling) { column.AddBool(r.Keep) },
		},
		textColumn("preference", func(r *policy.Ruling) *string { return &r.Preference }),
		textColumn("reason", func(r *policy.Ruling) *string { return &r.Reason }),
		nullableTextColumn("decided_by", func(r *policy.Ruling) *string { return &r.DecidedBy }),
		nullableTextColumn("rule", func(r *policy.Ruling) *string { return &r.Rule }),
		numberColumn("line", func(r *policy.Ruling) int { return r.Line }),
		{Field: table.Field{Name: "captured_at", Type: table.Timestamp, Nullable: true}, ofRows: capturedAt},
		numberColumn("status", func(r *policy.Ruling) int { return r.Status }),
		nullableTextColumn("basis", func(r *policy.Ruling) *string { return &r.Basis }),
		{Field: table.Field{Name: "origin", Type: table.Text, Nullable: true}, ofRows: twins},
		nullableTextColumn("certainty", func(r *policy.Ruling) *string { return &r.Certainty }),
		{
			Field:    table.Field{Name: "evidence", Type: table.Text},
			ofRuling: func(column *table.Column, r *policy.Ruling) { addNonNull(column, r.Evidence.String()) },
			parse:    func(r *policy.Ruling, text string) { r.Evidence = policy.GradeNamed(text) },
		},
	},
	signalColumns(),
	[]verdictColumn{textColumn("other_signals", func(r *policy.Ruling) *string { return &r.OtherSignals })},
)

// signalColumns has one for each entry of package policy's table of signals that asks for it.
func signalColumns() (columns []verdictColumn) {
	for _, signal := range policy.AllSignals() {
		if signal.Field != nil {
			columns = append(columns, textColumn(signal.Name, signal.Field))
		}
	}
	return columns
}

func textColumn(name string, field func(*policy.Ruling) *string) verdictColumn {
	return verdictColumn{
		Field:    table.Field{Name: name, Type: table.Text},
		ofRuling: func(column *table.Column, r *policy.Ruling) { addNonNull(column, *field(r)) },
		parse:    func(r *policy.Ruling, text string) { *field(r) = text },
	}
}

func addNonNull(column *table.Column, text string) { column.Text = append(column.Text, text) }

// nullableTextColumn writes an empty text as a null.
func nullableTextColumn(name string, field func(*policy.Ruling) *string) verdictColumn {
	c := textColumn(name, field)
	c.Nullable = true
	c.ofRuling = func(column *table.Column, r *policy.Ruling) { column.AddText(*field(r)) }
	return c
}

// numberColumn writes 0 as a null.
func numberColumn(name string, number func(*policy.Ruling) int) verdictColumn {
	return verdictColumn{
		Field:    table.Field{Name: name, Type: table.Int32, Nullable: true},
		ofRuling: func(column *table.Column, r *policy.Ruling) { column.AddInt(int64(number(r)), number(r) != 0) },
	}
}

// TextColumn is a verdict column that holds a field of a ruling as text.
type TextColumn struct {
	// Name has no prefix.
	Name string
	// Set gives a ruling the value that the column has.
	Set func(r *policy.Ruling, text string)
}

// TextColumns lists them, for a reader of verdicts.
func TextColumns() (columns []TextColumn) {
	for _, c := range verdictColumns {
		if c.parse != nil {
			columns = append(columns, TextColumn{Name: c.Name, Set: c.parse})
		}
	}
	return columns
}

func verdictFields(prefix string) []table.Field {
	fields := make([]table.Field, len(verdictColumns))
	for i, c := range verdictColumns {
		fields[i] = c.Field
		fields[i].Name = prefix + c.Name
	}
	return fields
}

// Columns names the verdict columns, in their order.
func (t *Target) Columns() (names []string) {
	for _, field := range verdictFields(t.Prefix) {
		names = append(names, field.Name)
	}
	return names
}

// SpellVerdicts calls visit with the verdict of each decided row as text, in the order of Target.Columns.
// A null is empty. The slice is used again for the next row.
func SpellVerdicts(decided *batch.Rows, visit func(row int, values []string) error) error {
	var arena buffers.Arena
	defer arena.Release()
	columns := verdictValues(decided, &arena)
	for i := range columns {
		columns[i].MakeText()
	}
	values := make([]string, len(columns))
	for row := range decided.Index {
		for i := range columns {
			values[i] = columns[i].Text[columns[i].At(row)]
		}
		if err := visit(row, values); err != nil {
			return err
		}
	}
	return nil
}

// Values gives the verdicts of a batch in the order of Fields. They hold until the arena is released.
func (t *Target) Values(decided *batch.Rows, arena *buffers.Arena) []table.Column {
	if len(decided.Index) == 0 {
		return table.NewColumns(t.Fields())
	}
	return verdictValues(decided, arena)
}

// verdictValues gives most columns as one value for each ruling, which is what makes writing them cheap.
func verdictValues(decided *batch.Rows, arena *buffers.Arena) []table.Column {
	columns := make([]table.Column, len(verdictColumns))
	for i, c := range verdictColumns {
		if c.ofRows != nil {
			columns[i] = c.ofRows(decided, arena)
			continue
		}
		columns[i] = table.Column{Type: c.Type, Index: decided.Index}
		for r := range decided.Rulings {
			c.ofRuling(&columns[i], &decided.Rulings[r])
		}
	}
	return columns
}

// markRows asks once for each ruling, and gives the answer for each row.
func markRows(decided *batch.Rows, holds func(*policy.Ruling) bool) []bool {
	answers := make([]bool, len(decided.Rulings))
	for i := range answers {
		answers[i] = holds(&decided.Rulings[i])
	}

	marks := make([]bool, len(decided.Index))
	for row, index := range decided.Index {
		marks[row] = answers[index]
	}
	return marks
}

func capturedAt(decided *batch.Rows, _ *buffers.Arena) table.Column {
	null := markRows(decided, func(r *policy.Ruling) bool { return r.Basis == "" })
	return table.Column{Type: table.Timestamp, Ints: decided.CapturedAt, Null: null}
}

func twins(decided *batch.Rows, arena *buffers.Arena) table.Column {
	column := table.Column{Type: table.Text, Index: buffers.Numbers[int32](arena, len(decided.Index))}
	clear(column.Index)
	column.AddNull()
	for _, row := range slices.Sorted(maps.Keys(decided.Twins)) {
		column.Index[row] = int32(column.Len())
		column.AddText(decided.Twins[row])
	}
	return column
}
