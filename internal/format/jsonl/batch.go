package jsonl

import (
	"bytes"

	"github.com/robotsieve/robotsieve/internal/format/table"
	"github.com/robotsieve/robotsieve/internal/format/textfile"
)

type batch struct {
	textfile.Batch
	reader       *Reader
	line, offset int64 // before the batch
	lines        int64 // or the items of an array
	values       Values
}

// Weight allows for very short lines, whose verdicts take far more memory than their text.
func (b *batch) Weight() int64 { return max(b.Batch.Weight(), 256*b.lines) }

func (b *batch) Decode(columns []table.Column) (int, error) {
	b.values = *b.reader.objects.NewValues(columns)
	if b.reader.array != nil {
		return b.decodeItems()
	}

	number := b.line
	end := b.offset
	for line := range bytes.Lines(b.Text) {
		number++
		end += int64(len(line))
		if isBlank(line) {
			continue
		}
		fault := b.values.addLine(line)
		if fault == nil {
			b.AddRow(line, number)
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

func (b *batch) Commit() error {
	b.values.Commit()
	return b.Batch.Commit()
}

func (b *batch) Release() {
	b.values.Release()
	b.Batch.Release()
}

func (b *batch) Extend(output int, added []table.Column) error {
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
	pairs := Pairs(b.reader.objects.plan.Outputs[output].Added, added)
	b.Insert(output, added, pairs, beforeBrace)
	return nil
}
