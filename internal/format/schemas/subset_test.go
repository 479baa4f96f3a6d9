package schemas

import (
	"testing"

	. "github.com/robotsieve/robotsieve/internal/testutil"
)

func TestARangeOfIDsBecomesAColumn(t *testing.T) {
	const frame = `{"columns":[],"index_columns":[{"kind":"range","name":"id","start":50,"stop":42,"step":-3}]}`
	subset := NewSubset(frame, []string{"id.inner"})
	subset.CheckRows(3)
	Equal(t, "name", subset.Added()[0].Name, "__index_level_0__")
	Equal(t, "ids", subset.Columns(1, []bool{false, true}, true)[0].Ints, []int64{44})
	edited, _ := subset.Edit(PandasKey, frame)
	Says(t, edited, `"index_columns":["__index_level_0__"]`, `"name":"id"`)

	subset.CheckRows(4)
	edited, _ = subset.Edit(PandasKey, frame)
	Equal(t, "a range of another length", edited, `{"columns":[],"index_columns":[]}`)
	Equal(t, "its columns", len(subset.Added()), 0)
}

func TestASubsetHasNoBoundingBox(t *testing.T) {
	edited, _ := NewSubset("", nil).Edit("geo", `{"columns": {"a": {"bbox": [NaN, 7], "covering": {"bbox": {}}}}}`)
	Equal(t, "geo", edited, `{"columns":{"a":{"covering":{"bbox":{}}}}}`)
}
