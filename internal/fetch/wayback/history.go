package wayback

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"net/http"
	"slices"

	"github.com/robotsieve/robotsieve/internal/fetch/provider"
	"github.com/robotsieve/robotsieve/internal/weburl"
	"github.com/robotsieve/robotsieve/robotstxt"
)

const (
	maxHops = 5
	// maxTargets is how many of a redirect target's captures are tried, the nearest first.
	maxTargets = 4
	// A search for a usable capture ends after so many doubtful ones, or so many failures that cost a replay.
	maxDoubtful = 3
	maxFailures = 100
)

// The directions of a search.
const (
	earlier = -1
	later   = 1
)

// worth is what a capture comes to, with its redirects followed.
type worth int

const (
	failure  worth = iota
	doubtful       // 401, 403 or a web page, which a policy may count as a failure
	usable
)

// A history gathers the captures of one file of one site, and of the addresses that it redirects to.
type history struct {
	fetcher  *fetcher
	listings listings
	site     string
	parses   func(body []byte) bool // as in provider.File
	captures []provider.Capture
	// taken holds nil for a line that the archive cannot replay.
	taken    map[line]*provider.Capture
	followed map[hop]worth
	excluded map[string]bool       // the keys of redirect targets
	toTwin   map[redirectKind]bool // the redirects that were found to lead to a twin
}

// A hop is a redirect at some place in a chain.
type hop struct {
	line  line
	depth int
}

func newHistory(f *fetcher) *history {
	return &history{
		fetcher:  f,
		listings: listings{client: f.client, windows: map[string][]*window{}},
		taken:    map[line]*provider.Capture{},
		followed: map[hop]worth{},
		excluded: map[string]bool{},
		toTwin:   map[redirectKind]bool{},
	}
}

func (h *history) gather(ctx context.Context, needs []need) ([]provider.Capture, error) {
	h.site = weburl.Site(needs[0].address.origin)
	h.parses = needs[0].parses
	for _, n := range needs {
		if n.first != provider.Never {
			err := h.takeRange(ctx, n)
			if err != nil {
				return nil, err
			}
		}
		if n.latest != provider.Never {
			err := h.search(ctx, n.address, n.latest, earlier)
			if err != nil {
				return nil, err
			}
		}
	}
	return h.withoutFalseConfirmations(), nil
}

func (h *history) takeRange(ctx context.Context, n need) error {
	lines, err := h.listings.between(ctx, n.address, n.first+1, n.last)
	if err != nil {
		return err
	}
	for _, l := range thin(lines) {
		_, err = h.take(ctx, l, 0)
		if err != nil {
			return err
		}
	}

	err = h.search(ctx, n.address, n.first, earlier)
	if err != nil {
		return err
	}
	return h.search(ctx, n.address, n.last+1, later)
}

// search takes captures from a time on, in one direction, until one is usable. It looks ever further.
func (h *history) search(ctx context.Context, of address, start, direction int64) error {
	var s tally
	for reach := int64(windowStep); 0 <= start && start <= endOfTime && !s.isDone(); reach *= 16 {
		end := start + direction*reach
		lines, err := h.listings.between(ctx, of, min(start, end), max(start, end))
		if err != nil {
			return err
		}
		lines = thin(lines)
		if direction == earlier {
			slices.Reverse(lines)
		}

		err = h.takeUntilDone(ctx, lines, &s)
		if err != nil {
			return err
		}
		start = end + direction
	}
	return nil
}

// tally counts what a search has met.
type tally struct{ usable, doubtful, failures int }

func (t *tally) isDone() bool {
	return t.usable > 0 || t.doubtful >= maxDoubtful || t.failures >= maxFailures
}

func (h *history) takeUntilDone(ctx context.Context, lines []line, t *tally) error {
	for i, l := range lines {
		// Captures of the same second compete, so all of them are taken.
		if t.isDone() && l.time != lines[i-1].time {
			break
		}
		w, err := h.take(ctx, l, 0)
		switch {
		case err != nil:
			return err
		case w == usable:
			t.usable++
		case l.status >= http.StatusBadRequest:
			// It cost no request.
		case w == doubtful:
			t.doubtful++
		default:
			t.failures++
		}
	}
	return nil
}

// take adds a line's capture, and those that it redirects to.
func (h *history) take(ctx context.Context, l line, depth int) (worth, error) {
	c, seen := h.taken[l]
	if !seen {
		var err error
		c, err = h.capture(ctx, l)
		if err != nil {
			return failure, err
		}
		h.taken[l] = c
		if c != nil {
			h.captures = append(h.captures, *c)
		} else {
			h.noteLost(l)
		}
	}

	switch {
	case c == nil:
		return failure, nil
	case !isRedirect(c.Status):
		return h.worthOf(c), nil
	case depth == maxHops:
		return failure, nil
	}

	here := hop{line: l, depth: depth}
	w, seen := h.followed[here]
	if seen {
		return w, nil
	}
	w, err := h.follow(ctx, here, c.Location)
	h.followed[here] = w
	return w, err
}

func isRedirect(status int) bool { return status/100 == 3 && status != http.StatusNotModified }

func (h *history) worthOf(c *provider.Capture) worth {
	switch {
	case c.Status == http.StatusUnauthorized || c.Status == http.StatusForbidden:
		return doubtful
	case c.Status/100 == 4 && c.Status != http.StatusTooManyRequests:
		return usable
	case c.Status/100 != 2 || c.Partial || robotstxt.IsBinary(c.Body):
		return failure
	case h.parses != nil && !h.parses(c.Body):
		return failure
	case bytes.HasPrefix(bytes.TrimLeft(c.Body, "\ufeff \t\r\n"), []byte("<")):
		return doubtful
	}
	return usable
}

// follow takes a redirect's target. Another site's exclusion only breaks the chain.
func (h *history) follow(ctx context.Context, from hop, location string) (worth, error) {
	origin, path, ok := weburl.Resolve(from.line.address.origin, from.line.address.path, location)
	target := address{origin: origin, path: cmp.Or(path, "/")}
	if !ok || h.excluded[target.key()] {
		return failure, nil
	}

	w, err := h.takeNearest(ctx, target, from.line.time, from.depth+1)
	if errors.Is(err, errExcluded) && weburl.Site(origin) != h.site {
		h.excluded[target.key()] = true
		return failure, nil
	}
	return w, err
}

func (h *history) takeNearest(ctx context.Context, target address, at int64, depth int) (worth, error) {
	lines, err := h.listings.between(ctx, target, at-day, at+day)
	if err != nil {
		return failure, err
	}
	distance := func(l line) int64 { return max(l.time-at, at-l.time) }
	lines = slices.SortedStableFunc(slices.Values(lines), func(a, b line) int {
		return cmp.Compare(distance(a), distance(b))
	})

	best := failure
	for i, l := range lines[:min(len(lines), maxTargets)] {
		if best == usable && l.time != lines[i-1].time {
			break
		}
		w, err := h.take(ctx, l, depth)
		if err != nil {
			return failure, err
		}
		best = max(best, w)
	}
	return best, nil
}
