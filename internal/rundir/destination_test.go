package rundir_test

import (
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/robotsieve/robotsieve/internal/errs"
	"github.com/robotsieve/robotsieve/internal/fetchjob"
	"github.com/robotsieve/robotsieve/internal/rundir"
	. "github.com/robotsieve/robotsieve/internal/testutil"
	"github.com/robotsieve/robotsieve/internal/testutil/s3fake"
	. "github.com/robotsieve/robotsieve/internal/testutil/testjob"
	"github.com/robotsieve/robotsieve/pipeline"
	"github.com/robotsieve/robotsieve/storage"
)

func TestDestinations(t *testing.T) {
	server := s3fake.Start(t, s3fake.Quirks{})
	server.Put("run/"+rundir.JobPath, nil)
	dir := t.TempDir()
	t.Chdir(dir)
	for _, rel := range []string{"c/a.csv", "c/sub/b.csv", "run/" + rundir.JobPath, "bare/" + rundir.ManifestPath,
		"bare/" + rundir.SummaryPath, "applied/" + rundir.AppliedPath, "foreign/" + rundir.ManifestPath} {
		Write(t, dir, rel, "")
	}
	Check(t, os.Symlink("c", "link"))
	Check(t, os.Symlink("c/sub", "deep"))
	Check(t, os.Symlink("run/.work", "work"))
	Check(t, os.Link("c/a.csv", "hard.csv"))

	fresh := storage.New(storage.Options{}) // reads the address of this test's server
	const overwrites, inside, holds, inRun = "would overwrite", "inside the input", "inside the output", "run's folder"
	for _, c := range []struct{ name, input, refusal string }{
		{"c/a.csv", "./c//a.csv", overwrites},
		{"link/a.csv", "c/a.csv", overwrites},
		{"deep/../a.csv", "c/a.csv", overwrites},
		{"c/a.csv", "deep/../a.csv", overwrites},
		{"hard.csv", "c/a.csv", overwrites},
		{"file://" + dir + "/c/a.csv", "c/a.csv", overwrites},
		{"s3a://bucket/c/", "s3://bucket/c", overwrites},
		{"link/new/out", "c", inside},
		{"c/out", "c/**/*.csv", inside},
		{"link/out", "c/*", inside},
		{"out", "*/kept/*.csv", inside},
		{"s3://bucket/c/out", "s3a://bucket/c/**/*.csv", inside},
		{"c", "link/sub/b.csv", holds},
		{"s3://bucket", "s3://bucket/c", holds},
		{"run/kept/a.csv", "c", inRun},
		{"work/x", "c", inRun},
		{"bare/x.csv", "c", inRun},
		{"applied/kept/x.csv", "c", inRun},
		{"s3://bucket/run/kept/a.csv", "c", inRun},
		{"run", "c", ""},
		{"foreign/out", "c", ""},
		{"c2", "c", ""},
		{"c/out", "c/*.csv", ""},
		{"c/out", "c/*/train/*.csv", ""},
		{"c/.out", "c/**/*.csv", ""},
		{"out", "https://data.example/a.csv?x=*", ""},
	} {
		t.Run(c.name+" from "+c.input, func(t *testing.T) {
			err := rundir.CheckDestination(t.Context(), fresh, c.name, []string{c.input}, "kept/a.csv")
			if c.refusal == "" {
				Check(t, err)
				return
			}
			Fails(t, err, c.refusal)
			Equal(t, "wrong usage", errors.Is(err, errs.ErrUsage), true)
		})
	}
}

func TestRunRefusesAnOutThatOverlapsWhatItReads(t *testing.T) {
	ctx := t.Context()
	policies := t.TempDir()
	Write(t, policies, "overrides.csv", "action,match\ndrop,wiki.example\n")
	first := ExampleJob(t)
	first.Policy = Write(t, policies, "a.yaml", "overrides: overrides.csv\n")
	Must(pipeline.Run(ctx, first))
	before := Must(storage.Default.List(ctx, first.Out))

	for says, spoil := range map[string]func(*pipeline.Job){
		"is inside the input": func(j *pipeline.Job) {
			j.Out = filepath.Join(j.Inputs[0], "out")
			j.Inputs = []string{filepath.Join(j.Inputs[0], "**", "*.jsonl")}
		},
		"run's folder": func(j *pipeline.Job) { j.Out = filepath.Join(j.Out, "kept", "again") },
		"overrides.csv is inside the output folder": func(j *pipeline.Job) {
			j.Policy = Write(t, policies, "b.yaml", "overrides: "+filepath.Join(j.Out, rundir.OverridesPath(0))+"\n")
		},
	} {
		job := first
		job.Overwrite = true
		spoil(&job)
		Fails(t, ErrorOf(pipeline.Run(ctx, job)), says)
		Equal(t, says, Must(storage.Default.List(ctx, first.Out)), before)
	}

	how := fetchjob.Job{Inputs: first.Inputs, Index: filepath.Join(first.Out, "index")}
	how.CrawlBase = t.TempDir()
	how.CrawlList = filepath.Join(how.CrawlBase, "collinfo.json")
	Fails(t, ErrorOf(fetchjob.Run(ctx, how)), "run's folder")

	job := first
	job.Out = t.TempDir()
	job.Index = filepath.Join(job.Out, "index")
	job.Robots = nil
	Must(pipeline.AddToIndex(ctx, pipeline.IndexJob{Index: job.Index,
		Sources: []string{Repo("testdata/snapshots.jsonl")}}))
	Fails(t, ErrorOf(pipeline.Run(ctx, job)), "index.json is inside the output folder")
}
