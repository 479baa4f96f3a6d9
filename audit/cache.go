package audit

import (
	"context"
	"io"
	"sync"
)

// maxCached bounds the bytes of the journal that an OriginCache holds.
const maxCached = 2 * maxJournal

// An OriginCache remembers what ledgers stored. A report in the same process then meets each origin once, and not
// once for each file. It gives up, and forgets all, once a ledger does not fit.
// The zero value is ready, and safe for concurrent use.
type OriginCache struct {
	mu      sync.Mutex
	journal journal
	files   map[string]bool // that the journal stands for
	gaveUp  bool
}

// WriteOrigins is Ledger.WriteOrigins, for the file that has this name in Report.Origins. It is called once for a name.
func (c *OriginCache) WriteOrigins(ctx context.Context, l *Ledger, name string, w io.Writer) (size int64, err error) {
	c.remember(l, name)
	return l.WriteOrigins(ctx, w)
}

func (c *OriginCache) remember(l *Ledger, name string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.gaveUp || !c.fits(l) {
		c.gaveUp = true
		c.journal = journal{}
		c.files = nil
		return
	}

	if c.files == nil {
		c.files = map[string]bool{}
	}
	c.files[name] = true
	c.journal.merge(&l.journal)
}

// fits reports whether all of a ledger's rows are in its journal, and that can join the cache's.
func (c *OriginCache) fits(l *Ledger) bool {
	whole := len(l.spilled) == 0 && len(l.named) == 0
	sameRoll := c.journal.roll == nil || l.journal.roll == nil || c.journal.roll == l.journal.roll
	return whole && sameRoll && c.journal.memory+l.journal.memory <= maxCached
}

// take empties the cache, which may be nil. It returns the journal, and the files that it stands for.
func (c *OriginCache) take() (journal, map[string]bool) {
	if c == nil {
		return journal{}, nil
	}

	c.mu.Lock()
	defer c.mu.Unlock()
	taken := c.journal
	files := c.files
	c.journal = journal{}
	c.files = nil
	return taken, files
}
