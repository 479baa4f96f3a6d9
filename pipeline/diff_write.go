package pipeline

import (
	"encoding/hex"
	"fmt"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/robotsieve/robotsieve/internal/format/table"
)

var changeFields = []table.Field{
	{Name: "file", Type: table.Text},
	{Name: "row", Type: table.Int64},
	{Name: "url", Type: table.Text, Nullable: true},
	{Name: "id", Type: table.Text, Nullable: true},
	{Name: "change", Type: table.Text},
	{Name: "before", Type: table.Text},
	{Name: "after", Type: table.Text},
}

// A changedRow is a row of the file that Diff writes. Its text is UTF-8, and empty for a null.
type changedRow struct {
	file                           string
	row                            int64
	url, id, change, before, after string
}

// cells follows changeFields.
func (r *changedRow) cells() []string {
	return []string{r.file, strconv.FormatInt(r.row, 10), r.url, r.id, r.change, r.before, r.after}
}

// size is about how much memory the row takes.
func (r *changedRow) size() int { return 128 + len(r.url) + len(r.id) + len(r.before) + len(r.after) }

const hexMark = "hex:"

// spellID copies an id as text. Bytes that are not UTF-8 come as hexadecimal after a mark,
// and so does text that starts with that mark, so that no two ids are spelled alike.
func spellID(id string) string {
	if utf8.ValidString(id) && !strings.HasPrefix(id, hexMark) {
		return strings.Clone(id)
	}
	return hexMark + hex.EncodeToString([]byte(id))
}

// spellURL copies a URL, percent-encoding the bytes that are not UTF-8.
func spellURL(url string) string {
	if utf8.ValidString(url) {
		return strings.Clone(url)
	}
	var text []byte
	for url != "" {
		r, size := utf8.DecodeRuneInString(url)
		if r == utf8.RuneError && size == 1 {
			text = fmt.Appendf(text, "%%%02X", url[0])
		} else {
			text = append(text, url[:size]...)
		}
		url = url[size:]
	}
	return string(text)
}
