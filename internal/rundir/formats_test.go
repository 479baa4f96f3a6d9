package rundir_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/parquet-go/parquet-go"

	"github.com/robotsieve/robotsieve/audit"
	"github.com/robotsieve/robotsieve/internal/diff"
	"github.com/robotsieve/robotsieve/internal/rundir"
	"github.com/robotsieve/robotsieve/internal/site"
	. "github.com/robotsieve/robotsieve/internal/testutil"
	. "github.com/robotsieve/robotsieve/internal/testutil/testjob"
	"github.com/robotsieve/robotsieve/internal/verify"
	"github.com/robotsieve/robotsieve/pipeline"
	"github.com/robotsieve/robotsieve/storage"
)

// The fixtures are what a release wrote. If this fails, restore them: never change the sums.
func TestFixturesAreFrozen(t *testing.T) {
	for name, want := range map[string]string{
		"index-1":      "2f669e59302dbd29bf786ae3acda2981cff477dfb0883d4f5b938324b722897d",
		"run-1":        "07c58d7aaea70d0770a2bfe4aa5b972d7c4cb3f38f270f471286818d5402b08e",
		"run-2":        "2a3cd718bc586aa3f503f7d8fa47ee2b2c37926f2c64afe77d88b416245e6560",
		"run-2-update": "07bd6b94a6542cc6ef047bddc7d53ed2abc07ec6d387f10e82f6aaeacb24d71f",
		"run-3":        "0e890262b48289f940f6dde9f8eab9ce5e81be69edcb3d18cd75b0e0fbf6ed7c",
	} {
		var sums []byte
		for _, entry := range Must(storage.Default.List(t.Context(), Repo("testdata/formats/"+name))) {
			sums = fmt.Appendf(sums, "%s  %s\n", storage.SumOf([]byte(Read(entry.Name))).SHA256, entry.Rel)
		}
		Equal(t, name, storage.SumOf(sums).SHA256, want)
	}
	Equal(t, "the folder's format; a new one needs a fixture of its own", rundir.Format, 3)
	Equal(t, "the checkpoints' format, likewise", rundir.CheckpointFormat, 3)
}

// A releasedRun is a fixture, and what is known of its job, which is the example's.
type releasedRun struct {
	fixture   string
	policy    string
	siteFiles bool // whether AddSiteFiles was called
	rules     int
	kept      int64
	files     int
}

// releasedRuns has a line for each format of a run's folder. The second changed only the checkpoints.
var releasedRuns = []releasedRun{
	{fixture: "run-1", policy: "draft", rules: 1, kept: 9, files: 8},
	{fixture: "run-2", policy: "strict", siteFiles: true, rules: 3, kept: 4, files: 8},
	{fixture: "run-3", policy: "standard", rules: 4, kept: 7, files: 9},
}

func TestReleasedRunsStillOpen(t *testing.T) {
	for _, run := range releasedRuns {
		t.Run(run.fixture, run.checkEveryCommand)
	}
}

func (r releasedRun) checkEveryCommand(t *testing.T) {
	ctx := t.Context()
	out := CopyOfFixture(t, r.fixture)
	job := ExampleJob(t)
	job.Policy = r.policy
	if r.siteFiles {
		AddSiteFiles(t, job)
	}
	Equal(t, "files", Must(verify.Run(ctx, out, verify.Options{})).Files, r.files)

	// Verify is given no policy, and has to take the one that the run recorded.
	options := verify.Options{Index: job.Index, Inputs: job.Inputs}
	found := Must(verify.Run(ctx, out, options))
	Equal(t, "kept rows", found.Redecided, r.kept)
	Equal(t, "compared rows", found.Compared == 14, !found.OtherIndex)
	if r.rules < rundir.RulesVersion {
		warnings := strings.Join(found.Warnings, "\n")
		Says(t, warnings, fmt.Sprintf("version %d of the rules", r.rules), "may be a correction")
	}

	Must(pipeline.Run(ctx, job))
	same := Must(diff.Run(ctx, out, job.Out, diff.Options{}))
	Equal(t, "against the same job", [3]int64{same.Rows, same.NowDropped, same.NowKept}, [3]int64{14, 0, 0})
	want := Must(site.Run(ctx, []string{job.Out}, "news.example", site.Options{}))
	site := Must(site.Run(ctx, []string{out}, "news.example", site.Options{Inputs: job.Inputs}))
	Equal(t, "a site's rows", [2]int64{site.Kept, site.Dropped}, [2]int64{want.Kept, want.Dropped})

	summary := Must(pipeline.Report(ctx, out, pipeline.ReportOptions{}))
	Equal(t, "domains", summary.Domains.Count, 8)
	Equal(t, "kept rows in the report", summary.Rows.Kept, r.kept)
	if r.siteFiles {
		CheckSiteFileCounts(t, summary.Summary)
	}
	Must(verify.Run(ctx, out, options))

	job.Out = out
	job.Write = nil
	if update := CheckUpdate(t, job).Update; r.rules < rundir.RulesVersion {
		Equal(t, "changed inputs", update.Changed, []string{})
		Equal(t, "changes", update.Changes, &pipeline.UpdateChanges{})
	}
}

// The changed rows of an update were stored in another way, and a report that is made again must not lose them.
func TestAnUpdateOfFormat2KeepsItsChanges(t *testing.T) {
	ctx := t.Context()
	out := CopyOfFixture(t, "run-2-update")
	changes := filepath.Join(out, rundir.ChangesPath)
	want := Must(parquet.ReadFile[WrittenChange](changes))
	Equal(t, "rows", len(want), 3)

	result := Must(pipeline.Report(ctx, out, pipeline.ReportOptions{}))
	Equal(t, "counts", result.Update.Changes, &pipeline.UpdateChanges{NowDropped: 3})
	Equal(t, "changes", Must(parquet.ReadFile[WrittenChange](changes)), want)
	Must(verify.Run(ctx, out, verify.Options{}))
}

func TestRunFormat1AgainstOtherJobs(t *testing.T) {
	ctx := t.Context()
	out := CopyOfFixture(t, "run-1")

	// index-1 is of other sites. One kept row is older than the draft, and so needs no evidence.
	found := Must(verify.Run(ctx, out, verify.Options{Index: CopyOfFixture(t, "index-1")}))
	Equal(t, "kept rows, and unknown ones", [2]int64{found.Redecided, found.Unknown}, [2]int64{9, 8})

	job := ExampleJob(t)
	job.Policy = "cautious"
	Must(pipeline.Run(ctx, job))
	Equal(t, "against another policy",
		Must(diff.Run(ctx, out, job.Out, diff.Options{})).Change, diff.Change{NowDropped: 3})
}

// A run without the column other_signals must not pass for one in which nothing refuses.
func TestRunFormat1CheckedNothingOutsideRobotsTxt(t *testing.T) {
	ctx := t.Context()
	out := CopyOfFixture(t, "run-1")
	job := ExampleJob(t)

	summary := Must(pipeline.Report(ctx, out, pipeline.ReportOptions{}))
	Equal(t, "signals", summary.OtherSignals, []audit.OtherSignal{
		{Name: "tdmrep"}, {Name: "usage_header"}, {Name: "noai"}, {Name: "ai_txt"},
	})
	Equal(t, "rows with a License line", summary.LicenseRows, nil)

	var pages strings.Builder
	answer := Must(site.Run(ctx, []string{out}, "news.example", site.Options{Inputs: job.Inputs, Pages: &pages}))
	Says(t, strings.Join(answer.Warnings, "\n"), "checked no signal outside robots.txt")
	Says(t, pages.String(), "robots_vendors")
	Equal(t, "site has the column", strings.Contains(pages.String(), "other_signals"), false)

	job.Out = out
	Fails(t, ErrorOf(pipeline.Run(ctx, job)), "the version of the rules")
	CheckUpdate(t, job)
}

// A release that read counts of a later layout as its own would report wrong figures.
func TestNewerCheckpointsAreRefused(t *testing.T) {
	job := ExampleJob(t)
	Must(pipeline.Run(t.Context(), job))
	name := Must(filepath.Glob(filepath.Join(job.Out, rundir.WorkDir, "files", "*.json")))[0]
	Check(t, os.WriteFile(name, rundir.Marshal(&rundir.Checkpoint{Format: rundir.CheckpointFormat + 1}), 0o600))

	_, err := pipeline.Report(t.Context(), job.Out, pipeline.ReportOptions{})
	Says(t, fmt.Sprint(err), fmt.Sprint("has format ", rundir.CheckpointFormat+1), "use a newer release")
}
