// Package urllist reads a text with one URL on each line as a table, and writes its lines again as they were.
package urllist

import "github.com/robotsieve/robotsieve/internal/format/table"

// Format is a list of URLs.
var Format = &table.Format{
	Name:    "URL list",
	Endings: []string{".txt"},
	Packing: table.PackedWhole,
	Place:   "line",
	Open:    table.Rewritable(newReader),
}
