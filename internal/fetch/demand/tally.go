package demand

import (
	"context"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"sync/atomic"

	"github.com/zeebo/xxh3"

	"github.com/robotsieve/robotsieve/internal/archived"
	"github.com/robotsieve/robotsieve/internal/extsort"
	"github.com/robotsieve/robotsieve/internal/fetch/ask"
	"github.com/robotsieve/robotsieve/internal/ordered"
	"github.com/robotsieve/robotsieve/internal/weburl"
	"github.com/robotsieve/robotsieve/sources"
)

const (
	stripeBits = 5
	stripes    = 1 << stripeBits
	// dealRows is how many URLs a worker sorts into stripes before it counts them.
	dealRows = 8192
)

// A tally adds rows up by origin and period. Its add is safe for concurrent use.
type tally struct {
	cuts    []int64
	timed   bool // whether the rows' times matter
	unwraps bool // whether the originals of archived copies are wanted
	dir     string
	stripes [stripes]stripe // by the top bits of a family's key

	rows, invalid, untimed, badLines atomic.Int64
}

func newTally(o *Options) *tally {
	t := &tally{
		cuts:    o.Cuts,
		timed:   o.Policy.NeedsTime(),
		unwraps: o.Policy.Needs().Originals,
		dir:     filepath.Join(o.Scratch, "tally"),
	}
	for i := range t.stripes {
		t.stripes[i].memory = o.Memory / stripes
		t.stripes[i].folder = extsort.Folder{
			Store: o.Store,
			Dir:   filepath.Join(t.dir, strconv.Itoa(i)),
		}
	}
	return t
}

// A visit is one URL of a row.
type visit struct {
	origin string
	id     cellID
	time   int64 // or ask.Never
}

// A dealer holds one worker's visits by stripe, so that a lock is taken once for many.
type dealer struct {
	piles   [stripes][]visit
	held    int
	invalid int64
}

func (t *tally) add(ctx context.Context, pages *sources.Pages, d *dealer) error {
	var untimed int64
	for row, url := range pages.URLs {
		page := archived.Page{URL: url, Time: archived.Time(pages.TimeOf(row))}
		if t.timed && !page.Time.Known {
			untimed++
		}
		if err := t.dealPage(ctx, d, page); err != nil {
			return err
		}
	}
	for i, url := range pages.MoreURLs {
		row := pages.MoreRows[i]
		page := archived.Page{URL: url, Time: archived.Time(pages.TimeOf(int(row)))}
		if err := t.dealPage(ctx, d, page); err != nil {
			return err
		}
	}

	t.rows.Add(int64(len(pages.Times)))
	t.untimed.Add(untimed)
	return t.collect(ctx, d)
}

func (t *tally) timeOf(page archived.Page) int64 {
	if !t.timed || !page.Time.Known {
		return ask.Never
	}
	return page.Time.Seconds
}

// dealPage deals a page and, if the policy judges them, its originals.
func (t *tally) dealPage(ctx context.Context, d *dealer, page archived.Page) error {
	err := t.deal(ctx, d, page.URL, t.timeOf(page))
	if err != nil || !t.unwraps {
		return err
	}
	for _, original := range archived.Originals(page) {
		if err := t.deal(ctx, d, original.URL, t.timeOf(original)); err != nil {
			return err
		}
	}
	return nil
}

func (t *tally) deal(ctx context.Context, d *dealer, url string, time int64) error {
	origin, _, ok := weburl.Split(url)
	if !ok {
		d.invalid++
		return nil
	}

	pile := &d.piles[familyKey(origin)>>(64-stripeBits)]
	*pile = append(*pile, visit{
		origin: origin,
		id:     xxh3.HashString128Seed(origin, uint64(periodOf(t.cuts, time))),
		time:   time,
	})
	d.held++
	if d.held < dealRows {
		return nil
	}
	return t.collect(ctx, d)
}

// periodOf is 0 for no time, and otherwise one more than the number of cuts up to the time.
func periodOf(cuts []int64, time int64) int {
	if time == ask.Never {
		return 0
	}
	before, atCut := slices.BinarySearch(cuts, time)
	if atCut {
		before++
	}
	return before + 1
}

// collect empties the dealer. It starts at any stripe, so that workers do not queue behind one another.
func (t *tally) collect(ctx context.Context, d *dealer) error {
	start := rand.N(stripes)
	for n := range stripes {
		i := (start + n) % stripes
		if err := t.stripes[i].add(ctx, d.piles[i], t.cuts); err != nil {
			return err
		}
		d.piles[i] = d.piles[i][:0]
	}

	t.invalid.Add(d.invalid)
	d.invalid = 0
	d.held = 0
	return nil
}

// finish follows the last add.
func (t *tally) finish(ctx context.Context, workers int) error {
	return ordered.Each(ctx, stripes, workers, func(ctx context.Context, i int) error {
		return t.stripes[i].finish(ctx, t.cuts)
	})
}

// families visits each family in the order of their keys. It holds until visit returns.
func (t *tally) families(ctx context.Context, visit func(*family) error) error {
	for i := range t.stripes {
		if err := mergeFamilies(ctx, t.stripes[i].runs(), visit); err != nil {
			return err
		}
	}
	return nil
}

// remove may leave files behind, which then go with the plan's folder.
func (t *tally) remove() { _ = os.RemoveAll(t.dir) }
