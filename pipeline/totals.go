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
	"github.com/robotsieve/robotsieve/internal/counts"
	"github.com/robotsieve/robotsieve/internal/errs"
	"github.com/robotsieve/robotsieve/internal/humanize"
	"github.com/robotsieve/robotsieve/internal/ordered"
	"github.com/robotsieve/robotsieve/internal/rundir"
	"github.com/robotsieve/robotsieve/storage"
)

// totals is the checkpoints of a run's inputs, added up. It is safe for concurrent use until it is read.
type totals struct {
	mu      sync.Mutex
	job     *rundir.JobRecord
	counts  audit.Counts
	inputs  []audit.Input
	done    []bool
	origins []int64 // the sizes of the files
	needs   []storage.Sum
	outputs []audit.Output
	// evidence is the identity of the index in the folder, once that is written.
	evidence string
	// sums has the origins of the inputs that this process counted.
	sums counts.RunSums
	// memory is what this process took to remember the origins, and has given back for the report.
	memory int64
}

func newTotals(job *rundir.JobRecord) *totals {
	return &totals{
		job:     job,
		inputs:  slices.Clone(job.Inputs),
		done:    make([]bool, len(job.Inputs)),
		needs:   make([]storage.Sum, len(job.Inputs)),
		origins: make([]int64, len(job.Inputs)),
	}
}

// errTooManyGroups marks the failure of a whole run, where other errors are those of one input.
var errTooManyGroups = errors.New("too many groups")

func (g *totals) add(i int, r *rundir.Checkpoint) error {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.counts.Merge(&r.Counts)
	g.inputs[i].Columns = r.Columns
	g.inputs[i].Contents = r.Contents
	g.inputs[i].Rows = r.Counts.Rows()
	g.done[i] = true
	g.origins[i] = r.Origins
	g.needs[i] = r.Needs
	g.outputs = append(g.outputs, r.Outputs...)

	if err := g.counts.CheckGroups(); err != nil && g.job.Settings.LimitsGroups() {
		return errs.Mark(err, errTooManyGroups)
	}
	return nil
}

// load adds those of the inputs that have a checkpoint, and are not added yet.
func (g *totals) load(ctx context.Context, f rundir.Dir, files rundir.Listing, inputs []int) error {
	return ordered.EachIO(ctx, len(inputs), func(ctx context.Context, n int) error {
		if g.done[inputs[n]] {
			return nil
		}
		r, err := f.CheckpointOf(ctx, files, g.job, &g.job.Inputs[inputs[n]])
		if errors.Is(err, rundir.ErrNoCheckpoint) {
			return nil
		}
		if err != nil {
			return err
		}
		return g.add(inputs[n], r)
	})
}

func (g *totals) provenance() audit.Provenance {
	p := g.job.Basis()
	p.Tool = g.job.Tool
	p.Job = g.job.ID()
	p.Measured = g.job.Settings.Measure
	p.Inputs = []audit.Input{}
	p.Outputs = append([]audit.Output{}, g.outputs...)
	p.Wrote = g.job.Settings.KindNames()
	p.StartedAt = g.job.StartedAt
	for i, in := range g.inputs {
		if g.done[i] {
			p.Inputs = append(p.Inputs, in)
		}
	}
	slices.SortFunc(p.Outputs, rundir.ByPath)
	return p
}

func (g *totals) checkWhole(shardOf []int, shards int) error {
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
		return errs.Checkf("the run is not whole: it lacks the outputs of %s. Run the job again to finish it", files)
	}

	var names []string
	for _, shard := range slices.Sorted(maps.Keys(missing)) {
		names = append(names, fmt.Sprintf("%d/%d", shard, shards))
	}
	return errs.Checkf("missing shards: %s (with %s). Run them, and then the report again",
		strings.Join(names, ", "), files)
}

// manifest lists the outputs of the inputs. Those of the report are still to be added.
func (g *totals) manifest() *rundir.Manifest {
	m := &rundir.Manifest{
		Format:   rundir.Format,
		Tool:     g.job.Tool,
		Job:      g.job.ID(),
		Settings: g.job.Settings,
		Policy:   g.job.Policy,
		Rows:     g.counts.Rows(),
		Inputs:   g.inputs,
		Cards:    g.job.Cards,
		Evidence: g.evidence,
		Outputs:  slices.Clone(g.outputs),
	}
	if len(m.Cards) > 0 {
		m.Disclosure = audit.Summarize(&g.counts, g.provenance()).Disclosure()
	}
	return m
}
