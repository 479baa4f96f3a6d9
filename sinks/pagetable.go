package sinks

import (
	"context"
	"io"
	"strings"

	"github.com/robotsieve/robotsieve/internal/format/pq"
	"github.com/robotsieve/robotsieve/internal/format/table"
	"github.com/robotsieve/robotsieve/robotsindex"
)

// A row is a page that says something, with url and page_says, or else a silent one, with url_hash and url_check.
var pageTableFields = []table.Field{
	{Name: "url", Type: table.Text, Nullable: true},
	{Name: "fetched_at", Type: table.Timestamp},
	{Name: "page_says", Type: table.Binary, Nullable: true},
	{Name: "url_hash", Type: table.Int64, Nullable: true},
	{Name: "url_check", Type: table.Int64, Nullable: true},
}

// WritePageTable writes an index's pages in Parquet.
func WritePageTable(ctx context.Context, w io.Writer, index *robotsindex.Index) error {
	t := pageTable{
		out:     pq.NewWriter(w, pageTableFields, pq.WriterOptions{Zstd: true}),
		columns: table.NewColumns(pageTableFields),
	}
	if err := index.ExportPages(ctx, t.addPage); err != nil {
		return err
	}
	if err := index.ExportSilentPages(ctx, t.addSilent); err != nil {
		return err
	}
	if err := t.out.Flush(t.columns); err != nil {
		return err
	}
	return t.out.Close()
}

type pageTable struct {
	out     *pq.Writer
	columns []table.Column
	size    int // of the rows in columns, roughly
}

func (t *pageTable) addPage(r *robotsindex.PageRecord) error {
	t.columns[0].AddText(strings.Clone(r.URL))
	t.columns[1].AddInt(r.Time, true)
	t.columns[2].AddText(string(r.Says))
	t.columns[3].AddNull()
	t.columns[4].AddNull()
	return t.endRow(len(r.URL) + len(r.Says))
}

func (t *pageTable) addSilent(p robotsindex.SilentPage) error {
	t.columns[0].AddNull()
	t.columns[1].AddInt(p.Time, true)
	t.columns[2].AddNull()
	t.columns[3].AddInt(int64(p.URLHash), true)
	t.columns[4].AddInt(int64(p.URLCheck), true)
	return t.endRow(0)
}

func (t *pageTable) endRow(textBytes int) error {
	t.size += textBytes + 64
	if t.size < groupBytes {
		return nil
	}
	t.size = 0
	return t.out.Flush(t.columns)
}
