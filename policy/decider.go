package policy

import (
	"cmp"
	"time"

	"github.com/robotsieve/robotsieve/internal/archived"
	"github.com/robotsieve/robotsieve/internal/weburl"
	"github.com/robotsieve/robotsieve/robotsindex"
)

// Decider applies a policy to an index, one URL at a time. It is safe for concurrent use.
type Decider struct {
	policy *Policy
	index  *robotsindex.Index
}

// NewDecider makes a Decider, whose calls fail once the index is closed.
func NewDecider(p *Policy, index *robotsindex.Index) *Decider {
	return &Decider{policy: p, index: index}
}

// Decide gives the verdict for a page. The zero time stands for a page without
// one. A URL that cannot be read is an unknown, not an error.
func (d *Decider) Decide(url string, fetched time.Time) (Verdict, error) {
	history := d.index.NewHistory(d.policy.blockedFails)
	defer history.Release()

	all, used, err := d.evaluateWithOriginals(history, TimedURL{url, timeOf(fetched)})
	if err != nil {
		return Verdict{}, err
	}
	return all[used].verdict(), nil
}

// A TimedURL is a page as a corpus names it.
type TimedURL struct {
	URL  string
	Time RowTime
}

// timeOf takes the zero time for none.
func timeOf(fetched time.Time) RowTime {
	if fetched.IsZero() {
		return RowTime{}
	}
	return RowTime{Seconds: fetched.Unix(), Known: true}
}

// Originals lists the further pages by which a row is judged. Under unwrap_archives, those of a copy in the Wayback
// Machine are the page that it is a copy of, then the one of which that is a copy, and so on.
func (p *Policy) Originals(page TimedURL) (originals []TimedURL) {
	if !p.unwrapArchives {
		return nil
	}
	for _, original := range archived.Originals(archived.Page{URL: page.URL, Time: archived.Time(page.Time)}) {
		originals = append(originals, TimedURL{original.URL, RowTime(original.Time)})
	}
	return originals
}

// An evaluation is the result for one URL, with what is needed to explain it.
type evaluation struct {
	page      TimedURL
	row       Row
	evidence  *indexEvidence
	evaluator *Evaluator
	// own is the result for this URL alone, and result that for its row.
	own, result Result
}

func (d *Decider) newEvaluation(history *robotsindex.History, page TimedURL) *evaluation {
	origin, path, _ := weburl.Split(page.URL)
	evidence := &indexEvidence{policy: d.policy, history: history, origin: robotsindex.NewOrigin(origin), path: path}
	return &evaluation{
		page:      page,
		row:       Row{Origin: origin, Path: path, Time: page.Time},
		evidence:  evidence,
		evaluator: d.policy.NewEvaluator(evidence, d.index, history),
	}
}

func (v *evaluation) err() error { return cmp.Or(v.evidence.err(), v.evaluator.Err()) }

// evaluateWithOriginals returns an evaluation for the page and each of its originals. That at used gives the verdict.
func (d *Decider) evaluateWithOriginals(
	history *robotsindex.History, page TimedURL,
) (all []*evaluation, used int, err error) {
	for i, page := range append([]TimedURL{page}, d.policy.Originals(page)...) {
		v := d.newEvaluation(history, page)
		v.evaluator.Evaluate(&v.row, &v.own)
		if err := v.err(); err != nil {
			return nil, 0, err
		}

		v.result = v.own
		all = append(all, v)
		merged := all[used].result.Decision
		if i > 0 && merged.Merge(&v.own.Decision) {
			used = i
		}
		all[used].result.Decision = merged
	}
	return all, used, nil
}

func (v *evaluation) verdict() Verdict {
	r := &v.result
	verdict := Verdict{Ruling: v.evaluator.policy.Ruling(&r.Decision)}
	if r.basis != noBasis {
		verdict.CapturedAt = time.Unix(r.Fetch.Time, 0).UTC()
	}
	if r.Twin != NoTwin {
		verdict.Origin = r.Twin.Of(v.row.Origin)
	}
	return verdict
}
