package arrowipc

import "github.com/robotsieve/robotsieve/internal/format/table"

// Format is Arrow IPC.
var Format = &table.Format{
	Name:    "Arrow",
	Endings: []string{".arrow"},
	Aliases: []string{".arrows", ".feather", ".ipc"},
	Packing: table.NeverPacked,
	Place:   "row",
	Open:    table.OpenerOf(newReader),
}
