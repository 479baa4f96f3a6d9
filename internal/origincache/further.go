package origincache

// This file judges rows by their further URLs: those in other columns, and the originals of archived copies.

import (
	"context"
	"strings"

	"github.com/robotsieve/robotsieve/internal/archived"
	"github.com/robotsieve/robotsieve/internal/batch"
	"github.com/robotsieve/robotsieve/policy"
)

// furtherURLs is a batch of its own, in the order in which each row is judged by them.
type furtherURLs struct {
	batch batch.Rows
	// rows gives the row of each URL, and given the URL that the corpus has for it.
	rows  []int
	given []string
}

func (f *furtherURLs) add(row int, given string, page policy.TimedURL) {
	f.rows = append(f.rows, row)
	f.given = append(f.given, given)
	f.batch.Add(page)
}

func (w *worker) listFurtherURLs(rows *batch.Rows) *furtherURLs {
	p := w.evidence.decider.policy
	further := &furtherURLs{}
	addOriginals := func(row int, url string) {
		for _, original := range p.Originals(policy.TimedURL{URL: url, Time: rows.TimeOf(row)}) {
			further.add(row, url, original)
		}
	}

	for row := 0; w.evidence.decider.needs.Originals && row < len(rows.URLs); row++ {
		if archived.MayBeCopy(rows.Origins[row].Name) {
			addOriginals(row, rows.URLs[row])
		}
	}
	for i, url := range rows.MoreURLs {
		row := int(rows.MoreRows[i])
		further.add(row, url, policy.TimedURL{URL: url, Time: rows.TimeOf(row)})
		addOriginals(row, url)
	}
	return further
}

// decideFurtherURLs takes rows that are decided by their first URLs. A row takes the place and the verdict of the
// first URL that drops it. One whose first URL is blank takes those of its next.
func (w *worker) decideFurtherURLs(ctx context.Context, rows *batch.Rows) error {
	further := w.listFurtherURLs(rows)
	if len(further.rows) == 0 {
		return nil
	}
	if err := w.decide(ctx, &further.batch); err != nil {
		return err
	}

	for i, row := range further.rows {
		own := w.decisions.list[rows.Index[row]]
		other := w.decisions.list[further.batch.Index[i]]
		isBlank := strings.TrimSpace(rows.URLs[row]) == ""
		if isBlank || own.Merge(&other) {
			own = other
			further.copyTo(rows, row, i)
		}
		rows.Index[row] = w.decisions.indexOf(&own)
	}

	// The report must not list the values of a decision that no row has.
	all := w.decisions.list
	w.decisions = decisionSet{}
	for row, index := range rows.Index {
		rows.Index[row] = w.decisions.indexOf(&all[index])
	}
	return nil
}

// copyTo gives a row the origin and the capture of further URL i.
func (f *furtherURLs) copyTo(rows *batch.Rows, row, i int) {
	rows.URLs[row] = f.given[i]
	rows.Origins[row] = f.batch.Origins[i]
	rows.OriginIDs[row] = f.batch.OriginIDs[i]
	rows.CapturedAt[row] = f.batch.CapturedAt[i]

	delete(rows.Twins, row)
	if twin, found := f.batch.Twins[i]; found {
		rows.Twins[row] = twin
	}
}
