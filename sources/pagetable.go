package sources

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/robotsieve/robotsieve/internal/buffers"
	"github.com/robotsieve/robotsieve/internal/reservation"
	"github.com/robotsieve/robotsieve/internal/table"
	"github.com/robotsieve/robotsieve/internal/when"
	"github.com/robotsieve/robotsieve/robotsindex"
)

// pageTableColumns are those of the table of pages that an export writes.
var pageTableColumns = []string{"url", "fetched_at", "page_says", "origin_hash", "last_fetched_at"}

const (
	pageURLColumn = iota
	pageTimeColumn
	pageSaysColumn
	visitHashColumn
	visitEndColumn
)

var errNotExported = errors.New("it is not as an export writes it: export the index again")

func isPageTable(reader table.Reader) bool {
	return slices.Contains(reader.Columns(), pageTableColumns[pageSaysColumn])
}

// readPageTable skips no bad row, since the page's origin would then pass for one that says nothing.
func (r *captureReader) readPageTable(ctx context.Context, reader table.Reader, in *robotsindex.Intake) error {
	if !slices.Equal(reader.Columns(), pageTableColumns) {
		return withColumns(errNotExported, reader.Columns())
	}
	if err := reader.Start(table.Plan{Columns: pageTableColumns}); err != nil {
		return err
	}

	chunk := in.NewChunk()
	for {
		batch, err := reader.Next()
		if err == io.EOF {
			return nil
		}
		if err != nil {
			return err
		}
		r.OnRead(batch.Span(), 0)
		if err := addPageBatch(ctx, batch, chunk); err != nil {
			return err
		}
		if err := in.Commit(chunk); err != nil {
			return err
		}
	}
}

func addPageBatch(ctx context.Context, batch table.Batch, chunk *robotsindex.Chunk) error {
	defer batch.Release()
	if err := batch.Load(ctx); err != nil {
		return notAnEnd(err)
	}
	columns := make([]table.Column, len(pageTableColumns))
	rows, err := batch.Decode(columns)
	if err != nil {
		return notAnEnd(err)
	}

	for row := range rows {
		if columns[pageURLColumn].IsNull(row) {
			err = addExportedVisit(columns, row, chunk)
		} else {
			err = addExportedPage(columns, row, batch.Place(row), chunk)
		}
		if err != nil {
			return fmt.Errorf("row %d: %w", batch.Place(row), err)
		}
	}
	return batch.Commit()
}

func addExportedPage(columns []table.Column, row int, place int64, chunk *robotsindex.Chunk) error {
	fetched, ok := exportedTime(&columns[pageTimeColumn], row)
	says := buffers.Bytes(columns[pageSaysColumn].String(row))
	_, rest, err := reservation.Decode(says)
	if !ok || err != nil || len(rest) > 0 {
		return errNotExported
	}
	return chunk.AddPage(&robotsindex.PageRecord{
		URL:   columns[pageURLColumn].String(row),
		Time:  fetched,
		Says:  says,
		Place: place,
	})
}

func addExportedVisit(columns []table.Column, row int, chunk *robotsindex.Chunk) error {
	first, hasFirst := exportedTime(&columns[pageTimeColumn], row)
	last, hasLast := exportedTime(&columns[visitEndColumn], row)
	hashes := &columns[visitHashColumn]
	if !hasFirst || !hasLast || hashes.Type != table.Int64 || hashes.IsNull(row) {
		return errNotExported
	}
	return chunk.AddVisit(robotsindex.Visit{OriginHash: uint64(hashes.Ints[row]), First: first, Last: last})
}

func exportedTime(column *table.Column, row int) (seconds int64, ok bool) {
	if column.Type != table.Timestamp || column.IsNull(row) {
		return 0, false
	}
	return column.Ints[row], when.InRange(column.Ints[row])
}
