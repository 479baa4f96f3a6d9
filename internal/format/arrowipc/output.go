package arrowipc

import (
	"bufio"
	"fmt"
	"io"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/ipc"

	"github.com/robotsieve/robotsieve/internal/format/schemas"
	"github.com/robotsieve/robotsieve/internal/format/table"
	"github.com/robotsieve/robotsieve/internal/format/tempfile"
)

type output struct {
	schema   *arrow.Schema
	writer   *writer
	selected bool

	// Batches share their dictionaries, which are written first. So batches
	// wait in a spool until it is known which entries they use.
	usage       usage
	spool       *tempfile.File
	spoolWriter *writer
	codecs      []codec // of each batch in the spool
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

	if err := o.openSpool(); err != nil {
		return err
	}
	o.codecs = append(o.codecs, rows.codec)
	rows.codec = uncompressed
	return o.spoolWriter.write(rows)
}

func (o *output) openSpool() (err error) {
	if o.spool != nil {
		return nil
	}
	o.spool, err = tempfile.New("robotsieve-*.arrow")
	if err != nil {
		return err
	}
	o.spoolWriter, err = newWriter(o.spool, o.schema, false)
	return err
}

func (o *output) finish() error {
	if o.spool != nil {
		if err := o.unspool(); err != nil {
			return err
		}
	}
	return o.writer.finish()
}

func (o *output) unspool() error {
	if err := o.spoolWriter.finish(); err != nil {
		return err
	}
	if _, err := o.spool.Seek(0, io.SeekStart); err != nil {
		return err
	}
	spooled, err := ipc.NewReader(bufio.NewReader(o.spool))
	if err != nil {
		return err
	}

	for batch, codec := range o.codecs {
		record, err := spooled.Read()
		if record == nil {
			return fmt.Errorf("reading batch %d back from %s: %s", batch+1, o.spool.Name(), fmt.Sprint(err))
		}
		columns := o.usage.prune(batch, columnsOf(record))
		if err := o.writer.write(contents{int(record.NumRows()), columns, codec}); err != nil {
			return err
		}
	}
	return nil
}

func (o *output) removeSpool() {
	if o.spool != nil {
		o.spool.Discard()
	}
}
