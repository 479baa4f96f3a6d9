package robotsindex

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/robotsieve/robotsieve/internal/errs"
	"github.com/robotsieve/robotsieve/internal/extsort"
	"github.com/robotsieve/robotsieve/internal/ordered"
	"github.com/robotsieve/robotsieve/storage"
)

// BuildOptions apply to Add, Merge and Compact.
type BuildOptions struct {
	// Memory bounds the buffers, in bytes. The default is 1 GiB.
	Memory int64
	// Workers defaults to the number of cores.
	Workers int
	// Shard, from 0, is this process's part of the work if Shards is not 0.
	Shard, Shards int

	// OnlyRobots keeps just /robots.txt, the site files and what this call's redirects reach.
	// Sites does that for some sites only. Either reads the sources twice.
	OnlyRobots bool
	Sites      *Sites
	// Pages says that the sources are read for their pages too, and so for fewer captures.
	Pages bool
	// Reading names the settings that change what a source's Read gives.
	Reading string
	// SkipsBad says that Read may skip records, so that staged work which did can be used.
	SkipsBad bool

	// Store reaches the index. Nil is storage.Default.
	Store *storage.Store
}

// Added says what a call did.
type Added struct {
	Sources  int   `json:"sources"`
	Known    int   `json:"sources_already_indexed"` // or without a capture
	Resumed  int   `json:"sources_resumed"`
	Captures int64 `json:"captures"`
	Skipped  int64 `json:"skipped"`
	// Pages counts the pages that were read, and StoredPages those of them that say something.
	Pages       int64 `json:"pages,omitempty"`
	StoredPages int64 `json:"stored_pages,omitempty"`
}

// Plus adds up two calls.
func (a *Added) Plus(o Added) Added {
	return Added{
		Sources:     a.Sources + o.Sources,
		Known:       a.Known + o.Known,
		Resumed:     a.Resumed + o.Resumed,
		Captures:    a.Captures + o.Captures,
		Skipped:     a.Skipped + o.Skipped,
		Pages:       a.Pages + o.Pages,
		StoredPages: a.StoredPages + o.StoredPages,
	}
}

type builder struct {
	BuildOptions
	index   Folder
	staging string // local, and locked
	filter  *filter
	known   knownSources
	// settings is what changes the captures that a source gives, but for Pages.
	settings string
}

// startBuild waits for any other build on this machine that would use the same staging folder.
func startBuild(ctx context.Context, dir, purpose string, o BuildOptions) (b *builder, done func(), err error) {
	if o.Shards < 0 || o.Shard < 0 || o.Shard >= max(o.Shards, 1) {
		return nil, nil, fmt.Errorf("there is no shard %d of %d", o.Shard, o.Shards)
	}
	o.Store = cmp.Or(o.Store, storage.Default)
	o.Memory = cmp.Or(o.Memory, 1<<30)
	o.Workers = cmp.Or(o.Workers, runtime.GOMAXPROCS(0))

	root, err := o.Store.StagingDir(dir)
	if err != nil {
		return nil, nil, err
	}
	b = &builder{
		BuildOptions: o,
		index:        Folder{Store: o.Store, Dir: dir},
		staging:      storage.Join(root, fmt.Sprintf("%s-%d-of-%d", purpose, o.Shard, o.Shards)),
	}

	unlock, err := o.Store.Lock(ctx, b.staging)
	if err != nil {
		return nil, nil, err
	}
	done = func() {
		_ = os.RemoveAll(b.scratch())
		_ = os.Remove(b.staging)
		unlock()
	}
	return b, done, nil
}

// scratch holds what no later attempt can use.
func (b *builder) scratch() string { return storage.Join(b.staging, "scratch") }

// readers is how many sources are read at once. Public servers ask for few connections.
func (b *builder) readers(sources []Source) int {
	limit := b.Workers
	if len(sources) > 0 {
		limit = cmp.Or(storage.TraitsOf(sources[0].Name).Streams, limit)
	}
	return max(1, min(limit, len(sources), int(b.Memory>>25)))
}

func (b *builder) sorterMemory(sources []Source) int {
	return int(min(b.Memory/3/int64(b.readers(sources)), 1<<30))
}

// Add creates or extends the index in dir, at the cost of the new data alone.
// Readers see all of the sources or none. After a failure the same call goes
// on from the sources already read. A shard's work shows only after Merge.
func Add(ctx context.Context, dir string, sources []Source, o BuildOptions) (added Added, err error) {
	b, done, err := startBuild(ctx, dir, "add", o)
	if err != nil {
		return added, err
	}
	defer done()

	added, err = b.add(ctx, sources)
	if !worthResuming(ctx, err, sources) {
		_ = os.RemoveAll(b.staging) // the next build clears what is left
	}
	return added, err
}

// worthResuming reports whether a build that ended with err should keep its staged work.
func worthResuming(ctx context.Context, err error, sources []Source) bool {
	if err == nil || errors.Is(err, extsort.ErrDamaged) {
		return false
	}
	fetched := slices.ContainsFunc(sources, func(s Source) bool { return storage.TraitsOf(s.Name).Remote })
	return errs.OfStorage(err) || fetched || ctx.Err() != nil
}

func (b *builder) add(ctx context.Context, sources []Source) (added Added, err error) {
	m, err := b.refresh(ctx)
	if err != nil {
		return added, err
	}
	if b.OnlyRobots || b.Sites != nil {
		if err := b.survey(ctx, sources, len(m.Layers) > 0); err != nil {
			return added, err
		}
	}

	byID := b.identify(sources)
	all := slices.Sorted(maps.Keys(byID))
	var mine []uint64
	for i, id := range all {
		if i%max(b.Shards, 1) != b.Shard {
			continue
		}
		added.Sources++
		known := b.known.ids[id] || b.known.ids[pagesID(id)]
		if !known || byID[id].Unversioned {
			mine = append(mine, id)
		}
	}

	staged := make([]stagedSource, len(mine))
	memory := b.sorterMemory(sources)
	err = ordered.Each(ctx, len(mine), b.readers(sources), func(ctx context.Context, i int) error {
		source := byID[mine[i]]
		return b.stage(ctx, &source, mine[i], memory, &staged[i])
	})
	if err != nil {
		return added, err
	}
	infos, runs := b.listStaged(staged, &added)
	runs, err = b.narrow(ctx, runs, extsort.All)
	if err != nil {
		return added, err
	}

	if b.Shards > 0 {
		added.count(b.known.unknown(infos))
		return added, b.publishShard(ctx, m, jobName(m, sources, all), infos, runs, b.wholeCrawls(sources))
	}
	accepted, err := b.addLayer(ctx, m, infos, "", "add", func(l *layerInfo, accepted []sourceInfo) error {
		return b.buildSegments(ctx, l, accepted, runs, nil)
	})
	added.count(accepted)
	if err != nil {
		return added, err
	}
	return added, b.index.AddWholeCrawls(ctx, b.wholeCrawls(sources))
}

// identify gives each source the id by which the index knows it.
func (b *builder) identify(sources []Source) map[uint64]Source {
	b.settings = b.Reading + "\x00" + b.filter.String()
	settings := b.settings
	if b.Pages {
		// Format 2 had another word here, so a source that it kept no silent URLs of is read again.
		settings += "\x00pages by URL"
	}
	byID := map[uint64]Source{}
	for _, s := range sources {
		byID[s.id(settings)] = s
	}
	return byID
}

func (s *Source) id(settings string) uint64 {
	return xxh3.HashString(fmt.Sprintf("%s\x00%d\x00%s\x00%s", s.Name, s.Size, s.Version, settings))
}

// listStaged lists the staged sources and their runs, and counts them in added.
func (b *builder) listStaged(staged []stagedSource, added *Added) (infos []sourceInfo, runs []extsort.Run) {
	for _, s := range staged {
		infos = append(infos, s.sourceInfo)
		if s.Pages.Pages > 0 {
			infos = append(infos, s.pagesInfo())
		}
		added.Skipped += s.skipped()
		if s.resumed {
			added.Resumed++
		}
		for _, run := range s.Runs {
			runs = append(runs, b.runIn(b.sourceDir(s.ID), run))
		}
	}
	return infos, runs
}

func (b *builder) runIn(dir string, run runInfo) *extsort.File {
	return extsort.NewFile(b.Store, storage.Join(dir, run.Name), run.Size)
}

// jobName is the same in every shard of one build. Sources without a version
// may have changed since a build of the same names was merged, so they then make a new job.
func jobName(m *manifest, sources []Source, ids []uint64) string {
	if slices.ContainsFunc(sources, func(s Source) bool { return s.Unversioned }) {
		return nameOf(fmt.Sprint("job after ", len(m.Jobs), " and ", len(m.Layers)), ids)
	}
	return nameOf("job", ids)
}

func (a *Added) count(accepted []sourceInfo) {
	a.Known = a.Sources - countSources(accepted)
	for _, s := range accepted {
		a.Captures += s.Tally.Captures
		a.Pages += s.Tally.Pages
		a.StoredPages += s.Tally.Stored
	}
}

func (b *builder) narrow(ctx context.Context, runs []extsort.Run, keys extsort.Range) ([]extsort.Run, error) {
	combine := func(ctx context.Context, w io.Writer, group []extsort.Run) error {
		return extsort.Combine(ctx, w, group, keys)
	}
	scratch := extsort.Folder{Store: b.Store, Dir: b.scratch()}
	return scratch.Narrow(ctx, runs, extsort.FanIn, b.mergers(), combine)
}

// mergers is how many merges fit in memory at once.
func (b *builder) mergers() int { return max(1, min(b.Workers, int(b.Memory>>27))) }

// A stagedSource is a source that has been read into sorted runs.
type stagedSource struct {
	sourceInfo
	Runs    []runInfo `json:"runs"`
	Rules   int       `json:"rules"`
	Pages   tally     `json:"pages,omitzero"`
	resumed bool
}

func (s *stagedSource) skipped() int64 { return s.Tally.Skipped + s.Pages.Skipped }

// pagesInfo is the entry for the source's pages. It counts the bad records, since a source without captures has
// no other entry in the index.
func (s *stagedSource) pagesInfo() sourceInfo {
	return sourceInfo{
		Name:        s.Name,
		ID:          pagesID(s.ID),
		Tally:       s.Pages,
		Unversioned: s.Unversioned,
		Pruned:      s.Pruned,
		PagesOf:     s.ID,
	}
}

type runInfo struct {
	Name string `json:"name"`
	Size int64  `json:"size"`
}

func (b *builder) sourceDir(id uint64) string {
	return storage.Join(b.staging, fmt.Sprintf("%016x", id))
}

func (b *builder) stage(ctx context.Context, source *Source, id uint64, memory int, s *stagedSource) error {
	dir := b.sourceDir(id)
	checkpoint := storage.Join(dir, "done.json")
	_, err := readSealed(ctx, b.Store, checkpoint, s)
	if err == nil && s.Rules == rulesVersion && !source.Unversioned && (s.skipped() == 0 || b.SkipsBad) {
		s.resumed = true
		return nil
	}
	if err := b.Store.RemoveAll(ctx, dir); err != nil {
		return err
	}

	in := &Writer{
		ctx:    ctx,
		source: id,
		filter: b.filter,
		sorter: extsort.Sorter{Store: b.Store, Memory: memory, Dir: dir, Durable: true},
	}
	if err := in.read(source); err != nil {
		return err
	}
	*s = stagedSource{
		sourceInfo: sourceInfo{
			Name:        source.Name,
			ID:          id,
			Tally:       in.tally,
			Unversioned: source.Unversioned,
			Pruned:      b.Sites != nil,
		},
		Rules: rulesVersion,
		Pages: in.pages,
	}
	if b.Pages {
		s.PartOf = source.id(b.settings)
	}
	if s.Pages.Pages > 0 {
		s.Pages.Skipped = s.Tally.Skipped
		s.Tally.Skipped = 0
	}
	for _, file := range in.sorter.Files {
		s.Runs = append(s.Runs, runInfo{filepath.Base(file.Name), file.Size})
	}
	return b.Store.WriteFile(ctx, checkpoint, "", seal(s))
}

func (in *Writer) read(source *Source) error {
	defer in.sorter.Release()
	if err := source.Read(in.ctx, in); err != nil {
		return fmt.Errorf("%s: %w", source.Name, err)
	}
	return in.sorter.Spill(in.ctx)
}
