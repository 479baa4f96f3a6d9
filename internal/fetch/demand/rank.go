package demand

import (
	"context"
	"io"
	"maps"
	"math"
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/robotsieve/robotsieve/internal/extsort"
	"github.com/robotsieve/robotsieve/internal/weburl"
	"github.com/robotsieve/robotsieve/policy"
)

// sizes counts the origins that have each number of rows. N rows make under √(2N) different numbers.
type sizes map[int64]int64

// A threshold lets the largest origins pass: those with more than so many rows, and the first few with just so many.
type threshold struct {
	rows, ties int64
}

func (t *threshold) passes(rows int64) bool {
	if rows != t.rows {
		return rows > t.rows
	}
	t.ties--
	return t.ties >= 0
}

// largest returns the threshold that n origins pass, and the rows that they hold.
func (s sizes) largest(n int64) (t threshold, held int64) {
	for _, rows := range slices.Backward(slices.Sorted(maps.Keys(s))) {
		t.rows = rows
		t.ties = min(s[rows], n)
		held += rows * t.ties
		n -= t.ties
		if n == 0 {
			break
		}
	}
	return t, held
}

// rankKey puts the most rows first.
func rankKey(rows int64) uint64 { return uint64(math.MaxInt64 - rows) }

// A ranker sorts the chosen site groups by rows. The sort is stable, so ties stay in the order of their keys.
type ranker struct {
	options *Options
	needs   policy.Needs
	top     threshold
	sorter  extsort.Sorter
	chosen  siteGroup
	record  []byte

	shardURLs int64
}

// rank fills in the plan from the counter.
func (p *Plan) rank(ctx context.Context, o *Options, counts *counter) error {
	top, err := topThreshold(ctx, counts, o.Top)
	if err != nil {
		return err
	}

	r := &ranker{
		options: o,
		needs:   p.needs,
		top:     top,
		sorter: extsort.Sorter{
			Store:  o.Store,
			Memory: o.Memory / 2,
			Dir:    o.Scratch,
		},
	}
	all := sizes{}
	var old int64
	err = counts.eachSiteGroup(ctx, func(g *siteGroup) error {
		for _, m := range g.members {
			all[m.rows+m.old]++
			old += m.old
		}
		r.add(g)
		return r.sorter.Settle(ctx)
	})
	if err != nil {
		return err
	}

	p.Totals = totalsOf(counts, all)
	p.Old = old
	p.ShardURLs = r.shardURLs
	p.ranking, err = r.runs(ctx)
	return err
}

func topThreshold(ctx context.Context, counts *counter, top int64) (threshold, error) {
	if top == 0 {
		return threshold{}, nil
	}

	all := sizes{}
	err := counts.eachSiteGroup(ctx, func(g *siteGroup) error {
		for _, m := range g.members {
			all[m.rows]++
		}
		return nil
	})
	t, _ := all.largest(top)
	return t, err
}

func totalsOf(counts *counter, all sizes) Totals {
	totals := Totals{
		Rows:     counts.rows.Load(),
		Invalid:  counts.invalid.Load(),
		Untimed:  counts.untimed.Load(),
		BadLines: counts.badLines.Load(),
	}
	for rows, origins := range all {
		totals.Origins += origins
		totals.URLs += rows * origins
	}

	for _, n := range []int64{1_000, 10_000, 100_000} {
		share := Share{Origins: n}
		_, share.Rows = all.largest(n)
		totals.Largest = append(totals.Largest, share)
	}
	return totals
}

// add ranks the members that are among the top, and in this shard.
func (r *ranker) add(g *siteGroup) {
	r.chosen.reset(g.key)
	for _, m := range g.members {
		inShard := r.inShard(m.origin)
		if inShard {
			r.shardURLs += m.rows + m.old
		}
		// The threshold sees the origins of every shard, so that all shards break its ties alike.
		if m.rows > 0 && r.top.passes(m.rows) && inShard {
			r.chosen.members = append(r.chosen.members, m)
		}
	}
	r.record = r.chosen.appendTo(r.record[:0])

	// The twins of a lone origin all have its rows, so there is no need to name them yet.
	if len(r.chosen.members) == 1 {
		r.sorter.Add(rankKey(r.chosen.members[0].rows), r.record)
		return
	}

	targets := r.chosen.targets(&r.needs)
	for i, t := range targets {
		ranked := slices.ContainsFunc(targets[:i], func(other target) bool { return other.rows == t.rows })
		if !ranked {
			r.sorter.Add(rankKey(t.rows), r.record)
		}
	}
}

func (r *ranker) inShard(origin string) bool {
	o := r.options
	return o.Shards <= 1 || xxh3.HashString(weburl.Site(origin))%uint64(o.Shards) == uint64(o.Shard)
}

// runs ends the ranking, in few enough runs to be merged at once.
func (r *ranker) runs(ctx context.Context) ([]extsort.Run, error) {
	folder := extsort.Folder{
		Store: r.options.Store,
		Dir:   r.options.Scratch,
	}
	combine := func(ctx context.Context, w io.Writer, runs []extsort.Run) error {
		return extsort.Combine(ctx, w, runs, extsort.All)
	}
	return folder.Narrow(ctx, r.sorter.Runs(), extsort.FanIn, r.options.Workers, combine)
}
