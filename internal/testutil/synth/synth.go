// Package synth makes seeded corpora and captures, for benchmarks and tests.
package synth

import (
	"context"
	"fmt"
	"io"
	"runtime"
	"slices"
	"strings"

	"github.com/robotsieve/robotsieve/internal/format/pq"
	"github.com/robotsieve/robotsieve/internal/format/table"
	"github.com/robotsieve/robotsieve/internal/ordered"
	"github.com/robotsieve/robotsieve/internal/timeparse"
	"github.com/robotsieve/robotsieve/storage"
)

// Size says how much to make. The same Size gives the same files.
type Size struct {
	Seed                     uint64
	Origins, Documents, URLs int
	// Files is how many files the documents, the URLs and the WARC records are each shared out among.
	Files int
	Zstd  bool
	// OptOuts is about the share of the rows that the draft policy drops, up to MaxOptOuts. Zero is UsualOptOuts.
	// It changes the captures, and not the corpus.
	OptOuts float64
}

// The shares of opt-outs that a Size may have.
const (
	UsualOptOuts = 0.08
	MaxOptOuts   = 0.5
)

// Full is the size of the figures in docs/performance.md.
var Full = Size{Seed: 1, Origins: 1_000_000, Documents: 400_000, URLs: 10_000_000, Files: 4}

// Each origin is captured this many times, a week apart.
const (
	rounds = 4
	start  = 1793491200 // 2026-11-01
	week   = 7 * timeparse.Day
)

// A generator does not change once it is made, so that files can be written at once.
type generator struct {
	Size
	*vocabulary
	kindEnds []float64
}

func newGenerator(size Size) *generator {
	return &generator{Size: size, vocabulary: newVocabulary(size.Seed), kindEnds: kindEnds(size.OptOuts)}
}

type file struct {
	part, name string
	write      func(io.Writer) error
}

// Parts are the names that Write takes.
var Parts = []string{"snapshots", "parsed", "warc", "text", "urls"}

// Write makes some parts in dir, or all if none is named:
//
//	snapshots.parquet   the captures
//	parsed/             the same captures as tables, for tools that cannot read a robots.txt
//	warc/               the first tenth of the captures
//	text/, urls/        the corpus, as documents and as bare URLs
func Write(ctx context.Context, dir string, size Size, parts ...string) error {
	for _, part := range parts {
		if !slices.Contains(Parts, part) {
			return fmt.Errorf("there is no part %q: choose among %s", part, strings.Join(Parts, ", "))
		}
	}

	files := newGenerator(size).files()
	if len(parts) > 0 {
		files = slices.DeleteFunc(files, func(f file) bool { return !slices.Contains(parts, f.part) })
	}

	store := storage.New(storage.Options{})
	defer store.Close()
	return ordered.Each(ctx, len(files), runtime.GOMAXPROCS(0), func(ctx context.Context, i int) error {
		return store.Write(ctx, storage.Join(dir, files[i].name), "", files[i].write)
	})
}

func (g *generator) files() []file {
	files := []file{
		{"snapshots", "snapshots.parquet", g.snapshots},
		{"parsed", "parsed/timeline.parquet", g.timeline},
		{"parsed", "parsed/rules.parquet", writeRules},
	}
	for n := range g.Files {
		files = append(files,
			file{"warc", fmt.Sprintf("warc/%03d.warc.gz", n), func(w io.Writer) error { return g.warc(w, n) }},
			file{"text", fmt.Sprintf("text/%03d.parquet", n), func(w io.Writer) error { return g.text(w, n) }},
			file{"urls", fmt.Sprintf("urls/%03d.parquet", n), func(w io.Writer) error { return g.urls(w, n) }},
		)
	}
	return files
}

// A layout is the shape of one Parquet file.
type layout struct {
	fields          []table.Field
	rows, groupRows int
	zstd            bool
}

// write has add append each row to the columns.
func (l layout) write(w io.Writer, add func(row int, c []table.Column)) error {
	out := pq.NewWriter(w, l.fields, pq.WriterOptions{Zstd: l.zstd})
	columns := table.NewColumns(l.fields)
	for row := range l.rows {
		add(row, columns)
		if (row+1)%l.groupRows == 0 || row == l.rows-1 {
			if err := out.Flush(columns); err != nil {
				return err
			}
		}
	}
	return out.Close()
}
