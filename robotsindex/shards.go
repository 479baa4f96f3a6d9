package robotsindex

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/robotsieve/robotsieve/internal/extsort"
	"github.com/robotsieve/robotsieve/internal/ordered"
	"github.com/robotsieve/robotsieve/storage"
)

// A sharded build leaves its work in pending/JOB-N/ until it is merged:
//
//	*.run                    the sorted records of one shard's sources
//	shard-I.json             names that run, and is written after it
//	LAYER-PARTITION.json     says that a segment of the merged layer is written
const pendingDir = "pending"

// ErrMissingShards means that Merge was called before every shard had ended.
var ErrMissingShards = errors.New("shards are missing")

type shardInfo struct {
	Format  int          `json:"format"` // keeps a release that knows no pages from merging them
	Job     string       `json:"job"`
	Shard   int          `json:"shard"`
	Shards  int          `json:"shards"`
	Run     runInfo      `json:"run"`
	Sources []sourceInfo `json:"sources"`
	// WholeCrawls are those that the index has once every shard is merged.
	WholeCrawls []string `json:"whole_crawls,omitempty"`
}

func (b *builder) publishShard(
	ctx context.Context, m *manifest, job string, sources []sourceInfo, runs []extsort.Run, wholeCrawls []string,
) error {
	if slices.Contains(m.Jobs, job) {
		return b.index.AddWholeCrawls(ctx, wholeCrawls)
	}

	dir := storage.Join(b.index.Dir, pendingDir, fmt.Sprintf("%s-%d", job, b.Shards))
	combine := func(w io.Writer) error { return extsort.Combine(ctx, w, runs, extsort.All) }
	run, err := extsort.Folder{Store: b.Store, Dir: dir}.Save(ctx, true, combine)
	if err != nil {
		return err
	}

	info := shardInfo{
		Format:      formatFor(slices.ContainsFunc(sources, func(s sourceInfo) bool { return s.Tally.Pages > 0 })),
		Job:         job,
		Shard:       b.Shard,
		Shards:      b.Shards,
		Run:         runInfo{Name: filepath.Base(run.Name), Size: run.Size},
		Sources:     sources,
		WholeCrawls: wholeCrawls,
	}
	return b.Store.WriteFile(ctx, storage.Join(dir, shardFile(b.Shard)), "", seal(&info))
}

func shardFile(shard int) string { return fmt.Sprintf("shard-%d.json", shard) }

// A pendingJob is the shards of one build that have ended.
type pendingJob struct {
	dir    string
	shards []shardInfo
	files  map[string]bool
}

func (f Folder) listPending(ctx context.Context) ([]*pendingJob, error) {
	entries, err := f.Store.List(ctx, storage.Join(f.Dir, pendingDir))
	if err != nil {
		return nil, err
	}
	entries = slices.DeleteFunc(entries, func(e storage.Entry) bool { return !strings.HasSuffix(e.Rel, ".json") })

	infos := make([]shardInfo, len(entries))
	err = ordered.EachIO(ctx, len(entries), func(ctx context.Context, i int) error {
		if !strings.HasPrefix(path.Base(entries[i].Rel), "shard-") {
			return nil
		}
		_, err := readSealed(ctx, f.Store, entries[i].Name, &infos[i])
		return err
	})
	if err != nil {
		return nil, err
	}

	jobs := map[string]*pendingJob{}
	for i, e := range entries {
		name := path.Dir(e.Rel)
		if jobs[name] == nil {
			jobs[name] = &pendingJob{dir: storage.Join(f.Dir, pendingDir, name), files: map[string]bool{}}
		}
		job := jobs[name]
		job.files[path.Base(e.Rel)] = true
		if infos[i].Shards > 0 {
			job.shards = append(job.shards, infos[i])
		}
	}

	// Whole jobs come first, since they make other attempts at the same job needless.
	wholeFirst := func(a, b *pendingJob) int {
		return cmp.Or(cmp.Compare(len(a.missing()), len(b.missing())), strings.Compare(a.dir, b.dir))
	}
	return slices.SortedFunc(maps.Values(jobs), wholeFirst), nil
}

func (j *pendingJob) missing() (missing []string) {
	if len(j.shards) == 0 {
		return nil
	}
	count := j.shards[0].Shards
	for i := range count {
		if !j.files[shardFile(i)] {
			missing = append(missing, fmt.Sprintf("%d/%d", i, count))
		}
	}
	return missing
}

// Merge ends the sharded builds of an index. With Shards set it writes only its
// share of the segments, and a last call without ends the build.
func Merge(ctx context.Context, dir string, o BuildOptions) (added Added, err error) {
	b, done, err := startBuild(ctx, dir, "merge", o)
	if err != nil {
		return added, err
	}
	defer done()

	jobs, err := b.index.listPending(ctx)
	if err != nil {
		return added, err
	}
	m, err := b.refresh(ctx)
	if err != nil {
		return added, err
	}
	if len(jobs)+len(m.Layers) == 0 {
		return added, fmt.Errorf("%w: none has ended in %s: run filter index add --shard I/N first",
			ErrMissingShards, dir)
	}

	for _, job := range jobs {
		if err := b.endJob(ctx, m, job, &added); err != nil {
			return added, err
		}
	}
	return added, nil
}

// endJob merges a job that is not merged yet. The last call of a build then removes its files.
func (b *builder) endJob(ctx context.Context, m *manifest, job *pendingJob, added *Added) error {
	if len(job.shards) > 0 && !slices.Contains(m.Jobs, job.shards[0].Job) {
		if err := b.mergeJob(ctx, m, job, added); err != nil {
			return err
		}
		m.Jobs = append(m.Jobs, job.shards[0].Job)
	}
	if b.Shards > 0 {
		return nil
	}
	if len(job.shards) > 0 {
		if err := b.index.AddWholeCrawls(ctx, job.shards[0].WholeCrawls); err != nil {
			return err
		}
	}
	return b.Store.RemoveAll(ctx, job.dir)
}

func (b *builder) mergeJob(ctx context.Context, m *manifest, job *pendingJob, added *Added) error {
	if missing := job.missing(); len(missing) > 0 {
		return fmt.Errorf("%w: %s: run them and merge again, or remove %s to give that build up",
			ErrMissingShards, strings.Join(missing, ", "), job.dir)
	}

	var sources []sourceInfo
	var runs []extsort.Run
	for _, shard := range job.shards {
		sources = append(sources, shard.Sources...)
		runs = append(runs, b.runIn(job.dir, shard.Run))
	}
	slices.SortFunc(sources, func(a, b sourceInfo) int { return cmp.Compare(a.ID, b.ID) })
	added.Sources += countSources(sources)

	build := func(l *layerInfo, accepted []sourceInfo) error { return b.mergeShare(ctx, job, l, accepted, runs) }
	if b.Shards == 0 {
		accepted, err := b.addLayer(ctx, m, sources, job.shards[0].Job, job.variant(), build)
		added.count(accepted)
		return err
	}

	accepted := b.known.unknown(sources)
	added.count(accepted)
	if len(accepted) == 0 {
		return nil
	}
	if err := b.index.begin(ctx, m); err != nil {
		return err
	}
	return build(planLayer(job.variant(), accepted), accepted)
}

// variant tells attempts with different numbers of shards apart, whose records come in different orders.
func (j *pendingJob) variant() string { return "merge " + filepath.Base(j.dir) }

// mergeShare builds this process's partitions, but for those that are built already.
func (b *builder) mergeShare(
	ctx context.Context, job *pendingJob, l *layerInfo, sources []sourceInfo, runs []extsort.Run,
) error {
	checkpoint := func(partition int) string { return fmt.Sprintf("%s-%d.json", l.Name, partition) }
	var built, todo []int
	for i := range l.Segments {
		if i*max(b.Shards, 1)/len(l.Segments) != b.Shard {
			continue
		}
		if job.files[checkpoint(i)] {
			built = append(built, i)
		} else {
			todo = append(todo, i)
		}
	}

	err := ordered.EachIO(ctx, len(built), func(ctx context.Context, i int) error {
		_, err := readSealed(ctx, b.Store, storage.Join(job.dir, checkpoint(built[i])), &l.Segments[built[i]])
		return err
	})
	if err != nil || len(todo) == 0 {
		return err
	}

	keys := extsort.Range{
		First: extsort.Partition(todo[0], l.Bits).First,
		Last:  extsort.Partition(todo[len(todo)-1], l.Bits).Last,
	}
	runs, err = b.narrow(ctx, runs, keys)
	if err != nil {
		return err
	}
	err = b.buildSegments(ctx, l, sources, runs, todo)
	if err != nil || b.Shards == 0 {
		return err
	}

	return ordered.EachIO(ctx, len(todo), func(ctx context.Context, i int) error {
		return b.Store.WriteFile(ctx, storage.Join(job.dir, checkpoint(todo[i])), "", seal(&l.Segments[todo[i]]))
	})
}
