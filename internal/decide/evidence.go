package decide

import (
	"fmt"

	"github.com/robotsieve/robotsieve/audit"
	"github.com/robotsieve/robotsieve/internal/batch"
	"github.com/robotsieve/robotsieve/internal/humanize"
	"github.com/robotsieve/robotsieve/policy"
)

// An evidenceWatch warns of thin evidence in a stream, as the report does in a run.
type evidenceWatch struct {
	warn func(error) // may be nil
	// eachBatch warns before a batch is answered, for a program that never ends its stream. Lines can arrive one by
	// one, and a share of so few rows would mean nothing.
	eachBatch bool

	rows   int64
	counts [policy.GradeCount]int64
	warned [policy.GradeCount]int64 // the counts at the latest warnings
}

// add takes the parts of one batch.
func (w *evidenceWatch) add(parts []batch.Rows) {
	for _, part := range parts {
		w.rows += int64(len(part.Index))
		for _, ruling := range part.Index {
			w.counts[part.Rulings[ruling].Evidence]++
		}
	}
	if w.eachBatch {
		w.warnIfThin()
	}
}

func (w *evidenceWatch) warnIfThin() {
	w.warnOf(policy.NoEvidence, "no capture was consulted, so the wishes of their sites are unknown")
	w.warnOf(policy.Stale, "their captures are old, and their sites may have refused since")
}

// warnOf repeats a warning each time that the count has grown tenfold, so that an early one hides nothing later.
func (w *evidenceWatch) warnOf(grade policy.Grade, meaning string) {
	count := w.counts[grade]
	if w.warn == nil || float64(count) <= audit.ThinShare*float64(w.rows) || count < 10*w.warned[grade] {
		return
	}

	w.warned[grade] = count
	w.warn(fmt.Errorf("robots_evidence is %s for %s of %s so far: %s. "+
		"Check the URLs and times, and get the missing captures with filter fetch",
		grade, humanize.Number(count), humanize.Count(w.rows, "row"), meaning))
}
