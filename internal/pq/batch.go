package pq

import (
	"cmp"
	"context"
	"slices"

	"github.com/robotsieve/robotsieve/internal/buffers"
	"github.com/robotsieve/robotsieve/internal/storage"
	"github.com/robotsieve/robotsieve/internal/table"
)

// A part is a row group, or some of its rows. It becomes a row group of each output.
type part struct {
	group  *rowGroup
	rows   int
	chunks []*chunk // nil for the columns that are not read
}

type batch struct {
	reader       *Reader
	parts        []part
	firstRow     int64
	rows         int
	weight, span int64
	arena        buffers.Arena
	built        [][]builtGroup // for each output
}

// rowWeight is about what the reader's caller holds for each row.
const rowWeight = 100

// add takes the memory that the part's whole row group would need.
func (b *batch) add(p part, memory int64) {
	var stored int64
	for _, c := range p.group.chunks {
		stored += c.size
	}
	share := float64(p.rows) / float64(p.group.rows)
	b.parts, b.rows = append(b.parts, p), b.rows+p.rows
	b.weight, b.span = b.weight+int64(share*float64(memory))+int64(p.rows)*rowWeight, b.span+int64(share*float64(stored))
}

func (b *batch) Weight() int64       { return b.weight }
func (b *batch) Span() int64         { return b.span }
func (b *batch) Place(row int) int64 { return b.firstRow + int64(row) + 1 }

// maxGap is how many bytes that nobody needs are fetched to save a request.
const maxGap = 32 << 10

func (b *batch) Load(ctx context.Context) error {
	var chunks []*chunk
	for _, p := range b.parts {
		for _, c := range p.chunks {
			if c != nil && !c.located {
				chunks = append(chunks, c)
			}
		}
	}
	slices.SortFunc(chunks, func(a, b *chunk) int { return cmp.Compare(a.offset, b.offset) })
	var offsets []int64
	var ranges [][]byte
	for len(chunks) > 0 {
		start, end, n := chunks[0].offset, chunks[0].offset, 0
		for ; n < len(chunks) && chunks[n].offset <= end+maxGap; n++ {
			end = max(end, chunks[n].offset+chunks[n].size)
		}
		data := b.arena.Get(int(end - start))
		for _, c := range chunks[:n] {
			c.stored = data[c.offset-start:][:c.size]
		}
		offsets, ranges, chunks = append(offsets, start), append(ranges, data), chunks[n:]
	}
	return storage.Each(ctx, len(ranges), func(ctx context.Context, i int) error {
		return storage.ReadAt(ctx, b.reader.file, ranges[i], offsets[i])
	})
}

func (b *batch) Decode(columns []table.Column) (int, error) {
	for i, index := range b.reader.decoded {
		column := &columns[i]
		t, _ := b.reader.footer.leaves[index].meaning()
		if column.Reset(t); column.IsText() {
			column.Text = slices.Grow(column.Text, b.rows)
		} else {
			column.Ints = slices.Grow(column.Ints, b.rows)
		}
		for _, p := range b.parts {
			if err := p.chunks[index].appendTo(column, &b.arena); err != nil {
				return 0, err
			}
		}
	}
	return b.rows, nil
}

func (b *batch) Select(output int, marks []bool, want bool) error {
	for _, p := range b.parts {
		keep := make([]bool, p.rows)
		for i := range keep {
			keep[i] = marks[i] == want
		}
		marks = marks[p.rows:]
		g := builtGroup{sorting: p.group.sorting, rows: table.Count(keep, true)}
		if g.rows == 0 {
			continue
		}
		for _, c := range p.chunks {
			built, err := c.selectRows(keep, &b.arena)
			if err != nil {
				return err
			}
			g.chunks = append(g.chunks, built)
		}
		b.built[output] = append(b.built[output], g)
	}
	return nil
}

func (b *batch) Extend(output int, added []table.Column) (err error) {
	first := 0
	for _, p := range b.parts {
		g := builtGroup{sorting: p.group.sorting, rows: p.rows, chunks: make([]builtChunk, len(p.chunks)+len(added))}
		for i, c := range p.chunks {
			if c.stored != nil {
				g.chunks[i], err = c.copied()
			} else {
				g.chunks[i], err = c.selectRows(slices.Repeat([]bool{true}, p.rows), &b.arena)
			}
			if err != nil {
				return err
			}
		}
		for i := range added {
			column := added[i].Slice(first, first+p.rows)
			g.chunks[len(p.chunks)+i], err = encodeColumn(&b.reader.outputs[output].added[i], &column, p.chunks[0].codec, &b.arena)
			if err != nil {
				return err
			}
		}
		b.built[output], first = append(b.built[output], g), first+p.rows
	}
	return nil
}

func (b *batch) Commit() error {
	for output, groups := range b.built {
		for _, g := range groups {
			if err := b.reader.outputs[output].write(g); err != nil {
				return err
			}
		}
	}
	return nil
}

func (b *batch) Release() {
	b.arena.Release()
	for _, p := range b.parts {
		for _, c := range p.chunks {
			if c != nil {
				c.release()
			}
		}
	}
}
