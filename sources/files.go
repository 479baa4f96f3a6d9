// Package sources finds and reads what users bring: the files of a corpus, and
// the files of robots.txt captures.
package sources

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"path"
	"strings"

	"github.com/robotsieve/robotsieve/internal/formats/arrowipc"
	"github.com/robotsieve/robotsieve/internal/formats/csvfile"
	"github.com/robotsieve/robotsieve/internal/formats/jsonl"
	"github.com/robotsieve/robotsieve/internal/formats/pq"
	"github.com/robotsieve/robotsieve/internal/squeeze"
	"github.com/robotsieve/robotsieve/internal/storage"
	"github.com/robotsieve/robotsieve/internal/table"
	"github.com/robotsieve/robotsieve/sinks"
)

type format uint8

const (
	unknownFormat format = iota
	parquetFormat
	jsonFormat
	csvFormat
	arrowFormat
	warcFormat
)

var formats = map[string]format{
	".parquet": parquetFormat, ".parq": parquetFormat, ".pq": parquetFormat,
	".jsonl": jsonFormat, ".json": jsonFormat, ".ndjson": jsonFormat, ".csv": csvFormat, ".tsv": csvFormat,
	".arrow": arrowFormat, ".arrows": arrowFormat, ".feather": arrowFormat, ".ipc": arrowFormat, ".warc": warcFormat,
}

var codecs = map[string]squeeze.Codec{".gz": squeeze.Gzip, ".gzip": squeeze.Gzip, ".zst": squeeze.Zstd, ".zstd": squeeze.Zstd}

// File is a file whose format is known from its name.
type File struct {
	storage.Info
	sinks.Names

	format format
	codec  squeeze.Codec
}

// NewFile takes the format from rel.
func NewFile(info storage.Info, rel string) File {
	f := File{Info: info, Names: sinks.Names{Rel: rel, Plain: rel}, codec: codecs[strings.ToLower(path.Ext(rel))]}
	if f.codec != squeeze.None {
		f.Plain = strings.TrimSuffix(rel, path.Ext(rel))
	}
	f.Stem, f.format = strings.TrimSuffix(f.Plain, path.Ext(f.Plain)), formats[strings.ToLower(path.Ext(f.Plain))]
	// pandas users name a file with gzipped pages x.parquet.gzip.
	if f.format == parquetFormat {
		f.codec = squeeze.None
	}
	return f
}

// Fingerprint tells versions of a file apart without reading all of it.
func (f *File) Fingerprint(ctx context.Context) (string, error) {
	if storage.IsRemote(f.Name) && (f.Version != "" || f.Size < 0) {
		return "etag:" + strings.Trim(f.Version, `"`), nil
	}

	hash := sha256.New()
	end := make([]byte, min(f.Size, 64<<10))
	for _, offset := range []int64{0, f.Size - int64(len(end))} {
		if err := storage.ReadAt(ctx, f.Info, end, offset); err != nil {
			return "", err
		}
		hash.Write(end)
	}
	if f.format == parquetFormat {
		// A corrupt file fails by itself, when its turn comes.
		footer, err := pq.ReadFooter(ctx, f.Info)
		if _, ofStorage := errors.AsType[*storage.Error](err); ofStorage {
			return "", err
		}
		hash.Write(footer)
	}
	return fmt.Sprintf("ends-sha256:%x", hash.Sum(nil)), nil
}

// open is told some names by which to know a CSV file's header.
func (f *File) open(ctx context.Context, names ...string) (table.Reader, error) {
	switch f.format {
	case parquetFormat:
		return pq.Open(ctx, f.Info)
	case arrowFormat:
		return arrowipc.Open(ctx, f.Info)
	case csvFormat:
		return csvfile.Open(ctx, f.Info, f.codec, func(cell string) bool { return findColumn(names, cell) != "" })
	default:
		return jsonl.Open(ctx, f.Info, f.codec)
	}
}

// PlaceName says what the number of a record's place counts in a source of this name.
func PlaceName(source string) string {
	return map[format]string{unknownFormat: "file", parquetFormat: "row", arrowFormat: "row", jsonFormat: "line", csvFormat: "line",
		warcFormat: "offset"}[NewFile(storage.Info{}, storage.Public(source)).format]
}
