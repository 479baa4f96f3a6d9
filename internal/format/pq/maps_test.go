package pq

import (
	"fmt"
	"testing"

	. "github.com/robotsieve/robotsieve/internal/testutil"
)

func TestAMapReadsAsJSONInPartsOfARowGroup(t *testing.T) {
	data := documents(900)
	var want [][]string
	for row := range 900 {
		want = append(want, []string{fmt.Sprintf(`{"k":%q}`, secret(row)), secret(row)})
	}
	for _, groupRows := range []int64{14, 150, 1000} {
		r := Must(openBytes(t, data))
		r.Limits.GroupRows = groupRows
		copied := Must(Copy(t.Context(), r, []string{"labels", "url"}, false, patterns["most"]))
		Equal(t, "values", copied.Values, want)
	}
}
