// Package estimate tells what each of some policies would drop from a corpus, from a random sample or from all rows.
//
// Every row has about the same chance. Of more than 50 files some are drawn first, in proportion to their sizes: as
// many as about 4 GiB of reading allows, but from 50 to 500. A row counts by the inverse of its chance, and a share is
// the ratio of two such sums. The interval is Wilson's, with a correction for continuity, for the number of independent
// rows that the sample is worth. It also allows for whole files unlike any that were drawn. TestIntervalsHold logs how
// often it holds the true share.
//
// The full job's fetch is planned for the sample as if the index were empty, and scaled to the corpus's origins. Those
// are taken to grow as a power of the rows, whose exponent is the share of the sample's origins that have one row.
// Where the policy goes by the rows' times, an origin counts once in every 45 days, which is about a crawl.
package estimate

import (
	"cmp"
	"context"
	"errors"
	"os"
	"slices"
	"strings"

	"github.com/robotsieve/robotsieve/configs"
	"github.com/robotsieve/robotsieve/internal/allowance"
	"github.com/robotsieve/robotsieve/internal/errs"
	"github.com/robotsieve/robotsieve/internal/fetch"
	"github.com/robotsieve/robotsieve/internal/meter"
	"github.com/robotsieve/robotsieve/internal/origincache"
	"github.com/robotsieve/robotsieve/internal/resolve"
	"github.com/robotsieve/robotsieve/policy"
	"github.com/robotsieve/robotsieve/robotsindex"
	"github.com/robotsieve/robotsieve/sources"
	"github.com/robotsieve/robotsieve/storage"
)

// The sizes of a sample, which is held in memory.
const (
	AllRows       = 0
	DefaultSample = 2000
	MaxSample     = 1_000_000
)

// Job compares policies on a corpus.
type Job struct {
	// Inputs are files, folders or globs, and FilesFrom names a text file that lists more.
	Inputs    []string
	FilesFrom string
	sources.Layout
	// SkipBad passes over the lines that are no rows.
	SkipBad bool
	// Sample is how many rows to draw, or AllRows. The same Seed draws the same rows.
	Sample int
	Seed   uint64
	// Policies are presets or files. The default is every preset.
	Policies []string

	// Index is an index's folder. Robots instead names sources for an index that lasts for this job.
	Index     string
	Robots    []string
	FetchedAt string // for Robots
	// Fetch, if its From is set, first gets the evidence for the rows, into Index or else into the cache folder.
	Fetch fetch.Options

	// Workers defaults to the number of cores.
	Workers int
	// OnRead hears of the reading of the corpus, and OnFetch of the asking for evidence. Either may be nil.
	OnRead  func(meter.Progress)
	OnFetch func(fetch.Progress)
	// Store, if set, is how files are reached.
	Store *storage.Store
}

func (j *Job) fetches() bool { return len(j.Fetch.From) > 0 }

func (j *Job) check() error {
	switch {
	case len(j.Inputs) == 0 && j.FilesFrom == "":
		return errs.Usagef("name the corpus: one or more files, folders or globs")
	case len(j.Robots) > 0 && (j.fetches() || j.Index != ""):
		return errs.Usagef("--robots makes an index that does not last, so it goes with neither --index nor --fetch: " +
			"put those captures into the index with filter index add")
	case len(j.Robots) == 0 && !j.fetches() && j.Index == "":
		return errs.Usagef("give --fetch to get the evidence for the sample, or --index or --robots if you have it")
	}
	if err := cmp.Or(j.Check(), j.Fetch.Check()); err != nil {
		return errs.Usagef("%w", err)
	}
	return nil
}

// A corpus is the files, and how each is read.
type corpus struct {
	files   []sources.File
	request sources.Request
}

func (c *corpus) bytes() (total int64) {
	for i := range c.files {
		total += max(c.files[i].Size, 0)
	}
	return total
}

// An estimator does one job.
type estimator struct {
	job      Job
	policies []*policy.Policy
	corpus   *corpus
	sample   *sample // nil if all rows are counted
	result   *Result
}

var errNoRows = errors.New("the corpus has no rows, so there are no shares to estimate")

// Run does a job. It writes nothing but the evidence that it fetches.
func Run(ctx context.Context, job Job) (*Result, error) {
	if err := job.check(); err != nil {
		return nil, err
	}
	job.Store = cmp.Or(job.Store, storage.Default)
	job.Workers = resolve.Workers(job.Workers)
	e := &estimator{job: job, result: &Result{Policies: map[string]*Outcome{}, Warnings: []string{}}}
	if err := e.loadPolicies(ctx); err != nil {
		return nil, err
	}
	if err := e.findCorpus(ctx); err != nil {
		return nil, err
	}

	var err error
	switch {
	case job.fetches():
		err = e.fetchAndEvaluate(ctx)
	case job.Index != "":
		e.result.Index = storage.Public(job.Index)
		err = e.evaluate(ctx, job.Index)
	default:
		err = e.evaluateByRobots(ctx)
	}
	if err != nil {
		return nil, err
	}
	e.addWarnings()
	return e.result, nil
}

func (e *estimator) loadPolicies(ctx context.Context) error {
	names := e.job.Policies
	if len(names) == 0 {
		names = configs.Presets()
	}
	for _, name := range names {
		name = strings.TrimSpace(name)
		if name == "" {
			return errs.Usagef("--policy has an empty name: give presets or files, with commas between them")
		}
		if slices.Contains(e.result.Names, storage.Public(name)) {
			continue
		}
		p, err := resolve.Policy(ctx, e.job.Store, name)
		if err != nil {
			return err
		}
		e.policies = append(e.policies, p)
		e.result.Names = append(e.result.Names, storage.Public(name))
	}
	e.result.FullJob.Policy = e.result.Names[0]
	return nil
}

func (e *estimator) findCorpus(ctx context.Context) error {
	files, _, err := resolve.Corpus(ctx, e.job.Store, e.job.Inputs, e.job.FilesFrom)
	if err != nil {
		return err
	}
	e.corpus = &corpus{files: files, request: sources.Request{
		Layout:        e.job.Layout,
		NeedsTime:     slices.ContainsFunc(e.policies, (*policy.Policy).NeedsTime),
		FailOnBadLine: !e.job.SkipBad,
	}}
	e.result.Corpus = CorpusSize{Files: len(files), Bytes: e.corpus.bytes()}
	return nil
}

// draw does nothing if all rows are to be counted, or the sample has been drawn.
func (e *estimator) draw(ctx context.Context) (err error) {
	if e.job.Sample == AllRows || e.sample != nil {
		return nil
	}
	e.sample, err = drawSample(ctx, e.corpus, e.job.Sample, e.job.Seed, meter.New(e.job.OnRead))
	if err != nil {
		return err
	}
	e.sample.describe(e.result)
	if e.result.RowsSampled == 0 && e.result.Exact {
		return errNoRows
	}
	if e.result.RowsSampled == 0 {
		return errors.New("the files that were drawn have no rows: leave out the empty files, or give --sample all")
	}
	return nil
}

func (e *estimator) evaluateByRobots(ctx context.Context) error {
	scratch, err := os.MkdirTemp("", "robotsieve-index-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)

	if err := e.addRobots(ctx, scratch); err != nil {
		return err
	}
	return e.evaluate(ctx, scratch)
}

func (e *estimator) evaluate(ctx context.Context, indexDir string) error {
	index, err := robotsindex.Folder{Store: e.job.Store, Dir: indexDir}.Open(ctx)
	if err != nil {
		return err
	}
	defer index.Close()

	var deciders []*origincache.Decider
	for _, p := range e.policies {
		decider := origincache.New(p, index)
		decider.SetMemory(allowance.ForOrigins(resolve.Workers(e.job.Workers), 0) / int64(len(e.policies)))
		deciders = append(deciders, decider)
	}
	evaluateRows := e.evaluateSample
	if e.job.Sample == AllRows {
		evaluateRows = e.evaluateAll
		if err := index.Fetch(); err != nil {
			return err
		}
	}
	outcomes, err := evaluateRows(ctx, deciders)
	if err != nil {
		return err
	}
	for i, name := range e.result.Names {
		e.result.Policies[name] = outcomes[i]
	}
	return nil
}

func (e *estimator) evaluateSample(ctx context.Context, deciders []*origincache.Decider) ([]*Outcome, error) {
	if err := e.draw(ctx); err != nil {
		return nil, err
	}
	return e.sample.evaluate(ctx, deciders)
}

func (e *estimator) evaluateAll(ctx context.Context, deciders []*origincache.Decider) ([]*Outcome, error) {
	counted, err := countAll(ctx, e.corpus, deciders, e.job.Workers, meter.New(e.job.OnRead))
	if err != nil {
		return nil, err
	}
	all := counted.all[0]
	if all.rows == 0 {
		return nil, errNoRows
	}
	e.result.Exact = true
	e.result.RowsSampled = all.rows
	e.result.RowsWithTokens = all.rowsWithTokens
	e.result.Corpus.Rows = all.rows
	e.result.FilesDrawn = len(e.corpus.files)
	return counted.outcomes(), nil
}
