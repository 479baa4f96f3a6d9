package sources

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/robotsieve/robotsieve/internal/buffers"
	"github.com/robotsieve/robotsieve/internal/format/table"
	"github.com/robotsieve/robotsieve/internal/pagemeta"
	"github.com/robotsieve/robotsieve/internal/timeparse"
	"github.com/robotsieve/robotsieve/robotsindex"
)

var (
	// pageTableColumns are those of the table of pages that an export writes.
	pageTableColumns = []string{"url", "fetched_at", "page_says", "url_hash", "url_check"}
	// In the export of format 2, a row without a url is a visit to an origin, which checks no page.
	visitTableColumns = []string{"url", "fetched_at", "page_says", "origin_hash", "last_fetched_at"}
)

const (
	pageURLColumn = iota
	pageTimeColumn
	pageSaysColumn
	pageHashColumn
	pageCheckColumn
)

var errNotExported = errors.New("it is not as an export writes it: export the index again")

func isPageTable(reader table.Reader) bool {
	return slices.Contains(reader.Columns(), pageTableColumns[pageSaysColumn])
}

// readPageTable skips no bad row, since a silent fetch of the page could then stand in for one that refuses.
func (r *captureReader) readPageTable(ctx context.Context, reader table.Reader, in *robotsindex.Writer) error {
	hasVisits := slices.Equal(reader.Columns(), visitTableColumns)
	if !hasVisits && !slices.Equal(reader.Columns(), pageTableColumns) {
		return withColumns(errNotExported, reader.Columns())
	}
	if err := reader.Start(table.Plan{Columns: reader.Columns()}); err != nil {
		return err
	}

	chunk := in.NewChunk()
	_, err := EachBatch(ctx, reader, nil, func(batch table.Batch) BatchTask {
		r.OnRead(batch.Span(), 0)
		return BatchTask{
			Work:   func(context.Context) (int, error) { return r.addPageBatch(batch, hasVisits, chunk) },
			Commit: func() error { return in.Commit(chunk) },
		}
	})
	return notTheEnd(err)
}

func (r *captureReader) addPageBatch(batch table.Batch, hasVisits bool, chunk *robotsindex.Chunk) (int, error) {
	columns := make([]table.Column, len(pageTableColumns))
	rows, err := batch.Decode(columns)
	if err != nil {
		return 0, err
	}

	for row := range rows {
		if hasVisits && columns[pageURLColumn].IsNull(row) {
			continue
		}
		err := addExportedRow(columns, row, batch.Place(row), chunk)
		if errors.Is(err, timeparse.ErrFuture) && r.SkipBad {
			chunk.Skip()
		} else if err != nil {
			return 0, fmt.Errorf("row %d: %w", batch.Place(row), err)
		}
	}
	return rows, batch.Commit()
}

func addExportedRow(columns []table.Column, row int, place int64, chunk *robotsindex.Chunk) error {
	fetched, ok := exportedNumber(&columns[pageTimeColumn], table.Timestamp, row)
	if !ok || !timeparse.InRange(fetched) {
		return errNotExported
	}
	if timeparse.IsFuture(fetched) {
		return fmt.Errorf("fetched_at is %s: %w", timeparse.Format(fetched), timeparse.ErrFuture)
	}
	if columns[pageURLColumn].IsNull(row) {
		return addSilentRow(columns, row, fetched, chunk)
	}

	says := buffers.Bytes(columns[pageSaysColumn].String(row))
	_, rest, err := pagemeta.Decode(says)
	if err != nil || len(rest) > 0 {
		return errNotExported
	}
	return chunk.AddPage(&robotsindex.PageRecord{
		URL:   columns[pageURLColumn].String(row),
		Time:  fetched,
		Says:  says,
		Place: place,
	})
}

func addSilentRow(columns []table.Column, row int, fetched int64, chunk *robotsindex.Chunk) error {
	hash, hasHash := exportedNumber(&columns[pageHashColumn], table.Int64, row)
	check, hasCheck := exportedNumber(&columns[pageCheckColumn], table.Int64, row)
	if !hasHash || !hasCheck || check != int64(uint32(check)) {
		return errNotExported
	}
	return chunk.AddSilentPage(robotsindex.SilentPage{URLHash: uint64(hash), URLCheck: uint32(check), Time: fetched})
}

func exportedNumber(column *table.Column, want table.Type, row int) (number int64, ok bool) {
	if column.Type != want || column.IsNull(row) {
		return 0, false
	}
	return column.Ints[row], true
}
