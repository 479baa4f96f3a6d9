// Package textfile is the part that JSON Lines and CSV share: a possibly
// compressed text coming in, and rows of it going out unchanged.
package textfile

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/robotsieve/robotsieve/internal/buffers"
	"github.com/robotsieve/robotsieve/internal/squeeze"
	"github.com/robotsieve/robotsieve/internal/table"
)

const (
	// MaxLine is the longest line or CSV record that is read.
	MaxLine = 256 << 20
	// BatchSize is about how much text makes a batch.
	BatchSize = 1 << 20
)

// ErrLong means that a line is past MaxLine.
var ErrLong = fmt.Errorf("the line is longer than the limit of %d MiB: check that the file has one row on each line", MaxLine>>20)

// File reads a text, and writes the outputs made from it.
type File struct {
	text    io.Reader
	stored  counter
	closers []io.Closer
	codec   squeeze.Codec
	spanned int64

	plan    table.Plan
	written []bool
}

type counter struct {
	io.Reader
	n int64
}

func (c *counter) Read(p []byte) (int, error) {
	n, err := c.Reader.Read(p)
	c.n += int64(n)
	return n, err
}

// New decompresses a file, and reads it as its byte order mark says, if it has one.
func New(ctx context.Context, source table.Source) *File {
	stream := source.Store.Open(ctx, source.File)
	f := &File{
		stored: counter{Reader: stream},
		codec:  source.Codec,
	}
	plain := f.codec.NewReader(&f.stored)
	f.text = transform.NewReader(plain, unicode.BOMOverride(transform.Nop))
	f.closers = []io.Closer{plain, stream}
	return f
}

func (f *File) Read(p []byte) (int, error) { return f.text.Read(p) }

// Fill reads into the spare room of buffer, up to BatchSize bytes, and reports whether the text ended.
func (f *File) Fill(buffer []byte) (filled []byte, ended bool, err error) {
	return Fill(f.text, buffer, min(cap(buffer), len(buffer)+BatchSize))
}

// Fill reads until buffer holds size bytes, and reports whether the text ended first. Unlike
// io.ReadFull it tells the end from an io.ErrUnexpectedEOF of the reader's own.
func Fill(text io.Reader, buffer []byte, size int) (filled []byte, ended bool, err error) {
	for err == nil && len(buffer) < size {
		var n int
		n, err = text.Read(buffer[len(buffer):size])
		buffer = buffer[:len(buffer)+n]
	}
	if err == io.EOF { //nolint:errorlint // a wrapped io.EOF is a failure
		return buffer, true, nil
	}
	if errors.Is(err, io.EOF) {
		// Callers must not take it for the end either.
		err = fmt.Errorf("%s: %w", err.Error(), io.ErrUnexpectedEOF)
	}
	return buffer, false, err
}

// TooLong reports whether a line is past MaxLine, its line ending aside.
func TooLong(line []byte) bool {
	return len(bytes.TrimSuffix(bytes.TrimSuffix(line, []byte("\n")), []byte("\r"))) > MaxLine
}

// Start notes the outputs.
func (f *File) Start(plan table.Plan) {
	f.plan, f.written = plan, make([]bool, len(plan.Outputs))
}

// Write adds text to an output.
func (f *File) Write(output int, text []byte) error {
	f.written[output] = true
	_, err := f.plan.Outputs[output].W.Write(f.codec.Append(nil, text))
	return err
}

// Finish makes an output without rows a valid compressed file.
func (f *File) Finish() error {
	for output, written := range f.written {
		if !written {
			if err := f.Write(output, nil); err != nil {
				return err
			}
		}
	}
	return nil
}

// Close releases the input.
func (f *File) Close() {
	for _, c := range f.closers {
		_ = c.Close() // they were only read
	}
}

// Batch is the part of a table.Batch that treats rows as bytes.
type Batch struct {
	Text  []byte // from package buffers
	Arena buffers.Arena

	file     *File
	span     int64
	rows     []row
	rejected [][]byte
	prepared [][]byte
}

type row struct {
	text []byte // with its line ending
	line int64
}

// NewBatch stands for what was read since the batch before.
func (f *File) NewBatch(text []byte) Batch {
	b := Batch{Text: text, file: f, span: f.stored.n - f.spanned, prepared: make([][]byte, len(f.written))}
	f.spanned = f.stored.n
	return b
}

// AddRow notes a row and the line that it starts on.
func (b *Batch) AddRow(text []byte, line int64) { b.rows = append(b.rows, row{text, line}) }

// Rows counts the rows.
func (b *Batch) Rows() int { return len(b.rows) }

// Reject sets a line aside if the plan allows that, and otherwise returns the error.
func (b *Batch) Reject(text []byte, bad *table.BadLine) error {
	if b.file.plan.Reject == nil {
		return bad
	}
	b.rejected = append(b.rejected, text)
	return nil
}

// Weight implements table.Batch.
func (b *Batch) Weight() int64 { return 4 * int64(cap(b.Text)) }

// Span implements table.Batch.
func (b *Batch) Span() int64 { return b.span }

// Place implements table.Batch.
func (b *Batch) Place(row int) int64 { return b.rows[row].line }

// Load has nothing left to wait for.
func (b *Batch) Load(context.Context) error { return nil }

// Select implements table.Batch.
func (b *Batch) Select(output int, marks []bool, want bool) error {
	text := buffers.Get(len(b.Text))[:0]
	for i, r := range b.rows {
		if marks[i] == want {
			text = append(text, r.text...)
		}
	}
	b.prepare(output, text)
	return nil
}

// Insert prepares every row with the added columns at the place that cut finds
// in it. spell gives the text for one value of one column.
func (b *Batch) Insert(output int, added []table.Column, cut func(row int, text []byte) (at int, lead string), spell func(column, value int) string) {
	spelled := make([][]string, len(added))
	for c := range added {
		for i := range added[c].Len() {
			spelled[c] = append(spelled[c], spell(c, i))
		}
	}
	text := buffers.Get(len(b.Text) + 32*len(added)*len(b.rows))[:0]
	for i, r := range b.rows {
		at, lead := cut(i, r.text)
		text = append(append(text, r.text[:at]...), lead...)
		for c := range added {
			text = append(text, spelled[c][added[c].At(i)]...)
		}
		text = append(text, r.text[at:]...)
	}
	b.prepare(output, text)
}

func (b *Batch) prepare(output int, text []byte) {
	if b.prepared[output] = text; b.file.codec != squeeze.None && len(text) > 0 {
		b.prepared[output] = b.file.codec.Append(buffers.Get(len(text))[:0], text)
		buffers.Put(text)
	}
}

// Commit implements table.Batch.
func (b *Batch) Commit() error {
	for output, data := range b.prepared {
		if len(data) > 0 {
			b.file.written[output] = true
			if _, err := b.file.plan.Outputs[output].W.Write(data); err != nil {
				return err
			}
		}
	}
	for _, line := range b.rejected {
		if err := b.file.plan.Reject(line); err != nil {
			return err
		}
	}
	return nil
}

// Release implements table.Batch.
func (b *Batch) Release() {
	for _, data := range append(b.prepared, b.Text) {
		buffers.Put(data)
	}
	b.Arena.Release()
}
