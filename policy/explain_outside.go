package policy

import (
	"slices"
	"time"

	"github.com/robotsieve/robotsieve/internal/pagemeta"
)

// notChecked is what a signal outside robots.txt says where there is no evidence of it.
const notChecked = "not_checked"

var outsideStanceNames = [...]string{
	pagemeta.Silent:  "none",
	pagemeta.Allows:  "allow",
	pagemeta.Refuses: "disallow",
}

// weights orders what a signal can say, by how much it tells.
var weights = []string{notChecked, "none", "allow", "disallow"}

// outsideReadings gives one for each signal outside robots.txt. Under "either" it is that at the latest time
// if this tells more.
func (j *judge) outsideReadings(time int64, timing Timing) []Reading {
	switch {
	case j.latestOnly:
		return j.readingsOfDossier(j.gatherAtLatest(time, timing), onLatest)
	case !j.needsLatest:
		return j.readingsOfDossier(j.gatherAtRetrieval(time, timing), onRetrieval)
	}

	readings := j.readingsOfDossier(j.gatherAtRetrieval(time, timing), onRetrieval)
	for i, now := range j.readingsOfDossier(j.gatherAtLatest(time, timing), onLatest) {
		then := readings[i]
		if slices.Index(weights, now.Says) > slices.Index(weights, then.Says) {
			readings[i] = now
		}
		// A source is lacking only if it is at both times.
		if then.Says != notChecked && now.Says != notChecked && then.Lacking != now.Lacking {
			readings[i].Lacking = ""
		}
	}
	return readings
}

func (j *judge) readingsOfDossier(d *dossier, b basis) (all []Reading) {
	for _, v := range outsideVoices {
		reading := Reading{Signal: v.label, Says: notChecked, Acts: j.signals&v.bit != 0}
		if d.checked()&v.bit != 0 {
			j.fillReading(&reading, v, d, b)
		}
		all = append(all, reading)
	}
	return all
}

func (j *judge) fillReading(r *Reading, v *voice, d *dossier, b basis) {
	found := v.hear(d, j.normalPath(), j.agent)
	r.Says = outsideStanceNames[found.Stance]
	r.Rule = ruleText(found)
	r.Line = found.Line
	r.Source = string(found.Source)
	r.Basis = basisNames[b]

	if v.readsPage && !d.page.Checked {
		r.Lacking = "page"
	}
	if v.readsPage && j.isStored {
		source, place := j.history.PageSource(&j.stored)
		r.Page = &Hop{
			URL:    j.origin.Name + j.rawPath,
			Time:   time.Unix(j.stored.Time, 0).UTC(),
			Source: source,
			Place:  place,
		}
	}

	file := slices.Index(siteFiles[:], v.readsFile)
	if file < 0 {
		return
	}
	c := &d.files[file]
	if c.basis == noBasis {
		r.Lacking = v.readsFile.Path()
		return
	}
	j.history.LoadFile(c.origin, v.readsFile)
	capture, _ := j.describe(&c.Capture)
	capture.Used = true
	r.Capture = &capture
	if found.Source != pagemeta.FromHeader && found.Source != pagemeta.FromMeta {
		r.Basis = basisNames[c.basis]
	}
}
