package arrowipc

import (
	"bytes"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/array"
	"github.com/apache/arrow/go/v17/arrow/memory"

	"github.com/robotsieve/robotsieve/internal/format/table"
	. "github.com/robotsieve/robotsieve/internal/testutil"
	"github.com/robotsieve/robotsieve/storage"
)

func sample(t *testing.T, isFile bool, codec codec) []byte {
	t.Helper()
	categories := &arrow.DictionaryType{IndexType: arrow.PrimitiveTypes.Int16, ValueType: arrow.BinaryTypes.String}
	meta := arrow.StructOf(
		arrow.Field{Name: "at", Type: arrow.FixedWidthTypes.Timestamp_us},
		arrow.Field{Name: "tags", Type: arrow.ListOf(arrow.BinaryTypes.String)},
	)
	schema := arrow.NewSchema([]arrow.Field{
		{Name: "url", Type: categories, Nullable: true},
		{Name: "text", Type: arrow.BinaryTypes.StringView},
		{Name: "meta", Type: meta, Nullable: true},
	}, nil)
	record, _, err := array.RecordFromJSON(memory.DefaultAllocator, schema, strings.NewReader(`[
		{"url":"a","text":"the first row, which is kept","meta":{"at":1000000,"tags":["x"]}},
		{"url":"secret","text":"the second row, a secret","meta":{"at":2000000,"tags":["secret"]}},
		{"url":null,"text":"short","meta":null},
		{"url":"b","text":"the fourth row, which is kept","meta":{"at":4000000,"tags":["y","z"]}}]`))
	Check(t, err)
	return encode(t, isFile, codec, record, record)
}

func encode(t *testing.T, isFile bool, codec codec, records ...arrow.Record) []byte {
	t.Helper()
	var data bytes.Buffer
	w := Must(newWriter(&data, records[0].Schema(), isFile))
	for _, record := range records {
		Check(t, w.write(contents{int(record.NumRows()), columnsOf(record), codec}))
	}
	Check(t, w.finish())
	return data.Bytes()
}

func open(t *testing.T, data []byte) (*Reader, error) {
	t.Helper()
	return newReader(t.Context(), table.Source{Store: storage.New(storage.Options{}), File: Stored(t, data)})
}

func copyOf(t *testing.T, data []byte) (*Copied, error) {
	t.Helper()
	r, err := open(t, data)
	if err != nil {
		return nil, err
	}
	keep := func(row int) bool { return row%4 != 1 && row != 0 }
	return Copy(t.Context(), r, []string{"url", "meta.at", "text"}, false, keep)
}

func TestBothForms(t *testing.T) {
	for _, isFile := range []bool{false, true} {
		c := Must(copyOf(t, sample(t, isFile, uncompressed)))
		Equal(t, "values", c.Values[1:3], [][]string{
			{"secret", "1970-01-01T00:00:02Z", "the second row, a secret"},
			{"<null>", "<null>", "short"},
		})
		Equal(t, "kept", Must(copyOf(t, c.Kept.Bytes())).Values, slices.Concat(c.Values[2:5], c.Values[6:]))
		Equal(t, "annotated", Must(copyOf(t, c.Annotated.Bytes())).Values, c.Values)
		Equal(t, "the form", strings.HasPrefix(c.Kept.String(), fileMagic), isFile)
		Equal(t, "a dropped row stays", strings.Contains(c.Kept.String(), "secret"), false)
		Says(t, Must(copyOf(t, sample(t, isFile, zstdCodec))).Kept.String(), "\x28\xb5\x2f\xfd")
	}
}

// The offsets of Arrow's strings have 32 bits.
func TestAddedTextPastItsLimitIsRefused(t *testing.T) {
	r := Must(open(t, sample(t, false, uncompressed)))
	defer r.Close()
	output := table.Output{W: io.Discard, Added: []table.Field{{Name: "rule", Type: table.Text}}}
	Check(t, r.Start(table.Plan{Columns: []string{"url"}, Outputs: []table.Output{output}}))

	long := table.Column{Type: table.Text, Text: []string{strings.Repeat("x", 1<<20)}, Index: make([]int32, 2048)}
	Fails(t, Must(r.Next()).Extend(0, []table.Column{long}), "rule", "2 GiB", "smaller batches")
}

// The library takes a stream that is cut between two batches for a whole one.
func TestCutFileFails(t *testing.T) {
	for _, isFile := range []bool{false, true} {
		data := sample(t, isFile, uncompressed)
		for size := 0; size < len(data); size += 8 {
			_, err := copyOf(t, data[:size])
			Fails(t, err)
		}
	}
}
