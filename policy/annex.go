package policy

import (
	"math"
	"sort"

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
// nothing, and a row need only know which signals it checks. Like a slot, it fills a cache line and never changes.
type annex struct {
	// quiet holds the times of rows of which no signal speaks. It may be empty.
	quiet stretch
	// seen holds those of them that are near a page of the origin that was read. Unused ones are empty.
	seen [annexVisits]stretch
	// These are checked for a quiet row, the first without regard to seen.
	atRetrieval, atLatest outsideSet
	// These are as in a dossier, and hold at any time.
	pagesSpeak, hasFetches bool
	_                      [4]byte
}

const annexVisits = 6

// A stretch is so many seconds from a start.
type stretch struct{ start, length uint32 }

// stretchOf leaves out the times that do not fit.
func stretchOf(first, last int64) stretch {
	start := min(max(first, 0), math.MaxUint32)
	end := min(last, math.MaxUint32-1) + 1
	return stretch{uint32(start), uint32(max(end-start, 0))}
}

func (s stretch) has(time int64) bool { return uint64(time-int64(s.start)) < uint64(s.length) }

// fillAnnex makes the annex of an origin, for the times round that of the first row that has it.
func (j *judge) fillAnnex(a *annex, origin robotsindex.Origin, time int64) {
	*a = annex{quiet: stretchOf(0, afterAll)}
	if origin.Name == "" {
		return
	}
	j.origin = origin
	j.rawPath = "/"
	j.ownPage = nil
	j.annex = nil

	silent := true
	if !j.latestOnly {
		silent = j.fillForRetrieval(a, min(max(time, 0), math.MaxUint32-1))
		j.annex = a
	}
	if j.needsLatest {
		d := j.gatherAtLatest(time, OwnTime)
		a.atLatest = packOutside(d.checked())
		a.pagesSpeak = d.pagesSpeak
		a.hasFetches = d.hasFetches
		silent = silent && d.isSilent()
	}
	if !silent || a.pagesSpeak {
		a.quiet = stretch{}
	}
}

// fillForRetrieval reports whether the site's files are silent at the time.
func (j *judge) fillForRetrieval(a *annex, time int64) bool {
	d := j.newDossier()
	j.gatherFiles(d, time, onRetrieval)
	a.atRetrieval = packOutside(d.checked())
	a.hasFetches = d.hasFetches

	j.visits, a.pagesSpeak = j.history.PageSpans(j.origin, j.visits)
	later := sort.Search(len(j.visits), func(i int) bool { return j.visits[i].First > time })
	first := max(min(later-annexVisits/2, len(j.visits)-annexVisits), 0)
	end := min(first+annexVisits, len(j.visits))
	for i, visit := range j.visits[first:end] {
		a.seen[i] = stretchOf(visit.First, visit.Last)
	}
	if first > 0 {
		d.steady.cut(time, j.visits[first-1].Last+1)
	}
	if end < len(j.visits) {
		d.steady.cut(time, j.visits[end].First)
	}

	a.quiet = stretchOf(d.steady.First, d.steady.Last)
	return d.isSilent()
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
		return checked | a.atLatest, a.quiet.length > 0
	}

	var seen uint32
	for _, s := range a.seen {
		seen |= bit(s.has(time))
	}
	checked |= packOutside(pageSignals) * outsideSet(seen)
	return checked | a.atRetrieval | a.atLatest, a.quiet.has(time)
}
