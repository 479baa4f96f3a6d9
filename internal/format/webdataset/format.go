// Package webdataset reads a tar file of samples as a table, and writes its members again byte for byte.
// A member's name only groups it and names it in errors: nothing is ever unpacked.
package webdataset

import "github.com/robotsieve/robotsieve/internal/format/table"

// Format is a WebDataset shard.
var Format = &table.Format{
	Name:    "WebDataset",
	Endings: []string{".tar"},
	Packing: table.PackedWhole,
	Place:   "sample",
	Open:    table.Rewritable(newReader),
}

var _ table.Keyed = (*reader)(nil)
