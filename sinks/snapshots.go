package sinks

import (
	"context"
	"io"
	"strings"

	"github.com/robotsieve/robotsieve/internal/errs"
	"github.com/robotsieve/robotsieve/internal/format/pq"
	"github.com/robotsieve/robotsieve/internal/format/table"
	"github.com/robotsieve/robotsieve/robotsindex"
	"github.com/robotsieve/robotsieve/storage"
)

// groupBytes is about the size of a row group of an export.
const groupBytes = 16 << 20

var snapshotFields = []table.Field{
	{Name: "url", Type: table.Text},
	{Name: "fetched_at", Type: table.Timestamp},
	{Name: "status", Type: table.Int32},
	{Name: "location", Type: table.Text, Nullable: true},
	{Name: "body", Type: table.Binary, Nullable: true},
}

// WriteSnapshots writes an index's captures as a snapshot table in Parquet, and counts them.
func WriteSnapshots(ctx context.Context, w io.Writer, index *robotsindex.Index) (count int64, err error) {
	out := pq.NewWriter(w, snapshotFields, pq.WriterOptions{Zstd: true})
	columns := table.NewColumns(snapshotFields)

	size := 0
	err = index.Export(ctx, func(r *robotsindex.Record) error {
		count++
		size += addSnapshot(columns, r)
		if size < groupBytes {
			return nil
		}
		size = 0
		return out.Flush(columns)
	})
	if err != nil {
		return 0, err
	}

	if err := out.Flush(columns); err != nil {
		return 0, err
	}
	return count, out.Close()
}

// IsExport reports whether WriteSnapshots or WritePageTable made a file.
func IsExport(ctx context.Context, store *storage.Store, file storage.Info) (bool, error) {
	reader, err := pq.Open(ctx, table.Source{Store: store, File: file})
	if errs.OfStorage(err) {
		return false, err
	}
	if err != nil {
		return false, ctx.Err() // it is no Parquet file
	}
	defer reader.Close()

	columns := reader.Columns()
	startsRight := len(columns) > 1 && columns[0] == "url" && columns[1] == "fetched_at"
	return reader.IsOurs() && startsRight, nil
}

// addSnapshot copies a record to the columns of snapshotFields, and returns about how many bytes it takes there.
func addSnapshot(columns []table.Column, r *robotsindex.Record) int {
	columns[0].AddText(strings.Clone(r.URL))
	columns[1].AddInt(r.Time, true)
	columns[2].AddInt(int64(r.Status), true)
	columns[3].AddText(strings.Clone(r.Location))
	size := len(r.URL) + len(r.Location) + 64

	if r.Body == nil {
		columns[4].AddNull()
		return size
	}
	body, _ := r.Body()
	columns[4].Text = append(columns[4].Text, string(body)) // an empty body is no null
	return size + len(body)
}
