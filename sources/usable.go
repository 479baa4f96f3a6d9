package sources

// This file fails a file of which no row could be judged, since a run would keep all of it unchecked.

import (
	"errors"
	"fmt"
	"slices"
	"sync/atomic"

	"github.com/robotsieve/robotsieve/internal/batch"
	"github.com/robotsieve/robotsieve/internal/weburl"
)

// usableValues says what the decoded batches of a file have had. It is safe for concurrent use.
type usableValues struct{ row, url, time atomic.Bool }

func (u *usableValues) note(p *Pages) {
	if len(p.Times) > 0 {
		u.row.Store(true)
	}
	if !u.url.Load() && (slices.ContainsFunc(p.URLs, isWebURL) || slices.ContainsFunc(p.MoreURLs, isWebURL)) {
		u.url.Store(true)
	}
	if !u.time.Load() && slices.ContainsFunc(p.Timings, func(t batch.Timing) bool { return t != batch.NoTime }) {
		u.time.Store(true)
	}
}

func isWebURL(text string) bool {
	_, _, ok := weburl.Split(text)
	return ok
}

// An unusableError says that the rows that were read all lack a URL, or a time.
type unusableError struct{ error }

func (c *Corpus) checkUsable() error {
	if err := c.whyUnusable(); err != nil {
		return unusableError{err}
	}
	return nil
}

func (c *Corpus) whyUnusable() error {
	switch {
	case c.skipsBad || !c.seen.row.Load():
		return nil
	case !c.seen.url.Load():
		return fmt.Errorf("no row has an http or https URL in %q: name the right column with --url-column, "+
			"leave the file out with a glob, or give --skip-bad to go on with its rows unchecked",
			c.Chosen.URL)
	case c.needsTime && !c.seen.time.Load():
		return errors.New("no row has a time that can be read, and the policy needs one: " +
			"give --assume-time for blank times, " +
			"--time-column or --time-format for others, or --skip-bad to go on with its rows unchecked")
	}
	return nil
}
