package jsonl

import (
	"fmt"
	"io"

	"github.com/robotsieve/robotsieve/internal/compress"
	"github.com/robotsieve/robotsieve/internal/format/table"
	"github.com/robotsieve/robotsieve/internal/format/textfile"
)

// Format is JSON Lines. A file of these endings may also be one JSON array.
var Format = &table.Format{
	Name:    "JSON Lines",
	Endings: []string{".jsonl", ".json"},
	Aliases: []string{".ndjson"},
	Packing: table.PackedWhole,
	Place:   "line",
	Open:    table.OpenerOf(newReader),
	Writers: map[string]table.NewWriter{".jsonl": newWriter},
}

var _ table.Keyed = (*Reader)(nil)

func newWriter(w io.Writer, fields []table.Field, codec compress.Codec) table.Writer {
	return &textfile.Writer{
		W:          w,
		Codec:      codec,
		AppendLine: func(text []byte, cells []string) []byte { return appendLine(text, fields, cells) },
	}
}

func appendLine(text []byte, fields []table.Field, cells []string) []byte {
	lead := "{"
	for i, field := range fields {
		value := cells[i]
		if value == "" && field.Nullable {
			value = "null"
		} else if field.Type == table.Text || field.Type == table.Timestamp {
			value = Quote(value)
		}
		text = fmt.Appendf(text, "%s%q:%s", lead, field.Name, value)
		lead = ","
	}
	return append(text, "}\n"...)
}
