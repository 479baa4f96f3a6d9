// Package warc reads the HTTP responses in WARC files, as crawlers really write them.
//
// gowarc is not used, because it notices damage only with validation on, which makes it several times slower. It also
// hands a body over as it was stored, and undoing chunks and compression is over half of this package.
package warc

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"iter"
	"strconv"
	"strings"

	"github.com/robotsieve/robotsieve/internal/buffers"
	"github.com/robotsieve/robotsieve/internal/format/table"
)

const (
	// maxHeader bounds a header line, and the whole of a WARC or HTTP header.
	maxHeader = 1 << 20
	// maxBlock is how much of a record is kept. It leaves room for a body
	// at the robots.txt limit that is sent in very small chunks.
	maxBlock = 8 << 20
)

// Record is a response or a revisit. It holds until the next is read.
type Record struct {
	// Offset is where the record starts, or in a gzipped file its gzip member.
	Offset            int64
	Revisit           bool
	URI, Date, Digest string

	truncated string // the reason, if the crawler gave up
	block     []byte
	clipped   bool // the block was longer than maxBlock

	id          string
	concurrent  []string // the ids of the records of the same fetch
	isRequest   bool
	isMetadata  bool
	toHead      bool
	segmented   bool
	notModified bool
}

// Corrupt is a stretch of the file that is not a record.
type Corrupt struct {
	Offset int64
	Err    error
}

func (c *Corrupt) Error() string { return c.Unwrap().Error() }

// Unwrap gives the message with the option that would help. Err is only quoted, so a cut record is never an io.EOF.
func (c *Corrupt) Unwrap() error {
	return &table.SkippableError{
		Err:    fmt.Errorf("offset %d: the WARC record is corrupt (%s)", c.Offset, c.Err.Error()),
		Remedy: "fetch the file again",
	}
}

// Reader reads a plain or gzipped WARC file.
type Reader struct {
	source   *source
	text     *bufio.Reader
	position int64 // in the text
	lost     bool  // after a corrupt record
	record   Record
	fields   []byte
	metadata bool // whether such records are wanted too

	heads     headTracker
	heldBytes int
	ended     bool
}

// NewReader tells gzip from plain text by the first bytes.
func NewReader(r io.Reader) *Reader {
	s := newSource(r)
	return &Reader{source: s, text: bufio.NewReaderSize(s, 64<<10)}
}

// nextRecord returns the next response, revisit or request.
func (r *Reader) nextRecord() (*Record, error) {
	for {
		start, wanted, err := r.read()
		switch {
		case r.source.failure != nil:
			return nil, r.source.failure
		case isEOF(err):
			return nil, io.EOF
		case err != nil:
			r.lost = true
			return nil, &Corrupt{Offset: r.source.offsetOf(start), Err: err}
		}
		r.record.Offset = r.source.offsetOf(start)
		if wanted {
			return &r.record, nil
		}
	}
}

var errCut = errors.New("the file ends inside it")

func cut(err error) error {
	if isEOF(err) || errors.Is(err, io.ErrUnexpectedEOF) {
		return errCut
	}
	return err
}

// line returns a line with its ending. The start of a very long one is left out.
func (r *Reader) line() (line []byte, long bool, err error) {
	for {
		line, err = r.text.ReadSlice('\n')
		r.position += int64(len(line))
		if !errors.Is(err, bufio.ErrBufferFull) {
			return line, long, err
		}
		long = true
	}
}

func (r *Reader) findStart() (start int64, err error) {
	for {
		start = r.position
		line, long, err := r.line()
		line = bytes.TrimSpace(line)
		switch {
		case err == nil && !long && len(line) <= len("WARC/0.18") && bytes.HasPrefix(line, []byte("WARC/")):
			r.lost = false
			return start, nil
		case start == 0 && table.StartsLFSPointer(line):
			r.source.failure = table.ErrLFSPointer
			return start, table.ErrLFSPointer
		case (long || len(line) > 0) && !r.lost && (err == nil || isEOF(err)):
			return start, errors.New("it does not start with WARC/")
		case err != nil:
			return start, err
		}
	}
}

func (r *Reader) read() (start int64, wanted bool, err error) {
	start, err = r.findStart()
	if err != nil {
		return start, false, err
	}
	kind, length, err := r.readHeader()
	if err != nil {
		return start, false, cut(err)
	}

	r.record.Revisit = Is(kind, "revisit")
	r.record.isRequest = Is(kind, "request")
	r.record.isMetadata = r.metadata && Is(kind, "metadata")
	wanted = r.record.Revisit || r.record.isRequest || r.record.isMetadata || Is(kind, "response")
	kept := 0
	if wanted {
		kept = min(length, maxBlock)
	}
	if err := r.readBlock(length, kept); err != nil {
		return start, false, cut(err)
	}
	return start, wanted, r.readEnd(start)
}

// readBlock keeps the first bytes of a block, and passes over the rest.
func (r *Reader) readBlock(length, kept int) error {
	r.record.block = buffers.Resize(r.record.block, kept)
	r.record.clipped = kept < length
	n, err := io.ReadFull(r.text, r.record.block)
	r.position += int64(n)
	if err != nil {
		return err
	}

	n, err = r.text.Discard(length - kept)
	r.position += int64(n)
	return err
}

// readEnd looks past the line ends after the record that began at start, which also reaches a gzip member's checksum.
func (r *Reader) readEnd(start int64) error {
	for ends := 0; ; ends++ {
		next, err := r.text.Peek(1)
		switch {
		case err == nil && (next[0] == '\r' || next[0] == '\n'):
			_, _ = r.text.Discard(1)
			r.position++
		case err == nil && ends == 0 && !r.atRecord():
			return errors.New("its Content-Length is wrong")
		case err == nil || isEOF(err):
			return nil
		case r.source.memberStart() > start:
			r.source.pending = err // the fault lies in the next record
			return nil
		default:
			return err
		}
	}
}

// atRecord reports whether a record starts here. Some writers leave out the line ends before it.
func (r *Reader) atRecord() bool {
	const start = "WARC/"
	next, _ := r.text.Peek(len(start)) // too few bytes are no record
	return string(next) == start
}

// readFields fills r.fields with the lines of a header.
func (r *Reader) readFields() error {
	r.fields = r.fields[:0]
	for {
		line, long, err := r.line()
		if err != nil {
			return err
		}
		if long || len(r.fields) > maxHeader {
			return errors.New("its header is too long")
		}
		if len(line) <= 2 && len(bytes.TrimSpace(line)) == 0 {
			return nil
		}
		r.fields = append(r.fields, line...)
	}
}

func (r *Reader) readHeader() (kind []byte, length int, err error) {
	if err := r.readFields(); err != nil {
		return nil, 0, err
	}

	r.record = Record{block: r.record.block, concurrent: r.record.concurrent[:0]}
	length = -1
	for name, value := range HeaderFields(r.fields) {
		text := buffers.String(value)
		switch {
		case Is(name, "WARC-Type"):
			kind = value
		case Is(name, "WARC-Date"):
			r.record.Date = text
		case Is(name, "WARC-Target-URI"):
			r.record.URI = TrimBrackets(text)
		case Is(name, "WARC-Payload-Digest"):
			r.record.Digest = text
		case Is(name, "WARC-Record-ID"):
			r.record.id = strings.Trim(text, "<>")
		case Is(name, "WARC-Concurrent-To") && text != "":
			r.record.concurrent = append(r.record.concurrent, strings.Trim(text, "<>"))
		case Is(name, "WARC-Segment-Number"):
			r.record.segmented = true
		case Is(name, "WARC-Profile"):
			r.record.notModified = strings.Contains(text, "server-not-modified")
		case Is(name, "WARC-Truncated"):
			r.record.truncated = cmp.Or(text, "unspecified")
		case Is(name, "Content-Length"):
			length, err = strconv.Atoi(text)
			if err != nil {
				length = -1
			}
		}
	}
	if length < 0 || kind == nil {
		return nil, 0, errors.New("it lacks a WARC-Type or a valid Content-Length")
	}
	return kind, length, nil
}

// TrimBrackets removes the angle brackets that some writers put round a URI.
func TrimBrackets(text string) string {
	if len(text) > 1 && text[0] == '<' && text[len(text)-1] == '>' {
		return text[1 : len(text)-1]
	}
	return text
}

// Is compares the name of a field or of a record type, in any letter case.
func Is(name []byte, wanted string) bool {
	return len(name) == len(wanted) && strings.EqualFold(buffers.String(name), wanted)
}

// HeaderFields yields the trimmed names and values of a WARC or HTTP header.
func HeaderFields(header []byte) iter.Seq2[[]byte, []byte] {
	return func(yield func(name, value []byte) bool) {
		for line := range bytes.Lines(header) {
			colon := bytes.IndexByte(line, ':')
			if colon <= 0 {
				continue
			}
			if !yield(bytes.TrimSpace(line[:colon]), bytes.TrimSpace(line[colon+1:])) {
				return
			}
		}
	}
}
