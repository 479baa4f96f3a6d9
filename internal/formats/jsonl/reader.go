// Package jsonl reads JSON Lines as a table, and writes its lines again byte for byte.
package jsonl

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/robotsieve/robotsieve/internal/buffers"
	"github.com/robotsieve/robotsieve/internal/formats/textfile"
	"github.com/robotsieve/robotsieve/internal/table"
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
	wanted  *keyTree
	used    []string // for each planned column, the name that first gave it a value
	columns []string
	empty   bool

	first, carry []byte // text that was read and is in no batch yet
	ended        bool
	line, offset int64 // before the next batch
}

// NewReader reads the first lines, to learn the columns.
func NewReader(ctx context.Context, source table.Source) (*Reader, error) {
	r := &Reader{File: textfile.New(ctx, source)}
	if err := r.sample(); err != nil {
		r.Close()
		return nil, err
	}
	return r, nil
}

func isBlank(line []byte) bool { return line[0] != '{' && len(bytes.TrimSpace(line)) == 0 }

func (r *Reader) sample() (err error) {
	r.first, err = r.readLines()
	if err != nil {
		return err
	}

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
	r.carry = r.carry[:0]
	for !r.ended {
		searched := len(text)
		text, r.ended, err = r.Fill(text)
		if err != nil {
			return nil, fmt.Errorf("after line %d (offset %d): %w", r.line+countLines(text), r.offset+int64(len(text)), err)
		}

		// Only the first line can be longer than what was just read.
		newline := bytes.IndexByte(text[searched:], '\n')
		first := text
		if newline >= 0 {
			first = text[:searched+newline]
		}
		if textfile.TooLong(first) {
			return nil, fmt.Errorf("line %d: %w", r.line+1, textfile.ErrLong)
		}
		if r.ended {
			break
		}
		if newline >= 0 {
			end := bytes.LastIndexByte(text, '\n') + 1
			r.carry = append(r.carry, text[end:]...)
			return text[:end], nil
		}
		text = buffers.Grow(text, textfile.BatchSize)
	}
	return text, nil
}

func countLines(text []byte) int64 { return int64(bytes.Count(text, []byte{'\n'})) }

// Search reads on to the first line that has one of the names, and returns the best that it has,
// or "" if no line has any. The reader is of no use afterwards.
func (r *Reader) Search(ctx context.Context, names []string) (string, error) {
	s := newScanner(newKeyTree([][]string{names}), 1)
	for text := r.first; len(text) > 0; {
		for line := range bytes.Lines(text) {
			if !isBlank(line) && s.scan(buffers.String(line)) == nil && s.found[0].value != "" {
				return names[s.found[0].rank], nil
			}
		}
		r.line += countLines(text)
		r.offset += int64(len(text))
		buffers.Put(text)

		var err error
		text, err = r.readLines()
		if err != nil || ctx.Err() != nil {
			return "", cmp.Or(ctx.Err(), err)
		}
	}
	return "", nil
}

// Used returns the name that first gave a planned column a value in the committed batches, or "".
func (r *Reader) Used(column int) string { return r.used[column] }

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
	if plan.Names == nil {
		plan.Names = slices.Collect(slices.Chunk(plan.Columns, 1))
	}
	r.plan = plan
	r.wanted = newKeyTree(plan.Names)
	r.used = make([]string, len(plan.Names))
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
	b := &batch{
		Batch:  r.NewBatch(text),
		reader: r,
		line:   r.line,
		lines:  countLines(text),
		offset: r.offset,
	}
	r.line += b.lines
	r.offset += int64(len(text))
	return b, nil
}

type batch struct {
	textfile.Batch
	reader       *Reader
	line, offset int64 // before the batch
	lines        int64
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
	number, end := b.line, b.offset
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
		if err := b.Reject(line, &table.BadLine{Line: number, Offset: end - int64(len(line)), Err: fault}); err != nil {
			return 0, err
		}
	}
	return b.Rows(), nil
}

func (b *batch) addValues(columns []table.Column, found []match) {
	for i := range found {
		value := found[i].value
		if isNull(value) {
			columns[i].AddNull()
			continue
		}
		if value[0] == '"' {
			value = unquote(value, &b.Arena)
		}
		columns[i].Text = append(columns[i].Text, value)
		if b.used[i] == "" {
			b.used[i] = b.reader.plan.Names[i][found[i].rank]
		}
	}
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
