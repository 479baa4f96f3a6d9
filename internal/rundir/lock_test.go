package rundir_test

import (
	"errors"
	"io/fs"
	"strings"
	"sync"
	"testing"

	"github.com/robotsieve/robotsieve/internal/apply"
	"github.com/robotsieve/robotsieve/internal/rundir"
	. "github.com/robotsieve/robotsieve/internal/testutil"
	"github.com/robotsieve/robotsieve/internal/testutil/s3fake"
	. "github.com/robotsieve/robotsieve/internal/testutil/testjob"
	"github.com/robotsieve/robotsieve/internal/verify"
	"github.com/robotsieve/robotsieve/pipeline"
	"github.com/robotsieve/robotsieve/storage"
)

// interrupting returns a Store that calls meanwhile once, just before it first publishes a kept file.
func interrupting(t *testing.T, meanwhile func()) *storage.Store {
	t.Helper()
	once := sync.OnceFunc(meanwhile)
	return storage.New(storage.Options{CacheDir: t.TempDir(), Fault: func(op, name string) error {
		if op == "finish" && strings.Contains(name, "/kept/") {
			once()
		}
		return nil
	}})
}

func withOutOnDiskAndS3(t *testing.T, test func(t *testing.T, out string)) {
	t.Helper()
	t.Run("disk", func(t *testing.T) { test(t, t.TempDir()) })
	t.Run("S3", func(t *testing.T) {
		s3fake.Start(t, s3fake.Quirks{IgnoreConditions: true})
		test(t, "s3://bucket/out")
	})
}

func TestOtherJobsAreRefusedWhileOneRuns(t *testing.T) {
	withOutOnDiskAndS3(t, func(t *testing.T, out string) {
		ctx := t.Context()
		job := ExampleJob(t)
		job.Out = out
		job.Policy = "draft"
		job.Store = storage.New(storage.Options{})

		fresh, update, overwrite, sameOverwrite := job, job, job, job
		fresh.Policy = "cautious"
		update.Policy, update.Update = "cautious", true
		overwrite.Policy, overwrite.Overwrite = "cautious", true
		sameOverwrite.Overwrite = true

		var refusals []error
		job.Store = interrupting(t, func() {
			for _, other := range []pipeline.Job{fresh, update, overwrite, sameOverwrite} {
				refusals = append(refusals, ErrorOf(pipeline.Run(ctx, other)))
			}
		})
		Must(pipeline.Run(ctx, job))
		Equal(t, "attempts", len(refusals), 4)
		for _, err := range refusals {
			Fails(t, err, "another job is using the folder", "a run under the policy draft")
		}
		Must(verify.Run(ctx, out, verify.Options{Store: fresh.Store}))
		Must(pipeline.Run(ctx, update))
	})
}

func TestReportIsRefusedWhileAnotherJobHoldsTheFolder(t *testing.T) {
	job := ExampleJob(t)
	Must(pipeline.Run(t.Context(), job))
	_, unlock, err := rundir.Dir{Store: storage.Default, Path: job.Out}.Lock(t.Context(),
		storage.Holder{Job: "other", Description: "an update"})
	Check(t, err)
	defer unlock()
	Fails(t, ErrorOf(pipeline.Report(t.Context(), job.Out, pipeline.ReportOptions{})), "an update")
}

func TestAnotherApplyIsRefusedWhileOneRuns(t *testing.T) {
	withOutOnDiskAndS3(t, func(t *testing.T, out string) {
		ctx := t.Context()
		first, second := ExampleJob(t), ExampleJob(t)
		second.Policy = "cautious"
		Must(pipeline.Run(ctx, first))
		Must(pipeline.Run(ctx, second))

		var refusal error
		other := apply.Job{From: second.Out, Out: out, Inputs: second.Inputs, Store: storage.New(storage.Options{})}
		held := interrupting(t, func() { _, refusal = apply.Run(ctx, other) })
		Must(apply.Run(ctx, apply.Job{From: first.Out, Out: out, Inputs: first.Inputs, Store: held}))
		Fails(t, refusal, "another job is using the folder", first.Out)
	})
}

func TestRunThatLostItsLockPublishesNothing(t *testing.T) {
	withOutOnDiskAndS3(t, func(t *testing.T, out string) {
		ctx := t.Context()
		plain := storage.New(storage.Options{})
		job := ExampleJob(t)
		job.Out = out
		job.Store = interrupting(t, func() { _ = plain.RemoveAll(ctx, storage.Join(out, rundir.LocksDir)) })

		_, err := pipeline.Run(ctx, job)
		Equal(t, "lost", errors.Is(err, storage.ErrLockLost), true)
		Equal(t, "kept files", len(Must(plain.List(ctx, storage.Join(out, "kept")))), 0)
		_, err = plain.Stat(ctx, storage.Join(out, rundir.ManifestPath))
		Equal(t, "no manifest", errors.Is(err, fs.ErrNotExist), true)

		Must(pipeline.Run(ctx, job))
	})
}

func TestReportRemovesWhatAKilledShardLeft(t *testing.T) {
	job := ExampleJob(t)
	job.Shards = 1
	Must(pipeline.Run(t.Context(), job))
	partial := Write(t, job.Out, rundir.WorkDir+"/tmp/.left.partial", "rows")
	Must(pipeline.Report(t.Context(), job.Out, pipeline.ReportOptions{}))
	_, err := storage.Default.Stat(t.Context(), partial)
	Equal(t, "it is gone", errors.Is(err, fs.ErrNotExist), true)
}
