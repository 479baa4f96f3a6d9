package dataset_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/robotsieve/robotsieve/internal/testutil"
	"github.com/robotsieve/robotsieve/internal/testutil/synth"
	"github.com/robotsieve/robotsieve/sources"
	"github.com/robotsieve/robotsieve/storage"
)

func relsOf(files []sources.File, err error) string {
	if err != nil {
		return err.Error()
	}
	var rels []string
	for _, f := range files {
		rels = append(rels, f.Rel)
	}
	return strings.Join(rels, " ")
}

// foundAt goes the whole way of a command, since the rules apply in several steps.
func foundAt(t *testing.T, parts ...string) string {
	t.Helper()
	return relsOf(sources.FindCorpus(t.Context(), storage.Default, []string{filepath.Join(parts...)}))
}

// The folder of such a table also holds the files of deleted rows.
func TestTablesWithLogsAreRefused(t *testing.T) {
	for format, log := range map[string]string{
		"Iceberg": "metadata/00001-a.metadata.json",
		"Hudi":    ".hoodie/hoodie.properties",
		"Spark":   "_spark_metadata/0",
	} {
		dir := synth.Folder(t, map[string]string{"lake/t/" + log: "v1\n", "lake/t/data/day=1/a.parquet": ""})
		Check(t, os.Symlink(filepath.Join(dir, "lake/t/data/day=1"), filepath.Join(dir, "link")))
		names := []string{"lake", "lake/t", "lake/t/data/day=1", "lake/*/*/*/*.parquet", "lake/t/data/*", "link"}
		names = append(names, "lake/t/data/day=1/a.parquet", "link/a.parquet")
		for _, name := range names {
			Says(t, foundAt(t, dir, name), format, "--files-from")
			_, err := sources.FindCaptures(t.Context(), []string{filepath.Join(dir, name)}, sources.CaptureOptions{})
			Fails(t, err, format)
		}
		listed := []string{filepath.Join(dir, "lake/t/data/day=1/a.parquet")}
		Equal(t, "a listed file", relsOf(sources.FindListed(t.Context(), storage.New(storage.Options{}), listed)),
			"a.parquet")
	}
}

func TestOrdinaryFoldersAreNoTables(t *testing.T) {
	dir := synth.Folder(t, map[string]string{
		"data/a.parquet":   "",
		"metadata/b.jsonl": "",
		"data/state.json":  `{"url":"http://a"}`,
	})
	Equal(t, "files", foundAt(t, dir), "data/a.parquet data/state.json metadata/b.jsonl")

	Write(t, dir, "data/_part.jsonl.rar", "")
	Says(t, foundAt(t, dir), "_part.jsonl.rar is not named like a corpus file")
}

func TestStreamingOutputIsReadIfAllIsCommitted(t *testing.T) {
	dir := synth.Folder(t, map[string]string{
		"_spark_metadata/9.compact": "v1\n" + `{"path":"file:///old/a%20b.parquet","action":"add"}`,
		"_spark_metadata/10":        "v1\n" + `{"path":"file:///old/c.parquet","action":"add"}`,
		"a b.parquet":               "",
		"c.parquet":                 "",
	})
	Equal(t, "files", foundAt(t, dir), "a b.parquet c.parquet")

	Write(t, dir, "retry.parquet", "")
	Says(t, foundAt(t, dir), "does not list retry.parquet")
}

func TestSavedDatasetMeansItsListedFiles(t *testing.T) {
	const state = `{"_data_files": [{"filename": "data.arrow"}]}`
	files := map[string]string{"dataset_dict.json": `{"splits": ["train", "test"]}`}
	for _, split := range []string{"train", "test", "stale"} {
		files[split+"/state.json"] = state
		files[split+"/dataset_info.json"] = "{}"
		files[split+"/data.arrow"] = ""
		files[split+"/cache-1.arrow"] = ""
	}
	dir := synth.Folder(t, files)
	Equal(t, "the dict", foundAt(t, dir), "test/data.arrow train/data.arrow")
	Equal(t, "a split", foundAt(t, dir, "train"), "data.arrow")
	Equal(t, "a glob", foundAt(t, dir, "train/*.arrow"), "data.arrow")
	Equal(t, "a named file", foundAt(t, dir, "train/data.arrow"), "data.arrow")
	Says(t, foundAt(t, dir, "train/cache-1.arrow"), "not among the data files", "state.json")

	Check(t, os.Remove(filepath.Join(dir, "train/data.arrow")))
	Says(t, foundAt(t, dir), "data.arrow is missing")
	Write(t, dir, "train/state.json", state[:10])
	Says(t, foundAt(t, dir), "state.json is damaged")
	Check(t, os.RemoveAll(filepath.Join(dir, "train")))
	Says(t, foundAt(t, dir), "state.json is missing")
}

func TestNameThatIsNotUTF8IsRefused(t *testing.T) {
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "caf\xe9.jsonl"), nil, 0o600); err != nil {
		t.Skip("this file system has no such names: ", err)
	}
	Says(t, foundAt(t, dir), `caf\xe9.jsonl`, "not UTF-8")
}

func TestListedFilesKeepTheirPartitions(t *testing.T) {
	dir := synth.Folder(t, map[string]string{
		"t/_delta_log/0.json": "",
		"t/day=1/a.parquet":   "",
		"t/day=10/a.parquet":  "",
	})
	listed := func(rels ...string) string {
		var names []string
		for _, rel := range rels {
			names = append(names, filepath.Join(dir, rel))
		}
		return relsOf(sources.FindListed(t.Context(), storage.Default, names))
	}
	Equal(t, "two", listed("t/day=10/a.parquet", "t/day=1/a.parquet"), "day=1/a.parquet day=10/a.parquet")
	Equal(t, "one", listed("t/day=1/a.parquet"), "a.parquet")
	Says(t, listed("t/day=1/a.parquet", "t/day=1/a.parquet"), "twice")
	Says(t, listed("t/day=1"), "must name one file")
	Says(t, listed(), "no files")
}
