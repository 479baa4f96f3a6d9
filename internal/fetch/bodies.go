package fetch

import (
	"slices"
	"sync"

	"github.com/robotsieve/robotsieve/robotsindex"
)

// A bodyReader finds the files that an index already has. It is safe for concurrent use.
type bodyReader struct {
	mu      sync.Mutex
	index   *robotsindex.Index // nil if there is none
	history *robotsindex.History
}

// use closes the index that it had, and takes over another, which may be nil.
func (b *bodyReader) use(index *robotsindex.Index) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.index != nil {
		b.history.Release()
		_ = b.index.Close() // it was only read
	}
	b.index = index
	if index != nil {
		b.history = index.NewHistory(false)
	}
}

// read finds nothing in an index that it cannot read, so that the file is fetched instead.
func (b *bodyReader) read(digest string) (body []byte, found bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.index == nil {
		return nil, false
	}
	body, found = b.history.BodyByDigest(digest)
	if !found || b.history.Err() != nil {
		return nil, false
	}
	return slices.Clone(body), true
}
