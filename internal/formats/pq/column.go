package pq

import (
	"github.com/robotsieve/robotsieve/internal/buffers"
	"github.com/robotsieve/robotsieve/internal/table"
)

// appendTo adds the chunk's rows to a column. The leaf is not repeated.
func (c *chunk) appendTo(column *table.Column, m meaning, arena *buffers.Arena) error {
	if err := c.locate(arena); err != nil {
		return err
	}
	first := len(column.Ints)
	for _, p := range c.pages {
		if err := c.decode(p, arena); err != nil {
			return err
		}
		c.appendPage(column, m, c.clip(p))
	}
	if m.perSecond > 1 {
		for i := first; i < len(column.Ints); i++ {
			column.Ints[i] = table.Seconds(column.Ints[i], m.perSecond)
		}
	}
	return nil
}

func (c *chunk) appendPage(column *table.Column, m meaning, p *page) {
	if p.def == nil {
		c.appendValues(column, m, p, 0, p.count)
		return
	}
	value := 0
	for _, def := range p.def {
		if def != c.maxDef {
			column.AddNull()
			continue
		}
		c.appendValues(column, m, p, value, value+1)
		value++
	}
}

func (c *chunk) appendValues(column *table.Column, m meaning, p *page, from, to int) {
	source := &p.contents
	if p.indices != nil {
		source = &c.dictionary.contents
	}
	for i := from; i < to; i++ {
		at := i
		if p.indices != nil {
			at = int(p.indices[i])
		}
		value := source.value(at, c.width)
		switch {
		case m.add != nil:
			m.add(column, value)
		case m.columnType == table.Text:
			column.Text = append(column.Text, buffers.String(value))
		default:
			column.Ints = append(column.Ints, int64(le.Uint64(value)))
		}
	}
}
