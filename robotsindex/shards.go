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
	"github.com/robotsieve/robotsieve/internal/storage"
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
	Job     string       `json:"job"`
	Shard   int          `json:"shard"`
	Shards  int          `json:"shards"`
	Run     runInfo      `json:"run"`
	Sources []sourceInfo `json:"sources"`
}

func (b *builder) publishShard(ctx context.Context, m *manifest, job string, sources []sourceInfo, runs []extsort.Run) error {
	if slices.Contains(m.Jobs, job) {
		return nil
	}
	dir := storage.Join(b.dir, pendingDir, fmt.Sprintf("%s-%d", job, b.Shards))
	run, err := extsort.Save(ctx, dir, true, func(w io.Writer) error { return extsort.Combine(ctx, w, runs, extsort.All) })
	if err != nil {
		return err
	}
	info := shardInfo{job, b.Shard, b.Shards, runInfo{filepath.Base(run.Name), run.Size}, sources}
	return storage.WriteFile(ctx, storage.Join(dir, fmt.Sprintf("shard-%d.json", b.Shard)), "", seal(&info))
}

// A pendingJob is the shards of one build that have ended.
type pendingJob struct {
	dir    string
	shards []shardInfo
	files  map[string]bool
}

func listPending(ctx context.Context, dir string) ([]*pendingJob, error) {
	entries, err := storage.List(ctx, storage.Join(dir, pendingDir))
	if err != nil {
		return nil, err
	}
	entries = slices.DeleteFunc(entries, func(e storage.Entry) bool { return !strings.HasSuffix(e.Rel, ".json") })
	infos := make([]shardInfo, len(entries))
	err = storage.Each(ctx, len(entries), func(ctx context.Context, i int) (err error) {
		if strings.HasPrefix(path.Base(entries[i].Rel), "shard-") {
			_, err = readSealed(ctx, entries[i].Name, &infos[i])
		}
		return err
	})
	jobs := map[string]*pendingJob{}
	for i, e := range entries {
		name := path.Dir(e.Rel)
		if jobs[name] == nil {
			jobs[name] = &pendingJob{dir: storage.Join(dir, pendingDir, name), files: map[string]bool{}}
		}
		jobs[name].files[path.Base(e.Rel)] = true
		if infos[i].Shards > 0 {
			jobs[name].shards = append(jobs[name].shards, infos[i])
		}
	}
	// Whole jobs come first, since they make other attempts at the same job needless.
	return slices.SortedFunc(maps.Values(jobs), func(a, b *pendingJob) int {
		return cmp.Or(cmp.Compare(len(a.missing()), len(b.missing())), strings.Compare(a.dir, b.dir))
	}), err
}

func (j *pendingJob) missing() (missing []string) {
	for i := 0; len(j.shards) > 0 && i < j.shards[0].Shards; i++ {
		if !j.files[fmt.Sprintf("shard-%d.json", i)] {
			missing = append(missing, fmt.Sprintf("%d/%d", i, j.shards[0].Shards))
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
	jobs, err := listPending(ctx, dir)
	if err != nil {
		return added, err
	}
	m, err := b.refresh(ctx)
	if err != nil {
		return added, err
	}
	if len(jobs)+len(m.Layers) == 0 {
		return added, fmt.Errorf("%w: none has ended in %s: run filter index add --shard I/N first", ErrMissingShards, dir)
	}
	for _, job := range jobs {
		if len(job.shards) > 0 && !slices.Contains(m.Jobs, job.shards[0].Job) {
			if missing := job.missing(); len(missing) > 0 {
				return added, fmt.Errorf("%w: %s: run them and merge again, or remove %s to give that build up", ErrMissingShards, strings.Join(missing, ", "), job.dir)
			}
			if err := b.mergeJob(ctx, m, job, &added); err != nil {
				return added, err
			}
			m.Jobs = append(m.Jobs, job.shards[0].Job)
		}
		if b.Shards == 0 {
			if err := storage.RemoveAll(ctx, job.dir); err != nil {
				return added, err
			}
		}
	}
	return added, nil
}

func (b *builder) mergeJob(ctx context.Context, m *manifest, job *pendingJob, added *Added) (err error) {
	var sources []sourceInfo
	var runs []extsort.Run
	for _, shard := range job.shards {
		sources = append(sources, shard.Sources...)
		runs = append(runs, extsort.NewFile(storage.Join(job.dir, shard.Run.Name), shard.Run.Size))
	}
	slices.SortFunc(sources, func(a, b sourceInfo) int { return cmp.Compare(a.ID, b.ID) })
	build := func(l *layerInfo, accepted []sourceInfo) error { return b.mergeShare(ctx, job, l, accepted, runs) }
	accepted := b.known.fresh(sources)
	name := job.shards[0].Job
	if b.Shards == 0 {
		accepted, err = b.addLayer(ctx, m, sources, name, job.variant(), build)
	} else if len(accepted) > 0 {
		if err = m.begin(ctx, b.dir); err == nil {
			err = build(planLayer(job.variant(), accepted), accepted)
		}
	}
	added.Sources += len(sources)
	added.note(accepted)
	return err
}

// variant tells attempts with different numbers of shards apart, whose records come in different orders.
func (j *pendingJob) variant() string { return "merge " + filepath.Base(j.dir) }

// mergeShare builds this process's partitions, but for those that are built already.
func (b *builder) mergeShare(ctx context.Context, job *pendingJob, l *layerInfo, sources []sourceInfo, runs []extsort.Run) error {
	receipt := func(partition int) string { return fmt.Sprintf("%s-%d.json", l.Name, partition) }
	var built, todo []int
	for shards, i := max(b.Shards, 1), 0; i < len(l.Segments); i++ {
		if mine := i*shards/len(l.Segments) == b.Shard; mine && job.files[receipt(i)] {
			built = append(built, i)
		} else if mine {
			todo = append(todo, i)
		}
	}
	err := storage.Each(ctx, len(built), func(ctx context.Context, i int) error {
		_, err := readSealed(ctx, storage.Join(job.dir, receipt(built[i])), &l.Segments[built[i]])
		return err
	})
	if err != nil || len(todo) == 0 {
		return err
	}
	keys := extsort.Range{First: extsort.Partition(todo[0], l.Bits).First, Last: extsort.Partition(todo[len(todo)-1], l.Bits).Last}
	runs, err = b.narrow(ctx, runs, keys)
	if err != nil {
		return err
	}
	if err := b.buildSegments(ctx, l, sources, runs, todo); err != nil || b.Shards == 0 {
		return err
	}
	return storage.Each(ctx, len(todo), func(ctx context.Context, i int) error {
		return storage.WriteFile(ctx, storage.Join(job.dir, receipt(todo[i])), "", seal(&l.Segments[todo[i]]))
	})
}
