package pipeline_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/robotsieve/robotsieve/internal/rundir"
	. "github.com/robotsieve/robotsieve/internal/testutil"
	. "github.com/robotsieve/robotsieve/internal/testutil/testjob"
	"github.com/robotsieve/robotsieve/internal/verify"
	"github.com/robotsieve/robotsieve/pipeline"
	"github.com/robotsieve/robotsieve/storage"
)

// longCorpus has a middle that no fingerprint reads.
func longCorpus() string {
	var text strings.Builder
	for n := range 2000 {
		fmt.Fprintf(&text, `{"url":"https://wiki.example/","date":"2026-12-01","text":"%04d%0200d"}`+"\n", n, 0)
	}
	return text.String()
}

func editMiddle(text string) string { return strings.Replace(text, `"1000`, `"MASK`, 1) }

func TestAnEditOfTheSameSizeMakesAnotherJob(t *testing.T) {
	for _, lost := range []string{"", rundir.ManifestPath, rundir.WorkDir} {
		ctx := t.Context()
		job := ExampleJob(t)
		name := Write(t, job.Inputs[0], "long.jsonl", longCorpus())
		Must(pipeline.Run(ctx, job))
		if lost != "" {
			Check(t, os.RemoveAll(filepath.Join(job.Out, lost)))
		}

		Write(t, job.Inputs[0], "long.jsonl", editMiddle(longCorpus()))
		Check(t, os.Chtimes(name, time.Time{}, time.Unix(1e9, 0))) // as rsync would leave it
		Fails(t, ErrorOf(pipeline.Run(ctx, job)), "long.jsonl (changed)")
		job.Update = true
		Must(pipeline.Run(ctx, job))
		Says(t, Read(job.Out, "kept/long.jsonl"), "MASK")
		Must(verify.Run(ctx, job.Out, verify.Options{}))
		Equal(t, "then all is done", Must(pipeline.Run(ctx, job)).Resumed, 3)
	}
}

func TestAnInputWithoutValidatorsIsReadAgain(t *testing.T) {
	var text atomic.Pointer[string]
	text.Store(new(longCorpus()))
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		http.ServeContent(w, r, "", time.Time{}, strings.NewReader(*text.Load()))
	}))
	defer server.Close()
	job := ExampleJob(t)
	job.Inputs = []string{server.URL + "/long.jsonl"}
	Must(pipeline.Run(t.Context(), job))

	text.Store(new(editMiddle(longCorpus())))
	Must(pipeline.Run(t.Context(), job))
	Says(t, Read(job.Out, "kept/long.jsonl"), "MASK")
}

func TestAnInputEditedDuringTheRunFails(t *testing.T) {
	job := ExampleJob(t)
	name := Write(t, t.TempDir(), "long.jsonl", longCorpus())
	job.Inputs = []string{name}
	job.OnProgress = func(p pipeline.Progress) {
		if p.Rows > 0 {
			Check(t, os.Chtimes(name, time.Time{}, time.Unix(1e9, 0)))
		}
	}
	Fails(t, ErrorOf(pipeline.Run(t.Context(), job)), "long.jsonl", "changed while it was being read")
}

func TestAMissingOutputIsWrittenAgain(t *testing.T) {
	for _, lost := range [][]string{{"kept/part-1.jsonl"}, {"verdicts/part-0.parquet", rundir.ManifestPath}} {
		ctx := t.Context()
		job := ExampleJob(t)
		Must(pipeline.Run(ctx, job))
		want := Sums(ctx, job.Out)
		for _, rel := range lost {
			Check(t, os.Remove(filepath.Join(job.Out, rel)))
		}
		Equal(t, "resumed", Must(pipeline.Run(ctx, job)).Resumed, 1)
		Equal(t, "files", Sums(ctx, job.Out), want)
	}
}

func TestOtherOverridesAreAnotherJob(t *testing.T) {
	dir := t.TempDir()
	job := ExampleJob(t)
	job.Policy = Write(t, dir, "policy.yaml", "overrides: overrides.csv\n")
	Write(t, dir, "overrides.csv", "action,match\nkeep,wiki.example\n")
	Must(pipeline.Run(t.Context(), job))
	Write(t, dir, "overrides.csv", "action,match\ndrop,wiki.example\n")
	Fails(t, ErrorOf(pipeline.Run(t.Context(), job)), "the policy or its overrides")
}

func TestOverwriteSparesTheEarlierRunUnlessTheJobIsGood(t *testing.T) {
	badEnd := longCorpus() + "{oops\n"
	for says, spoil := range map[string]func(*pipeline.Job){
		`"ulr"`:         func(j *pipeline.Job) { j.URLColumn = "ulr" },
		`"lang2"`:       func(j *pipeline.Job) { j.GroupBy = []string{"lang2"} },
		"line 2001":     func(j *pipeline.Job) { Write(t, j.Inputs[0], "long.jsonl", badEnd) },
		"cut.parquet":   func(j *pipeline.Job) { Write(t, j.Inputs[0], "cut.parquet", "PAR1") },
		"kept/mine.txt": func(j *pipeline.Job) { Write(t, j.Out, "kept/mine.txt", "mine") },
		"sign-off.txt":  func(j *pipeline.Job) { Write(t, j.Out, "report/sign-off.txt", "approved") },
	} {
		ctx := t.Context()
		job := ExampleJob(t)
		Must(pipeline.Run(ctx, job))
		spoil(&job)
		before := Must(storage.Default.List(ctx, job.Out))
		job.Overwrite = true
		Fails(t, ErrorOf(pipeline.Run(ctx, job)), says)
		Equal(t, says, Must(storage.Default.List(ctx, job.Out)), before)
	}
}

func TestOverwriteCanBeKilledAtAnyCall(t *testing.T) {
	first := ExampleJob(t)
	Must(pipeline.Run(t.Context(), first))
	job := first
	job.Policy = "cautious"
	job.Write = []string{"verdicts"}
	job.Out = t.TempDir()
	Must(pipeline.Run(t.Context(), job))
	want := Sums(t.Context(), job.Out)

	job.Overwrite = true
	finished := false
	for failing := int32(1); !finished; failing += 5 {
		job.Out = t.TempDir()
		Check(t, os.CopyFS(job.Out, os.DirFS(first.Out)))
		_, err := pipeline.Run(t.Context(), WithFault(job, failAt(new(atomic.Int32), failing, true)))
		finished = err == nil
		if _, err := os.Stat(filepath.Join(job.Out, rundir.ManifestPath)); err == nil {
			Must(verify.Run(t.Context(), job.Out, verify.Options{}))
		}
		Write(t, job.Out, ".work/mine.txt", "mine")
		Must(pipeline.Run(t.Context(), job))
		Equal(t, "files", Sums(t.Context(), job.Out), want)
		Equal(t, "a file that no run wrote", Read(job.Out, ".work/mine.txt"), "mine")
	}
}

func TestTheLimitOnGroupsHoldsForTheRun(t *testing.T) {
	job := ExampleJob(t)
	corpus := t.TempDir()
	for file := range 2 {
		text := []byte("url,date,key\n")
		for row := range 6000 {
			text = fmt.Appendf(text, "https://wiki.example/,2026-12-01,%d-%d\n", file, row)
		}
		Write(t, corpus, fmt.Sprint(file, ".csv"), text)
	}
	job.Inputs = []string{corpus}
	job.GroupBy = []string{"key"}
	job.Write = []string{"none"}
	Fails(t, ErrorOf(pipeline.Run(t.Context(), job)), `column "key" has more than 10,000 values`)
}

func TestALinkFromTheOutputToTheCorpusIsRefused(t *testing.T) {
	job := ExampleJob(t)
	Must(pipeline.Run(t.Context(), job))
	corpus := Sums(t.Context(), job.Inputs[0])
	kept := filepath.Join(job.Out, "kept")
	Check(t, os.RemoveAll(kept))
	Check(t, os.Symlink(job.Inputs[0], kept))

	for _, job.Overwrite = range []bool{true, false} {
		_, err := pipeline.Run(t.Context(), job)
		Equal(t, "the corpus", Sums(t.Context(), job.Inputs[0]), corpus)
		Fails(t, err, "through a link")
	}
}
