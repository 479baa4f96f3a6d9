package webdataset

import "github.com/robotsieve/robotsieve/internal/format/table"

// Format is a WebDataset shard.
var Format = &table.Format{
	Name:    "WebDataset",
	Endings: []string{".tar"},
	Packing: table.PackedWhole,
	Place:   "sample",
	Open:    table.OpenerOf(newReader),
}

var _ table.Keyed = (*reader)(nil)
