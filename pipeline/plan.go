package pipeline

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/robotsieve/robotsieve/audit"
	"github.com/robotsieve/robotsieve/internal/storage"
	"github.com/robotsieve/robotsieve/policy"
	"github.com/robotsieve/robotsieve/robotsindex"
	"github.com/robotsieve/robotsieve/sinks"
	"github.com/robotsieve/robotsieve/sources"
)

const (
	// folderFormat changes when the layout of a run's folder does.
	folderFormat = 1
	// rulesVersion changes when the same job would give other verdicts or other bytes.
	rulesVersion = 2
)

// Settings is all that affects a run's output, besides its inputs.
type Settings struct {
	Rules        int          `json:"rules_version"`
	Index        string       `json:"index_identity"`
	Policy       string       `json:"policy_sha256"`
	Write        []sinks.Kind `json:"write"`
	ColumnPrefix string       `json:"column_prefix"`
	sources.Layout
}

func (s *Settings) urlColumns() string {
	return strings.Join(append([]string{s.URLColumn}, s.MoreURLColumns...), ",")
}

func (s *Settings) equal(other *Settings) bool {
	return (&jobRecord{Settings: *s}).id() == (&jobRecord{Settings: *other}).id()
}

// A jobRecord is what a run's folder says about its job.
type jobRecord struct {
	Format   int              `json:"format"`
	Tool     string           `json:"tool"`
	Settings Settings         `json:"settings"`
	Policy   audit.PolicyInfo `json:"policy"`
	Index    robotsindex.Info `json:"index"`
	Inputs   []audit.Input    `json:"inputs"`
}

// id leaves out where the inputs are, so that they may move.
func (r *jobRecord) id() string {
	text, _ := json.Marshal(r.Settings) // plain fields always marshal
	for _, in := range r.Inputs {
		text = fmt.Appendf(text, "\n%q %d %q", in.Path, in.Size, in.Fingerprint)
	}
	return storage.SumOf(text).SHA256
}

// differences is told which inputs may differ.
func (r *jobRecord) differences(earlier *jobRecord, mayDiffer func(*audit.Input) bool) (found []string) {
	a, b := &earlier.Settings, &r.Settings
	for _, setting := range [][3]string{
		{"the version of the rules", fmt.Sprint(a.Rules), fmt.Sprint(b.Rules)},
		{"the index", a.Index, b.Index},
		{"the policy or its overrides", earlier.Policy.Name + " " + a.Policy[:min(len(a.Policy), 12)], r.Policy.Name + " " + b.Policy[:12]},
		{"--write", fmt.Sprint(a.Write), fmt.Sprint(b.Write)}, {"--column-prefix", a.ColumnPrefix, b.ColumnPrefix},
		{"--url-column", a.urlColumns(), b.urlColumns()}, {"--time-column", a.TimeColumn, b.TimeColumn}, {"--time-format", a.TimeFormat, b.TimeFormat},
		{"--assume-time", a.AssumeTime, b.AssumeTime}, {"--time-from-crawl", fmt.Sprint(a.TimeFromCrawl), fmt.Sprint(b.TimeFromCrawl)},
		{"--group-by", strings.Join(a.GroupBy, ","), strings.Join(b.GroupBy, ",")}, {"--measure", a.Measure, b.Measure},
	} {
		if renamed := strings.HasPrefix(setting[0], "the policy") && a.Policy == b.Policy; setting[1] != setting[2] && !renamed {
			found = append(found, fmt.Sprintf("%s (%s then, %s now)", setting[0], cmp.Or(setting[1], "not set"), cmp.Or(setting[2], "not set")))
		}
	}
	now := map[string]*audit.Input{}
	for i := range r.Inputs {
		now[r.Inputs[i].Path] = &r.Inputs[i]
	}
	for i := range earlier.Inputs {
		was := &earlier.Inputs[i]
		switch is := now[was.Path]; {
		case mayDiffer(was):
		case is == nil:
			found = append(found, "the input "+was.Path+" (left out)")
		case is.Size != was.Size || is.Fingerprint != was.Fingerprint:
			found = append(found, "the input "+was.Path+" (changed)")
		}
		delete(now, was.Path)
	}
	for _, in := range r.Inputs {
		if now[in.Path] != nil {
			found = append(found, "the input "+in.Path+" (new)")
		}
	}
	return found
}

// A plan is a job whose inputs are found and whose index is open.
type plan struct {
	Job
	record jobRecord
	files  []sources.File // as record.Inputs
	policy *policy.Policy
	index  *robotsindex.Index
	target sinks.Target
	// scratch is a local folder of this attempt's own.
	scratch string
}

func newPlan(ctx context.Context, job Job) (_ *plan, err error) {
	kinds, err := job.check()
	if err != nil {
		return nil, err
	}
	p := &plan{Job: job, target: sinks.Target{Dir: job.Out, TempDir: folder(job.Out).temp(), Kinds: kinds, Prefix: job.ColumnPrefix}}
	if p.policy, err = LoadPolicy(ctx, job.Policy); err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			p.close()
		}
	}()
	var both errgroup.Group
	both.Go(func() error { return p.findInputs(ctx) })
	if job.Index != "" {
		both.Go(func() (err error) {
			p.index, err = robotsindex.Open(ctx, job.Index)
			return err
		})
	}
	if err := both.Wait(); err != nil {
		return nil, err
	}
	if job.Index == "" {
		if err := p.buildIndex(ctx); err != nil {
			return nil, err
		}
	}
	r := &p.record
	r.Format, r.Tool, r.Index = folderFormat, "robotsieve "+Version(), p.index.Info()
	r.Policy = audit.PolicyInfo{Name: p.policy.Name(), SHA256: p.policy.Hash(), Text: p.policy.Text(),
		Signals: p.policy.Signals().Names(), Evaluated: p.policy.Evaluated().Names()}
	r.Settings = Settings{rulesVersion, r.Index.Identity, r.Policy.SHA256, kinds, job.ColumnPrefix, job.Layout}
	return p, nil
}

// LoadPolicy is policy.Load, with a mistake in the policy marked as ErrUsage.
func LoadPolicy(ctx context.Context, name string) (*policy.Policy, error) {
	p, err := policy.Load(ctx, name)
	if _, ofStorage := errors.AsType[*storage.Error](err); err != nil && !ofStorage {
		err = usagef("%w", err)
	}
	return p, err
}

func (p *plan) close() {
	if p.index != nil {
		_ = p.index.Close() // it was only read
	}
	if p.scratch != "" {
		_ = os.RemoveAll(p.scratch)
	}
}

func (p *plan) buildIndex(ctx context.Context) (err error) {
	if p.scratch, err = os.MkdirTemp("", "robotsieve-index-"); err != nil {
		return err
	}
	if _, err := AddToIndex(ctx, IndexJob{Index: p.scratch, Sources: p.Robots, Workers: p.Workers,
		CaptureOptions: sources.CaptureOptions{FetchedAt: p.FetchedAt, TimeFormat: p.TimeFormat, SkipBad: p.SkipBad}}); err != nil {
		return err
	}
	p.index, err = robotsindex.Open(ctx, p.scratch)
	return err
}

func (p *plan) findInputs(ctx context.Context) (err error) {
	for _, name := range p.Inputs {
		if p.Out != "" && storage.Contains(name, p.Out) {
			return usagef("the output folder %s is inside the input %s, where it would be read as input: choose another", p.Out, name)
		}
	}
	if p.files, err = findCorpus(ctx, p.Inputs, p.FilesFrom); err != nil {
		return err
	}
	taken := map[string]*sources.File{}
	for i := range p.files {
		file := &p.files[i]
		if p.Out != "" && storage.Contains(p.Out, file.Name) {
			return usagef("the input %s is inside the output folder %s: choose another", file.Name, p.Out)
		}
		names := []string{file.Path(sinks.Kept)}
		if slices.Contains(p.target.Kinds, sinks.Verdicts) {
			names = append(names, file.Path(sinks.Verdicts))
		}
		if p.SkipBad {
			names = append(names, file.Path(sinks.Rejected))
		}
		for _, name := range names {
			if other := taken[name]; other != nil {
				return usagef("the inputs %s and %s would share the output name %s: rename one, or name a folder above both",
					storage.Public(other.Name), storage.Public(file.Name), name)
			}
			taken[name] = file
		}
	}
	p.record.Inputs = make([]audit.Input, len(p.files))
	return storage.Each(ctx, len(p.files), func(ctx context.Context, i int) error {
		file := &p.files[i]
		fingerprint, err := file.Fingerprint(ctx)
		p.record.Inputs[i] = audit.Input{Path: file.Rel, Source: storage.Absolute(file.Name), Size: file.Size, Fingerprint: fingerprint}
		return err
	})
}

func (p *plan) request() sources.Request {
	return sources.Request{Layout: p.Layout, NeedsTime: p.policy.NeedsTime()}
}

// assign gives each input, largest first, to the shard with the fewest bytes so
// far. It returns the inputs in that order, and each one's shard.
func assign(inputs []audit.Input, shards int) (order, shardOf []int) {
	order, shardOf = make([]int, len(inputs)), make([]int, len(inputs))
	for i := range order {
		order[i] = i
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(inputs[b].Size, inputs[a].Size) })
	loads := make([]int64, max(min(shards, len(inputs)), 1))
	for _, i := range order {
		shardOf[i] = slices.Index(loads, slices.Min(loads))
		loads[shardOf[i]] += max(inputs[i].Size, 1)
	}
	return order, shardOf
}

// mine returns the inputs of this process, largest first.
func (p *plan) mine() []int {
	order, shardOf := assign(p.record.Inputs, p.Shards)
	return slices.DeleteFunc(order, func(i int) bool { return shardOf[i] != p.Shard })
}
