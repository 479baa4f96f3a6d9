package origincache

import (
	"cmp"
	"context"

	"github.com/robotsieve/robotsieve/internal/batch"
	"github.com/robotsieve/robotsieve/internal/buffers"
	"github.com/robotsieve/robotsieve/internal/prefetch"
	"github.com/robotsieve/robotsieve/internal/weburl"
	"github.com/robotsieve/robotsieve/policy"
	"github.com/robotsieve/robotsieve/robotsindex"
)

// stride is how many rows take each step together. A step asks for the memory that the next one reads.
const stride = 256

// A worker decides one batch.
type worker struct {
	evidence  *evidence
	evaluator *policy.Evaluator
	decisions decisionSet

	// These are for the rows of one stride.
	paths   [stride]string
	pages   [stride]robotsindex.PageAddress
	missing []robotsindex.Origin // that have no entry
	lines   prefetch.List
	row     policy.Row
	page    robotsindex.Page
}

func (d *Decider) newWorker(rows int) *worker {
	history := d.index.NewHistory(d.needs.BlockedFails)
	table := d.currentTable()
	table.enter(rows)
	w := &worker{evidence: &evidence{
		decider:   d,
		history:   history,
		asOf:      d.policy.AsOf(history),
		table:     table,
		allocator: table.takeAllocator(),
	}}
	w.evaluator = d.policy.NewEvaluator(w.evidence, d.index, history)
	return w
}

func (w *worker) release() {
	w.evidence.allocator.release()
	w.evidence.history.Release()
	w.evidence.table.leave()
}

func (w *worker) err() error { return cmp.Or(w.evidence.err(), w.evaluator.Err()) }

// decide judges each row by the URL in rows.URLs alone. It leaves their decisions in w.decisions.
func (w *worker) decide(ctx context.Context, rows *batch.Rows) error {
	n := len(rows.URLs)
	rows.Index = buffers.Resize(rows.Index, n)
	rows.CapturedAt = buffers.Resize(rows.CapturedAt, n)
	rows.Origins = buffers.Resize(rows.Origins, n)
	rows.OriginIDs = buffers.Resize(rows.OriginIDs, n)
	rows.OriginNames = w.evidence.table.names
	rows.Twins = map[int]string{}

	for start := 0; start < n && w.err() == nil; start += stride {
		if err := ctx.Err(); err != nil {
			return err
		}
		end := min(start+stride, n)
		origins := rows.Origins[start:end]
		ids := rows.OriginIDs[start:end]
		w.splitURLs(rows.URLs[start:], origins)
		w.findEntries(origins, ids)
		w.checkEntries(origins, rows.Times[start:], ids)
		w.findPages(origins)
		w.evaluate(rows, start, end)
	}
	return w.err()
}

// splitURLs is also given the URLs of the strides to come.
func (w *worker) splitURLs(urls []string, origins []robotsindex.Origin) {
	const lead = 16
	ids := w.evidence.table.entryIDs
	for i := range origins {
		if i+lead < len(urls) && urls[i+lead] != "" {
			prefetch.Line(&buffers.Bytes(urls[i+lead])[len(urls[i+lead])-1])
		}
		origin, path, _ := weburl.Split(urls[i])
		w.paths[i] = path
		origins[i] = robotsindex.NewOrigin(origin)
		prefetch.Add(&w.lines, ids.cell(origins[i].Check, 0))
	}
	w.lines.Flush()
}

// findEntries guesses the id of each origin, and asks for its entry. For a new one it asks for what the index has.
func (w *worker) findEntries(origins []robotsindex.Origin, ids []uint32) {
	table := w.evidence.table
	w.missing = w.missing[:0]
	for i := range origins {
		ids[i], _ = table.entryIDs.search(origins[i].Check, 0)
		if ids[i] == 0 {
			w.missing = append(w.missing, origins[i])
			continue
		}
		table.prefetchEntry(&w.lines, ids[i])
	}
	w.lines.Flush()
	w.evidence.history.Prefetch(w.missing)
}

// checkEntries fills the entries of new origins, mends the ids that were guessed wrong, and asks for the files that
// the rows are likely to need.
func (w *worker) checkEntries(origins []robotsindex.Origin, times []int64, ids []uint32) {
	table := w.evidence.table
	manyFiles := table.hasManyFiles()
	for i := range origins {
		if !table.isEntryOf(ids[i], &origins[i]) {
			ids[i] = w.evidence.findOrFill(&origins[i], times[i])
		}
		if manyFiles && ids[i] != 0 {
			table.prefetchFiles(&w.lines, table.entry(ids[i]), times[i])
		}
	}
	w.lines.Flush()
}

// findPages does nothing unless the index has pages.
func (w *worker) findPages(origins []robotsindex.Origin) {
	if !w.evidence.decider.index.HasPages() {
		return
	}
	for i := range origins {
		w.pages[i] = w.evidence.history.PageAt(origins[i].Name, w.paths[i])
	}
	w.evidence.history.PrefetchPages(w.pages[:len(origins)])
}

func (w *worker) evaluate(rows *batch.Rows, start, end int) {
	var result policy.Result
	for i := start; i < end; i++ {
		origin := &rows.Origins[i]
		w.row.Origin = origin.Name
		w.row.Path = w.paths[i-start]
		w.row.Time = rows.TimeOf(i)
		w.row.Page = w.ownPage(rows, i)
		w.evidence.turnTo(origin, rows.OriginIDs[i], w.row.Path)
		w.evidence.page = &w.pages[i-start]
		w.evaluator.Evaluate(&w.row, &result)

		rows.Index[i] = w.decisions.indexOf(&result.Decision)
		rows.CapturedAt[i] = result.Fetch.Time
		if result.Twin != policy.NoTwin {
			rows.Twins[i] = result.Twin.Of(origin.Name)
		}
	}
}

// ownPage returns nil unless the corpus holds the row's headers and meta tags.
func (w *worker) ownPage(rows *batch.Rows, row int) *robotsindex.Page {
	if len(rows.Pages) == 0 || !rows.Pages[row].Checked {
		return nil
	}

	w.page.Says = ""
	if page := rows.Pages[row].Page; !page.IsZero() {
		w.page.Says = string(page.Append(nil))
	}
	return &w.page
}
