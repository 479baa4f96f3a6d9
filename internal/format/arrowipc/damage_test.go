package arrowipc

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/array"
	"github.com/apache/arrow/go/v17/arrow/memory"

	"github.com/robotsieve/robotsieve/internal/format/table"
	. "github.com/robotsieve/robotsieve/internal/testutil"
)

func arrayOf(t *testing.T, dataType arrow.DataType, json string) arrow.Array {
	t.Helper()
	values, _, err := array.FromJSON(memory.DefaultAllocator, dataType, strings.NewReader(json), array.WithUseNumber())
	Check(t, err)
	return values
}

func recordOf(values arrow.Array) arrow.Record {
	schema := arrow.NewSchema([]arrow.Field{{Name: "k", Type: values.DataType(), Nullable: true}}, nil)
	return array.NewRecord(schema, []arrow.Array{values}, int64(values.Len()))
}

// drain counts the rows without decoding them.
func drain(t *testing.T, data []byte) (int64, error) {
	t.Helper()
	r, err := open(t, data)
	if err != nil {
		return 0, err
	}
	defer r.Close()
	for err == nil {
		_, err = r.Next()
	}
	if err == io.EOF { // only the bare error is the end
		return r.rows, nil
	}
	return r.rows, err
}

// A footer that points past the end of the file, or lists too few batches, would lose rows without a word.
func TestDamageNeverChangesTheRowCount(t *testing.T) {
	for _, isFile := range []bool{false, true} {
		whole := sample(t, isFile, uncompressed)
		for at := 0; at < len(whole); at += 4 {
			data := slices.Clone(whole)
			data[at] ^= []byte{2, 3, 0x80}[at%3]
			if whole[at] == 2 {
				data[at] = 1 // perhaps the count of batches
			}
			rows, err := drain(t, data)
			if errors.Is(err, io.EOF) || err == nil && rows != 8 {
				t.Fatalf("file form %t, byte %d: %d rows, error %v", isFile, at, rows, err)
			}
		}
	}
}

func TestSmallFileCannotExpandWithoutBound(t *testing.T) {
	nulls := array.NewNull(1 << 31)
	runs := array.NewRunEndEncodedArray(
		arrayOf(t, arrow.PrimitiveTypes.Int32, `[2000000000]`), arrayOf(t, arrow.BinaryTypes.String, `["a"]`), 2e9, 0)
	compressed := encode(t, false, zstdCodec, recordOf(arrayOf(t, arrow.PrimitiveTypes.Int64, `[1]`)))
	binary.LittleEndian.PutUint64(compressed[bytes.Index(compressed, []byte("\x28\xb5\x2f\xfd"))-8:], 3<<30)

	for _, data := range [][]byte{
		encode(t, true, uncompressed, recordOf(nulls)),
		encode(t, false, uncompressed, recordOf(runs)),
		encode(t, false, uncompressed, slices.Repeat([]arrow.Record{recordOf(array.NewNull(1 << 20))}, 100)...),
		compressed,
	} {
		_, err := drain(t, data)
		Fails(t, err, "past the limit")
	}
}

func TestValuesAreReadInFull(t *testing.T) {
	words := arrayOf(t, arrow.BinaryTypes.String, `["a", null]`)
	indices := arrayOf(t, arrow.PrimitiveTypes.Int8, `[1, 0]`)
	categories := &arrow.DictionaryType{IndexType: indices.DataType(), ValueType: words.DataType()}
	ends := arrayOf(t, arrow.PrimitiveTypes.Int16, `[2, 3]`)
	decimal := &arrow.Decimal128Type{Precision: 38, Scale: 2}

	for want, values := range map[string]arrow.Array{
		"18446744073709551615":         arrayOf(t, arrow.PrimitiveTypes.Uint64, `["18446744073709551615"]`),
		"123456789012345678901.5 -200": arrayOf(t, decimal, `["123456789012345678901.50", "-200"]`),
		"1638218486.5 <null>":          arrayOf(t, arrow.PrimitiveTypes.Float64, `[1638218486.5, "NaN"]`),
		"1638218496 0.1":               arrayOf(t, arrow.PrimitiveTypes.Float32, `[1638218496, 0.1]`),
		"<null> a":                     array.NewDictionaryArray(categories, indices, words),
		"a a <null>":                   array.NewRunEndEncodedArray(ends, words, 3, 0),
	} {
		r := Must(open(t, encode(t, true, uncompressed, recordOf(values))))
		c := Must(Copy(t.Context(), r, []string{"k"}, false, func(int) bool { return true }))
		Equal(t, values.DataType().String(), strings.Join(slices.Concat(c.Values...), " "), want)
	}
}

func TestTakeKeepsTheMarkedValues(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	runs := arrow.RunEndEncodedOf(arrow.PrimitiveTypes.Int32, arrow.BinaryTypes.String)
	for _, values := range []arrow.Array{
		arrayOf(t, runs, `["a", "a", "a", null, "b", "b", "c"]`),
		arrayOf(t, arrow.FixedWidthTypes.Boolean, `[true, null, false, true, true, false, null, true, true]`),
		arrayOf(t, arrow.BinaryTypes.StringView, `["the first long value", "short", null, "the second long value"]`),
		arrayOf(t, arrow.LargeListOf(arrow.BinaryTypes.String), `[["a"], [], null, ["b", null, ""], ["c"]]`),
		arrayOf(t, arrow.FixedSizeListOf(2, arrow.PrimitiveTypes.Int16), `[[1, 2], [3, 4], null, [5, null]]`),
	} {
		for range 50 {
			marks := make([]bool, values.Len())
			var want, got []string
			for i := range marks {
				marks[i] = random.IntN(2) == 0
				if marks[i] {
					want = append(want, values.ValueStr(i))
				}
			}

			taken := array.MakeFromData(take(values.Data(), rangesOf(marks, true)))
			Check(t, new(validator).record(recordOf(taken), int64(table.Count(marks, true))))
			for i := range taken.Len() {
				got = append(got, taken.ValueStr(i))
			}
			Equal(t, values.DataType().String(), got, want)
		}
	}
}
