package pq

// This file reads a leaf that is inside lists, as any number of values in each row.

import (
	"bytes"

	"github.com/robotsieve/robotsieve/internal/buffers"
	"github.com/robotsieve/robotsieve/internal/format/table"
)

// Lists implements table.Nested. The names leave out the levels that only make up a list, such as list.element.
func (r *Reader) Lists() (names []string) {
	for _, l := range r.footer.leaves {
		if l.maxRep > 0 {
			names = append(names, l.shortName)
		}
	}
	return names
}

// shorten gives a child of l its short name, by the format's rules for the lists of today's and earlier writers.
func (l *leaf) shorten(child *leaf) {
	name := child.element.text(elementName)
	repeated := child.maxRep > l.maxRep
	child.shortName = l.shortName
	switch {
	case repeated && l.annotated(logicalList, convertedList):
		isElement := name == "array" || name == l.element.text(elementName)+"_tuple"
		child.wrapsElement = !isElement && child.element.int(elementChildren) == 1
	case l.wrapsElement && !repeated:
	default:
		child.shortName += "." + name
	}
}

// appendLists adds the chunk's rows to a column of lists. Lists within lists are flattened, and nulls left out.
func (c *chunk) appendLists(column *table.Column, m conversion, arena *buffers.Arena) error {
	if err := c.locate(arena); err != nil {
		return err
	}
	for _, p := range c.pages {
		if err := c.decode(p, arena); err != nil {
			return err
		}
		if err := c.leaf.limiter.hold(c.leaf.name, int64(column.Len()+p.present)*rowWeight); err != nil {
			return err
		}
		c.appendListPage(column, m, p)
	}
	return nil
}

// appendListPage passes over the page's rows that belong to other parts of the row group.
func (c *chunk) appendListPage(column *table.Column, m conversion, p *page) {
	value := 0
	for level, row := 0, p.firstRow; level < p.count && row < c.to; row++ {
		end := p.count
		if next := bytes.IndexByte(p.rep[level+1:], 0); next >= 0 {
			end = level + 1 + next
		}
		present := end - level
		if p.def != nil {
			present = bytes.Count(p.def[level:end], []byte{c.leaf.maxDef})
		}

		if row >= c.from {
			if p.rep[level] != 0 { // the row began on the page before
				column.Ends = column.Ends[:len(column.Ends)-1]
			}
			if present > 0 {
				c.appendValues(column, m, p, value, value+present)
			}
			column.EndList()
		}
		level = end
		value += present
	}
}
