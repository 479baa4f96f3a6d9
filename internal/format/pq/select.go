package pq

import (
	"slices"

	"github.com/parquet-go/parquet-go/format"

	"github.com/robotsieve/robotsieve/internal/buffers"
	"github.com/robotsieve/robotsieve/internal/format/table"
	"github.com/robotsieve/robotsieve/internal/splice"
)

// copied returns a stored chunk as it is. Its page index and bloom filter lie
// elsewhere in the file, and are left behind.
func (c *chunk) copied() builtChunk {
	built := builtChunk{parts: [][]byte{c.stored}, size: int64(len(c.stored))}
	built.meta = parsed(c.info.meta).only(
		metaType, metaEncodings, metaPath, metaCodec, metaValues, metaBytes, metaKeyValues,
		metaStatistics, metaEncodingStats, metaSizeStatistics, metaGeoStatistics)
	if c.dictionary != nil {
		built.dictionarySize = int64(len(c.dictionary.raw))
	}
	return built
}

// A selector writes the kept rows of a chunk, and nothing of the others: not
// their dictionary entries, and no statistic that they had a part in.
type selector struct {
	chunk   *chunk
	out     chunkBuilder
	scratch *buffers.Arena // for the contents of pages
	keep    []bool         // for the rows from chunk.from on
	bounds  bounds
	ranges  []splice.Range // of the page under way

	used     []bool   // for each dictionary entry
	entries  int      // that are used
	renumber []uint32 // nil if all are
}

// A selection is the rows to write, from chunk.from on.
type selection struct {
	keep []bool
	// everyRow is set if the output gets all rows of the file, and so may have a category's whole dictionary.
	everyRow bool
}

// selectRows returns bytes of the input or of the arena. It decodes pages into scratch.
func (c *chunk) selectRows(rows selection, arena, scratch *buffers.Arena) (builtChunk, error) {
	whole := c.stored != nil && c.info.keepsCodec() && !slices.Contains(rows.keep, false)
	if whole && (c.dictionary == nil || rows.everyRow) {
		return c.copied(), nil
	}
	if err := c.locate(scratch); err != nil {
		return builtChunk{}, err
	}

	s := selector{
		chunk:   c,
		out:     chunkBuilder{codec: c.info.writtenCodec(), arena: arena},
		scratch: scratch,
		keep:    rows.keep,
		bounds:  newBounds(c.leaf),
	}
	if err := s.findUsedEntries(); err != nil {
		return builtChunk{}, err
	}
	if whole && s.entries == len(s.used) {
		return c.copied(), nil
	}
	if rows.everyRow && c.leaf.category {
		s.entries = len(s.used)
		s.bounds.ordered = false // the dictionary says nothing of these rows' range
	}

	if err := s.writeDictionary(); err != nil {
		return builtChunk{}, err
	}
	for _, p := range c.pages {
		if err := s.writePage(p); err != nil {
			return builtChunk{}, err
		}
	}

	meta := parsed(c.info.meta)
	if !meta.has(metaStatistics) {
		s.bounds.unknown = true
	}
	return s.out.finish(meta.only(metaType, metaPath).with(s.bounds.fields()...)), nil
}

// coverage reports whether any, and whether all, of a page's rows are kept.
func (s *selector) coverage(p *page) (some, all bool) {
	from := max(p.firstRow, s.chunk.from)
	to := min(p.endRow, s.chunk.to)
	if from >= to {
		return false, false
	}
	rows := s.keep[from-s.chunk.from : to-s.chunk.from]
	return slices.Contains(rows, true), from == p.firstRow && to == p.endRow && !slices.Contains(rows, false)
}

// marks says which levels and which values of a clipped page are kept.
func (s *selector) marks(p *page) (levels, values []bool) {
	if p.rep == nil {
		levels = s.keep[p.firstRow-s.chunk.from : p.endRow-s.chunk.from]
	} else {
		levels = make([]bool, p.count)
		row := p.firstRow - s.chunk.from
		for i := range levels {
			if i > 0 && p.rep[i] == 0 {
				row++
			}
			levels[i] = 0 <= row && row < int64(len(s.keep)) && s.keep[row]
		}
	}
	if p.def == nil {
		return levels, levels
	}
	values = make([]bool, 0, p.present)
	for i, def := range p.def {
		if def == s.chunk.leaf.maxDef {
			values = append(values, levels[i])
		}
	}
	return levels, values
}

func (s *selector) findUsedEntries() error {
	if s.chunk.dictionary != nil {
		s.used = make([]bool, s.chunk.dictionary.count)
	}
	for _, p := range s.chunk.pages {
		if some, _ := s.coverage(p); !some || !p.usesDictionary() {
			continue
		}
		if err := s.chunk.decodeIndices(p, s.scratch); err != nil {
			return err
		}
		p = s.chunk.clip(p)
		_, values := s.marks(p)
		for i, index := range p.indices {
			if values[i] && !s.used[index] {
				s.used[index] = true
				s.entries++
			}
		}
	}
	return nil
}

// hasDictionary reports whether the new chunk gets one. Polars needs it for a category that has only nulls, too.
func (s *selector) hasDictionary() bool {
	return s.entries > 0 || s.chunk.leaf.category && s.chunk.dictionary != nil
}

func (s *selector) writeDictionary() error {
	if !s.hasDictionary() {
		return nil
	}
	d := s.chunk.dictionary
	if err := d.decode(s.chunk, s.scratch); err != nil {
		return err
	}
	if s.entries == len(s.used) && !s.chunk.info.keepsCodec() {
		return s.writePlain(format.DictionaryPage, s.entries, nil, &d.contents, slices.Repeat([]bool{true}, s.entries))
	}
	if s.entries == len(s.used) {
		s.bounds.see(&d.contents, 0, d.count, s.chunk.leaf.width)
		s.out.copyPage(d)
		return nil
	}

	s.renumber = make([]uint32, len(s.used))
	var next uint32
	for i, used := range s.used {
		s.renumber[i] = next
		if used {
			next++
		}
	}
	return s.writePlain(format.DictionaryPage, s.entries, nil, &d.contents, s.used)
}

// writePlain writes a page of encoded levels and the kept values. It gives levels back to the buffers.
func (s *selector) writePlain(kind format.PageType, count int, levels []byte, c *contents, keep []bool) error {
	if s.chunk.leaf.physical == format.Boolean {
		return s.out.writePage(kind, format.Plain, count, appendBooleans(levels, gather(c.plain, keep)))
	}

	size := len(levels)
	s.ranges = s.ranges[:0]
	for from, to := range table.Runs(keep, true) {
		width := s.chunk.leaf.width
		kept := splice.Range{From: c.plainAt + c.start(from, width), To: c.plainAt + c.start(to, width)}
		s.ranges = append(s.ranges, kept)
		size += kept.To - kept.From
		s.bounds.see(c, from, to, s.chunk.leaf.width)
	}

	packed, ok := spliced(c.snappy, levels, s.ranges, s.out.arena)
	if ok {
		buffers.Put(levels)
		s.out.addPacked(kind, format.Plain, count, size, packed)
		return nil
	}

	body := buffers.Grow(levels, size-len(levels))
	for _, kept := range s.ranges {
		body = append(body, c.plain[kept.From-c.plainAt:kept.To-c.plainAt]...)
	}
	return s.out.writePage(kind, format.Plain, count, body)
}

// gather returns nil for nil.
func gather[T code](items []T, keep []bool) []T {
	if items == nil {
		return nil
	}
	kept := make([]T, 0, len(keep))
	for from, to := range table.Runs(keep, true) {
		kept = append(kept, items[from:to]...)
	}
	return kept
}

func (s *selector) writePage(p *page) error {
	some, all := s.coverage(p)
	if !some {
		return nil
	}
	if all && s.chunk.info.keepsCodec() && (!p.usesDictionary() || s.renumber == nil && s.hasDictionary()) {
		s.bounds.unknown = true
		s.out.copyPage(p)
		return nil
	}

	if err := p.decode(s.chunk, s.scratch); err != nil {
		return err
	}
	p = s.chunk.clip(p)
	levels, values := s.marks(p)
	count := table.Count(levels, true)
	present := table.Count(values, true)
	s.bounds.nulls += int64(count - present)

	body := buffers.Get(4*len(p.indices) + count + 64)[:0]
	body = appendLevels(body, gather(p.rep, levels), count, s.chunk.leaf.maxRep)
	body = appendLevels(body, gather(p.def, levels), count, s.chunk.leaf.maxDef)
	if !p.usesDictionary() || !s.hasDictionary() {
		return s.writePlain(format.DataPage, count, body, &p.contents, values)
	}

	indices := gather(p.indices, values)
	if s.renumber != nil {
		for i, index := range indices {
			indices[i] = s.renumber[index]
		}
	}
	return s.out.writePage(format.DataPage, p.encoding, count, appendIndices(body, indices, s.entries))
}
