package wayback

// This file deals with the captures that the archive lists but does not replay.

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"slices"
	"sort"

	"github.com/robotsieve/robotsieve/internal/fetch/provider"
)

// followTime is the seconds within which a crawler has followed a redirect.
const followTime = 60

var errLost = errors.New("the Wayback Machine lists a capture that it cannot replay")

// A redirectKind is what the list says of a redirect, apart from its time.
type redirectKind struct {
	address address
	status  int
	digest  string
}

// replayRedirect returns the capture of a line that is a redirect, or that has no status and may be one.
// The archive never replays a redirect to a twin, so one that it does not replay is taken for that.
func (h *history) replayRedirect(ctx context.Context, l line) (*provider.Capture, error) {
	twin, hasTwin := h.listings.nearestTwin(l)
	wasFollowed := hasTwin && l.time <= twin.time && twin.time <= l.time+followTime
	toTwin := l.capture()
	toTwin.Status = cmp.Or(l.status, http.StatusFound)
	toTwin.Location = twin.address.String()

	kind := redirectKind{address: l.address, status: l.status, digest: l.digest}
	if wasFollowed && h.toTwin[kind] {
		return toTwin, nil
	}

	c, err := h.fetcher.client.replay(ctx, l)
	if c != nil || err != nil && !errors.Is(err, errNotHeld) {
		return c, err
	}
	isToTwin := hasTwin && !l.tied && (isRedirect(l.status) || wasFollowed && l.digest == emptyDigest)
	if !isToTwin {
		return nil, nil
	}
	h.toTwin[kind] = true
	return toTwin, nil
}

// nearestTwin returns the capture of the same path at a twin origin that is nearest in time, and is no redirect
// if such a one lies within a day.
func (ls *listings) nearestTwin(l line) (line, bool) {
	var near []line
	for _, w := range ls.windows[l.address.key()] {
		for twin, lines := range w.lines {
			if twin.origin == l.address.origin || twin.path != l.address.path {
				continue
			}
			i := sort.Search(len(lines), func(i int) bool { return lines[i].time >= l.time })
			near = append(near, lines[max(i-1, 0):min(i+1, len(lines))]...)
		}
	}
	if len(near) == 0 {
		return line{}, false
	}

	distance := func(twin line) int64 {
		seconds := max(twin.time-l.time, l.time-twin.time)
		if isRedirect(twin.status) {
			return seconds + day
		}
		return seconds
	}
	return slices.MinFunc(near, func(a, b line) int {
		return cmp.Or(cmp.Compare(distance(a), distance(b)), cmp.Compare(a.original, b.original))
	}), true
}

// noteLost leaves a failed capture in the place of one that cannot be had.
func (h *history) noteLost(l line) {
	h.fetcher.job.Skip("wayback "+l.address.String()+" at "+stamp(l.time), errLost)
	if l.tied {
		return // the other capture of that second stands for it
	}
	c := l.capture()
	c.Status = 0
	h.captures = append(h.captures, *c)
}

// withoutFalseConfirmations leaves out the captures that follow a lost one and repeat the answer before it.
// That answer stays in effect without them, but they would confirm it for a time in which the file was another.
func (h *history) withoutFalseConfirmations() []provider.Capture {
	type state struct {
		inEffect *provider.Capture
		inDoubt  bool
	}
	states := map[string]state{}
	slices.SortStableFunc(h.captures, func(a, b provider.Capture) int { return cmp.Compare(a.Time, b.Time) })

	var kept []provider.Capture
	for _, c := range h.captures {
		s := states[c.URL]
		switch {
		case c.Status == 0:
			s.inDoubt = true
		case s.inDoubt && s.inEffect != nil && isSameFile(s.inEffect, &c):
			continue
		case h.worthOf(&c) == usable || isRedirect(c.Status):
			s = state{inEffect: &c}
		}
		states[c.URL] = s
		kept = append(kept, c)
	}
	return kept
}

// isSameFile is false for redirects, whose targets may have changed.
func isSameFile(a, b *provider.Capture) bool {
	return !isRedirect(a.Status) && a.Status == b.Status && slices.Equal(a.Body, b.Body)
}
