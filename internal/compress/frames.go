package compress

import (
	"bytes"
	"encoding/binary"
	"io"
	"math/bits"
	"sync"

	"github.com/klauspost/compress/zstd"
)

// A zstd decoder allocates the window that a frame's header asks for, however
// little the frame holds. Frames that are in memory get a header that asks for no more than they can use.

const (
	zstdMagic    = "\x28\xb5\x2f\xfd"
	maxZstdBlock = 128 << 10
	maxWindow    = 1 << 31
)

// narrowWindows copies the whole frames that data starts with, and returns what
// follows them. Each still decodes right for its first reach bytes.
func narrowWindows(data []byte, reach uint64) (frames, rest []byte) {
	for {
		var header zstd.Header
		if header.Decode(data) != nil {
			return frames, data
		}
		blocks := data[header.HeaderSize:]
		if header.Skippable && uint64(header.SkippableSize) <= uint64(len(blocks)) {
			data = blocks[header.SkippableSize:]
			continue
		}
		size, most := measureBlocks(blocks, header.HasCheckSum)
		if header.Skippable || size > len(blocks) {
			return frames, data
		}

		window := header.WindowSize
		if header.SingleSegment {
			window = header.FrameContentSize
		}
		frames = appendHeader(frames, &header, min(window, most, reach))
		frames = append(frames, blocks[:size]...)
		data = blocks[size:]
	}
}

// measureBlocks returns the size of a frame after its header, which is past the
// end of data if the frame is cut, and the most that it can expand to.
func measureBlocks(data []byte, hasChecksum bool) (size int, most uint64) {
	const runLength, compressed = 1, 2
	for last := false; !last; {
		if size+3 > len(data) {
			return size + 3, most
		}
		header := int(data[size]) | int(data[size+1])<<8 | int(data[size+2])<<16
		last = header&1 != 0
		stored := header >> 3
		expanded := stored
		switch header >> 1 & 3 {
		case runLength:
			stored = 1
		case compressed:
			expanded = maxZstdBlock
		}
		size += 3 + stored
		most += uint64(expanded)
	}
	if hasChecksum {
		size += 4
	}
	return size, most
}

// appendHeader writes a frame header (RFC 8878, 3.1.1.1) with another window.
func appendHeader(b []byte, header *zstd.Header, window uint64) []byte {
	const withDictionary, withChecksum, withSize = 0x03, 0x04, 0xc0
	descriptor := byte(withDictionary)
	if header.HasCheckSum {
		descriptor |= withChecksum
	}
	if header.HasFCS {
		descriptor |= withSize
	}
	exponent := bits.Len64(max(window, maxZstdBlock)-1) - 10

	b = append(b, zstdMagic...)
	b = append(b, descriptor, byte(exponent<<3))
	b = binary.LittleEndian.AppendUint32(b, header.DictionaryID)
	if header.HasFCS {
		b = binary.LittleEndian.AppendUint64(b, header.FrameContentSize)
	}
	return b
}

var prefixDecoders = sync.Pool{New: func() any {
	d, _ := zstd.NewReader(nil, zstd.WithDecoderConcurrency(1)) // cannot fail with this option
	return d
}}

// UnzstdPrefix decompresses at most limit bytes, in memory of about that size.
// Bytes after the last frame are ignored.
func UnzstdPrefix(data []byte, limit int) ([]byte, error) {
	frames, rest := narrowWindows(data, uint64(limit)+maxZstdBlock)
	decoder := prefixDecoders.Get().(*zstd.Decoder)
	defer prefixDecoders.Put(decoder)
	if err := decoder.Reset(bytes.NewReader(frames)); err != nil {
		return nil, err
	}

	text, err := io.ReadAll(io.LimitReader(decoder, int64(limit)))
	if err == nil && (len(frames) == 0 || bytes.HasPrefix(rest, []byte(zstdMagic))) {
		return text, ErrCut
	}
	return text, err
}
