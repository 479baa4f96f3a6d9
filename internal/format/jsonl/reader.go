// Package jsonl reads JSON Lines or a JSON array of objects as a table, and writes its rows again
// byte for byte.
//
// There is no schema, so each row is read by its own keys. In an array, invalid JSON fails the file even under
// --skip-bad, because nothing shows where the next item starts. An array inside an object is not looked for, and a
// table that is one object, as pandas writes by default, is refused. Nesting is limited to 1,000 levels.
package jsonl

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"iter"

	"github.com/robotsieve/robotsieve/internal/buffers"
	"github.com/robotsieve/robotsieve/internal/format/table"
	"github.com/robotsieve/robotsieve/internal/format/textfile"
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
	objects Objects
	empty   bool
	array   *arraySplitter // nil for JSON Lines

	first, leftover []byte // text that was read and is in no batch yet
	ended           bool
	line, offset    int64 // before the next batch
}

// newReader reads the first lines, to learn the columns.
func newReader(ctx context.Context, source table.Source) (*Reader, error) {
	r := &Reader{File: textfile.New(ctx, source)}
	if err := r.sample(source.File.Name); err != nil {
		r.Close()
		return nil, err
	}
	return r, nil
}

func isBlank(line []byte) bool { return line[0] != '{' && len(bytes.TrimSpace(line)) == 0 }

// sample fails only if the first lines do not look like JSON Lines at all.
func (r *Reader) sample(name string) (err error) {
	if err := r.detectArray(); err != nil {
		return err
	}
	r.first, err = r.readLines()
	if err != nil {
		return err
	}

	if r.ended && r.array == nil && isWholeTable(name, buffers.String(r.first)) {
		return errWholeTable
	}

	s := scanner{visit: r.objects.columnLister()}
	var firstFault error
	var number, rows, good int
	for line := range r.records(r.first) {
		number++
		if isBlank(line) || rows == sampledLines {
			continue
		}
		rows++
		fault := s.scan(buffers.String(line))
		if fault == nil {
			good++
		} else if firstFault == nil {
			firstFault = fmt.Errorf("line %d: %w", number, fault)
		}
	}
	if r.array != nil {
		r.empty = rows == 0
		return nil
	}
	r.empty = rows == 0 && r.ended

	if good > 0 || firstFault == nil || bytes.HasPrefix(bytes.TrimSpace(r.first), []byte(`{"`)) {
		return nil
	}
	return fmt.Errorf("%w: convert the file, or give it the ending of its real format", firstFault)
}

func (r *Reader) detectArray() error {
	start, err := r.Peek(peekSize)
	if err != nil || !startsArray(start) {
		return err
	}
	r.array, err = newArraySplitter(r.File, start)
	r.line = r.array.line
	r.offset = r.array.offset
	r.WriteAsList(textfile.List{Open: "[", Between: ","})
	return err
}

// records yields the lines of a text that readLines gave, or the items of an array.
func (r *Reader) records(text []byte) iter.Seq[[]byte] {
	if r.array != nil {
		return items(text)
	}
	return bytes.Lines(text)
}

// readLines returns whole lines, or whole items of an array, and none only at the end.
func (r *Reader) readLines() (text []byte, err error) {
	if r.array != nil {
		return r.array.next()
	}
	text = append(buffers.Get(len(r.leftover) + textfile.BatchSize)[:0], r.leftover...)
	r.leftover = r.leftover[:0]
	for !r.ended {
		searched := len(text)
		text, r.ended, err = r.Fill(text)
		if err != nil {
			return nil, textfile.ErrorAfter(r.line+countLines(text), r.offset+int64(len(text)), err)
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
			r.leftover = append(r.leftover, text[end:]...)
			return text[:end], nil
		}
		text = buffers.Grow(text, textfile.BatchSize)
	}
	return text, nil
}

func countLines(text []byte) int64 { return int64(bytes.Count(text, []byte{'\n'})) }

// Search implements table.Keyed.
func (r *Reader) Search(ctx context.Context, names []string) (string, error) {
	find := Finder(names)
	for text := r.first; len(text) > 0; {
		for line := range r.records(text) {
			if name := find(line); name != "" {
				return name, nil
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

// IsArray reports whether the file is one JSON array, and not lines.
func (r *Reader) IsArray() bool { return r.array != nil }

// Used implements table.Keyed.
func (r *Reader) Used(column int) string { return r.objects.Used(column) }

// Columns lists the keys of the first lines.
func (r *Reader) Columns() []string { return r.objects.Columns() }

// Rows is known only for a file without any.
func (r *Reader) Rows() int64 {
	if r.empty {
		return 0
	}
	return -1
}

// Start implements table.Reader.
func (r *Reader) Start(plan table.Plan) error {
	r.objects.Start(plan)
	r.File.Start(plan)
	return nil
}

// Next implements table.Reader.
func (r *Reader) Next() (table.Batch, error) {
	text, err := r.nextLines()
	if err != nil {
		return nil, err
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
	if r.array != nil {
		b.lines = int64(bytes.Count(text, []byte{itemEnd}))
	}
	return b, nil
}

// Finish implements table.Reader.
func (r *Reader) Finish() error {
	if r.array != nil {
		return r.EndLists(r.array.closing)
	}
	return r.File.Finish()
}

// nextLines starts with the lines that were sampled.
func (r *Reader) nextLines() ([]byte, error) {
	if r.first == nil {
		return r.readLines()
	}
	text := r.first
	r.first = nil
	return text, nil
}
