package pq

import (
	"github.com/robotsieve/robotsieve/internal/buffers"
	"github.com/robotsieve/robotsieve/internal/format/table"
)

// appendTo adds the chunk's rows to a column. The leaf is not repeated.
func (c *chunk) appendTo(column *table.Column, m conversion, arena *buffers.Arena) error {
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
		toSeconds(column.Ints[first:], m.perSecond)
	}
	return nil
}

// toSeconds names each unit, because dividing by a constant is several times as fast.
func toSeconds(counts []int64, perSecond int64) {
	for i, count := range counts {
		switch perSecond {
		case 1e3:
			counts[i] = table.Seconds(count, 1e3)
		case 1e6:
			counts[i] = table.Seconds(count, 1e6)
		default:
			counts[i] = table.Seconds(count, 1e9)
		}
	}
}

func (c *chunk) appendPage(column *table.Column, m conversion, p *page) {
	if p.def == nil {
		c.appendValues(column, m, p, 0, p.count)
		return
	}
	value := 0
	for def := p.def; len(def) > 0; {
		if def[0] != c.leaf.maxDef {
			column.AddNull()
			def = def[1:]
			continue
		}
		present := 1
		for present < len(def) && def[present] == c.leaf.maxDef {
			present++
		}
		c.appendValues(column, m, p, value, value+present)
		value += present
		def = def[present:]
	}
}

func (c *chunk) appendValues(column *table.Column, m conversion, p *page, from, to int) {
	switch {
	case m.add == nil && p.indices == nil && c.leaf.width == 0:
		column.Text = appendTexts(column.Text, p.plain, p.starts[from:to+1])
	case m.add == nil && p.indices == nil && m.columnType != table.Text:
		column.Ints = appendInts(column.Ints, p.valueRange(from, to, c.leaf.width))
	default:
		c.appendEach(column, m, p, from, to)
	}
}

// appendTexts adds views of plain byte arrays. The last of starts is where they end.
func appendTexts(texts []string, plain []byte, starts []uint32) []string {
	all := buffers.String(plain)
	start := starts[0]
	for _, end := range starts[1:] {
		texts = append(texts, all[start+4:end])
		start = end
	}
	return texts
}

func appendInts(ints []int64, plain []byte) []int64 {
	for ; len(plain) >= 8; plain = plain[8:] {
		ints = append(ints, int64(le.Uint64(plain)))
	}
	return ints
}

func (c *chunk) appendEach(column *table.Column, m conversion, p *page, from, to int) {
	source := &p.contents
	if p.indices != nil {
		source = &c.dictionary.contents
	}
	for i := from; i < to; i++ {
		at := i
		if p.indices != nil {
			at = int(p.indices[i])
		}
		value := source.value(at, c.leaf.width)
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
