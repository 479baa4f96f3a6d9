package pipeline

import (
	"testing"

	"github.com/robotsieve/robotsieve/audit"
	. "github.com/robotsieve/robotsieve/internal/testutil"
	"github.com/robotsieve/robotsieve/robotsindex"
)

// addSiteFiles gives one row of the example a tdmrep.json that refuses it, and another an ai.txt and a License line.
func addSiteFiles(t *testing.T, job Job) {
	t.Helper()
	captures := Repo("testdata/formats/run-2-captures.jsonl")
	Must(AddToIndex(t.Context(), IndexJob{Index: job.Index, Sources: []string{captures}}))
}

// checkSiteFileCounts holds a summary against what addSiteFiles makes of the example under strict.
func checkSiteFileCounts(t *testing.T, s *audit.Summary) {
	t.Helper()
	checked := map[string]int64{}
	dropped := map[string]int64{}
	for _, other := range s.OtherSignals {
		if other.Refused != nil {
			checked[other.Name] = other.Checked
			dropped[other.Name] = other.Refused.Dropped
		}
	}
	Equal(t, "rows checked", checked, map[string]int64{"tdmrep": 1, "ai_txt": 2})
	Equal(t, "rows dropped", dropped, map[string]int64{"tdmrep": 1, "ai_txt": 1})
	Equal(t, "rows with a License line", s.LicenseRows, new(int64(1)))
}

func TestOutsideCountsSurviveUpdatesAndShards(t *testing.T) {
	ctx := t.Context()
	job := example(t)
	job.Policy = "strict"
	Must(Run(ctx, job))
	addSiteFiles(t, job)
	checkSiteFileCounts(t, checkUpdate(t, job).Summary)

	job.Out = t.TempDir()
	job.Shards = 2
	for _, shard := range []int{1, 1, 0} {
		job.Shard = shard
		Must(Run(ctx, job))
	}
	checkSiteFileCounts(t, Must(Report(ctx, job.Out, ReportOptions{})).Summary)
	Must(Verify(ctx, job.Out, VerifyOptions{Index: job.Index}))
}

// An earlier index is searched for License lines too, and compacting it must not make a run's counts look wrong.
func TestEarlierIndexCountsLicenseLines(t *testing.T) {
	ctx := t.Context()
	job := example(t)
	job.Index = copyOfFixture(t, "index-1")
	addSiteFiles(t, job)
	Equal(t, "before", Must(Run(ctx, job)).LicenseRows, new(int64(1)))

	Must(robotsindex.Compact(ctx, job.Index, robotsindex.BuildOptions{}))
	Equal(t, "another index", Must(Verify(ctx, job.Out, VerifyOptions{Index: job.Index})).OtherIndex, false)
	job.Out = t.TempDir()
	Equal(t, "after", Must(Run(ctx, job)).LicenseRows, new(int64(1)))
}
