package sinks

import (
	"maps"
	"slices"

	"github.com/robotsieve/robotsieve/internal/batch"
	"github.com/robotsieve/robotsieve/internal/buffers"
	"github.com/robotsieve/robotsieve/internal/format/table"
	"github.com/robotsieve/robotsieve/policy"
)

// A verdictColumn has one of text and number, unless its value differs between the rows of a ruling.
type verdictColumn struct {
	table.Field
	text   func(*policy.Ruling) string
	number func(*policy.Ruling) int
}

func textColumn(name string, nullable bool, text func(*policy.Ruling) string) verdictColumn {
	return verdictColumn{Field: table.Field{Name: name, Type: table.Text, Nullable: nullable}, text: text}
}

func numberColumn(name string, number func(*policy.Ruling) int) verdictColumn {
	return verdictColumn{Field: table.Field{Name: name, Type: table.Int32, Nullable: true}, number: number}
}

var verdictColumns = slices.Concat(commonColumns, signalColumns(), []verdictColumn{otherSignalsColumn})

var otherSignalsColumn = textColumn("other_signals", false, func(r *policy.Ruling) string { return r.OtherSignals })

var commonColumns = []verdictColumn{
	{Field: table.Field{Name: "keep", Type: table.Bool}},
	textColumn("preference", false, func(r *policy.Ruling) string { return r.Preference }),
	textColumn("reason", false, func(r *policy.Ruling) string { return r.Reason }),
	textColumn("decided_by", true, func(r *policy.Ruling) string { return r.DecidedBy }),
	textColumn("rule", true, func(r *policy.Ruling) string { return r.Rule }),
	numberColumn("line", func(r *policy.Ruling) int { return r.Line }),
	{Field: table.Field{Name: "captured_at", Type: table.Timestamp, Nullable: true}},
	numberColumn("status", func(r *policy.Ruling) int { return r.Status }),
	textColumn("basis", true, func(r *policy.Ruling) string { return r.Basis }),
	textColumn("origin", true, nil),
	textColumn("certainty", true, func(r *policy.Ruling) string { return r.Certainty }),
	textColumn("evidence", false, func(r *policy.Ruling) string { return r.Evidence.String() }),
}

// signalColumns has one for each entry of package policy's table of signals that asks for it.
func signalColumns() (columns []verdictColumn) {
	for _, signal := range policy.AllSignals() {
		if signal.Field != nil {
			text := func(r *policy.Ruling) string { return *signal.Field(r) }
			columns = append(columns, textColumn(signal.Name, false, text))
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

// verdictValues gives most columns as one value for each ruling, which is what makes writing them cheap.
func verdictValues(decided *batch.Rows, arena *buffers.Arena) []table.Column {
	columns := make([]table.Column, len(verdictColumns))
	for i, c := range verdictColumns {
		column := &columns[i]
		switch {
		case c.Type == table.Timestamp:
			*column = capturedAt(decided)
		case c.Type == table.Text && c.text == nil:
			*column = twins(decided, arena)
		default:
			*column = table.Column{Type: c.Type, Index: decided.Index}
			for r := range decided.Rulings {
				c.addValue(column, &decided.Rulings[r])
			}
		}
	}
	return columns
}

func (c *verdictColumn) addValue(column *table.Column, r *policy.Ruling) {
	switch {
	case c.number != nil:
		column.AddInt(int64(c.number(r)), c.number(r) != 0)
	case c.text == nil:
		column.AddBool(r.Keep)
	case c.Nullable:
		column.AddText(c.text(r))
	default:
		column.Text = append(column.Text, c.text(r))
	}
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

func capturedAt(decided *batch.Rows) table.Column {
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
