package rundir_test

import (
	"bytes"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/robotsieve/robotsieve/internal/diff"
	"github.com/robotsieve/robotsieve/internal/rundir"
	"github.com/robotsieve/robotsieve/internal/site"
	. "github.com/robotsieve/robotsieve/internal/testutil"
	"github.com/robotsieve/robotsieve/internal/testutil/s3fake"
	. "github.com/robotsieve/robotsieve/internal/testutil/testjob"
	"github.com/robotsieve/robotsieve/internal/verify"
	"github.com/robotsieve/robotsieve/pipeline"
	"github.com/robotsieve/robotsieve/storage"
)

// longJobs are known by their bytes, but for the last, which is known by its rows.
var longJobs = []struct {
	name  string
	write []string
	kind  string
}{
	{"a.jsonl", nil, "xxh3:"},
	{"a.parquet", nil, "xxh3:"},
	{"a.parquet", []string{"verdicts"}, "rows-"},
}

func TestEveryCommandSeesAnEditThatKeepsTheSizeAndTheDate(t *testing.T) {
	for _, c := range longJobs {
		ctx := t.Context()
		job := JobOnLongFile(t, c.name, c.write...)
		first := Must(pipeline.Run(ctx, job)).Provenance.Inputs[0]
		Says(t, first.Contents, c.kind)
		other := RunAgain(t, job)
		WriteDated(t, job.Inputs[0], c.name, LongFile(t, c.name, true))

		Fails(t, ErrorOf(pipeline.Run(ctx, job)), c.name+" (changed)", "give --update")
		Fails(t, ErrorOf(site.Run(ctx, []string{job.Out}, "no.example", site.Options{})), c.name, "has changed")
		Fails(t, ErrorOf(diff.Run(ctx, job.Out, other, diff.Options{})), c.name, "has changed")
		d := Must(diff.Run(ctx, job.Out, RunAgain(t, job), diff.Options{}))
		Equal(t, "compared and changed", [2]int{d.Compared, d.Changed}, [2]int{0, 1})

		result := CheckUpdate(t, job)
		Equal(t, "the fingerprint", result.Provenance.Inputs[0].Fingerprint, first.Fingerprint)
		Equal(t, "the update", result.Update, &pipeline.Update{
			New: []string{}, Changed: []string{c.name}, Removed: []string{}, Changes: &pipeline.UpdateChanges{},
		})
		Equal(t, "kept of the site", Must(site.Run(ctx, []string{job.Out}, "no.example", site.Options{})).Kept, 0)
	}
}

func TestACopyIsTheSameForEveryCommand(t *testing.T) {
	for _, c := range longJobs {
		for _, withoutWork := range []bool{false, true} {
			ctx := t.Context()
			job := JobOnLongFile(t, c.name, c.write...)
			Must(pipeline.Run(ctx, job))
			want := Sums(ctx, job.Out)
			if withoutWork {
				Check(t, os.RemoveAll(filepath.Join(job.Out, rundir.WorkDir)))
			}
			Check(t, os.RemoveAll(job.Inputs[0]))
			job.Inputs = []string{t.TempDir()}
			Write(t, job.Inputs[0], c.name, LongFile(t, c.name, false))

			answer := Must(site.Run(ctx, []string{job.Out}, "no.example", site.Options{Inputs: job.Inputs}))
			Equal(t, "site", answer.Dropped, 1500)
			options := verify.Options{Index: job.Index, Inputs: job.Inputs}
			Equal(t, "verify", Must(verify.Run(ctx, job.Out, options)).Compared, 3000)
			other := job
			other.Write = nil
			Equal(t, "diff", Must(diff.Run(ctx, job.Out, RunAgain(t, other), diff.Options{})).NowDropped, 1500)

			result := Must(pipeline.Run(ctx, job))
			if c.kind == "xxh3:" {
				Equal(t, "files not read", result.Resumed, 1)
				Equal(t, "the folder", Sums(ctx, job.Out), want)
			}
			job.Policy = "opt-in"
			job.Update = true
			Equal(t, "the update", Must(pipeline.Run(ctx, job)).Update, &pipeline.Update{
				New: []string{}, Changed: []string{}, Removed: []string{},
				DecidedAgain: true, Changes: &pipeline.UpdateChanges{NowDropped: 1500},
			})
		}
	}
}

func TestARunOnS3KnowsALocalCopy(t *testing.T) {
	s3fake.Start(t, s3fake.Quirks{})
	ctx := t.Context()
	UseNewStore(t)
	local := JobOnLongFile(t, "a.parquet")
	Must(pipeline.Run(ctx, local))
	remote := local
	remote.Inputs = []string{"s3://bucket/corpus"}
	remote.Out = t.TempDir()
	Check(t, storage.Default.WriteFile(ctx, "s3://bucket/corpus/a.parquet", "", LongFile(t, "a.parquet", false)))
	Must(pipeline.Run(ctx, remote))

	Equal(t, "rows compared", Must(diff.Run(ctx, local.Out, remote.Out, diff.Options{})).Rows, 3000)
	options := site.Options{Inputs: local.Inputs}
	Equal(t, "site", Must(site.Run(ctx, []string{remote.Out}, "no.example", options)).Dropped, 1500)

	WriteDated(t, local.Inputs[0], "a.parquet", LongFile(t, "a.parquet", true))
	Fails(t, ErrorOf(site.Run(ctx, []string{remote.Out}, "no.example", options)), "has changed")
	d := Must(diff.Run(ctx, remote.Out, local.Out, diff.Options{}))
	Equal(t, "without the file that both read", d.Unpaired, []diff.UnpairedFile{
		{Path: "a.parquet", Status: "unconfirmed", RowsA: 3000, RowsB: 3000},
	})
}

// Many web servers make an ETag of a file's date and size.
func TestAWebServersTagCountsAtOneAddress(t *testing.T) {
	releases := map[string][]byte{
		"/v1/a.jsonl": LongFile(t, "a.jsonl", false),
		"/v2/a.jsonl": LongFile(t, "a.jsonl", true),
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("ETag", `"date-size"`)
		http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(releases[r.URL.Path]))
	}))
	defer server.Close()

	job := JobOnLongFile(t, "a.jsonl")
	job.Inputs = []string{server.URL + "/v1/a.jsonl"}
	Must(pipeline.Run(t.Context(), job))
	Equal(t, "files not read", Must(pipeline.Run(t.Context(), job)).Resumed, 1)
	job.Inputs = []string{server.URL + "/v2/a.jsonl"}
	Equal(t, "changed", CheckUpdate(t, job).Update.Changed, []string{"a.jsonl"})
}

func TestAnUntouchedInputIsNotReadAgain(t *testing.T) {
	job := JobOnLongFile(t, "a.jsonl")
	Must(pipeline.Run(t.Context(), job))
	reads := func() (count int) {
		watch := func(op, name string) error {
			if op == "read" && strings.HasPrefix(name, job.Inputs[0]) && strings.HasSuffix(name, "a.jsonl") {
				count++
			}
			return nil
		}
		Must(pipeline.Run(t.Context(), WithFault(job, watch)))
		return count
	}
	ofFingerprint := reads()

	WriteDated(t, job.Inputs[0], "a.jsonl", LongFile(t, "a.jsonl", false))
	Write(t, job.Inputs[0], "new.jsonl", OneRow)
	job.Update = true
	Equal(t, "reads after it was written anew", reads(), ofFingerprint+1)
	Equal(t, "reads in the next update", reads(), ofFingerprint)
}

func TestRowsWithSeveralURLsAreKnownByAllOfThem(t *testing.T) {
	s3fake.Start(t, s3fake.Quirks{})
	ctx := t.Context()
	UseNewStore(t)
	const row = `{"url":["https://ok.example/","https://no.example/"],` +
		`"image":"https://ok.example/%d","date":"2026-12-01"}`
	job := JobOnLongFile(t, "a.jsonl")
	options := site.Options{Inputs: job.Inputs}
	job.Inputs = []string{"s3://bucket/corpus"}
	job.URLColumn = "url"
	job.MoreURLColumns = []string{"image"}
	Check(t, storage.Default.WriteFile(ctx, "s3://bucket/corpus/a.jsonl", "", fmt.Appendf(nil, row, 1)))
	Must(pipeline.Run(ctx, job))

	Write(t, options.Inputs[0], "a.jsonl", fmt.Sprintf(row, 1))
	Equal(t, "dropped", Must(site.Run(ctx, []string{job.Out}, "no.example", options)).Dropped, 1)
	Write(t, options.Inputs[0], "a.jsonl", fmt.Sprintf(row, 2))
	Fails(t, ErrorOf(site.Run(ctx, []string{job.Out}, "no.example", options)), "has changed")
}

func TestInputsOfOlderFolders(t *testing.T) {
	old := rundir.Identity{Source: "/c/a", Size: 1 << 20, Fingerprint: "ends-sha256:1", Version: "7"}
	now := old
	now.Stamp = "7 12 9"
	Equal(t, "with its path and date", rundir.CompareInputs(old, now), rundir.SameBytes)
	now.Source = "/release-2/a"
	Equal(t, "elsewhere", rundir.CompareInputs(old, now), rundir.Unproven)
	now.Source = old.Source
	now.Version = "8"
	Equal(t, "touched", rundir.CompareInputs(old, now), rundir.Unproven)
}

func TestDiffRefusesVerdictsThatAreNotTheRuns(t *testing.T) {
	job := ExampleJob(t)
	Must(pipeline.Run(t.Context(), job))
	other := RunAgain(t, job)
	Write(t, other, "verdicts/part-0.parquet", Read(job.Out, "verdicts/part-0.parquet"))
	Fails(t, ErrorOf(diff.Run(t.Context(), job.Out, other, diff.Options{})), "verdicts/part-0.parquet", "has changed")
	Fails(t, ErrorOf(diff.Run(t.Context(), other, job.Out, diff.Options{})), "verdicts/part-0.parquet", "has changed")
}

// The hash of rows is taken in the run and again from a copy, which choose their columns in different ways.
func TestRowsWhoseKeysVaryAreKnownInACopy(t *testing.T) {
	s3fake.Start(t, s3fake.Quirks{})
	ctx := t.Context()
	UseNewStore(t)
	const undated = `{"url":"https://ok.example/"}` + "\n"
	for name, text := range map[string]string{
		"a nested URL": OneRow + `{"metadata":{"url":"https://no.example/"},"date":"2026-12-01"}` + "\n",
		"a late time":  strings.Repeat(undated, 5000) + OneRow,
		"two times":    OneRow + `{"url":"https://no.example/","timestamp":"2026-12-01"}` + "\n",
		"a bad line":   OneRow + "{oops\n" + OneRow,
	} {
		job := ExampleJob(t)
		job.Inputs = []string{"s3://bucket/corpus"}
		job.AssumeTime = "2026-12-02"
		job.SkipBad = true
		Check(t, storage.Default.WriteFile(ctx, "s3://bucket/corpus/a.jsonl", "", []byte(text)))
		want := Must(pipeline.Run(ctx, job)).Rows

		options := site.Options{Inputs: []string{Write(t, t.TempDir(), "a.jsonl", text)}}
		answer, err := site.Run(ctx, []string{job.Out}, "example", options)
		if err != nil {
			t.Errorf("%s: %v", name, err)
			continue
		}
		Equal(t, name, answer.Rows, want.Kept+want.Dropped)
	}
}
