package policy

import (
	"context"
	"fmt"
	"time"

	"github.com/robotsieve/robotsieve/internal/archived"
	"github.com/robotsieve/robotsieve/internal/rows"
)

// Under unwrap_archives, a copy in the Wayback Machine is judged as itself and then as its originals. The first to
// drop it gives the verdict. This is a layer round the judge, who sees only single URLs.

// Original is a page of which the explained one is an archived copy.
type Original struct {
	URL  string    `json:"url"`
	At   time.Time `json:"at,omitzero"`
	Keep bool      `json:"keep"`
	Why  string    `json:"why"`
	// NoEvidence is set if no capture was consulted.
	NoEvidence bool `json:"no_evidence"`
	// Used is set if the explanation's verdict and evidence are this page's.
	Used bool `json:"used,omitempty"`
}

// pageAt takes the zero time for none.
func pageAt(url string, fetched time.Time) archived.Page {
	if fetched.IsZero() {
		return archived.Page{URL: url, Timing: NoTime}
	}
	return archived.Page{URL: url, Time: fetched.Unix(), Timing: OwnTime}
}

func fetchTime(page archived.Page) time.Time {
	if page.Timing == NoTime {
		return time.Time{}
	}
	return time.Unix(page.Time, 0).UTC()
}

func (p *Policy) originals(page archived.Page) []archived.Page {
	if !p.unwrapArchives {
		return nil
	}
	return archived.Originals(page)
}

// decideOriginals takes the verdict on the copy itself.
func (d *Decider) decideOriginals(page archived.Page, verdict Verdict) (Verdict, error) {
	for _, original := range d.policy.originals(page) {
		other, err := d.decidePage(original)
		if err != nil {
			return Verdict{}, err
		}
		switch {
		case verdict.Keep && other.Keep:
			verdict.TakeWorse(&other.Ruling)
		case verdict.Keep:
			verdict = other
		}
	}
	return verdict, nil
}

// explainOriginals takes the explanation of the copy itself.
func (d *Decider) explainOriginals(page archived.Page, own *Explanation) (*Explanation, error) {
	chosen := own
	var originals []Original
	for _, original := range d.policy.originals(page) {
		other, err := d.explainPage(original)
		if err != nil {
			return nil, err
		}

		used := chosen.Keep && !other.Keep
		originals = append(originals, Original{
			URL:        other.URL,
			At:         other.At,
			Keep:       other.Keep,
			Why:        other.Why,
			NoEvidence: other.NoEvidence,
			Used:       used,
		})
		if chosen.Keep && other.Keep {
			chosen.TakeWorse(&other.Ruling)
			chosen.NoEvidence = chosen.NoEvidence || other.NoEvidence
		}
		if used {
			chosen = other
			chosen.Why = fmt.Sprintf("it is a copy of %s, where %s", other.URL, other.Why)
		}
	}

	chosen.URL = own.URL
	chosen.At = own.At
	chosen.Originals = originals
	return chosen, nil
}

// decideOriginalRows takes a batch whose own URLs are decided.
func (d *Decider) decideOriginalRows(ctx context.Context, batch *Rows) error {
	originals, copies := originalRows(batch)
	if len(copies) == 0 {
		return nil
	}
	if rows.NumbersOf(batch) != nil {
		rows.AskForNumbers(originals)
	}
	if err := d.decideURLs(ctx, originals); err != nil {
		return err
	}

	merger := rows.NewMerger(batch, originals)
	for i, row := range copies {
		merger.Merge(row, i)
	}
	merger.Finish()
	return nil
}

// originalRows also returns, for each original, the row that is its copy.
func originalRows(batch *Rows) (originals *Rows, copies []int) {
	originals = &Rows{}
	for row := range batch.Origins {
		if !archived.MayBeCopy(batch.Origins[row].Name) {
			continue
		}

		page := archived.Page{URL: batch.URLs[row], Time: batch.Times[row], Timing: batch.Timings[row]}
		for _, original := range archived.Originals(page) {
			originals.URLs = append(originals.URLs, original.URL)
			originals.Times = append(originals.Times, original.Time)
			originals.Timings = append(originals.Timings, original.Timing)
			copies = append(copies, row)
		}
	}
	return originals, copies
}
