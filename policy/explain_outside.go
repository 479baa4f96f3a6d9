package policy

import (
	"slices"
	"time"

	"github.com/robotsieve/robotsieve/internal/pagemeta"
	"github.com/robotsieve/robotsieve/robotsindex"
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
func (v *evaluation) outsideReadings() []Reading {
	var atRetrieval, atLatest pageEvidence
	v.evaluator.gatherAtRetrieval(&v.row, &atRetrieval)
	readings := v.readingsOf(&atRetrieval, onRetrieval)
	if !v.evaluator.policy.atLatest {
		return readings
	}

	v.evaluator.gatherAtLatest(&v.row, &atLatest)
	if !v.evaluator.policy.atRetrieval {
		return v.readingsOf(&atLatest, onLatest)
	}
	for i, now := range v.readingsOf(&atLatest, onLatest) {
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

func (v *evaluation) readingsOf(evidence *pageEvidence, b basis) (all []Reading) {
	for i := range signalTable {
		s := &signalTable[i]
		if !s.Outside {
			continue
		}

		reading := Reading{Signal: s.label, Says: notChecked, Acts: v.evaluator.policy.signals&(1<<i) != 0}
		if evidence.checked&(1<<i) != 0 {
			v.fillReading(&reading, s, evidence, b)
		}
		all = append(all, reading)
	}
	return all
}

func (v *evaluation) fillReading(r *Reading, s *Signal, evidence *pageEvidence, b basis) {
	history := v.evidence.history
	found := s.read(v.evaluator.sourcesOf(&v.row, evidence))
	r.Says = outsideStanceNames[found.Stance]
	r.Rule = ruleText(found)
	r.Line = found.Line
	r.Source = string(found.Source)
	r.Basis = basisNames[b]

	if s.readsPage && !evidence.hasPage {
		r.Lacking = "page"
	}
	if s.readsPage && evidence.isStored {
		source, place := history.PageSource(&evidence.stored)
		r.Page = &Hop{
			URL:    v.row.Origin + v.row.Path,
			Time:   time.Unix(evidence.stored.Time, 0).UTC(),
			Source: source,
			Place:  place,
		}
	}

	if s.readsFile == robotsindex.RobotsTxt {
		return
	}
	c := &evidence.files[s.readsFile]
	if c.basis == noBasis {
		r.Lacking = s.readsFile.Path()
		return
	}
	v.evidence.Has(c.address)
	capture, _ := describe(history, &v.evidence.captures[c.fetch.ID])
	capture.Used = true
	r.Capture = &capture
	if found.Source != pagemeta.FromHeader && found.Source != pagemeta.FromMeta {
		r.Basis = basisNames[c.basis]
	}
}
