// Package squeeze holds the gzip and zstd settings that all formats share.
package squeeze

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"math"
	"slices"
	"sync"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
)

// Codec is the compression of a whole file.
type Codec uint8

// The codecs.
const (
	None Codec = iota
	Gzip
	Zstd
)

// With these options neither constructor can fail.
var (
	zstdEncoder = sync.OnceValue(func() *zstd.Encoder {
		e, _ := zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithZeroFrames(true))
		return e
	})
	zstdDecoder = sync.OnceValue(func() *zstd.Decoder {
		d, _ := zstd.NewReader(nil, zstd.WithDecoderConcurrency(0), zstd.WithDecodeAllCapLimit(true))
		return d
	})
	gzipWriters = sync.Pool{New: func() any { return gzip.NewWriter(nil) }}
)

// Append adds src to dst as one gzip member or zstd frame. Any number of them,
// one after the other, are a valid file.
func (c Codec) Append(dst, src []byte) []byte {
	switch c {
	case Zstd:
		return zstdEncoder().EncodeAll(src, dst)
	case Gzip:
		out := bytes.NewBuffer(dst)
		w := gzipWriters.Get().(*gzip.Writer)
		defer gzipWriters.Put(w)
		w.Reset(out)
		_, _ = w.Write(src) // a bytes.Buffer takes everything
		_ = w.Close()
		return out.Bytes()
	default:
		return append(dst, src...)
	}
}

// Unzstd decompresses into dst, and fails if that is too small.
func Unzstd(dst, src []byte) (int, error) {
	out, err := zstdDecoder().DecodeAll(src, dst[:0:len(dst)])
	if len(out) > len(dst) {
		return 0, zstd.ErrDecoderSizeExceeded
	}
	if len(out) > 0 && &out[0] != &dst[0] {
		copy(dst, out)
	}
	return len(out), err
}

// ErrCut stands in for io.ErrUnexpectedEOF, which io.ReadFull also gives for a short last read.
var ErrCut = errors.New("the compressed data is cut short: fetch or write the file again")

// NewReader decompresses r. Errors come from Read.
func (c Codec) NewReader(r io.Reader) io.ReadCloser {
	if c == None {
		return io.NopCloser(r)
	}
	buffered := bufio.NewReaderSize(r, 128<<10)
	if _, err := buffered.Peek(1); err != nil {
		return failed(err)
	}
	if c == Gzip {
		z, err := gzip.NewReader(buffered)
		if err != nil {
			return failed(err)
		}
		return &reader{ReadCloser: z}
	}
	return newZstdReader(buffered)
}

func newZstdReader(buffered *bufio.Reader) *reader {
	var source io.Reader = buffered
	start, err := buffered.Peek(buffered.Size())
	switch {
	case err == io.EOF:
		frames, rest := narrowWindows(start, math.MaxInt64)
		source = bytes.NewReader(append(frames, rest...))
	case err != nil:
		return failed(err)
	}

	// Corpora are often packed with --long.
	z, err := zstd.NewReader(source,
		zstd.WithDecoderConcurrency(0), zstd.WithDecoderLowmem(false), zstd.WithDecoderMaxWindow(maxWindow))
	if err != nil {
		return failed(err)
	}
	return &reader{ReadCloser: z.IOReadCloser()}
}

func failed(err error) *reader {
	if err == io.EOF || err == io.ErrUnexpectedEOF { // a wrapped one names its own cause
		err = ErrCut
	}
	return &reader{ReadCloser: io.NopCloser(nil), err: err}
}

type reader struct {
	io.ReadCloser
	err error
}

func (r *reader) Read(p []byte) (int, error) {
	if r.err != nil {
		return 0, r.err
	}
	n, err := r.ReadCloser.Read(p)
	if err == io.ErrUnexpectedEOF { //nolint:errorlint // a wrapped one names its own cause
		err = ErrCut
	}
	r.err = err
	return n, err
}

// UnzstdAll decompresses one frame made by Append, in dst's memory if it fits.
func UnzstdAll(dst, src []byte) ([]byte, error) {
	var header zstd.Header
	if err := header.Decode(src); err != nil || header.FrameContentSize >= 1<<31 {
		return nil, errors.Join(err, zstd.ErrDecoderSizeExceeded)
	}
	// A frame of under 256 bytes does not give its size.
	size := max(int(header.FrameContentSize), 256)
	dst = slices.Grow(dst[:0], size)[:size]
	n, err := Unzstd(dst, src)
	return dst[:n], err
}
