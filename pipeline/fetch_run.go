package pipeline

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"slices"

	"github.com/robotsieve/robotsieve/internal/fetch"
	"github.com/robotsieve/robotsieve/robotsindex"
	"github.com/robotsieve/robotsieve/sources"
	"github.com/robotsieve/robotsieve/storage"
)

// fetchedDir, in an index's folder, has a receipt for each fetch that FetchFor finished: the identity that it left.
const fetchedDir = "fetched"

// FetchFor fetches the evidence that a run needs, and is to be followed by Run. A run without an Index is given one
// in the cache folder. The corpus, index, policy and layout are the run's, and of how only the rest counts.
//
// If Out already holds a run on what this same fetch got, the result is nil and nothing is asked: newer captures
// would make it another job. An update always asks.
func FetchFor(ctx context.Context, run *Job, how FetchJob) (*fetch.Result, error) {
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
	run.FetchFrom = unaskedServices(how.Options)
	if how.DryRun {
		return Fetch(ctx, how)
	}

	receipt, err := how.receiptName(ctx)
	if err != nil {
		return nil, err
	}
	done, err := restsOn(ctx, run, store, receipt)
	if done || err != nil {
		return nil, err
	}

	result, err := Fetch(ctx, how)
	if err != nil {
		return result, err
	}
	return result, writeReceipt(ctx, store, how.Index, receipt)
}

// prepareFetch names the index, and refuses a run that is wrong before hours go into its fetch.
func prepareFetch(ctx context.Context, j *Job, store *storage.Store, dryRun bool) error {
	switch {
	case len(j.Robots) > 0:
		return usagef("--fetch fills an index that lasts, and --robots makes one that does not: " +
			"put those captures into the index with filter index add")
	case j.Shards > 0:
		return usagef("with --fetch, each --shard would see another index: " +
			"run filter fetch for every shard, and when all are done, filter run")
	case j.Out == "" && !dryRun:
		return usagef("name the output folder with --out")
	}

	if j.Out != "" {
		inputs := slices.Concat(j.Inputs, indexParts(j.Index), []string{j.FilesFrom})
		if err := checkDestination(ctx, store, j.Out, inputs); err != nil {
			return err
		}
	}

	if j.Index == "" {
		cache, err := store.CacheDir("indexes")
		if err != nil {
			return err
		}
		j.Index = storage.Join(cache, corpusName(j.Inputs, j.FilesFrom))
	}
	return j.Validate()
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

// receiptName depends on all that decides which captures the job gets, but for the content of its inputs.
func (j *FetchJob) receiptName(ctx context.Context) (string, error) {
	if err := j.check(); err != nil {
		return "", err
	}
	policy, err := LoadPolicy(ctx, j.Store, j.Policy)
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
	}{
		Corpus:       corpusName(j.Inputs, j.FilesFrom),
		Policy:       policy.Hash(),
		Layout:       j.Layout,
		From:         j.From,
		Crawls:       j.Crawls,
		Top:          j.Top,
		Addresses:    []string{j.CrawlBase, j.CrawlList, j.WaybackBase},
		AllowPrivate: j.AllowPrivate,
	})
	return storage.Join(j.Index, fetchedDir, storage.SumOf(text).SHA256[:32]), err
}

// restsOn reports whether Out holds a run, finished or not, on the index that a receipt names.
func restsOn(ctx context.Context, j *Job, store *storage.Store, receipt string) (bool, error) {
	if j.Overwrite || j.Update {
		return false, nil
	}
	identity, err := store.ReadFile(ctx, receipt)
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	if err != nil {
		return false, err
	}

	held, err := folder{store: store, dir: j.Out}.readContents(ctx)
	if err != nil {
		return false, err
	}
	return held.Job != nil && held.Job.Settings.Index == string(identity), nil
}

func writeReceipt(ctx context.Context, store *storage.Store, dir, receipt string) error {
	index, err := robotsindex.Folder{Store: store, Dir: dir}.Open(ctx)
	if err != nil {
		return err
	}
	defer index.Close()
	return store.WriteFile(ctx, receipt, "", []byte(index.Info().Identity))
}
