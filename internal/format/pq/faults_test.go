package pq

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/format"

	"github.com/robotsieve/robotsieve/internal/format/table"
	. "github.com/robotsieve/robotsieve/internal/testutil"
)

// An indexed is a row group of one text column: a dictionary, and the entry of each row. -1 is a null.
type indexed struct {
	dictionary []string
	rows       []int
}

func indexedChunk(g indexed, codec format.CompressionCodec) builtChunk {
	var plain, def []byte
	var indices []uint32
	for _, value := range g.dictionary {
		plain = append(le.AppendUint32(plain, uint32(len(value))), value...)
	}
	for _, entry := range g.rows {
		def = append(def, byte(min(entry+1, 1)))
		if entry >= 0 {
			indices = append(indices, uint32(entry))
		}
	}
	body := appendIndices(appendLevels(nil, def, len(def), 1), indices, len(g.dictionary))
	out := chunkBuilder{codec: codec}
	Must(0, out.writePage(format.DictionaryPage, format.Plain, len(g.dictionary), plain))
	Must(0, out.writePage(format.DataPage, format.RLEDictionary, len(def), body))
	return finishChunk(&out)
}

func finishChunk(out *chunkBuilder) builtChunk {
	return out.finish(thriftStruct{i32(metaType, format.ByteArray), list(metaPath, tBinary, text(0, "c0").raw)})
}

// fileOf writes nullable text columns named c0, c1 and so on.
func fileOf(footer thriftStruct, groups ...builtGroup) []byte {
	var fields []table.Field
	for i := range groups[0].chunks {
		fields = append(fields, table.Field{Name: fmt.Sprint("c", i), Type: table.Text, Nullable: true})
	}
	var data bytes.Buffer
	w := NewWriter(&data, fields, WriterOptions{}).file
	w.footer = w.footer.with(footer...)
	for _, g := range groups {
		Must(0, w.write(g))
	}
	Must(0, w.close())
	return data.Bytes()
}

func indexedFile(footer thriftStruct, groups ...indexed) []byte {
	var built []builtGroup
	for _, g := range groups {
		built = append(built, builtGroup{rows: len(g.rows), chunks: []builtChunk{indexedChunk(g, format.Uncompressed)}})
	}
	return fileOf(footer, built...)
}

var asCategory = thriftStruct{list(fileKeyValues, tStruct, thriftStruct{
	text(pairKey, "pandas"),
	text(pairValue, `{"columns": [{"field_name": "c0", "pandas_type": "categorical"}]}`),
}.encode())}

func copyOf(t *testing.T, data []byte, keep func(row int) bool) (*Copied, error) {
	t.Helper()
	r, err := openBytes(t, data)
	if err != nil {
		return nil, err
	}
	return Copy(t.Context(), r, []string{"c0"}, false, keep)
}

// dictionaries spells the first column's dictionary in each row group.
func dictionaries(data []byte) (all []string) {
	for _, group := range Must(parquet.OpenFile(bytes.NewReader(data), int64(len(data)))).RowGroups() {
		pages := group.ColumnChunks()[0].Pages()
		dictionary := Must(pages.ReadPage()).Dictionary()
		var values []string
		for i := range dictionary.Len() {
			values = append(values, dictionary.Index(int32(i)).String())
		}
		all = append(all, strings.Join(values, " "))
		Must(0, pages.Close())
	}
	return all
}

// The second group loses no row, but its dictionary has the value of a row that left the first.
func TestChunkWithAnUnusedEntryIsNotCopied(t *testing.T) {
	values := []string{"stays", "secret"}
	for _, footer := range []thriftStruct{nil, asCategory} {
		data := indexedFile(footer, indexed{values, []int{1}}, indexed{values, []int{0, 0}})
		c := Must(copyOf(t, data, func(row int) bool { return row > 0 }))
		Equal(t, "secret in kept", bytes.Contains(c.Kept.Bytes(), []byte("secret")), false)
		Equal(t, "dictionaries", dictionaries(c.Kept.Bytes()), []string{"stays"})
	}
}

func TestCategoryHasOneDictionary(t *testing.T) {
	sizes := []string{"small", "unused", "medium", "large", "huge"}
	data := indexedFile(asCategory,
		indexed{sizes, []int{3, 4, 3, 3}},
		indexed{sizes, []int{-1, 2}},
		indexed{[]string{"vast", "small"}, []int{1, 0}},
	)
	all := libraryRows(data, 1)
	for _, groupRows := range []int64{100, 2} {
		r := Must(openBytes(t, data))
		r.Limits.GroupRows = groupRows
		c := Must(Copy(t.Context(), r, nil, false, func(row int) bool { return row != 1 && row != 5 }))

		Equal(t, "kept", slices.Compact(dictionaries(c.Kept.Bytes())), []string{"small large vast"})
		Equal(t, "dropped", slices.Compact(dictionaries(c.Dropped.Bytes())), []string{"medium huge"})
		Equal(t, "annotated", slices.Compact(dictionaries(c.Annotated.Bytes())), slices.Compact(dictionaries(data)))
		Equal(t, "kept rows", libraryRows(c.Kept.Bytes(), 1), slices.Concat(all[:1], all[2:5], all[6:]))
		Equal(t, "dropped rows", libraryRows(c.Dropped.Bytes(), 1), []string{all[1], all[5]})
		Equal(t, "annotated rows", libraryRows(c.Annotated.Bytes(), 1), all)
	}
}

func TestUnrelatedDictionariesStayApart(t *testing.T) {
	var groups []indexed
	for i := range 20 {
		groups = append(groups, indexed{[]string{secret(i) + strings.Repeat("x", 50_000)}, []int{0}})
	}
	data := indexedFile(asCategory, groups...)
	Equal(t, "dictionaries", dictionaries(Must(copyOf(t, data, patterns["all"])).Kept.Bytes()), dictionaries(data))
}

func TestFastparquetIsNotClaimed(t *testing.T) {
	writers := map[string]string{
		"fastparquet-python version 2024": createdBy,
		"parquet-mr":                      "parquet-mr",
	}
	for writer, want := range writers {
		data := indexedFile(thriftStruct{text(fileCreatedBy, writer)}, indexed{[]string{"a"}, []int{0}})
		kept := Must(copyOf(t, data, patterns["all"])).Kept.Bytes()
		Equal(t, "writer", Must(openBytes(t, kept)).footer.metadata.text(fileCreatedBy), want)
	}
}

func TestValuesAreThoseOfTheFile(t *testing.T) {
	const fixed = parquet.FixedLenByteArray
	const twoToThe64 = "\x01\x00\x00\x00\x00\x00\x00\x00\x00"
	threeBytes := parquet.FixedLenByteArrayType(3)
	uuid := []byte("\x12\x3e\x45\x67\xe8\x9b\x12\xd3\xa4\x56\x42\x66\x14\x17\x40\x00")
	for want, c := range map[string]struct {
		node  parquet.Node
		value parquet.Value
	}{
		"1795176000":           {parquet.Decimal(2, 12, parquet.Int64Type), parquet.ValueOf(int64(179517600000))},
		"-0.05":                {parquet.Decimal(2, 5, parquet.Int32Type), parquet.ValueOf(int32(-5))},
		"-25.6":                {parquet.Decimal(1, 5, threeBytes), fixed.Value([]byte{255, 255, 0})},
		"18446744073709551616": {parquet.Decimal(0, 20, parquet.ByteArrayType), parquet.ValueOf(twoToThe64)},
		"9223372036854775815":  {parquet.Uint(64), parquet.ValueOf(uint64(1<<63 + 7))},
		"4102444800":           {parquet.Uint(32), parquet.ValueOf(uint32(4102444800))},
		"1795176000.25":        {parquet.Leaf(parquet.DoubleType), parquet.ValueOf(1795176000.25)},
		"0.1":                  {parquet.Leaf(parquet.FloatType), parquet.ValueOf(float32(0.1))},
		"<null>":               {parquet.Leaf(parquet.DoubleType), parquet.ValueOf(math.NaN())},
		"true":                 {parquet.Leaf(parquet.BooleanType), parquet.ValueOf(true)},
		"1970-01-03":           {parquet.Date(), parquet.ValueOf(int32(2))},
		"00:29:55.176":         {parquet.Time(parquet.Microsecond), parquet.ValueOf(int64(1795176000))},
		"\xff\x00":             {parquet.Leaf(parquet.ByteArrayType), parquet.ValueOf("\xff\x00")},

		"123e4567-e89b-12d3-a456-426614174000": {parquet.UUID(), fixed.Value(uuid)},
	} {
		var data bytes.Buffer
		w := parquet.NewWriter(&data, parquet.NewSchema("", parquet.Group{"c0": c.node}))
		Must(w.WriteRows([]parquet.Row{{c.value.Level(0, 0, 0)}}))
		Check(t, w.Close())
		Equal(t, want, Must(copyOf(t, data.Bytes(), patterns["all"])).Values, [][]string{{want}})
	}
}

// nulls is a chunk of pages that each have so many nulls.
func nulls(pages, count int) builtChunk {
	out := chunkBuilder{codec: format.Uncompressed}
	for range pages {
		run := append(i64(0, int64(count)).raw, 0) // the zigzag form of a count is a run's header
		body := append(le.AppendUint32(nil, uint32(len(run))), run...)
		Must(0, out.writePage(format.DataPage, format.Plain, count, body))
	}
	return finishChunk(&out)
}

func TestCountsMustAgree(t *testing.T) {
	understated := nulls(2, 5)
	understated.meta = understated.meta.with(i64(metaValues, 5))
	overstated := nulls(1, 5)
	overstated.meta = overstated.meta.with(i64(metaValues, 10))
	for want, g := range map[string]builtGroup{
		"5 values for 0 rows":    {rows: 0, chunks: []builtChunk{nulls(1, 5)}},
		"5 values for 4 rows":    {rows: 4, chunks: []builtChunk{nulls(1, 5)}},
		"more values than the 5": {rows: 5, chunks: []builtChunk{understated}},
		"after 5 of 10 values":   {rows: 10, chunks: []builtChunk{overstated}},
	} {
		for _, groupRows := range []int64{100, 2} {
			r, err := openBytes(t, fileOf(nil, g))
			if err == nil {
				r.Limits.GroupRows = groupRows
				_, err = Copy(t.Context(), r, []string{"c0"}, false, patterns["all"])
			}
			Fails(t, err, want)
		}
	}
}

func TestBrokenReadIsNotTheEnd(t *testing.T) {
	err := notEOF(&fs.PathError{Op: "read", Path: "a.parquet", Err: io.EOF})
	_, hasCause := errors.AsType[*fs.PathError](err)
	Equal(t, "is the end", errors.Is(err, io.EOF), false)
	Equal(t, "has its cause", hasCause, true)
}

func allocatedBy(work func()) uint64 {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	work()
	runtime.ReadMemStats(&after)
	return after.TotalAlloc - before.TotalAlloc
}

func TestSmallFileThatExpandsIsRefused(t *testing.T) {
	Bulky(t)
	// The header is all that is looked at, so the 400 MB need not be there.
	dictionary := chunkBuilder{codec: format.Zstd}
	header := thriftStruct{i32(pageType, format.DictionaryPage), i32(pageBytes, 400<<20), i32(pageCompressedBytes, 0),
		nested(pageDictionary, i32(dataValues, 1))}
	dictionary.add(format.DataPage, format.Plain, 1, 0, header.encode())

	type row struct {
		C0 string `parquet:"c0,delta"`
	}
	var prefixes bytes.Buffer
	Check(t, parquet.Write(&prefixes, slices.Repeat([]row{{strings.Repeat("x", 40_000)}}, 4000),
		parquet.PageBufferSize(1<<30), parquet.Compression(&parquet.Zstd)))

	for name, data := range map[string][]byte{
		"dictionary": fileOf(nil, builtGroup{rows: 1, chunks: []builtChunk{finishChunk(&dictionary)}}),
		"long run":   fileOf(nil, builtGroup{rows: 1 << 25, chunks: []builtChunk{nulls(1, 1<<25)}}),
		"many rows":  fileOf(nil, builtGroup{rows: 1 << 30, chunks: []builtChunk{nulls(1<<10, 1<<20)}}),
		"prefixes":   prefixes.Bytes(),
	} {
		allocated := allocatedBy(func() {
			_, err := copyOf(t, data, patterns["most"])
			Fails(t, err, "over the limit")
		})
		Equal(t, name+" is cheap", allocated < 32<<20, true)
	}
}

func TestNarrowColumnsAreNotAllHeldDecoded(t *testing.T) {
	Bulky(t)
	const rows, columns = 200_000, 300
	narrow := indexedChunk(indexed{[]string{"a"}, make([]int, rows)}, format.Snappy)
	data := fileOf(nil, builtGroup{rows: rows, chunks: slices.Repeat([]builtChunk{narrow}, columns)})
	r := Must(openBytes(t, data))
	Check(t, r.Start(table.Plan{Outputs: []table.Output{{W: io.Discard}}}))
	b := Must(r.Next())
	defer b.Release()
	Check(t, b.Load(t.Context()))
	marks := make([]bool, Must(b.Decode(nil)))
	marks[0] = true
	Check(t, b.Select(0, marks, true))

	runtime.GC()
	runtime.GC() // the second empties the pools
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	Equal(t, fmt.Sprint(stats.HeapAlloc, " bytes are few"), stats.HeapAlloc < 120<<20, true)
}
