// Package textfile is the part that JSON, CSV and lists of URLs share: a possibly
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

	"github.com/robotsieve/robotsieve/internal/compress"
	"github.com/robotsieve/robotsieve/internal/format/table"
)

const (
	// MaxLine is the longest line or CSV record that is read.
	MaxLine = 256 << 20
	// BatchSize is about how much text makes a batch. Each is compressed by itself, and a smaller one less well.
	BatchSize = 4 << 20
)

// ErrLong means that a line is past MaxLine.
var ErrLong = fmt.Errorf("the line is longer than the limit of %d MiB: "+
	"check that the file has one row on each line", MaxLine>>20)

// File reads a text, and writes the outputs made from it.
type File struct {
	stream *table.Stream
	text   io.Reader
	codec  compress.Codec

	plan    table.Plan
	written []bool
	list    List
}

// New decompresses a file, and reads it as its byte order mark says, if it has one.
func New(ctx context.Context, source table.Source) *File {
	stream := source.OpenStream(ctx)
	return &File{
		stream: stream,
		text:   transform.NewReader(stream, unicode.BOMOverride(transform.Nop)),
		codec:  source.Codec,
	}
}

func (f *File) Read(p []byte) (int, error) { return f.text.Read(p) }

// ErrorAfter says how far a text had been read when reading failed.
func ErrorAfter(line, offset int64, err error) error {
	return fmt.Errorf("after line %d (offset %d): %w", line, offset, err)
}

// ErrorAfterStart is ErrorAfter for a caller that still holds all that was read.
func ErrorAfterStart(start []byte, err error) error {
	return ErrorAfter(int64(bytes.Count(start, []byte("\n"))), int64(len(start)), err)
}

// Peek returns up to size bytes that will be read again.
func (f *File) Peek(size int) ([]byte, error) {
	start, _, err := Fill(f.text, make([]byte, 0, size), size)
	if err != nil {
		return nil, ErrorAfterStart(start, err)
	}
	f.text = io.MultiReader(bytes.NewReader(start), f.text)
	return start, nil
}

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
	if err == io.EOF {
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
	f.plan = plan
	f.written = make([]bool, len(plan.Outputs))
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
		if written {
			continue
		}
		if err := f.Write(output, nil); err != nil {
			return err
		}
	}
	return nil
}

// Close releases the input.
func (f *File) Close() { f.stream.Close() }
