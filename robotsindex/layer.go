package robotsindex

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/robotsieve/robotsieve/internal/extsort"
	"github.com/robotsieve/robotsieve/internal/ordered"
	"github.com/robotsieve/robotsieve/storage"
)

// knownSources is the sources of the layers seen so far.
type knownSources struct {
	layers map[string]bool
	ids    map[uint64]bool
	sums   map[[2]uint64]bool
}

func (k *knownSources) load(ctx context.Context, index Folder, m *manifest) error {
	if k.layers == nil {
		k.layers = map[string]bool{}
		k.ids = map[uint64]bool{}
		k.sums = map[[2]uint64]bool{}
	}
	for _, l := range m.Layers {
		if k.layers[l.Name] {
			continue
		}
		sources, err := index.readSources(ctx, &l)
		if err != nil {
			return err
		}
		k.layers[l.Name] = true
		for _, s := range sources {
			k.ids[s.ID] = true
			k.sums[s.Tally.Sum] = true
		}
	}
	return nil
}

// unknown leaves out the sources whose captures are in the index, or in an earlier one of them.
func (k *knownSources) unknown(sources []sourceInfo) (fresh []sourceInfo) {
	seen := map[[2]uint64]bool{}
	for _, s := range sources {
		if k.lacks(&s) && !seen[s.Tally.Sum] {
			fresh = append(fresh, s)
			seen[s.Tally.Sum] = true
		}
	}
	return fresh
}

// lacks reports whether a source has captures or pages, and is not in the index.
func (k *knownSources) lacks(s *sourceInfo) bool {
	knownByName := (k.ids[s.ID] || k.ids[s.PartOf]) && !s.Unversioned
	return s.Tally.Captures+s.Tally.Pages > 0 && !knownByName && !k.sums[s.Tally.Sum]
}

func (b *builder) refresh(ctx context.Context) (current *manifest, err error) {
	err = b.index.withManifest(ctx, func(m *manifest) error {
		current = m
		return b.known.load(ctx, b.index, m)
	})
	return current, err
}

// nameOf is the same for the same work, so a second attempt overwrites the first with the same bytes.
func nameOf(purpose string, ids []uint64) string {
	text := fmt.Appendf(nil, "%s %d %d", purpose, firstFormat, rulesVersion)
	for _, id := range ids {
		text = le.AppendUint64(text, id)
	}
	return storage.SumOf(text).SHA256[:20]
}

// A segment is built in memory, which these keep to about 100 MB.
const (
	segmentRecords = 1 << 19
	segmentBytes   = 1 << 30
)

func planLayer(purpose string, sources []sourceInfo) *layerInfo {
	l := &layerInfo{Rules: rulesVersion, Sources: countSources(sources)}
	var ids []uint64
	for _, s := range sources {
		l.Tally.add(s.Tally)
		l.Pruned = l.Pruned || s.Pruned
		l.WholeNewest = l.WholeNewest.latest(s.WholeNewest)
		ids = append(ids, s.ID, s.Tally.Sum[0])
	}

	for l.needsMoreSegments() {
		l.Bits++
	}
	l.Name = nameOf(purpose, ids)
	l.Segments = make([]segmentInfo, 1<<l.Bits)
	return l
}

func (l *layerInfo) needsMoreSegments() bool {
	records := l.Tally.Records >> l.Bits
	if records > segmentRecords || l.Tally.Bytes>>l.Bits > segmentBytes {
		return true
	}
	// Even a modest layer is cut up, to be built on several cores.
	return l.Bits < 4 && records > 1<<15
}

// buildSegments writes the given partitions, or all for nil.
func (b *builder) buildSegments(
	ctx context.Context, l *layerInfo, sources []sourceInfo, runs []extsort.Run, partitions []int,
) error {
	numbers := make(map[uint64]uint32, len(sources))
	for i, s := range sources {
		numbers[s.ID] = uint32(i)
	}
	if partitions == nil {
		for i := range l.Segments {
			partitions = append(partitions, i)
		}
	}

	b.Store.Sweep(l.dir(b.index.Dir))
	limit := b.mergers()
	if storage.TraitsOf(b.index.Dir).Remote && l.Tally.Records>>l.Bits < segmentRecords/4 {
		limit *= 4 // small segments spend their time waiting for the server
	}
	return ordered.Each(ctx, len(partitions), limit, func(ctx context.Context, i int) (err error) {
		partition := partitions[i]
		info := &l.Segments[partition]
		info.Sum, err = b.Store.WriteSummed(ctx, l.segmentName(b.index.Dir, partition), "", func(w io.Writer) error {
			s := newSegmentWriter(w, l.Bits, numbers)
			if err := extsort.Merge(ctx, runs, extsort.Partition(partition, l.Bits), s.add); err != nil {
				return err
			}
			info.Trailer, err = s.close()
			info.Stats = s.stats
			info.Reinterpreted = s.reinterpreted
			info.SiteFiles = new(s.siteFiles)
			info.Pages = s.pages.stats
			return err
		})
		return err
	})
}

// finishLayer checks that no capture or page was lost on the way, and writes the list of sources.
func (b *builder) finishLayer(ctx context.Context, l *layerInfo, sources []sourceInfo) error {
	var written int64
	var pages pageStats
	for i := range l.Segments {
		written += l.Segments[i].Stats.Captures
		pages.add(l.Segments[i].Pages)
	}
	if pages.Stored != l.Tally.Stored || pages.Rows != l.Tally.Stored+l.Tally.Silent {
		return fmt.Errorf("not all the pages that were read were written, so the staged work is not to be trusted "+
			"(%w): run the command again", extsort.ErrDamaged)
	}
	if written != l.Tally.Captures {
		return fmt.Errorf("%d captures were read and %d written, so the staged work is not to be trusted (%w): "+
			"run the command again", l.Tally.Captures, written, extsort.ErrDamaged)
	}
	return b.index.writeSources(ctx, l, sources)
}

var (
	errIndexChanged = errors.New("another writer changed the index")
	errNoCaptures   = errors.New("the sources hold no captures that could be indexed: " +
		"check that they are the right files")
	errNoPages = errors.New("the sources hold no pages or captures that could be indexed: " +
		"check that they are the right files, and have responses")
)

func (b *builder) errNothing() error {
	if b.Pages {
		return errNoPages
	}
	return errNoCaptures
}

// addLayer adds those of the sources that are new, and returns them.
func (b *builder) addLayer(
	ctx context.Context, m *manifest, sources []sourceInfo, job, purpose string,
	build func(*layerInfo, []sourceInfo) error,
) ([]sourceInfo, error) {
	// A round is repeated only if another writer has added some of the sources, so each has fewer.
	for {
		accepted := b.known.unknown(sources)
		if len(accepted) == 0 && len(b.known.layers) == 0 {
			return nil, b.errNothing()
		}
		if len(accepted) == 0 {
			return nil, nil
		}

		l := planLayer(purpose, accepted)
		if err := b.index.begin(ctx, m); err != nil {
			return nil, err
		}
		if err := build(l, accepted); err != nil {
			return nil, err
		}
		if err := b.finishLayer(ctx, l, accepted); err != nil {
			return nil, err
		}

		err := b.publishLayer(ctx, l, accepted, job)
		if !errors.Is(err, errIndexChanged) {
			return accepted, err
		}
	}
}

// publishLayer names a finished layer in the manifest. It fails with errIndexChanged if one of its sources is there.
func (b *builder) publishLayer(ctx context.Context, l *layerInfo, sources []sourceInfo, job string) error {
	return b.index.update(ctx, func(m *manifest) error {
		if err := b.known.load(ctx, b.index, m); err != nil {
			return err
		}
		if len(b.known.unknown(sources)) != len(sources) {
			return errIndexChanged
		}

		m.Layers = append(m.Layers, *l)
		if job != "" {
			m.Jobs = append(m.Jobs, job)
		}
		return nil
	})
}
