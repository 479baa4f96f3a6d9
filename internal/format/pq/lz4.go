package pq

import (
	"bytes"
	"encoding/binary"

	"github.com/parquet-go/parquet-go/format"
	"github.com/pierrec/lz4/v4"
)

// Writers disagree on the framing of the older LZ4 codec, and no framing suits all readers. So it is read in
// each of them, and written as LZ4_RAW.

const (
	olderLZ4      = format.Lz4
	lz4FrameMagic = "\x04\x22\x4d\x18"
)

func (c *chunkInfo) writtenCodec() format.CompressionCodec {
	if c.codec == olderLZ4 {
		return format.Lz4Raw
	}
	return c.codec
}

// keepsCodec reports whether the chunk's pages may be copied as they are stored.
func (c *chunkInfo) keepsCodec() bool { return c.writtenCodec() == c.codec }

func decompressOlderLZ4(dst, src []byte) error {
	if decompressHadoop(dst, src) {
		return nil
	}
	// No bare block starts like a frame, since its first copy would reach back too far.
	if bytes.HasPrefix(src, []byte(lz4FrameMagic)) {
		return readExactly(lz4.NewReader(bytes.NewReader(src)), dst)
	}
	return decompress(format.Lz4Raw, dst, src)
}

// decompressHadoop reports whether src has Hadoop's framing, and fills dst exactly. That framing is a series of
// groups. A group is its expanded size and then blocks, each after its stored size.
func decompressHadoop(dst, src []byte) bool {
	for len(src) > 0 {
		expanded, rest, ok := cutSize(src)
		if !ok || expanded > len(dst) {
			return false
		}
		src, ok = decompressBlocks(dst[:expanded], rest)
		if !ok {
			return false
		}
		dst = dst[expanded:]
	}
	return len(dst) == 0
}

// decompressBlocks fills dst from the blocks that src starts with.
func decompressBlocks(dst, src []byte) (rest []byte, ok bool) {
	for len(dst) > 0 {
		stored, blocks, ok := cutSize(src)
		if !ok || stored > len(blocks) {
			return nil, false
		}
		n, err := lz4.UncompressBlock(blocks[:stored], dst)
		if err != nil {
			return nil, false
		}
		dst = dst[n:]
		src = blocks[stored:]
	}
	return src, true
}

func cutSize(b []byte) (size int, rest []byte, ok bool) {
	if len(b) < 4 {
		return 0, nil, false
	}
	size = int(int32(binary.BigEndian.Uint32(b)))
	return size, b[4:], size >= 0
}
