package schemas

import (
	"bytes"
	"encoding/base64"
	"testing"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/ipc"

	"github.com/robotsieve/robotsieve/internal/format/table"
	. "github.com/robotsieve/robotsieve/internal/testutil"
)

var oneMore = []table.Field{{Name: "k", Type: table.Bool}}

// sample has four leaves, of which the second and the fourth are categories.
func sample() (*arrow.Schema, []byte) {
	category := &arrow.DictionaryType{IndexType: arrow.PrimitiveTypes.Int8, ValueType: arrow.BinaryTypes.String}
	metadata := arrow.NewMetadata([]string{"huggingface"}, []string{`{"info":{"features":{}}}`})
	schema := arrow.NewSchema([]arrow.Field{
		{Name: "pair", Type: arrow.StructOf(
			arrow.Field{Name: "a", Type: arrow.BinaryTypes.LargeString},
			arrow.Field{Name: "b", Type: category},
		)},
		{Name: "n", Type: arrow.PrimitiveTypes.Uint64},
		{Name: "tags", Type: arrow.ListOf(category)},
	}, &metadata)
	var stream bytes.Buffer
	Must(0, ipc.NewWriter(&stream, ipc.WithSchema(schema)).Close())
	return schema, stream.Bytes()
}

func TestExtendEncoded(t *testing.T) {
	schema, stream := sample()
	extended := Must(extendEncoded(base64.StdEncoding.EncodeToString(stream), oneMore))
	reader := Must(ipc.NewReader(bytes.NewReader(Must(base64.StdEncoding.DecodeString(extended)))))
	Equal(t, "schema", reader.Schema().String(), ExtendArrow(schema, oneMore).String())
}

func TestCategories(t *testing.T) {
	_, stream := sample()
	value := base64.StdEncoding.EncodeToString(stream)
	Equal(t, "Arrow", Categories("ARROW:schema", value, make([]string, 4)), []int{1, 3})
	Equal(t, "another file's schema", Categories("ARROW:schema", value, make([]string, 5)), nil)

	frame := `{"columns": [{"field_name": 1}, {"field_name": "b", "pandas_type": "categorical"}]}`
	Equal(t, "pandas", Categories("pandas", frame, []string{"a", "b"}), []int{1})
}

func FuzzEncoded(f *testing.F) {
	_, stream := sample()
	f.Add(stream)
	f.Fuzz(func(t *testing.T, stream []byte) {
		value := base64.StdEncoding.EncodeToString(stream)
		Equal(t, "at most every leaf", len(Categories("ARROW:schema", value, make([]string, 4))) <= 4, true)
		if extended, keep := extend("ARROW:schema", value, oneMore); keep {
			_, _, err := openEncoded(extended)
			Check(t, err)
		}
	})
}
