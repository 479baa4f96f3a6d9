package warc

import (
	"bytes"
	"errors"
	"io"
	"strings"
	"unicode/utf8"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/flate"
	"github.com/klauspost/compress/zlib"

	"github.com/robotsieve/robotsieve/internal/compress"
)

// A decoder stops at limit bytes, however far the data would expand, and ignores what follows a whole stream.
type decoder func(data []byte, limit int) ([]byte, error)

var decoders = map[string]decoder{
	"gzip":    compress.GunzipPrefix,
	"x-gzip":  compress.GunzipPrefix,
	"zstd":    compress.UnzstdPrefix,
	"br":      unbrotli,
	"deflate": inflate,
}

var errCoding = errors.New("not in that coding")

func readUpTo(r io.Reader, limit int) ([]byte, error) {
	return io.ReadAll(io.LimitReader(r, int64(limit)))
}

func unbrotli(data []byte, limit int) ([]byte, error) {
	text, err := readUpTo(brotli.NewReader(bytes.NewReader(data)), limit)
	// The library does not export this error.
	if err != nil && err.Error() == "brotli: excessive input" {
		return checkPlausible(text, data, true)
	}
	if err != nil {
		return text, err
	}
	return checkPlausible(text, data, false)
}

// inflate takes a stream with the zlib header that it should have, or without.
func inflate(data []byte, limit int) ([]byte, error) {
	r, err := zlib.NewReader(bytes.NewReader(data))
	if err == nil {
		return readUpTo(r, limit)
	}

	source := bytes.NewReader(data)
	text, err := readUpTo(flate.NewReader(source), limit)
	if err != nil {
		return text, err
	}
	return checkPlausible(text, data, source.Len() > 0)
}

// checkPlausible is for codings without a checksum, in which the start of other data may pass for a short stream.
func checkPlausible(text, data []byte, leftOver bool) ([]byte, error) {
	if len(text) < len(data) && isText(data) || leftOver && len(text) == 0 {
		return nil, errCoding
	}
	return text, nil
}

func isUTF16(data []byte) bool {
	return bytes.HasPrefix(data, []byte("\xff\xfe")) || bytes.HasPrefix(data, []byte("\xfe\xff"))
}

// isText allows for the odd byte of a legacy character set.
func isText(data []byte) bool {
	if isUTF16(data) {
		return true
	}
	data = data[:min(len(data), 1024)]
	odd := 0
	for _, r := range string(data) {
		if r < ' ' && !strings.ContainsRune("\t\n\v\f\r", r) {
			return false
		}
		if r == utf8.RuneError {
			odd++
		}
	}
	return odd <= len(data)/8
}
