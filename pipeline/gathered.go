package pipeline

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/robotsieve/robotsieve/audit"
	"github.com/robotsieve/robotsieve/internal/humanize"
	"github.com/robotsieve/robotsieve/storage"
)

// gathered is the receipts of a run's inputs, added up. It is safe for concurrent use until it is read.
type gathered struct {
	mu      sync.Mutex
	job     *jobRecord
	counts  audit.Counts
	inputs  []audit.Input
	done    []bool
	origins []int64 // the sizes of the files
	outputs []audit.Output
}

func newGathered(job *jobRecord) *gathered {
	return &gathered{
		job:     job,
		inputs:  slices.Clone(job.Inputs),
		done:    make([]bool, len(job.Inputs)),
		origins: make([]int64, len(job.Inputs)),
	}
}

// errTooManyGroups marks the failure of a whole run, where other errors are those of one input.
var errTooManyGroups = errors.New("too many groups")

func (g *gathered) add(i int, r *receipt) error {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.counts.Merge(&r.Counts)
	g.inputs[i].Columns = r.Columns
	g.inputs[i].Contents = r.Contents
	g.inputs[i].Rows = r.Counts.Rows()
	g.done[i] = true
	g.origins[i] = r.Origins
	g.outputs = append(g.outputs, r.Outputs...)

	if err := g.counts.CheckGroups(); err != nil && g.job.Settings.limitsGroups() {
		return withMark(err, errTooManyGroups)
	}
	return nil
}

// load adds those of the inputs that have a receipt, and are not added yet.
func (g *gathered) load(ctx context.Context, f folder, files listing, inputs []int) error {
	return storage.Each(ctx, len(inputs), func(ctx context.Context, n int) error {
		if g.done[inputs[n]] {
			return nil
		}
		r, err := f.receiptOf(ctx, files, g.job, &g.job.Inputs[inputs[n]])
		if errors.Is(err, errNoCheckpoint) {
			return nil
		}
		if err != nil {
			return err
		}
		return g.add(inputs[n], r)
	})
}

func byPath(a, b audit.Output) int { return strings.Compare(a.Path, b.Path) }

func (g *gathered) provenance() audit.Provenance {
	p := g.job.basis()
	p.Tool = g.job.Tool
	p.Job = g.job.id()
	p.Measured = g.job.Settings.Measure
	p.Inputs = []audit.Input{}
	p.Outputs = append([]audit.Output{}, g.outputs...)
	p.Wrote = g.job.Settings.kindNames()
	p.StartedAt = g.job.StartedAt
	for i, in := range g.inputs {
		if g.done[i] {
			p.Inputs = append(p.Inputs, in)
		}
	}
	slices.SortFunc(p.Outputs, byPath)
	return p
}

func (g *gathered) checkWhole(shardOf []int, shards int) error {
	var paths []string
	missing := map[int]bool{}
	for i, done := range g.done {
		if !done {
			paths = append(paths, g.inputs[i].Path)
			missing[shardOf[i]] = true
		}
	}
	if len(paths) == 0 {
		return nil
	}
	files := humanize.List(paths, 10)
	if shards == 0 {
		return checkf("the run is not whole: it lacks the outputs of %s. Run the job again to finish it", files)
	}

	var names []string
	for _, shard := range slices.Sorted(maps.Keys(missing)) {
		names = append(names, fmt.Sprintf("%d/%d", shard, shards))
	}
	return checkf("missing shards: %s (with %s). Run them, and then the report again", strings.Join(names, ", "), files)
}

// manifest lists the outputs of the inputs. Those of the report are still to be added.
func (g *gathered) manifest() *Manifest {
	return &Manifest{
		Format:   folderFormat,
		Tool:     g.job.Tool,
		Job:      g.job.id(),
		Settings: g.job.Settings,
		Policy:   g.job.Policy,
		Rows:     g.counts.Rows(),
		Inputs:   g.inputs,
		Cards:    g.job.Cards,
		Outputs:  slices.Clone(g.outputs),
	}
}
