package pipeline_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/parquet-go/parquet-go"

	"github.com/robotsieve/robotsieve/internal/diff"
	"github.com/robotsieve/robotsieve/internal/rundir"
	. "github.com/robotsieve/robotsieve/internal/testutil"
	. "github.com/robotsieve/robotsieve/internal/testutil/testjob"
	"github.com/robotsieve/robotsieve/internal/verify"
	"github.com/robotsieve/robotsieve/pipeline"
)

func TestANewerIndex(t *testing.T) {
	ctx := t.Context()
	first := ExampleJob(t)
	Must(pipeline.Run(ctx, first))
	optOut := `{"url":"https://shop.example/robots.txt","fetched_at":"2026-11-14",` +
		`"body":"User-agent: __usage_ai-training\nDisallow: /"}` + "\n" +
		`{"url":"https://recipes.example/robots.txt","fetched_at":"2026-11-13","status":404}`
	Must(pipeline.AddToIndex(ctx, pipeline.IndexJob{Index: first.Index,
		Sources: []string{Write(t, t.TempDir(), "new.jsonl", optOut)}}))
	err := ErrorOf(verify.Run(ctx, first.Out, verify.Options{Index: first.Index}))
	Fails(t, err, "kept/part-1.jsonl keeps 1 row", "shop.example/oilskins")

	second := first
	second.Out = t.TempDir()
	Must(pipeline.Run(ctx, second))
	options := diff.Options{
		Write:  filepath.Join(t.TempDir(), "changes.parquet"),
		Inputs: []string{filepath.Join(t.TempDir(), "moved")},
	}
	Check(t, os.Rename(first.Inputs[0], options.Inputs[0]))
	Fails(t, ErrorOf(diff.Run(ctx, first.Out, second.Out, diff.Options{})), "--input")

	d := Must(diff.Run(ctx, first.Out, second.Out, options))
	Equal(t, "by domain", d.Domains, map[string]diff.Change{
		"shop.example":    {NowDropped: 1},
		"recipes.example": {NowKept: 2},
	})
	Equal(t, "by reason", d.Reasons["no_robots_file -> rule (token)"], diff.Change{NowDropped: 1})

	type row struct {
		File string `parquet:"file"`
		Row  int64  `parquet:"row"`
		URL  string `parquet:"url,optional"`
		ID   string `parquet:"id,optional"`
	}
	Equal(t, "rows", Must(parquet.ReadFile[row](options.Write))[:2], []row{
		{"part-0.parquet", 5, "https://recipes.example/soup/leek.pdf", "a-6"},
		{"part-1.jsonl", 3, "https://shop.example/oilskins", "b-4"},
	})
}

func TestReportNeedsNeitherCorpusNorPolicy(t *testing.T) {
	ctx := t.Context()
	job := ExampleJob(t)
	dir := t.TempDir()
	Write(t, dir, "o.csv", "action,match,reference\nkeep,news.example,licence\ndrop,nowhere.example,=cmd()\n")
	job.Policy = Write(t, dir, "p.yaml", "overrides: o.csv")
	job.Out = Must(filepath.Rel(Must(os.Getwd()), job.Out))
	Equal(t, "dropped", Must(pipeline.Run(ctx, job)).Rows.Dropped, 2)
	Says(t, Read(job.Out, "report/unmatched-overrides.csv"), "3,drop,nowhere.example,'=cmd()\n")
	want := Sums(ctx, job.Out)

	Check(t, os.RemoveAll(dir))
	Check(t, os.RemoveAll(job.Inputs[0]))
	Check(t, os.RemoveAll(filepath.Join(job.Out, rundir.ReportDir)))
	Must(pipeline.Report(ctx, job.Out, pipeline.ReportOptions{}))
	Equal(t, "files", Sums(ctx, job.Out), want)
	Must(verify.Run(ctx, job.Out, verify.Options{Index: job.Index}))
}
