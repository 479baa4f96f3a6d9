package format

import (
	"slices"
	"strings"
	"testing"

	"github.com/robotsieve/robotsieve/internal/compress"
	. "github.com/robotsieve/robotsieve/internal/testutil"
)

func TestEachEndingLeadsToItsFormat(t *testing.T) {
	for _, format := range all {
		Equal(t, format.Name+" has a word for a place", format.Place != "", true)
		for _, ending := range slices.Concat(format.Endings, format.Aliases) {
			Equal(t, ending, Detect("a.b/pages"+ending).Is(format), true)
			Equal(t, ending, Detect("PAGES"+strings.ToUpper(ending)).Is(format), true)
		}
	}
}

func TestWhatANameSays(t *testing.T) {
	type said struct {
		plain, stem, place string
		codec              compress.Codec
		isCorpus           bool
	}
	for name, want := range map[string]said{
		"a/b.c.JSONL.GZ": {"a/b.c.JSONL", "a/b.c", "line", compress.Gzip, true},
		"a.tsv.zstd":     {"a.tsv", "a", "line", compress.Zstd, true},
		"a.parquet.gzip": {"a.parquet", "a", "row", compress.None, true},
		"a.feather":      {"a.feather", "a", "row", compress.None, true},
		"a.arrow.zst":    {"a.arrow", "a", "row", compress.Zstd, false},
		"a.warc.gz":      {"a.warc", "a", "offset", compress.Gzip, true},
		"a.tgz":          {"a.tar", "a.tar", "sample", compress.Gzip, true},
		"a.xlsx":         {"a.xlsx", "a", "file", compress.None, false},
		"a.gz":           {"a", "a", "file", compress.Gzip, false},
	} {
		kind := Detect(name)
		plain, stem := Strip(name)
		Equal(t, name, said{plain, stem, kind.Place(), kind.Codec, kind.IsCorpus()}, want)
	}
}

func TestNamesThatNoWriterTakes(t *testing.T) {
	for _, name := range []string{"a", "a.gz", "a.json", "a.pq", "a.arrow", "a.parquet.gz", "a.csv.gzip"} {
		_, ok := WriterFor(name)
		Equal(t, name, ok, false)
	}
}

func TestMessagesListTheEndings(t *testing.T) {
	const packed = " (text also with .gz, .zst, .xz or .bz2)"
	Equal(t, "corpus", CorpusEndings(), ".parquet, .arrow, .jsonl, .json, .csv, .tsv, .txt, .tar, .warc or .wet"+packed)
	Equal(t, "new table", WriterEndings(), ".parquet, .csv, .tsv or .jsonl"+packed)
}
