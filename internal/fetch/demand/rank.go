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

func (s sizes) add(f *family) {
	for i := range f.members {
		s[f.members[i].rows]++
	}
}

// A bar lets the largest origins pass: those with more than so many rows, and the first few with just so many.
type bar struct {
	rows, ties int64
}

func (b *bar) passes(rows int64) bool {
	if rows != b.rows {
		return rows > b.rows
	}
	b.ties--
	return b.ties >= 0
}

// largest returns the bar that n origins pass, and the rows that they hold.
func (s sizes) largest(n int64) (b bar, held int64) {
	for _, rows := range slices.Backward(slices.Sorted(maps.Keys(s))) {
		b.rows = rows
		b.ties = min(s[rows], n)
		held += rows * b.ties
		n -= b.ties
		if n == 0 {
			break
		}
	}
	return b, held
}

// rankKey puts the most rows first.
func rankKey(rows int64) uint64 { return uint64(math.MaxInt64 - rows) }

// A ranker sorts the chosen families by rows. The sort is stable, so ties stay in the order of the families' keys.
type ranker struct {
	*Options
	needs  policy.Needs
	top    bar
	sorter extsort.Sorter
	chosen family
	record []byte
}

// rank fills in the plan from the tally.
func (p *Plan) rank(ctx context.Context, o *Options, counts *tally) error {
	if err := counts.finish(ctx, o.Workers); err != nil {
		return err
	}
	top, err := topBar(ctx, counts, o.Top)
	if err != nil {
		return err
	}

	r := &ranker{
		Options: o,
		needs:   p.needs,
		top:     top,
		sorter: extsort.Sorter{
			Store:  o.Store,
			Memory: o.Memory / 2,
			Dir:    o.Scratch,
		},
	}
	all := sizes{}
	err = counts.families(ctx, func(f *family) error {
		all.add(f)
		r.add(f)
		return r.sorter.Settle(ctx)
	})
	if err != nil {
		return err
	}

	p.Totals = totalsOf(counts, all)
	p.ranking, err = r.runs(ctx)
	return err
}

func topBar(ctx context.Context, counts *tally, top int64) (bar, error) {
	if top == 0 {
		return bar{}, nil
	}

	all := sizes{}
	err := counts.families(ctx, func(f *family) error {
		all.add(f)
		return nil
	})
	b, _ := all.largest(top)
	return b, err
}

func totalsOf(counts *tally, all sizes) Totals {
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
func (r *ranker) add(f *family) {
	r.chosen.reset(f.key)
	for _, m := range f.members {
		// The bar sees the origins of every shard, so that all shards break its ties alike.
		if r.top.passes(m.rows) && r.inShard(m.origin) {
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
	return r.Shards <= 1 || xxh3.HashString(weburl.Site(origin))%uint64(r.Shards) == uint64(r.Shard)
}

// runs ends the ranking, in few enough runs to be merged at once.
func (r *ranker) runs(ctx context.Context) ([]extsort.Run, error) {
	folder := extsort.Folder{
		Store: r.Store,
		Dir:   r.Scratch,
	}
	combine := func(ctx context.Context, w io.Writer, runs []extsort.Run) error {
		return extsort.Combine(ctx, w, runs, extsort.All)
	}
	return folder.Narrow(ctx, r.sorter.Runs(), extsort.FanIn, r.Workers, combine)
}
