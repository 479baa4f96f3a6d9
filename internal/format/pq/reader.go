package pq

import (
	"cmp"
	"context"
	"io"
	"slices"

	"github.com/robotsieve/robotsieve/internal/format/schemas"
	"github.com/robotsieve/robotsieve/internal/format/table"
	"github.com/robotsieve/robotsieve/internal/ordered"
)

// Limits say how a file is cut into batches. They count only the columns that are read.
type Limits struct {
	// Small row groups join a batch until it has this many stored bytes or rows.
	BatchBytes, BatchRows int64
	// A row group with more uncompressed bytes or rows than this is cut into parts of about half as much.
	GroupBytes, GroupRows int64
}

var defaultLimits = Limits{
	BatchBytes: 4 << 20,
	BatchRows:  1 << 16,
	GroupBytes: 32 << 20,
	GroupRows:  1 << 18,
}

// Reader implements table.Reader.
type Reader struct {
	Limits Limits

	ctx        context.Context //nolint:containedctx // Next and Finish, which sources.Corpus has released, take none
	source     table.Source
	footer     *footer
	planned    []plannedColumn
	decoded    []int // the leaves of the planned columns
	exact      []int // the places of those that are given as they are stored
	needed     []int // the leaves that are read
	measured   []int // the leaves whose sizes say where a batch ends
	outputs    []output
	categories []*category
	subset     *schemas.Subset // of the outputs that select rows

	group   int           // the next to be read
	streams []*pageStream // of that group, if it is being cut into parts
	row     int64         // the next of the file
}

// A plannedColumn is one leaf, or a map whose keys are that leaf and whose values are the next.
type plannedColumn struct {
	leaf  int
	isMap bool
}

type output struct {
	writer *fileWriter
	spill  *spillFile // nil if row groups can be written as they come
}

func (o output) take(g builtGroup) error {
	if o.spill != nil {
		return o.spill.write(g)
	}
	return o.writer.write(g)
}

// Open reads a file's footer.
func Open(ctx context.Context, source table.Source) (*Reader, error) {
	raw, err := readFooterBytes(ctx, source)
	if err != nil {
		return nil, err
	}
	f, err := parseFooter(raw, source.File.Size)
	if err != nil {
		return nil, err
	}

	return &Reader{
		Limits: defaultLimits,
		ctx:    ctx,
		source: source,
		footer: f,
	}, nil
}

// Columns lists the leaves of the schema, and then its maps.
func (r *Reader) Columns() []string {
	names := r.footer.leafNames()
	for _, l := range r.footer.leaves {
		if l.mapName != "" {
			names = append(names, l.mapName)
		}
	}
	return names
}

func (f *footer) leafNames() []string {
	names := make([]string, len(f.leaves))
	for i, l := range f.leaves {
		names[i] = l.name
	}
	return names
}

// IsOurs reports whether the footer names this program as the file's writer.
func (r *Reader) IsOurs() bool { return r.footer.metadata.text(fileCreatedBy) == createdBy }

// Rows is the footer's count.
func (r *Reader) Rows() int64 { return r.footer.rows }

// Start implements table.Reader.
func (r *Reader) Start(plan table.Plan) error {
	r.exact = plan.Exact
	for place, name := range plan.Columns {
		if keys := r.footer.mapIndex(name); keys >= 0 {
			r.planned = append(r.planned, plannedColumn{leaf: keys, isMap: true})
			r.decoded = append(r.decoded, keys, keys+1)
			continue
		}
		i, err := r.footer.leafIndex(name, slices.Contains(plan.Lists, place))
		if err != nil {
			return err
		}
		r.planned = append(r.planned, plannedColumn{leaf: i})
		r.decoded = append(r.decoded, i)
	}
	r.chooseLeaves(&plan)
	if len(plan.Outputs) == 0 && !plan.AsIfCopying && len(plan.Columns) > 0 {
		// No row groups are copied, so batches may be small enough for the processor's cache.
		r.Limits.BatchRows = min(r.Limits.BatchRows, 1<<15)
		r.Limits.GroupRows = min(r.Limits.GroupRows, 1<<15)
	}
	if len(plan.Outputs) == 0 {
		return nil
	}

	r.categories = r.footer.findCategories(r.footer.leafNames())
	r.subset = schemas.NewSubset(r.footer.keyValue(schemas.PandasKey), r.footer.leafNames())
	r.subset.CheckRows(r.footer.rows)
	for _, planned := range plan.Outputs {
		o, err := r.newOutput(planned)
		if err != nil {
			return err
		}
		r.outputs = append(r.outputs, o)
	}
	return nil
}

func (r *Reader) newOutput(planned table.Output) (o output, err error) {
	if len(planned.Added) > 0 {
		o.writer = newFileWriter(planned.W, r.footer.forOutput(), planned.Added, schemas.Extending(planned.Added))
		return o, nil
	}

	o.writer = newFileWriter(planned.W, r.footer.forOutput(), r.subset.Added(), r.subset.EditParquet)
	if len(r.categories) > 0 {
		o.spill, err = newSpillFile()
	}
	return o, err
}

func (r *Reader) chooseLeaves(plan *table.Plan) {
	for i := range r.footer.leaves {
		if len(plan.Outputs) > 0 || plan.AsIfCopying || slices.Contains(r.decoded, i) {
			r.measured = append(r.measured, i)
		}
	}
	r.needed = r.measured
	if len(plan.Outputs) > 0 || !plan.AsIfCopying {
		return
	}

	// Where a large row group is cut shows only in the pages of its heaviest column.
	for i := range r.footer.groups {
		if r.isLarge(&r.footer.groups[i]) {
			return
		}
	}
	r.needed = slices.Compact(slices.Sorted(slices.Values(r.decoded)))
}

func (r *Reader) isLarge(g *rowGroup) bool {
	_, uncompressed := g.bytesOf(r.measured)
	return len(r.measured) > 0 && (uncompressed > r.Limits.GroupBytes || g.rows > r.Limits.GroupRows)
}

// Next reads nothing yet, unless it has to cut a row group into parts.
func (r *Reader) Next() (table.Batch, error) {
	b := &batch{
		reader:   r,
		firstRow: r.row,
		held:     map[*chunk]bool{},
		built:    make([][]builtGroup, len(r.outputs)),
	}
	if err := r.fill(b); err != nil {
		return nil, err
	}
	if b.rows == 0 {
		return nil, io.EOF
	}
	r.row += int64(b.rows)
	return b, nil
}

// fill gives a batch either small row groups, or one part of a large one.
func (r *Reader) fill(b *batch) error {
	var stored int64
	for r.group < len(r.footer.groups) && stored < r.Limits.BatchBytes && int64(b.rows) < r.Limits.BatchRows {
		g := &r.footer.groups[r.group]
		size, uncompressed := g.bytesOf(r.measured)
		large := r.isLarge(g)
		if large && b.rows > 0 {
			return nil
		}
		if large {
			parts := max(2*uncompressed/r.Limits.GroupBytes, 2*g.rows/r.Limits.GroupRows)
			p, err := r.nextPart(g, (g.rows+parts-1)/parts)
			if err != nil {
				return err
			}
			b.add(p, size+uncompressed)
			return nil
		}

		p := g.newPart(g.rows)
		for _, i := range r.needed {
			p.chunks[i] = r.wholeChunk(g, i)
		}
		b.add(p, size+uncompressed)
		// Row groups that compress very well must not pile up in one batch.
		stored += max(size, uncompressed/8)
		r.group++
	}
	return nil
}

// bytesOf measures some columns of a row group.
func (g *rowGroup) bytesOf(leaves []int) (stored, uncompressed int64) {
	for _, i := range leaves {
		stored += g.chunks[i].size
		uncompressed += max(g.chunks[i].uncompressed, g.chunks[i].size)
	}
	return stored, uncompressed
}

func (r *Reader) wholeChunk(g *rowGroup, column int) *chunk {
	return &chunk{
		leaf: &r.footer.leaves[column],
		info: &g.chunks[column],
		to:   g.rows,
	}
}

func (g *rowGroup) newPart(rows int64) part {
	return part{
		group:  g,
		rows:   int(rows),
		chunks: make([]*chunk, len(g.chunks)),
	}
}

func (r *Reader) nextPart(g *rowGroup, rows int64) (part, error) {
	if r.streams == nil {
		for _, i := range r.needed {
			r.streams = append(r.streams, &pageStream{
				chunk:  *r.wholeChunk(g, i),
				source: r.source,
				unread: g.chunks[i].size,
			})
		}
	}

	// The heaviest column says where the part ends.
	first := slices.MaxFunc(r.streams, func(a, b *pageStream) int {
		return cmp.Compare(a.chunk.info.size, b.chunk.info.size)
	})
	from := first.chunk.from
	leader, err := first.take(r.ctx, min(from+rows, g.rows), true)
	if err != nil {
		return part{}, err
	}

	to := leader.to
	p := g.newPart(to - from)
	err = ordered.EachIO(r.ctx, len(r.streams), func(ctx context.Context, i int) (err error) {
		if r.streams[i] == first {
			p.chunks[r.needed[i]] = leader
			return nil
		}
		p.chunks[r.needed[i]], err = r.streams[i].take(ctx, to, false)
		return err
	})
	if to == g.rows {
		r.group++
		r.streams = nil
	}
	return p, err
}

// Finish writes what was held back, and the footers.
func (r *Reader) Finish() error {
	for _, o := range r.outputs {
		if o.spill != nil {
			if err := o.spill.drain(r.ctx, o.writer, r.categories); err != nil {
				return err
			}
		}
		if err := o.writer.close(); err != nil {
			return err
		}
	}
	return nil
}

// Close removes the temporary files.
func (r *Reader) Close() {
	for _, o := range r.outputs {
		if o.spill != nil {
			o.spill.close()
		}
	}
}
