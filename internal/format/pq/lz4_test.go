package pq

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"slices"
	"testing"

	"github.com/parquet-go/parquet-go"
	codecs "github.com/parquet-go/parquet-go/compress"
	"github.com/parquet-go/parquet-go/format"
	"github.com/pierrec/lz4/v4"

	. "github.com/robotsieve/robotsieve/internal/testutil"
)

// framedLZ4 makes the library write the older codec.
type framedLZ4 struct {
	codecs.Codec
	frame func([]byte) []byte
}

func (framedLZ4) CompressionCodec() format.CompressionCodec { return olderLZ4 }

func (f framedLZ4) Encode(dst, src []byte) ([]byte, error) {
	return append(dst[:0], f.frame(src)...), nil
}

func bareBlock(src []byte) []byte {
	dst := make([]byte, lz4.CompressBlockBound(len(src)))
	return dst[:Must(lz4.CompressBlock(src, dst, nil))]
}

func hadoopGroups(src []byte) (out []byte) {
	for group := range slices.Chunk(src, 400) {
		out = binary.BigEndian.AppendUint32(out, uint32(len(group)))
		for piece := range slices.Chunk(group, 250) {
			block := bareBlock(piece)
			out = append(binary.BigEndian.AppendUint32(out, uint32(len(block))), block...)
		}
	}
	return out
}

func lz4Frame(src []byte) []byte {
	var out bytes.Buffer
	w := lz4.NewWriter(&out)
	Must(w, w.Apply(lz4.BlockSizeOption(lz4.Block64Kb)))
	Must(w.Write(src))
	return Must(&out, w.Close()).Bytes()
}

func TestOlderLZ4BecomesRaw(t *testing.T) {
	const rows, columns = 500, 14
	want := libraryRows(documents(rows), columns)
	for i, frame := range []func([]byte) []byte{bareBlock, hadoopGroups, lz4Frame} {
		codec := framedLZ4{Codec: &parquet.Lz4Raw, frame: frame}
		data := documents(rows, parquet.Compression(codec), parquet.DataPageVersion(1+i%2))
		for name, keep := range patterns {
			what := fmt.Sprint("framing ", i, ", ", name)
			c := Must(Copy(t.Context(), Must(openBytes(t, data)), []string{"url"}, false, keep))
			kept, _ := partition(want, keep)
			Equal(t, what+", kept", libraryRows(c.Kept.Bytes(), columns), kept)
			Equal(t, what+", annotated", libraryRows(c.Annotated.Bytes(), columns), want)

			file := Must(parquet.OpenFile(bytes.NewReader(c.Annotated.Bytes()), int64(c.Annotated.Len())))
			for _, column := range file.Metadata().RowGroups[0].Columns {
				Equal(t, what+", codec", column.MetaData.Codec, format.Lz4Raw)
			}
		}
	}
}

func TestCutHadoopFraming(t *testing.T) {
	text := bytes.Repeat([]byte("some text, "), 100)
	packed := hadoopGroups(text)
	for size := range len(packed) {
		err := decompressOlderLZ4(make([]byte, len(text)), packed[:size])
		Equal(t, fmt.Sprint(size, " bytes fail"), err != nil, true)
	}
}
