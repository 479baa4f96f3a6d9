package pq

import (
	"io"
	"strconv"

	"github.com/robotsieve/robotsieve/internal/compress"
	"github.com/robotsieve/robotsieve/internal/format/table"
	"github.com/robotsieve/robotsieve/internal/timeparse"
)

// Format is Parquet.
var Format = &table.Format{
	Name:    "Parquet",
	Endings: []string{".parquet"},
	Aliases: []string{".parq", ".pq"},
	Packing: table.PackedInside, // pandas users name a file with gzipped pages x.parquet.gzip
	Place:   "row",
	Open:    table.OpenerOf(Open),
	Footer:  readFooterBytes,
	Writers: map[string]table.NewWriter{".parquet": newCellWriter},
}

// cellWriter implements table.Writer.
type cellWriter struct {
	writer  *Writer
	fields  []table.Field
	columns []table.Column
	weight  int // of the rows in columns
}

func newCellWriter(w io.Writer, fields []table.Field, _ compress.Codec) table.Writer {
	return &cellWriter{
		writer:  NewWriter(w, fields, WriterOptions{}),
		fields:  fields,
		columns: table.NewColumns(fields),
	}
}

func (c *cellWriter) Write(cells []string, weight int) error {
	for i, cell := range cells {
		if err := addCell(&c.columns[i], c.fields[i].Nullable, cell); err != nil {
			return err
		}
	}

	c.weight += weight
	if c.weight < table.BlockBytes {
		return nil
	}
	c.weight = 0
	return c.writer.Flush(c.columns)
}

func addCell(column *table.Column, nullable bool, cell string) error {
	switch {
	case cell == "" && nullable:
		column.AddNull()
	case column.IsText():
		column.Text = append(column.Text, cell)
	case column.Type == table.Bool:
		column.AddBool(cell == "true")
	case column.Type == table.Timestamp:
		seconds, err := timeparse.Parser{}.Parse(cell)
		column.AddInt(seconds, true)
		return err
	default:
		number, err := strconv.ParseInt(cell, 10, 64)
		column.AddInt(number, true)
		return err
	}
	return nil
}

func (c *cellWriter) Close() error {
	if err := c.writer.Flush(c.columns); err != nil {
		return err
	}
	return c.writer.Close()
}
