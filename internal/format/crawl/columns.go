package crawl

import (
	"slices"

	"github.com/robotsieve/robotsieve/internal/buffers"
	"github.com/robotsieve/robotsieve/internal/format/table"
	"github.com/robotsieve/robotsieve/internal/format/warc"
)

// blockColumn is a record's content as it is stored. That of a response is its HTTP header and body, and
// decoding it copies nothing.
const blockColumn = "block"

const (
	urlColumn  = "url"
	dateColumn = "date"
)

// A column shows one field of the WARC header.
type column struct{ name, field string }

// usualColumns are those that every file has.
var usualColumns = []column{
	{urlColumn, "WARC-Target-URI"},
	{dateColumn, "WARC-Date"},
	{"record_id", "WARC-Record-ID"},
	{"record_type", "WARC-Type"},
	{"refers_to", "WARC-Refers-To"},
	{"content_type", "Content-Type"},
	{"content_length", "Content-Length"},
	{"payload_type", "WARC-Identified-Payload-Type"},
	{"payload_digest", "WARC-Payload-Digest"},
	{"language", "WARC-Identified-Content-Language"},
	{"ip_address", "WARC-IP-Address"},
	{"truncated", "WARC-Truncated"},
	{name: blockColumn},
}

// maxColumns bounds the work on a header with very many fields.
const maxColumns = 256

// columnsOf returns the usual columns, and one for each other field of a header.
func columnsOf(header []byte) []column {
	columns := slices.Clone(usualColumns)
	for name := range warc.HeaderFields(header) {
		known := slices.ContainsFunc(columns, func(c column) bool {
			return warc.Is(name, c.field) || warc.Is(name, c.name)
		})
		if !known && len(columns) < maxColumns {
			columns = append(columns, column{name: string(name), field: string(name)})
		}
	}
	return columns
}

func fieldOf(header []byte, wanted string) string {
	for name, value := range warc.HeaderFields(header) {
		if warc.Is(name, wanted) && len(value) > 0 {
			return buffers.String(value)
		}
	}
	return ""
}

// Field implements table.Typed.
func (r *reader) Field(name string) (table.Field, error) {
	switch name {
	case dateColumn:
		return table.Field{Type: table.Timestamp}, nil
	case blockColumn:
		return table.Field{Type: table.Binary}, nil
	}
	return table.Field{Type: table.Text}, nil
}

// Decode implements table.Batch.
func (b *batch) Decode(columns []table.Column) (int, error) {
	for i, c := range b.reader.planned {
		columns[i].Reset(table.Text)
		if c.name == dateColumn {
			columns[i].Reset(table.Timestamp)
		}
	}
	for _, at := range b.rows {
		r := &b.records[at]
		header := r.header(b.text)
		for i, c := range b.reader.planned {
			if c.name == urlColumn {
				addURLs(&columns[i], urlsOf(r, header), slices.Contains(b.reader.lists, i))
			} else {
				b.addValue(&columns[i], c, r, header)
			}
		}
	}
	return len(b.rows), nil
}

func (b *batch) addValue(values *table.Column, c column, r *record, header []byte) {
	switch c.name {
	case blockColumn:
		values.AddText(buffers.String(b.text[r.blockStart:r.blockEnd]))
	case dateColumn:
		values.AddInt(timeOf(r, header, b.reader.quirks))
	default:
		values.AddText(fieldOf(header, c.field))
	}
}

// addURLs gives a column that is no list only the first.
func addURLs(values *table.Column, urls []string, isList bool) {
	values.AddText(urls[0])
	if isList {
		values.Text = append(values.Text, urls[1:]...)
		values.EndList()
	}
}

// appendField keeps a value from starting a line of its own.
func appendField(header []byte, name, value string) []byte {
	header = append(header, name...)
	header = append(header, ": "...)
	for _, c := range []byte(value) {
		if c == '\r' || c == '\n' {
			c = ' '
		}
		header = append(header, c)
	}
	return append(header, "\r\n"...)
}
