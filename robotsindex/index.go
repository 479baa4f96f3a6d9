package robotsindex

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"sync"
	"sync/atomic"

	"github.com/maypok86/otter/v2"

	"github.com/robotsieve/robotsieve/internal/allowance"
	"github.com/robotsieve/robotsieve/internal/ordered"
	"github.com/robotsieve/robotsieve/internal/timeparse"
	"github.com/robotsieve/robotsieve/storage"
)

// ErrNoIndex means that a folder holds no index, or one whose first build has not ended.
var ErrNoIndex = errors.New("there is no finished index")

// Index is one state of an index: later additions do not show in it. It is safe for concurrent use.
type Index struct {
	// ctx is for fetching the segments of a remote index.
	ctx context.Context //nolint:containedctx // Fetch, Verify and lookups take none

	folder      Folder
	layers      []*layer
	format      int
	hasPages    bool
	wholeCrawls []string
	// latestCredible is as of the opening. A page with a later time counts for nothing.
	latestCredible int64
	// exceedsMemory is set if the segments may not all find room in the page cache.
	exceedsMemory bool
	closed        atomic.Bool

	readers  readers
	usable   *usableCache
	extracts repackedBlocks
	parsed   *otter.Cache[parsedKey, bool]

	siteFiles func() (SiteFileCounts, error)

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
	return Folder{Dir: dir}.Open(ctx)
}

// A Folder is where an index lies.
type Folder struct {
	// Store reaches the files. Nil is the default store.
	Store *storage.Store
	Dir   string
}

// Open is the function Open, through the folder's store.
func (f Folder) Open(ctx context.Context) (*Index, error) {
	f.Store = cmp.Or(f.Store, storage.Default)
	x, err := f.openAnyRules(ctx)
	if err != nil {
		return nil, err
	}
	if err := x.checkRules(); err != nil {
		return nil, errors.Join(err, x.Close())
	}
	return x, nil
}

func (f Folder) openAnyRules(ctx context.Context) (x *Index, err error) {
	err = f.withManifest(ctx, func(m *manifest) error {
		x, err = f.open(ctx, m)
		return err
	})
	return x, err
}

func (f Folder) open(ctx context.Context, m *manifest) (*Index, error) {
	if len(m.Layers) == 0 {
		return nil, fmt.Errorf("%w in %s: build one with filter index add, "+
			"or end a sharded build with filter index merge",
			ErrNoIndex, storage.Public(f.Dir))
	}

	x := &Index{
		ctx:            ctx,
		folder:         f,
		format:         m.Format,
		hasPages:       m.hasPages(),
		exceedsMemory:  m.segmentBytes() > allowance.ForPageCache(),
		wholeCrawls:    m.WholeCrawls,
		latestCredible: timeparse.LatestCredible(),
		usable:         newUsableCache(),
		parsed:         otter.Must(&otter.Options[parsedKey, bool]{MaximumSize: maxParsed}),
		newest:         map[bool]int64{},
	}
	x.siteFiles = sync.OnceValues(x.countSiteFiles)
	for _, info := range m.Layers {
		l := &layer{layerInfo: info, segments: make([]lazySegment, len(info.Segments))}
		l.sources = sync.OnceValues(func() ([]sourceInfo, error) { return f.readSources(ctx, &l.layerInfo) })
		x.layers = append(x.layers, l)
	}

	if storage.TraitsOf(f.Dir).Remote {
		return x, nil
	}
	if err := x.Fetch(); err != nil {
		return nil, errors.Join(err, x.Close())
	}
	return x, nil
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
		err := ordered.EachIO(x.ctx, len(l.segments), func(_ context.Context, i int) error { return visit(l, i) })
		if err != nil {
			return err
		}
	}
	return nil
}

func (l *layer) partition(hash uint64) int { return int(hash >> 1 >> (63 - l.Bits)) }

func (x *Index) segment(l *layer, partition int) (*segment, error) {
	if s := l.segments[partition].Load(); s != nil {
		return s, nil
	}
	return x.openOnce(l, partition)
}

func (x *Index) openOnce(l *layer, partition int) (s *segment, err error) {
	defer x.endRead(beginRead(), &err)
	lazy := &l.segments[partition]
	lazy.opening.Lock()
	defer lazy.opening.Unlock()
	if s := lazy.Load(); s != nil {
		return s, nil
	}
	if x.closed.Load() {
		return nil, errClosed
	}

	path, onDisk := storage.LocalPath(l.segmentName(x.folder.Dir, partition))
	if onDisk {
		s, err = openSegment(path, &l.Segments[partition], l)
	} else {
		s, err = x.openCached(l, partition)
	}
	lazy.Store(s)
	return s, err
}

// openCached names the copy by its content, so any number of processes and indexes can share the cache.
func (x *Index) openCached(l *layer, partition int) (*segment, error) {
	store := x.folder.Store
	dir, err := store.CacheDir("segments")
	if err != nil {
		return nil, err
	}
	info := &l.Segments[partition]
	name := storage.Join(dir, storage.SumOf([]byte(info.SHA256)).SHA256[:32]+".seg")
	unlock, err := store.Lock(x.ctx, name)
	if err != nil {
		return nil, err
	}
	defer unlock()

	s, err := openSegment(name, info, l)
	if err == nil {
		// A copy can be replaced, so it is worth finding its damage before the run does.
		if _, err := s.read(0, s.sections[checksumsSection].offset); err == nil {
			return s, nil
		}
		_ = s.data.Unmap()
		_ = os.Remove(name)
	}

	err = store.Write(x.ctx, name, "", func(w io.Writer) error { return x.copySegment(w, l, partition) })
	if err != nil {
		return nil, err
	}
	return openSegment(name, info, l)
}

func (x *Index) copySegment(w io.Writer, l *layer, partition int) error {
	name := l.segmentName(x.folder.Dir, partition)
	sum, err := x.folder.Store.Copy(x.ctx, w, name)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return damaged(name, missingFile)
	case err != nil:
		return err
	case sum != l.Segments[partition].Sum:
		return damaged(name, "it does not match its SHA-256")
	}
	return nil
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
