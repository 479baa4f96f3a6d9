package dataset_test

import (
	"fmt"
	"path/filepath"
	"testing"

	. "github.com/robotsieve/robotsieve/internal/testutil"
	"github.com/robotsieve/robotsieve/internal/testutil/synth"
	"github.com/robotsieve/robotsieve/sources"
	"github.com/robotsieve/robotsieve/storage"
)

const pageLine = `{"url":"https://a.example/","date":"2020-01-01"}` + "\n"

type pageRow struct {
	URL string `parquet:"url"`
}

// A shell turns t/*/*.parquet into such names, deleted files among them.
func TestDeltaFilesNamedOneByOne(t *testing.T) {
	dir := t.TempDir()
	deltaIn(t, dir, "t", "a")
	named := func(rels ...string) string {
		var names []string
		for _, rel := range rels {
			names = append(names, filepath.Join(dir, "t", rel))
		}
		return relsOf(sources.FindCorpus(t.Context(), storage.Default, names))
	}
	Equal(t, "live files", named("day=1/a.parquet", "day=2/a 2.parquet"), "a 2.parquet a.parquet")
	Says(t, named("day=1/a.parquet", "day=1/old.parquet"), "Delta", "old.parquet", "--files-from")
	Says(t, named("day=1/stray.parquet"), "Delta", "stray.parquet")
}

func TestColumnThatADeltaTableGainedIsNull(t *testing.T) {
	const schema = `{"fields":[{"name":"url","type":"string"},` +
		`{"name":"images","type":{"elementType":{"fields":[{"name":"src","type":"string"}]}}}]}`
	old := synth.ParquetOf(pageRow{"https://a.example/"})
	dir := synth.Folder(t, map[string]string{
		"old.parquet": old,
		"_delta_log/00000000000000000000.json": fmt.Sprintf(`{"protocol":{"minReaderVersion":1}}
{"metaData":{"format":{"provider":"parquet"},"schemaString":%q}}
{"add":{"path":"old.parquet","size":%d}}`, schema, len(old)),
	})
	file := &Must(sources.FindCorpus(t.Context(), storage.Default, []string{dir}))[0]

	layout := sources.Layout{URLColumn: "images.src", MoreURLColumns: []string{"url"}}
	corpus := Must(sources.Open(t.Context(), file, sources.Request{Layout: layout}))
	defer corpus.Close()
	var urls string
	Check(t, corpus.Scan(t.Context(), func(p *sources.Pages) (bool, error) {
		urls += fmt.Sprintf("%q %q", p.URLs, p.MoreURLs)
		return true, nil
	}))
	Equal(t, "the URLs", urls, `[""] ["https://a.example/"]`)

	_, err := sources.Open(t.Context(), file, sources.Request{Layout: sources.Layout{URLColumn: "imgaes.src"}})
	Fails(t, err, "no column")
}

func TestUncommittedFilesAreNeverRead(t *testing.T) {
	const first, second = "part-0-tid-11-a-c000.parquet", "part-0-tid-12-a-c000.parquet"
	dir := synth.Folder(t, map[string]string{
		first:                       "",
		"_started_11":               "",
		"_temporary/0/a.parquet":    "",
		"_tmp.-ext-1/b.parquet":     "",
		".spark-staging-1/c.jsonl":  pageLine,
		"_templates/kept.parquet":   "",
		"part-0-tid-9-a.c0.parquet": "",
	})
	for _, name := range []string{"", "*.parquet", first} {
		Says(t, foundAt(t, dir, name), first, "no _committed_11")
	}
	Says(t, foundAt(t, dir, "_temporary/0/a.parquet"), "not committed")

	Write(t, dir, "_committed_11", `{"added":["`+first+`"],"removed":[]}`)
	Equal(t, "files", foundAt(t, dir), "_templates/kept.parquet "+first+" part-0-tid-9-a.c0.parquet")

	Write(t, dir, second, "")
	Write(t, dir, "_committed_12", `{"added":["`+second+`"],"removed":["`+first+`"]}`)
	Says(t, foundAt(t, dir), first, "removed")
}

func TestParquetWithoutAnEnding(t *testing.T) {
	data := synth.ParquetOf(pageRow{"https://a.example/"})
	dir := synth.Folder(t, map[string]string{"v1.2/000000_0": data, "part-0.c000": data, "part-0.c001": data})
	var stems []string
	for _, f := range Must(sources.FindCorpus(t.Context(), storage.Default, []string{dir})) {
		stems = append(stems, f.Stem)
		corpus := Must(sources.Open(t.Context(), &f, sources.Request{}))
		Equal(t, "rows", corpus.Rows(), 1)
		corpus.Close()
	}
	Equal(t, "the names of the verdicts", stems, []string{"part-0.c000", "part-0.c001", "v1.2/000000_0"})

	Write(t, dir, "Makefile", "all:")
	Says(t, foundAt(t, dir), "Makefile is not named like a corpus file")
}

func TestIndexOfShardsIsNoData(t *testing.T) {
	dir := synth.Folder(t, map[string]string{
		"data/0.tar": "",
		"wids.json":  `{"shardlist": [{"url": "https://host.example/data/0.tar", "nsamples": 9}]}`,
		"sizes.json": `{"0.tar": 9}`,
		"rows.json":  `[{"url": "https://a.example/", "shard": "0.tar"}]`,
		"other.json": `{"url": "none"}`,
	})
	Equal(t, "files", foundAt(t, dir), "data/0.tar other.json rows.json")
}

func TestListOfAShardsSamplesIsNoData(t *testing.T) {
	type sample struct {
		Key    string `parquet:"key"`
		URL    string `parquet:"url"`
		Status string `parquet:"status"`
	}
	dir := synth.Folder(t, map[string]string{
		"0.tar":     "",
		"0.parquet": synth.ParquetOf(sample{}),
		"1.tar":     "",
		"1.parquet": synth.ParquetOf(pageRow{}),
		"2.parquet": synth.ParquetOf(sample{}),
	})
	Equal(t, "the folder", foundAt(t, dir), "0.tar 1.parquet 1.tar 2.parquet")
	Equal(t, "the lists alone", foundAt(t, dir, "*.parquet"), "0.parquet 1.parquet 2.parquet")
}

func TestFilesThatRowsNameAreNotLost(t *testing.T) {
	type picture struct {
		Images []string `parquet:"images,list"`
	}
	for rel, text := range map[string]string{
		"train/metadata.jsonl": `{"file_name":"a.png"}`,
		"rows.csv":             "url,image\nhttps://a.example/,train\\b.png\n",
		"rows.parquet":         synth.ParquetOf(picture{[]string{"train/a.png"}}),
		"ids.jsonl":            `{"id":"a"}` + "\n" + `{"id":"b"}`,
	} {
		files := map[string]string{"README.md": "---\nlicense: mit\n---\n", "train/a.png": "", "train/b.png": ""}
		files["data/0.jsonl"] = `{"id":"a","image":"https://a.example/b.png"}`
		dir := synth.Folder(t, files)
		Equal(t, "with pictures of no row", foundAt(t, dir), "data/0.jsonl")

		Write(t, dir, rel, text)
		Says(t, foundAt(t, dir), rel, "names files beside it", ".png")
	}
}

func TestHiddenDataIsRefused(t *testing.T) {
	for rel, text := range map[string]string{
		".b.jsonl":       pageLine,
		".b.json":        pageLine,
		".more/b.csv.gz": "x",
		".more/000000_0": "PAR1",
	} {
		dir := synth.Folder(t, map[string]string{
			"a.jsonl":                    pageLine,
			"._a.jsonl":                  "attributes",
			".a.jsonl.crc":               "sum",
			".settings.json":             `{"tabs": 4}`,
			".cache/c.jsonl":             pageLine,
			".ipynb_checkpoints/a.jsonl": pageLine,
		})
		Equal(t, "without hidden data", foundAt(t, dir), "a.jsonl")

		Write(t, dir, rel, text)
		Says(t, foundAt(t, dir), rel, "hidden")
		Equal(t, "a glob", foundAt(t, dir, "*"), "a.jsonl")
		_, err := sources.FindCaptures(t.Context(), []string{dir}, sources.CaptureOptions{})
		Fails(t, err, rel, "hidden")
	}
}
