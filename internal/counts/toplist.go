package counts

import (
	"cmp"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/robotsieve/robotsieve/audit"
)

func newSite(name string, f *figures) audit.Site {
	return audit.Site{
		Name: name,
		Tally: audit.Tally{
			Rows:          f[rowsFigure],
			Kept:          f[rowsFigure] - f[droppedFigure],
			Dropped:       f[droppedFigure],
			Bytes:         f[bytesFigure],
			DroppedBytes:  f[droppedBytesFigure],
			Tokens:        f[tokensFigure],
			DroppedTokens: f[droppedTokensFigure],
		},
		Unknown:   f[unknownFigure],
		NearMiss:  f[nearMissFigure],
		BadLabel:  f[badLabelFigure],
		SlidToken: f[slidTokenFigure],
	}
}

// A topList keeps the sites with the highest scores.
type topList struct {
	most  int
	floor *atomic.Pointer[scored] // nothing that ranks below it can get in, here or in a fork
	items []scored
}

func newTopList(most int) topList { return topList{most: most, floor: new(atomic.Pointer[scored])} }

// fork returns a list for another goroutine, to be merged later.
func (t *topList) fork() topList { return topList{most: t.most, floor: t.floor} }

type scored struct {
	score int64
	site  *audit.Site
}

func (t *topList) offer(score int64, name string, f *figures) {
	if score <= 0 {
		return
	}
	floor := t.floor.Load()
	if floor != nil && (score < floor.score || score == floor.score && name > floor.site.Name) {
		return
	}

	site := newSite(strings.Clone(name), f)
	t.items = append(t.items, scored{score, &site})
	if len(t.items) >= 2*t.most+1000 {
		t.trim()
	}
}

func (t *topList) trim() {
	slices.SortFunc(t.items, func(a, b scored) int {
		if a.score != b.score {
			return cmp.Compare(b.score, a.score)
		}
		return strings.Compare(a.site.Name, b.site.Name)
	})
	if len(t.items) >= t.most {
		t.items = t.items[:t.most]
		t.floor.Store(new(t.items[t.most-1]))
	}
}

func (t *topList) merge(other *topList) {
	t.items = append(t.items, other.items...)
	t.trim()
}

func (t *topList) sites() []audit.Site {
	t.trim()
	sites := make([]audit.Site, len(t.items))
	for i, item := range t.items {
		sites[i] = *item.site
	}
	return sites
}
