package crawl

import (
	"bytes"
	"errors"
	"fmt"
	"io"

	"github.com/robotsieve/robotsieve/internal/buffers"
	"github.com/robotsieve/robotsieve/internal/compress"
)

const (
	// maxRecord bounds a record's block, which is held in memory.
	maxRecord = 256 << 20
	// maxHeader bounds a record's header, and the line ends after its block.
	maxHeader = 1 << 20
	// readSize is the most text that is read ahead of a record.
	readSize = 32 << 10
)

var (
	version = []byte("WARC/")

	errCut        = errors.New("the file ends inside it")
	errNoVersion  = errors.New("it does not start with WARC/")
	errLongHeader = errors.New("its header is too long")
	errLength     = errors.New("its Content-Length is wrong")
	errHuge       = fmt.Errorf("the record is larger than the limit of %d MiB: take it out of the file", maxRecord>>20)
)

// A scanner cuts an input into records.
type scanner struct {
	in      *input
	text    []byte // from package buffers
	base    int64  // the offset of text in all of the input's text
	next    int    // where the next record starts in text
	ended   bool
	failure error // of the input
}

// scan returns the next record, or io.EOF.
func (s *scanner) scan() (record, error) {
	r, err := s.parse()
	switch {
	case s.failure != nil:
		return record{}, s.explain(s.failure)
	case err == io.EOF:
		return record{}, err
	case err != nil:
		return record{}, s.explain(err)
	}
	s.next = r.end
	return r, nil
}

func (s *scanner) explain(err error) error {
	place := s.in.place(s.base+int64(s.next), s.failure != nil)
	switch {
	case s.failure != nil && s.in.raw.failure != nil:
		return s.in.raw.failure
	case errors.Is(err, errHuge), errors.Is(err, compress.ErrExpands):
		return fmt.Errorf("%s: %w", place, err)
	case errors.Is(err, io.ErrUnexpectedEOF), errors.Is(err, compress.ErrCut):
		err = errCut
	}
	return fmt.Errorf("%s: the WARC record is corrupt (%w): fetch or write the file again", place, err)
}

// has reads until the text is size bytes long, and reports whether it came to that.
func (s *scanner) has(size int) bool {
	for len(s.text) < size && !s.ended {
		s.text = buffers.Grow(s.text, size-len(s.text)+readSize)
		n, err := s.in.read(s.text[len(s.text) : len(s.text)+readSize])
		s.text = s.text[:len(s.text)+n]
		s.ended = err != nil
		if err != io.EOF {
			s.failure = err
		}
	}
	return len(s.text) >= size
}

func (s *scanner) parse() (r record, err error) {
	if !s.has(s.next + 1) {
		return r, io.EOF
	}
	s.has(s.next + len(version))
	if !bytes.HasPrefix(s.text[s.next:], version) {
		return r, errNoVersion
	}

	r.start = s.next
	r.fieldsEnd, r.blockStart, err = s.findBlankLine()
	if err != nil {
		return r, err
	}
	length, err := r.readHeader(r.header(s.text))
	if err != nil {
		return r, err
	}
	if length > maxRecord {
		return r, errHuge
	}

	r.blockEnd = r.blockStart + int(length)
	r.end, err = s.findEnd(r.blockEnd)
	r.unclosed = bytes.IndexByte(s.text[min(r.blockEnd, r.end):r.end], '\n') < 0
	return r, err
}

// findBlankLine returns the bounds of the line that ends the next record's header.
func (s *scanner) findBlankLine() (from, to int, err error) {
	from = s.next
	to = s.next
	for to-s.next <= maxHeader {
		if !s.has(to + 1) {
			return 0, 0, errCut
		}
		found := bytes.IndexByte(s.text[to:], '\n')
		if found < 0 {
			to = len(s.text)
			continue
		}

		to += found + 1
		if to-from == 1 || to-from == 2 && s.text[from] == '\r' {
			return from, to, nil
		}
		from = to
	}
	return 0, 0, errLongHeader
}

// findEnd looks past the line ends after a block, which also takes it past the checksum of a gzip member.
// There should be two, but some crawlers write more or fewer. A file that ends without them is taken to be cut,
// unless a gzip member ends there too.
func (s *scanner) findEnd(blockEnd int) (int, error) {
	lines := 0
	for end := blockEnd; end-blockEnd <= maxHeader; end++ {
		more := s.has(end + 1)
		switch {
		case !more && lines < 2 && (len(s.text) < blockEnd || !s.in.isGzip()):
			return 0, errCut
		case !more:
			return end, nil
		case s.text[end] == '\n':
			lines++
		case s.text[end] == '\r':
		case lines == 0 && !s.startsRecord(end):
			return 0, errLength
		default:
			return end, nil
		}
	}
	return 0, errLength
}

func (s *scanner) startsRecord(at int) bool {
	s.has(at + len(version))
	return bytes.HasPrefix(s.text[at:], version)
}

// member returns the gzip member of the record that was scanned last, if it has one to itself.
func (s *scanner) member(r *record) []byte {
	return s.in.takeMember(byteRange{s.base + int64(r.start), s.base + int64(r.end)})
}

// cut gives away the text of the records that were scanned since the last cut.
func (s *scanner) cut() []byte {
	text := s.text[:s.next]
	s.text = append(buffers.Get(2 * batchSize)[:0], s.text[s.next:]...)
	s.base += int64(s.next)
	s.next = 0
	return text
}
