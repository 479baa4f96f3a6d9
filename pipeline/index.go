package pipeline

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/robotsieve/robotsieve/internal/ordered"
	"github.com/robotsieve/robotsieve/internal/storage"
	"github.com/robotsieve/robotsieve/robotsindex"
	"github.com/robotsieve/robotsieve/sinks"
	"github.com/robotsieve/robotsieve/sources"
)

// IndexJob adds captures to an index.
type IndexJob struct {
	Index string
	// Sources are files, folders or globs of WARC files, snapshot tables and
	// files named by host, or cc:CC-MAIN-YYYY-WW for a whole crawl.
	Sources []string
	// FilesFrom names a text file that lists more sources, one a line.
	FilesFrom string
	sources.CaptureOptions

	// OnlyRobots keeps just /robots.txt and what this call's redirects reach.
	OnlyRobots bool
	// OnlyOriginsOf keeps just what a corpus needs. URLColumn is its column, if the name is not a usual one.
	OnlyOriginsOf []string
	URLColumn     string

	// Memory defaults to 1 GiB, and Workers to the number of cores.
	Memory  int64
	Workers int
	// Shard, from 0, is this process's part if Shards is not 0. MergeIndex then ends the build.
	Shard, Shards int
	// OnProgress, if set, is called often, but never twice at once.
	OnProgress func(Progress)
}

// AddToIndex creates or extends an index. If it fails, the index is as it was.
func AddToIndex(ctx context.Context, job IndexJob) (added robotsindex.Added, err error) {
	if job.FilesFrom != "" {
		listed, err := readList(ctx, job.FilesFrom)
		if err != nil {
			return added, err
		}
		job.Sources = slices.Concat(job.Sources, listed)
	}
	if job.Index == "" || len(job.Sources) == 0 {
		return added, usagef("name the index with --index, and one or more sources")
	}
	ctx = storage.WithProcesses(ctx, job.Shards)
	m := &meter{report: job.OnProgress}
	onRead := job.OnRead
	job.OnRead = func(bytes int64, files int) {
		m.add(bytes, 0, files)
		if onRead != nil {
			onRead(bytes, files)
		}
	}
	found, err := sources.FindCaptures(ctx, job.Sources, job.CaptureOptions)
	if err != nil {
		return added, err
	}
	if !storage.IsRemote(job.Index) && slices.ContainsFunc(job.Sources, func(name string) bool { return storage.Contains(name, job.Index) }) {
		return added, usagef("the index %s is inside one of its sources, where it would be read as one: choose another folder", job.Index)
	}
	options := robotsindex.BuildOptions{Memory: job.Memory, Workers: job.Workers, Shard: job.Shard, Shards: job.Shards,
		OnlyRobots: job.OnlyRobots, Reading: job.FetchedAt + "\n" + job.TimeFormat, SkipsBad: job.SkipBad}
	if len(job.OnlyOriginsOf) > 0 {
		if options.Sites, err = sitesOf(ctx, job.OnlyOriginsOf, job.URLColumn, workersOr(job.Workers)); err != nil {
			return added, err
		}
	}
	for _, source := range found {
		m.now.TotalBytes += max(source.Size, 0)
	}
	// A shard reads its share, and a filter reads everything once before.
	shards, surveys := max(job.Shards, 1), 0
	if job.OnlyRobots || options.Sites != nil {
		surveys = 1
	}
	m.now.TotalFiles = len(found)*surveys + (len(found)+shards-1-job.Shard)/shards
	m.now.TotalBytes = m.now.TotalBytes*int64(surveys) + m.now.TotalBytes/int64(shards)
	m.add(0, 0, 0)
	return robotsindex.Add(ctx, job.Index, found, options)
}

func sitesOf(ctx context.Context, inputs []string, urlColumn string, workers int) (*robotsindex.Sites, error) {
	files, err := sources.FindCorpus(ctx, inputs)
	if err != nil {
		return nil, err
	}
	var mu sync.Mutex
	sites := &robotsindex.Sites{}
	return sites, ordered.Each(ctx, len(files), workers, func(ctx context.Context, i int) error {
		corpus, err := sources.Open(ctx, &files[i], sources.Request{Layout: sources.Layout{URLColumn: urlColumn}, OnlyURLs: true})
		if err == nil {
			defer corpus.Close()
			err = corpus.Scan(ctx, func(pages *sources.Pages) (bool, error) {
				mu.Lock()
				defer mu.Unlock()
				for _, url := range pages.URLs {
					sites.Add(url)
				}
				return true, nil
			})
		}
		if err != nil {
			return fmt.Errorf("%s: %w", storage.Public(files[i].Name), err)
		}
		return nil
	})
}

// MergeIndex is robotsindex.Merge, with missing shards marked as ErrCheck.
func MergeIndex(ctx context.Context, index string, options robotsindex.BuildOptions) (robotsindex.Added, error) {
	added, err := robotsindex.Merge(ctx, index, options)
	if errors.Is(err, robotsindex.ErrMissingShards) {
		err = checkf("%w", err)
	}
	return added, err
}

// ExportIndex writes an index's captures to a Parquet file that AddToIndex reads back to the same verdicts.
func ExportIndex(ctx context.Context, index, file string) (captures int64, err error) {
	if !strings.EqualFold(path.Ext(file), ".parquet") {
		return 0, usagef("name a file that ends in .parquet: a robots.txt may hold any bytes, which text formats cannot")
	}
	x, err := robotsindex.Open(ctx, index)
	if err != nil {
		return 0, err
	}
	defer x.Close()
	if err := x.Fetch(); err != nil {
		return 0, err
	}
	err = storage.Write(ctx, file, "", func(w io.Writer) error {
		captures, err = sinks.WriteSnapshots(ctx, w, x)
		return err
	})
	return captures, err
}
