package compress

import (
	"bytes"
	"io"
	"sync"

	"github.com/klauspost/compress/gzip"
)

const gzipMagic = "\x1f\x8b"

// A reader's window and tables are larger than most bodies.
var gzipReaders = sync.Pool{New: func() any { return new(gzip.Reader) }}

// GunzipPrefix decompresses at most limit bytes, from as many members as there are.
// Bytes after the last member are ignored.
func GunzipPrefix(data []byte, limit int) ([]byte, error) {
	r := gzipReaders.Get().(*gzip.Reader)
	defer gzipReaders.Put(r)

	source := bytes.NewReader(data)
	text := bytes.NewBuffer(make([]byte, 0, min(limit, 4*len(data))+bytes.MinRead))
	for {
		if err := r.Reset(source); err != nil {
			return text.Bytes(), err
		}
		r.Multistream(false)
		_, err := text.ReadFrom(io.LimitReader(r, int64(limit-text.Len())))
		rest := data[len(data)-source.Len():]
		if err != nil || text.Len() == limit || !bytes.HasPrefix(rest, []byte(gzipMagic)) {
			return text.Bytes(), err
		}
	}
}
