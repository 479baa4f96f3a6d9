package compress

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"fmt"
	"io"
	"math"

	"github.com/klauspost/compress/zstd"
)

// A file may start with a skippable frame that holds the dictionary of all its other frames, as a
// .warc.zst does. The dictionary may be compressed itself.
const (
	dictionaryFrameMagic = "\x5d\x2a\x4d\x18"
	dictionaryMagic      = "\x37\xa4\x30\xec"
	maxZstdDictionary    = 32 << 20
)

var (
	errZstdWindow = fmt.Errorf("the zstd data is corrupt, or its window is larger than the limit of %d GiB: "+
		"fetch the file again, or compress it with a smaller window", maxWindow>>30)
	errZstdDictionary = fmt.Errorf("it is larger than the limit of %d MiB: compress the file again without one",
		maxZstdDictionary>>20)
)

func newZstdReader(buffered *bufio.Reader) (io.ReadCloser, error) {
	// Corpora are often packed with --long.
	options := []zstd.DOption{
		zstd.WithDecoderConcurrency(0), zstd.WithDecoderLowmem(false), zstd.WithDecoderMaxWindow(maxWindow),
	}
	dictionary, err := readDictionary(buffered)
	switch {
	case err != nil:
		return nil, fmt.Errorf("the zstd dictionary at the start of the file: %w", err)
	case bytes.HasPrefix(dictionary, []byte(dictionaryMagic)):
		options = append(options, zstd.WithDecoderDicts(dictionary))
	case len(dictionary) > 0:
		options = append(options, zstd.WithDecoderDictRaw(0, dictionary))
	}

	var source io.Reader = buffered
	start, err := buffered.Peek(buffered.Size())
	switch {
	case err == io.EOF:
		frames, rest := narrowWindows(start, math.MaxInt64)
		source = bytes.NewReader(append(frames, rest...))
	case err != nil:
		return nil, err
	}

	z, err := zstd.NewReader(source, options...)
	if err != nil {
		// The other options are fixed.
		return nil, fmt.Errorf("the zstd dictionary is corrupt (%s): fetch the file again", err.Error())
	}
	return z.IOReadCloser(), nil
}

// readDictionary returns nothing if the file does not start with one.
func readDictionary(buffered *bufio.Reader) ([]byte, error) {
	const headerSize = 8
	header, err := buffered.Peek(headerSize)
	if err != nil && err != io.EOF {
		return nil, err
	}
	if len(header) < headerSize || !bytes.HasPrefix(header, []byte(dictionaryFrameMagic)) {
		return nil, nil
	}
	size := int64(binary.LittleEndian.Uint32(header[len(dictionaryFrameMagic):]))
	if size > maxZstdDictionary {
		return nil, errZstdDictionary
	}

	frame, err := io.ReadAll(io.LimitReader(buffered, headerSize+size))
	if err != nil {
		return nil, err
	}
	dictionary := frame[headerSize:]
	if int64(len(dictionary)) < size {
		return nil, ErrCut
	}
	if !bytes.HasPrefix(dictionary, []byte(zstdMagic)) {
		return dictionary, nil
	}

	dictionary, err = UnzstdPrefix(dictionary, maxZstdDictionary+1)
	if len(dictionary) > maxZstdDictionary {
		return nil, errZstdDictionary
	}
	return dictionary, reword(err)
}
