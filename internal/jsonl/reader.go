// Package jsonl reads JSON Lines as a table, and writes its lines again byte for byte.
package jsonl

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"strings"

	"github.com/robotsieve/robotsieve/internal/buffers"
	"github.com/robotsieve/robotsieve/internal/squeeze"
	"github.com/robotsieve/robotsieve/internal/storage"
	"github.com/robotsieve/robotsieve/internal/table"
	"github.com/robotsieve/robotsieve/internal/textfile"
)

// The columns are the keys seen in this many lines of the first batch.
const (
	sampledLines = 1000
	maxColumns   = 2000
)

// Reader implements table.Reader. A key that a line lacks is null there, so
// any column may be planned, listed or not.
type Reader struct {
	*textfile.File
	plan    table.Plan
	columns []string
	empty   bool

	first, carry []byte // text that was read and is in no batch yet
	ended        bool
	line, offset int64 // before the next batch
}

// Open reads the first lines, to learn the columns.
func Open(ctx context.Context, file storage.Info, codec squeeze.Codec) (_ *Reader, err error) {
	r := &Reader{File: textfile.Open(ctx, file, codec)}
	if r.first, err = r.readLines(); err == nil {
		err = r.sample()
	}
	if err != nil {
		r.Close()
		return nil, err
	}
	return r, nil
}

func isBlank(line []byte) bool { return line[0] != '{' && len(bytes.TrimSpace(line)) == 0 }

func (r *Reader) sample() error {
	seen := map[string]bool{}
	s := scanner{visit: func(path string) {
		if !seen[path] && len(seen) < maxColumns {
			path = strings.Clone(path)
			seen[path], r.columns = true, append(r.columns, path)
		}
	}}
	var bad *table.BadLine
	var number, offset int64
	rows, good := 0, 0
	for line := range bytes.Lines(r.first) {
		if number++; !isBlank(line) && rows < sampledLines {
			rows++
			if err := s.scan(buffers.String(line)); err == nil {
				good++
			} else if bad == nil {
				bad = &table.BadLine{Line: number, Offset: offset, Err: err}
			}
		}
		offset += int64(len(line))
	}
	if r.empty = rows == 0 && r.ended; good == 0 && bad != nil && !bytes.HasPrefix(bytes.TrimSpace(r.first), []byte(`{"`)) {
		return fmt.Errorf("line %d: %w: convert the file, or give it the ending of its real format", bad.Line, bad.Err)
	}
	return nil
}

// readLines returns whole lines, and none only at the end.
func (r *Reader) readLines() (text []byte, err error) {
	text = append(buffers.Get(len(r.carry) + textfile.BatchSize)[:0], r.carry...)
	for !r.ended {
		searched := len(text)
		if text, r.ended, err = r.Fill(text); err != nil {
			return nil, fmt.Errorf("after line %d (offset %d): %w", r.line+int64(bytes.Count(text, []byte{'\n'})), r.offset+int64(len(text)), err)
		}
		if end := bytes.LastIndexByte(text[searched:], '\n'); end >= 0 && !r.ended {
			end += searched + 1
			r.carry = append(r.carry[:0], text[end:]...)
			return text[:end], nil
		}
		if len(text) > textfile.MaxLine+1 && !bytes.Contains(text[searched:], []byte{'\n'}) {
			return nil, fmt.Errorf("line %d: %w", r.line+1, textfile.ErrLong)
		}
		if !r.ended {
			text = buffers.Grow(text, textfile.BatchSize)
		}
	}
	r.carry = nil
	return text, nil
}

// Columns lists the keys of the first lines.
func (r *Reader) Columns() []string { return r.columns }

// Rows is known only for a file without any.
func (r *Reader) Rows() int64 {
	if r.empty {
		return 0
	}
	return -1
}

// Start implements table.Reader.
func (r *Reader) Start(plan table.Plan) error {
	if len(plan.Columns) >= maxWanted {
		return fmt.Errorf("at most %d columns can be read", maxWanted-1)
	}
	r.plan = plan
	r.File.Start(plan)
	return nil
}

// Next implements table.Reader.
func (r *Reader) Next() (_ table.Batch, err error) {
	text := r.first
	if r.first = nil; text == nil {
		if text, err = r.readLines(); err != nil {
			return nil, err
		}
	}
	if len(text) == 0 {
		return nil, io.EOF
	}
	b := &batch{Batch: r.NewBatch(text), plan: &r.plan, line: r.line, offset: r.offset}
	r.line, r.offset = r.line+int64(bytes.Count(text, []byte{'\n'})), r.offset+int64(len(text))
	return b, nil
}

type batch struct {
	textfile.Batch
	plan         *table.Plan
	line, offset int64
}

func (b *batch) Decode(columns []table.Column) (int, error) {
	for i := range b.plan.Columns {
		columns[i].Reset(table.Text)
	}
	s := scanner{wanted: b.plan.Columns, found: make([]string, len(b.plan.Columns))}
	number, offset := b.line, b.offset
	for line := range bytes.Lines(b.Text) {
		if number, offset = number+1, offset+int64(len(line)); isBlank(line) {
			continue
		}
		if err := s.scan(buffers.String(line)); err != nil {
			if err := b.Reject(line, &table.BadLine{Line: number, Offset: offset - int64(len(line)), Err: err}); err != nil {
				return 0, err
			}
			continue
		}
		b.AddRow(line, number)
		for i, value := range s.found {
			switch {
			case value == "" || value == "null" || value == "NaN":
				columns[i].AddNull()
			case value[0] == '"':
				columns[i].Text = append(columns[i].Text, unquote(value, &b.Arena))
			default:
				columns[i].AddText(value)
			}
		}
	}
	return b.Rows(), nil
}

func quote(text string) string {
	quoted, _ := json.Marshal(text) // a string always marshals
	return string(quoted)
}

func (b *batch) Extend(output int, added []table.Column) error {
	keys := make([]string, len(added))
	for c, field := range b.plan.Outputs[output].Added {
		keys[c] = "," + quote(field.Name) + ":"
	}
	keys[0] = keys[0][1:]
	beforeBrace := func(_ int, text []byte) (int, string) {
		at := bytes.LastIndexByte(text, '}')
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
