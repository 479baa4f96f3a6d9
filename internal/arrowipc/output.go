package arrowipc

import (
	"bufio"
	"errors"
	"io"
	"os"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/ipc"

	"github.com/robotsieve/robotsieve/internal/schemas"
	"github.com/robotsieve/robotsieve/internal/table"
)

type recordWriter interface {
	Write(arrow.Record) error
	Close() error
}

type output struct {
	schema           *arrow.Schema
	sink             sink
	writer           recordWriter
	isFile, selected bool

	// The file form has one dictionary for all batches, written first. So
	// batches wait in a spool until it is known which entries they use.
	usage       usage
	spool       *os.File
	spoolWriter *ipc.Writer
}

// sink tells the file writer its position, which is all that it seeks for.
type sink struct {
	w        *bufio.Writer
	position int64
}

func (s *sink) Write(p []byte) (int, error) {
	s.position += int64(len(p))
	return s.w.Write(p)
}

func (s *sink) Seek(offset int64, whence int) (int64, error) {
	if offset != 0 || whence != io.SeekCurrent {
		return 0, errors.ErrUnsupported
	}
	return s.position, nil
}

func newOutput(planned table.Output, schema *arrow.Schema, isFile bool, options []ipc.Option) (o *output, err error) {
	o = &output{schema: schema, sink: sink{w: bufio.NewWriterSize(planned.W, 64<<10)}, isFile: isFile, selected: planned.Added == nil}
	if !o.selected {
		o.schema = schemas.ExtendArrow(schema, planned.Added)
	} else if err := unfilterable(arrow.StructOf(schema.Fields()...)); err != nil {
		return nil, err
	}
	if options = append(options, ipc.WithSchema(o.schema)); isFile {
		o.writer, err = ipc.NewFileWriter(&o.sink, options...)
	} else {
		o.writer = ipc.NewWriter(&o.sink, options...)
	}
	return o, err
}

func (o *output) write(record arrow.Record) (err error) {
	if !o.selected {
		return o.writer.Write(record)
	}
	if !o.isFile {
		o.usage = nil
	}
	if o.usage.note(record); !o.isFile || len(o.usage) == 0 {
		return o.writer.Write(o.usage.prune(record))
	}
	if o.spool == nil {
		if o.spool, err = os.CreateTemp("", "robotsieve-*.arrow"); err != nil {
			return err
		}
		o.spoolWriter = ipc.NewWriter(o.spool, ipc.WithSchema(o.schema))
	}
	return o.spoolWriter.Write(record)
}

func (o *output) finish() error {
	if o.spool != nil {
		if err := o.unspool(); err != nil {
			return err
		}
	}
	if err := o.writer.Close(); err != nil {
		return err
	}
	return o.sink.w.Flush()
}

func (o *output) unspool() error {
	if err := o.spoolWriter.Close(); err != nil {
		return err
	}
	if _, err := o.spool.Seek(0, io.SeekStart); err != nil {
		return err
	}
	spooled, err := ipc.NewReader(bufio.NewReader(o.spool))
	if err != nil {
		return err
	}
	for spooled.Next() {
		if err := o.writer.Write(o.usage.prune(spooled.Record())); err != nil {
			return err
		}
	}
	return spooled.Err()
}

func (o *output) removeSpool() {
	if o.spool != nil {
		_, _ = o.spool.Close(), os.Remove(o.spool.Name())
	}
}
