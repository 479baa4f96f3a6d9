package wayback

import (
	"cmp"
	"context"
	"net/url"
	"slices"
	"sort"
)

// windowStep is what the ends of a query are rounded to, so that it serves the next question too.
const windowStep = 30 * day

// A window is all the captures of twin addresses in a range of time.
type window struct {
	from, to int64
	lines    map[address][]line // in order of time
}

// listings remembers what queries gave, by the key of their address.
type listings struct {
	client  *client
	windows map[string][]*window
}

// between returns the captures of exactly this address from one time to another, both included.
func (ls *listings) between(ctx context.Context, of address, from, to int64) ([]line, error) {
	from = max(from, 0)
	to = min(to, endOfTime)
	if from > to {
		return nil, nil
	}
	w, err := ls.covering(ctx, of, from, to)
	if err != nil {
		return nil, err
	}

	lines := w.lines[of]
	start := sort.Search(len(lines), func(i int) bool { return lines[i].time >= from })
	end := sort.Search(len(lines), func(i int) bool { return lines[i].time > to })
	return lines[start:end], nil
}

func (ls *listings) covering(ctx context.Context, of address, from, to int64) (*window, error) {
	windows, known := ls.windows[of.key()]
	for _, w := range windows {
		if w.from <= from && to <= w.to {
			return w, nil
		}
	}

	// Queries are scarce, and most histories fit in one page.
	if !known {
		p, err := ls.client.query(ctx, of, url.Values{})
		if err != nil {
			return nil, err
		}
		if p.resumeKey == "" {
			return ls.add(of, 0, endOfTime, p.lines), nil
		}
	}

	from = max(from/windowStep-1, 0) * windowStep
	to = min((to/windowStep+2)*windowStep, endOfTime)
	lines, err := ls.client.queryAll(ctx, of, from, to)
	if err != nil {
		return nil, err
	}
	return ls.add(of, from, to, lines), nil
}

func (ls *listings) add(of address, from, to int64, lines []line) *window {
	slices.SortFunc(lines, func(a, b line) int {
		return cmp.Or(
			cmp.Compare(a.time, b.time),
			cmp.Compare(a.original, b.original),
			cmp.Compare(a.digest, b.digest),
			cmp.Compare(a.status, b.status),
		)
	})

	w := &window{from: from, to: to, lines: map[address][]line{}}
	for _, l := range slices.Compact(lines) {
		w.lines[l.address] = append(w.lines[l.address], l)
	}
	for _, own := range w.lines {
		fillRevisits(own)
		markTies(own)
	}
	ls.windows[of.key()] = append(ls.windows[of.key()], w)
	return w
}

// sameBody returns up to so many other captures of l's address that have its status and digest.
func (ls *listings) sameBody(l line, most int) []line {
	var found []line
	for _, w := range ls.windows[l.address.key()] {
		for _, other := range w.lines[l.address] {
			isSame := other.digest == l.digest && other.status == l.status
			if isSame && other != l && len(found) < most {
				found = append(found, other)
			}
		}
	}
	return found
}

// fillRevisits gives a revisit the status that its digest has in the address's other lines, if they agree.
// The empty body comes with any status, so it tells nothing.
func fillRevisits(lines []line) {
	statuses := map[string]int{}
	for _, l := range lines {
		if l.status == 0 || !isDigest(l.digest) || l.digest == emptyDigest {
			continue
		}
		known, seen := statuses[l.digest]
		statuses[l.digest] = l.status
		if seen && known != l.status {
			statuses[l.digest] = 0
		}
	}
	for i, l := range lines {
		if l.status == 0 {
			lines[i].status = statuses[l.digest]
		}
	}
}

func markTies(lines []line) {
	for i := 1; i < len(lines); i++ {
		if lines[i].time == lines[i-1].time {
			lines[i].tied = true
			lines[i-1].tied = true
		}
	}
}

// thin drops the captures that say nothing new: those between two with the same answer at most a day apart.
// Each change stays, and each row that had a fresh capture still has one.
func thin(lines []line) []line {
	var kept []line
	for i, l := range lines {
		if i > 0 && i < len(lines)-1 {
			before := kept[len(kept)-1]
			after := lines[i+1]
			if l.repeats(before) && l.repeats(after) && after.time-before.time <= day {
				continue
			}
		}
		kept = append(kept, l)
	}
	return kept
}

func (l line) repeats(other line) bool {
	if l.status != other.status || l.status == 0 {
		return false
	}
	return l.status >= 400 || isDigest(l.digest) && l.digest == other.digest
}
