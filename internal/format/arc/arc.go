// Package arc reads the HTTP responses in ARC files, the format that came before WARC.
//
// A record is a line, the bytes that it counts, and a line end. The line of version 2 has more fields than that of
// version 1, but both start with the URL, an IP address and the time, and end with the length. Each response is
// handed to package warc as a WARC record, so that the two formats give it one meaning.
package arc

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"time"

	"github.com/robotsieve/robotsieve/internal/format/table"
	"github.com/robotsieve/robotsieve/internal/format/warc"
)

// Format holds captures, and no table.
var Format = &table.Format{
	Name:    "ARC",
	Endings: []string{".arc"},
	Packing: table.PackedWhole,
	Place:   "offset",
}

const (
	maxLine = 64 << 10
	// maxBlock is how much of a record is handed on. It is more than package warc keeps, which so knows of the cut.
	maxBlock = 16 << 20
)

// headerLine allows for the spaces that crawlers left in URLs and content types.
var headerLine = regexp.MustCompile(`^([A-Za-z][\w+.-]*:.*?) \S* (\d{12}|\d{14})(?: .*)? (\d{1,18})\r?\n`)

// A fault is what is wrong with one record, where other errors are of the whole file.
type fault string

func (f fault) Error() string { return string(f) }

const errCut = fault("the file ends inside it")

// Reader reads a plain ARC file.
type Reader struct {
	// Skip, if set, is called for a corrupt record, and reading goes on at the next that can be found.
	Skip func()

	text     *bufio.Reader
	position int64
	lost     bool // after a corrupt record
	block    bytes.Buffer

	records   *warc.Reader
	converted bytes.Buffer
	produced  int64           // bytes of WARC
	offsets   map[int64]int64 // in the file, of the records that Next has yet to return, by their offset in the WARC
	err       error
}

// NewReader reads nothing yet.
func NewReader(text io.Reader) *Reader {
	return &Reader{text: bufio.NewReaderSize(text, maxLine), offsets: map[int64]int64{}}
}

// Next returns the next response, which holds until the one after is read, or io.EOF.
func (r *Reader) Next() (*warc.Record, error) {
	if r.records == nil {
		r.records = warc.NewReader(asWARC{r})
	}
	record, err := r.records.Next()
	if err != nil {
		return nil, err
	}

	converted := record.Offset
	record.Offset = r.offsets[converted]
	delete(r.offsets, converted)
	return record, nil
}

type asWARC struct{ *Reader }

func (r asWARC) Read(p []byte) (int, error) {
	for r.converted.Len() == 0 && r.err == nil {
		r.err = r.advance()
	}
	if r.err != nil {
		return 0, r.err
	}
	return r.converted.Read(p)
}

// advance passes one record, or one line that is none.
func (r *Reader) advance() error {
	r.skipBlankLines()
	start := r.position
	err := r.convert(start)
	if _, corrupt := errors.AsType[fault](err); !corrupt {
		return err
	}
	if r.Skip == nil {
		return &table.SkippableError{
			Err:    fmt.Errorf("offset %d: the ARC record is corrupt (%s)", start, err.Error()),
			Remedy: "fetch the file again",
		}
	}

	if !r.lost {
		r.Skip()
	}
	r.lost = true
	return nil
}

// skipBlankLines takes those in the buffer at one go, so that a file of little else is soon done with.
func (r *Reader) skipBlankLines() {
	buffered, _ := r.text.Peek(r.text.Buffered())
	skipped, _ := r.text.Discard(len(buffered) - len(bytes.TrimLeft(buffered, "\r\n")))
	r.position += int64(skipped)
}

func (r *Reader) convert(start int64) error {
	line, err := r.text.ReadSlice('\n')
	r.position += int64(len(line))
	switch {
	case errors.Is(err, bufio.ErrBufferFull):
		return fault("its first line is too long")
	case len(bytes.TrimSpace(line)) == 0 || err != nil && err != io.EOF:
		return err
	case err == io.EOF:
		return errCut
	}
	fields := headerLine.FindStringSubmatch(string(line))
	if fields == nil {
		return fault("it does not start with a URL, an IP address, a time and a length")
	}
	r.lost = false

	url, stamp := fields[1], fields[2]
	length, _ := strconv.ParseInt(fields[3], 10, 64) // 18 digits always fit
	if err := r.readBlock(length); err != nil {
		return err
	}
	if !isWeb.MatchString(url) {
		return nil // such as filedesc: or dns:
	}
	fetched, err := time.Parse("20060102150405"[:len(stamp)], stamp)
	if err != nil {
		return fault("its time is not valid")
	}

	_, _ = fmt.Fprintf(&r.converted,
		"WARC/1.0\r\nWARC-Type: response\r\nWARC-Target-URI: %s\r\nWARC-Date: %s\r\n"+
			"Content-Length: %d\r\n\r\n%s\r\n\r\n",
		url, fetched.Format(time.RFC3339), r.block.Len(), r.block.Bytes())
	r.offsets[r.produced] = start
	r.produced += int64(r.converted.Len())
	return nil
}

var isWeb = regexp.MustCompile(`(?i)^https?:`)

// readBlock keeps the first bytes of a block, and passes over the rest.
func (r *Reader) readBlock(length int64) error {
	r.block.Reset()
	kept, err := io.CopyN(&r.block, r.text, min(length, maxBlock))
	r.position += kept
	if err == nil {
		var passed int64
		passed, err = io.CopyN(io.Discard, r.text, length-kept)
		r.position += passed
	}

	if err == io.EOF {
		return errCut
	}
	if err != nil {
		return err
	}
	return r.checkEnd()
}

// checkEnd wants a line end after a block, or else the next record, since some writers count that line end.
func (r *Reader) checkEnd() error {
	next, err := r.text.Peek(1)
	if len(next) > 0 && next[0] != '\n' && next[0] != '\r' {
		next, err = r.text.Peek(maxLine)
		if (err == nil || err == io.EOF) && !headerLine.Match(next) {
			return fault("its length is wrong")
		}
	}
	if err == io.EOF {
		return nil
	}
	return err
}
