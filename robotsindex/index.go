// Package robotsindex builds, opens and searches an index of robots.txt
// captures, in a local folder or below an s3:// prefix.
package robotsindex

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"sync"
	"sync/atomic"

	"github.com/robotsieve/robotsieve/internal/storage"
	"github.com/robotsieve/robotsieve/internal/when"
)

// Index is one state of an index: later additions do not show in it. It is safe for concurrent use.
type Index struct {
	ctx    context.Context // for fetching the segments of a remote index
	dir    string
	layers []*layer
	closed atomic.Bool

	readers readers
	usable  usableCache

	newestMu sync.Mutex
	newest   map[bool]int64 // by blockedFails
}

type layer struct {
	layerInfo
	segments []lazySegment
	sources  func() ([]sourceInfo, error)
}

type lazySegment struct {
	atomic.Pointer[segment]
	opening sync.Mutex
}

// Open opens the index in dir. Segments of a remote index are copied to a
// local cache when they are first needed, under ctx.
func Open(ctx context.Context, dir string) (*Index, error) {
	x, err := openAnyRules(ctx, dir)
	if err != nil {
		return nil, err
	}
	for _, l := range x.layers {
		if l.Rules < firstRules || l.Rules > rulesVersion {
			err := fmt.Errorf("%s was built under version %d of the parsing rules, and this release reads version %d to %d: "+
				"use a newer release, or run filter index compact", storage.Public(dir), l.Rules, firstRules, rulesVersion)
			return nil, errors.Join(err, x.Close())
		}
	}
	return x, nil
}

func openAnyRules(ctx context.Context, dir string) (x *Index, err error) {
	err = withManifest(ctx, dir, func(m *manifest) error {
		if len(m.Layers) == 0 {
			return fmt.Errorf("there is no finished index in %s: build one with filter index add, or end a sharded build with filter index merge", storage.Public(dir))
		}
		x = &Index{ctx: ctx, dir: dir, newest: map[bool]int64{}}
		for _, info := range m.Layers {
			l := &layer{layerInfo: info, segments: make([]lazySegment, len(info.Segments))}
			l.sources = sync.OnceValues(func() ([]sourceInfo, error) { return l.readSources(ctx, dir) })
			x.layers = append(x.layers, l)
		}
		if storage.IsRemote(dir) {
			return nil
		}
		if err := x.Fetch(); err != nil {
			return errors.Join(err, x.Close())
		}
		return nil
	})
	return x, err
}

// Fetch makes every segment ready now, which for a remote index is much faster than one by one.
func (x *Index) Fetch() error {
	return x.eachSegment(func(l *layer, partition int) error {
		_, err := x.segment(l, partition)
		return err
	})
}

func (x *Index) eachSegment(visit func(l *layer, partition int) error) error {
	for _, l := range x.layers {
		if err := storage.Each(x.ctx, len(l.segments), func(_ context.Context, i int) error { return visit(l, i) }); err != nil {
			return err
		}
	}
	return nil
}

func (l *layer) partition(hash uint64) int { return int(hash >> 1 >> (63 - l.Bits)) }

func (x *Index) segment(l *layer, partition int) (s *segment, err error) {
	lazy := &l.segments[partition]
	if s = lazy.Load(); s != nil {
		return s, nil
	}
	lazy.opening.Lock()
	defer lazy.opening.Unlock()
	switch s = lazy.Load(); {
	case s != nil:
		return s, nil
	case x.closed.Load():
		return nil, errClosed
	case storage.IsRemote(x.dir):
		s, err = x.openCached(l, partition)
	default:
		s, err = openSegment(l.segmentName(x.dir, partition), &l.Segments[partition], l)
	}
	lazy.Store(s)
	return s, err
}

// openCached names the copy by its content, so any number of processes and indexes can share the cache.
func (x *Index) openCached(l *layer, partition int) (*segment, error) {
	dir, err := storage.CacheDir(x.ctx, "segments")
	if err != nil {
		return nil, err
	}
	info := &l.Segments[partition]
	name := storage.Join(dir, storage.SumOf([]byte(info.SHA256)).SHA256[:32]+".seg")
	unlock, err := storage.Lock(x.ctx, name)
	if err != nil {
		return nil, err
	}
	defer unlock()
	if s, err := openSegment(name, info, l); err == nil {
		// A copy can be replaced, so it is worth finding its damage before the run does.
		if _, err = s.read(0, s.sections[checksumsSection].offset); err == nil {
			return s, nil
		}
		_ = s.data.Unmap()
		_ = os.Remove(name)
	}
	if err := storage.Write(x.ctx, name, "", func(w io.Writer) error { return x.copySegment(w, l, partition) }); err != nil {
		return nil, err
	}
	return openSegment(name, info, l)
}

func (x *Index) copySegment(w io.Writer, l *layer, partition int) error {
	name := l.segmentName(x.dir, partition)
	switch sum, err := storage.Copy(x.ctx, w, name); {
	case errors.Is(err, fs.ErrNotExist):
		return damaged(name, goneMissing)
	case err == nil && sum != l.Segments[partition].Sum:
		return damaged(name, "it does not match its SHA-256")
	default:
		return err
	}
}

// Verify checks every byte of the index against the SHA-256 sums in its manifest.
func (x *Index) Verify() error {
	for _, l := range x.layers {
		if _, err := l.sources(); err != nil {
			return err
		}
	}
	return x.eachSegment(func(l *layer, partition int) error { return x.copySegment(io.Discard, l, partition) })
}

// Stats counts fetches by their own answer, before redirects and revisits are resolved.
type Stats struct {
	Captures  int64 `json:"captures"`
	Files     int64 `json:"files"`
	NoFile    int64 `json:"no_file"`
	Redirects int64 `json:"redirects"`
	Revisits  int64 `json:"revisits"`
	Failures  int64 `json:"failures"`
	// Origins counts an origin once in each layer, and Bodies a body once in each segment.
	Origins int64 `json:"origins"`
	Bodies  int64 `json:"bodies"`
	// Oldest and Newest are in seconds since 1970.
	Oldest int64 `json:"oldest_unix"`
	Newest int64 `json:"newest_unix"`
}

func (s *Stats) count(fetch slot) {
	one := Stats{Captures: 1, Oldest: fetch.time(), Newest: fetch.time()}
	switch fetch.kind() {
	case kindFile:
		if fetch.notes()&binaryNote != 0 {
			one.Failures++
		} else {
			one.Files++
		}
	case kindNoFile:
		one.NoFile++
	case kindRedirect:
		one.Redirects++
	case kindRevisit:
		one.Revisits++
	case kindFailure:
		one.Failures++
	case kindOriginal:
		return
	}
	s.add(&one)
}

func (s *Stats) add(o *Stats) {
	if s.Captures == 0 {
		s.Oldest = o.Oldest
		s.Newest = o.Newest
	} else if o.Captures > 0 {
		s.Oldest = min(s.Oldest, o.Oldest)
		s.Newest = max(s.Newest, o.Newest)
	}
	s.Captures = s.Captures + o.Captures
	s.Files = s.Files + o.Files
	s.NoFile = s.NoFile + o.NoFile
	s.Redirects = s.Redirects + o.Redirects
	s.Revisits = s.Revisits + o.Revisits
	s.Failures = s.Failures + o.Failures
	s.Origins = s.Origins + o.Origins
	s.Bodies = s.Bodies + o.Bodies
}

// Info describes an index.
type Info struct {
	// Identity depends on the captures alone: not on their order, their sources' names or compaction.
	Identity string `json:"identity"`
	Format   int    `json:"format"`
	Stats
	First    string `json:"first_capture"`
	Last     string `json:"last_capture"`
	Sources  int    `json:"sources"`
	Skipped  int64  `json:"skipped"`
	Layers   int    `json:"layers"`
	Segments int    `json:"segments"`
	Bytes    int64  `json:"bytes"`
	// OlderLayers counts the layers whose bodies an earlier release read. Compact reads them again.
	OlderLayers int `json:"older_layers,omitempty"`
}

// Info reads nothing more than Open did.
func (x *Index) Info() Info {
	info := Info{Format: formatVersion, Layers: len(x.layers)}
	var total tally
	for _, l := range x.layers {
		total.add(l.Tally)
		if l.Rules < rulesVersion {
			info.OlderLayers++
		}
		info.Sources = info.Sources + l.Sources
		info.Segments = info.Segments + len(l.Segments)
		info.Bytes = info.Bytes + l.List.Size
		for i := range l.Segments {
			info.add(&l.Segments[i].Stats)
			info.Bytes += l.Segments[i].Size
			// An index that answers otherwise must not pass for the one that a run used.
			total.Sum[1] += uint64(l.Segments[i].Mended)
		}
	}
	info.Identity = fmt.Sprintf("%016x%016x", total.Sum[0], total.Sum[1])
	info.Skipped = total.Skipped
	info.First = when.Format(info.Oldest)
	info.Last = when.Format(info.Newest)
	return info
}
