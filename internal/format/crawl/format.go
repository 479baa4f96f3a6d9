package crawl

import "github.com/robotsieve/robotsieve/internal/format/table"

var (
	// WARC is what a crawler writes. Package warc reads the same files as captures.
	WARC = format("WARC", ".warc", table.OpenerOf(newReader))
	// WET is the text that was taken from a WARC file. It is a format apart because it holds no captures.
	WET = format("WET", ".wet", table.OpenerOf(newWETReader))
)

func format(name, ending string, open table.Opener) *table.Format {
	return &table.Format{
		Name:    name,
		Endings: []string{ending},
		Packing: table.PackedWhole,
		Place:   "offset",
		Open:    open,
	}
}
