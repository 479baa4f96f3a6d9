package compress_test

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"math/rand/v2"
	"slices"
	"testing"
	"testing/iotest"

	"github.com/klauspost/compress/zstd"

	"github.com/robotsieve/robotsieve/internal/compress"
	. "github.com/robotsieve/robotsieve/internal/testutil"
)

var codecs = []compress.Codec{compress.Gzip, compress.Zstd, compress.Xz, compress.Bzip2}

func unpack(codec compress.Codec, data []byte) (string, error) {
	r := codec.NewReader(iotest.DataErrReader(bytes.NewReader(data)))
	defer r.Close()
	text, err := io.ReadAll(r)
	return string(text), err
}

func TestStreamsFollowEachOther(t *testing.T) {
	noise := make([]byte, 150_000)
	Must(rand.NewChaCha8([32]byte{}).Read(noise))
	for _, codec := range codecs {
		parts := [][]byte{[]byte("first"), nil, noise, []byte("last")}
		var data []byte
		for _, part := range parts {
			data = codec.Append(data, part)
		}
		Equal(t, fmt.Sprint("codec ", codec), Must(unpack(codec, data)) == string(slices.Concat(parts...)), true)
	}
}

func TestDamageIsNeverAnEarlyEnd(t *testing.T) {
	for _, codec := range codecs {
		first := codec.Append(nil, []byte("first\n"))
		data := codec.Append(slices.Clone(first), []byte("second\n"))
		for at := range data {
			_, err := unpack(codec, data[:at])
			if at != len(first) && !errors.Is(err, compress.ErrCut) {
				t.Errorf("codec %d, %d of %d bytes: the error is %v", codec, at, len(data), err)
			}

			flipped := slices.Clone(data)
			flipped[at] ^= 0x10
			text, err := unpack(codec, flipped)
			if err == nil && text != "first\nsecond\n" {
				t.Errorf("codec %d, byte %d changed: the text is %q", codec, at, text)
			}
		}
	}
}

func TestAbsurdExpansionIsRefused(t *testing.T) {
	frame := compress.Zstd.Append(nil, make([]byte, 8<<20))
	r := compress.Zstd.NewReader(bytes.NewReader(bytes.Repeat(frame, 100)))
	defer r.Close()
	n, err := io.Copy(io.Discard, r)
	Fails(t, err, "512 MiB and 1000 times")
	Equal(t, "MiB read", n>>20, 512)
}

func TestHugeWindowsAreRefused(t *testing.T) {
	data := compress.Xz.Append(nil, []byte("text"))
	block := data[12:24]
	block[4] = 40 // a dictionary of 4 GiB
	binary.LittleEndian.PutUint32(block[8:], crc32.ChecksumIEEE(block[:8]))
	_, err := unpack(compress.Xz, data)
	Fails(t, err, "xz dictionary", "256 MiB")

	_, err = unpack(compress.Zstd, slices.Concat([]byte("\x28\xb5\x2f\xfd\x00\xc0"), make([]byte, 200_000)))
	Fails(t, err, "window", "2 GiB")
}

func dictionaryFrame(content []byte) []byte {
	return append(binary.LittleEndian.AppendUint32([]byte("\x5d\x2a\x4d\x18"), uint32(len(content))), content...)
}

func TestZstdDictionary(t *testing.T) {
	const text = "User-agent: GPTBot\nDisallow: /\n"
	var samples [][]byte
	for i := range 50 {
		samples = append(samples, fmt.Appendf(nil, "# %d\n%sAllow: /%x\n%s", i*i, text, i*7919, text))
	}
	trained := Must(zstd.BuildDict(zstd.BuildDictOptions{
		ID:       77,
		Contents: samples,
		History:  []byte(text),
		Offsets:  [3]int{1, 4, 8},
		Level:    zstd.SpeedFastest,
	}))
	frame := Must(zstd.NewWriter(nil, zstd.WithEncoderDict(trained))).EncodeAll([]byte(text), nil)
	rawFrame := Must(zstd.NewWriter(nil, zstd.WithEncoderDictRaw(0, []byte(text)))).EncodeAll([]byte(text), nil)

	for name, data := range map[string][]byte{
		"plain":      slices.Concat(dictionaryFrame(trained), frame, frame),
		"compressed": slices.Concat(dictionaryFrame(compress.Zstd.Append(nil, trained)), frame, frame),
		"raw":        slices.Concat(dictionaryFrame([]byte(text)), rawFrame, rawFrame),
	} {
		Equal(t, name, Must(unpack(compress.Zstd, data)), text+text)
	}

	for want, data := range map[string][]byte{
		"unknown dictionary":    frame,
		"cut short":             dictionaryFrame(trained)[:20],
		"dictionary is corrupt": slices.Concat(dictionaryFrame(trained[:20]), frame),
		"limit of 32 MiB":       []byte("\x5d\x2a\x4d\x18\xff\xff\xff\xff"),
		"larger than the limit": dictionaryFrame(compress.Zstd.Append(nil, make([]byte, 33<<20))),
	} {
		_, err := unpack(compress.Zstd, data)
		Fails(t, err, want)
	}
}
