package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/robotsieve/robotsieve/internal/export"
	"github.com/robotsieve/robotsieve/internal/humanize"
	"github.com/robotsieve/robotsieve/internal/timeparse"
	"github.com/robotsieve/robotsieve/pipeline"
	"github.com/robotsieve/robotsieve/robotsindex"
	"github.com/robotsieve/robotsieve/sources"
)

func (a *app) indexCommand() *cobra.Command {
	return group("index", "Build and look after an index of robots.txt captures",
		"  filter index add --index idx robotstxt/\n  filter index info --index idx",
		a.indexAddCommand(),
		a.indexMergeCommand(),
		a.indexInfoCommand(),
		a.indexVerifyCommand(),
		a.indexCompactCommand(),
		a.indexExportCommand(),
	)
}

func addBuildFlags(c *cobra.Command, memory *int64, workers *int) {
	*memory = defaultMemory
	c.Flags().Var(memoryFlag{memory}, "memory", "the memory to build in")
	addWorkersFlag(c, workers)
}

// leastHeap is what the buffers of even the smallest build take.
const leastHeap = 128 << 20

func (a *app) indexAddCommand() *cobra.Command {
	var job pipeline.IndexJob
	var layout sources.Layout
	c := &cobra.Command{
		Use:   "add --index DIR SOURCE...",
		Short: "Create or extend an index",
		Long: `Create or extend an index.

A SOURCE is a file, a folder or a glob of:
  WARC, ARC or WACZ files
  snapshot tables, with url, fetched_at, body, and optionally status (or status_code, http_status) and location
  tables of domain and content, with --fetched-at
  files named HOST, HOST.txt, HOST/robots.txt, HOST/ai.txt or HOST/.well-known/tdmrep.json, with --fetched-at
The last two count for both http and https. In a name, + or _ may stand for the colon before a port.
cc:CC-MAIN-YYYY-WW stands for the robots.txt archive of a Common Crawl crawl.
Another index is a source too: name its folder or its index.json.

With --pages, archives and WAT files are read for what their pages say. Their robots.txt, tdmrep.json and ai.txt
still count as captures. To follow their redirects from one file into another, add --only-robots.

With --only-origins-of, give that corpus the flags that run gets for it, such as every --url-column.
That flag and --only-robots read the sources twice, and hold up to 16 bytes for each site on top of --memory.
--time-format and --csv-escape also hold for sources.`,
		Example: `  filter index add --index idx robotstxt/ snapshots.parquet
  filter index add --index idx --pages wat/
  filter index add --index idx --only-origins-of corpus/ https://example.org/idx/index.json
  filter index add --index s3://bucket/idx cc:CC-MAIN-2026-47`,
		PreRunE: func(*cobra.Command, []string) error {
			return setIndexLayout(&job, layout)
		},
		RunE: a.action(func(ctx context.Context, args []string) error {
			limitHeap(max(job.Memory, leastHeap))
			var end func()
			job.Sources = args
			job.OnProgress, end = a.newProgress("Indexing")
			job.Store = a.store
			added, err := pipeline.AddToIndex(ctx, job)
			end()
			if err != nil {
				return err
			}
			return a.showAdded(ctx, job.Index, added, job.Shards > 0)
		}),
	}
	addIndexFlag(c, &job.Index)
	flags := c.Flags()
	flags.BoolVar(&job.Pages, "pages", false, "read the headers and meta tags of the pages in WARC and WAT files")
	flags.StringVar(&job.FilesFrom, "files-from", "", "a `file` that lists the sources, one a line")
	flags.BoolVar(&job.OnlyRobots, "only-robots", false,
		"keep just robots.txt, tdmrep.json and ai.txt, and what this call's redirects reach")
	flags.StringArrayVar(&job.OnlyOriginsOf, "only-origins-of", nil,
		"keep just what this corpus `input` needs; may be repeated")
	layout.AddFlags(flags)
	flags.StringVar(&job.FetchedAt, "fetched-at", "", "the `time` of the captures that have none")
	flags.BoolVar(&job.SkipBad, "skip-bad", false, "count records that are corrupt or dated in the future, and go on")
	flags.StringVar(&job.CrawlBase, "cc-base", sources.DefaultCrawlBase,
		"the `address` that cc: sources are below, such as s3://commoncrawl")
	flags.Var(shardFlag{&job.Shard, &job.Shards}, "shard",
		"read part I (from 0) of N of the files, or auto; filter index merge ends the build")
	addBuildFlags(c, &job.Memory, &job.Workers)
	return c
}

// setIndexLayout takes the flags that run takes for a corpus. Its times do not change which origins it needs.
func setIndexLayout(job *pipeline.IndexJob, layout sources.Layout) error {
	ofCorpus := layout.URLColumn != "" || layout.TimeColumn != "" || layout.AssumeTime != "" || layout.TimeFromCrawl
	if ofCorpus && len(job.OnlyOriginsOf) == 0 {
		return errors.New("--url-column, --time-column, --assume-time and --time-from-crawl describe the corpus of " +
			"--only-origins-of: a snapshot table has the columns url and fetched_at, or takes --fetched-at")
	}
	job.URLColumn = layout.URLColumn
	job.MoreURLColumns = layout.MoreURLColumns
	job.TimeFormat = layout.TimeFormat
	job.CSVEscape = layout.CSVEscape
	return nil
}

type addResult struct {
	robotsindex.Added
	Index *robotsindex.Info `json:"index,omitempty"`
}

func (a *app) showAdded(ctx context.Context, dir string, added robotsindex.Added, isShard bool) error {
	if isShard {
		return show(a, &addResult{Added: added}, nil, printAdded)
	}

	info, err := a.indexInfo(ctx, dir, false)
	if err != nil {
		return err
	}
	a.warn(indexWarnings(info, time.Now()))
	return show(a, &addResult{Added: added, Index: info}, nil, printAdded)
}

func printAdded(p *printer, r *addResult) {
	p.line("Added       %s from %s", humanize.Count(r.Captures, "capture"), humanize.Count(r.Sources-r.Known, "source"))
	if r.Pages > 0 {
		p.line("Pages       %s read, %s with something to say",
			humanize.Number(r.Pages), humanize.Number(r.StoredPages))
	}
	if r.Known > 0 {
		p.line("Unchanged   %s had nothing new", humanize.Count(r.Known, "source"))
	}
	if r.Resumed > 0 {
		p.line("Resumed     %s had been read before", humanize.Count(r.Resumed, "source"))
	}
	if r.Skipped > 0 {
		p.line("Skipped     %s", humanize.Count(r.Skipped, "bad record"))
	}

	if r.Index == nil {
		p.line("This shard is done. When all are, run: filter index merge --index DIR")
		return
	}
	held := humanize.Count(r.Index.Captures, "capture")
	if r.Index.Captures > 0 {
		held += fmt.Sprintf(", %s to %s", r.Index.First, r.Index.Last)
	}
	if r.Index.Pages.Read > 0 {
		held += ", " + humanize.Count(r.Index.Pages.Read, "page")
	}
	p.line("Index       %s, %s", held, humanize.Size(r.Index.Bytes))
}

// clockSlack allows for a crawler whose clock is a little ahead.
const clockSlack = 5 * time.Minute

func indexWarnings(info *robotsindex.Info, now time.Time) (warnings []string) {
	if info.Origins == 0 && info.Pages.Read > 0 {
		warnings = append(warnings, "The index has pages, and no capture of a /robots.txt yet. Add those before a run.")
	} else if info.Origins == 0 {
		warnings = append(warnings, "No capture is of a /robots.txt. "+
			"The url of a snapshot is that of the file itself, as in https://example.com/robots.txt.")
	}
	if timeparse.IsFuture(info.Newest) {
		warnings = append(warnings, fmt.Sprintf("A capture is dated %s, which is in the future, "+
			"so it counts as a failure. Check this machine's clock, or build the index again without it.", info.Last))
	} else if info.Newest > now.Add(clockSlack).Unix() {
		warnings = append(warnings, fmt.Sprintf("The newest capture is dated %s, which is in the future. "+
			"Check this machine's clock, and the time zone of the sources.", info.Last))
	}
	return warnings
}

func (a *app) indexMergeCommand() *cobra.Command {
	var dir string
	var options robotsindex.BuildOptions
	c := &cobra.Command{
		Use:   "merge --index DIR",
		Short: "End a build that index add --shard began",
		Args:  cobra.NoArgs,
		Example: "  filter index merge --index s3://bucket/idx --shard 3/16   # optional, on many machines\n" +
			"  filter index merge --index s3://bucket/idx",
		RunE: a.action(func(ctx context.Context, _ []string) error {
			limitHeap(max(options.Memory, leastHeap))
			options.Store = a.store
			added, err := pipeline.MergeIndex(ctx, dir, options)
			if err != nil {
				return err
			}
			return a.showAdded(ctx, dir, added, options.Shards > 0)
		}),
	}
	addIndexFlag(c, &dir)
	c.Flags().Var(shardFlag{&options.Shard, &options.Shards}, "shard",
		"build part I (from 0) of N of the segments, or auto; a merge without it ends the build")
	addBuildFlags(c, &options.Memory, &options.Workers)
	return c
}

func (a *app) indexInfo(ctx context.Context, dir string, verify bool) (*robotsindex.Info, error) {
	index, err := robotsindex.Folder{Store: a.store, Dir: dir}.Open(ctx)
	if err != nil {
		return nil, err
	}
	defer index.Close()
	if verify {
		if err := index.Verify(); err != nil {
			return nil, err
		}
	}
	return new(index.Info()), nil
}

func printInfo(p *printer, info *robotsindex.Info) {
	p.line("Identity    %s", info.Identity)
	if info.Captures == 0 {
		p.line("Captures    0")
	} else {
		p.line("Captures    %s, from %s to %s", humanize.Number(info.Captures), info.First, info.Last)
	}
	p.line("Answers     %s", largestFirst(map[string]int64{
		"files":     info.Files,
		"no file":   info.NoFile,
		"redirects": info.Redirects,
		"revisits":  info.Revisits,
		"failures":  info.Failures,
	}))
	if info.Layers == 1 {
		p.line("Origins     %s", humanize.Number(info.Origins))
	} else {
		p.line("Origins     at most %s (each layer counts its own)", humanize.Number(info.Origins))
	}
	if pages := info.Pages; pages.Read > 0 {
		p.line("Pages       %s read, %s with something to say, from %s to %s",
			humanize.Number(pages.Read), humanize.Number(pages.Stored), pages.First, pages.Last)
	}
	if info.Pages.WithoutURL > 0 {
		p.line("            %s that say nothing were added by an earlier release without their URL, "+
			"and count as not checked: add their sources again with --pages", humanize.Number(info.Pages.WithoutURL))
	}
	p.line("Sources     %s, with %s skipped",
		humanize.Number(int64(info.Sources)), humanize.Count(info.Skipped, "bad record"))
	p.line("On disk     %s in %s and %s, format %d",
		humanize.Size(info.Bytes), humanize.Count(info.Layers, "layer"), humanize.Count(info.Segments, "segment"),
		info.Format)
	if info.Pruned {
		p.line("Pruned      some sources were read only for the origins of a corpus")
	}
	if info.OlderLayers > 0 {
		p.line("Older       %s from an earlier release, read again by each run: filter index compact makes runs faster",
			humanize.Count(info.OlderLayers, "layer"))
	}
}

// indexDescription is the result of index info.
type indexDescription struct {
	robotsindex.Info
	SiteFiles robotsindex.SiteFileCounts `json:"site_files"`
}

func (a *app) describeIndex(ctx context.Context, dir string) (*indexDescription, error) {
	index, err := robotsindex.Folder{Store: a.store, Dir: dir}.Open(ctx)
	if err != nil {
		return nil, err
	}
	defer index.Close()

	siteFiles, err := index.SiteFiles()
	if err != nil {
		return nil, err
	}
	return &indexDescription{Info: index.Info(), SiteFiles: siteFiles}, nil
}

func printDescription(p *printer, d *indexDescription) {
	printInfo(p, &d.Info)
	counts := d.SiteFiles
	if counts == (robotsindex.SiteFileCounts{}) {
		return
	}

	scope := ""
	if counts.Partial {
		scope = ", not counting the layers of an earlier release"
	}
	p.line("Site files  %s of tdmrep.json and %s of ai.txt%s",
		humanize.Count(counts.TDMRep, "capture"), humanize.Number(counts.AITxt), scope)
}

func (a *app) indexInfoCommand() *cobra.Command {
	var dir string
	c := &cobra.Command{
		Use:     "info --index DIR",
		Short:   "Describe an index",
		Example: "  filter index info --index idx --json",
		Args:    cobra.NoArgs,
		RunE: a.action(func(ctx context.Context, _ []string) error {
			description, err := a.describeIndex(ctx, dir)
			return show(a, description, err, printDescription)
		}),
	}
	addIndexFlag(c, &dir)
	return c
}

func (a *app) indexVerifyCommand() *cobra.Command {
	var dir string
	c := &cobra.Command{
		Use:     "verify --index DIR",
		Short:   "Check every byte of an index, and exit 3 if it is damaged",
		Example: "  filter index verify --index idx",
		Args:    cobra.NoArgs,
		RunE: a.action(func(ctx context.Context, _ []string) error {
			info, err := a.indexInfo(ctx, dir, true)
			if errors.Is(err, robotsindex.ErrDamaged) {
				return fmt.Errorf("%w: %w", pipeline.ErrCheck, err)
			}
			return show(a, info, err, func(p *printer, info *robotsindex.Info) {
				held := humanize.Count(info.Captures, "capture")
				if info.Pages.Read > 0 {
					held += " and " + humanize.Count(info.Pages.Read, "page")
				}
				p.line("The index is whole: %s in %s.", held, humanize.Count(info.Segments, "segment"))
			})
		}),
	}
	addIndexFlag(c, &dir)
	return c
}

func (a *app) indexCompactCommand() *cobra.Command {
	var dir string
	var options robotsindex.BuildOptions
	c := &cobra.Command{
		Use:     "compact --index DIR",
		Short:   "Merge what several calls added, which makes runs faster",
		Example: "  filter index compact --index idx",
		Args:    cobra.NoArgs,
		RunE: a.action(func(ctx context.Context, _ []string) error {
			limitHeap(max(options.Memory, leastHeap))
			options.Store = a.store
			if _, err := robotsindex.Compact(ctx, dir, options); err != nil {
				return err
			}
			info, err := a.indexInfo(ctx, dir, false)
			return show(a, info, err, printInfo)
		}),
	}
	addIndexFlag(c, &dir)
	addBuildFlags(c, &options.Memory, &options.Workers)
	return c
}

func (a *app) indexExportCommand() *cobra.Command {
	type exported struct {
		File      string `json:"file"`
		Captures  int64  `json:"captures"`
		PagesFile string `json:"pages_file,omitempty"`
	}
	var dir string
	var result exported
	c := &cobra.Command{
		Use:   "export --index DIR --out FILE.parquet",
		Short: "Write the captures as a snapshot table",
		Long: `Write the captures as a snapshot table, and any pages to FILE.pages.parquet.

Added to an empty index, the files give the same verdicts. An export replaces no file but an earlier export.`,
		Example: "  filter index export --index idx --out snapshots.parquet",
		Args:    cobra.MaximumNArgs(1),
		PreRunE: func(_ *cobra.Command, args []string) error {
			if len(args) > 0 && result.File != "" {
				return fmt.Errorf("an export is one file, and both --out %s and %s are given", result.File, args[0])
			}
			return nil
		},
		RunE: a.action(func(ctx context.Context, args []string) (err error) {
			result.File = cmp.Or(append(args, result.File)...)
			result.Captures, err = export.Index(ctx, a.store, dir, result.File)
			if err != nil {
				return err
			}
			info, err := a.indexInfo(ctx, dir, false)
			if err != nil {
				return err
			}
			if info.Pages.Read > 0 {
				result.PagesFile = export.PagesFile(result.File)
			}
			return show(a, &result, nil, func(p *printer, r *exported) {
				p.line("Wrote %s to %s", humanize.Count(r.Captures, "capture"), r.File)
				if r.PagesFile != "" {
					p.line("Wrote the pages to %s. An index needs both files to give the same verdicts.", r.PagesFile)
				}
			})
		}),
	}
	addIndexFlag(c, &dir)
	c.Flags().StringVar(&result.File, "out", "", "the Parquet `file` to write")
	return c
}
