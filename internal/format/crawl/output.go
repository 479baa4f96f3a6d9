package crawl

import (
	"bufio"
	"cmp"
	"io"

	"github.com/robotsieve/robotsieve/internal/compress"
	"github.com/robotsieve/robotsieve/internal/format/table"
)

// A compression is how outputs are compressed. One of its codecs, or both, is compress.None.
type compression struct{ records, blocks compress.Codec }

// compressionOf gives each record a member or frame of its own, as readers of WARC expect. Other codecs have no such
// convention, and take too long to start a stream.
func compressionOf(codec compress.Codec) compression {
	if codec == compress.Gzip || codec == compress.Zstd {
		return compression{records: codec}
	}
	return compression{blocks: codec}
}

// A streamWriter makes a compressed stream of each write.
type streamWriter struct {
	w     io.Writer
	codec compress.Codec
}

func (s streamWriter) Write(text []byte) (int, error) {
	if _, err := s.w.Write(s.codec.Append(nil, text)); err != nil {
		return 0, err
	}
	return len(text), nil
}

// An output is a file that is being written.
type output struct {
	planned     table.Output
	compression compression
	buffer      *bufio.Writer
	written     bool
}

func newOutput(planned table.Output, p compression) *output {
	w := planned.W
	if p.blocks != compress.None {
		w = streamWriter{w: w, codec: p.blocks}
	}
	return &output{
		planned:     planned,
		compression: p,
		buffer:      bufio.NewWriterSize(w, batchSize),
	}
}

func (o *output) write(packed []byte) error {
	o.written = o.written || len(packed) > 0
	_, err := o.buffer.Write(packed)
	return err
}

// finish makes an output without records a valid compressed file.
func (o *output) finish() error {
	if o.written {
		return o.buffer.Flush()
	}
	codec := cmp.Or(o.compression.records, o.compression.blocks)
	_, err := o.planned.W.Write(codec.Append(nil, nil))
	return err
}
