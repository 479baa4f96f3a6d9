package pq

import (
	"cmp"
	"context"
	"slices"
	"sort"

	"github.com/robotsieve/robotsieve/internal/buffers"
	"github.com/robotsieve/robotsieve/internal/format/table"
	"github.com/robotsieve/robotsieve/internal/ordered"
)

// A part is a row group, or some of its rows. It becomes a row group of each output.
type part struct {
	group  *rowGroup
	rows   int
	end    int      // the batch's row after its last
	chunks []*chunk // nil for the columns that are not read
}

type batch struct {
	reader              *Reader
	parts               []part
	firstRow            int64
	rows                int
	weight, storedBytes int64
	arena               buffers.Arena
	held                map[*chunk]bool // whose contents stay in the arena
	heldCost            int64
	built               [][]builtGroup // for each output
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
	b.rows += p.rows
	p.end = b.rows
	b.parts = append(b.parts, p)
	b.weight += int64(share*float64(memory)) + int64(p.rows)*rowWeight
	b.storedBytes += int64(share * float64(stored))
}

func (b *batch) Weight() int64 { return b.weight }
func (b *batch) Span() int64   { return b.storedBytes }

func (b *batch) Place(row int) int64 {
	i := sort.Search(len(b.parts)-1, func(i int) bool { return row < b.parts[i].end })
	return b.firstRow + b.parts[i].group.skipped + int64(row) + 1
}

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
	slices.SortFunc(chunks, func(a, b *chunk) int { return cmp.Compare(a.info.offset, b.info.offset) })

	var offsets []int64
	var ranges [][]byte
	for len(chunks) > 0 {
		start := chunks[0].info.offset
		end := start
		n := 0 // chunks that one request fetches
		for ; n < len(chunks) && chunks[n].info.offset <= end+maxGap; n++ {
			end = max(end, chunks[n].info.offset+chunks[n].info.size)
		}

		data := b.arena.Get(int(end - start))
		for _, c := range chunks[:n] {
			c.stored = data[c.info.offset-start:][:c.info.size]
		}
		offsets = append(offsets, start)
		ranges = append(ranges, data)
		chunks = chunks[n:]
	}

	return ordered.EachIO(ctx, len(ranges), func(ctx context.Context, i int) error {
		return readAt(ctx, b.reader.source, ranges[i], offsets[i])
	})
}

// split takes the chunks apart, and checks what their headers say before any page is decoded.
func (b *batch) split() error {
	var staying int64
	for _, p := range b.parts {
		for _, i := range b.reader.needed {
			c := p.chunks[i]
			if err := c.split(); err != nil {
				return err
			}
			if slices.Contains(b.reader.decoded, i) {
				b.held[c] = true
				staying += c.cost()
			} else {
				staying += c.stayingCost()
			}
			if err := c.leaf.limiter.hold(c.leaf.name, staying); err != nil {
				return err
			}
		}
	}
	return nil
}

func (b *batch) Decode(columns []table.Column) (int, error) {
	if err := b.split(); err != nil {
		return 0, err
	}
	for i, planned := range b.reader.planned {
		m := conversion{columnType: table.Text}
		if !slices.Contains(b.reader.exact, i) {
			m = b.reader.footer.leaves[planned.leaf].conversion()
		}

		var err error
		if planned.isMap {
			err = b.decodeMap(&columns[i], planned.leaf)
		} else {
			err = b.decodeColumn(&columns[i], planned.leaf, m)
		}
		if err != nil {
			return 0, err
		}
	}
	return b.rows, nil
}

func (b *batch) decodeColumn(column *table.Column, index int, m conversion) error {
	l := &b.reader.footer.leaves[index]
	column.Reset(m.columnType)
	if column.IsText() {
		column.Text = slices.Grow(column.Text, b.rows)
	} else {
		column.Ints = slices.Grow(column.Ints, b.rows)
	}
	appendRows := (*chunk).appendTo
	if l.maxRep > 0 {
		appendRows = (*chunk).appendLists
	}
	var grown int64
	for _, p := range b.parts {
		if err := appendRows(p.chunks[index], column, m, &b.arena); err != nil {
			return err
		}
		grown += p.chunks[index].grown
		if err := l.limiter.hold(l.name, grown); err != nil {
			return err
		}
	}
	return nil
}

// maxHeldCost is how much a batch keeps decoded for its next output. The rest is decoded for each anew.
const maxHeldCost = 48 << 20

func (b *batch) selectRows(c *chunk, rows selection) (builtChunk, error) {
	if b.held[c] {
		return c.selectRows(rows, &b.arena, &b.arena)
	}
	if b.heldCost+c.cost() > maxHeldCost {
		var scratch buffers.Arena
		defer scratch.Release()
		return c.detached().selectRows(rows, &b.arena, &scratch)
	}
	built, err := c.selectRows(rows, &b.arena, &b.arena)
	b.held[c] = true
	b.heldCost += c.cost()
	return built, err
}

func (b *batch) selectGroup(p part, rows selection) (builtGroup, error) {
	g := builtGroup{sorting: p.group.sorting, rows: table.Count(rows.keep, true)}
	if g.rows == 0 {
		return g, nil
	}
	for _, c := range p.chunks {
		built, err := b.selectRows(c, rows)
		if err != nil {
			return builtGroup{}, err
		}
		g.chunks = append(g.chunks, built)
	}
	return g, nil
}

func (b *batch) Select(output int, marks []bool, want bool) error {
	first := 0
	for _, p := range b.parts {
		keep := make([]bool, p.rows)
		for i := range keep {
			keep[i] = marks[first+i] == want
		}
		g, err := b.selectGroup(p, selection{keep: keep})
		if err != nil {
			return err
		}
		if g.rows > 0 {
			ids := b.reader.subset.Columns(b.firstRow+int64(first), keep, true)
			if err := b.addGroup(output, p, g, ids); err != nil {
				return err
			}
		}
		first += p.rows
	}
	return nil
}

// addGroup gives an output a row group of a part, with the columns that the output adds.
func (b *batch) addGroup(output int, p part, g builtGroup, added []table.Column) error {
	for i := range added {
		column := &b.reader.outputs[output].writer.added[i]
		built, err := encodeColumn(column, &added[i], p.chunks[0].info.writtenCodec(), &b.arena)
		if err != nil {
			return err
		}
		g.chunks = append(g.chunks, built)
	}
	b.built[output] = append(b.built[output], g)
	return nil
}

func (b *batch) Extend(output int, added []table.Column) error {
	first := 0
	for _, p := range b.parts {
		g, err := b.selectGroup(p, selection{keep: slices.Repeat([]bool{true}, p.rows), everyRow: true})
		if err != nil {
			return err
		}
		columns := make([]table.Column, len(added))
		for i := range added {
			columns[i] = added[i].Slice(first, first+p.rows)
		}
		if err := b.addGroup(output, p, g, columns); err != nil {
			return err
		}
		first += p.rows
	}
	return nil
}

func (b *batch) Commit() error {
	for _, p := range b.parts {
		for _, k := range b.reader.categories {
			if err := k.learn(p.chunks[k.index], &b.arena); err != nil {
				return err
			}
		}
	}
	for output, groups := range b.built {
		for _, g := range groups {
			if err := b.reader.outputs[output].take(g); err != nil {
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
