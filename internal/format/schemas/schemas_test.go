package schemas

import (
	"testing"

	"github.com/robotsieve/robotsieve/internal/format/table"
	. "github.com/robotsieve/robotsieve/internal/testutil"
)

func TestExtend(t *testing.T) {
	added := []table.Field{{Name: "k", Type: table.Bool}}
	cases := []struct{ key, value, want string }{
		{
			key:   "huggingface",
			value: `{"info": {"features": {"z": {}, "a": {}}}}`,
			want:  `{"info":{"features":{"z":{},"a":{},"k":{"dtype":"bool","_type":"Value"}}}}`,
		},
		{
			key:   "org.apache.spark.sql.parquet.row.metadata",
			value: `{"fields":[]}`,
			want:  `{"fields":[{"name":"k","type":"boolean","nullable":true,"metadata":{}}]}`,
		},
		{key: "pandas", value: "not JSON"},
		{key: "ARROW:schema", value: "AAAA"},
		{key: "parquet.avro.schema", value: "{}"},
		{key: "owner", value: "us", want: "us"},
	}
	for _, c := range cases {
		got, keep := extend(c.key, c.value, added)
		Equal(t, c.key, got, c.want)
		Equal(t, c.key, keep, c.want != "")
	}
}
