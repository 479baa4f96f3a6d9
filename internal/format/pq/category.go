package pq

import (
	"bytes"
	"cmp"
	"maps"
	"slices"

	"github.com/parquet-go/parquet-go/format"

	"github.com/robotsieve/robotsieve/internal/buffers"
	"github.com/robotsieve/robotsieve/internal/format/schemas"
)

// A category is a column whose dictionary means something to readers: its order
// is that of the categories, and some read every row group through the last
// one's. So all row groups of an output get the same dictionary.
type category struct {
	leaf  *leaf
	index int // among the leaves

	// ranks orders the values as they first occur in the input's dictionaries.
	// It is nil once those have proved to have too little in common.
	ranks   map[string]int
	size    int    // of the values in ranks
	largest int    // the size of the largest dictionary
	last    []byte // the stored page that was learnt last
}

// unionSlack is by how much the union of a column's dictionaries may exceed twice
// the largest. Past that, repeating it in each row group would bloat the file.
const unionSlack = 256 << 10

// findCategories marks the leaves that the metadata declares to be categories.
func (f *footer) findCategories(names []string) []*category {
	var found []*category
	for _, raw := range f.metadata.structs(fileKeyValues) {
		pair := parsed(raw)
		for _, i := range schemas.Categories(pair.text(pairKey), pair.text(pairValue), names) {
			l := &f.leaves[i]
			if l.category || l.physical == format.Boolean {
				continue
			}
			l.category = true
			found = append(found, &category{leaf: l, index: i, ranks: map[string]int{}})
		}
	}
	return found
}

// learn takes the input's chunks, in order.
func (k *category) learn(c *chunk, arena *buffers.Arena) error {
	d := c.dictionary
	if d == nil || k.ranks == nil || bytes.Equal(d.raw, k.last) {
		return nil
	}
	if err := d.decode(c, arena); err != nil {
		return err
	}
	for i := range d.count {
		value := d.valueRange(i, i+1, k.leaf.width)
		if _, known := k.ranks[string(value)]; !known {
			k.ranks[string(value)] = len(k.ranks)
			k.size += len(value)
		}
	}
	k.last = append(k.last[:0], d.raw...)
	k.largest = max(k.largest, d.size)
	if k.size > 2*k.largest+unionSlack {
		k.ranks = nil
	}
	return nil
}

// A sharedDictionary is the values of a category that one output uses.
type sharedDictionary struct {
	category *category
	codes    map[string]uint32                         // by the plain form of a value
	plain    []byte                                    // the values, in order
	pages    map[format.CompressionCodec]*chunkBuilder // plain as a page
}

func (k *category) newDictionary() *sharedDictionary {
	return &sharedDictionary{
		category: k,
		codes:    map[string]uint32{},
		pages:    map[format.CompressionCodec]*chunkBuilder{},
	}
}

// open takes a chunk of the output apart again.
func (s *sharedDictionary) open(built builtChunk, arena *buffers.Arena) (*chunk, error) {
	l := *s.category.leaf
	l.limiter = &limiter{fileSize: l.limiter.fileSize} // these bytes were counted when they were read
	info := chunkInfo{values: built.meta.int(metaValues), codec: format.CompressionCodec(built.meta.int(metaCodec))}
	c := &chunk{leaf: &l, info: &info, stored: built.parts[0]}
	if err := c.split(); err != nil {
		return nil, err
	}
	return c, c.dictionary.decode(c, arena)
}

// include takes a chunk whose dictionary has only entries that it uses.
func (s *sharedDictionary) include(built builtChunk, arena *buffers.Arena) error {
	c, err := s.open(built, arena)
	if err != nil {
		return err
	}
	for i := range c.dictionary.count {
		s.codes[string(c.dictionary.valueRange(i, i+1, s.category.leaf.width))] = 0
	}
	return nil
}

// number gives the values their codes, once all chunks are included.
func (s *sharedDictionary) number() {
	byRank := func(a, b string) int { return cmp.Compare(s.category.ranks[a], s.category.ranks[b]) }
	for code, value := range slices.SortedFunc(maps.Keys(s.codes), byRank) {
		s.codes[value] = uint32(code)
		s.plain = append(s.plain, value...)
	}
}

// start returns a chunk that has only the dictionary page yet.
func (s *sharedDictionary) start(codec format.CompressionCodec, arena *buffers.Arena) (chunkBuilder, error) {
	first := s.pages[codec]
	if first == nil {
		first = &chunkBuilder{codec: codec}
		err := first.writePage(format.DictionaryPage, format.Plain, len(s.codes), slices.Clone(s.plain))
		if err != nil {
			return chunkBuilder{}, err
		}
		s.pages[codec] = first
	}
	out := *first
	out.arena = arena
	out.parts = slices.Clone(first.parts)
	out.encodings = slices.Clone(first.encodings)
	return out, nil
}

// recode returns an included chunk with the shared dictionary in place of its own.
func (s *sharedDictionary) recode(built builtChunk, arena *buffers.Arena) (builtChunk, error) {
	c, err := s.open(built, arena)
	if err != nil {
		return builtChunk{}, err
	}
	if bytes.Equal(c.dictionary.valueRange(0, c.dictionary.count, s.category.leaf.width), s.plain) {
		return built, nil
	}
	renumber := make([]uint32, c.dictionary.count)
	for i := range renumber {
		renumber[i] = s.codes[string(c.dictionary.valueRange(i, i+1, s.category.leaf.width))]
	}

	out, err := s.start(c.info.codec, arena)
	if err != nil {
		return builtChunk{}, err
	}
	for _, p := range c.pages {
		if !p.usesDictionary() {
			out.copyPage(p)
			continue
		}
		if err := c.decodeIndices(p, arena); err != nil {
			return builtChunk{}, err
		}
		for i, index := range p.indices {
			p.indices[i] = renumber[index]
		}
		body := appendLevels(buffers.Get(5*p.count + 64)[:0], p.rep, p.count, s.category.leaf.maxRep)
		body = appendLevels(body, p.def, p.count, s.category.leaf.maxDef)
		body = appendIndices(body, p.indices, len(s.codes))
		if err := out.writePage(format.DataPage, p.encoding, p.count, body); err != nil {
			return builtChunk{}, err
		}
	}
	return out.finish(built.meta.only(metaType, metaPath, metaKeyValues, metaStatistics)), nil
}
