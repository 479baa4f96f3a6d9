package urllist

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/robotsieve/robotsieve/internal/buffers"
	"github.com/robotsieve/robotsieve/internal/format/table"
	"github.com/robotsieve/robotsieve/internal/format/textfile"
)

const (
	column     = "url"
	sampleSize = 64 << 10
	// maxLine is far above any URL, and keeps a text without line breaks from being read whole.
	maxLine = 1 << 20
)

var (
	errLong      = fmt.Errorf("the line is longer than the limit of %d MiB: put one URL on each line", maxLine>>20)
	errNoColumns = errors.New("a list of URLs has no room for the columns of annotated: " +
		"give --write verdicts instead, or make it a .csv file with the header url")
)

// reader implements table.Reader, with the one column url.
type reader struct {
	*textfile.File
	lines        *bufio.Scanner
	line, offset int64 // before the next line
	empty        bool
	header       []byte // the line that names the column, if there is one
	headerLine   int64
}

// newReader refuses a text whose first lines are mostly not URLs, since any kind of note may end in .txt.
func newReader(ctx context.Context, source table.Source) (*reader, error) {
	r := &reader{File: textfile.New(ctx, source)}
	if err := r.sample(); err != nil {
		r.Close()
		return nil, err
	}
	r.lines = newScanner(r.File)
	return r, nil
}

func newScanner(text io.Reader) *bufio.Scanner {
	lines := bufio.NewScanner(text)
	lines.Buffer(make([]byte, sampleSize), maxLine+len("\r\n"))
	lines.Split(splitLines)
	return lines
}

func (r *reader) sample() error {
	start, err := r.Peek(sampleSize)
	if err != nil {
		return err
	}

	var number, good, bad int64
	var firstFault error
	for lines := newScanner(strings.NewReader(string(start))); lines.Scan(); {
		number++
		line := trim(lines.Text())
		if isFiller(line) {
			continue
		}
		fault := check(line)
		switch {
		case fault == nil:
			good++
		case good+bad == 0 && r.header == nil && isHeader(line):
			r.header = []byte(lines.Text())
			r.headerLine = number
		default:
			bad++
			firstFault = cmp.Or(firstFault, fmt.Errorf("line %d: %w", number, fault))
		}
	}

	r.empty = good+bad == 0 && len(start) < sampleSize
	if bad > good {
		return fmt.Errorf("it is not a list of URLs (%w): "+
			"give it the ending of its real format, or pick the data files with a glob", firstFault)
	}
	return nil
}

func isHeader(line string) bool {
	return strings.EqualFold(line, column) || strings.EqualFold(line, column+"s")
}

// Columns is empty for a file without rows, as in the other text formats.
func (r *reader) Columns() []string {
	if r.empty {
		return nil
	}
	return []string{column}
}

// Rows is known only for a file without any.
func (r *reader) Rows() int64 {
	if r.empty {
		return 0
	}
	return -1
}

// Start writes the header, if there is one, to each output.
func (r *reader) Start(plan table.Plan) error {
	for _, name := range plan.Columns {
		if name != column {
			return table.NoColumn(name)
		}
	}
	r.File.Start(plan)

	for i, output := range plan.Outputs {
		if len(output.Added) > 0 {
			return errNoColumns
		}
		if r.header == nil {
			continue
		}
		if err := r.Write(i, r.header); err != nil {
			return err
		}
	}
	return nil
}

// Next implements table.Reader.
func (r *reader) Next() (table.Batch, error) {
	b := &batch{Batch: r.NewEmptyBatch()}
	for b.HasRoom(0) && r.lines.Scan() {
		// The scanner hands out the line that a failed read has cut, too.
		if r.lines.Err() != nil {
			break
		}
		if err := r.add(b, r.lines.Bytes()); err != nil {
			return nil, err
		}
	}

	err := r.lines.Err()
	switch {
	case errors.Is(err, bufio.ErrTooLong):
		return nil, fmt.Errorf("line %d: %w", r.line+1, errLong)
	case err != nil:
		return nil, textfile.ErrorAfter(r.line, r.offset, err)
	case len(b.Text) == 0:
		b.Release()
		return nil, io.EOF
	}
	return b, nil
}

func (r *reader) add(b *batch, raw []byte) error {
	offset := r.offset
	r.line++
	r.offset += int64(len(raw))
	if r.line == r.headerLine || isFiller(trim(buffers.String(raw))) {
		return nil
	}

	raw = b.Keep(raw)
	url := trim(buffers.String(raw))
	if fault := check(url); fault != nil {
		return b.Reject(raw, &table.BadLine{Line: r.line, Offset: offset, Err: fault})
	}
	b.AddRow(raw, r.line)
	b.urls = append(b.urls, url)
	return nil
}

type batch struct {
	textfile.Batch
	urls []string
}

func (b *batch) Decode(columns []table.Column) (int, error) {
	for i := range columns {
		columns[i].Reset(table.Text)
		columns[i].Text = append(columns[i].Text, b.urls...)
	}
	return b.Rows(), nil
}

func (*batch) Extend(int, []table.Column) error { return errNoColumns }
