package compress_test

import (
	"bytes"
	"io"
	"runtime"
	"strings"
	"testing"

	"github.com/robotsieve/robotsieve/internal/compress"
	. "github.com/robotsieve/robotsieve/internal/testutil"
)

// wideFrame holds "text", and asks for a window of 1 GiB.
const wideFrame = "\x28\xb5\x2f\xfd\x00\xa0\x21\x00\x00text"

func TestSmallFramesTakeLittleMemory(t *testing.T) {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	Equal(t, "body", string(Must(compress.UnzstdPrefix([]byte(wideFrame+wideFrame+"\n"), 100))), "texttext")
	file := compress.Zstd.NewReader(strings.NewReader(wideFrame))
	defer file.Close()
	Equal(t, "file", string(Must(io.ReadAll(file))), "text")
	runtime.ReadMemStats(&after)
	Equal(t, "under 32 MiB", after.TotalAlloc-before.TotalAlloc < 32<<20, true)
}

func TestPrefixOfALongOrCutBody(t *testing.T) {
	text := bytes.Repeat([]byte("Disallow: /\n"), 1<<18)
	packed := compress.Zstd.Append(nil, text)
	Equal(t, "start", Must(compress.UnzstdPrefix(packed, 1000)), text[:1000])
	_, err := compress.UnzstdPrefix(packed[:len(packed)-1], 1000)
	Fails(t, err, "cut short")
}

func FuzzUnzstdPrefix(f *testing.F) {
	f.Add([]byte(wideFrame))
	f.Add(compress.Zstd.Append(nil, make([]byte, 1000)))
	f.Fuzz(func(t *testing.T, data []byte) {
		text, _ := compress.UnzstdPrefix(data, 100)
		Equal(t, "within the limit", len(text) <= 100, true)
	})
}
