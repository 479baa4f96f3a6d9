package pq

import (
	"bytes"
	"cmp"
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/parquet-go/parquet-go"

	. "github.com/robotsieve/robotsieve/internal/testutil"
)

type article struct {
	URL      string     `parquet:"url,plain"`
	Entry    string     `parquet:"entry,dict"`
	Plain    *string    `parquet:"plain,optional,plain"`
	Sections []string   `parquet:"sections,list" parquet-element:",plain"`
	Fixed    [1024]byte `parquet:"fixed,plain"`
	Delta    string     `parquet:"delta,delta"`
}

// articles have values that are long enough to be spliced. Each starts with bytes that no compressor can shorten,
// which are returned too.
func articles(n, version int) (file []byte, marks [][]byte) {
	random := rand.New(rand.NewPCG(7, 8))
	rows := make([]article, n)
	for i := range rows {
		mark := le.AppendUint64(le.AppendUint64(nil, random.Uint64()), random.Uint64())
		marks = append(marks, mark)
		text := bytes.Clone(mark)
		for range 200 + random.IntN(200) {
			text = fmt.Appendf(text, " %x", random.Uint32N(300)*2654435761)
		}

		a := article{URL: secret(i), Entry: string(text), Delta: string(text[:500])}
		a.Sections = []string{a.Entry[:700], a.Entry[700:]}
		copy(a.Fixed[:], text)
		if i%7 > 0 {
			a.Plain = &a.Entry
		}
		rows[i] = a
	}

	var out bytes.Buffer
	err := parquet.Write(&out, rows, parquet.Compression(&parquet.Snappy), parquet.DataPageVersion(version))
	return Must(&out, err).Bytes(), marks
}

func TestSplicingAgreesWithTheLibrary(t *testing.T) {
	const rows = 300
	rare := func(row int) bool { return row%97 == 40 }
	for _, version := range []int{1, 2} {
		data, marks := articles(rows, version)
		all := libraryRows(data, 100)
		for _, groupRows := range []int64{1000, 110} {
			for _, mostlyKept := range []bool{true, false} {
				keep := func(row int) bool { return rare(row) != mostlyKept }
				r := Must(openBytes(t, data))
				r.Limits.GroupRows = groupRows
				c := Must(Copy(t.Context(), r, []string{"url"}, false, keep))

				what := fmt.Sprint("version ", version, ", groups of ", groupRows, ", mostly kept: ", mostlyKept)
				kept, dropped := partition(all, keep)
				Equal(t, what+": kept", libraryRows(c.Kept.Bytes(), 100), kept)
				Equal(t, what+": dropped", libraryRows(c.Dropped.Bytes(), 100), dropped)

				most := c.Dropped.Bytes()
				if mostlyKept {
					most = c.Kept.Bytes()
				}
				for row, mark := range marks {
					Equal(t, fmt.Sprint(what, ": has row ", row), bytes.Contains(most, mark[4:12]), !rare(row))
				}
			}
		}
	}
}

// What comes before the first gap stays as it was stored, which it would not if it were compressed anew.
func TestSplicingKeepsTheStoredBytes(t *testing.T) {
	const rows = 60
	for _, version := range []int{1, 2} {
		data, _ := articles(rows, version)
		keep := func(row int) bool { return row != rows-2 }
		c := Must(Copy(t.Context(), Must(openBytes(t, data)), []string{"url"}, false, keep))

		file := Must(parquet.OpenFile(bytes.NewReader(data), int64(len(data))))
		for _, column := range file.Metadata().RowGroups[0].Columns[1:3] {
			start := cmp.Or(column.MetaData.DictionaryPageOffset, column.MetaData.DataPageOffset)
			stored := data[start+column.MetaData.TotalCompressedSize/2:][:2000]
			what := fmt.Sprint("version ", version, ", column ", column.MetaData.PathInSchema)
			Equal(t, what, bytes.Contains(c.Kept.Bytes(), stored), true)
		}
	}
}
