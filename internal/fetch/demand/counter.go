package demand

import (
	"context"
	"encoding/binary"
	"os"
	"path/filepath"
	"slices"
	"sync/atomic"

	"github.com/robotsieve/robotsieve/internal/extsort"
	"github.com/robotsieve/robotsieve/internal/fetch/provider"
	"github.com/robotsieve/robotsieve/internal/weburl"
	"github.com/robotsieve/robotsieve/policy"
	"github.com/robotsieve/robotsieve/sources"
)

// periodSize is the bytes of the period that follows an origin in the name of a group.
const periodSize = 4

// tableEntrySize is about the memory of one origin and period in a worker's table.
const tableEntrySize = 160

var spanCodec = extsort.Codec[span]{Append: appendSpan, Add: addEncodedSpan}

// A counter adds rows up by origin and period, under the key of their site group.
type counter struct {
	policy Policy
	needs  policy.Needs
	cuts   []int64
	dir    string
	spans  *extsort.GroupBy[span]
	// tableSize is how many origins and periods a worker adds up by itself before it passes them on.
	tableSize int

	rows, invalid, untimed, badLines atomic.Int64
}

// newCounter gives half of the memory to the group-by, and half to the workers' tables.
func newCounter(o *Options) *counter {
	folder := extsort.Folder{Store: o.Store, Dir: filepath.Join(o.Scratch, "counts")}
	return &counter{
		policy:    o.Policy,
		needs:     o.needs(),
		cuts:      o.Cuts,
		dir:       folder.Dir,
		spans:     extsort.NewGroupBy(spanCodec, folder, o.Memory/2, &extsort.ChunkPool{}),
		tableSize: o.Memory / 2 / o.Workers / tableEntrySize,
	}
}

// A countWorker is one goroutine's way into a counter. Its table keeps a corpus of few origins off the disk.
type countWorker struct {
	counter *counter
	table   extsort.GroupTable[span]
	out     *extsort.GroupWriter[span]
	name    []byte
}

func (c *counter) newWorker() *countWorker { return &countWorker{counter: c, out: c.spans.NewWriter()} }

func (w *countWorker) add(ctx context.Context, pages *sources.Pages) error {
	timed := w.counter.policy.NeedsTime()
	var untimed int64
	for row, url := range pages.URLs {
		time := pages.TimeOf(row)
		if timed && !time.Known {
			untimed++
		}
		w.addPage(policy.TimedURL{URL: url, Time: time})
	}
	for i, url := range pages.MoreURLs {
		w.addPage(policy.TimedURL{URL: url, Time: pages.TimeOf(int(pages.MoreRows[i]))})
	}

	w.counter.rows.Add(int64(len(pages.Times)))
	w.counter.untimed.Add(untimed)
	if w.table.Len() < w.counter.tableSize {
		return nil
	}
	return w.flush(ctx)
}

// addPage counts a page, and the originals by which the policy decides it too.
func (w *countWorker) addPage(page policy.TimedURL) {
	w.addURL(page)
	for _, original := range w.counter.policy.Originals(page) {
		w.addURL(original)
	}
}

func (w *countWorker) addURL(page policy.TimedURL) {
	origin, _, ok := weburl.Split(page.URL)
	if !ok {
		w.counter.invalid.Add(1)
		return
	}

	time, period := w.counter.place(page.Time)
	w.name = append(w.name[:0], origin...)
	w.name = binary.BigEndian.AppendUint32(w.name, uint32(period))
	w.table.Find(siteGroupKey(origin), w.name).add(span{period: period, rows: 1, first: time, last: time})
}

// place gives the time at which a row needs evidence, and its period.
func (c *counter) place(at policy.RowTime) (time int64, period int) {
	switch {
	case !at.Known || !c.policy.NeedsTime():
		return provider.Never, 0
	case at.Seconds >= c.needs.Horizon:
		return at.Seconds, periodOf(c.cuts, at.Seconds)
	case c.needs.AtLatest:
		return provider.Never, 0
	}
	return provider.Never, oldPeriod
}

// periodOf is 0 for no time, and otherwise one more than the number of cuts up to the time.
func periodOf(cuts []int64, time int64) int {
	if time == provider.Never {
		return 0
	}
	before, atCut := slices.BinarySearch(cuts, time)
	if atCut {
		before++
	}
	return before + 1
}

// flush empties the worker's table into the counter. It must follow the last add.
func (w *countWorker) flush(ctx context.Context) error {
	err := w.table.Each(func(key uint64, name string, sum *span) error {
		return w.out.Add(ctx, extsort.PartitionOf(key), key, name, sum)
	})
	if err != nil {
		return err
	}
	w.table.Reset()
	return w.out.Flush(ctx)
}

// eachSiteGroup visits the site groups in the order of their keys. One holds until visit returns.
func (c *counter) eachSiteGroup(ctx context.Context, visit func(*siteGroup) error) error {
	var group siteGroup
	add := func(key uint64, name string, sum *span) error {
		if key != group.key && len(group.members) > 0 {
			if err := visit(&group); err != nil {
				return err
			}
		}
		if key != group.key {
			group.reset(key)
		}
		group.member(name[:len(name)-periodSize]).add(*sum)
		return nil
	}

	reader := c.spans.NewReader()
	for partition := range extsort.PartitionCount {
		if err := reader.ReadSorted(ctx, partition, add); err != nil {
			return err
		}
	}
	if len(group.members) == 0 {
		return nil
	}
	return visit(&group)
}

// remove may leave files behind, which then go with the plan's folder.
func (c *counter) remove() { _ = os.RemoveAll(c.dir) }
