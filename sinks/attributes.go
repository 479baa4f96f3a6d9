package sinks

// This file writes the attribute files that Dolma's mixer reads beside its documents, line by line.

import (
	"cmp"
	"fmt"
	"io"
	"strings"

	"github.com/robotsieve/robotsieve/internal/batch"
	"github.com/robotsieve/robotsieve/internal/compress"
	"github.com/robotsieve/robotsieve/internal/format"
)

// DropAttribute is one span over a document's whole text, with a score of 1 if it is dropped and 0 if it is kept.
const DropAttribute = "robotsieve__drop"

// AttributeKeeps reads the JSON of a DropAttribute. It is not ok for any that a run would not write.
func AttributeKeeps(spans string) (keep, ok bool) {
	length, starts := strings.CutPrefix(spans, "[[0,")
	end := strings.TrimLeft(length, "0123456789")
	keep = end == ",0.0]]"
	return keep, starts && end != length && (keep || end == ",1.0]]")
}

type attributeWriter struct {
	w     io.Writer
	codec compress.Codec
	lines int64 // that are written
}

// newAttributeWriter compresses as the input's name says, since the mixer looks for a file of the same name.
func newAttributeWriter(w io.Writer, names batch.Names) *attributeWriter {
	return &attributeWriter{w: w, codec: format.Detect(names.Rel).Codec}
}

func misaligned(line int64) error {
	return fmt.Errorf("line %d is blank or no row, so the attributes would not line up with the documents: "+
		"mend or remove the line", line)
}

// prepare is safe for concurrent use. What it returns is called in the batches' order.
func (a *attributeWriter) prepare(documents []batch.Document, keep []bool) (write func() error, err error) {
	if len(documents) != len(keep) {
		return nil, fmt.Errorf("the attributes of %d rows were given %d documents", len(keep), len(documents))
	}
	var text []byte
	lines := make([]int64, len(documents))
	for row, d := range documents {
		score := "1.0"
		if keep[row] {
			score = "0.0"
		}
		const form = `{"id":%s,"source":%s,"attributes":{"` + DropAttribute + `":[[0,%d,%s]]}}` + "\n"
		text = fmt.Appendf(text, form, d.ID, cmp.Or(d.Source, "null"), d.Length, score)
		lines[row] = d.Line
	}
	if len(text) > 0 {
		text = a.codec.Append(nil, text)
	}
	return func() error { return a.write(text, lines) }, nil
}

// write is told the input's line for each of those in the text.
func (a *attributeWriter) write(text []byte, lines []int64) error {
	for _, line := range lines {
		a.lines++
		if line != a.lines {
			return misaligned(a.lines)
		}
	}
	_, err := a.w.Write(text)
	return err
}

// close makes a file without lines a valid one of its compression.
func (a *attributeWriter) close() error {
	if a.lines > 0 {
		return nil
	}
	_, err := a.w.Write(a.codec.Append(nil, nil))
	return err
}
