package policy

import (
	"math"

	"github.com/robotsieve/robotsieve/internal/pagemeta"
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

func (h holdings) hasFiles() bool { return h.files != [len(siteFiles)]bool{} }

// An annex goes with a slot, if the index has captures of site files. Of most origins those say nothing,
// and a row need only know which signals they check. Like a slot, it never changes.
type annex struct {
	// quiet holds the times of rows of which no site file speaks. It may be empty.
	quiet stretch
	// These are checked for a quiet row.
	atRetrieval, atLatest outsideSet
	// hasFetches is as in a dossier.
	hasFetches bool
}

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
	j.ownPage = nil
	j.annex = nil

	silent := true
	if !j.latestOnly {
		d := j.newDossier()
		j.gatherFiles(d, min(max(time, 0), math.MaxUint32-1), onRetrieval)
		a.atRetrieval = packOutside(d.checked())
		a.hasFetches = d.hasFetches
		a.quiet = stretchOf(d.steady.First, d.steady.Last)
		silent = d.isSilent()
	}
	if j.needsLatest {
		d := j.newDossier()
		j.gatherFiles(d, j.until(), onLatest)
		a.atLatest = packOutside(d.checked())
		a.hasFetches = a.hasFetches || d.hasFetches
		silent = silent && d.isSilent()
	}
	if !silent {
		a.quiet = stretch{}
	}
}

// quietly gives the signals that are checked for the judge's row, if it is known that none of them speaks.
func (j *judge) quietly(time int64, timing Timing) (outsideSet, bool) {
	var checked outsideSet
	for _, page := range [...]pagemeta.Reading{j.pageAtRetrieval(time, timing), j.pageAtLatest(time, timing)} {
		if !page.Page.IsZero() {
			return 0, false
		}
		if page.Checked {
			checked = packOutside(pageSignals)
		}
	}

	a := j.annex
	switch {
	case !j.holds.hasFiles():
		return checked, true
	case a == nil:
		return 0, false
	case timing == NoTime:
		return checked | a.atLatest, a.quiet.length > 0
	}
	return checked | a.atRetrieval | a.atLatest, a.quiet.has(time)
}
