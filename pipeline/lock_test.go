package pipeline

import (
	"errors"
	"io/fs"
	"strings"
	"sync"
	"testing"

	. "github.com/robotsieve/robotsieve/internal/testutil"
	"github.com/robotsieve/robotsieve/internal/testutil/s3fake"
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
		job := example(t)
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
			for _, other := range []Job{fresh, update, overwrite, sameOverwrite} {
				refusals = append(refusals, errorOf(Run(ctx, other)))
			}
		})
		Must(Run(ctx, job))
		Equal(t, "attempts", len(refusals), 4)
		for _, err := range refusals {
			Fails(t, err, "another job is using the folder", "a run under the policy draft")
		}
		Must(Verify(ctx, out, VerifyOptions{Store: fresh.Store}))
		Must(Run(ctx, update))
	})
}

func TestReportIsRefusedWhileAnotherJobHoldsTheFolder(t *testing.T) {
	job := example(t)
	Must(Run(t.Context(), job))
	_, unlock, err := folder{store: storage.Default, dir: job.Out}.lock(t.Context(), storage.Holder{Job: "other", Description: "an update"})
	Check(t, err)
	defer unlock()
	Fails(t, errorOf(Report(t.Context(), job.Out, ReportOptions{})), "an update")
}

func TestAnotherApplyIsRefusedWhileOneRuns(t *testing.T) {
	withOutOnDiskAndS3(t, func(t *testing.T, out string) {
		ctx := t.Context()
		first, second := example(t), example(t)
		second.Policy = "cautious"
		Must(Run(ctx, first))
		Must(Run(ctx, second))

		var refusal error
		other := ApplyJob{From: second.Out, Out: out, Inputs: second.Inputs, Store: storage.New(storage.Options{})}
		held := interrupting(t, func() { _, refusal = Apply(ctx, other) })
		Must(Apply(ctx, ApplyJob{From: first.Out, Out: out, Inputs: first.Inputs, Store: held}))
		Fails(t, refusal, "another job is using the folder", first.Out)
	})
}

func TestRunThatLostItsLockPublishesNothing(t *testing.T) {
	withOutOnDiskAndS3(t, func(t *testing.T, out string) {
		ctx := t.Context()
		plain := storage.New(storage.Options{})
		job := example(t)
		job.Out = out
		job.Store = interrupting(t, func() { _ = plain.RemoveAll(ctx, storage.Join(out, locksDir)) })

		_, err := Run(ctx, job)
		Equal(t, "lost", errors.Is(err, storage.ErrLockLost), true)
		Equal(t, "kept files", len(Must(plain.List(ctx, storage.Join(out, "kept")))), 0)
		_, err = plain.Stat(ctx, storage.Join(out, manifestPath))
		Equal(t, "no manifest", errors.Is(err, fs.ErrNotExist), true)

		Must(Run(ctx, job))
	})
}

func TestReportRemovesWhatAKilledShardLeft(t *testing.T) {
	job := example(t)
	job.Shards = 1
	Must(Run(t.Context(), job))
	partial := Write(t, job.Out, workDir+"/tmp/.left.partial", "rows")
	Must(Report(t.Context(), job.Out, ReportOptions{}))
	_, err := storage.Default.Stat(t.Context(), partial)
	Equal(t, "it is gone", errors.Is(err, fs.ErrNotExist), true)
}
