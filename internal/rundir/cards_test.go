package rundir_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/robotsieve/robotsieve/audit"
	"github.com/robotsieve/robotsieve/internal/rundir"
	. "github.com/robotsieve/robotsieve/internal/testutil"
	"github.com/robotsieve/robotsieve/internal/testutil/hubfake"
	"github.com/robotsieve/robotsieve/internal/testutil/s3fake"
	. "github.com/robotsieve/robotsieve/internal/testutil/testjob"
	"github.com/robotsieve/robotsieve/internal/verify"
	"github.com/robotsieve/robotsieve/pipeline"
	"github.com/robotsieve/robotsieve/storage"
)

const (
	allowedRow = `{"url": "https://ok.example/a", "date": "2026-11-20"}` + "\n"
	refusedRow = `{"url": "https://no.example/a", "date": "2026-11-20"}` + "\n"
)

var repository = map[string]string{
	"README.md": "---\nconfigs:\n- config_name: default\n  data_files:\n" +
		"  - {split: train, path: data/*}\n  - {split: test, path: holdout/*}\n---\nSECRET\n",
	"LICENSE":         "Terms.\n",
	"loader.py":       "SECRET\n",
	"data/0.jsonl":    refusedRow,
	"data/1.jsonl":    allowedRow + refusedRow,
	"holdout/0.jsonl": allowedRow,
}

func jobOn(t *testing.T, files map[string]string) pipeline.Job {
	t.Helper()
	corpus := t.TempDir()
	for rel, text := range files {
		Write(t, corpus, rel, text)
	}
	index := t.TempDir()
	robots := Write(t, t.TempDir(), "no.example", "User-agent: __usage_ai-training\nDisallow: /\n")
	indexJob := pipeline.IndexJob{Index: index, Sources: []string{robots}}
	indexJob.FetchedAt = "2026-11-01"
	Must(pipeline.AddToIndex(t.Context(), indexJob))
	return pipeline.Job{Inputs: []string{corpus}, Index: index, Out: t.TempDir(), Write: AllOutputs}
}

// verifiedKept runs a job, verifies it, and names the files in kept.
func verifiedKept(t *testing.T, job pipeline.Job) string {
	t.Helper()
	Must(pipeline.Run(t.Context(), job))
	Must(verify.Run(t.Context(), job.Out, verify.Options{Index: job.Index}))
	var rels []string
	for _, file := range Must(storage.Default.List(t.Context(), storage.Join(job.Out, "kept"))) {
		rels = append(rels, file.Rel)
	}
	return strings.Join(rels, " ")
}

func TestCardsSurviveResumeShardsAndOverwrite(t *testing.T) {
	ctx := t.Context()
	job := jobOn(t, repository)
	Equal(t, "kept", verifiedKept(t, job), "LICENSE README.md data/0.jsonl data/1.jsonl holdout/0.jsonl")
	Says(t, Read(job.Out, "kept/README.md"), `path: "data/1.jsonl"`, `path: "holdout/*"`)
	for _, file := range Must(storage.Default.List(ctx, job.Out)) {
		Equal(t, file.Rel+" has the card's prose", strings.Contains(Read(file.Name), "SECRET"), false)
	}
	want := Sums(ctx, job.Out)

	Check(t, os.Remove(filepath.Join(job.Out, "kept/README.md")))
	Fails(t, ErrorOf(verify.Run(ctx, job.Out, verify.Options{})), "kept/README.md is missing")
	Equal(t, "resumed", Must(pipeline.Run(ctx, job)).Resumed, 3)
	Equal(t, "files after resuming", Sums(ctx, job.Out), want)

	sharded := job
	sharded.Out = t.TempDir()
	sharded.Shards = 2
	for sharded.Shard = range 2 {
		Must(pipeline.Run(ctx, sharded))
	}

	Write(t, job.Inputs[0], "README.md", strings.ReplaceAll(repository["README.md"], "test", "dev"))
	Fails(t, ErrorOf(pipeline.Run(ctx, job)), "README.md (changed)")
	Check(t, os.Remove(filepath.Join(job.Inputs[0], "README.md")))
	Check(t, os.Remove(filepath.Join(job.Inputs[0], "loader.py")))
	Fails(t, ErrorOf(pipeline.Run(ctx, job)), "README.md (left out)")

	Must(pipeline.Report(ctx, sharded.Out, pipeline.ReportOptions{}))
	Equal(t, "files of shards", Sums(ctx, sharded.Out), want)

	Check(t, os.RemoveAll(filepath.Join(job.Out, rundir.WorkDir)))
	job.Overwrite = true
	Equal(t, "kept without a card", verifiedKept(t, job), "data/0.jsonl data/1.jsonl holdout/0.jsonl")
}

func TestCardsFromS3AndTheHub(t *testing.T) {
	job := jobOn(t, repository)
	verifiedKept(t, job)
	want := Sums(t.Context(), filepath.Join(job.Out, "kept"))

	bucket := s3fake.Start(t, s3fake.Quirks{})
	hub := hubfake.Start(t, hubfake.Quirks{})
	for rel, text := range repository {
		bucket.Put("set/"+rel, []byte(text))
		hub.Put("org/set", rel, []byte(text))
	}
	ctx := t.Context()
	UseNewStore(t)
	for name, input := range map[string]string{
		"s3":       "s3://bucket/set/",
		"s3-glob":  "s3://bucket/set/*/*.jsonl",
		"hub":      "hf://datasets/org/set",
		"hub-glob": "hf://datasets/org/set/**/*.jsonl",
	} {
		job.Inputs = []string{input}
		job.Out = "s3://bucket/out-" + name
		Must(pipeline.Run(ctx, job))
		Must(verify.Run(ctx, job.Out, verify.Options{}))
		Equal(t, input, Sums(ctx, job.Out+"/kept"), want)
	}
}

func TestOnlyCarriedCardsChangeAJob(t *testing.T) {
	job := jobOn(t, map[string]string{"a.jsonl": allowedRow})
	verifiedKept(t, job)
	Write(t, job.Inputs[0], "README.md", "# Notes\n")
	Equal(t, "resumed beside plain notes", Must(pipeline.Run(t.Context(), job)).Resumed, 1)

	job.Out = t.TempDir()
	job.Write = []string{"verdicts"}
	Must(pipeline.Run(t.Context(), job))
	Write(t, job.Inputs[0], "README.md", repository["README.md"])
	Equal(t, "resumed with no copies", Must(pipeline.Run(t.Context(), job)).Resumed, 1)
}

func TestCardsOfSeveralDatasets(t *testing.T) {
	job := jobOn(t, map[string]string{
		"a/README.md": "---\nlicense: mit\n---\n", "a/x.jsonl": allowedRow,
		"b/README.md": "---\nlicense: other\n---\n", "b/y.jsonl": allowedRow,
	})
	Equal(t, "kept", verifiedKept(t, job), "a/README.md a/x.jsonl b/README.md b/y.jsonl")

	job.Out = t.TempDir()
	job.Inputs = []string{filepath.Join(job.Inputs[0], "a"), filepath.Join(job.Inputs[0], "b")}
	Fails(t, ErrorOf(pipeline.Run(t.Context(), job)), "two datasets")
	Write(t, job.Inputs[1], "x.jsonl", allowedRow)
	Equal(t, "kept apart", verifiedKept(t, job), "a/README.md a/x.jsonl b/README.md b/x.jsonl b/y.jsonl")
}

func TestVerifyMakesTheCardsAgain(t *testing.T) {
	job := jobOn(t, repository)
	verifiedKept(t, job)
	out := rundir.Dir{Store: storage.Default, Path: job.Out}
	m := Must(out.ReadManifest(t.Context()))
	i := slices.IndexFunc(m.Outputs, func(o audit.Output) bool { return o.Path == "kept/README.md" })
	m.Outputs[i].Sum = storage.SumOf([]byte("other"))
	Write(t, job.Out, "kept/README.md", "other")
	Write(t, job.Out, rundir.ManifestPath, rundir.Marshal(m))
	Fails(t, ErrorOf(verify.Run(t.Context(), job.Out, verify.Options{})), "not the file that this job carries over")
}

func TestSkipEmpty(t *testing.T) {
	ctx := t.Context()
	job := jobOn(t, map[string]string{
		"a.jsonl": allowedRow,
		"b.jsonl": refusedRow,
		"c.csv":   "url,date\nhttps://no.example/,2026-11-20\n",
	})
	job.SkipEmpty = true
	Equal(t, "kept", verifiedKept(t, job), "a.jsonl")
	Check(t, os.Remove(filepath.Join(job.Out, rundir.ManifestPath)))
	Equal(t, "resumed", Must(pipeline.Run(ctx, job)).Resumed, 3)
	Must(verify.Run(ctx, job.Out, verify.Options{Index: ExampleJob(t).Index}))

	job.SkipEmpty = false
	Fails(t, ErrorOf(pipeline.Run(ctx, job)), "--skip-empty (true then, false now)")
}

// An edit that the fingerprint misses has the input read again. What was kept of it before must not stay.
func TestSkipEmptyRemovesWhatWasKeptBefore(t *testing.T) {
	padding := strings.Repeat(refusedRow, 2000)
	job := jobOn(t, map[string]string{"a.jsonl": padding + allowedRow + padding})
	job.SkipEmpty = true
	Equal(t, "kept", verifiedKept(t, job), "a.jsonl")

	name := Write(t, job.Inputs[0], "a.jsonl", padding+refusedRow+padding)
	Check(t, os.Chtimes(name, time.Time{}, time.Now().Add(time.Hour)))
	job.Update = true
	Equal(t, "kept after the edit", verifiedKept(t, job), "")
}
