package pipeline_test

import (
	"path/filepath"
	"testing"

	. "github.com/robotsieve/robotsieve/internal/testutil"
	. "github.com/robotsieve/robotsieve/internal/testutil/testjob"
	"github.com/robotsieve/robotsieve/internal/verify"
	"github.com/robotsieve/robotsieve/pipeline"
	"github.com/robotsieve/robotsieve/sources"
	"github.com/robotsieve/robotsieve/storage"
)

// agree compares verdict columns with the want_ columns of a file of pages.
func agree(t *testing.T, robots []string, pages string, rows int64, names ...string) {
	t.Helper()
	ctx := t.Context()
	out := t.TempDir()
	job := pipeline.Job{Robots: robots, Inputs: []string{pages}, Out: out, Write: []string{"annotated"},
		Policy: "draft"}
	Must(pipeline.Run(ctx, job))
	columns := []string{"url"}
	for _, name := range names {
		columns = append(columns, "want_"+name, "robots_"+name)
	}

	files := Must(sources.FindCorpus(ctx, storage.Default, []string{filepath.Join(out, "annotated")}))
	cursor := Must(sources.NewCursor(ctx, &files[0], columns...))
	defer cursor.Close()
	for cursor.Next() == nil {
		for i, name := range names {
			Equal(t, cursor.Text(0)+" "+name, cursor.Text(2+2*i), cursor.Text(1+2*i))
		}
	}
	Equal(t, "rows", cursor.Row+1, rows)
}

func TestSharedCases(t *testing.T) {
	for _, pages := range []string{"cases/pages.parquet", "cases/pages.jsonl"} {
		agree(t, []string{Shared(t, "cases/snapshots.jsonl")}, Shared(t, pages), 55, "preference", "reason")
	}
}

func TestRealCaptures(t *testing.T) {
	robots := []string{Shared(t, "real/robots"), Shared(t, "real/warc")}
	agree(t, robots, Shared(t, "real/pages.parquet"), 55145, "preference", "reason", "certainty", "vendors")
}

func TestRealCorpora(t *testing.T) {
	job := ExampleJob(t)
	job.Inputs = []string{Shared(t, "real/corpus")}
	job.AssumeTime = "2024-01-01"
	job.Policy = "cautious"
	result := Must(pipeline.Run(t.Context(), job))
	Equal(t, "reasons", result.Reason, map[string]int64{"no_capture": result.Rows.Read})
	for _, in := range result.Provenance.Inputs {
		Equal(t, in.Path+" is on an assumed time", in.Rows.AssumedTime > 0, in.Path == "dpk-cc-12.parquet")
	}
	Must(verify.Run(t.Context(), job.Out, verify.Options{Index: job.Index}))
}
