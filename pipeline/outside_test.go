package pipeline_test

import (
	"testing"

	. "github.com/robotsieve/robotsieve/internal/testutil"
	. "github.com/robotsieve/robotsieve/internal/testutil/testjob"
	"github.com/robotsieve/robotsieve/internal/verify"
	"github.com/robotsieve/robotsieve/pipeline"
	"github.com/robotsieve/robotsieve/robotsindex"
)

func TestOutsideCountsSurviveUpdatesAndShards(t *testing.T) {
	ctx := t.Context()
	job := ExampleJob(t)
	job.Policy = "strict"
	Must(pipeline.Run(ctx, job))
	AddSiteFiles(t, job)
	CheckSiteFileCounts(t, CheckUpdate(t, job).Summary)

	job.Out = t.TempDir()
	job.Shards = 2
	for _, shard := range []int{1, 1, 0} {
		job.Shard = shard
		Must(pipeline.Run(ctx, job))
	}
	CheckSiteFileCounts(t, Must(pipeline.Report(ctx, job.Out, pipeline.ReportOptions{})).Summary)
	Must(verify.Run(ctx, job.Out, verify.Options{Index: job.Index}))
}

// An earlier index is searched for License lines too, and compacting it must not make a run's counts look wrong.
func TestEarlierIndexCountsLicenseLines(t *testing.T) {
	ctx := t.Context()
	job := ExampleJob(t)
	job.Index = CopyOfFixture(t, "index-1")
	AddSiteFiles(t, job)
	Equal(t, "before", Must(pipeline.Run(ctx, job)).LicenseRows, new(int64(1)))

	Must(robotsindex.Compact(ctx, job.Index, robotsindex.BuildOptions{}))
	Equal(t, "another index", Must(verify.Run(ctx, job.Out, verify.Options{Index: job.Index})).OtherIndex, false)
	job.Out = t.TempDir()
	Equal(t, "after", Must(pipeline.Run(ctx, job)).LicenseRows, new(int64(1)))
}
