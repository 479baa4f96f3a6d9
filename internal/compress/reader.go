package compress

import (
	"bufio"
	"compress/bzip2"
	"errors"
	"fmt"
	"io"
	"sync/atomic"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	unxz "github.com/therootcompany/xz"
)

// Data may expand to the floor, or to a multiple of their size if that is more.
const (
	expandedFloor   = 512 << 20
	expandedPerByte = 1000
)

var (
	// ErrCut stands in for io.ErrUnexpectedEOF, which io.ReadFull also gives for a short last read.
	ErrCut = errors.New("the compressed data is cut short: fetch or write the file again")
	// ErrExpands means that data are past MaxExpanded.
	ErrExpands = fmt.Errorf("the compressed data expands past the limit of %d MiB and %d times its size: "+
		"if the file is sound, unpack it first", expandedFloor>>20, expandedPerByte)
)

// MaxExpanded is the most that so many stored bytes may expand to.
func MaxExpanded(stored int64) int64 { return max(expandedFloor, expandedPerByte*stored) }

// NewReader decompresses r, and holds it to MaxExpanded of the bytes read so far. Errors come from Read.
func (c Codec) NewReader(r io.Reader) io.ReadCloser {
	if c == None {
		return io.NopCloser(r)
	}
	stored := &Counter{Reader: r}
	text, err := c.open(bufio.NewReaderSize(stored, 128<<10))
	if err == io.EOF {
		err = ErrCut
	}
	if err != nil {
		return &reader{ReadCloser: io.NopCloser(nil), err: reword(err)}
	}
	return &reader{ReadCloser: text, stored: stored}
}

func (c Codec) open(buffered *bufio.Reader) (io.ReadCloser, error) {
	if _, err := buffered.Peek(1); err != nil {
		return nil, err
	}
	switch c {
	case Gzip:
		return gzip.NewReader(buffered)
	case Xz:
		return newXzReader(buffered)
	case Bzip2:
		return io.NopCloser(bzip2.NewReader(buffered)), nil
	default:
		return newZstdReader(buffered)
	}
}

// reword gives a library's error its remedy.
func reword(err error) error {
	_, badBzip2 := errors.AsType[bzip2.StructuralError](err)
	cut := err == io.ErrUnexpectedEOF //nolint:errorlint // a wrapped one names its own cause
	switch {
	case cut || errors.Is(err, unxz.ErrBuf):
		return ErrCut
	case badBzip2 || errors.Is(err, unxz.ErrData) || errors.Is(err, unxz.ErrFormat):
		return fmt.Errorf("%w: fetch the file again, or give it the ending of its real compression", err)
	case errors.Is(err, unxz.ErrMemlimit):
		return errXzDictionary
	case errors.Is(err, zstd.ErrWindowSizeExceeded) || errors.Is(err, zstd.ErrDecoderSizeExceeded):
		return errZstdWindow
	default:
		return err
	}
}

type reader struct {
	io.ReadCloser
	stored   *Counter
	expanded int64
	err      error
}

func (r *reader) Read(p []byte) (int, error) {
	if r.err != nil {
		return 0, r.err
	}
	n, err := r.ReadCloser.Read(p)
	r.expanded += int64(n)
	r.err = reword(err)
	if r.expanded > MaxExpanded(r.stored.Count()) {
		r.err = ErrExpands
	}
	return n, r.err
}

// A Counter counts the bytes read through it. The zstd decoder reads on its own goroutine, so the count is atomic.
type Counter struct {
	io.Reader
	n atomic.Int64
}

func (c *Counter) Read(p []byte) (int, error) {
	n, err := c.Reader.Read(p)
	c.n.Add(int64(n))
	return n, err
}

// Count is the number of bytes so far.
func (c *Counter) Count() int64 { return c.n.Load() }
