// Package format is the table of file formats. Each lives in a folder below, keeps the contracts of
// package table, and has one line here. A file's name alone says which format it has.
//
// To add one, start from urllist, which is the smallest:
//
//  1. Write a table.Reader and its table.Batch. A text format embeds textfile.File and textfile.Batch, which bring
//     compression, the writing of selected lines and rejected lines.
//  2. Describe it in a table.Format, and add that to all.
//  3. The contract test then fails until fixtures_test.go has a function that makes such a file without our own writer.
package format

import (
	"context"
	"io"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/robotsieve/robotsieve/internal/compress"
	"github.com/robotsieve/robotsieve/internal/format/arc"
	"github.com/robotsieve/robotsieve/internal/format/arrowipc"
	"github.com/robotsieve/robotsieve/internal/format/crawl"
	"github.com/robotsieve/robotsieve/internal/format/csvfile"
	"github.com/robotsieve/robotsieve/internal/format/jsonl"
	"github.com/robotsieve/robotsieve/internal/format/pq"
	"github.com/robotsieve/robotsieve/internal/format/table"
	"github.com/robotsieve/robotsieve/internal/format/urllist"
	"github.com/robotsieve/robotsieve/internal/format/webdataset"
	"github.com/robotsieve/robotsieve/storage"
)

// all is in the order in which messages name the endings.
var all = []*table.Format{
	pq.Format,
	arrowipc.Format,
	jsonl.Format,
	csvfile.Format,
	urllist.Format,
	webdataset.Format,
	crawl.WARC,
	crawl.WET,
	arc.Format,
}

var (
	// WARC holds pages for a corpus, or captures for an index.
	WARC = crawl.WARC
	// Parquet is also the format of a file whose name has no ending.
	Parquet = pq.Format
	// Arrow is the format in which Hugging Face's datasets saves a folder.
	Arrow = arrowipc.Format
	// URLList has the ending that a saved robots.txt has too.
	URLList = urllist.Format
	// Tar holds the samples of a corpus, and never captures.
	Tar = webdataset.Format
)

var codecs = map[string]compress.Codec{
	".gz":   compress.Gzip,
	".gzip": compress.Gzip,
	".tgz":  compress.Gzip,
	".zst":  compress.Zstd,
	".zstd": compress.Zstd,
	".xz":   compress.Xz,
	".bz2":  compress.Bzip2,
}

// packedEndings are those of the codecs' endings that messages name, and that a new table may have.
var packedEndings = []string{".gz", ".zst", ".xz", ".bz2"}

// Kind is what a file's name says of it. The zero Kind is of no known format.
type Kind struct {
	// Codec is the compression of the whole file.
	Codec  compress.Codec
	format *table.Format
	// Escape is table.Source.Escape. No name tells of it.
	Escape byte
}

func ending(name string) string { return strings.ToLower(path.Ext(name)) }

// fileCounter is how Spark ends the names of the files that it writes for Hive.
var fileCounter = regexp.MustCompile(`^\.c\d{3}$`)

// LacksEnding reports whether a name is like those that Hive, Trino and Athena give to Parquet files.
func LacksEnding(name string) bool {
	return ending(name) == "" || fileCounter.MatchString(ending(name))
}

// Strip returns a name without its compression's ending, and without its format's ending too.
// A tar file's stem keeps .tar, since a Parquet file of the same name often lies beside it.
func Strip(name string) (plain, stem string) {
	if LacksEnding(name) {
		return name, name
	}

	plain = name
	if codecs[ending(name)] != compress.None {
		plain = strings.TrimSuffix(name, path.Ext(name))
	}
	if ending(name) == ".tgz" {
		plain += ".tar"
	}
	if ending(plain) == ".tar" {
		return plain, plain
	}
	return plain, strings.TrimSuffix(plain, path.Ext(plain))
}

// Detect goes by the endings of a name, in any letter case. It takes a name that LacksEnding for Parquet.
func Detect(name string) Kind {
	if LacksEnding(name) {
		return Kind{format: Parquet}
	}

	plain, _ := Strip(name)
	own := ending(plain)
	kind := Kind{Codec: codecs[ending(name)]}
	for _, format := range all {
		if slices.Contains(format.Endings, own) || slices.Contains(format.Aliases, own) {
			kind.format = format
		}
	}
	if kind.Known() && kind.format.Packing == table.PackedInside {
		kind.Codec = compress.None
	}
	return kind
}

// Known reports whether the name has the ending of some format.
func (k Kind) Known() bool { return k.format != nil }

// Is reports whether the file has that format.
func (k Kind) Is(format *table.Format) bool { return k.format == format }

// IsCrawl reports whether the file is made of WARC records.
func (k Kind) IsCrawl() bool { return k.Is(crawl.WARC) || k.Is(crawl.WET) }

func (k Kind) holdsTable() bool { return k.Known() && k.format.Open != nil }

// IsCorpus reports whether the file can be part of a corpus.
func (k Kind) IsCorpus() bool {
	return k.holdsTable() && (k.Codec == compress.None || k.format.Packing == table.PackedWhole)
}

// Place is the word for what the number of a record's place counts.
func (k Kind) Place() string {
	if !k.Known() {
		return "file"
	}
	return k.format.Place
}

// Open reads a file as a table, and as JSON Lines if its name tells of no table.
// isColumn, which may be nil, is table.Source.IsColumn.
func (k Kind) Open(
	ctx context.Context, store *storage.Store, file storage.Info, isColumn func(name string) bool,
) (table.Reader, error) {
	format := jsonl.Format
	if k.holdsTable() {
		format = k.format
	}
	if isColumn == nil {
		isColumn = func(string) bool { return false }
	}
	return format.Open(ctx, table.Source{
		Store:    store,
		File:     file,
		Codec:    k.Codec,
		IsColumn: isColumn,
		Escape:   k.Escape,
	})
}

// Footer is table.Format.Footer. It returns nothing for a format without one.
func (k Kind) Footer(ctx context.Context, store *storage.Store, file storage.Info) ([]byte, error) {
	if !k.Known() || k.format.Footer == nil {
		return nil, nil
	}
	return k.format.Footer(ctx, table.Source{
		Store: store,
		File:  file,
		Codec: k.Codec,
	})
}

// WriterFor returns what starts a new table of that name, if the name ends in one of WriterEndings.
func WriterFor(name string) (create func(io.Writer, []table.Field) table.Writer, ok bool) {
	kind := Detect(name)
	if !kind.Known() {
		return nil, false
	}

	plain := name
	if kind.format.Packing == table.PackedWhole && slices.Contains(packedEndings, ending(name)) {
		plain, _ = Strip(name)
	}
	newWriter, ok := kind.format.Writers[ending(plain)]
	if !ok {
		return nil, false
	}
	return func(w io.Writer, fields []table.Field) table.Writer { return newWriter(w, fields, kind.Codec) }, true
}

// CorpusEndings words, for a message, how the name of a corpus file ends.
func CorpusEndings() string { return endingsOf(Kind.holdsTable) }

// TableEndings is CorpusEndings without lists of URLs, tar shards and WARC records.
func TableEndings() string {
	return endingsOf(func(k Kind) bool { return k.holdsTable() && !k.Is(URLList) && !k.Is(Tar) && !k.IsCrawl() })
}

func endingsOf(wanted func(Kind) bool) string {
	var endings []string
	for _, format := range all {
		if wanted(Kind{format: format}) {
			endings = append(endings, format.Endings...)
		}
	}
	return wordEndings(endings)
}

// WriterEndings words, for a message, how the name of a new table ends: binary formats first, then text
// formats in the table's reverse order.
func WriterEndings() string {
	var binary, text []string
	for _, format := range all {
		endings := slices.Sorted(maps.Keys(format.Writers))
		if format.Packing == table.PackedWhole {
			text = append(endings, text...)
		} else {
			binary = append(binary, endings...)
		}
	}
	return wordEndings(slices.Concat(binary, text))
}

func wordEndings(endings []string) string {
	return oneOf(endings) + " (text also with " + oneOf(packedEndings) + ")"
}

func oneOf(words []string) string {
	last := len(words) - 1
	return strings.Join(words[:last], ", ") + " or " + words[last]
}

// HasNulls reports whether the format tells a missing value from an empty text.
func (k Kind) HasNulls() bool { return k.Known() && !k.format.NoNulls }
