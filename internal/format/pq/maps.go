package pq

// This file reads a map as one column of JSON text, in which a dotted name can find a key.

import (
	"slices"

	"github.com/robotsieve/robotsieve/internal/buffers"
	"github.com/robotsieve/robotsieve/internal/format/table"
)

// noteMap marks the leaves of a group if it is a map outside any list, with one leaf of keys and one of values.
func noteMap(group *leaf, leaves []leaf) {
	isMap := group.annotated(logicalMap, convertedMap, convertedMapKeyValue)
	if !isMap || group.maxRep > 0 || len(leaves) != 2 || leaves[0].maxRep != 1 || leaves[1].maxRep == 0 {
		return
	}
	leaves[0].mapName = group.name
	leaves[0].entryDef = group.maxDef + 1
	leaves[1].entryDef = group.maxDef + 1
}

// mapIndex returns the leaf that holds the keys of a map, or -1.
func (f *footer) mapIndex(name string) int {
	return slices.IndexFunc(f.leaves, func(l leaf) bool { return l.mapName != "" && l.mapName == name })
}

// entries is one leaf of a map, for the rows of one part.
type entries struct {
	values  table.Column // a list for each entry, which has a null where a value is missing
	rowEnds []int        // where each row's entries end
}

// decodeMap takes the leaf of the keys.
func (b *batch) decodeMap(column *table.Column, index int) error {
	column.Reset(table.Text)
	var size int64
	for _, p := range b.parts {
		keys, err := p.chunks[index].readEntries(&b.arena)
		if err != nil {
			return err
		}
		values, err := p.chunks[index+1].readEntries(&b.arena)
		if err != nil {
			return err
		}
		name := p.chunks[index].leaf.mapName
		if len(keys.rowEnds) != p.rows || !slices.Equal(keys.rowEnds, values.rowEnds) {
			return corrupt("the keys and values of column %q differ in number", name)
		}

		from := 0
		for _, to := range keys.rowEnds {
			object := table.FormatMap(&keys.values, &values.values, from, to)
			column.AddText(object)
			from = to
			size += int64(len(object))
			if err := p.chunks[index].leaf.limiter.hold(name, size); err != nil {
				return err
			}
		}
	}
	return nil
}

func (c *chunk) readEntries(arena *buffers.Arena) (*entries, error) {
	if err := c.locate(arena); err != nil {
		return nil, err
	}
	m := c.leaf.conversion()
	e := &entries{values: table.Column{Type: m.columnType}}
	for _, p := range c.pages {
		if err := c.decode(p, arena); err != nil {
			return nil, err
		}
		if err := c.leaf.limiter.hold(c.leaf.name, int64(e.values.Len()+p.count)*rowWeight); err != nil {
			return nil, err
		}
		c.appendEntries(e, m, p)
	}
	if m.perSecond > 1 {
		toSeconds(e.values.Ints, m.perSecond)
	}
	return e, nil
}

// appendEntries passes over the page's rows that belong to other parts of the row group.
func (c *chunk) appendEntries(e *entries, m conversion, p *page) {
	row := p.firstRow
	value := 0
	for level, rep := range p.rep {
		if level > 0 && rep == 0 {
			row++
		}
		def := c.leaf.maxDef
		if p.def != nil {
			def = p.def[level]
		}
		if def == c.leaf.maxDef {
			value++
		}
		if row < c.from || row >= c.to {
			continue
		}

		switch {
		case def == c.leaf.maxDef:
			c.appendValues(&e.values, m, p, value-1, value)
		case def >= c.leaf.entryDef:
			e.values.AddNull()
		}
		e.noteLevel(rep, def >= c.leaf.entryDef)
	}
}

// noteLevel moves the ends of the last row and entry, or starts new ones, after a level's value was added.
func (e *entries) noteLevel(rep byte, isEntry bool) {
	if rep > 1 && len(e.values.Ends) > 0 { // a list within the entry goes on
		e.values.Ends = e.values.Ends[:len(e.values.Ends)-1]
	}
	if isEntry {
		e.values.EndList()
	}
	if rep > 0 && len(e.rowEnds) > 0 {
		e.rowEnds = e.rowEnds[:len(e.rowEnds)-1]
	}
	e.rowEnds = append(e.rowEnds, len(e.values.Ends))
}
