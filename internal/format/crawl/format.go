// Package crawl reads WARC and WET files as a table of pages, and writes their records again as they were stored.
//
// A scanner cuts the input into batches of whole records. Those that hold a page are the rows. The others, such as
// requests, are companions: they wait in a queue until the rows around them are decided, and then follow their page.
// A companion without a page near it is a row too. A row that was made from a page, such as its text or a screenshot,
// takes that page's address, time and signals from an index of the file, and so gets the same verdict.
package crawl

import "github.com/robotsieve/robotsieve/internal/format/table"

var (
	// WARC is what a crawler writes. Package warc reads the same files as captures.
	WARC = format("WARC", ".warc", table.Rewritable(newReader))
	// WET is the text that was taken from a WARC file. It is a format apart because it holds no captures.
	WET = format("WET", ".wet", table.Rewritable(newWETReader))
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
