// Package testjob has the jobs that the tests of several commands start from.
package testjob

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/parquet-go/parquet-go"

	"github.com/robotsieve/robotsieve/audit"
	"github.com/robotsieve/robotsieve/internal/errs"
	"github.com/robotsieve/robotsieve/internal/rundir"
	. "github.com/robotsieve/robotsieve/internal/testutil"
	"github.com/robotsieve/robotsieve/internal/verify"
	"github.com/robotsieve/robotsieve/pipeline"
	"github.com/robotsieve/robotsieve/storage"
)

// JobOnFiles is the example job on other files, whose rows need no time.
func JobOnFiles(t *testing.T, files map[string]string) pipeline.Job {
	t.Helper()
	job := ExampleJob(t)
	job.Inputs = []string{t.TempDir()}
	job.AssumeTime = "2026-12-01"
	for name, text := range files {
		Write(t, job.Inputs[0], name, text)
	}
	return job
}

// RunAgain drops every row of the corpus as it is now, and returns the new run's folder.
func RunAgain(t *testing.T, job pipeline.Job) string {
	t.Helper()
	job.Out = t.TempDir()
	job.Policy = "opt-in"
	Must(pipeline.Run(t.Context(), job))
	return job.Out
}

// OpposedRuns keeps every row of the files in one run, and drops every row in the other.
func OpposedRuns(t *testing.T, files map[string]string) (corpus, before, after string) {
	t.Helper()
	job := ExampleJob(t)
	job.Inputs = []string{t.TempDir()}
	job.Write = []string{"verdicts"}
	job.AssumeTime = "2026-12-01"
	job.SkipBad = true // some files have no valid URL
	for name, text := range files {
		Write(t, job.Inputs[0], name, text)
	}
	Must(pipeline.Run(t.Context(), job))
	before = job.Out

	job.Out = t.TempDir()
	job.Policy = "opt-in"
	Must(pipeline.Run(t.Context(), job))
	return job.Inputs[0], before, job.Out
}

// WrittenChange is a row of a file of changed rows.
type WrittenChange struct {
	File string `parquet:"file"`
	Row  int64  `parquet:"row"`
	URL  string `parquet:"url,optional"`
	ID   string `parquet:"id,optional"`
}

// CopyOfFixture copies a folder of testdata/formats.
func CopyOfFixture(t *testing.T, name string) string {
	t.Helper()
	dir := t.TempDir()
	Check(t, os.CopyFS(dir, os.DirFS(Repo("testdata/formats/"+name))))
	return dir
}

type longRow struct {
	URL  string `parquet:"url,plain"`
	Date string `parquet:"date"`
	Text string `parquet:"text,plain"`
}

// LongFile has 3,000 rows, of which the odd ones are of no.example. With swap, two in the middle
// have changed their URLs, which alters neither the file's size nor its fingerprint.
func LongFile(t *testing.T, name string, swap bool) []byte {
	t.Helper()
	rows := make([]longRow, 3000)
	random := rand.New(rand.NewPCG(1, 2))
	for i := range rows {
		url := fmt.Sprintf("https://%s.example/%04d/%s", []string{"ok", "no"}[i%2], i, strings.Repeat("x", 100))
		rows[i] = longRow{url, "2026-12-01", strings.Repeat(fmt.Sprintf("%016x", random.Uint64()), 20)}
	}
	if swap {
		rows[1500].URL, rows[1501].URL = rows[1501].URL, rows[1500].URL
	}

	var file bytes.Buffer
	if strings.HasSuffix(name, ".parquet") {
		Check(t, parquet.Write(&file, rows, parquet.Compression(&parquet.Uncompressed), parquet.PageBufferSize(8<<10)))
		return file.Bytes()
	}
	for _, row := range rows {
		fmt.Fprintf(&file, `{"url":%q,"date":%q,"text":%q}`+"\n", row.URL, row.Date, row.Text)
	}
	return file.Bytes()
}

// WriteDated gives every file one date, as unpacking a release may.
func WriteDated(t *testing.T, dir, name string, data []byte) {
	t.Helper()
	Check(t, os.Chtimes(Write(t, dir, name, data), time.Time{}, time.Unix(315532800, 0)))
}

// JobOnLongFile is a job on one LongFile.
func JobOnLongFile(t *testing.T, name string, write ...string) pipeline.Job {
	t.Helper()
	job := ExampleJob(t)
	job.Inputs = []string{t.TempDir()}
	job.Write = write
	AddOptOut(t, job.Index, "https://no.example")
	WriteDated(t, job.Inputs[0], name, LongFile(t, name, false))
	return job
}

// AddSiteFiles gives one row of the example a tdmrep.json that refuses it, and another an ai.txt and a License line.
func AddSiteFiles(t *testing.T, job pipeline.Job) {
	t.Helper()
	captures := Repo("testdata/formats/run-2-captures.jsonl")
	Must(pipeline.AddToIndex(t.Context(), pipeline.IndexJob{Index: job.Index, Sources: []string{captures}}))
}

// CheckSiteFileCounts holds a summary against what AddSiteFiles makes of the example under strict.
func CheckSiteFileCounts(t *testing.T, s *audit.Summary) {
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

// AllOutputs are the kinds of output that any corpus can have.
var AllOutputs = []string{"kept", "dropped", "annotated", "verdicts"}

// ErrorOf drops a result.
func ErrorOf[T any](_ T, err error) error { return err }

// ExampleJob is a job on a copy of the example corpus, under the draft's policy.
func ExampleJob(t *testing.T) pipeline.Job {
	t.Helper()
	corpus := t.TempDir()
	index := t.TempDir()
	Check(t, os.CopyFS(corpus, os.DirFS(Repo("testdata/corpus"))))
	Must(pipeline.AddToIndex(t.Context(),
		pipeline.IndexJob{Index: index, Sources: []string{Repo("testdata/snapshots.jsonl")}}))
	return pipeline.Job{Inputs: []string{corpus}, Index: index, Out: t.TempDir(), Write: AllOutputs, Policy: "draft"}
}

// WithFault returns the job with a store whose calls fail as fault says.
func WithFault(job pipeline.Job, fault func(op, name string) error) pipeline.Job {
	job.Store = storage.New(storage.Options{Fault: fault})
	return job
}

// UseNewStore makes the default store one that reads this test's environment, and has an empty cache.
func UseNewStore(t *testing.T) {
	before := storage.Default
	storage.Default = storage.New(storage.Options{CacheDir: t.TempDir()})
	t.Cleanup(func() { storage.Default = before })
}

// OneRow is a corpus of one line.
const OneRow = `{"url":"https://news.example/","date":"2026-12-01"}` + "\n"

// LastingSums leaves out the files that tell when and how a run was made.
func LastingSums(ctx context.Context, out string) map[string]string {
	sums := Sums(ctx, out)
	pages := []string{"report/report.html", "report/disclosure.md"}
	for _, rel := range append(pages, rundir.ManifestPath, rundir.SummaryPath, rundir.ChangesPath) {
		delete(sums, rel)
	}
	return sums
}

// CheckUpdate updates the job's folder, and holds it against a fresh run.
func CheckUpdate(t *testing.T, job pipeline.Job) *pipeline.Result {
	t.Helper()
	ctx := t.Context()
	job.Update = true
	updated := Must(pipeline.Run(ctx, job))
	Must(verify.Run(ctx, job.Out, verify.Options{Index: job.Index}))

	fresh := job
	fresh.Out = t.TempDir()
	want := Must(pipeline.Run(ctx, fresh))
	Equal(t, "files", LastingSums(ctx, job.Out), LastingSums(ctx, fresh.Out))
	Equal(t, "rows", updated.Rows, want.Rows)
	Equal(t, "tables", updated.Tables, want.Tables)
	return updated
}

// AddOptOut adds a capture in which an origin refuses training.
func AddOptOut(t *testing.T, index, origin string) {
	t.Helper()
	const capture = `{"url":"%s/robots.txt","fetched_at":"2026-11-30T23:00:00Z","status":200,"body":%q}`
	snapshots := Write(t, t.TempDir(), "new.jsonl", fmt.Sprintf(capture, origin, refusesTraining))
	Must(pipeline.AddToIndex(t.Context(), pipeline.IndexJob{Index: index, Sources: []string{snapshots}}))
}

const refusesTraining = "User-agent: __usage_ai-training\nDisallow: /"

// Reseal edits a run's manifest and summary, and then brings every checksum in line with the files.
func Reseal(t *testing.T, out string, edit func(*rundir.Manifest, *audit.Summary)) {
	t.Helper()
	m := Must(rundir.Dir{Store: storage.Default, Path: out}.ReadManifest(t.Context()))
	s, _, err := rundir.Read[audit.Summary](t.Context(), rundir.Dir{Store: storage.Default, Path: out},
		rundir.SummaryPath)
	Check(t, err)
	if edit != nil {
		edit(m, s)
	}
	sum := func(outputs []audit.Output) {
		for i := range outputs {
			outputs[i].Sum = storage.SumOf([]byte(Read(out, outputs[i].Path)))
		}
	}
	m.Job = (&rundir.JobRecord{Settings: m.Settings, Inputs: m.Inputs}).ID()
	s.Provenance.Job = m.Job
	sum(s.Provenance.Outputs)
	Write(t, out, rundir.SummaryPath, rundir.Marshal(s))
	var page, disclosure bytes.Buffer
	Check(t, s.WritePage(&page))
	Check(t, s.WriteDisclosure(&disclosure))
	Write(t, out, "report/"+audit.PageName, page.Bytes())
	Write(t, out, "report/"+audit.DisclosureName, disclosure.Bytes())
	sum(m.Outputs)
	Write(t, out, rundir.ManifestPath, rundir.Marshal(m))
}

// FailsCheck expects verify to fail with ErrCheck, in these words.
func FailsCheck(t *testing.T, out string, options verify.Options, says ...string) *verify.Result {
	t.Helper()
	found, err := verify.Run(t.Context(), out, options)
	Fails(t, err, says...)
	Equal(t, fmt.Sprint(err, " is a failed check"), errors.Is(err, errs.ErrCheck), true)
	return found
}
