package schemas

import (
	"testing"

	"github.com/robotsieve/robotsieve/internal/table"
	. "github.com/robotsieve/robotsieve/internal/testkit"
)

func TestExtend(t *testing.T) {
	added := []table.Field{{Name: "k", Type: table.Bool}}
	for _, c := range [][3]string{
		{"huggingface", `{"info": {"features": {"z": {}, "a": {}}}}`, `{"info":{"features":{"z":{},"a":{},"k":{"dtype":"bool","_type":"Value"}}}}`},
		{"org.apache.spark.sql.parquet.row.metadata", `{"fields":[]}`, `{"fields":[{"name":"k","type":"boolean","nullable":true,"metadata":{}}]}`},
		{"pandas", `not JSON`, ""}, {"ARROW:schema", "AAAA", ""}, {"parquet.avro.schema", "{}", ""}, {"owner", "us", "us"},
	} {
		got, keep := Extend(c[0], c[1], added)
		Equal(t, c[0], got, c[2])
		Equal(t, c[0], keep, c[2] != "")
	}
}
