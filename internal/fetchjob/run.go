package fetchjob

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"slices"
	"time"

	"github.com/robotsieve/robotsieve/internal/errs"
	"github.com/robotsieve/robotsieve/internal/fetch"
	"github.com/robotsieve/robotsieve/internal/resolve"
	"github.com/robotsieve/robotsieve/internal/rundir"
	"github.com/robotsieve/robotsieve/pipeline"
	"github.com/robotsieve/robotsieve/robotsindex"
	"github.com/robotsieve/robotsieve/sources"
	"github.com/robotsieve/robotsieve/storage"
)

// ErrAlreadyFetched means that a run is to go on with the evidence that it began with.
var ErrAlreadyFetched = errors.New("the evidence was fetched before")

// BeforeRun fetches the evidence that a run needs, and is to be followed by pipeline.Run. A run without
// an Index is given the evidence in its Out. The corpus, index, policy and layout are the run's,
// and of how only the rest counts.
//
// If Out already holds a run on what this same fetch got, it asks nothing and returns ErrAlreadyFetched:
// newer captures would make it another job. An update always asks.
func BeforeRun(ctx context.Context, run *pipeline.Job, how Job) (*fetch.Result, error) {
	store := cmp.Or(run.Store, storage.Default)
	if err := prepareFetch(ctx, run, store, how.DryRun); err != nil {
		return nil, err
	}
	how.Inputs = run.Inputs
	how.FilesFrom = run.FilesFrom
	how.Index = run.Index
	how.Policy = run.Policy
	how.Layout = run.Layout
	how.SkipBad = run.SkipBad
	how.Workers = run.Workers
	how.Store = store
	out := rundir.Dir{Store: store, Path: run.Out}
	how.inOut = out.IsEvidenceDir(run.Index)
	if how.DryRun {
		return Run(ctx, how)
	}
	if how.inOut {
		return fetchIntoOut(ctx, out, run, how)
	}

	checkpoint, err := how.checkpointName(ctx)
	if err != nil {
		return nil, err
	}
	done, err := restsOn(ctx, run, store, checkpoint)
	if err != nil {
		return nil, err
	}
	if done {
		return nil, ErrAlreadyFetched
	}

	result, err := Run(ctx, how)
	if err != nil {
		return result, err
	}
	return result, writeCheckpoint(ctx, store, how.Index, checkpoint)
}

// prepareFetch names the index, and refuses a run that is wrong before hours go into its fetch.
func prepareFetch(ctx context.Context, j *pipeline.Job, store *storage.Store, dryRun bool) error {
	switch {
	case len(j.Robots) > 0:
		return errs.Usagef("--fetch fills an index that lasts, and --robots makes one that does not: " +
			"put those captures into the index with filter index add")
	case j.Shards > 0:
		return errs.Usagef("with --fetch, each --shard would see another index: " +
			"run filter fetch for every shard, and when all are done, filter run")
	case j.Out == "" && !dryRun:
		return errs.Usagef("name the output folder with --out")
	}

	out := rundir.Dir{Store: store, Path: j.Out}
	if j.Out != "" {
		inputs := slices.Concat(j.Inputs, []string{j.FilesFrom})
		if !out.IsEvidenceDir(j.Index) {
			inputs = append(inputs, rundir.IndexParts(j.Index)...)
		}
		if err := rundir.CheckDestination(ctx, store, j.Out, inputs); err != nil {
			return err
		}
	}

	if j.Index == "" {
		index, err := indexFor(ctx, out, j, dryRun)
		if err != nil {
			return err
		}
		j.Index = index
	}
	return j.Validate()
}

// DefaultIndex names the index in the cache folder that a corpus has if neither an index nor a run is given.
func DefaultIndex(store *storage.Store, inputs []string, filesFrom string) (string, error) {
	cache, err := cmp.Or(store, storage.Default).CacheDir("indexes")
	if err != nil {
		return "", err
	}
	return storage.Join(cache, corpusName(inputs, filesFrom)), nil
}

// corpusName gives each corpus an index of its own, so that the fetch for one does not change the job of another.
func corpusName(inputs []string, list string) string {
	names := make([]string, len(inputs))
	for i, input := range inputs {
		names[i] = storage.Absolute(input)
	}
	slices.Sort(names)
	if list != "" {
		names = append(names, storage.Absolute(list))
	}
	text, _ := json.Marshal(names) // strings always marshal
	return storage.SumOf(text).SHA256[:16]
}

// checkpointName names the file that holds the identity which a fetch for a run left the index with.
// It depends on all that decides which captures the job gets, but for the content of its inputs.
func (j *Job) checkpointName(ctx context.Context) (string, error) {
	if err := j.check(); err != nil {
		return "", err
	}
	policy, err := resolve.Policy(ctx, j.Store, j.Policy)
	if err != nil {
		return "", err
	}

	text, err := json.Marshal(struct {
		Corpus, Policy string
		Layout         sources.Layout
		From, Crawls   []string
		Top            int64
		Addresses      []string
		AllowPrivate   bool
		AllHistory     bool          `json:",omitempty"`
		Budget         time.Duration `json:",omitempty"`
	}{
		Corpus:       corpusName(j.Inputs, j.FilesFrom),
		Policy:       policy.Hash(),
		Layout:       j.Layout,
		From:         j.From,
		Crawls:       j.Crawls,
		Top:          j.Top,
		Addresses:    []string{j.CrawlBase, j.CrawlList, j.WaybackBase},
		AllowPrivate: j.AllowPrivate,
		AllHistory:   j.AllHistory,
		Budget:       j.Budget,
	})
	return storage.Join(j.Index, rundir.FetchedDir, storage.SumOf(text).SHA256[:32]), err
}

// restsOn reports whether Out holds a run, finished or not, on the index that a checkpoint names.
func restsOn(ctx context.Context, j *pipeline.Job, store *storage.Store, checkpoint string) (bool, error) {
	if j.Overwrite || j.Update {
		return false, nil
	}
	identity, err := store.ReadFile(ctx, checkpoint)
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	if err != nil {
		return false, err
	}

	held, err := rundir.Dir{Store: store, Path: j.Out}.ReadContents(ctx)
	if err != nil {
		return false, err
	}
	return held.Job != nil && held.Job.Settings.Index == string(identity), nil
}

func writeCheckpoint(ctx context.Context, store *storage.Store, dir, checkpoint string) error {
	index, err := robotsindex.Folder{Store: store, Dir: dir}.Open(ctx)
	if err != nil {
		return err
	}
	defer index.Close()
	return store.WriteFile(ctx, checkpoint, "", []byte(index.Info().Identity))
}
