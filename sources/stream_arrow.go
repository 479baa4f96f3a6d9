package sources

import (
	"errors"
	"io"

	"github.com/robotsieve/robotsieve/internal/formats/arrowipc"
	"github.com/robotsieve/robotsieve/internal/table"
)

// An arrowFeed reads an Arrow IPC stream, whose columns may have any of the names that a run looks for.
type arrowFeed struct {
	in      io.Reader
	reader  *arrowipc.Reader // nil until the schema has come
	hasTime bool
}

func (f *arrowFeed) open() (err error) {
	f.reader, err = arrowipc.NewPipeReader(f.in)
	if err != nil {
		return err
	}

	url := findColumn(f.reader.Columns(), urlNames...)
	if url == "" {
		return withColumns(errors.New("there is no column url"), f.reader.Columns())
	}
	plan := table.Plan{Columns: []string{url}}
	if time := findColumn(f.reader.Columns(), timeNames...); time != "" {
		plan.Columns = append(plan.Columns, time)
		f.hasTime = true
	}
	return f.reader.Start(plan)
}

func (f *arrowFeed) next(columns []table.Column) error {
	if f.reader == nil {
		if err := f.open(); err != nil {
			return err
		}
	}

	batch, err := f.reader.Next()
	if err != nil {
		return err
	}
	rows, err := batch.Decode(columns)
	if err != nil {
		return err
	}
	if !columns[streamURL].IsText() {
		return errors.New("the column url holds numbers or times: send the URLs as strings")
	}

	if !f.hasTime {
		columns[streamTime].Reset(table.Text)
		for range rows {
			columns[streamTime].AddNull()
		}
	}
	return nil
}
