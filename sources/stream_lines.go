package sources

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"regexp"
	"strings"

	"github.com/robotsieve/robotsieve/internal/buffers"
	"github.com/robotsieve/robotsieve/internal/format/table"
)

const (
	// maxStreamLine, with the line break, leaves room for a JSON object that has the text of its page.
	maxStreamLine = 16 << 20
	// maxStreamLines bounds a batch.
	maxStreamLines = 8192
)

// A lineDecoder gives one row for each line, whatever is in it. A line that cannot be read is a row without a URL.
type lineDecoder struct {
	in     *bufio.Reader
	finder *pageFinder
	ended  bool // a terminal can be read again after its end
	warn   func(row int64, cause error)
	lines  int64
}

func newLineDecoder(in io.Reader, maxLine int, warn func(row int64, cause error)) *lineDecoder {
	return &lineDecoder{in: bufio.NewReaderSize(in, maxLine), finder: newPageFinder(), warn: warn}
}

func (f *lineDecoder) next(columns []table.Column) error {
	f.finder.startBatch()
	columns[streamURL].Reset(table.Text)
	columns[streamTime].Reset(table.Text)

	line, err := f.waitForLine()
	if err != nil {
		return err
	}
	f.add(columns, line)

	// Taking what is buffered neither waits nor moves the lines before it.
	for range maxStreamLines - 1 {
		arrived, _ := f.in.Peek(f.in.Buffered())
		end := bytes.IndexByte(arrived, '\n')
		if end < 0 {
			break
		}
		f.add(columns, arrived[:end])
		_, _ = f.in.Discard(end + 1)
	}
	return nil
}

// waitForLine gives an overlong line as an empty one.
func (f *lineDecoder) waitForLine() ([]byte, error) {
	if f.ended {
		return nil, io.EOF
	}

	line, err := f.in.ReadSlice('\n')
	begun := len(line) > 0
	for errors.Is(err, bufio.ErrBufferFull) {
		line = nil
		_, err = f.in.ReadSlice('\n')
	}

	f.ended = err == io.EOF
	if f.ended && begun {
		return line, nil
	}
	return line, err
}

var (
	errNotALine = errors.New("it gets invalid_url: " +
		"send a URL, a URL and a time with a tab between them, or one JSON object, in UTF-8 and ending in LF")
	errNoTab = errors.New("the time at its end was read as part of the URL: put a tab between them")

	endsInTime = regexp.MustCompile(`[,; ]"?\d{4}-\d\d-\d\d([T ][\d:.+Z-]+)?"?$`)
)

func (f *lineDecoder) add(columns []table.Column, raw []byte) {
	f.lines++
	line := strings.TrimPrefix(buffers.String(raw), "\ufeff")
	trimmed := strings.TrimSpace(line)

	var url, time string
	switch {
	case strings.HasPrefix(trimmed, "{"):
		url, time = f.finder.find(trimmed)
	case strings.Contains(trimmed, "\r"): // several lines in one, which no single verdict would be true of
	default:
		url, time, _ = strings.Cut(strings.TrimRight(line, "\r\n"), "\t")
	}
	columns[streamURL].AddText(url)
	columns[streamTime].AddText(time)

	switch {
	case !isValidURL(url):
		f.warn(f.lines, errNotALine)
	case time == "" && strings.ContainsAny(url, ",; ") && endsInTime.MatchString(url):
		f.warn(f.lines, errNoTab)
	}
}
