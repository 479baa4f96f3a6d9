package sources

// This file reads the columns that are copied into the verdicts.

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/robotsieve/robotsieve/internal/format/table"
)

// CarriedFields describes the layout's CarryColumns in this file, if the request was for them.
func (c *Corpus) CarriedFields() []table.Field { return c.carried }

// nameCarried makes each column text, which it stays in a file that states no types.
func (p *planner) nameCarried() {
	if !p.request.Carry {
		return
	}
	for _, name := range p.request.CarryColumns {
		p.corpus.carried = append(p.corpus.carried, table.Field{Name: name, Type: table.Text, Nullable: true})
	}
}

func (p *planner) planCarried(ctx context.Context) error {
	for i := range p.corpus.carried {
		place, err := p.addCarried(ctx, &p.corpus.carried[i])
		if err != nil {
			return err
		}
		p.corpus.places.carried = append(p.corpus.places.carried, place)
	}
	return nil
}

// addCarried gives the field the type that the file states, and returns the column's place.
func (p *planner) addCarried(ctx context.Context, field *table.Field) (int, error) {
	names := []string{field.Name}
	stored := findColumn(storedColumns(p.corpus.Reader), field.Name)
	typed, isTyped := p.corpus.Reader.(table.Typed)
	inside := func(column string) bool { return strings.HasPrefix(column, field.Name+".") }
	switch {
	case stored == "" && isTyped && slices.ContainsFunc(p.corpus.Columns(), inside):
		return 0, fmt.Errorf("--carry-columns: column %q is a group of fields: "+
			"name a column with one value in each row, such as a struct's field by its dotted name", field.Name)
	case stored == "":
		column, err := p.named(ctx, "--carry-columns", field.Name)
		if err != nil {
			return 0, err
		}
		return p.add(column, names, false), nil
	case !isTyped:
		return p.corpus.places.addStored(stored, names, false), nil
	}

	stated, err := typed.Field(stored)
	if err != nil {
		return 0, fmt.Errorf("--carry-columns: %w", err)
	}
	field.Type = stated.Type
	field.Stored = stated.Stored
	return p.corpus.places.addExact(stored), nil
}

func (c *Corpus) decodeCarried(batch table.Batch, p *Pages) error {
	p.Carried = p.Carried[:0]
	for i, place := range c.places.carried {
		column := &p.columns[place]
		if len(c.places.picks[place].holders) > 0 {
			nullWhereNotJSON(column)
		}
		p.Carried = append(p.Carried, *column)
		if c.carried[i].Type != table.Text {
			continue
		}
		row := slices.IndexFunc(column.Text, func(text string) bool { return !utf8.ValidString(text) })
		if row >= 0 {
			return fmt.Errorf("%s %d: the carried column %q is not UTF-8, as text in Parquet must be: mend it",
				PlaceName(c.file.Rel), batch.Place(row), c.carried[i].Name)
		}
	}
	return nil
}

func nullWhereNotJSON(column *table.Column) {
	column.Null = append(column.Null, make([]bool, column.Len()-len(column.Null))...)
	for row, text := range column.Text {
		if text == notJSON {
			column.Text[row] = ""
			column.Null[row] = true
		}
	}
}
