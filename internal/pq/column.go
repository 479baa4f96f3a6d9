package pq

import (
	"math"

	"github.com/parquet-go/parquet-go/format"

	"github.com/robotsieve/robotsieve/internal/buffers"
	"github.com/robotsieve/robotsieve/internal/table"
	"github.com/robotsieve/robotsieve/internal/when"
)

// meaning returns what a column's values are, and for a timestamp its units in a second.
func (l *leaf) meaning() (t table.Type, perSecond int64) {
	logical, converted := l.element.record(elementLogical), l.element.int(elementConverted)
	unit := logical.record(logicalTimestamp).record(timestampUnit)
	switch {
	case l.physical == format.ByteArray || l.physical == format.FixedLenByteArray:
		return table.Text, 1
	case l.physical == format.Int96:
		return table.Timestamp, 1
	case logical.has(logicalDate) || converted == convertedDate:
		return table.Date, 1
	case unit.has(unitMillis) || converted == convertedTimestampMillis:
		return table.Timestamp, 1e3
	case unit.has(unitMicros) || converted == convertedTimestampMicros:
		return table.Timestamp, 1e6
	case logical.has(logicalTimestamp):
		return table.Timestamp, 1e9
	}
	return table.Int64, 1
}

// appendTo adds the chunk's rows to a column. The leaf is not repeated.
func (c *chunk) appendTo(column *table.Column, arena *buffers.Arena) error {
	if err := c.locate(arena); err != nil {
		return err
	}
	first := len(column.Ints)
	for _, p := range c.pages {
		if err := c.decode(p, arena); err != nil {
			return err
		}
		from, to := int(max(c.from-p.firstRow, 0)), int(min(c.to, p.endRow)-p.firstRow)
		if p.def == nil {
			c.appendValues(column, p, from, to)
			continue
		}
		value := 0
		for row := 0; row < to; row++ {
			present := p.def[row] == c.maxDef
			if row >= from && present {
				c.appendValues(column, p, value, value+1)
			} else if row >= from {
				column.AddNull()
			}
			if present {
				value++
			}
		}
	}
	t, perSecond := c.meaning()
	for i := first; i < len(column.Ints) && (t == table.Date || perSecond > 1); i++ {
		if t == table.Date {
			column.Ints[i] *= when.Day
		} else {
			column.Ints[i] = table.Seconds(column.Ints[i], perSecond)
		}
	}
	return nil
}

func (c *chunk) appendValues(column *table.Column, p *page, from, to int) {
	source, isText := &p.contents, column.IsText()
	if p.indices != nil {
		source = &c.dictionary.contents
	}
	for i := from; i < to; i++ {
		at := i
		if p.indices != nil {
			at = int(p.indices[i])
		}
		switch value := source.value(at, c.width); {
		case isText:
			column.Text = append(column.Text, buffers.String(value))
		case c.physical == format.Int64:
			column.Ints = append(column.Ints, int64(le.Uint64(value)))
		default:
			column.AddInt(number(c.physical, value))
		}
	}
}

func number(physical format.Type, value []byte) (n int64, valid bool) {
	var float float64
	switch physical {
	case format.Boolean:
		return int64(value[0]), true
	case format.Int32:
		return int64(int32(le.Uint32(value))), true
	case format.Int96:
		const julianEpoch = 2440588
		return (int64(int32(le.Uint32(value[8:])))-julianEpoch)*when.Day + table.Seconds(int64(le.Uint64(value)), 1e9), true
	case format.Float:
		float = float64(math.Float32frombits(le.Uint32(value)))
	default:
		float = math.Float64frombits(le.Uint64(value))
	}
	return int64(math.Floor(float)), math.Abs(float) < math.MaxInt64
}
