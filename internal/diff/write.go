package diff

import (
	"context"
	"encoding/hex"
	"io"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/robotsieve/robotsieve/audit"
	"github.com/robotsieve/robotsieve/internal/errs"
	"github.com/robotsieve/robotsieve/internal/format/table"
	"github.com/robotsieve/robotsieve/internal/rundir"
	"github.com/robotsieve/robotsieve/sources"
	"github.com/robotsieve/robotsieve/storage"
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

// A Side is one run's verdicts on one input.
type Side struct {
	Dir      rundir.Dir
	Settings rundir.Settings
	Input    audit.Input
	// Sums are those of the run's outputs, by path.
	Sums map[string]storage.Sum
}

// WriteChanges writes the rows of one file that two runs decided differently, with the columns of Fields.
func WriteChanges(ctx context.Context, file *sources.File, before, after Side, rows table.Writer) error {
	d := &differ{
		options:   Options{Store: after.Dir.Store, Workers: 1},
		findInput: func(context.Context, *audit.Input) (*sources.File, error) { return file, nil },
		changes:   rows,
		total:     newDifference(),
	}
	for i, side := range []Side{before, after} {
		d.folders[i] = side.Dir
		d.manifests[i] = &rundir.Manifest{Settings: side.Settings, Inputs: []audit.Input{side.Input}}
		d.outputs[i] = side.Sums
	}
	return d.compareAll(ctx)
}

// CopyChanges copies the rows of a file that WriteChanges filled, and adds them to total.
func CopyChanges(ctx context.Context, dir rundir.Dir, part string, to table.Writer, total *Change) error {
	from, err := dir.ReadTable(ctx, part, "", "file", "row", "url", "id", "change", "before", "after")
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
			return errs.InFile(dir.Join(part), err)
		}

		row := changedRow{file: text(0), url: text(2), id: text(3), change: text(4), before: text(5), after: text(6)}
		row.row, err = strconv.ParseInt(from.Text(1), 10, 64)
		if err != nil {
			return errs.InFile(dir.Join(part), err)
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
