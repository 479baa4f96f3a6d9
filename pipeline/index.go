package pipeline

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/robotsieve/robotsieve/internal/errs"
	"github.com/robotsieve/robotsieve/internal/meter"
	"github.com/robotsieve/robotsieve/internal/ordered"
	"github.com/robotsieve/robotsieve/internal/resolve"
	"github.com/robotsieve/robotsieve/internal/rundir"
	"github.com/robotsieve/robotsieve/robotsindex"
	"github.com/robotsieve/robotsieve/sources"
	"github.com/robotsieve/robotsieve/storage"
)

// IndexJob adds captures to an index.
type IndexJob struct {
	Index string
	// Sources are files, folders or globs of WARC files, snapshot tables and
	// files named by host, cc:CC-MAIN-YYYY-WW for a whole crawl, or the folder or index.json of another index.
	Sources []string
	// FilesFrom names a text file that lists more sources, one a line.
	FilesFrom string
	sources.CaptureOptions

	// OnlyRobots keeps just robots.txt, tdmrep.json and ai.txt, and what this call's redirects reach.
	OnlyRobots bool
	// OnlyOriginsOf keeps just what a corpus needs. URLColumn and MoreURLColumns are as in its Layout.
	OnlyOriginsOf  []string
	URLColumn      string
	MoreURLColumns []string

	// Memory defaults to 1 GiB, and Workers to the number of cores.
	Memory  int64
	Workers int
	// Shard, from 0, is this process's part if Shards is not 0. MergeIndex then ends the build.
	Shard, Shards int
	// OnProgress, if set, is called often, but never twice at once.
	OnProgress func(Progress)
}

// AddToIndex creates or extends an index. Other indexes among the sources are copied last, in a step of their own.
// A step that fails leaves the index as it was.
func AddToIndex(ctx context.Context, job IndexJob) (added robotsindex.Added, err error) {
	job.Store = cmp.Or(job.Store, storage.Default).ForProcesses(job.Shards)
	if job.FilesFrom != "" {
		listed, err := resolve.FileList(ctx, job.Store, job.FilesFrom)
		if err != nil {
			return added, err
		}
		job.Sources = slices.Concat(job.Sources, listed)
	}
	if job.Index == "" || len(job.Sources) == 0 {
		return added, errs.Usagef("name the index with --index, and one or more sources")
	}

	var others sourceIndexes
	defer others.close()
	files, err := others.open(ctx, job.Store, job.Sources)
	if err != nil {
		return added, err
	}
	return job.add(ctx, files, &others)
}

func (j *IndexJob) add(
	ctx context.Context, files []string, others *sourceIndexes,
) (added robotsindex.Added, err error) {
	m := j.meterReading()
	found, err := sources.FindCaptures(ctx, files, j.CaptureOptions)
	if err != nil {
		return added, err
	}
	inputs := slices.Concat(j.Sources, j.OnlyOriginsOf)
	if err := rundir.CheckIndexDestination(ctx, j.Store, j.Index, inputs); err != nil {
		return added, err
	}

	// An index is sorted already, so sharding gains nothing, and the first shard copies it.
	copies := len(others.indexes) > 0 && j.Shard == 0
	if copies && j.OnlyRobots && len(j.OnlyOriginsOf) == 0 {
		return added, errs.Usagef("--only-robots does not apply to a source that is an index: " +
			"leave it out, or give --only-origins-of")
	}
	options := j.buildOptions()
	var part *robotsindex.Part
	if len(j.OnlyOriginsOf) > 0 && len(files) > 0 {
		options.Sites = &robotsindex.Sites{}
	}
	if len(j.OnlyOriginsOf) > 0 && copies {
		part = &robotsindex.Part{Pages: others.hasPages()}
	}
	if err := j.readCorpus(ctx, options.Sites, part); err != nil {
		return added, err
	}

	if len(files) > 0 {
		m.Start(j.work(found))
		added, err = robotsindex.Add(ctx, j.Index, found, options)
	}
	if err != nil || !copies {
		return added, err
	}
	copied, err := others.copyTo(ctx, j.Index, part, options)
	return added.Plus(copied), err
}

// meterReading returns a meter that hears of what is read, as the caller's OnRead does.
func (j *IndexJob) meterReading() *meter.Meter {
	m := meterFor(j.OnProgress)
	onRead := j.OnRead
	j.OnRead = func(bytes int64, files int) {
		m.Add(bytes, 0, files)
		if onRead != nil {
			onRead(bytes, files)
		}
	}
	return m
}

func (j *IndexJob) buildOptions() robotsindex.BuildOptions {
	return robotsindex.BuildOptions{
		Store:      j.Store,
		Memory:     j.Memory,
		Workers:    j.Workers,
		Shard:      j.Shard,
		Shards:     j.Shards,
		OnlyRobots: j.OnlyRobots,
		Pages:      j.Pages,
		Reading:    j.reading(),
		SkipsBad:   j.SkipBad,
	}
}

// work returns the totals of what there is to read. A shard reads its share, and a filter reads everything once before.
func (j *IndexJob) work(found []robotsindex.Source) (files int, bytes int64) {
	var all int64
	for _, source := range found {
		all += max(source.Size, 0)
	}
	shards := max(j.Shards, 1)
	files = (len(found) + shards - 1 - j.Shard) / shards
	bytes = all / int64(shards)
	if j.OnlyRobots || len(j.OnlyOriginsOf) > 0 {
		return files + len(found), bytes + all
	}
	return files, bytes
}

// readCorpus gives the URLs of OnlyOriginsOf to sites and to part, either of which may be nil.
func (j *IndexJob) readCorpus(ctx context.Context, sites *robotsindex.Sites, part *robotsindex.Part) error {
	if sites == nil && part == nil {
		return nil
	}
	files, err := sources.FindCorpus(ctx, j.Store, j.OnlyOriginsOf)
	if err != nil {
		return err
	}

	var mu sync.Mutex
	add := func(pages *sources.Pages) (bool, error) {
		mu.Lock()
		defer mu.Unlock()
		for _, url := range slices.Concat(pages.URLs, pages.MoreURLs) {
			if sites != nil {
				sites.Add(url)
			}
			if part != nil {
				part.Add(url)
			}
		}
		return true, nil
	}
	layout := sources.Layout{URLColumn: j.URLColumn, MoreURLColumns: j.MoreURLColumns, CSVEscape: j.CSVEscape}
	request := sources.Request{Layout: layout, OnlyURLs: true, FailOnBadLine: !j.SkipBad}
	if err := request.Check(); err != nil {
		return err
	}
	return ordered.Each(ctx, len(files), resolve.Workers(j.Workers), func(ctx context.Context, i int) error {
		return scanFile(ctx, &files[i], request, add)
	})
}

// reading spells the options that change what a source gives. One that is not set must leave it as it was released.
func (j *IndexJob) reading() string {
	reading := j.FetchedAt + "\n" + j.TimeFormat
	if j.CSVEscape != "" {
		reading += "\n" + j.CSVEscape
	}
	return reading
}

// scanFile visits an input's pages until visit returns false. Its error names the input.
func scanFile(
	ctx context.Context, file *sources.File, request sources.Request, visit func(*sources.Pages) (bool, error),
) error {
	corpus, err := sources.Open(ctx, file, request)
	if err != nil {
		return errs.InFile(file.Name, err)
	}
	defer corpus.Close()
	if err := corpus.Scan(ctx, visit); err != nil {
		return errs.InFile(file.Name, err)
	}
	return nil
}

// MergeIndex is robotsindex.Merge, with missing shards marked as ErrCheck.
func MergeIndex(ctx context.Context, index string, options robotsindex.BuildOptions) (robotsindex.Added, error) {
	added, err := robotsindex.Merge(ctx, index, options)
	if errors.Is(err, robotsindex.ErrMissingShards) {
		err = errs.Checkf("%w", err)
	}
	return added, err
}
