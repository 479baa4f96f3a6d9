package format

import (
	"archive/tar"
	"bytes"
	"encoding/csv"
	"encoding/json"
	"fmt"
	"testing"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/array"
	"github.com/apache/arrow/go/v17/arrow/ipc"
	"github.com/apache/arrow/go/v17/arrow/memory"
	"github.com/parquet-go/parquet-go"

	. "github.com/robotsieve/robotsieve/internal/testutil"
)

// A fixture tells the contract test how to get a file of one format.
type fixture struct {
	// make returns a file with a column "url" that holds the URLs. It does not use our own writers.
	make func(t *testing.T, urls []string) []byte
	// firstPlace is the place of the first row.
	firstPlace int64
	// endMark is for a format that may be compressed whole, and shows a cut even if it is not.
	endMark bool
	// noTable is for a format without a reader.
	noTable bool
	// noColumns is for a format that cannot take added columns.
	noColumns bool
	// looseText is for a format whose strings need not be UTF-8, so that 0xff can join two into a valid one.
	// It is damaged with zeros instead.
	looseText bool
	// plainOnly is for a format whose reader another format tests under each compression.
	plainOnly bool
}

// fixtures has an entry for each format's Name.
var fixtures = map[string]fixture{
	"Parquet":    {make: makeParquet, firstPlace: 1},
	"Arrow":      {make: makeArrow, firstPlace: 1},
	"JSON Lines": {make: makeJSONLines, firstPlace: 1},
	"URL list":   {make: makeURLList, firstPlace: 1, noColumns: true},
	"WebDataset": {make: makeWebDataset, firstPlace: 1, endMark: true},
	"CSV":        {make: makeCSV, firstPlace: 2},
	"ARC":        {noTable: true},
	"WARC":       {make: makeRecords("response")},
	"WET":        {make: makeRecords("conversion"), plainOnly: true},
}

type page struct {
	URL string `json:"url" parquet:"url"`
}

func makeParquet(t *testing.T, urls []string) []byte {
	var data bytes.Buffer
	w := parquet.NewGenericWriter[page](&data, parquet.MaxRowsPerRowGroup(10_000))
	for _, url := range urls {
		Must(w.Write([]page{{URL: url}}))
	}
	Check(t, w.Close())
	return data.Bytes()
}

func makeArrow(t *testing.T, urls []string) []byte {
	schema := arrow.NewSchema([]arrow.Field{{Name: "url", Type: arrow.BinaryTypes.String}}, nil)
	var data bytes.Buffer
	w := ipc.NewWriter(&data, ipc.WithSchema(schema))
	builder := array.NewRecordBuilder(memory.DefaultAllocator, schema)
	for i, url := range urls {
		builder.Field(0).(*array.StringBuilder).Append(url)
		if (i+1)%10_000 == 0 || i+1 == len(urls) {
			Check(t, w.Write(builder.NewRecord()))
		}
	}
	Check(t, w.Close())
	return data.Bytes()
}

func makeJSONLines(t *testing.T, urls []string) []byte {
	var data bytes.Buffer
	w := json.NewEncoder(&data)
	for _, url := range urls {
		Check(t, w.Encode(page{URL: url}))
	}
	return data.Bytes()
}

func makeWebDataset(t *testing.T, urls []string) []byte {
	var data bytes.Buffer
	w := tar.NewWriter(&data)
	add := func(name string, content []byte) {
		Check(t, w.WriteHeader(&tar.Header{Name: name, Size: int64(len(content))}))
		Must(w.Write(content))
	}
	for i, url := range urls {
		add(fmt.Sprintf("%09d.jpg", i), []byte("the picture at "+url))
		add(fmt.Sprintf("%09d.json", i), Must(json.MarshalIndent(page{URL: url}, "", "    ")))
	}
	Check(t, w.Close())
	return data.Bytes()
}

func makeCSV(t *testing.T, urls []string) []byte {
	records := [][]string{{"url"}}
	for _, url := range urls {
		records = append(records, []string{url})
	}
	var data bytes.Buffer
	Check(t, csv.NewWriter(&data).WriteAll(records))
	return data.Bytes()
}

func makeRecords(kind string) func(*testing.T, []string) []byte {
	const record = "WARC/1.1\r\nWARC-Type: %s\r\nWARC-Target-URI: %s\r\nContent-Length: %d\r\n\r\n%s\r\n\r\n"
	block := bytes.Repeat([]byte("The text of a short page. "), 20)
	return func(_ *testing.T, urls []string) []byte {
		var data []byte
		for _, url := range urls {
			data = fmt.Appendf(data, record, kind, url, len(block), block)
		}
		return data
	}
}
