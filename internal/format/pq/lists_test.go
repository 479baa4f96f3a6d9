package pq

import (
	"bytes"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/parquet-go/parquet-go"

	"github.com/robotsieve/robotsieve/internal/format/table"
	. "github.com/robotsieve/robotsieve/internal/testutil"
	"github.com/robotsieve/robotsieve/storage"
)

func TestListsInPartsOfARowGroup(t *testing.T) {
	type row struct {
		Grid [][]string `parquet:"grid,list"`
	}
	random := rand.New(rand.NewPCG(1, 2))
	rows := make([]row, 500)
	var want []string
	for i := range rows {
		for range random.IntN(4) {
			rows[i].Grid = append(rows[i].Grid, slices.Repeat([]string{fmt.Sprint(random.Int())}, random.IntN(3)))
		}
		want = append(want, strings.Join(slices.Concat(rows[i].Grid...), " "))
	}
	var file bytes.Buffer
	Check(t, parquet.Write(&file, rows, parquet.PageBufferSize(500)))
	source := table.Source{Store: storage.Default, File: Stored(t, file.Bytes())}

	for _, groupRows := range []int64{14, 300, 1000} {
		r := Must(Open(t.Context(), source))
		r.Limits.GroupRows = groupRows
		Check(t, r.Start(table.Plan{Columns: r.Lists(), Lists: []int{0}}))
		var got []string
		for batch, err := r.Next(); err != io.EOF; batch, err = r.Next() {
			Check(t, err)
			Check(t, batch.Load(t.Context()))
			columns := make([]table.Column, 1)
			for row := range Must(batch.Decode(columns)) {
				got = append(got, strings.Clone(strings.Join(columns[0].Texts(row), " ")))
			}
			batch.Release()
		}
		Equal(t, "rows", got, want)
	}
	Fails(t, Must(Open(t.Context(), source)).Start(table.Plan{Columns: []string{"grid"}}), "is a list")
}

func TestShortNamesOfLists(t *testing.T) {
	text := parquet.String()
	pair := parquet.Group{"url": text, "x": text}
	for want, inner := range map[string]parquet.Group{
		"a.u":       {"bag": parquet.Repeated(parquet.Group{"array_element": parquet.Group{"u": text}})},
		"a":         {"array": parquet.Repeated(text)},
		"a.url":     {"array": parquet.Repeated(parquet.Group{"url": text})},
		"a.link":    {"a_tuple": parquet.Repeated(parquet.Group{"link": text})},
		"a.url a.x": {"element": parquet.Repeated(pair)},
	} {
		schema := parquet.Group{"a": annotatedList{inner}}
		var file bytes.Buffer
		Check(t, parquet.NewWriter(&file, parquet.NewSchema("", schema)).Close())
		source := table.Source{Store: storage.Default, File: Stored(t, file.Bytes())}
		Equal(t, "names", strings.Join(Must(Open(t.Context(), source)).Lists(), " "), want)
	}
}

// annotatedList marks any group as a list, where the library would write only today's layout.
type annotatedList struct{ parquet.Group }

func (annotatedList) Type() parquet.Type { return parquet.List(parquet.String()).Type() }
