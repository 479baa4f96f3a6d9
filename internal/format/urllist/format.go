// Package urllist reads a text with one URL on each line as a table, and writes its lines again as they were.
//
// Blank lines and lines that start with # are no rows, and are left out. A first line url or urls is a header. A line
// has at most 1 MiB, and is bad if it does not start with http:// or https://, or has a tab or a second URL after white
// space. A file whose first 64 KiB have more bad lines than URLs is refused, so a requirements.txt is never data.
package urllist

import "github.com/robotsieve/robotsieve/internal/format/table"

// Format is a list of URLs.
var Format = &table.Format{
	Name:    "URL list",
	Endings: []string{".txt"},
	Packing: table.PackedWhole,
	Place:   "line",
	Open:    table.OpenerOf(newReader),
}
