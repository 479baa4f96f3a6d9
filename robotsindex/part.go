package robotsindex

import (
	"context"
	"errors"
	"iter"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/robotsieve/robotsieve/internal/buffers"
	"github.com/robotsieve/robotsieve/internal/extsort"
	"github.com/robotsieve/robotsieve/internal/hashset"
	"github.com/robotsieve/robotsieve/internal/weburl"
)

// Part is what a corpus needs of an index, for AddIndexes. It is for one goroutine.
type Part struct {
	// Pages says that the indexes have pages, so that Add must keep a hash of each URL.
	Pages bool

	origins map[string]struct{}
	pages   hashset.Set
	key     []byte
}

// Add takes in a URL, as Sites.Add does.
func (p *Part) Add(url string) { eachAddress(url, p.add) }

func (p *Part) add(origin, path string) {
	if p.Pages {
		p.key = appendPageKey(p.key[:0], origin, path)
		p.pages.Add(hashOf(buffers.String(p.key)))
	}
	p.addOrigin(origin)
}

func (p *Part) addOrigin(origin string) {
	if _, known := p.origins[origin]; known {
		return
	}
	if p.origins == nil {
		p.origins = map[string]struct{}{}
	}
	p.origins[strings.Clone(origin)] = struct{}{}
}

// Encode returns the number of pages, their hashes, and then the origins, one a line. Equal parts give equal bytes.
func (p *Part) Encode() []byte {
	p.pages.Settle()
	data := le.AppendUint64(nil, uint64(p.pages.Len()))
	for _, hash := range p.pages.Between(0, math.MaxUint64) {
		data = le.AppendUint64(data, hash)
	}
	for _, origin := range slices.Sorted(maps.Keys(p.origins)) {
		data = append(data, origin...)
		data = append(data, '\n')
	}
	return data
}

// AddEncoded takes in a part as Encode gave it.
func (p *Part) AddEncoded(data []byte) error {
	if len(data) < 8 || le.Uint64(data) >= uint64(len(data)/8) {
		return errors.New("the list of pages is cut short")
	}
	end := 8 + 8*le.Uint64(data)
	for hash := range slices.Chunk(data[8:end], 8) {
		p.pages.Add(le.Uint64(hash))
	}
	for line := range strings.Lines(buffers.String(data[end:])) {
		p.addOrigin(strings.TrimSuffix(line, "\n"))
	}
	return nil
}

// Origins yields the origins of the corpus and their twins, some of them more than once.
func (p *Part) Origins() iter.Seq[string] {
	return func(yield func(string) bool) {
		for origin := range maps.Keys(p.origins) {
			other := weburl.SchemeTwin(origin)
			for _, twin := range [...]string{origin, other, weburl.WWWTwin(origin), weburl.WWWTwin(other)} {
				if twin != "" && !yield(twin) {
					return
				}
			}
		}
	}
}

// A selection is the hashes of the entries and of the pages that belong to a part. A nil selection is everything.
type selection struct {
	entries hashset.Set
	pages   *hashset.Set
}

// A selector finds the entries of a part by lookups, and follows their redirects and revisits to any depth.
type selector struct {
	selection
	cursors []*entryCursor // one for each layer
	reached map[uint64]bool
	pending []uint64
}

// selectIn looks in all the indexes at once, since one may complete a redirect of another.
func (p *Part) selectIn(ctx context.Context, indexes []*Index) (_ *selection, err error) {
	defer indexes[0].endRead(beginRead(), &err)
	p.pages.Settle()
	s := &selector{selection: selection{pages: &p.pages}, reached: map[uint64]bool{}}
	paths := []string{""}
	for _, x := range indexes {
		for _, l := range x.layers {
			s.cursors = append(s.cursors, x.entries(ctx, l, extsort.All))
		}
		if x.MayHave(TDMRep) || x.MayHave(AITxt) {
			paths = []string{"", TDMRep.Path(), AITxt.Path()}
		}
	}

	// In the order of their hashes, the lookups read each segment from its start to its end.
	var addresses hashset.Set
	for origin := range p.Origins() {
		for _, path := range paths {
			addresses.Add(hashOf(origin + path))
		}
	}
	addresses.Settle()
	for _, wanted := range []*hashset.Set{&addresses, &p.pages} {
		for _, hash := range wanted.Between(extsort.All.First, extsort.All.Last) {
			if err := s.take(hash); err != nil {
				return nil, err
			}
		}
	}
	s.entries.Settle()
	return &s.selection, nil
}

// take selects the entries with a hash, and all that they lead to.
func (s *selector) take(hash uint64) error {
	s.pending = append(s.pending, hash)
	for len(s.pending) > 0 {
		last := len(s.pending) - 1
		hash := s.pending[last]
		s.pending = s.pending[:last]
		for _, cursor := range s.cursors {
			if err := cursor.eachIn(extsort.Range{First: hash, Last: hash}, s.follow); err != nil {
				return err
			}
		}
	}
	return nil
}

func (s *selector) follow(e *entryCursor) error {
	s.entries.Add(e.hash)
	for n := range e.len() {
		fetch := e.fetch(n)
		if fetch.typ() < typeRedirect || fetch.typ() > typeOriginal {
			continue
		}
		target, digest, err := e.segment.pair(fetch.item)
		if err != nil {
			return err
		}
		s.reach(target)
		if fetch.typ() == typeRevisit {
			s.reach(digest)
		}
	}
	return nil
}

func (s *selector) reach(key string) {
	hash := hashOf(key)
	if key != "" && !s.reached[hash] {
		s.reached[hash] = true
		s.pending = append(s.pending, hash)
	}
}

// eachEntry visits the selected entries of the cursor's layer that fall in a range.
func (s *selection) eachEntry(cursor *entryCursor, keys extsort.Range, visit func(*entryCursor) error) error {
	if s == nil {
		return cursor.eachIn(keys, visit)
	}
	for _, hash := range s.entries.Between(keys.First, keys.Last) {
		if err := cursor.eachIn(extsort.Range{First: hash, Last: hash}, visit); err != nil {
			return err
		}
	}
	return nil
}

// eachSilent visits the selected silent fetches of a layer that fall in a range.
func (s *selection) eachSilent(x *Index, l *layer, keys extsort.Range, visit func(pageRow) error) error {
	if l.Tally.Silent == 0 {
		return nil
	}
	if s == nil {
		return x.silentPages(l, keys).each(visit)
	}
	for _, hash := range s.pages.Between(keys.First, keys.Last) {
		if err := x.silentPages(l, extsort.Range{First: hash, Last: hash}).each(visit); err != nil {
			return err
		}
	}
	return nil
}

// eachIn starts the cursor anew, and visits the entries in a range.
func (c *entryCursor) eachIn(keys extsort.Range, visit func(*entryCursor) error) error {
	c.keys = keys
	c.partition = c.layer.partition(keys.First)
	c.rest = nil
	for {
		more, err := c.next()
		if !more {
			return err
		}
		if err := visit(c); err != nil {
			return err
		}
	}
}

func (c *silentCursor) each(visit func(pageRow) error) error {
	for {
		row, more, err := c.next()
		if !more {
			return err
		}
		if err := visit(row); err != nil {
			return err
		}
	}
}
