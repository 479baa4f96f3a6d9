package csvfile

import (
	"bytes"
	"strings"

	"github.com/robotsieve/robotsieve/internal/buffers"
	"github.com/robotsieve/robotsieve/internal/format/table"
	"github.com/robotsieve/robotsieve/internal/format/textfile"
)

type batch struct {
	textfile.Batch
	reader  *reader
	columns []table.Column
	missing []int // how many unnamed cells each row lacks; negative for blank ones to spare
	padding int   // the separators that Extend will add for them
}

func (b *batch) add(record Record) {
	b.AddRow(b.Keep(record.Raw), record.Line)
	missing := len(b.reader.records.Header) - len(record.Cells)
	b.missing = append(b.missing, missing)
	b.padding += max(missing, 0) * b.reader.padded
	for i, cell := range b.reader.cells {
		if cell >= len(record.Cells) {
			b.columns[i].AddNull()
			continue
		}
		// A copy, since a cell would hold on to all the blank rows that were read with it.
		text := b.Arena.Keep(buffers.Bytes(record.Cells[cell]))
		b.columns[i].Text = append(b.columns[i].Text, buffers.String(text))
	}
}

func (b *batch) Decode(columns []table.Column) (int, error) {
	copy(columns, b.columns)
	return b.Rows(), nil
}

func (b *batch) Extend(output int, added []table.Column) error {
	separator := string(b.reader.records.Separator)
	afterLastColumn := func(row int, text []byte) (int, string) {
		at := beforeLineEnd(text)
		for range -b.missing[row] {
			at = bytes.LastIndex(text[:at], []byte(separator))
		}
		return at, strings.Repeat(separator, max(b.missing[row], 0))
	}
	cells := table.FormatValues(added, func(c, i int) string { return b.reader.cell(added[c].String(i)) })
	b.Insert(output, added, cells, afterLastColumn)
	return nil
}
