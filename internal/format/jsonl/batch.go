package jsonl

import (
	"bytes"
	"cmp"
	"encoding/json"
	"slices"

	"github.com/robotsieve/robotsieve/internal/buffers"
	"github.com/robotsieve/robotsieve/internal/format/table"
	"github.com/robotsieve/robotsieve/internal/format/textfile"
)

type batch struct {
	textfile.Batch
	reader       *Reader
	line, offset int64    // before the batch
	lines        int64    // or the items of an array
	used         []string // as in Reader
}

// Weight allows for very short lines, whose verdicts take far more memory than their text.
func (b *batch) Weight() int64 { return max(b.Batch.Weight(), 256*b.lines) }

func (b *batch) Decode(columns []table.Column) (int, error) {
	count := len(b.reader.plan.Names)
	for i := range count {
		columns[i].Reset(table.Text)
	}
	b.used = make([]string, count)
	s := newScanner(b.reader.wanted, count)
	if b.reader.array != nil {
		return b.decodeItems(s, columns)
	}

	number := b.line
	end := b.offset
	for line := range bytes.Lines(b.Text) {
		number++
		end += int64(len(line))
		if isBlank(line) {
			continue
		}
		fault := s.scan(buffers.String(line))
		if fault == nil {
			b.AddRow(line, number)
			b.addValues(columns, s.found)
			continue
		}
		bad := &table.BadLine{
			Line:   number,
			Offset: end - int64(len(line)),
			Err:    fault,
		}
		if err := b.Reject(line, bad); err != nil {
			return 0, err
		}
	}
	return b.Rows(), nil
}

func (b *batch) addValues(columns []table.Column, found []match) {
	for i := range found {
		value := found[i].value
		if isNull(value) {
			b.addNull(columns, i, value != "")
			continue
		}
		if value[0] == '"' && !slices.Contains(b.reader.plan.AsWritten, i) {
			value = unquote(value, &b.Arena)
		}
		columns[i].Text = append(columns[i].Text, value)
		if b.used[i] == "" {
			b.used[i] = b.reader.plan.Names[i][found[i].rank]
		}
	}
}

func (b *batch) addNull(columns []table.Column, i int, written bool) {
	if written && slices.Contains(b.reader.plan.NullAsEmpty, i) {
		columns[i].Text = append(columns[i].Text, "")
		return
	}
	columns[i].AddNull()
}

func (b *batch) Commit() error {
	for i, name := range b.used {
		b.reader.used[i] = cmp.Or(b.reader.used[i], name)
	}
	return b.Batch.Commit()
}

func quote(text string) string {
	quoted, _ := json.Marshal(text) // a string always marshals
	return string(quoted)
}

func (b *batch) Extend(output int, added []table.Column) error {
	keys := make([]string, len(added))
	for c, field := range b.reader.plan.Outputs[output].Added {
		keys[c] = "," + quote(field.Name) + ":"
	}
	keys[0] = keys[0][1:]
	beforeBrace := func(_ int, text []byte) (int, string) {
		at := bytes.LastIndexByte(text, '}')
		if b.reader.array != nil {
			at = len(bytes.TrimRight(text[:at], spaces))
		}
		if len(bytes.TrimSpace(text[:at])) == 1 {
			return at, ""
		}
		return at, ","
	}
	b.Insert(output, added, beforeBrace, func(c, i int) string {
		switch column := &added[c]; {
		case column.IsNull(i):
			return keys[c] + "null"
		case column.IsText() || column.Type == table.Timestamp:
			return keys[c] + quote(column.String(i))
		default:
			return keys[c] + column.String(i)
		}
	})
	return nil
}
