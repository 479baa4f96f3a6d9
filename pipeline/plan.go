package pipeline

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strconv"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/robotsieve/robotsieve/audit"
	"github.com/robotsieve/robotsieve/internal/errs"
	"github.com/robotsieve/robotsieve/internal/resolve"
	"github.com/robotsieve/robotsieve/internal/rundir"
	"github.com/robotsieve/robotsieve/internal/version"
	"github.com/robotsieve/robotsieve/policy"
	"github.com/robotsieve/robotsieve/robotsindex"
	"github.com/robotsieve/robotsieve/sinks"
	"github.com/robotsieve/robotsieve/sources"
	"github.com/robotsieve/robotsieve/storage"
)

// A plan is a job whose inputs are found and whose index is open.
type plan struct {
	job    Job
	out    rundir.Dir
	record rundir.JobRecord
	files  []sources.File       // as record.Inputs
	found  []*rundir.FoundInput // likewise
	policy *policy.Policy
	// fetchPolicy is the hash of the policy as a fetch knows it, without the job's own lists.
	fetchPolicy string
	index       *robotsindex.Index
	target      sinks.Target
	// finished has the checkpoints that were read and found good while the folder was taken.
	finished *totals
	// scratch is a local folder of this attempt's own.
	scratch string
}

func newPlan(ctx context.Context, job Job) (*plan, error) {
	job.fillDefaults()
	if err := job.Validate(); err != nil {
		return nil, err
	}
	kinds, err := job.kinds()
	if err != nil {
		return nil, err
	}

	p := &plan{job: job, out: rundir.Dir{Store: job.Store, Path: job.Out}}
	p.target = sinks.Target{
		Store:   job.Store,
		Dir:     job.Out,
		TempDir: p.out.TempDir(),
		Kinds:   kinds,
		Prefix:  job.ColumnPrefix,

		SkipEmpty: job.SkipEmpty && slices.Contains(kinds, sinks.Kept),
	}
	if err := p.target.CheckCarried(job.CarryColumns); err != nil {
		return nil, errs.Usagef("%w", err)
	}
	if err := p.loadPolicy(ctx); err != nil {
		return nil, err
	}
	if err := p.open(ctx); err != nil {
		p.close()
		return nil, err
	}
	p.describe()
	return p, nil
}

func (p *plan) loadPolicy(ctx context.Context) error {
	named, err := resolve.Policy(ctx, p.job.Store, p.job.Policy)
	if err != nil {
		return err
	}

	p.fetchPolicy = named.Hash()
	p.policy, err = resolve.WithLists(ctx, p.job.Store, named, p.job.DropLists, p.job.KeepLists)
	return err
}

// open finds the inputs and opens the index.
func (p *plan) open(ctx context.Context) error {
	if p.job.Index == "" {
		if err := p.findInputs(ctx); err != nil {
			return err
		}
		return p.buildIndex(ctx)
	}

	var both errgroup.Group
	both.Go(func() error { return p.findInputs(ctx) })
	both.Go(func() (err error) {
		p.index, err = robotsindex.Folder{Store: p.job.Store, Dir: p.job.Index}.Open(ctx)
		return err
	})
	if err := both.Wait(); err != nil {
		return err
	}
	p.record.Fetch = rundir.NewFetchLog(p.job.Store, p.job.Index, p.files, p.fetchPolicy).Read(ctx)
	return p.index.Fetch()
}

// describe fills in the record, but for its inputs.
func (p *plan) describe() {
	r := &p.record
	r.Format = rundir.Format
	r.Tool = version.Tool()
	r.StartedAt = startTime()
	r.FetchCommand = p.job.fetchCommand(r.Fetch)
	r.Index = p.index.Info()
	if p.job.Index != "" {
		r.IndexDir = storage.Absolute(p.job.Index)
	}
	r.NoTDMRepFiles = !p.index.MayHave(robotsindex.TDMRep)
	r.Policy = audit.PolicyInfo{
		Name:      p.policy.Name(),
		SHA256:    p.policy.Hash(),
		Text:      p.policy.Text(),
		Signals:   p.policy.Signals().Names(),
		Evaluated: p.policy.Evaluated().Names(),
		Lists:     audit.DescribeLists(p.policy.Lists()),
	}
	r.Settings = rundir.Settings{
		Rules:        rundir.RulesVersion,
		Index:        r.Index.Identity,
		Policy:       r.Policy.SHA256,
		Write:        p.target.Kinds,
		ColumnPrefix: p.job.ColumnPrefix,
		SkipEmpty:    p.target.SkipEmpty,
		Evidence:     p.job.evidenceMode(),
		Layout:       p.job.Layout,
	}
}

// startTime follows the convention of reproducible builds, so that even a report can be made again byte for byte.
func startTime() time.Time {
	seconds, err := strconv.ParseUint(os.Getenv("SOURCE_DATE_EPOCH"), 10, 32)
	if err != nil {
		return time.Now().UTC().Truncate(time.Second)
	}
	return time.Unix(int64(seconds), 0).UTC()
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
	p.scratch, err = os.MkdirTemp("", "robotsieve-index-")
	if err != nil {
		return err
	}
	job := IndexJob{
		Index:   p.scratch,
		Sources: p.job.Robots,
		Workers: p.job.Workers,
		CaptureOptions: sources.CaptureOptions{
			Store:      p.job.Store,
			FetchedAt:  p.job.FetchedAt,
			TimeFormat: p.job.TimeFormat,
			CSVEscape:  p.job.CSVEscape,
			SkipBad:    p.job.SkipBad,
		},
	}
	if _, err := AddToIndex(ctx, job); err != nil {
		return err
	}
	p.index, err = robotsindex.Folder{Store: p.job.Store, Dir: p.scratch}.Open(ctx)
	return err
}

func (p *plan) request() sources.Request {
	return p.record.Settings.Request(p.policy)
}

func (p *plan) findInputs(ctx context.Context) error {
	inputs, err := p.out.FindInputs(ctx, rundir.InputRequest{
		Names:     p.job.Inputs,
		FilesFrom: p.job.FilesFrom,
		Layout:    p.job.Layout,
		Kinds:     p.target.Kinds,
		SkipBad:   p.job.SkipBad,
	})
	if err != nil {
		return err
	}
	p.files = inputs.Files
	p.found = inputs.Found
	p.record.Inputs = inputs.Records
	p.record.Cards = inputs.Cards
	return nil
}

// lockFolder takes the lock, and has all of the plan's writing go through it.
func (p *plan) lockFolder(ctx context.Context) (unlock func(), err error) {
	p.out, unlock, err = p.out.Lock(ctx, p.holder())
	if err != nil {
		return nil, err
	}
	p.job.Store = p.out.Store
	p.target.Store = p.out.Store
	return unlock, nil
}

// holder lets shards share the folder, even two attempts at one shard, since those write the same bytes.
func (p *plan) holder() storage.Holder {
	h := storage.Holder{Job: p.record.ID(), Role: "run", Description: "a run under the policy " + p.record.Policy.Name}
	switch {
	case p.job.Overwrite:
		h.Job += " overwrite" // it removes what the same job's other processes have written
	case p.job.Shards > 0:
		h.Role = ""
		h.Description = fmt.Sprintf("shard %d/%d of %s", p.job.Shard, p.job.Shards, h.Description)
	}
	return h
}
