package diff

import (
	"encoding/hex"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/robotsieve/robotsieve/internal/format/table"
)

// Fields are the columns of a file of changed rows.
var Fields = []table.Field{
	{Name: "file", Type: table.Text},
	{Name: "row", Type: table.Int64},
	{Name: "url", Type: table.Text, Nullable: true},
	{Name: "id", Type: table.Text, Nullable: true},
	{Name: "change", Type: table.Text},
	{Name: "before", Type: table.Text},
	{Name: "after", Type: table.Text},
}

// A changedRow is a row of the file that diff writes. Its text is UTF-8, and empty for a null.
type changedRow struct {
	file                           string
	row                            int64
	url, id, change, before, after string
}

// appendCells follows Fields.
func (r *changedRow) appendCells(cells []string) []string {
	return append(cells, r.file, strconv.FormatInt(r.row, 10), r.url, r.id, r.change, r.before, r.after)
}

// weightOf is about how much memory a row takes.
func weightOf(cells []string) (weight int) {
	for _, cell := range cells {
		weight += 16 + len(cell)
	}
	return weight
}

const hexMark = "hex:"

// spellID copies an id as text. Bytes that are not UTF-8 come as hexadecimal after a mark,
// and so does text that starts with that mark, so that no two ids are spelled alike.
func spellID(id string) string {
	if utf8.ValidString(id) && !strings.HasPrefix(id, hexMark) {
		return strings.Clone(id)
	}
	return hexMark + hex.EncodeToString([]byte(id))
}
