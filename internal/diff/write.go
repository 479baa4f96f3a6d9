package diff

import (
	"context"
	"encoding/hex"
	"io"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/robotsieve/robotsieve/internal/errs"
	"github.com/robotsieve/robotsieve/internal/format/table"
	"github.com/robotsieve/robotsieve/internal/rundir"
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

// cells follows Fields.
func (r *changedRow) cells() []string {
	return []string{r.file, strconv.FormatInt(r.row, 10), r.url, r.id, r.change, r.before, r.after}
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

// CopyChanges copies the rows of a file that a Tracker filled.
func CopyChanges(ctx context.Context, dir rundir.Dir, part string, to table.Writer) error {
	var columns []string
	for _, field := range Fields {
		columns = append(columns, field.Name)
	}
	from, err := dir.ReadTable(ctx, part, "", columns...)
	if err != nil {
		return err
	}
	defer from.Close()

	cells := make([]string, len(columns))
	for {
		err := from.Next()
		if err == io.EOF {
			return nil
		}
		if err != nil {
			return errs.InFile(dir.Join(part), err)
		}

		for i := range cells {
			if text := from.Text(i); text != cells[i] {
				cells[i] = strings.Clone(text)
			}
		}
		if err := to.Write(cells, weightOf(cells)); err != nil {
			return err
		}
	}
}
