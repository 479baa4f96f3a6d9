package robotsindex

import (
	"errors"
	"fmt"
	"io/fs"
	"runtime"
	"sync"
)

var errClosed = fmt.Errorf("the index is closed: %w", fs.ErrClosed)

// readers counts the open histories, and keeps the segments of a closed index mapped until the last has ended.
type readers struct {
	mu      sync.Mutex
	count   int
	retired []*segment
}

// Close ends the use of the index. It may be called while lookups run, which then fail with fs.ErrClosed.
func (x *Index) Close() error {
	x.readers.mu.Lock()
	defer x.readers.mu.Unlock()
	x.closed.Store(true)
	for _, l := range x.layers {
		for i := range l.segments {
			s := l.segments[i].take()
			if s != nil {
				x.readers.retired = append(x.readers.retired, s)
			}
		}
	}
	return x.readers.unmapIfIdle()
}

// take waits for a segment that is being opened.
func (l *lazySegment) take() *segment {
	l.opening.Lock()
	defer l.opening.Unlock()
	return l.Swap(nil)
}

func (r *readers) unmapIfIdle() (err error) {
	if r.count > 0 {
		return nil
	}
	for _, s := range r.retired {
		err = errors.Join(err, s.data.Unmap())
	}
	r.retired = nil
	return err
}

func (r *readers) enter() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.count++
}

func (r *readers) leave() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.count--
	_ = r.unmapIfIdle() // Close has returned, and the mappings are read-only
}

// NewHistory starts a reader. With blockedFails a 401, a 403 or a web page
// with no User-agent line is a failure, and withdraws nothing.
func (x *Index) NewHistory(blockedFails bool) *History {
	h := &History{index: x, blockedFails: blockedFails}
	h.extracts.repacked = &x.extracts
	x.readers.enter()
	// Because of this, a method that reads a segment must keep h alive until it returns.
	h.cleanup = runtime.AddCleanup(h, (*readers).leave, &x.readers)
	if x.closed.Load() {
		h.err = errClosed
	}
	return h
}

// Release ends the use of h and of its captures, but for Err. Without it, a
// closed index stays mapped until h is collected as garbage.
func (h *History) Release() {
	if h.released {
		return
	}
	h.released = true
	h.entries = nil
	h.cleanup.Stop()
	h.index.readers.leave()
}
