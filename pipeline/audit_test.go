package pipeline

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/parquet-go/parquet-go"

	. "github.com/robotsieve/robotsieve/internal/testutil"
)

func TestVerifyNamesWhatIsWrong(t *testing.T) {
	for says, spoil := range map[string]func(out string){
		"kept/part-1.jsonl has changed": func(out string) {
			Write(t, out, "kept/part-1.jsonl", strings.ToUpper(Read(out, "kept/part-1.jsonl")))
		},
		"verdicts/part-0.parquet is missing": func(out string) {
			Check(t, os.Remove(filepath.Join(out, "verdicts/part-0.parquet")))
		},
		"kept/more.jsonl is unlisted": func(out string) {
			Write(t, out, "kept/more.jsonl", "")
		},
		"disagree on the rows": func(out string) {
			Write(t, out, manifestPath, strings.Replace(Read(out, manifestPath), `"kept": 9`, `"kept": 8`, 1))
		},
	} {
		job := example(t)
		Must(Run(t.Context(), job))
		spoil(job.Out)
		err := errorOf(Verify(t.Context(), job.Out, VerifyOptions{}))
		Fails(t, err, says)
		Equal(t, says, errors.Is(err, ErrCheck), true)
	}
}

func TestANewerIndex(t *testing.T) {
	ctx := t.Context()
	first := example(t)
	Must(Run(ctx, first))
	optOut := `{"url":"https://shop.example/robots.txt","fetched_at":"2026-11-14",` +
		`"body":"User-agent: __usage_ai-training\nDisallow: /"}` + "\n" +
		`{"url":"https://recipes.example/robots.txt","fetched_at":"2026-11-13","status":404}`
	Must(AddToIndex(ctx, IndexJob{Index: first.Index, Sources: []string{Write(t, t.TempDir(), "new.jsonl", optOut)}}))
	err := errorOf(Verify(ctx, first.Out, VerifyOptions{Index: first.Index}))
	Fails(t, err, "kept/part-1.jsonl keeps 1 row", "shop.example/oilskins")

	second := first
	second.Out = t.TempDir()
	Must(Run(ctx, second))
	options := DiffOptions{
		Write:  filepath.Join(t.TempDir(), "changes.parquet"),
		Inputs: []string{filepath.Join(t.TempDir(), "moved")},
	}
	Check(t, os.Rename(first.Inputs[0], options.Inputs[0]))
	Fails(t, errorOf(Diff(ctx, first.Out, second.Out, DiffOptions{})), "Inputs")

	d := Must(Diff(ctx, first.Out, second.Out, options))
	Equal(t, "by domain", d.Domains, map[string]Change{
		"shop.example":    {NowDropped: 1},
		"recipes.example": {NowKept: 2},
	})
	Equal(t, "by reason", d.Reasons["no_robots_file -> rule (token)"], Change{NowDropped: 1})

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
	job := example(t)
	dir := t.TempDir()
	Write(t, dir, "o.csv", "action,match,reference\nkeep,news.example,licence\ndrop,nowhere.example,=cmd()\n")
	job.Policy = Write(t, dir, "p.yaml", "overrides: o.csv")
	job.Out = Must(filepath.Rel(Must(os.Getwd()), job.Out))
	Equal(t, "dropped", Must(Run(ctx, job)).Rows.Dropped, 2)
	Says(t, Read(job.Out, "report/unmatched-overrides.csv"), "3,drop,nowhere.example,'=cmd()\n")
	want := Sums(ctx, job.Out)

	Check(t, os.RemoveAll(dir))
	Check(t, os.RemoveAll(job.Inputs[0]))
	Check(t, os.RemoveAll(filepath.Join(job.Out, reportDir)))
	Must(Report(ctx, job.Out, ReportOptions{}))
	Equal(t, "files", Sums(ctx, job.Out), want)
	Must(Verify(ctx, job.Out, VerifyOptions{Index: job.Index}))
}
