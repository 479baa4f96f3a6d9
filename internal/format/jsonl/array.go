package jsonl

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"

	"github.com/robotsieve/robotsieve/internal/buffers"
	"github.com/robotsieve/robotsieve/internal/format/table"
	"github.com/robotsieve/robotsieve/internal/format/textfile"
)

const (
	peekSize = 4 << 10
	spaces   = " \t\r\n"
	// itemEnd takes the place of the comma after an item, in text that was cut. Valid JSON has no such byte.
	itemEnd = 0x1e
	// longestWord bounds how far before a cut the scanner may stop because of it.
	longestWord = len("-Infinity")
	// maxClosing is how much white space after the array is written again.
	maxClosing = 64
)

var (
	errCutArray   = errors.New("the JSON array is cut short: fetch or write the file again")
	errAfterArray = errors.New("text follows the JSON array: put each array in a file of its own")
	errBadArray   = errors.New("not valid JSON, and an array cannot be read past that: mend the file")
	errNoItem     = errors.New("an item of the JSON array is not an object")
	errLongItem   = fmt.Errorf("an item of the JSON array is longer than the limit of %d MiB", textfile.MaxLine>>20)
)

// startsArray tells an array of objects from JSON Lines whose first line is bad.
func startsArray(start []byte) bool {
	start = bytes.TrimLeft(start, spaces)
	items, found := bytes.CutPrefix(start, []byte("["))
	first, rest, _ := bytes.Cut(start, []byte("\n"))
	if !found || json.Valid(first) && len(bytes.TrimSpace(rest)) > 0 {
		return false
	}
	items = bytes.TrimLeft(items, spaces)
	return len(items) == 0 || items[0] == '{' || items[0] == ']' || bytes.HasPrefix(items, []byte("null"))
}

// An arraySplitter cuts a JSON array into runs of whole items, each with the white space round it and an itemEnd.
type arraySplitter struct {
	file         io.Reader
	leftover     []byte // read, and in no run yet
	ended        bool
	line, offset int64 // before carry

	closed  bool
	closing string // all that follows the last item
}

// newArraySplitter takes a file that startsArray has accepted, and its start.
func newArraySplitter(file io.Reader, start []byte) (*arraySplitter, error) {
	opening := start[:bytes.IndexByte(start, '[')+1]
	_, err := io.CopyN(io.Discard, file, int64(len(opening)))
	return &arraySplitter{file: file, line: countLines(opening), offset: int64(len(opening))}, err
}

// next returns no text only at the end.
func (a *arraySplitter) next() ([]byte, error) {
	if a.closed {
		return nil, nil
	}
	text := append(buffers.Get(len(a.leftover) + textfile.BatchSize)[:0], a.leftover...)
	for {
		// A long item is scanned again after each read, so the text grows fourfold.
		size := min(max(4*len(text), textfile.BatchSize), textfile.MaxLine+1)
		if len(text) == len(a.leftover) {
			size = len(text) + textfile.BatchSize
		}

		var err error
		text, a.ended, err = textfile.Fill(a.file, buffers.Grow(text, size-len(text)), size)
		if err != nil {
			return nil, a.errorAfter(text, err)
		}
		end, err := a.markItems(text)
		switch {
		case err != nil:
			return nil, err
		case a.closed:
			return text[:end], nil
		case a.ended:
			return nil, a.errorAfter(text, errCutArray)
		case end > 0:
			a.leftover = append(a.leftover[:0], text[end:]...)
			a.pass(text[:end])
			return text[:end], nil
		case len(text) > textfile.MaxLine:
			return nil, a.errorAfter(nil, errLongItem)
		}
	}
}

func (a *arraySplitter) pass(text []byte) {
	a.line += countLines(text)
	a.offset += int64(len(text))
}

func (a *arraySplitter) errorAfter(text []byte, err error) error {
	return fmt.Errorf("line %d (offset %d): %w", a.line+countLines(text)+1, a.offset+int64(len(text)), err)
}

// markItems puts an itemEnd after each whole item that text starts with, and returns the place after the last.
func (a *arraySplitter) markItems(text []byte) (end int, err error) {
	s := scanner{text: buffers.String(text)}
	for {
		start := s.skipSpace(end)
		if s.at(start) == ']' {
			return end, a.close(text, end)
		}
		after := s.value(start, 0, nil)
		if after == failed {
			return end, a.fault(&s)
		}

		next := s.skipSpace(after)
		switch s.at(next) {
		case ',':
			text[next] = itemEnd
			end = next + 1
		case ']':
			err := a.close(text, after)
			text[after] = itemEnd
			return after + 1, err
		default:
			s.fail(next)
			return end, a.fault(&s)
		}
	}
}

// fault returns nil if more text may mend what stopped the scanner.
func (a *arraySplitter) fault(s *scanner) error {
	before := buffers.Bytes(s.text[:min(s.stopped, len(s.text))])
	if s.tooDeep {
		return a.errorAfter(before, errTooDeep)
	}
	rest := s.text[len(before):]
	if rest == "" || len(rest) <= longestWord && !a.ended {
		return nil
	}
	return a.errorAfter(before, errBadArray)
}

// close reads the rest of the file, which must be blank. The closing bracket is the next mark from text[from].
func (a *arraySplitter) close(text []byte, from int) error {
	after := from + bytes.IndexByte(text[from:], ']') + 1
	a.closed = true
	a.closing = string(text[from:min(len(text), after+maxClosing)])
	a.pass(text[:after])

	rest := text[after:]
	for {
		blank := len(rest) - len(bytes.TrimLeft(rest, spaces))
		if blank < len(rest) {
			return a.errorAfter(rest[:blank], errAfterArray)
		}
		if a.ended {
			return nil
		}
		a.pass(rest)

		var err error
		rest, a.ended, err = textfile.Fill(a.file, make([]byte, 0, peekSize), peekSize)
		if err != nil {
			return a.errorAfter(rest, err)
		}
	}
}

// items yields the items of a run, without their itemEnd.
func items(text []byte) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		for {
			item, rest, found := bytes.Cut(text, []byte{itemEnd})
			if !found || !yield(item) {
				return
			}
			text = rest
		}
	}
}

// decodeItems is the loop of Decode for a run of items.
func (b *batch) decodeItems() (int, error) {
	line := b.line + 1
	offset := b.offset
	for item := range items(b.Text) {
		indent := item[:len(item)-len(bytes.TrimLeft(item, spaces))]
		at := table.BadLine{
			Line:   line + countLines(indent),
			Offset: offset + int64(len(indent)),
			Err:    errNoItem,
		}
		line += countLines(item)
		offset += int64(len(item)) + 1

		if b.values.addLine(item) == nil {
			b.AddRow(item, at.Line)
			continue
		}
		bad := at // so that only a bad item allocates
		if err := b.Reject(fmt.Appendf(nil, "%s\n", bytes.TrimSpace(item)), &bad); err != nil {
			return 0, err
		}
	}
	return b.Rows(), nil
}
