package storage

import (
	"context"
	"fmt"
	"io"
	"os"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/zeebo/xxh3"
)

// Past these, the copies that were used longest ago are dropped. They are
// variables for the tests. The last few stay whatever their size: they may be in use.
var (
	maxCopyBytes int64 = 8 << 30
	maxCopies          = 512
	minCopies          = Requests
)

// A localCopy holds a web file that cannot be read by ranges: its
// server ignores them, or gives no size, or no version to hold them together.
// It is fetched when first needed. If it was dropped, it must come back the same.
type localCopy struct {
	fetched atomic.Bool // at some time

	mu   sync.RWMutex
	file *os.File // nil unless the copy is at hand
	size int64
	hash xxh3.Uint128
}

// localCopies are the copies at hand, the one used last at the end.
type localCopies struct {
	dir  string // "" for the system's temporary folder
	mu   sync.Mutex
	held []heldCopy
}

type heldCopy struct {
	*localCopy
	bytes int64
}

// fetch copies the file, unless it is at hand, and returns its size.
func (all *localCopies) fetch(ctx context.Context, store *Store, file Info) (int64, error) {
	s := file.localCopy
	file.localCopy = nil
	source := store.Open(ctx, file)
	defer source.Close()
	return all.fill(s, source)
}

// fill reads source only if the copy is not at hand.
func (all *localCopies) fill(s *localCopy, source io.Reader) (int64, error) {
	size, err := s.fill(all.dir, source)
	if err != nil {
		return 0, err
	}
	for _, old := range all.use(heldCopy{s, size}) {
		old.drop()
	}
	return size, nil
}

// use moves a copy to the end, and returns those that must make room.
func (all *localCopies) use(latest heldCopy) (surplus []heldCopy) {
	all.mu.Lock()
	defer all.mu.Unlock()
	all.held = slices.DeleteFunc(all.held, func(h heldCopy) bool { return h.localCopy == latest.localCopy })
	all.held = append(all.held, latest)

	var total int64
	for _, h := range all.held {
		total += h.bytes
	}
	for len(all.held) > maxCopies || total > maxCopyBytes && len(all.held) > minCopies {
		surplus = append(surplus, all.held[0])
		total -= all.held[0].bytes
		all.held = all.held[1:]
	}
	return surplus
}

func (all *localCopies) dropAll() {
	all.mu.Lock()
	held := all.held
	all.held = nil
	all.mu.Unlock()
	for _, h := range held {
		h.drop()
	}
}

func (s *localCopy) fill(dir string, source io.Reader) (int64, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.file != nil {
		return s.size, nil
	}

	f, err := createUnnamed(dir)
	if err != nil {
		// The cause is not wrapped, since a missing folder is no missing input.
		return 0, fmt.Errorf("no room for a local copy: give --cache-dir: %s", err.Error())
	}
	hash := xxh3.New()
	size, err := io.Copy(io.MultiWriter(f, hash), source)
	if err == nil && s.fetched.Load() && hash.Sum128() != s.hash {
		err = ErrChanged
	}
	if err != nil {
		discard(f)
		return 0, err
	}

	s.file = f
	s.size = size
	s.hash = hash.Sum128()
	s.fetched.Store(true)
	return size, nil
}

// createUnnamed makes a file that goes with the process, however that ends.
func createUnnamed(dir string) (*os.File, error) {
	if dir != "" {
		if err := os.MkdirAll(dir, 0o777); err != nil {
			return nil, err
		}
	}
	f, err := os.CreateTemp(dir, "robotsieve-*.copy")
	if err != nil {
		return nil, err
	}
	_ = os.Remove(f.Name()) // Windows refuses, and leaves it to discard
	return f, nil
}

func discard(f *os.File) {
	_ = f.Close()
	_ = os.Remove(f.Name())
}

func (s *localCopy) drop() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.file != nil {
		discard(s.file)
		s.file = nil
	}
}

// ReadAt fails if the copy has been dropped, upon which a stream opens it again.
func (s *localCopy) ReadAt(p []byte, offset int64) (int, error) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	if s.file == nil {
		return 0, os.ErrClosed
	}
	return s.file.ReadAt(p, offset)
}
