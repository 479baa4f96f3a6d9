package arrowipc

import (
	"bufio"
	"fmt"
	"io"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/ipc"

	"github.com/robotsieve/robotsieve/internal/format/schemas"
	"github.com/robotsieve/robotsieve/internal/format/table"
	"github.com/robotsieve/robotsieve/internal/tempfile"
)

type output struct {
	schema   *arrow.Schema
	writer   *writer
	selected bool

	// Batches share their dictionaries, which are written first. So batches
	// wait in a spill file until it is known which entries they use.
	usage       usage
	spill       *tempfile.File
	spillWriter *writer
	codecs      []codec // of each batch in the spill file
}

func newOutput(planned table.Output, schema *arrow.Schema, subset *schemas.Subset, isFile bool) (*output, error) {
	selected := planned.Added == nil
	if selected {
		if err := unfilterable(arrow.StructOf(schema.Fields()...), false); err != nil {
			return nil, err
		}
		schema = schemas.EditArrow(schema, subset.Added(), subset.Edit)
	} else {
		schema = schemas.ExtendArrow(schema, planned.Added)
	}

	w, err := newWriter(planned.W, schema, isFile)
	if err != nil {
		return nil, err
	}
	return &output{schema: schema, writer: w, selected: selected}, nil
}

func (o *output) write(rows contents) error {
	if o.selected {
		o.usage.note(len(o.codecs), rows.columns)
	}
	if len(o.usage) == 0 {
		return o.writer.write(rows)
	}

	if err := o.openSpill(); err != nil {
		return err
	}
	o.codecs = append(o.codecs, rows.codec)
	rows.codec = uncompressed
	return o.spillWriter.write(rows)
}

func (o *output) openSpill() (err error) {
	if o.spill != nil {
		return nil
	}
	o.spill, err = tempfile.New("robotsieve-*.arrow")
	if err != nil {
		return err
	}
	o.spillWriter, err = newWriter(o.spill, o.schema, false)
	return err
}

func (o *output) finish() error {
	if o.spill != nil {
		if err := o.copySpill(); err != nil {
			return err
		}
	}
	return o.writer.finish()
}

func (o *output) copySpill() error {
	if err := o.spillWriter.finish(); err != nil {
		return err
	}
	if _, err := o.spill.Seek(0, io.SeekStart); err != nil {
		return err
	}
	spilled, err := ipc.NewReader(bufio.NewReader(o.spill))
	if err != nil {
		return err
	}

	for batch, codec := range o.codecs {
		record, err := spilled.Read()
		if record == nil {
			return fmt.Errorf("reading batch %d back from %s: %s", batch+1, o.spill.Name(), fmt.Sprint(err))
		}
		columns := o.usage.prune(batch, columnsOf(record))
		if err := o.writer.write(contents{int(record.NumRows()), columns, codec}); err != nil {
			return err
		}
	}
	return nil
}

func (o *output) removeSpill() {
	if o.spill != nil {
		o.spill.Discard()
	}
}
