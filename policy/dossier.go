package policy

import (
	"cmp"
	"fmt"
	"math"

	"github.com/robotsieve/robotsieve/internal/pagemeta"
	"github.com/robotsieve/robotsieve/robotsindex"
)

// The site files, by their place in a dossier.
const (
	tdmrepFile = iota
	aiTxtFile
)

var siteFiles = [...]robotsindex.SiteFile{tdmrepFile: robotsindex.TDMRep, aiTxtFile: robotsindex.AITxt}

// afterAll is later than any capture.
const afterAll = 1 << 40

// A dossier is the evidence outside robots.txt for one row at one time.
type dossier struct {
	files [len(siteFiles)]siteCapture
	page  pagemeta.Reading

	// These are for an annex.
	steady     span // of the times that have the same files
	hasFetches bool // of a site file, from the origin or a twin
}

// A siteCapture is the capture of a site file that is in effect, if it has a basis.
type siteCapture struct {
	robotsindex.Capture
	basis  basis
	origin robotsindex.Origin
	rules  *siteRules // nil if the site had no such file
	// expired is the first file that was passed over for its age.
	expired *siteRules
}

// A span is the seconds from First to Last.
type span struct{ First, Last int64 }

// cut narrows a span round a time, given that something changes at the start of the second edge.
func (s *span) cut(time, edge int64) {
	if edge <= time {
		s.First = max(s.First, edge)
	} else {
		s.Last = min(s.Last, edge-1)
	}
}

// checked gives the signals of which at least one source was seen.
func (d *dossier) checked() (checked Signals) {
	if d.page.Checked {
		checked = pageSignals
	}
	for i := range d.files {
		if d.files[i].basis != noBasis {
			checked |= fileSignals[i]
		}
	}
	return checked
}

// isSilent reports whether no signal can speak, whatever the path.
func (d *dossier) isSilent() bool {
	for i := range d.files {
		if d.files[i].rules != nil || d.files[i].expired != nil {
			return false
		}
	}
	return d.page.Page.IsZero()
}

// newDossier reuses the judge's.
func (j *judge) newDossier() *dossier {
	j.dossier = dossier{steady: span{First: math.MinInt64, Last: math.MaxInt64}}
	return &j.dossier
}

// gatherAtRetrieval returns what holds until the next gathering.
func (j *judge) gatherAtRetrieval(time int64, timing Timing) *dossier {
	d := j.newDossier()
	d.page = j.pageAtRetrieval(time, timing)
	if timing == NoTime || j.origin.Name == "" {
		return d
	}

	b := onRetrieval
	if timing == AssumedTime {
		b = onAssumed
	}
	j.gatherFiles(d, time, b)
	return d
}

// gatherAtLatest is like gatherAtRetrieval.
func (j *judge) gatherAtLatest(time int64, timing Timing) *dossier {
	d := j.newDossier()
	d.page = j.pageAtLatest(time, timing)
	if j.origin.Name != "" {
		j.gatherFiles(d, j.until(), onLatest)
	}
	return d
}

// until is the time of the latest evidence outside robots.txt. Without as_of it may be newer than any robots.txt.
func (j *judge) until() int64 {
	if j.asOf != nil {
		return *j.asOf
	}
	return afterAll
}

// pageAtRetrieval is the row's own page, or else the fetch of its URL that is nearest to its time.
func (j *judge) pageAtRetrieval(time int64, timing Timing) pagemeta.Reading {
	j.isStored = false
	switch {
	case j.latestOnly:
		return pagemeta.Reading{}
	case j.hasOwnPage():
		return *j.ownPage
	case !j.holds.pages || timing == NoTime || j.origin.Name == "":
		return pagemeta.Reading{}
	case j.history.NearestPage(j.origin.Name, j.rawPath, time, &j.stored):
		return j.readStored()
	}
	return pagemeta.Reading{}
}

// pageAtLatest is the newest fetch of the row's URL, which may be the row's own.
func (j *judge) pageAtLatest(time int64, timing Timing) pagemeta.Reading {
	j.isStored = false
	if !j.needsLatest {
		return pagemeta.Reading{}
	}

	mayHave := j.holds.pages && j.origin.Name != ""
	found := mayHave && j.history.NewestPage(j.origin.Name, j.rawPath, j.until(), &j.stored)
	switch {
	case found && (!j.hasOwnPage() || timing != NoTime && j.stored.Time > time):
		return j.readStored()
	case j.hasOwnPage():
		return *j.ownPage
	}
	return pagemeta.Reading{}
}

func (j *judge) hasOwnPage() bool { return j.ownPage != nil && j.ownPage.Checked }

func (j *judge) readStored() pagemeta.Reading {
	j.isStored = true
	if j.stored.Says == "" {
		return pagemeta.Reading{Checked: true}
	}

	page, _, err := pagemeta.Decode([]byte(j.stored.Says))
	if err != nil {
		j.fault = fmt.Errorf("the index's page %s%s: %w", j.origin.Name, j.rawPath, err)
	}
	return pagemeta.Reading{Page: page, Checked: true}
}

// gatherFiles finds each site file as at does a robots.txt: the origin's own, or else a twin's.
func (j *judge) gatherFiles(d *dossier, time int64, b basis) {
	if !j.holds.hasFiles() || j.annex != nil && !j.annex.hasFetches {
		return
	}

	var room [1 + len(twins)]robotsindex.Origin
	origins := append(room[:0], j.origin)
	for _, twin := range j.twins {
		origins = append(origins, robotsindex.NewOrigin(twins[twin](j.origin.Name)))
	}
	j.history.ExpectFiles(origins)
	for _, origin := range origins {
		lacking := j.gatherFilesOf(origin, d, time, b)
		if !lacking {
			return
		}
	}
}

// gatherFilesOf reports whether a file that the index may have is still lacking.
func (j *judge) gatherFilesOf(origin robotsindex.Origin, d *dossier, time int64, b basis) (lacking bool) {
	for i := range d.files {
		if !j.holds.files[i] || d.files[i].basis != noBasis {
			continue
		}

		j.loaded = robotsindex.Origin{}
		if j.history.LoadFile(origin, siteFiles[i]) {
			d.hasFetches = true
			d.files[i].origin = origin
			j.chooseCapture(d, i, time, b)
		}
		lacking = lacking || d.files[i].basis == noBasis
	}
	return lacking
}

// chooseCapture applies max_age and lookahead to the file that the history is on.
func (j *judge) chooseCapture(d *dossier, file int, time int64, b basis) {
	c := &d.files[file]
	var next robotsindex.Capture
	hasNext := b != onLatest && j.history.Next(time, &next)
	if hasNext {
		d.steady.cut(time, next.Time)
		d.steady.cut(time, next.Time-j.lookahead)
	}

	found := j.history.InEffect(time, &c.Capture)
	if found {
		d.steady.cut(time, c.Time)
	}
	expired := false
	if found && j.maxAge != nil {
		d.steady.cut(time, c.Time+*j.maxAge+1)
		expired = j.agedAt(time, b)-c.Time > *j.maxAge
	}

	switch {
	case found && !expired:
		c.basis = b
	case hasNext && next.Time-time <= j.lookahead:
		c.Capture = next
		c.basis = b
		if b == onRetrieval {
			c.basis = onLookahead
		}
	case expired:
		c.expired = cmp.Or(c.expired, j.siteRulesOf(siteFiles[file], &c.Capture))
		return
	default:
		return
	}
	c.rules = j.siteRulesOf(siteFiles[file], &c.Capture)
}

// agedAt is the time at which the age of a capture is measured.
func (j *judge) agedAt(time int64, b basis) int64 {
	if b == onLatest {
		return j.newest
	}
	return time
}
