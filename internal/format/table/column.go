package table

import (
	"iter"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/robotsieve/robotsieve/internal/timeparse"
)

// Type is the type of a column.
type Type uint8

// A reader gives Text, Int64, Timestamp and Date. A writer takes all but Date.
const (
	Text Type = iota
	Int64
	Timestamp // seconds since 1970, UTC
	Date      // its midnight, in seconds
	Int32
	Bool
	Binary
)

// TimestampUnits is how many units make a second in a Timestamp that is written. Delta tables allow only microseconds.
const TimestampUnits = 1_000_000

// Field describes a column to be written.
type Field struct {
	Name     string
	Type     Type
	Nullable bool
	// Stored, if set, is the column's type in a new Parquet file. Its values are then bytes, in Parquet's plain form.
	Stored Stored
}

// Stored is a type as Parquet's schema encodes it. Package pq makes them.
type Stored string

// Column holds values in Text or Ints, by its type. A null is "" or 0 there.
type Column struct {
	Type Type
	Text []string
	Ints []int64
	Null []bool // empty if no value is null
	// Index, in a column to be written, says which of the values each row has.
	// If it is nil the values are the rows'.
	Index []int32
	// Ends, in a column of lists that was read, says where each row's values end. It is empty in any other.
	Ends []int
	// Rounded, in a column that was read, tells of a float so large that other whole numbers round to it.
	Rounded bool
}

// Reset empties the column and keeps its memory.
func (c *Column) Reset(t Type) {
	clear(c.Text)
	*c = Column{
		Type: t,
		Text: c.Text[:0],
		Ints: c.Ints[:0],
		Null: c.Null[:0],
		Ends: c.Ends[:0],
	}
}

// IsText reports whether the values are in Text.
func (c *Column) IsText() bool { return c.Type == Text || c.Type == Binary }

// Len counts the values.
func (c *Column) Len() int { return len(c.Text) + len(c.Ints) }

// Rows counts the rows.
func (c *Column) Rows() int {
	if c.Index != nil {
		return len(c.Index)
	}
	return c.Len()
}

// IsList reports whether a row may have any number of values.
func (c *Column) IsList() bool { return len(c.Ends) > 0 }

// EndList ends a row of a column of lists. It has the values that were added since the row before.
func (c *Column) EndList() { c.Ends = append(c.Ends, c.Len()) }

// Texts returns a row's values in a column of text that was read.
func (c *Column) Texts(row int) []string {
	switch {
	case !c.IsList():
		return c.Text[row : row+1]
	case row == 0:
		return c.Text[:c.Ends[0]]
	}
	return c.Text[c.Ends[row-1]:c.Ends[row]]
}

// At returns which value a row has.
func (c *Column) At(row int) int {
	if c.Index != nil {
		return int(c.Index[row])
	}
	return row
}

// IsNull reports whether value i is null.
func (c *Column) IsNull(i int) bool { return i < len(c.Null) && c.Null[i] }

// AddNull appends a null.
func (c *Column) AddNull() {
	for n := c.Len(); len(c.Null) < n; {
		c.Null = append(c.Null, false)
	}
	c.Null = append(c.Null, true)
	if c.IsText() {
		c.Text = append(c.Text, "")
	} else {
		c.Ints = append(c.Ints, 0)
	}
}

// AddText appends text, or a null if it is empty.
func (c *Column) AddText(text string) {
	if text == "" {
		c.AddNull()
	} else {
		c.Text = append(c.Text, text)
	}
}

// AddInt appends n, or a null if it is not valid.
func (c *Column) AddInt(n int64, valid bool) {
	if valid {
		c.Ints = append(c.Ints, n)
	} else {
		c.AddNull()
	}
}

// AddRows appends the rows of another column to be written. The column must be empty, or filled by AddRows alone.
func (c *Column) AddRows(other *Column) {
	first := c.Len()
	c.Text = append(c.Text, other.Text...)
	c.Ints = append(c.Ints, other.Ints...)
	for i := range other.Len() {
		c.Null = append(c.Null, other.IsNull(i))
	}

	c.Index = slices.Grow(c.Index, other.Rows())
	for row := range other.Rows() {
		c.Index = append(c.Index, int32(first+other.At(row)))
	}
}

// NoteFloat sets Rounded, given a value of the column and how many bytes it was stored in.
func (c *Column) NoteFloat(value float64, size int) {
	exactBelow := [...]float64{2: 1 << 11, 4: 1 << 24, 8: 1 << 53}
	c.Rounded = c.Rounded || math.Abs(value) >= exactBelow[size]
}

// AddBool appends to a Bool column.
func (c *Column) AddBool(yes bool) {
	var value int64
	if yes {
		value = 1
	}
	c.Ints = append(c.Ints, value)
}

// String formats value i. A null is empty.
func (c *Column) String(i int) string {
	switch {
	case c.IsText():
		return c.Text[i]
	case c.IsNull(i):
		return ""
	case c.Type == Timestamp:
		return timeparse.Format(c.Ints[i])
	case c.Type == Date:
		day, _, _ := strings.Cut(timeparse.Format(c.Ints[i]), "T")
		return day
	case c.Type == Bool:
		return strconv.FormatBool(c.Ints[i] != 0)
	}
	return strconv.FormatInt(c.Ints[i], 10)
}

// Seconds rounds a count of smaller units down.
func Seconds(count, perSecond int64) int64 {
	if count < 0 {
		return (count+1)/perSecond - 1
	}
	return count / perSecond
}

// Runs yields the stretches [from, to) of marks that equal want.
func Runs(marks []bool, want bool) iter.Seq2[int, int] {
	return func(yield func(int, int) bool) {
		for from := 0; from < len(marks); from++ {
			to := from
			for to < len(marks) && marks[to] == want {
				to++
			}
			if to > from && !yield(from, to) {
				return
			}
			from = to
		}
	}
}

// MakeText turns a column of numbers or times into text.
func (c *Column) MakeText() {
	if c.IsText() {
		return
	}
	text := c.Text[:0]
	for i := range c.Ints {
		text = append(text, c.String(i))
	}
	c.Type = Text
	c.Text = text
	c.Ints = c.Ints[:0]
}

// Count counts the marks that equal want.
func Count(marks []bool, want bool) (n int) {
	for _, mark := range marks {
		if mark == want {
			n++
		}
	}
	return n
}

// NewColumns returns an empty column for each field.
func NewColumns(fields []Field) []Column {
	columns := make([]Column, len(fields))
	for i, field := range fields {
		columns[i].Type = field.Type
	}
	return columns
}

// Slice is a view of the rows [from, to).
func (c *Column) Slice(from, to int) Column {
	s := *c
	switch {
	case c.Index != nil:
		s.Index = c.Index[from:to]
		return s
	case c.IsText():
		s.Text = c.Text[from:to]
	default:
		s.Ints = c.Ints[from:to]
	}
	s.Null = c.Null[min(from, len(c.Null)):min(to, len(c.Null))]
	return s
}

// FormatValues returns the text that format gives for each value of each column.
func FormatValues(columns []Column, format func(column, value int) string) [][]string {
	formatted := make([][]string, len(columns))
	for c := range columns {
		for i := range columns[c].Len() {
			formatted[c] = append(formatted[c], format(c, i))
		}
	}
	return formatted
}
