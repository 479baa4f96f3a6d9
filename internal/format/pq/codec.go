package pq

import (
	"bytes"
	"errors"
	"fmt"
	"io"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/s2"
	"github.com/parquet-go/parquet-go/format"
	"github.com/pierrec/lz4/v4"

	"github.com/robotsieve/robotsieve/internal/buffers"
	"github.com/robotsieve/robotsieve/internal/compress"
	"github.com/robotsieve/robotsieve/internal/splice"
)

func checkCodec(codec format.CompressionCodec) error {
	switch codec {
	case format.Uncompressed, format.Snappy, format.Gzip, format.Brotli, format.Zstd, olderLZ4, format.Lz4Raw:
		return nil
	default:
		return fmt.Errorf("the codec %v (%d) is not supported: write the file again with snappy or zstd",
			codec, int32(codec))
	}
}

var errWrongSize = errors.New("it does not have the size that its header gives")

// decompress fills dst exactly, for any codec but snappy. The codecs are called
// directly, because they can then be held to that size.
func decompress(codec format.CompressionCodec, dst, src []byte) (err error) {
	n := len(src)
	switch codec {
	case format.Zstd:
		n, err = compress.Unzstd(dst, src)
	case format.Lz4Raw:
		n, err = lz4.UncompressBlock(src, dst)
	case olderLZ4:
		return decompressOlderLZ4(dst, src)
	case format.Gzip:
		r := compress.Gzip.NewReader(bytes.NewReader(src))
		defer r.Close()
		return readExactly(r, dst)
	case format.Brotli:
		return readExactly(brotli.NewReader(bytes.NewReader(src)), dst)
	default:
		copy(dst, src)
	}
	if err == nil && n != len(dst) {
		return errWrongSize
	}
	return err
}

func readExactly(r io.Reader, dst []byte) error {
	if _, err := io.ReadFull(r, dst); err != nil {
		return err
	}
	extra, err := io.Copy(io.Discard, io.LimitReader(r, 1))
	if extra > 0 {
		return errWrongSize
	}
	return err
}

// compressPage returns bytes of the arena.
func compressPage(codec format.CompressionCodec, src []byte, arena *buffers.Arena) ([]byte, error) {
	dst := buffers.Get(max(s2.MaxEncodedLen(len(src)), lz4.CompressBlockBound(len(src))) + 64)
	packed, err := compressInto(codec, dst, src)
	return keepCompressed(packed, dst, arena), err
}

// spliced is compress for a prefix and ranges of a snappy block. It reports false if they have to be compressed anew.
func spliced(block *splice.Block, prefix []byte, ranges []splice.Range, arena *buffers.Arena) ([]byte, bool) {
	if block == nil || !splice.Suits(ranges) {
		return nil, false
	}
	dst := buffers.Get(block.MaxSize(len(prefix)))
	packed, ok := block.Keep(dst, prefix, ranges)
	if !ok {
		buffers.Put(dst)
		return nil, false
	}
	return keepCompressed(packed, dst, arena), true
}

// keepCompressed gives the arena what was packed into dst, which is from the buffers.
func keepCompressed(packed, dst []byte, arena *buffers.Arena) []byte {
	if len(packed) > len(dst)/8 {
		arena.Adopt(dst)
		return packed
	}
	// So little is not worth holding on to all of dst for.
	defer buffers.Put(dst)
	return arena.Keep(packed)
}

func compressInto(codec format.CompressionCodec, dst, src []byte) ([]byte, error) {
	switch codec {
	case format.Snappy:
		return s2.EncodeSnappy(dst, src), nil
	case format.Zstd:
		return compress.Zstd.Append(dst[:0], src), nil
	case format.Gzip:
		return compress.Gzip.Append(dst[:0], src), nil
	case format.Lz4Raw:
		n, err := lz4.CompressBlock(src, dst, nil)
		return dst[:n], err
	case format.Brotli:
		out := bytes.NewBuffer(dst[:0])
		w := brotli.NewWriterLevel(out, 4)
		_, err := w.Write(src)
		err = errors.Join(err, w.Close())
		return out.Bytes(), err
	default:
		return append(dst[:0], src...), nil
	}
}
