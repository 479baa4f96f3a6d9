package verify_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/robotsieve/robotsieve/audit"
	"github.com/robotsieve/robotsieve/internal/rundir"
	. "github.com/robotsieve/robotsieve/internal/testutil"
	. "github.com/robotsieve/robotsieve/internal/testutil/testjob"
	"github.com/robotsieve/robotsieve/internal/verify"
	"github.com/robotsieve/robotsieve/pipeline"
	"github.com/robotsieve/robotsieve/storage"
)

var reportOnly = verify.Options{ReportOnly: true}

// sentCopy copies what a regulator is sent.
func sentCopy(t *testing.T, out string) string {
	t.Helper()
	sent := t.TempDir()
	Check(t, os.CopyFS(filepath.Join(sent, "report"), os.DirFS(filepath.Join(out, "report"))))
	Write(t, sent, rundir.ManifestPath, Read(out, rundir.ManifestPath))
	return sent
}

func editManifest(t *testing.T, out string, edit func(*rundir.Manifest)) {
	t.Helper()
	m := Must(rundir.Dir{Store: storage.Default, Path: out}.ReadManifest(t.Context()))
	edit(m)
	Write(t, out, rundir.ManifestPath, rundir.Marshal(m))
}

// forge edits a file of the report, and renews its checksum.
func forge(t *testing.T, out, name, old, forged string) {
	t.Helper()
	rel := "report/" + name
	Says(t, Read(out, rel), old)
	text := strings.ReplaceAll(Read(out, rel), old, forged)
	Write(t, out, rel, text)
	editManifest(t, out, func(m *rundir.Manifest) {
		place := slices.IndexFunc(m.Outputs, func(o audit.Output) bool { return o.Path == rel })
		m.Outputs[place].Sum = storage.SumOf([]byte(text))
	})
}

func TestEveryFileOfAReportFollowsFromTheSummary(t *testing.T) {
	job := ExampleJob(t)
	dir := t.TempDir()
	Write(t, dir, "o.csv", "action,match,reference\ndrop,absent.example,=case 7\n")
	job.Policy = Write(t, dir, "p.yaml", "overrides: o.csv")
	Must(pipeline.Run(t.Context(), job))
	Equal(t, "compared", Must(verify.Run(t.Context(), sentCopy(t, job.Out), reportOnly)).PageCompared, true)
	hint := FailsCheck(t, sentCopy(t, job.Out), verify.Options{}, "is missing").Warnings
	Says(t, strings.Join(hint, "\n"), "--report-only")

	for _, c := range []struct{ name, old, forged, says string }{
		{audit.PageName, " of 14 rows", " of 41 rows", "report.html does not follow"},
		{audit.DisclosureName, "14", "41", "disclosure.md does not follow"},
		{audit.TopDomainsName, ".example", ".invalid", "top-domains.csv"},
		{audit.UnmatchedName, "case 7", "case 8", "unmatched-overrides.csv does not follow"},
		{audit.SummaryName, " of 14 rows", " of 41 rows", "headline does not follow"},
		{audit.SummaryName, "no capture was consulted", "all is well", "warnings does not follow"},
	} {
		sent := sentCopy(t, job.Out)
		forge(t, sent, c.name, c.old, c.forged)
		FailsCheck(t, sent, reportOnly, c.says)
	}

	sent := sentCopy(t, job.Out)
	Write(t, sent, "report/better.html", "")
	FailsCheck(t, sent, reportOnly, "report/better.html is unlisted")
}

func TestPageOfAnEarlierRelease(t *testing.T) {
	for _, run := range []string{"run-1", "run-2"} {
		sent := sentCopy(t, Repo("testdata/formats/"+run))
		found := Must(verify.Run(t.Context(), sent, reportOnly))
		Equal(t, "compared", found.PageCompared, false)
		Says(t, strings.Join(found.Warnings, "\n"), "Only the headline and warnings were checked")

		forge(t, sent, audit.PageName, " of 14 rows (", " of 14 rows (1")
		FailsCheck(t, sent, reportOnly, "report.html and the figures")
	}
}

// The page and the disclosure are compared byte for byte, so other words in either need a new audit.Layout.
func TestPageOfThisLayoutStaysTheSame(t *testing.T) {
	sent := sentCopy(t, Repo("testdata/formats/run-3"))
	Equal(t, "compared", Must(verify.Run(t.Context(), sent, reportOnly)).PageCompared, true)
}

func TestClaimingAnotherLayoutHidesNoForgedHeadline(t *testing.T) {
	out := finishedExample(t).Out
	for _, layout := range []int{0, audit.Layout + 1} {
		Reseal(t, out, func(_ *rundir.Manifest, s *audit.Summary) { s.Layout = layout })
		sent := sentCopy(t, out)
		forge(t, sent, audit.PageName, "35.7%", "95.7%")
		forge(t, sent, audit.SummaryName, "35.7%", "95.7%")
		FailsCheck(t, sent, reportOnly)
	}
}
