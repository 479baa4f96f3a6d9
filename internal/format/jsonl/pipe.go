package jsonl

import (
	"io"

	"github.com/robotsieve/robotsieve/internal/buffers"
	"github.com/robotsieve/robotsieve/internal/format/table"
	"github.com/robotsieve/robotsieve/internal/humanize"
)

// pipeBytes is how much a PipeWriter gathers within one call.
const pipeBytes = 256 << 10

// A PipeWriter writes a new table as one object for each row, and holds nothing back.
type PipeWriter struct {
	out  io.Writer
	keys []string // each with the brace or comma before it
	text []byte
}

// NewPipeWriter takes at least one field.
func NewPipeWriter(out io.Writer, fields []table.Field) *PipeWriter {
	p := &PipeWriter{out: out}
	lead := "{"
	for _, field := range fields {
		p.keys = append(p.keys, lead+Quote(field.Name)+":")
		lead = ","
	}
	return p
}

// Write sends the rows of some columns.
func (p *PipeWriter) Write(columns []table.Column) error {
	rows := columns[0].Rows()
	for row := range rows {
		for i := range columns {
			p.text = append(p.text, p.keys[i]...)
			p.text = appendValue(p.text, &columns[i], columns[i].At(row))
		}
		p.text = append(p.text, "}\n"...)
		if len(p.text) < pipeBytes && row < rows-1 {
			continue
		}

		if _, err := p.out.Write(p.text); err != nil {
			return err
		}
		p.text = p.text[:0]
	}
	return nil
}

// Close has nothing to write.
func (*PipeWriter) Close() error { return nil }

func appendValue(text []byte, column *table.Column, i int) []byte {
	switch {
	case column.IsNull(i):
		return append(text, "null"...)
	case column.IsText() || column.Type == table.Timestamp:
		return appendString(text, column.String(i))
	}
	return append(text, column.String(i)...)
}

// appendString also escapes what could steer a terminal.
func appendString(text []byte, value string) []byte {
	for _, c := range buffers.Bytes(value) {
		if c < ' ' || c > '~' || c == '"' || c == '\\' {
			return append(text, humanize.JSON([]byte(Quote(value)))...)
		}
	}
	text = append(text, '"')
	text = append(text, value...)
	return append(text, '"')
}
