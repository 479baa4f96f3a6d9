package policy

import (
	"slices"
	"sync"
	"time"

	"github.com/robotsieve/robotsieve/internal/archived"
	"github.com/robotsieve/robotsieve/internal/weburl"
	"github.com/robotsieve/robotsieve/robotsindex"
)

// cacheBytes bounds the compiled rules that a Decider keeps.
const cacheBytes = 96 << 20

// Decider applies a policy to an index. It is safe for concurrent use.
type Decider struct {
	policy   *Policy
	index    *robotsindex.Index
	cache    *cache
	twins    []int
	horizon  int64
	wildcard bool // whether the policy needs the rules of the * groups

	holdings  func() holdings
	siteCache siteCache

	mu          sync.Mutex
	table       *slotTable
	tablePages  int
	startSmall  bool
	extraMemory int64
}

// NewDecider makes a Decider, whose calls fail once the index is closed.
func NewDecider(p *Policy, index *robotsindex.Index) *Decider {
	info := index.Info()
	d := &Decider{
		policy:     p,
		index:      index,
		cache:      newCache(cacheBytes, info.Bodies),
		horizon:    p.horizon(),
		wildcard:   p.needsWildcard(),
		holdings:   sync.OnceValue(func() holdings { return holdingsOf(index) }),
		tablePages: usualPages,
		startSmall: info.Origins < smallIndex,
	}

	scheme := slices.Contains(p.fallback, "scheme")
	www := slices.Contains(p.fallback, "www")
	for i, tried := range []bool{scheme, www, scheme && www} {
		if tried {
			d.twins = append(d.twins, i)
		}
	}
	return d
}

// SetExtraMemory lets DecideRows use so many bytes more, to remember more than 1.5 million origins at once.
// It changes no verdict. Call it before the first batch.
func (d *Decider) SetExtraMemory(bytes int64) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.extraMemory = max(bytes, 0)
}

// Decide gives the verdict for a page. The zero time stands for a page without
// one. A URL that cannot be read is an unknown, not an error.
func (d *Decider) Decide(url string, fetched time.Time) (Verdict, error) {
	page := pageAt(url, fetched)
	verdict, err := d.decidePage(page)
	if err != nil {
		return Verdict{}, err
	}
	return d.decideOriginals(page, verdict)
}

func (d *Decider) decidePage(page archived.Page) (Verdict, error) {
	j, f := d.decideOne(page)
	defer j.history.Release()
	if err := j.err(); err != nil {
		return Verdict{}, err
	}
	return d.verdict(f), nil
}

func (d *Decider) decideOne(page archived.Page) (*judge, *finding) {
	j := d.newJudge()
	f := &finding{}
	origin, path, _ := weburl.Split(page.URL)
	j.decide(robotsindex.NewOrigin(origin), path, page.Time, page.Timing, f)
	return j, f
}

func (d *Decider) verdict(f *finding) Verdict {
	var v Verdict
	d.policy.spell(&f.shape, &v.Ruling)
	if f.basis != noBasis {
		v.CapturedAt = time.Unix(f.capture.Time, 0).UTC()
	}
	if f.ofTwin {
		v.Origin = f.origin
	}
	return v
}

// slotTable makes a table when the first batch needs one, and another whenever that is full.
func (d *Decider) slotTable() *slotTable {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.table != nil && !d.table.full.Load() {
		return d.table
	}

	annexed := d.holdings().hasFiles()
	pages := d.tablePages + pagesIn(d.extraMemory, annexed)
	if d.table == nil && d.startSmall {
		pages = min(pages, smallPages)
	}
	d.table = newSlotTable(pages)
	d.table.annexed = annexed
	return d.table
}
