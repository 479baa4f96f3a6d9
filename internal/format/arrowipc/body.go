package arrowipc

import (
	"bytes"
	"encoding/binary"
	"io"

	"github.com/apache/arrow/go/v17/arrow"
	flatbuffers "github.com/google/flatbuffers/go"
	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"
)

// contents are the arrays of a message to be written.
type contents struct {
	rows    int
	columns []arrow.ArrayData
	codec   codec
}

func columnsOf(record arrow.Record) []arrow.ArrayData {
	columns := make([]arrow.ArrayData, record.NumCols())
	for i, column := range record.Columns() {
		columns[i] = column.Data()
	}
	return columns
}

// A body is arrays laid out flat, parents before children.
type body struct {
	nodes     []int64 // the length and the null count of each array
	variadics []int64 // the count of data buffers of each array of views
	buffers   [][]byte
}

func (b *body) add(data arrow.ArrayData) {
	first := 0
	end := len(data.Buffers())
	nulls := data.NullN()
	switch data.DataType().ID() {
	case arrow.NULL:
		end = 0
		nulls = data.Len()
	case arrow.RUN_END_ENCODED, arrow.SPARSE_UNION, arrow.DENSE_UNION:
		first = 1 // they have no validity bitmap
	case arrow.STRING_VIEW, arrow.BINARY_VIEW:
		b.variadics = append(b.variadics, int64(end-2))
	default: // every buffer is written
	}

	b.nodes = append(b.nodes, int64(data.Len()), int64(nulls))
	for i := first; i < end; i++ {
		if i == 0 && nulls == 0 {
			b.buffers = append(b.buffers, nil)
		} else {
			b.buffers = append(b.buffers, bytesOf(data, i))
		}
	}
	for _, child := range data.Children() {
		b.add(child)
	}
}

// describe adds the table that Message.fbs calls RecordBatch, and returns it with the size of the body.
func (b *body) describe(builder *flatbuffers.Builder, rows contents) (_ flatbuffers.UOffsetT, size int64) {
	var places []int64
	for _, buffer := range b.buffers {
		places = append(places, size, int64(len(buffer)))
		size += padded(len(buffer))
	}
	nodes := addVector(builder, b.nodes, 2)
	buffers := addVector(builder, places, 2)

	var variadics, compression flatbuffers.UOffsetT
	if b.variadics != nil {
		variadics = addVector(builder, b.variadics, 1)
	}
	if rows.codec != uncompressed {
		builder.StartObject(1)
		builder.PrependByteSlot(compressionCodec, byte(rows.codec-1), 0)
		compression = builder.EndObject()
	}

	builder.StartObject(5)
	builder.PrependInt64Slot(batchRows, int64(rows.rows), 0)
	builder.PrependUOffsetTSlot(batchNodes, nodes, 0)
	builder.PrependUOffsetTSlot(batchBuffers, buffers, 0)
	builder.PrependUOffsetTSlot(batchCompression, compression, 0)
	builder.PrependUOffsetTSlot(batchVariadics, variadics, 0)
	return builder.EndObject(), size
}

type compressor interface {
	io.WriteCloser
	Reset(io.Writer)
}

// A packer compresses buffers, and keeps its compressor from one batch to the next.
type packer struct {
	codec      codec
	compressor compressor
}

// pack replaces each buffer with its length and its compressed bytes. Polars needs that of empty ones too.
func (p *packer) pack(buffers [][]byte, codec codec) error {
	if codec == uncompressed {
		return nil
	}
	if err := p.use(codec); err != nil {
		return err
	}

	for i, buffer := range buffers {
		packed := bytes.NewBuffer(binary.LittleEndian.AppendUint64(nil, uint64(len(buffer))))
		p.compressor.Reset(packed)
		if _, err := p.compressor.Write(buffer); err != nil {
			return err
		}
		if err := p.compressor.Close(); err != nil {
			return err
		}
		buffers[i] = packed.Bytes()
	}
	return nil
}

func (p *packer) use(codec codec) (err error) {
	if p.codec == codec {
		return nil
	}
	p.codec = codec
	if codec == zstdCodec {
		p.compressor, err = zstd.NewWriter(nil, zstd.WithZeroFrames(true))
		return err
	}
	frames := lz4.NewWriter(nil)
	p.compressor = frames
	return frames.Apply(lz4.ChecksumOption(false), lz4.BlockSizeOption(lz4.Block64Kb))
}
