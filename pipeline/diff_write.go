package pipeline

import (
	"context"
	"encoding/hex"
	"fmt"
	"io"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/robotsieve/robotsieve/audit"
	"github.com/robotsieve/robotsieve/internal/format/table"
	"github.com/robotsieve/robotsieve/sources"
	"github.com/robotsieve/robotsieve/storage"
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

// A diffSide is one run's verdicts on one input.
type diffSide struct {
	Dir      folder
	Settings Settings
	Input    audit.Input
	// Sums are those of the run's outputs, by path.
	Sums map[string]storage.Sum
}

// writeChanges writes the rows of one file that two runs decided differently, with the columns of changeFields.
func writeChanges(ctx context.Context, file *sources.File, before, after diffSide, rows table.Writer) error {
	d := &differ{
		options:   DiffOptions{Store: after.Dir.store, Workers: 1},
		findInput: func(context.Context, *audit.Input) (*sources.File, error) { return file, nil },
		changes:   rows,
		total:     newDifference(),
	}
	for i, side := range []diffSide{before, after} {
		d.folders[i] = side.Dir
		d.manifests[i] = &Manifest{Settings: side.Settings, Inputs: []audit.Input{side.Input}}
		d.outputs[i] = side.Sums
	}
	return d.compareAll(ctx)
}

// copyChanges copies the rows of a file that writeChanges filled, and adds them to total.
func copyChanges(ctx context.Context, dir folder, part string, to table.Writer, total *Change) error {
	from, err := dir.readTable(ctx, part, "", "file", "row", "url", "id", "change", "before", "after")
	if err != nil {
		return err
	}
	defer from.Close()

	text := func(column int) string { return strings.Clone(from.Text(column)) }
	for {
		err := from.Next()
		if err == io.EOF {
			return nil
		}
		if err != nil {
			return inFile(dir.at(part), err)
		}

		row := changedRow{file: text(0), url: text(2), id: text(3), change: text(4), before: text(5), after: text(6)}
		row.row, err = strconv.ParseInt(from.Text(1), 10, 64)
		if err != nil {
			return inFile(dir.at(part), err)
		}
		if row.change == "now_kept" {
			total.NowKept++
		} else {
			total.NowDropped++
		}
		if err := to.Write(row.cells(), row.size()); err != nil {
			return err
		}
	}
}
