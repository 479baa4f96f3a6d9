package pipeline

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/robotsieve/robotsieve/audit"
	"github.com/robotsieve/robotsieve/internal/extsort"
	"github.com/robotsieve/robotsieve/internal/plain"
	"github.com/robotsieve/robotsieve/internal/storage"
	"github.com/robotsieve/robotsieve/policy"
)

const summaryPath = reportDir + "/" + audit.SummaryName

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
	return &gathered{job: job, inputs: slices.Clone(job.Inputs), done: make([]bool, len(job.Inputs)), origins: make([]int64, len(job.Inputs))}
}

// errTooManyGroups marks the failure of a whole run, where other errors are those of one input.
var errTooManyGroups = errors.New("too many groups")

// limitsGroups is false for a run of an early release, which limited the groups of each file alone.
func (g *gathered) limitsGroups() bool { return g.job.Settings.Rules >= 2 }

func (g *gathered) add(i int, r *receipt) error {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.counts.Merge(&r.Counts)
	g.inputs[i].Columns, g.inputs[i].Rows = r.Columns, r.Counts.Rows()
	g.done[i], g.origins[i], g.outputs = true, r.Origins, append(g.outputs, r.Outputs...)
	if err := g.counts.CheckGroups(); err != nil && g.limitsGroups() {
		return marked{err, errTooManyGroups}
	}
	return nil
}

func (g *gathered) load(ctx context.Context, f folder, files listing, inputs []int) error {
	return storage.Each(ctx, len(inputs), func(ctx context.Context, n int) error {
		r, err := f.receiptOf(ctx, files, g.job, &g.job.Inputs[inputs[n]])
		if r == nil {
			return err
		}
		return g.add(inputs[n], r)
	})
}

func byPath(a, b audit.Output) int { return strings.Compare(a.Path, b.Path) }

func (g *gathered) provenance() audit.Provenance {
	p := audit.Provenance{Tool: g.job.Tool, Job: g.job.id(), Policy: g.job.Policy, Index: g.job.Index, Measured: g.job.Settings.Measure,
		Inputs: []audit.Input{}, Outputs: append([]audit.Output{}, g.outputs...)}
	for i, in := range g.inputs {
		if g.done[i] {
			p.Inputs = append(p.Inputs, in)
		}
	}
	slices.SortFunc(p.Outputs, byPath)
	return p
}

// finish writes the report and then the manifest, once every input is gathered.
func (f folder) finish(ctx context.Context, g *gathered, p *policy.Policy, workers int) (*audit.Summary, error) {
	report := audit.Report{Counts: &g.counts, Provenance: g.provenance(), Overrides: p.Overrides(), Scratch: f.scratch(), Workers: workers}
	report.AnyGroups = !g.limitsGroups()
	defer os.RemoveAll(report.Scratch)
	for i := range g.inputs {
		report.Origins = append(report.Origins, storage.Info{Name: f.at(statePath(&g.inputs[i], ".origins")), Size: g.origins[i]})
	}
	m := &Manifest{Format: folderFormat, Tool: g.job.Tool, Job: g.job.id(), Settings: g.job.Settings, Policy: g.job.Policy,
		Rows: g.counts.Rows(), Inputs: g.inputs, Outputs: slices.Clone(g.outputs)}
	summary, err := report.Write(ctx, func(name string, fill func(io.Writer) error) error {
		output := audit.Output{Path: reportDir + "/" + name}
		var err error
		output.Sum, err = storage.WriteSummed(ctx, f.at(output.Path), f.temp(), fill)
		g.mu.Lock()
		defer g.mu.Unlock()
		m.Outputs = append(m.Outputs, output)
		return err
	})
	if errors.Is(err, extsort.ErrDamaged) {
		err = fmt.Errorf("%w: remove it, and run the job again", err)
	}
	if err != nil {
		return nil, err
	}
	slices.SortFunc(m.Outputs, byPath)
	return summary, storage.WriteFile(ctx, f.at(manifestPath), f.temp(), marshal(m))
}

// storedPolicy loads the policy that a run recorded.
func (f folder) storedPolicy(ctx context.Context, info audit.PolicyInfo) (*policy.Policy, error) {
	text := info.Text
	if strings.Contains(text, "\n# overrides: ") {
		text += "overrides: " + strconv.Quote(storage.Absolute(f.at(overridesPath))) + "\n"
	}
	p, err := policy.Parse(ctx, info.Name, []byte(text))
	if err == nil && p.Hash() != info.SHA256 {
		err = errors.New("it does not match its hash")
	}
	if err != nil {
		return nil, fmt.Errorf("the policy stored in %s cannot be used: %w", f, err)
	}
	return p, nil
}

// ReportOptions apply to Report.
type ReportOptions struct {
	// MaxUnknown defaults to what the shards were given.
	MaxUnknown *float64
	Workers    int
}

// Report writes a run's report and manifest from its stored counts, without
// the corpus. It fails with ErrCheck while some shards are missing.
func Report(ctx context.Context, out string, options ReportOptions) (*audit.Summary, error) {
	f := folder(out)
	job, _, err := read[jobRecord](ctx, f, jobPath)
	if err != nil {
		return nil, err
	}
	if job == nil || job.Format == 0 {
		return nil, fmt.Errorf("%s holds no run's stored counts (%s is missing): name the --out of a run", out, jobPath)
	}
	shards, _, err := read[shardsRecord](ctx, f, shardsPath)
	if shards = cmp.Or(shards, &shardsRecord{}); err != nil {
		return nil, err
	}
	files, err := f.list(ctx)
	if err != nil {
		return nil, err
	}
	g := newGathered(job)
	order, shardOf := assign(job.Inputs, shards.Shards)
	if err := g.load(ctx, f, files, order); err != nil {
		return nil, err
	}
	if err := g.checkWhole(shardOf, shards.Shards); err != nil {
		return nil, err
	}
	p, err := f.storedPolicy(ctx, job.Policy)
	if err != nil {
		return nil, err
	}
	summary, err := f.finish(ctx, g, p, workersOr(options.Workers))
	if err != nil {
		return nil, err
	}
	return summary, checkUnknown(summary, cmp.Or(options.MaxUnknown, shards.MaxUnknown))
}

func (g *gathered) checkWhole(shardOf []int, shards int) error {
	var files, names []string
	missing := map[int]bool{}
	for i, done := range g.done {
		if !done {
			files, missing[shardOf[i]] = append(files, g.inputs[i].Path), true
		}
	}
	for _, shard := range slices.Sorted(maps.Keys(missing)) {
		names = append(names, fmt.Sprintf("%d/%d", shard, shards))
	}
	switch {
	case len(files) == 0:
		return nil
	case shards == 0:
		return checkf("the run is not whole: it lacks the outputs of %s. Run the job again to finish it", plain.List(files, 10))
	}
	return checkf("missing shards: %s (with %s). Run them, and then the report again", strings.Join(names, ", "), plain.List(files, 10))
}
