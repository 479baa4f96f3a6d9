package robotsindex

import (
	"context"
	"os"

	"github.com/zeebo/xxh3"

	"github.com/robotsieve/robotsieve/internal/extsort"
	"github.com/robotsieve/robotsieve/internal/timeparse"
)

// Batch is records from many sources, of which each may give only a few.
type Batch struct {
	// Name tells whether the index has the batch already.
	Name string
	// Read passes each record to add, with the name of its source. One with an invalid URL or time is skipped.
	// A batch without Read is empty.
	Read func(add func(source string, r *Record) error) error
}

// AddBatch adds a batch as one layer. It leaves an index that opens even if there are no records.
// Shards only keep their staging apart: each one's layer shows at once, without Merge.
// OnlyRobots and Sites do not apply.
func AddBatch(ctx context.Context, dir string, batch Batch, o BuildOptions) (added Added, err error) {
	b, done, err := startBuild(ctx, dir, "batch", o)
	if err != nil {
		return added, err
	}
	defer done()
	_ = os.RemoveAll(b.scratch()) // of a process that was killed

	m, err := b.refresh(ctx)
	if err != nil {
		return added, err
	}
	in := &Writer{ctx: ctx, sorter: extsort.Sorter{Store: b.Store, Memory: b.sorterMemory(nil), Dir: b.scratch()}}
	defer in.sorter.Release()
	sources, err := in.readBatch(batch)
	if err != nil {
		return added, err
	}

	added.Sources = len(sources)
	if len(b.known.unknown(sources)) == 0 {
		added.count(nil)
		return added, b.addEmptyLayer(ctx, m, newestTimes{})
	}
	runs, err := b.narrow(ctx, in.sorter.Runs(), extsort.All)
	if err != nil {
		return added, err
	}
	accepted, err := b.addLayer(ctx, m, sources, "", "batch", func(l *layerInfo, accepted []sourceInfo) error {
		return b.buildSegments(ctx, l, accepted, runs, nil)
	})
	added.count(accepted)
	return added, err
}

// readBatch sorts the records of all sources together, and keeps a tally for each source.
func (in *Writer) readBatch(batch Batch) ([]sourceInfo, error) {
	if batch.Read == nil {
		return nil, nil
	}

	var sources []sourceInfo
	numbers := map[string]int{}
	chunk := in.NewChunk()
	err := batch.Read(func(name string, r *Record) error {
		number, seen := numbers[name]
		if !seen {
			number = len(sources)
			numbers[name] = number
			sources = append(sources, sourceInfo{Name: name, ID: xxh3.HashString(batch.Name + "\x00" + name)})
		}

		source := &sources[number]
		in.source = source.ID
		if timeparse.IsFuture(r.Time) || chunk.Add(r) != nil {
			chunk.Skip()
		}
		source.Tally.add(chunk.tally)
		chunk.tally = tally{}

		if !chunk.Full() {
			return nil
		}
		return in.Commit(chunk)
	})
	if err != nil {
		return nil, err
	}
	return sources, in.Commit(chunk)
}

// addEmptyLayer gives an index that has no layer one without captures.
func (b *builder) addEmptyLayer(ctx context.Context, m *manifest, wholeNewest newestTimes) error {
	if len(m.Layers) > 0 {
		return nil
	}
	if err := b.index.begin(ctx, m); err != nil {
		return err
	}

	l := planLayer("empty", nil)
	l.WholeNewest = wholeNewest
	if err := b.buildSegments(ctx, l, nil, nil, nil); err != nil {
		return err
	}
	if err := b.finishLayer(ctx, l, nil); err != nil {
		return err
	}
	return b.index.update(ctx, func(m *manifest) error {
		if len(m.Layers) == 0 {
			m.Layers = append(m.Layers, *l)
		}
		return nil
	})
}
