package crawl

import (
	"context"
	"fmt"
	"io"
	"slices"
	"sync"

	"golang.org/x/net/http/httpguts"

	"github.com/robotsieve/robotsieve/internal/compress"
	"github.com/robotsieve/robotsieve/internal/format/table"
	"github.com/robotsieve/robotsieve/internal/format/warc"
	"github.com/robotsieve/robotsieve/storage"
)

const (
	// A batch ends with the record that takes it past batchSize, or after batchRecords.
	batchSize    = 1 << 20
	batchRecords = 4096
	// maxAhead is how many batches are searched for the first page.
	maxAhead = 16
)

// reader implements table.Reader. A field that a record lacks, or leaves empty, is a null.
type reader struct {
	stream      io.Closer
	scanner     scanner
	compression compression
	quirks      warc.Quirks
	reported    int64
	ahead       []*batch // read, and not yet handed out

	recent recentPages
	// pageIndex reads the file a second time, when it is first called. It is nil if no row can have a source.
	pageIndex func() (pageIndex, error)

	columns []column
	planned []column
	lists   []int // the planned columns that may have several values in a row
	outputs []*output
	queue   queue
}

// newReader reads up to the first page, whose header gives the columns.
func newReader(ctx context.Context, source table.Source) (*reader, error) {
	stream := source.Store.Open(ctx, source.File)
	r := &reader{
		stream:      stream,
		scanner:     scanner{in: newInput(stream, source.Codec)},
		compression: compressionOf(source.Codec),
		quirks:      warc.QuirksOf(source.File.Name, storage.Public(source.File.Name)),
	}
	r.pageIndex = sync.OnceValues(func() (pageIndex, error) { return readPageIndex(ctx, source, r.quirks) })
	header, err := r.firstHeader()
	if err != nil {
		r.Close()
		return nil, err
	}
	r.columns = columnsOf(header)
	return r, nil
}

// newWETReader spares the search for the pages that the texts were taken from, which are in another file.
func newWETReader(ctx context.Context, source table.Source) (*reader, error) {
	r, err := newReader(ctx, source)
	if err != nil {
		return nil, err
	}
	r.pageIndex = nil
	return r, nil
}

func (r *reader) firstHeader() ([]byte, error) {
	for range maxAhead {
		b, err := r.readAhead()
		if err == io.EOF {
			break
		}
		if err != nil {
			return nil, err
		}
		first := slices.IndexFunc(b.records, func(r record) bool { return r.isRow })
		if first >= 0 {
			return b.records[first].header(b.text), nil
		}
	}
	return nil, nil
}

// Columns implements table.Reader.
func (r *reader) Columns() []string {
	var names []string
	for _, c := range r.columns {
		names = append(names, c.name)
	}
	return names
}

// Rows is not known.
func (r *reader) Rows() int64 { return -1 }

// Start has no use for the plan's Reject: past a corrupt record, nothing says whose bytes are whose.
func (r *reader) Start(plan table.Plan) error {
	r.lists = plan.Lists
	for _, name := range plan.Columns {
		i := slices.Index(r.Columns(), name)
		if i < 0 {
			return table.NoColumn(name)
		}
		r.planned = append(r.planned, r.columns[i])
	}

	for _, out := range plan.Outputs {
		for _, field := range out.Added {
			if !httpguts.ValidHeaderFieldName(field.Name) {
				return fmt.Errorf("%q cannot name a field of a WARC header: give another --column-prefix",
					field.Name)
			}
		}
		r.outputs = append(r.outputs, newOutput(out, r.compression))
	}
	r.queue.outputs = r.outputs
	return nil
}

// Next does the decompressing, since only that finds where a record ends.
func (r *reader) Next() (table.Batch, error) {
	if len(r.ahead) == 0 {
		if _, err := r.readAhead(); err != nil {
			return nil, err
		}
	}
	b := r.ahead[0]
	r.ahead = slices.Delete(r.ahead, 0, 1)
	if err := r.findRows(b); err != nil {
		return nil, err
	}
	return b, nil
}

// findRows lists the rows of a batch, and gives each its sources.
func (r *reader) findRows(b *batch) error {
	for i := range b.records {
		record := &b.records[i]
		if record.recordType == companion {
			near, err := r.hasPageNearby(record)
			if err != nil {
				return err
			}
			record.isRow = !near && record.refs.target.onWeb
		}
		if !record.isRow {
			continue
		}

		b.rows = append(b.rows, i)
		if err := r.findSources(b, record); err != nil {
			return err
		}
	}
	return nil
}

// hasPageNearby reads ahead for a companion's page, as far as the queue would wait for it.
func (r *reader) hasPageNearby(companion *record) (bool, error) {
	for !r.recent.hasPageOf(&companion.refs) {
		weight := 0
		for _, b := range r.ahead {
			weight += b.weight
		}
		if weight >= maxLookahead {
			return false, nil
		}

		_, err := r.readAhead()
		if err == io.EOF {
			return false, nil
		}
		if err != nil {
			return false, err
		}
	}
	r.recent.add(companion.refs.id)
	return true, nil
}

func (r *reader) findSources(b *batch, row *record) error {
	if r.pageIndex == nil || row.recordType == response || len(r.planned) == 0 {
		return nil
	}
	pages, err := r.pageIndex()
	if err != nil {
		return err
	}
	row.sources = pages.sourcesOf(newFetch(row, b.text, b.base, r.quirks))
	return nil
}

// readAhead adds a batch to r.ahead.
func (r *reader) readAhead() (*batch, error) {
	s := &r.scanner
	b := &batch{
		reader:   r,
		base:     s.base,
		extended: map[int][]byte{},
	}
	for s.next < batchSize && len(b.records) < batchRecords {
		record, err := s.scan()
		if err == io.EOF && len(b.records) > 0 {
			break
		}
		if err != nil {
			return nil, err
		}

		member := s.member(&record)
		if member != nil && r.compression.records == compress.Gzip {
			record.packed = b.arena.Keep(member)
		}
		if record.isRow {
			r.recent.addPage(&record.refs)
		}
		b.weight += record.weight()
		b.records = append(b.records, record)
	}

	b.text = s.cut()
	b.storedBytes = s.in.raw.read.Load() - r.reported
	r.reported += b.storedBytes
	r.ahead = append(r.ahead, b)
	return b, nil
}

// Finish writes the records that still wait.
func (r *reader) Finish() error {
	if err := r.queue.drain(0); err != nil {
		return err
	}
	for _, out := range r.outputs {
		if err := out.finish(); err != nil {
			return err
		}
	}
	return nil
}

// Close releases the input.
func (r *reader) Close() {
	r.scanner.in.close()
	_ = r.stream.Close() // it was only read
}
