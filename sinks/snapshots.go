package sinks

import (
	"context"
	"io"
	"strings"

	"github.com/robotsieve/robotsieve/internal/formats/pq"
	"github.com/robotsieve/robotsieve/internal/table"
	"github.com/robotsieve/robotsieve/robotsindex"
)

var snapshotFields = []table.Field{
	{Name: "url", Type: table.Text}, {Name: "fetched_at", Type: table.Timestamp}, {Name: "status", Type: table.Int32},
	{Name: "location", Type: table.Text, Nullable: true}, {Name: "body", Type: table.Binary, Nullable: true},
}

// WriteSnapshots writes an index's captures as a snapshot table in Parquet, and counts them.
func WriteSnapshots(ctx context.Context, w io.Writer, index *robotsindex.Index) (count int64, err error) {
	const groupBytes = 16 << 20
	out, columns, size := pq.NewWriter(w, snapshotFields, pq.WriterOptions{Zstd: true}), table.NewColumns(snapshotFields), 0
	err = index.Export(ctx, func(r *robotsindex.Record) error {
		columns[0].AddText(strings.Clone(r.URL))
		columns[1].AddInt(r.Time, true)
		columns[2].AddInt(int64(r.Status), true)
		if columns[3].AddText(strings.Clone(r.Location)); r.Body == nil {
			columns[4].AddNull()
		} else {
			body, _ := r.Body()
			columns[4].Text, size = append(columns[4].Text, string(body)), size+len(body)
		}
		if count, size = count+1, size+len(r.URL)+len(r.Location)+64; size < groupBytes {
			return nil
		}
		size = 0
		return out.Flush(columns)
	})
	if err == nil {
		err = out.Flush(columns)
	}
	if err != nil {
		return 0, err
	}
	return count, out.Close()
}
