package policy

import (
	"math"

	"github.com/robotsieve/robotsieve/internal/reservation"
	"github.com/robotsieve/robotsieve/robotsindex"
)

// holdings says which kinds of evidence outside robots.txt an index may have.
type holdings struct {
	files [len(siteFiles)]bool
	pages bool
	any   bool
}

func holdingsOf(index *robotsindex.Index) holdings {
	h := holdings{pages: index.HasPages()}
	h.any = h.pages
	for i, file := range siteFiles {
		h.files[i] = index.MayHave(file)
		h.any = h.any || h.files[i]
	}
	return h
}

// An annex goes with a slot, if the index has evidence outside robots.txt. Of most origins that evidence says
// nothing, and a row need only know which signals it checks. Like a slot, an annex never changes once it is filled.
type annex struct {
	// No signal speaks of a row whose time lies from first to last. The span may be empty.
	first, last uint32
	// These are checked for such a row.
	atRetrieval, atLatest outsideSet
	// These are as in a dossier, and hold at any time.
	pagesSpeak, hasFetches bool
}

// fillAnnex makes the annex of an origin, with its span round the time of the first row that has it.
func (j *judge) fillAnnex(a *annex, origin robotsindex.Origin, time int64) {
	j.origin = origin
	j.rawPath = "/"
	j.ownPage = nil
	j.annex = nil
	*a = annex{last: math.MaxUint32}

	silent := true
	note := func(d *dossier) outsideSet {
		silent = silent && d.isSilent() && !d.pagesSpeak
		a.pagesSpeak = d.pagesSpeak
		a.hasFetches = d.hasFetches
		return packOutside(d.checked())
	}
	if !j.latestOnly {
		d := j.gatherAtRetrieval(min(max(time, 0), math.MaxUint32), OwnTime)
		a.atRetrieval = note(d)
		a.first = uint32(max(d.steady.first, 0))
		a.last = uint32(min(d.steady.last, math.MaxUint32))
		j.annex = a
	}
	if j.needsLatest {
		a.atLatest = note(j.gatherAtLatest(time, OwnTime))
	}

	if !silent {
		a.first = 1
		a.last = 0
	}
}

// quietly gives the signals that are checked for a row, if it is known without the index that none of them speaks.
// The annex and the row's own page may be nil.
func (j *judge) quietly(a *annex, page *reservation.Reading, time int64, timing Timing) (outsideSet, bool) {
	var checked outsideSet
	if page != nil && page.Checked {
		if !page.Page.IsZero() {
			return 0, false
		}
		checked = packOutside(pageSignals)
	}

	switch {
	case !j.holds.any:
		return checked, true
	case a == nil:
		return 0, false
	case timing == NoTime:
		return checked | a.atLatest, a.first <= a.last
	}
	return checked | a.atRetrieval | a.atLatest, int64(a.first) <= time && time <= int64(a.last)
}
