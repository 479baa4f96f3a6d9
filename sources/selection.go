package sources

// This file makes the columns that are wanted of a file from those that it stores.

import (
	"slices"
	"strings"

	"github.com/robotsieve/robotsieve/internal/format/jsonl"
	"github.com/robotsieve/robotsieve/internal/format/table"
)

// absent is the place of a column that is not read.
const absent = -1

// notJSON stands for a value that was to come from JSON text, where the text is none. It is no URL and no time.
const notJSON = "(not JSON)"

// A selection says what a reader decodes, and how each wanted column follows from that.
type selection struct {
	table.Plan
	picks []pick
}

// A pick is one wanted column. A row takes it from the stored column, or else from the first holder that is not
// blank. With neither it is a constant.
type pick struct {
	stored int // a place in the Plan, or absent
	// alternates are stored columns for the rows in which that one is blank, best first.
	alternates []int
	holders    []holder
	constant   string
	// urls makes it a column of text, which may have any number of values in a row.
	urls bool
}

// A holder is a stored column of JSON text, with the dotted name of what is wanted inside it.
type holder struct {
	stored int
	key    string
}

// listsOf names the columns inside lists, which the reader's Columns may not.
func listsOf(reader table.Reader) []string {
	if nested, ok := reader.(table.Nested); ok {
		return nested.Lists()
	}
	return nil
}

func storedColumns(reader table.Reader) []string {
	return slices.Concat(reader.Columns(), listsOf(reader))
}

// add plans a column that was chosen from the names, and returns its place. Where each line has its own keys the
// choice is made again on every line. If the first name has dots, it may lead into JSON text.
func (s *selection) add(reader table.Reader, column string, names []string, urls bool) int {
	p := pick{stored: absent, urls: urls}
	_, byLine := reader.(table.Keyed)
	columns := storedColumns(reader)
	if stored := findColumn(columns, column); stored != "" && !byLine {
		return s.addStored(stored, names, urls)
	}

	for outer, key := range splits(names[0]) {
		if !byLine {
			outer = findColumn(columns, outer)
		}
		if outer != "" {
			p.holders = append(p.holders, holder{stored: s.store(outer, []string{outer}, urls), key: key})
		}
	}
	if byLine || len(p.holders) == 0 {
		p.stored = s.store(column, names, urls)
	}
	return s.place(p)
}

// addAlternates lets a planned column fall back on the other stored columns that have one of the names, as a format
// whose lines have their own keys does by itself.
func (s *selection) addAlternates(reader table.Reader, place int, names []string) {
	if _, byLine := reader.(table.Keyed); byLine || place == absent || s.picks[place].stored == absent {
		return
	}
	p := &s.picks[place]
	skipped := append([]string{"", s.Columns[p.stored]}, listsOf(reader)...)
	for _, name := range names {
		column := findColumn(reader.Columns(), name)
		if !slices.Contains(skipped, column) {
			skipped = append(skipped, column)
			p.alternates = append(p.alternates, s.store(column, []string{column}, false))
		}
	}
}

// addStored is add for a column that is never inside JSON text.
func (s *selection) addStored(column string, names []string, urls bool) int {
	return s.place(pick{stored: s.store(column, names, urls), urls: urls})
}

// addExact is addStored for a column that is to lose nothing.
func (s *selection) addExact(column string) int {
	s.Exact = append(s.Exact, len(s.Columns))
	return s.addStored(column, []string{column}, false)
}

// addAsWritten is addStored for a key of JSON Lines whose value is to stay JSON.
func (s *selection) addAsWritten(key string) int {
	s.AsWritten = append(s.AsWritten, len(s.Columns))
	return s.addStored(key, []string{key}, false)
}

func (s *selection) addConstant(value string) int {
	return s.place(pick{stored: absent, constant: value})
}

func (s *selection) place(p pick) int {
	s.picks = append(s.picks, p)
	return len(s.picks) - 1
}

func (s *selection) store(column string, names []string, lists bool) int {
	place := len(s.Columns)
	s.Columns = append(s.Columns, column)
	s.Names = append(s.Names, names)
	if lists {
		s.Lists = append(s.Lists, place)
	}
	return place
}

// decoded is the room for one batch of a selection. Using it again saves its memory.
type decoded struct {
	columns []table.Column // for each pick
	stored  []table.Column
	// found and missed tell whether the holders had their keys, and whether they had something else.
	found, missed bool
}

func atLeast(columns []table.Column, n int) []table.Column {
	return append(columns, make([]table.Column, max(n-len(columns), 0))...)
}

// decode is safe for concurrent use, each call with its own room.
func (s *selection) decode(batch table.Batch, d *decoded) (rows int, err error) {
	d.columns = atLeast(d.columns, len(s.picks))
	d.stored = atLeast(d.stored, len(s.Columns))
	rows, err = batch.Decode(d.stored[:len(s.Columns)])
	if err != nil {
		return 0, err
	}

	for i := range s.picks {
		p := &s.picks[i]
		column := &d.columns[i]
		for _, alternate := range p.alternates {
			fillBlanks(&d.stored[p.stored], &d.stored[alternate])
		}
		switch {
		case len(p.holders) > 0 || p.urls && hasArrays(&d.stored[p.stored]):
			d.extract(p, rows, column)
		case p.stored != absent:
			*column, d.stored[p.stored] = d.stored[p.stored], *column
		default:
			column.Reset(table.Text)
			for range rows {
				column.AddText(p.constant)
			}
		}
		if p.urls {
			column.MakeText()
		}
	}
	return rows, nil
}

// fillBlanks gives each row that is blank in a column the value that it has in an alternate one.
func fillBlanks(column, alternate *table.Column) {
	if column.IsList() {
		return
	}
	for row := range column.Len() {
		if !isBlank(column, row) || isBlank(alternate, row) {
			continue
		}
		if column.IsText() || column.Type != alternate.Type {
			column.MakeText()
			column.Text[row] = alternate.String(row)
		} else {
			column.Ints[row] = alternate.Ints[row]
		}
		if column.IsNull(row) {
			column.Null[row] = false
		}
	}
}

func isBlank(column *table.Column, row int) bool {
	return column.IsNull(row) || column.IsText() && strings.TrimSpace(column.Text[row]) == ""
}

func hasArrays(column *table.Column) bool { return slices.ContainsFunc(column.Text, looksLikeArray) }

func looksLikeArray(text string) bool {
	if text != "" && text[0] <= ' ' {
		text = strings.TrimSpace(text)
	}
	return text != "" && (text[0] == '[' || text[0] == '{' || text[0] == '(' && text != notJSON)
}

// extract fills a column whose values have to be taken out of JSON text.
func (d *decoded) extract(p *pick, rows int, column *table.Column) {
	e := extractor{column: column, urls: p.urls, array: jsonl.NewPath("", true)}
	paths := make([]*jsonl.Path, len(p.holders))
	for i, h := range p.holders {
		paths[i] = jsonl.NewPath(h.key, p.urls)
		d.stored[h.stored].MakeText()
	}
	if p.stored != absent {
		d.stored[p.stored].MakeText()
	}

	column.Reset(table.Text)
	for row := range rows {
		first := column.Len()
		if p.stored != absent {
			e.add(d.stored[p.stored].Texts(row))
			d.found = d.found || column.Len() > first
		}
		for i, h := range p.holders {
			if column.Len() == first {
				e.addInside(d.stored[h.stored].Texts(row), paths[i])
			}
		}
		e.endRow(first)
	}

	d.missed = d.missed || e.broken
	for _, path := range paths {
		d.found = d.found || path.Found
		d.missed = d.missed || path.Missed
	}
}

// An extractor adds the values of one row after another to a column.
type extractor struct {
	column *table.Column
	urls   bool
	array  *jsonl.Path
	broken bool // some text was not JSON
}

// add leaves out empty values. Among URLs, the text of a JSON array stands for its items.
func (e *extractor) add(values []string) {
	for _, value := range values {
		if e.urls && looksLikeArray(value) {
			e.addItems(value)
		} else if value != "" {
			e.column.AddText(value)
		}
	}
}

// addItems keeps text that is no array, since a URL can start with a bracket too.
func (e *extractor) addItems(text string) {
	items, ok := e.array.Values(text)
	if !ok {
		e.column.AddText(text)
		return
	}
	e.column.Text = append(e.column.Text, items...)
}

func (e *extractor) addInside(texts []string, path *jsonl.Path) {
	for _, text := range texts {
		values, ok := path.Values(text)
		if !ok {
			e.broken = true
			values = []string{notJSON}
		}
		e.add(values)
	}
}

// endRow is told where the row's values start. Several values where one belongs are spelled as a list,
// which no time parses as.
func (e *extractor) endRow(first int) {
	values := e.column.Text[first:]
	switch {
	case e.urls:
		e.column.EndList()
	case len(values) == 0:
		e.column.AddNull()
	case len(values) > 1:
		e.column.Text = append(e.column.Text[:first], "["+strings.Join(values, ", ")+"]")
	}
}
