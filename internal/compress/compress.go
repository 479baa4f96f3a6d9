// Package compress holds the codecs that all formats share, with their settings and limits.
//
// An input may be several streams end to end, and a zstd file may start with its dictionary in a skippable frame. A cut
// exactly between two streams cannot be seen. Text may expand to 512 MiB, or to 1,000 times the bytes read so far. An
// xz dictionary may have 256 MiB, a zstd window 2 GiB and a zstd dictionary 32 MiB.
package compress

import (
	"bytes"
	"errors"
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
	Xz
	Bzip2
)

// With these options neither constructor can fail.
var (
	// The default level leaves text about as small as zstd's own tool does. The fastest would leave a tenth more.
	zstdEncoder     = zstdEncoderAt(zstd.SpeedDefault)
	fastZstdEncoder = zstdEncoderAt(zstd.SpeedFastest)
	zstdDecoder     = sync.OnceValue(func() *zstd.Decoder {
		d, _ := zstd.NewReader(nil, zstd.WithDecoderConcurrency(0), zstd.WithDecodeAllCapLimit(true))
		return d
	})
	gzipWriters = sync.Pool{New: func() any { return gzip.NewWriter(nil) }}
)

func zstdEncoderAt(level zstd.EncoderLevel) func() *zstd.Encoder {
	return sync.OnceValue(func() *zstd.Encoder {
		e, _ := zstd.NewWriter(nil, zstd.WithEncoderLevel(level), zstd.WithZeroFrames(true))
		return e
	})
}

// AppendFastZstd is Zstd.Append at the fastest level.
func AppendFastZstd(dst, src []byte) []byte { return fastZstdEncoder().EncodeAll(src, dst) }

// Append adds src to dst as one member, frame or stream. Any number of them,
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
	case Xz:
		return appendStream(dst, src, newXzWriter)
	case Bzip2:
		return appendStream(dst, src, newBzip2Writer)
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
