package warc

import (
	"bufio"
	"bytes"
	"io"

	"github.com/klauspost/compress/gzip"
)

var gzipMagic = []byte{0x1f, 0x8b, 8}

// A source is the text of a file. It unpacks one gzip member at a time, to
// know their offsets and to find the next after a corrupt one.
type source struct {
	file     io.Reader
	raw      *bufio.Reader
	consumed int64 // of the file, by raw
	failure  error // of the file itself, which nothing can skip
	pending  error // to be returned again

	gzip         *gzip.Reader // nil for a plain file
	open, broken bool
	produced     int64
	members      []member // the last is the current one
}

// isEOF is false for an error that only wraps io.EOF, as that of a broken connection may.
func isEOF(err error) bool { return err == io.EOF }

type member struct{ text, offset int64 }

type readFunc func([]byte) (int, error)

func (f readFunc) Read(p []byte) (int, error) { return f(p) }

func newSource(file io.Reader) *source {
	s := &source{file: file}
	s.raw = bufio.NewReaderSize(readFunc(s.readFile), 256<<10)
	if start, _ := s.raw.Peek(2); bytes.Equal(start, gzipMagic[:2]) {
		s.gzip = new(gzip.Reader)
	}
	return s
}

func (s *source) readFile(p []byte) (int, error) {
	n, err := s.file.Read(p)
	s.consumed += int64(n)
	if err != nil && !isEOF(err) {
		s.failure = err
	}
	return n, err
}

func (s *source) Read(p []byte) (int, error) {
	if s.pending != nil {
		err := s.pending
		s.pending = nil
		return 0, err
	}
	if s.gzip == nil {
		return s.raw.Read(p)
	}

	for {
		if !s.open && !s.findMember() {
			return 0, io.EOF
		}
		n, err := s.readMember(p)
		if err != nil {
			// Text that failed its checksum is not handed out.
			s.broken = true
			return 0, cut(err)
		}
		if n > 0 {
			s.broken = false
			s.produced += int64(n)
			return n, nil
		}
	}
}

// readMember reads from the open member, or else from the one that comes next. A member's end is no error.
func (s *source) readMember(p []byte) (int, error) {
	if !s.open {
		if err := s.openMember(); err != nil {
			return 0, err
		}
	}

	n, err := s.gzip.Read(p)
	s.open = err == nil
	if isEOF(err) {
		return n, nil
	}
	return n, err
}

func (s *source) openMember() error {
	s.members = append(s.members, member{text: s.produced, offset: s.consumed - int64(s.raw.Buffered())})

	// Reset would swallow the start of a member that follows a little garbage.
	next, _ := s.raw.Peek(len(gzipMagic))
	if !bytes.Equal(next, gzipMagic) {
		return gzip.ErrHeader
	}
	if err := s.gzip.Reset(s.raw); err != nil {
		return err
	}
	s.gzip.Multistream(false)
	return nil
}

// findMember passes over zeros that pad a file, and after a fault over anything that is not gzip.
func (s *source) findMember() bool {
	for {
		next, _ := s.raw.Peek(len(gzipMagic))
		if len(next) == 0 {
			return false
		}
		if next[0] != 0 && !s.broken || bytes.Equal(next, gzipMagic) {
			return true
		}
		_, _ = s.raw.Discard(1)
	}
}

// memberStart is where the text of the current member starts.
func (s *source) memberStart() int64 {
	if len(s.members) == 0 {
		return 0
	}
	return s.members[len(s.members)-1].text
}

// offsetOf takes places in the text in rising order.
func (s *source) offsetOf(text int64) int64 {
	if len(s.members) == 0 {
		return text
	}
	passed := 0
	for passed+1 < len(s.members) && s.members[passed+1].text <= text {
		passed++
	}
	s.members = append(s.members[:0], s.members[passed:]...)
	return s.members[0].offset
}
