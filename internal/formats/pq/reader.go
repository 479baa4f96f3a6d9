package pq

import (
	"cmp"
	"context"
	"io"
	"slices"

	"github.com/robotsieve/robotsieve/internal/storage"
	"github.com/robotsieve/robotsieve/internal/table"
)

// Limits say how a file is cut into batches. They count only the columns that are read.
type Limits struct {
	// Small row groups join a batch until it has this many stored bytes or rows.
	BatchBytes, BatchRows int64
	// A row group with more uncompressed bytes or rows than this is cut into parts of about half as much.
	GroupBytes, GroupRows int64
}

// Reader implements table.Reader.
type Reader struct {
	Limits Limits

	ctx        context.Context
	file       storage.Info
	footer     *footer
	decoded    []int // the leaves of the planned columns
	needed     []int // the leaves that are read
	outputs    []output
	categories []*category

	group   int           // the next to be read
	streams []*pageStream // of that group, if it is being cut into parts
	row     int64         // the next of the file
}

type output struct {
	*fileWriter
	spool *spool // nil if row groups can be written as they come
}

func (o output) take(g builtGroup) error {
	if o.spool != nil {
		return o.spool.write(g)
	}
	return o.write(g)
}

// Open reads a file's footer.
func Open(ctx context.Context, file storage.Info) (*Reader, error) {
	raw, err := ReadFooter(ctx, file)
	if err != nil {
		return nil, err
	}
	f, err := parseFooter(raw, file.Size)
	if err != nil {
		return nil, err
	}
	return &Reader{ctx: ctx, file: file, footer: f, Limits: Limits{4 << 20, 1 << 16, 32 << 20, 1 << 18}}, nil
}

// Columns lists the leaves of the schema.
func (r *Reader) Columns() []string {
	names := make([]string, len(r.footer.leaves))
	for i, l := range r.footer.leaves {
		names[i] = l.name
	}
	return names
}

// Rows is the footer's count.
func (r *Reader) Rows() int64 { return r.footer.rows }

// Start implements table.Reader.
func (r *Reader) Start(plan table.Plan) error {
	for _, name := range plan.Columns {
		i, err := r.footer.leafIndex(name)
		if err != nil {
			return err
		}
		r.decoded = append(r.decoded, i)
	}
	for i := range r.footer.leaves {
		if len(plan.Outputs) > 0 || slices.Contains(r.decoded, i) {
			r.needed = append(r.needed, i)
		}
	}
	if len(plan.Outputs) == 0 && len(plan.Columns) > 0 {
		// No row groups are copied, so batches may be small enough for the processor's cache.
		r.Limits.BatchRows, r.Limits.GroupRows = min(r.Limits.BatchRows, 1<<15), min(r.Limits.GroupRows, 1<<15)
	}
	if len(plan.Outputs) > 0 {
		r.categories = r.footer.findCategories(r.Columns())
	}
	for _, planned := range plan.Outputs {
		o := output{fileWriter: newFileWriter(planned.W, r.footer.forOutput(), planned.Added)}
		if len(r.categories) > 0 && len(planned.Added) == 0 {
			var err error
			o.spool, err = newSpool()
			if err != nil {
				return err
			}
		}
		r.outputs = append(r.outputs, o)
	}
	return nil
}

// Next reads nothing yet, unless it has to cut a row group into parts.
func (r *Reader) Next() (table.Batch, error) {
	b := &batch{reader: r, firstRow: r.row, held: map[*chunk]bool{}, built: make([][]builtGroup, len(r.outputs))}
	var stored int64
	for ; r.group < len(r.footer.groups) && stored < r.Limits.BatchBytes && int64(b.rows) < r.Limits.BatchRows; r.group++ {
		g := &r.footer.groups[r.group]
		var size, uncompressed int64
		for _, i := range r.needed {
			size, uncompressed = size+g.chunks[i].size, uncompressed+max(g.chunks[i].uncompressed, g.chunks[i].size)
		}
		if len(r.needed) > 0 && (uncompressed > r.Limits.GroupBytes || g.rows > r.Limits.GroupRows) {
			if b.rows > 0 {
				break
			}
			parts := max(2*uncompressed/r.Limits.GroupBytes, 2*g.rows/r.Limits.GroupRows)
			p, err := r.nextPart(g, (g.rows+parts-1)/parts)
			if err != nil {
				return nil, err
			}
			b.add(p, size+uncompressed)
			break
		}
		p := part{group: g, rows: int(g.rows), chunks: make([]*chunk, len(g.chunks))}
		for _, i := range r.needed {
			p.chunks[i] = &chunk{leaf: &r.footer.leaves[i], chunkInfo: &g.chunks[i], to: g.rows}
		}
		b.add(p, size+uncompressed)
		// Row groups that compress very well must not pile up in one batch.
		stored += max(size, uncompressed/8)
	}
	if r.row += int64(b.rows); b.rows == 0 {
		return nil, io.EOF
	}
	return b, nil
}

func (r *Reader) nextPart(g *rowGroup, rows int64) (part, error) {
	if r.streams == nil {
		for _, i := range r.needed {
			whole := chunk{leaf: &r.footer.leaves[i], chunkInfo: &g.chunks[i], to: g.rows}
			r.streams = append(r.streams, &pageStream{chunk: whole, file: r.file, unread: whole.size})
		}
	}
	// The heaviest column says where the part ends.
	first := slices.MaxFunc(r.streams, func(a, b *pageStream) int { return cmp.Compare(a.size, b.size) })
	from := first.from
	leader, err := first.take(r.ctx, min(from+rows, g.rows), true)
	if err != nil {
		return part{}, err
	}
	to := leader.to
	p := part{group: g, rows: int(to - from), chunks: make([]*chunk, len(g.chunks))}
	err = storage.Each(r.ctx, len(r.streams), func(ctx context.Context, i int) (err error) {
		if p.chunks[r.needed[i]] = leader; r.streams[i] != first {
			p.chunks[r.needed[i]], err = r.streams[i].take(ctx, to, false)
		}
		return err
	})
	if to == g.rows {
		r.group, r.streams = r.group+1, nil
	}
	return p, err
}

// Finish writes what was held back, and the footers.
func (r *Reader) Finish() error {
	for _, o := range r.outputs {
		if o.spool != nil {
			if err := o.spool.drain(r.ctx, o.fileWriter, r.categories); err != nil {
				return err
			}
		}
		if err := o.close(); err != nil {
			return err
		}
	}
	return nil
}

// Close removes the temporary files.
func (r *Reader) Close() {
	for _, o := range r.outputs {
		if o.spool != nil {
			o.spool.close()
		}
	}
}
