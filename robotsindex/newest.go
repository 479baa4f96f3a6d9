package robotsindex

import (
	"cmp"
	"context"
	"math"
	"slices"
	"time"

	"github.com/robotsieve/robotsieve/internal/extsort"
	"github.com/robotsieve/robotsieve/internal/timeparse"
)

// endOfTime is later than any time that a fetch can hold.
const endOfTime = 1 << 40

// Newest returns the time of the index's newest robots.txt capture that is no
// failure, or if there is none that of its newest fetch. Site files do not count, unless
// no robots.txt was fetched. The first call may read several segments.
// Part of another index answers as that index did, so that it gives the same verdicts. Load must follow it.
func (h *History) Newest() int64 {
	x := h.index
	x.newestMu.Lock()
	defer x.newestMu.Unlock()
	newest, known := x.newest[h.blockedFails]
	if known {
		return newest
	}

	newest = h.findNewest(h.newestCapture)
	if whole := x.wholeNewest().under(h.blockedFails); whole != 0 && !timeparse.IsFuture(whole) {
		newest = max(newest, whole)
	}
	if newest == math.MinInt64 && (x.MayHave(TDMRep) || x.MayHave(AITxt)) {
		newest = h.findNewest(newestFetch)
	}
	if newest == math.MinInt64 {
		newest = min(x.Info().Newest, time.Now().Unix())
	}
	if h.err == nil {
		x.newest[h.blockedFails] = newest
	}
	return newest
}

// findNewest reads only the segments that have a fetch newer than the best so far.
func (h *History) findNewest(timeOf func(*entryCursor) int64) int64 {
	type candidate struct {
		layer     *layer
		partition int
		newest    int64
	}
	var candidates []candidate
	for _, l := range h.index.layers {
		for i := range l.Segments {
			candidates = append(candidates, candidate{l, i, l.Segments[i].Stats.Newest})
		}
	}
	slices.SortStableFunc(candidates, func(a, b candidate) int { return cmp.Compare(b.newest, a.newest) })

	best := int64(math.MinInt64)
	for _, c := range candidates {
		if c.newest <= best || h.err != nil {
			break
		}
		best = h.newestIn(c.layer, c.partition, best, timeOf)
	}
	return best
}

func (h *History) newestIn(l *layer, partition int, best int64, timeOf func(*entryCursor) int64) int64 {
	defer h.endRead(beginRead())
	// The context of Open may have ended, and a local index does not depend on it.
	e := h.index.entries(context.WithoutCancel(h.index.ctx), l, extsort.Partition(partition, l.Bits))
	for {
		more, err := e.next()
		if !h.ok(err) || !more {
			return best
		}
		if e.upTo(max(best, -endOfTime)) == e.len() || !isOriginKey(e.key) {
			continue
		}
		best = max(best, timeOf(e))
	}
}

// newestCapture returns math.MinInt64 for an origin that has only failures.
func (h *History) newestCapture(e *entryCursor) int64 {
	var c Capture
	if !h.Load(Origin{Name: e.key, Hash: e.hash}) || !h.InEffect(endOfTime, &c) {
		return math.MinInt64
	}
	return c.Time
}

func newestFetch(e *entryCursor) int64 {
	n := e.upTo(timeparse.LatestCredible())
	if n == 0 {
		return math.MinInt64
	}
	return e.fetch(n - 1).time()
}

// newestTimes is what Newest gives, without and with blockedFails. Zero stands for no time.
type newestTimes struct {
	Any       int64 `json:"any_unix"`
	Unblocked int64 `json:"unblocked_unix"`
}

func (t newestTimes) under(blockedFails bool) int64 {
	if blockedFails {
		return t.Unblocked
	}
	return t.Any
}

func (t newestTimes) latest(o newestTimes) newestTimes {
	return newestTimes{Any: max(t.Any, o.Any), Unblocked: max(t.Unblocked, o.Unblocked)}
}

func (x *Index) newestTimes() (newestTimes, error) {
	plain := x.NewHistory(false)
	defer plain.Release()
	strict := x.NewHistory(true)
	defer strict.Release()
	times := newestTimes{Any: plain.Newest(), Unblocked: strict.Newest()}
	return times, cmp.Or(plain.err, strict.err)
}

// wholeNewest is of the indexes that this one has parts of.
func (x *Index) wholeNewest() (times newestTimes) {
	for _, l := range x.layers {
		times = times.latest(l.WholeNewest)
	}
	return times
}
