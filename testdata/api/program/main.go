// This program uses robotsieve as a library, by the API of commit 0f912e5. Run it in the repository's root.
package main

import (
	"context"
	"fmt"
	"io"
	"log"
	"os"
	"path/filepath"
	"time"

	"github.com/robotsieve/robotsieve/audit"
	"github.com/robotsieve/robotsieve/pipeline"
	"github.com/robotsieve/robotsieve/policy"
	"github.com/robotsieve/robotsieve/robotsindex"
	"github.com/robotsieve/robotsieve/robotstxt"
	"github.com/robotsieve/robotsieve/sinks"
	"github.com/robotsieve/robotsieve/sources"
)

const (
	snapshots = "testdata/snapshots.jsonl"
	corpusDir = "testdata/corpus"
)

func check(err error) {
	if err != nil {
		log.Panic(err)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func main() {
	dir := must(os.MkdirTemp("", "api"))
	defer os.RemoveAll(dir)
	storage := pipeline.Storage{CacheDir: filepath.Join(dir, "cache")}
	ctx := pipeline.WithStorage(context.Background(), storage)

	runJob(ctx, filepath.Join(dir, "index"), filepath.Join(dir, "run"))
	matchRule()

	index := buildIndex(ctx, filepath.Join(dir, "own-index"))
	defer index.Close()
	decider := policy.NewDecider(must(policy.Load(ctx, "cautious")), index)
	decideURL(decider)

	target := sinks.Target{
		Dir:     filepath.Join(dir, "own-run"),
		TempDir: dir,
		Kinds:   []sinks.Kind{sinks.Kept, sinks.Dropped},
	}
	var counts audit.Counts
	for _, file := range must(sources.FindCorpus(ctx, []string{corpusDir})) {
		filterFile(ctx, &file, decider, &target, &counts)
	}
	summary := audit.Summarize(&counts, audit.Provenance{Index: index.Info()})
	fmt.Println("by hand: read", summary.Rows.Read, "dropped", summary.Rows.Dropped)
}

func runJob(ctx context.Context, index, out string) {
	must(pipeline.AddToIndex(ctx, pipeline.IndexJob{Index: index, Sources: []string{snapshots}}))
	result := must(pipeline.Run(ctx, pipeline.Job{
		Index:  index,
		Inputs: []string{corpusDir},
		Out:    out,
		Policy: "cautious",
	}))
	fmt.Println("job: read", result.Rows.Read, "dropped", result.Rows.Dropped)

	verified := must(pipeline.Verify(ctx, out, pipeline.VerifyOptions{Index: index}))
	fmt.Println("verify: decided again", verified.Redecided, "problems", verified.Problems)
}

func matchRule() {
	file := robotstxt.Parse([]byte("User-agent: GPTBot\nDisallow: /private\n"))
	rule := file.Rules("gptbot").Match(robotstxt.NewPath("/private/page"))
	fmt.Println("robots.txt: line", rule.Line, rule.Text)
}

func buildIndex(ctx context.Context, dir string) *robotsindex.Index {
	captures := must(sources.FindCaptures(ctx, []string{snapshots}, sources.CaptureOptions{}))
	must(robotsindex.Add(ctx, dir, captures, robotsindex.BuildOptions{Memory: 64 << 20, Workers: 1}))

	index := must(robotsindex.Open(ctx, dir))
	check(index.Verify())
	fmt.Println("index: captures", must(sinks.WriteSnapshots(ctx, io.Discard, index)))
	return index
}

func decideURL(decider *policy.Decider) {
	fetched := time.Date(2026, 11, 20, 8, 0, 0, 0, time.UTC)
	verdict := must(decider.Decide("https://news.example/story", fetched))
	fmt.Println("verdict:", verdict.Keep, verdict.Preference, verdict.Rule)
}

// filterFile takes a file's rows through the stages: read, decide, write and count.
func filterFile(ctx context.Context, file *sources.File, d *policy.Decider, to *sinks.Target, counts *audit.Counts) {
	corpus := must(sources.Open(ctx, file, sources.Request{NeedsTime: true}))
	defer corpus.Close()
	outputs := must(to.Create(ctx, file.Names))
	check(corpus.Start(outputs.Outputs(), nil))

	for {
		batch, err := corpus.Next()
		if err == io.EOF {
			break
		}
		check(err)

		var pages sources.Pages
		check(batch.Load(ctx))
		check(corpus.Decode(batch, &pages))
		check(d.DecideRows(ctx, &pages.Rows))
		write := must(outputs.Prepare(batch, &pages.Rows))
		check(write())
		counts.Merge(pages.Batch.Count())
		batch.Release()
	}

	check(corpus.Finish())
	for _, output := range must(outputs.Commit()) {
		fmt.Println("wrote", output.Path, *output.Rows)
	}
}
