package cc

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/parquet-go/parquet-go"

	"github.com/robotsieve/robotsieve/storage"
)

const (
	// maxPiece bounds one read of a row group's columns. Common Crawl's whole row groups have about 128 MiB at most.
	maxPiece = 512 << 20
	// leastGap is a stretch between two columns that is never worth another request.
	leastGap = 1 << 10
	// unixDay is the Julian day of 1 January 1970.
	unixDay = 2440588
)

var requiredColumns = []string{
	"url", "fetch_time", "fetch_status", "content_digest", "warc_filename", "warc_record_offset", "warc_record_length",
}

// setters has the columns that make an index row. A null, and a column that an old file lacks, leave the zero value.
var setters = map[string]func(*indexRow, parquet.Value){
	"url":                func(h *indexRow, v parquet.Value) { h.url = string(v.ByteArray()) },
	"fetch_time":         func(h *indexRow, v parquet.Value) { h.time = seconds(v) },
	"fetch_status":       func(h *indexRow, v parquet.Value) { h.status = v.Int64() },
	"fetch_redirect":     func(h *indexRow, v parquet.Value) { h.redirect = string(v.ByteArray()) },
	"content_digest":     func(h *indexRow, v parquet.Value) { h.digest = bareDigest(string(v.ByteArray())) },
	"content_truncated":  func(h *indexRow, v parquet.Value) { h.truncated = string(v.ByteArray()) },
	"warc_filename":      func(h *indexRow, v parquet.Value) { h.file = string(v.ByteArray()) },
	"warc_record_offset": func(h *indexRow, v parquet.Value) { h.offset = v.Int64() },
	"warc_record_length": func(h *indexRow, v parquet.Value) { h.length = v.Int64() },
}

func bareDigest(digest string) string { return strings.TrimPrefix(strings.ToUpper(digest), "SHA1:") }

// seconds reads a timestamp. The size of a count tells its unit, for any time from 1973 to 5000.
func seconds(value parquet.Value) int64 {
	if value.Kind() == parquet.Int96 {
		parts := value.Int96()
		nanoseconds := int64(parts[1])<<32 | int64(parts[0])
		return (int64(parts[2])-unixDay)*86400 + nanoseconds/1e9
	}

	count := value.Int64()
	for max(count, -count) > 1e11 {
		count /= 1000
	}
	return count
}

// A chunk is one column of a row group.
type chunk struct {
	name       string
	column     int
	start, end int64
}

func (g *rowGroup) chunk(name string) chunk {
	column := g.file.column(name)
	meta := &g.file.parquet.Metadata().RowGroups[g.number].Columns[column].MetaData
	start := cmp.Or(meta.DictionaryPageOffset, meta.DataPageOffset)
	return chunk{name, column, start, start + meta.TotalCompressedSize}
}

// scan returns the rows whose value in one column is wanted. It reads the other columns only if there are any.
func (v *crawlIndex) scan(
	ctx context.Context, g *rowGroup, by string, wanted func([]byte) bool,
) (indexRows []indexRow, err error) {
	defer catchDamage(&err)
	var blank indexRow
	if g.file.column("content_truncated") < 0 {
		blank.truncated = truncationUnknown
	}

	var rows []int64
	err = v.eachValue(ctx, g, []chunk{g.chunk(by)}, func(_ string, row int64, value parquet.Value) {
		if value.IsNull() || !wanted(value.ByteArray()) {
			return
		}
		rows = append(rows, row)
		indexRows = append(indexRows, blank)
		setters[by](&indexRows[len(indexRows)-1], value)
	})
	if err != nil || len(rows) == 0 {
		return nil, err
	}

	next := 0
	fill := func(name string, row int64, value parquet.Value) {
		if row == 0 {
			next = 0
		}
		if next == len(rows) || rows[next] != row {
			return
		}
		if !value.IsNull() {
			setters[name](&indexRows[next], value)
		}
		next++
	}
	for _, run := range g.runsWithout(by) {
		if err := v.eachValue(ctx, g, run, fill); err != nil {
			return nil, err
		}
	}
	return indexRows, nil
}

// runsWithout returns the chunks that make an index row, but for one, in runs that are worth a request each.
func (g *rowGroup) runsWithout(read string) [][]chunk {
	var chunks []chunk
	var size int64
	for name := range setters {
		if name != read && g.file.column(name) >= 0 {
			c := g.chunk(name)
			chunks = append(chunks, c)
			size += c.end - c.start
		}
	}
	slices.SortFunc(chunks, func(a, b chunk) int { return cmp.Compare(a.start, b.start) })

	var runs [][]chunk
	for i, c := range chunks {
		if i == 0 || c.start-chunks[i-1].end > max(size/8, leastGap) {
			runs = append(runs, nil)
		}
		runs[len(runs)-1] = append(runs[len(runs)-1], c)
	}
	return runs
}

type valueVisitor func(column string, row int64, value parquet.Value)

// eachValue goes through a run of chunks, one after the other.
func (v *crawlIndex) eachValue(ctx context.Context, g *rowGroup, run []chunk, see valueVisitor) error {
	data, err := v.readPiece(ctx, g.file, run[0].start, run[len(run)-1].end)
	if err != nil {
		return err
	}
	for _, c := range run {
		if err := g.decode(c, data, see); err != nil {
			return fmt.Errorf("column %s of row group %d: %w", c.name, g.number, err)
		}
	}
	return nil
}

// readPiece keeps what comes from a server, since each hop of the redirects may need it again.
func (v *crawlIndex) readPiece(ctx context.Context, f *indexFile, start, end int64) (piece, error) {
	if start < 0 || end < start || end > f.info.Size || end-start > maxPiece {
		return piece{}, fmt.Errorf("its footer puts columns at bytes %d to %d, which cannot be right", start, end)
	}
	read := func() ([]byte, error) {
		data := make([]byte, end-start)
		return data, v.service.store.ReadAt(ctx, f.info, data, start)
	}

	if !storage.TraitsOf(f.info.Name).Remote {
		data, err := read()
		return piece{start, data}, err
	}
	data, err := v.keep(ctx, fmt.Sprintf("%s.%d-%d", f.kept, start, end), read)
	return piece{start, data}, err
}

func (g *rowGroup) decode(c chunk, data piece, see valueVisitor) error {
	group := g.file.parquet.RowGroups()[g.number]
	pages := group.ColumnChunks()[c.column].(*parquet.FileColumnChunk).PagesFrom(data)
	defer func() { _ = pages.Close() }()

	values := make([]parquet.Value, 1024)
	var row int64
	for {
		page, err := pages.ReadPage()
		if err == io.EOF {
			break
		}
		if err != nil {
			return err
		}

		reader := page.Values()
		for err == nil {
			var n int
			n, err = reader.ReadValues(values)
			for _, value := range values[:n] {
				see(c.name, row, value)
				row++
			}
		}
		parquet.Release(page)
		if err != io.EOF {
			return err
		}
	}

	if row != group.NumRows() {
		return fmt.Errorf("it has %d values for %d rows", row, group.NumRows())
	}
	return nil
}
