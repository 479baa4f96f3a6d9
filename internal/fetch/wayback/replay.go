package wayback

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/robotsieve/robotsieve/internal/fetch/provider"
)

// maxStandIns is how many other captures are tried for the body of one that cannot be replayed.
const maxStandIns = 2

var (
	// replayURL finds the archived address in that of a replay.
	replayURL    = regexp.MustCompile(`/web/\d{1,14}(?:[a-z]{2}_)?/(https?://.+)$`)
	originalLink = regexp.MustCompile(`<([^>]*)>\s*;\s*rel="?original\b`)
)

// capture returns what the site answered, or nil if the archive has only other captures to offer.
func (h *history) capture(ctx context.Context, l line) (*provider.Capture, error) {
	c := l.capture()
	switch {
	case l.status == 0 || isRedirect(l.status):
		return h.replayRedirect(ctx, l)
	case l.status/100 != 2:
		return c, nil
	case l.status == http.StatusPartialContent:
		c.Partial = true
		return c, nil
	case l.digest == emptyDigest:
		c.Body = []byte{}
		return c, nil
	case !isDigest(l.digest):
		return h.fetcher.client.replay(ctx, l)
	}

	original, err := h.fetcher.bodies.get(l.digest, func() (*provider.Capture, error) {
		return h.replayBody(ctx, l)
	})
	if original == nil {
		return nil, err
	}
	c.Body = original.Body
	c.Partial = original.Partial
	return c, nil
}

func (l line) capture() *provider.Capture {
	return &provider.Capture{URL: l.address.String(), Time: l.time, Status: l.status}
}

// replayBody returns l's capture, or another with the same body.
func (h *history) replayBody(ctx context.Context, l line) (*provider.Capture, error) {
	c, firstErr := h.fetcher.client.replay(ctx, l)
	if c != nil || errors.Is(firstErr, errThrottled) || errors.Is(firstErr, errExcluded) {
		return c, firstErr
	}
	for _, other := range h.listings.sameBody(l, maxStandIns) {
		c, err := h.fetcher.client.replay(ctx, other)
		if c != nil || err != nil {
			return c, err
		}
	}
	return nil, firstErr
}

// replay returns exactly the line's capture, or nil if the archive leads to another instead.
func (c *client) replay(ctx context.Context, l line) (*provider.Capture, error) {
	prefix := c.service.base.String() + "/web/" + stamp(l.time) + "id_/"
	next := prefix + l.original
	_, err := url.Parse(next)
	if err != nil {
		next = prefix + l.address.origin + (&url.URL{Path: l.address.path}).EscapedPath()
	}

	var visited []string
	for len(visited) <= maxHops && !slices.Contains(visited, next) {
		visited = append(visited, next)
		capture, location, err := c.replayOnce(ctx, l, next)
		if err != nil || location == "" {
			return capture, err
		}

		next, err = c.onBase(next, location)
		if err != nil {
			return nil, err
		}
		// Only another spelling of the same capture is worth a request.
		if !strings.HasPrefix(next, prefix) || !l.isOf(strings.TrimPrefix(next, prefix)) {
			return nil, nil
		}
	}
	return nil, fmt.Errorf("%s: the archive's own redirects go round in a loop", visited[0])
}

// replayOnce returns the line's capture, or where the archive sends the request, or neither.
func (c *client) replayOnce(ctx context.Context, l line, at string) (capture *provider.Capture, to string, err error) {
	err = c.get(ctx, request{
		url:      at,
		limiter:  c.replays,
		maxBytes: maxBodyBytes,
		accept: func(r *reply) (err error) {
			if r.isArchived() {
				capture, err = readMemento(l, r)
				return err
			}
			if !isRedirect(r.status) || r.header.Get("Location") == "" {
				return fmt.Errorf("an answer with status %d has no Memento-Datetime", r.status)
			}
			to = r.header.Get("Location")
			return nil
		},
	})
	return capture, to, err
}

// onBase resolves one of the archive's own redirects, which must lead to a replay on the same server.
func (c *client) onBase(from, location string) (string, error) {
	start, err := url.Parse(from)
	if err != nil {
		return "", err
	}
	to, err := start.Parse(location)
	if err != nil || !strings.HasPrefix(to.String(), c.service.base.String()+"/web/") {
		return "", fmt.Errorf("%s: the archive redirects to %.200q, which is not one of its replays", from, location)
	}
	return to.String(), nil
}

func (l line) isOf(raw string) bool {
	where, ok := parseAddress(raw)
	return ok && where == l.address
}

// readMemento returns nil for an archived answer of another time or address than the line's.
func readMemento(l line, r *reply) (*provider.Capture, error) {
	at, err := http.ParseTime(r.header.Get("Memento-Datetime"))
	if err != nil {
		return nil, fmt.Errorf("the Memento-Datetime %.40q is no time", r.header.Get("Memento-Datetime"))
	}
	link := originalLink.FindStringSubmatch(strings.Join(r.header.Values("Link"), ","))
	if at.Unix() != l.time || link != nil && !l.isOf(link[1]) && !l.isOf(strings.ReplaceAll(link[1], "&amp;", "&")) {
		return nil, nil
	}
	if l.status != 0 && l.status/100 != r.status/100 {
		return nil, l.mismatch(fmt.Errorf("a capture listed with status %d is replayed with %d", l.status, r.status))
	}

	c := l.capture()
	c.Status = r.status
	if isRedirect(r.status) {
		c.Location = archivedLocation(r.header)
	}
	if r.status/100 != 2 {
		return c, nil
	}

	body, whole := decode(r.body, r.header.Get("Content-Encoding"), maxBodyBytes)
	if !matches(l.digest, r, body) {
		return nil, l.mismatch(fmt.Errorf("the body does not have the digest %s", l.digest))
	}
	c.Body = body
	c.Partial = !whole || r.status == http.StatusPartialContent || wasCutShort(r)
	return c, nil
}

// mismatch returns err, unless another capture of the same second explains it.
func (l line) mismatch(err error) error {
	if l.tied {
		return nil
	}
	return err
}

// archivedLocation returns where the site redirected to, before the archive rewrote it.
func archivedLocation(header http.Header) string {
	location := header.Get("Location")
	rewritten := replayURL.FindStringSubmatch(location)
	if rewritten != nil {
		return rewritten[1]
	}
	return location
}
