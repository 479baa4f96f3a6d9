package cc

import (
	"bufio"
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"unicode/utf8"

	"github.com/parquet-go/parquet-go"
	"github.com/zeebo/xxh3"

	"github.com/robotsieve/robotsieve/internal/compress"
	"github.com/robotsieve/robotsieve/internal/ordered"
	"github.com/robotsieve/robotsieve/storage"
)

const (
	// A Parquet file ends in its footer, the footer's length and four magic bytes.
	trailerSize = 8
	// footerGuess is how much is read from a file's end in the hope of getting the whole footer.
	footerGuess = 16 << 10
	maxFooter   = 64 << 20
)

// A crawlIndex is the columnar index of one crawl. Its folder holds the parts that were read.
type crawlIndex struct {
	*fetcher
	crawl  crawl
	dir    string
	groups []*rowGroup
	// lacksFile says that a file could not be opened. It may have rows of any address.
	lacksFile atomic.Bool
}

func (v *crawlIndex) failFile(ctx context.Context, name string, err error) error {
	v.lacksFile.Store(true)
	return v.fail(ctx, name, err)
}

// An indexFile is one Parquet file of a crawl's columnar index.
type indexFile struct {
	info storage.Info
	// kept starts the names of the local copies of its parts.
	kept    string
	parquet *parquet.File
}

// A rowGroup is used by one goroutine at a time.
type rowGroup struct {
	file   *indexFile
	number int
	// These bound its url_surtkey. The last is empty if they are not known.
	first, last string
	failed      bool
}

func (g *rowGroup) mayHold(prefix string) bool {
	return g.last == "" || g.last >= prefix && (g.first <= prefix || strings.HasPrefix(g.first, prefix))
}

// keep returns the local copy of something, which it makes first if there is none.
func (v *crawlIndex) keep(ctx context.Context, name string, get func() ([]byte, error)) ([]byte, error) {
	data, err := os.ReadFile(name)
	if err == nil {
		return data, nil
	}
	data, err = get()
	if err != nil {
		return nil, err
	}
	v.failuresInARow.Store(0)
	return data, v.service.store.WriteFile(ctx, name, "", data)
}

// openIndex fills v.groups from the footers of the index's files.
func (v *crawlIndex) openIndex(ctx context.Context) error {
	list := storage.Join(v.service.settings.CrawlBase, "crawl-data", v.crawl.id, "cc-index-table.paths.gz")
	paths, err := v.keep(ctx, filepath.Join(v.dir, "paths"), func() ([]byte, error) { return v.listIndex(ctx, list) })
	if err != nil {
		return v.failFile(ctx, list, err)
	}

	var mu sync.Mutex
	rels := strings.Fields(string(paths))
	return ordered.Each(ctx, len(rels), v.service.workers(), func(ctx context.Context, i int) error {
		file := &indexFile{
			info: storage.Info{Name: storage.Join(v.service.settings.CrawlBase, rels[i])},
			kept: filepath.Join(v.dir, fmt.Sprintf("%016x", xxh3.HashString(rels[i]))),
		}
		groups, err := v.openIndexFile(ctx, file)
		if err != nil {
			file.forget()
			return v.failFile(ctx, file.info.Name, err)
		}

		mu.Lock()
		defer mu.Unlock()
		v.groups = append(v.groups, groups...)
		return nil
	})
}

// listIndex returns the paths of the index's robots.txt subset, one a line.
func (v *crawlIndex) listIndex(ctx context.Context, list string) ([]byte, error) {
	stream := v.service.store.Open(ctx, storage.Info{Name: list, Size: -1})
	defer stream.Close()
	text := compress.Gzip.NewReader(stream)
	defer text.Close()

	var paths []string
	lines := bufio.NewScanner(io.LimitReader(text, maxList))
	for lines.Scan() {
		rel := strings.TrimSpace(lines.Text())
		if !strings.Contains(rel, "/subset=robotstxt/") || !strings.HasSuffix(rel, ".parquet") {
			continue
		}
		if !isBelowBase(rel) {
			return nil, fmt.Errorf("it lists %.200q, which is no file below the base address", rel)
		}
		paths = append(paths, rel)
	}
	if err := lines.Err(); err != nil {
		return nil, err
	}
	if len(paths) == 0 {
		return nil, errors.New("it lists no Parquet file of subset=robotstxt")
	}

	slices.Sort(paths)
	return []byte(strings.Join(slices.Compact(paths), "\n")), nil
}

func isBelowBase(rel string) bool {
	return filepath.IsLocal(rel) && !strings.ContainsAny(rel, "?#\\ \t\r\n")
}

// forget drops the local copies, which may be what is damaged.
func (f *indexFile) forget() {
	dir, prefix := filepath.Split(f.kept)
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), prefix) {
			_ = os.Remove(filepath.Join(dir, entry.Name()))
		}
	}
}

// catchDamage turns the Parquet library's panic at a damaged file into an error.
func catchDamage(err *error) {
	if cause := recover(); cause != nil {
		*err = fmt.Errorf("the Parquet file is damaged: %v", cause)
	}
}

func (v *crawlIndex) openIndexFile(ctx context.Context, f *indexFile) (groups []*rowGroup, err error) {
	defer catchDamage(&err)
	kept, err := v.keep(ctx, f.kept+".footer", func() ([]byte, error) { return v.readFooter(ctx, f) })
	if err != nil {
		return nil, err
	}

	f.info.Size = int64(binary.LittleEndian.Uint64(kept))
	footer := kept[8:]
	f.parquet, err = parquet.OpenFile(piece{f.info.Size - int64(len(footer)), footer}, f.info.Size,
		parquet.SkipMagicBytes(true), parquet.SkipPageIndex(true), parquet.SkipBloomFilters(true))
	if err != nil {
		return nil, err
	}
	for _, name := range requiredColumns {
		if f.column(name) < 0 {
			return nil, fmt.Errorf("it has no column %s, so it is not a part of Common Crawl's index", name)
		}
	}

	for number := range f.parquet.Metadata().RowGroups {
		g := &rowGroup{file: f, number: number}
		g.readBounds()
		groups = append(groups, g)
	}
	return groups, nil
}

// readFooter returns the file's size in 8 bytes, and then its end from the start of the footer.
func (v *crawlIndex) readFooter(ctx context.Context, f *indexFile) ([]byte, error) {
	info, err := v.service.store.StatWithTail(ctx, f.info.Name, footerGuess)
	if err != nil {
		return nil, err
	}
	f.info = info
	if info.Size < trailerSize {
		return nil, errors.New("it is too short for a Parquet file")
	}

	tail := make([]byte, min(info.Size, footerGuess))
	if err := v.service.store.ReadAt(ctx, info, tail, info.Size-int64(len(tail))); err != nil {
		return nil, err
	}
	size := int64(binary.LittleEndian.Uint32(tail[len(tail)-trailerSize:])) + trailerSize
	if !bytes.HasSuffix(tail, []byte("PAR1")) || size > min(info.Size, maxFooter) {
		return nil, errors.New("it does not end as a Parquet file does")
	}

	footer := make([]byte, size)
	missing := max(len(footer)-len(tail), 0)
	copy(footer[missing:], tail[max(len(tail)-len(footer), 0):])
	if err := v.service.store.ReadAt(ctx, info, footer[:missing], info.Size-size); err != nil {
		return nil, err
	}
	return append(binary.LittleEndian.AppendUint64(nil, uint64(info.Size)), footer...), nil
}

// column returns the place of a column, or -1.
func (f *indexFile) column(name string) int {
	leaf, ok := f.parquet.Schema().Lookup(name)
	if !ok {
		return -1
	}
	return leaf.ColumnIndex
}

func (g *rowGroup) readBounds() {
	column := g.file.column("url_surtkey")
	if column < 0 {
		return
	}
	stats := g.file.parquet.Metadata().RowGroups[g.number].Columns[column].MetaData.Statistics
	if len(stats.MaxValue) > 0 {
		g.first = string(stats.MinValue)
		g.last = string(stats.MaxValue)
		return
	}

	// Old writers compared signed bytes, which is the same order only for ASCII.
	beyondASCII := func(b byte) bool { return b >= utf8.RuneSelf }
	if !slices.ContainsFunc(slices.Concat(stats.Min, stats.Max), beyondASCII) {
		g.first = string(stats.Min)
		g.last = string(stats.Max)
	}
}

// A piece is some bytes of a file, at their place in it.
type piece struct {
	start int64
	data  []byte
}

func (p piece) ReadAt(into []byte, offset int64) (int, error) {
	return bytes.NewReader(p.data).ReadAt(into, offset-p.start)
}
