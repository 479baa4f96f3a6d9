package dataset_test

import (
	"os"
	"path/filepath"
	"testing"

	. "github.com/robotsieve/robotsieve/internal/testutil"
	"github.com/robotsieve/robotsieve/sources"
	"github.com/robotsieve/robotsieve/storage"
)

// deltaIn writes a table that has had one file deleted, and holds another that was never committed.
func deltaIn(t *testing.T, dir, table, live string) {
	t.Helper()
	Write(t, dir, table+"/_delta_log/00000000000000000000.json", `{"protocol":{"minReaderVersion":1}}
{"metaData":{"format":{"provider":"parquet"},"partitionColumns":["day"]}}
{"add":{"path":"day=1/old.parquet","size":1,"partitionValues":{"day":"1"}}}
{"add":{"path":"day=1/`+live+`.parquet","size":1,"partitionValues":{"day":"1"}}}
{"add":{"path":"day=2/`+live+`%202.parquet","size":1,"partitionValues":{"day":"2"}}}`)
	Write(t, dir, table+"/_delta_log/00000000000000000001.json", `{"remove":{"path":"day=1/old.parquet"}}`)
	names := []string{"day=1/old", "day=1/stray", "day=1/" + live, "day=2/" + live + " 2", "_change_data/c"}
	for _, name := range names {
		Write(t, dir, table+"/"+name+".parquet", "x")
	}
}

func TestNoWayIntoADeltaTableFindsDeletedFiles(t *testing.T) {
	dir := t.TempDir()
	deltaIn(t, dir, "lake/t", "a")
	Write(t, dir, "lake/loose.parquet", "")
	Check(t, os.Symlink(filepath.Join(dir, "lake/t/day=1"), filepath.Join(dir, "day")))
	Check(t, os.Symlink(filepath.Join(dir, "lake/t"), filepath.Join(dir, "table")))
	for name, want := range map[string]string{
		"lake":               "loose.parquet t/day=1/a.parquet t/day=2/a 2.parquet",
		"lake/t":             "day=1/a.parquet day=2/a 2.parquet",
		"lake/t/*":           "day=1/a.parquet day=2/a 2.parquet",
		"table":              "day=1/a.parquet day=2/a 2.parquet",
		"lake/t/day=1":       "a.parquet",
		"table/day=1":        "a.parquet",
		"day":                "a.parquet",
		"day/*":              "a.parquet",
		"lake/*/*1/*parquet": "t/day=1/a.parquet",
	} {
		Equal(t, name, foundAt(t, dir, name), want)
	}
	Says(t, foundAt(t, dir, "lake/t/*/old*"), "holds no data files")
}

func TestDeltaTablesAreKeptApart(t *testing.T) {
	dir := t.TempDir()
	deltaIn(t, dir, "t", "a")
	deltaIn(t, dir, "u", "b")
	names := []string{filepath.Join(dir, "t"), filepath.Join(dir, "u")}
	found := relsOf(sources.FindCorpus(t.Context(), storage.Default, names))
	Equal(t, "two tables", found, "t/day=1/a.parquet t/day=2/a 2.parquet u/day=1/b.parquet u/day=2/b 2.parquet")

	deltaIn(t, dir, "t/inner", "c")
	Says(t, foundAt(t, dir, "t"), "day=2/a 2.parquet inner/day=1/c.parquet inner/day=2/c 2.parquet")
}

func TestLiveFilesMustBeAsTheLogSays(t *testing.T) {
	dir := t.TempDir()
	deltaIn(t, dir, "t", "a")
	Write(t, dir, "t/day=1/a.parquet", "xx")
	Says(t, foundAt(t, dir), "Delta", `"day=1/a.parquet" has 2 bytes, where the log says 1`)

	Check(t, os.Remove(filepath.Join(dir, "t/day=1/a.parquet")))
	for _, name := range []string{"", "t", "t/day=1", "t/*/*.parquet"} {
		Says(t, foundAt(t, dir, name), "Delta", `"day=1/a.parquet" is missing`)
	}
	Equal(t, "a whole partition", foundAt(t, dir, "t/day=2"), "a 2.parquet")
}
