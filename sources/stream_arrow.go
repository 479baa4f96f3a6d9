package sources

import (
	"errors"
	"io"
	"slices"

	"github.com/robotsieve/robotsieve/internal/format/arrowipc"
	"github.com/robotsieve/robotsieve/internal/format/table"
)

// objectsColumn holds a JSON object for each row, which gives the URL or the time if that has no column.
const objectsColumn = "json"

// An arrowDecoder reads an Arrow IPC stream, whose columns may have any of the names that a run looks for.
type arrowDecoder struct {
	in     io.Reader
	reader *arrowipc.Reader // nil until the schema has come

	// These are places among decoded, or absent.
	url, time, objects int
	decoded            []table.Column

	finder *pageFinder
	found  [streamColumns]table.Column
	sawURL bool
}

func (f *arrowDecoder) open() (err error) {
	f.reader, err = arrowipc.NewPipeReader(f.in)
	if err != nil {
		return err
	}

	var plan table.Plan
	add := func(names ...string) int {
		column := findColumn(f.reader.Columns(), names...)
		if column == "" {
			return absent
		}
		plan.Columns = append(plan.Columns, column)
		return len(plan.Columns) - 1
	}
	urls, times := usualNames(f.reader.Columns())
	f.url = add(urls...)
	f.time = add(times...)
	f.objects = absent
	if f.url == absent || f.time == absent {
		f.objects = add(objectsColumn)
	}
	if f.url == absent && f.objects == absent {
		return withColumns(errors.New("there is no column url"), f.reader.Columns())
	}

	f.decoded = make([]table.Column, len(plan.Columns))
	f.finder = newPageFinder()
	return f.reader.Start(plan)
}

func (f *arrowDecoder) next(columns []table.Column) error {
	if f.reader == nil {
		if err := f.open(); err != nil {
			return err
		}
	}

	batch, err := f.reader.Next()
	if err != nil {
		return err
	}
	rows, err := batch.Decode(f.decoded)
	if err != nil {
		return err
	}
	if err := f.readObjects(rows); err != nil {
		return err
	}

	copy(columns, f.found[:])
	if f.time != absent {
		columns[streamTime] = f.decoded[f.time]
	}
	if f.url == absent {
		return f.checkURLKey()
	}
	columns[streamURL] = f.decoded[f.url]
	if !columns[streamURL].IsText() {
		return errors.New("the column url holds numbers or times: send the URLs as strings")
	}
	return nil
}

// readObjects sets found to the URL and time in each row's object. Without objects, the rows have neither.
func (f *arrowDecoder) readObjects(rows int) error {
	if f.url != absent && f.time != absent {
		return nil
	}
	if f.objects != absent && !f.decoded[f.objects].IsText() {
		return errors.New("the column json holds numbers or times: send a JSON object for each row, as a string")
	}

	f.finder.startBatch()
	f.found[streamURL].Reset(table.Text)
	f.found[streamTime].Reset(table.Text)
	for row := range rows {
		var url, time string
		if f.objects != absent {
			url, time = f.finder.find(f.decoded[f.objects].Text[row])
		}
		f.found[streamURL].AddText(url)
		f.found[streamTime].AddText(time)
	}
	return nil
}

// checkURLKey fails while no object has had a URL. Its key may have an unusual name, and every row would be kept.
func (f *arrowDecoder) checkURLKey() error {
	urls := f.found[streamURL].Text
	f.sawURL = f.sawURL || slices.ContainsFunc(urls, isValidURL)
	if f.sawURL || len(urls) == 0 {
		return nil
	}

	return withColumns(errNoURLKey, objectKeys(f.decoded[f.objects].Text[0]))
}

var errNoURLKey = errors.New("no row has an http or https URL under the key url, or another of the usual names: " +
	"send the URLs as a column url, or give url_key to RobotsFilter")
