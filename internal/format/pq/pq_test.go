package pq

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/parquet-go/parquet-go"
	codecs "github.com/parquet-go/parquet-go/compress"

	"github.com/robotsieve/robotsieve/internal/format/table"
	. "github.com/robotsieve/robotsieve/internal/testutil"
	"github.com/robotsieve/robotsieve/storage"
)

type document struct {
	URL     string            `parquet:"url,dict"`
	Text    string            `parquet:"text,plain"`
	Sorted  string            `parquet:"sorted,delta"`
	Count   int64             `parquet:"count,delta"`
	Small   int32             `parquet:"small,delta"`
	Score   float64           `parquet:"score,split"`
	Flag    bool              `parquet:"flag"`
	Maybe   *string           `parquet:"maybe,optional,dict"`
	ID      [16]byte          `parquet:"id"`
	Tags    []string          `parquet:"tags,list"`
	Grid    [][]int32         `parquet:"grid,list"`
	Labels  map[string]string `parquet:"labels"`
	Fetched time.Time         `parquet:"fetched,timestamp(microsecond)"`
}

func onDisk(file storage.Info) table.Source {
	return table.Source{Store: storage.New(storage.Options{}), File: file}
}

func openBytes(t *testing.T, data []byte) (*Reader, error) {
	return Open(t.Context(), onDisk(Stored(t, data)))
}

// secret occurs in one row only, in several columns.
func secret(row int) string { return fmt.Sprintf("secret-%05d", row) }

func documents(n int, options ...parquet.WriterOption) []byte {
	random := rand.New(rand.NewPCG(5, 6))
	rows := make([]document, n)
	for i := range rows {
		d := document{
			URL:     secret(i),
			Text:    secret(i) + strings.Repeat("x", random.IntN(50)),
			Sorted:  secret(i),
			Count:   int64(random.Uint64()),
			Small:   random.Int32() - 1<<30,
			Score:   random.Float64(),
			Flag:    i%3 == 0,
			ID:      [16]byte{byte(i)},
			Labels:  map[string]string{"k": secret(i)},
			Fetched: time.Unix(int64(i-5), 500e6),
		}
		if i%100 < 30 && i%2 == 0 {
			d.Maybe = &d.URL
		}
		for range random.IntN(4) {
			d.Tags = append(d.Tags, secret(i))
			d.Grid = append(d.Grid, make([]int32, random.IntN(3)))
		}
		rows[i] = d
	}

	options = append(options,
		parquet.KeyValueMetadata("owner", "us"),
		parquet.PageBufferSize(700),
		parquet.MaxRowsPerRowGroup(400),
		parquet.BloomFilters(parquet.SplitBlockFilter(10, "url")),
		parquet.DataPageStatistics(true),
	)
	var file bytes.Buffer
	return Must(&file, parquet.Write(&file, rows, options...)).Bytes()
}

// libraryRows reads a file by the library's general path, which shares no code with ours.
func libraryRows(data []byte, columns int) (rows []string) {
	reader := parquet.NewReader(bytes.NewReader(data))
	row := make([]parquet.Row, 1)
	for {
		n, err := reader.ReadRows(row)
		if n == 0 {
			if !errors.Is(err, io.EOF) {
				panic(err)
			}
			return rows
		}
		values := slices.DeleteFunc(row[0], func(v parquet.Value) bool { return v.Column() >= columns })
		rows = append(rows, fmt.Sprintf("%+v", values))
	}
}

var patterns = map[string]func(int) bool{
	"all":       func(int) bool { return true },
	"most":      func(row int) bool { return row%13 != 5 },
	"stretches": func(row int) bool { return row/150%2 == 0 },
}

func partition(all []string, keep func(int) bool) (kept, dropped []string) {
	for row, text := range all {
		if keep(row) {
			kept = append(kept, text)
		} else {
			dropped = append(dropped, text)
		}
	}
	return kept, dropped
}

func TestAgreesWithTheLibrary(t *testing.T) {
	Bulky(t)
	allCodecs := []codecs.Codec{
		&parquet.Uncompressed, &parquet.Snappy, &parquet.Zstd, &parquet.Gzip, &parquet.Brotli, &parquet.Lz4Raw,
	}
	for i, codec := range allCodecs {
		data := documents(900, parquet.Compression(codec), parquet.DataPageVersion(1+i%2))
		all := libraryRows(data, 100)
		for name, keep := range patterns {
			kept, dropped := partition(all, keep)
			for _, groupRows := range []int64{1000, 150} {
				r := Must(openBytes(t, data))
				r.Limits.GroupRows = groupRows
				c := Must(Copy(t.Context(), r, []string{"url", "maybe", "fetched"}, false, keep))

				what := fmt.Sprint(codec, " ", name, " ", groupRows)
				columns := len(r.footer.leaves)
				Equal(t, what+" kept", libraryRows(c.Kept.Bytes(), columns), kept)
				Equal(t, what+" dropped", libraryRows(c.Dropped.Bytes(), columns), dropped)
				Equal(t, what+" annotated", libraryRows(c.Annotated.Bytes(), columns), all)
				Equal(t, what+" values", c.Values[2:4], [][]string{
					{secret(2), secret(2), "1969-12-31T23:59:57Z"},
					{secret(3), "<null>", "1969-12-31T23:59:58Z"},
				})

				file := Must(parquet.OpenFile(bytes.NewReader(c.Kept.Bytes()), int64(c.Kept.Len())))
				owner, _ := file.Lookup("owner")
				Equal(t, what+" metadata", owner, "us")
				written := file.Metadata().RowGroups[0].Columns[1].MetaData.Codec
				Equal(t, what+" codec", written, codec.CompressionCodec())
			}
		}
	}
}

// Dictionaries, statistics and page indexes would each keep a dropped row's text.
func TestNothingOfADroppedRowStays(t *testing.T) {
	keep := func(row int) bool { return row != 0 && row != 399 && row%7 != 0 }
	for _, groupRows := range []int64{1000, 150} {
		r := Must(openBytes(t, documents(900)))
		r.Limits.GroupRows = groupRows
		c := Must(Copy(t.Context(), r, nil, false, keep))
		for row := range 900 {
			Equal(t, secret(row)+" in kept", bytes.Contains(c.Kept.Bytes(), []byte(secret(row))), keep(row))
			Equal(t, secret(row)+" in dropped", bytes.Contains(c.Dropped.Bytes(), []byte(secret(row))), !keep(row))
		}
	}
}

func TestCutFileFails(t *testing.T) {
	data := documents(50)
	for _, spoiled := range [][]byte{data[:len(data)/2], nil, slices.Concat(data[:100], data[200:])} {
		r, err := openBytes(t, spoiled)
		if err == nil {
			_, err = Copy(t.Context(), r, []string{"url"}, false, patterns["all"])
		}
		Fails(t, err, "corrupt or cut")
	}
}

func FuzzHybrid(f *testing.F) {
	f.Add([]byte{1, 2, 3}, uint8(3), uint8(100))
	f.Add(bytes.Repeat([]byte{7, 7, 9}, 40), uint8(31), uint8(1))
	f.Fuzz(func(t *testing.T, seed []byte, bitsLess1, run uint8) {
		width := 1 + int(bitsLess1%32)
		values := []uint32{}
		for _, b := range seed {
			value := uint32(b) * 0x01010101 >> (32 - width)
			values = append(values, slices.Repeat([]uint32{value}, 1+int(b%2)*int(run))...)
		}
		got := make([]uint32, len(values))
		Check(t, decodeHybrid(got, appendHybrid(nil, values, width), width))
		Equal(t, "values", got, values)
	})
}

// Whatever the bytes, the outcome is an error or files that can be read again.
func FuzzFile(f *testing.F) {
	f.Add(documents(9))
	f.Add(documents(9, parquet.DataPageVersion(1), parquet.Compression(&parquet.Snappy)))
	dir := f.TempDir()
	f.Fuzz(func(t *testing.T, data []byte) {
		open := func(data []byte) (*Reader, error) {
			name := Write(t, dir, strconv.Itoa(os.Getpid()), data)
			return Open(t.Context(), onDisk(storage.Info{Name: name, Size: int64(len(data))}))
		}
		r, err := open(data)
		if err != nil || r.Rows() > 1000 {
			return
		}
		r.Limits.GroupRows = int64(4 + len(data)%2*100)
		c, err := Copy(t.Context(), r, []string{"url", "sorted", "count", "maybe"}, false, patterns["most"])
		if err != nil {
			return
		}
		Equal(t, "rows", Must(open(c.Kept.Bytes())).Rows()+Must(open(c.Dropped.Bytes())).Rows(), r.Rows())
	})
}
