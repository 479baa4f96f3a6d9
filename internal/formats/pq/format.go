package pq

import (
	"io"
	"strconv"

	"github.com/robotsieve/robotsieve/internal/squeeze"
	"github.com/robotsieve/robotsieve/internal/table"
)

// Format is Parquet.
var Format = &table.Format{
	Name:    "Parquet",
	Endings: []string{".parquet"},
	Aliases: []string{".parq", ".pq"},
	Packing: table.PackedInside, // pandas users name a file with gzipped pages x.parquet.gzip
	Place:   "row",
	Open:    table.Rewritable(Open),
	Footer:  ReadFooter,
	Writers: map[string]table.NewWriter{".parquet": newCellWriter},
}

// cellWriter implements table.Writer.
type cellWriter struct {
	writer  *Writer
	columns []table.Column
	weight  int // of the rows in columns
}

func newCellWriter(w io.Writer, fields []table.Field, _ squeeze.Codec) table.Writer {
	return &cellWriter{
		writer:  NewWriter(w, fields, WriterOptions{}),
		columns: table.NewColumns(fields),
	}
}

func (c *cellWriter) Write(cells []string, weight int) error {
	for i, cell := range cells {
		if c.columns[i].IsText() || cell == "" {
			c.columns[i].AddText(cell)
			continue
		}
		number, err := strconv.ParseInt(cell, 10, 64)
		if err != nil {
			return err
		}
		c.columns[i].AddInt(number, true)
	}

	c.weight += weight
	if c.weight < table.BlockBytes {
		return nil
	}
	c.weight = 0
	return c.writer.Flush(c.columns)
}

func (c *cellWriter) Close() error {
	if err := c.writer.Flush(c.columns); err != nil {
		return err
	}
	return c.writer.Close()
}
