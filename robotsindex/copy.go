package robotsindex

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/robotsieve/robotsieve/internal/extsort"
)

// AddIndexes copies the captures and pages of other indexes to the index in dir, as one layer, with citations. It
// leaves out the sources that dir has already, and leaves an index that opens even if there is nothing to add.
//
// A part limits that to what a corpus needs: its origins and their twins, their site files, its pages, and all that
// redirects and revisits lead to. The time then grows with the part, and not with the indexes.
//
// Nothing but the stored fetches and bodies is taken on trust: counts are checked, and bodies are parsed again.
// Of the options only Memory, Workers and Store apply.
func AddIndexes(
	ctx context.Context, dir string, from []*Index, part *Part, o BuildOptions,
) (added Added, err error) {
	b, done, err := startBuild(ctx, dir, "copy", BuildOptions{Memory: o.Memory, Workers: o.Workers, Store: o.Store})
	if err != nil {
		return added, err
	}
	defer done()
	_ = os.RemoveAll(b.scratch()) // of a process that was killed
	for _, x := range from {
		x.readers.enter()
		defer x.readers.leave()
	}

	m, err := b.refresh(ctx)
	if err != nil {
		return added, err
	}
	selected, err := b.selectPart(ctx, from, part)
	if err != nil {
		return added, err
	}
	layers, err := b.planCopies(from, selected, &added)
	if err != nil {
		return added, err
	}

	var sources []sourceInfo
	var runs []extsort.Run
	for _, c := range layers {
		own, err := c.count(ctx, b.Workers)
		if err != nil {
			return added, err
		}
		sources = append(sources, own...)
		runs = append(runs, c)
	}
	if len(b.known.unknown(sources)) == 0 {
		added.count(nil)
		return added, b.addEmptyCopy(ctx, m, from)
	}

	accepted, err := b.addLayer(ctx, m, sources, "", "copy", func(l *layerInfo, accepted []sourceInfo) error {
		err := b.buildSegments(ctx, l, accepted, runs, nil)
		if errors.Is(err, ErrDamaged) {
			_ = b.Store.RemoveAll(ctx, l.dir(dir)) // no manifest names it
		}
		return err
	})
	added.count(accepted)
	return added, err
}

// addEmptyCopy keeps the time of the newest capture, which rows without a time of their own are judged at.
func (b *builder) addEmptyCopy(ctx context.Context, m *manifest, from []*Index) error {
	if len(m.Layers) > 0 {
		return nil
	}
	var newest newestTimes
	for _, x := range from {
		times, err := x.newestTimes()
		if err != nil {
			return err
		}
		newest = newest.latest(times)
	}
	return b.addEmptyLayer(ctx, m, newest)
}

// selectPart also looks in the index that is being extended, so that the copy completes its redirects.
func (b *builder) selectPart(ctx context.Context, from []*Index, part *Part) (*selection, error) {
	if part == nil || len(from) == 0 {
		return nil, nil
	}
	own, err := b.index.openAnyRules(ctx)
	if errors.Is(err, ErrNoIndex) {
		return part.selectIn(ctx, from)
	}
	if err != nil {
		return nil, err
	}
	defer own.Close()
	return part.selectIn(ctx, append(slices.Clone(from), own))
}

// planCopies lists the layers that have a source which is new, and counts all sources in added.
func (b *builder) planCopies(from []*Index, selected *selection, added *Added) (copies []*layerCopy, err error) {
	seen := map[[2]uint64]bool{}
	for _, x := range from {
		for _, l := range x.layers {
			sources, err := l.sources()
			if err != nil {
				return nil, err
			}
			added.Sources += countSources(sources)

			c := &layerCopy{index: x, layer: l, selected: selected, sources: sources, ids: map[*sourceInfo]uint64{}}
			for i := range sources {
				s := &sources[i]
				if b.known.lacks(s) && !seen[s.Tally.Sum] {
					seen[s.Tally.Sum] = true
					c.want(s)
				}
			}
			if len(c.ids) > 0 {
				copies = append(copies, c)
			}
		}
	}
	return copies, nil
}

// A layerCopy is what is copied of one layer. It is a run of staged records.
type layerCopy struct {
	index    *Index
	layer    *layer
	selected *selection
	sources  []sourceInfo
	// ids has the sources that are copied, with the ids that they get.
	ids map[*sourceInfo]uint64
	// silentSource stands for the source of every silent fetch, since those keep none. It is nil without pages.
	silentSource *sourceInfo
	partSeed     uint64
}

func (c *layerCopy) want(s *sourceInfo) {
	if c.selected != nil && len(c.ids) == 0 {
		c.partSeed = c.selected.entries.Sum() + c.selected.pages.Sum()
	}
	c.ids[s] = c.idInCopy(s.ID)
	if s.Tally.Pages > 0 && c.silentSource == nil {
		c.silentSource = s
	}
}

// idInCopy gives the part of a source an id of its own, so that the rest of it can still be added.
func (c *layerCopy) idInCopy(id uint64) uint64 {
	if c.selected == nil || id == 0 {
		return id
	}
	return xxh3.HashStringSeed(fmt.Sprintf("part of %x", id), c.partSeed)
}
