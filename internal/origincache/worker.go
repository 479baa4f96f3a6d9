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
	*workerBuffers

	row  policy.Row
	page robotsindex.Page
}

// workerBuffers is the memory of a worker that the next batch uses again.
type workerBuffers struct {
	decisions decisionSet
	memo      memo

	// These are for the rows of one stride.
	paths   [stride]string
	pages   [stride]robotsindex.PageAddress
	nearest [stride]robotsindex.PageSearch
	newest  [stride]robotsindex.PageSearch
	missing []robotsindex.Origin // that have no entry
	lines   prefetch.List
}

func (d *Decider) newWorker(rows int) *worker {
	history := d.index.NewHistory(d.needs.BlockedFails)
	table := d.currentTable()
	table.enter(rows)
	allocator := table.takeAllocator()
	w := &worker{
		evidence: &evidence{
			decider:   d,
			history:   history,
			asOf:      d.policy.AsOf(history),
			table:     table,
			allocator: allocator,
		},
		workerBuffers: &allocator.buffers,
	}
	w.evaluator = d.policy.NewEvaluator(w.evidence, d.index, history)
	return w
}

func (w *worker) release() {
	*w.workerBuffers = workerBuffers{lines: w.lines}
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
		w.searchPages(origins, rows.Times[start:])
		for row := start; row < end; row++ {
			w.decideRow(rows, row, row-start)
		}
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

// searchPages does nothing unless the index has pages.
func (w *worker) searchPages(origins []robotsindex.Origin, times []int64) {
	d := w.evidence.decider
	history := w.evidence.history
	if !d.index.HasPages() {
		return
	}
	pages := w.pages[:len(origins)]
	for i := range pages {
		pages[i] = history.PageAt(origins[i].Name, w.paths[i])
	}

	if d.needs.AtRetrieval {
		for i := range pages {
			w.nearest[i] = history.NearestTo(times[i])
		}
		history.SearchPages(pages, w.nearest[:])
	}
	if d.needs.AtLatest {
		for i := range pages {
			w.newest[i] = history.NewestUpTo(d.policy.OutsideAsOf())
		}
		history.SearchPages(pages, w.newest[:])
	}
}

// decideRow is given a row's place in the batch, and in its stride.
func (w *worker) decideRow(rows *batch.Rows, row, place int) {
	var near nearCaptures
	key := w.keyOf(rows, row, place, &near)
	known := w.memo.at(key)
	if known.key == key && key != (memoKey{}) {
		rows.Index[row] = known.decision
		rows.CapturedAt[row] = int64(near[known.capture%captureRoles].time)
		return
	}

	fetch := w.evaluate(rows, row, place)
	// The key has changed if the evaluator has had an address looked for.
	if key != (memoKey{}) && key == w.keyOf(rows, row, place, &near) {
		*known = memoEntry{key: key, decision: rows.Index[row], capture: near.roleOf(fetch)}
	}
}

// keyOf returns the zero key for a row that has to be evaluated.
func (w *worker) keyOf(rows *batch.Rows, row, place int, near *nearCaptures) memoKey {
	v := w.evidence
	id := rows.OriginIDs[row]
	hasOwnPage := len(rows.Pages) > 0 && rows.Pages[row].Checked
	if id == 0 || rows.Origins[row].Name == "" || hasOwnPage || v.decider.needs.URLs {
		return memoKey{}
	}

	key := v.describe(v.table.entry(id), w.paths[place], rows.TimeOf(row), near)
	if v.decider.index.HasPages() {
		return key.withPage(&w.nearest[place]).withPage(&w.newest[place])
	}
	return key
}

// evaluate returns the capture that the row's decision rests on.
func (w *worker) evaluate(rows *batch.Rows, row, place int) policy.Fetch {
	origin := &rows.Origins[row]
	w.row.Origin = origin.Name
	w.row.Path = w.paths[place]
	w.row.Time = rows.TimeOf(row)
	w.row.Page = w.ownPage(rows, row)
	w.evidence.turnTo(origin, rows.OriginIDs[row], w.row.Path)
	w.evidence.page = &w.pages[place]
	var result policy.Result
	w.evaluator.Evaluate(&w.row, &result)

	rows.Index[row] = w.decisions.indexOf(&result.Decision)
	rows.CapturedAt[row] = result.Fetch.Time
	if result.Twin != policy.NoTwin {
		rows.Twins[row] = result.Twin.Of(origin.Name)
	}
	return result.Fetch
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
