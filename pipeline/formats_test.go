package pipeline

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/robotsieve/robotsieve/audit"
	"github.com/robotsieve/robotsieve/internal/storage"
	. "github.com/robotsieve/robotsieve/internal/testkit"
)

// The fixtures are what a release wrote. If this fails, restore them: never change the sums.
func TestFixturesAreFrozen(t *testing.T) {
	for name, want := range map[string]string{
		"index-1": "2f669e59302dbd29bf786ae3acda2981cff477dfb0883d4f5b938324b722897d",
		"run-1":   "07c58d7aaea70d0770a2bfe4aa5b972d7c4cb3f38f270f471286818d5402b08e",
		"run-2":   "2a3cd718bc586aa3f503f7d8fa47ee2b2c37926f2c64afe77d88b416245e6560",
	} {
		var sums []byte
		for _, entry := range Must(store.List(t.Context(), Repo("testdata/formats/"+name))) {
			sums = fmt.Appendf(sums, "%s  %s\n", storage.SumOf([]byte(Read(entry.Name))).SHA256, entry.Rel)
		}
		Equal(t, name, storage.SumOf(sums).SHA256, want)
	}
	Equal(t, "the folder's format; a new one needs a fixture of its own", folderFormat, 1)
	Equal(t, "the receipts' format, likewise", receiptFormat, 2)
}

func copyOfFixture(t *testing.T, name string) string {
	t.Helper()
	dir := t.TempDir()
	Check(t, os.CopyFS(dir, os.DirFS(Repo("testdata/formats/"+name))))
	return dir
}

// The fixture is the example job.
func TestRunFormat1StillOpens(t *testing.T) {
	ctx := t.Context()
	out := copyOfFixture(t, "run-1")
	job := example(t)
	Equal(t, "files", Must(Verify(ctx, out, VerifyOptions{})).Files, 8)

	// index-1 is of other sites.
	found := Must(Verify(ctx, out, VerifyOptions{Index: copyOfFixture(t, "index-1")}))
	Equal(t, "kept rows, and unknown ones", [2]int64{found.Redecided, found.Unknown}, [2]int64{9, 9})
	options := VerifyOptions{Index: job.Index, Inputs: &job.Inputs}
	found = Must(Verify(ctx, out, options))
	Equal(t, "kept rows", found.Redecided, 9)
	Says(t, strings.Join(found.Warnings, "\n"), "version 1 of the rules")

	Must(Run(ctx, job))
	same := Must(Diff(ctx, out, job.Out, DiffOptions{}))
	Equal(t, "against the same job", [3]int64{same.Rows, same.NowDropped, same.NowKept}, [3]int64{14, 0, 0})
	job.Out = t.TempDir()
	job.Policy = "cautious"
	Must(Run(ctx, job))
	Equal(t, "against another policy", Must(Diff(ctx, out, job.Out, DiffOptions{})).Change, Change{NowDropped: 3})

	Equal(t, "domains", Must(Report(ctx, out, ReportOptions{})).Domains.Count, 8)
	Must(Verify(ctx, out, options))
}

// A run without the column other_signals must not pass for one in which nothing refuses.
func TestRunFormat1CheckedNothingOutsideRobotsTxt(t *testing.T) {
	ctx := t.Context()
	out := copyOfFixture(t, "run-1")
	job := example(t)

	summary := Must(Report(ctx, out, ReportOptions{}))
	Equal(t, "signals", summary.OtherSignals, []audit.OtherSignal{
		{Name: "tdmrep"}, {Name: "usage_header"}, {Name: "noai"}, {Name: "ai_txt"},
	})
	Equal(t, "rows with a License line", summary.LicenseRows, nil)

	var pages strings.Builder
	answer := Must(Site(ctx, out, "news.example", SiteOptions{Inputs: job.Inputs, Pages: &pages}))
	Says(t, strings.Join(answer.Warnings, "\n"), "checked no signal outside robots.txt")
	Says(t, pages.String(), "robots_vendors")
	Equal(t, "site has the column", strings.Contains(pages.String(), "other_signals"), false)

	job.Out = out
	Fails(t, errorOf(Run(ctx, job)), "the version of the rules")
	checkUpdate(t, job)
}

// The fixture is the example job with addSiteFiles, under strict. Its receipts have format 2.
func TestRunFormat2StillOpens(t *testing.T) {
	ctx := t.Context()
	out := copyOfFixture(t, "run-2")
	job := example(t)
	addSiteFiles(t, job)
	Equal(t, "files", Must(Verify(ctx, out, VerifyOptions{})).Files, 8)

	options := VerifyOptions{Index: job.Index, Inputs: &job.Inputs}
	found := Must(Verify(ctx, out, options))
	Equal(t, "kept rows, and compared ones", [2]int64{found.Redecided, found.Compared}, [2]int64{4, 14})

	job.Policy = "strict"
	Must(Run(ctx, job))
	same := Must(Diff(ctx, out, job.Out, DiffOptions{}))
	Equal(t, "against the same job", [3]int64{same.Rows, same.NowDropped, same.NowKept}, [3]int64{14, 0, 0})
	Equal(t, "a site's dropped rows", Must(Site(ctx, out, "poems.example", SiteOptions{Inputs: job.Inputs})).Dropped, 1)

	summary := Must(Report(ctx, out, ReportOptions{}))
	Equal(t, "domains", summary.Domains.Count, 8)
	checkSiteFileCounts(t, summary)
	Must(Verify(ctx, out, options))

	job.Out = out
	checkUpdate(t, job)
}

// A release that read counts of a later layout as its own would report wrong figures.
func TestNewerReceiptsAreRefused(t *testing.T) {
	job := example(t)
	Must(Run(t.Context(), job))
	name := Must(filepath.Glob(filepath.Join(job.Out, workDir, "files", "*.json")))[0]
	newer := strings.Replace(Read(name), `"format": 2`, `"format": 3`, 1)
	Check(t, os.WriteFile(name, []byte(newer), 0o600))

	_, err := Report(t.Context(), job.Out, ReportOptions{})
	Says(t, fmt.Sprint(err), "has format 3", "use a newer release")
}
