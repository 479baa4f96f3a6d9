package robotsindex

import (
	"cmp"
	"context"
	"fmt"
	"sync"

	"github.com/zeebo/xxh3"

	"github.com/robotsieve/robotsieve/internal/extsort"
	"github.com/robotsieve/robotsieve/internal/ordered"
)

// maxRecordBytes bounds what another index may claim for the average record.
const maxRecordBytes = 1 << 20

// count reads and checks the records of a copy, but for their bodies. It returns the sources as the new layer has them.
func (c *layerCopy) count(ctx context.Context, workers int) ([]sourceInfo, error) {
	var mu sync.Mutex
	counted := map[*sourceInfo]tally{}
	err := ordered.Each(ctx, len(c.layer.Segments), workers, func(ctx context.Context, partition int) error {
		tallies, err := c.countPartition(ctx, partition)
		mu.Lock()
		defer mu.Unlock()
		for source, t := range tallies {
			t.add(counted[source])
			counted[source] = *t
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	if c.selected == nil {
		return c.wholeSources(counted)
	}
	return c.partSources(counted)
}

func (c *layerCopy) countPartition(ctx context.Context, partition int) (map[*sourceInfo]*tally, error) {
	h := c.index.NewHistory(false)
	defer h.Release()

	tallies := map[*sourceInfo]*tally{}
	var identity []byte
	err := c.eachRecord(ctx, extsort.Partition(partition, c.layer.Bits), func(r *copiedRecord) error {
		if r.typ == typeOriginal && r.b != "" {
			if _, from := h.fileAt(r.a, r.time, r.b); from == nil {
				return cmp.Or(h.err, r.segment.malformed())
			}
		}
		t := tallies[r.from]
		if t == nil {
			t = &tally{}
			tallies[r.from] = t
		}
		t.add(r.tally())

		// The sum goes by what a record says. The place of a silent fetch is part of its URL's hash.
		says := r.staged
		says.source = r.hash
		if says.typ != typeSilent {
			says.place = 0
		}
		identity = says.appendTo(identity[:0])
		sum := xxh3.Hash128(identity)
		t.add(tally{Sum: [2]uint64{sum.Hi, sum.Lo}})
		return nil
	})
	return tallies, err
}

// tally counts one record.
func (s *staged) tally() tally {
	switch s.typ {
	case typeOriginal:
		return tally{Records: 1}
	case typePage:
		return tally{Records: 1, Pages: 1, Stored: 1, Oldest: s.time, Newest: s.time}
	case typeSilent:
		return tally{Records: 1, Pages: 1, Silent: 1, Oldest: s.time, Newest: s.time}
	default:
		return tally{Records: 1, Captures: 1, Oldest: s.time, Newest: s.time}
	}
}

// bytesOf estimates the size of so many of a source's records.
func (t *tally) bytesOf(records int64) int64 {
	return records * min(max(t.Bytes/max(t.Records, 1), 0), maxRecordBytes)
}

// wholeSources keeps the sums, so the copy has the identity of the original and knows the same sources.
func (c *layerCopy) wholeSources(counted map[*sourceInfo]tally) (sources []sourceInfo, err error) {
	// The silent fetches of the sources that are left out cannot be told from the others, and are copied too.
	surplus := counted[c.silentSource].Silent
	for s := range c.ids {
		surplus -= s.Tally.Silent
	}

	for i := range c.sources {
		s := &c.sources[i]
		if _, wanted := c.ids[s]; !wanted {
			continue
		}
		found := counted[s]
		fits := found.Captures == s.Tally.Captures && found.Stored == s.Tally.Stored
		if !fits || surplus < 0 || s.Tally.Silent < 0 || s.Tally.pagesWithoutURL() < 0 {
			what := fmt.Sprintf("the counts of %.200q are not those of the segments", s.Name)
			return nil, damaged(c.layer.listName(c.index.folder.Dir), what)
		}

		copied := *s
		copied.Tally.Records = found.Records
		copied.Tally.Bytes = s.Tally.bytesOf(found.Records)
		if s == c.silentSource {
			copied.Tally.add(tally{Pages: surplus, Silent: surplus})
		}
		sources = append(sources, copied)
	}
	return sources, nil
}

func (c *layerCopy) partSources(counted map[*sourceInfo]tally) (sources []sourceInfo, err error) {
	newest, err := c.index.newestTimes()
	if err != nil {
		return nil, err
	}
	for i := range c.sources {
		s := &c.sources[i]
		found, ok := counted[s]
		if !ok {
			continue
		}
		found.Bytes = s.Tally.bytesOf(found.Records)
		sources = append(sources, sourceInfo{
			Name:        s.Name,
			ID:          c.ids[s],
			Tally:       found,
			Unversioned: s.Unversioned,
			Pruned:      true,
			PagesOf:     c.idInCopy(s.PagesOf),
			WholeNewest: newest,
		})
	}
	return sources, nil
}
