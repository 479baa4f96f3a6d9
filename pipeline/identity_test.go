package pipeline

import (
	"bytes"
	"context"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/parquet-go/parquet-go"

	. "github.com/robotsieve/robotsieve/internal/testutil"
	"github.com/robotsieve/robotsieve/internal/testutil/s3fake"
	"github.com/robotsieve/robotsieve/storage"
)

type longRow struct {
	URL  string `parquet:"url,plain"`
	Date string `parquet:"date"`
	Text string `parquet:"text,plain"`
}

// longFile has 3,000 rows, of which the odd ones are of no.example. With swap, two in the middle
// have changed their URLs, which alters neither the file's size nor its fingerprint.
func longFile(t *testing.T, name string, swap bool) []byte {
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

// writeDated gives every file one date, as unpacking a release may.
func writeDated(t *testing.T, dir, name string, data []byte) {
	t.Helper()
	Check(t, os.Chtimes(Write(t, dir, name, data), time.Time{}, time.Unix(315532800, 0)))
}

func jobOnLongFile(t *testing.T, name string, write ...string) Job {
	t.Helper()
	job := example(t)
	job.Inputs = []string{t.TempDir()}
	job.Write = write
	addOptOut(t, job.Index, "https://no.example")
	writeDated(t, job.Inputs[0], name, longFile(t, name, false))
	return job
}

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
		job := jobOnLongFile(t, c.name, c.write...)
		first := Must(Run(ctx, job)).Provenance.Inputs[0]
		Says(t, first.Contents, c.kind)
		other := runAgain(t, job)
		writeDated(t, job.Inputs[0], c.name, longFile(t, c.name, true))

		Fails(t, errorOf(Run(ctx, job)), c.name+" (changed)", "give Update")
		Fails(t, errorOf(Site(ctx, job.Out, "no.example", SiteOptions{})), c.name, "has changed")
		Fails(t, errorOf(Diff(ctx, job.Out, other, DiffOptions{})), c.name, "has changed")
		d := Must(Diff(ctx, job.Out, runAgain(t, job), DiffOptions{}))
		Equal(t, "compared and changed", [2]int{d.Compared, d.Changed}, [2]int{0, 1})

		result := checkUpdate(t, job)
		Equal(t, "the fingerprint", result.Provenance.Inputs[0].Fingerprint, first.Fingerprint)
		Equal(t, "the update", result.Update, &Update{
			New: []string{}, Changed: []string{c.name}, Removed: []string{}, Changes: &UpdateChanges{},
		})
		Equal(t, "kept of the site", Must(Site(ctx, job.Out, "no.example", SiteOptions{})).Kept, 0)
	}
}

func TestACopyIsTheSameForEveryCommand(t *testing.T) {
	for _, c := range longJobs {
		for _, withoutWork := range []bool{false, true} {
			ctx := t.Context()
			job := jobOnLongFile(t, c.name, c.write...)
			Must(Run(ctx, job))
			want := Sums(ctx, job.Out)
			if withoutWork {
				Check(t, os.RemoveAll(filepath.Join(job.Out, workDir)))
			}
			Check(t, os.RemoveAll(job.Inputs[0]))
			job.Inputs = []string{t.TempDir()}
			Write(t, job.Inputs[0], c.name, longFile(t, c.name, false))

			Equal(t, "site", Must(Site(ctx, job.Out, "no.example", SiteOptions{Inputs: job.Inputs})).Dropped, 1500)
			options := VerifyOptions{Index: job.Index, Inputs: job.Inputs}
			Equal(t, "verify", Must(Verify(ctx, job.Out, options)).Compared, 3000)
			other := job
			other.Write = nil
			Equal(t, "diff", Must(Diff(ctx, job.Out, runAgain(t, other), DiffOptions{})).NowDropped, 1500)

			result := Must(Run(ctx, job))
			if c.kind == "xxh3:" {
				Equal(t, "files not read", result.Resumed, 1)
				Equal(t, "the folder", Sums(ctx, job.Out), want)
			}
			job.Policy = "opt-in"
			job.Update = true
			Equal(t, "the update", Must(Run(ctx, job)).Update, &Update{
				New: []string{}, Changed: []string{}, Removed: []string{},
				DecidedAgain: true, Changes: &UpdateChanges{NowDropped: 1500},
			})
		}
	}
}

func TestARunOnS3KnowsALocalCopy(t *testing.T) {
	s3fake.Start(t, s3fake.Quirks{})
	ctx := t.Context()
	useNewStore(t)
	local := jobOnLongFile(t, "a.parquet")
	Must(Run(ctx, local))
	remote := local
	remote.Inputs = []string{"s3://bucket/corpus"}
	remote.Out = t.TempDir()
	Check(t, storage.Default.WriteFile(ctx, "s3://bucket/corpus/a.parquet", "", longFile(t, "a.parquet", false)))
	Must(Run(ctx, remote))

	Equal(t, "rows compared", Must(Diff(ctx, local.Out, remote.Out, DiffOptions{})).Rows, 3000)
	options := SiteOptions{Inputs: local.Inputs}
	Equal(t, "site", Must(Site(ctx, remote.Out, "no.example", options)).Dropped, 1500)

	writeDated(t, local.Inputs[0], "a.parquet", longFile(t, "a.parquet", true))
	Fails(t, errorOf(Site(ctx, remote.Out, "no.example", options)), "has changed")
	d := Must(Diff(ctx, remote.Out, local.Out, DiffOptions{}))
	Equal(t, "without the file that both read", d.Unpaired, []UnpairedFile{{"a.parquet", "unconfirmed", 3000, 3000}})
}

// Many web servers make an ETag of a file's date and size.
func TestAWebServersTagCountsAtOneAddress(t *testing.T) {
	releases := map[string][]byte{
		"/v1/a.jsonl": longFile(t, "a.jsonl", false),
		"/v2/a.jsonl": longFile(t, "a.jsonl", true),
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("ETag", `"date-size"`)
		http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(releases[r.URL.Path]))
	}))
	defer server.Close()

	job := jobOnLongFile(t, "a.jsonl")
	job.Inputs = []string{server.URL + "/v1/a.jsonl"}
	Must(Run(t.Context(), job))
	Equal(t, "files not read", Must(Run(t.Context(), job)).Resumed, 1)
	job.Inputs = []string{server.URL + "/v2/a.jsonl"}
	Equal(t, "changed", checkUpdate(t, job).Update.Changed, []string{"a.jsonl"})
}

func TestAnUntouchedInputIsNotReadAgain(t *testing.T) {
	job := jobOnLongFile(t, "a.jsonl")
	Must(Run(t.Context(), job))
	reads := func() (count int) {
		watch := func(op, name string) error {
			if op == "read" && strings.HasPrefix(name, job.Inputs[0]) && strings.HasSuffix(name, "a.jsonl") {
				count++
			}
			return nil
		}
		Must(Run(t.Context(), withFault(job, watch)))
		return count
	}
	ofFingerprint := reads()

	writeDated(t, job.Inputs[0], "a.jsonl", longFile(t, "a.jsonl", false))
	Write(t, job.Inputs[0], "new.jsonl", oneRow)
	job.Update = true
	Equal(t, "reads after it was written anew", reads(), ofFingerprint+1)
	Equal(t, "reads in the next update", reads(), ofFingerprint)
}

func TestRowsWithSeveralURLsAreKnownByAllOfThem(t *testing.T) {
	s3fake.Start(t, s3fake.Quirks{})
	ctx := t.Context()
	useNewStore(t)
	const row = `{"url":["https://ok.example/","https://no.example/"],` +
		`"image":"https://ok.example/%d","date":"2026-12-01"}`
	job := jobOnLongFile(t, "a.jsonl")
	options := SiteOptions{Inputs: job.Inputs}
	job.Inputs = []string{"s3://bucket/corpus"}
	job.URLColumn = "url"
	job.MoreURLColumns = []string{"image"}
	Check(t, storage.Default.WriteFile(ctx, "s3://bucket/corpus/a.jsonl", "", fmt.Appendf(nil, row, 1)))
	Must(Run(ctx, job))

	Write(t, options.Inputs[0], "a.jsonl", fmt.Sprintf(row, 1))
	Equal(t, "dropped", Must(Site(ctx, job.Out, "no.example", options)).Dropped, 1)
	Write(t, options.Inputs[0], "a.jsonl", fmt.Sprintf(row, 2))
	Fails(t, errorOf(Site(ctx, job.Out, "no.example", options)), "has changed")
}

func TestInputsOfOlderFolders(t *testing.T) {
	old := identity{Source: "/c/a", Size: 1 << 20, Fingerprint: "ends-sha256:1", Version: "7"}
	now := old
	now.Stamp = "7 12 9"
	Equal(t, "with its path and date", compareInputs(old, now), sameBytes)
	now.Source = "/release-2/a"
	Equal(t, "elsewhere", compareInputs(old, now), unproven)
	now.Source = old.Source
	now.Version = "8"
	Equal(t, "touched", compareInputs(old, now), unproven)
}

func TestDiffRefusesVerdictsThatAreNotTheRuns(t *testing.T) {
	job := example(t)
	Must(Run(t.Context(), job))
	other := runAgain(t, job)
	Write(t, other, "verdicts/part-0.parquet", Read(job.Out, "verdicts/part-0.parquet"))
	Fails(t, errorOf(Diff(t.Context(), job.Out, other, DiffOptions{})), "verdicts/part-0.parquet", "has changed")
	Fails(t, errorOf(Diff(t.Context(), other, job.Out, DiffOptions{})), "verdicts/part-0.parquet", "has changed")
}

func applyTo(ctx context.Context, t *testing.T, job Job, name, text string) (*Applied, error) {
	t.Helper()
	return Apply(ctx, ApplyJob{From: job.Out, Out: t.TempDir(), Inputs: []string{Write(t, t.TempDir(), name, text)}})
}

func TestApplyByPositionChecksTheOrder(t *testing.T) {
	const corpus = "id,n,url\n1,10,https://ok.example/\n2,20,https://no.example/\n3,30,https://ok.example/\n"
	for _, c := range []struct {
		name, derived string
		carry         []string
		refusal       string
	}{
		{"in order", "id,x\n1,a\n2,b\n3,c\n", []string{"id"}, ""},
		{"as floats", "ID,x\n1.0,a\n2.0,b\n3.0,c\n", []string{"id"}, ""},
		{"swapped", "id,x\n2,a\n1,b\n3,c\n", []string{"id"}, `row 0 has the id "2"`},
		{"of another shard", "id,x\n4,a\n5,b\n6,c\n", []string{"id"}, `row 0 has the id "4"`},
		{"in order, by kept", "id,x\n1,a\n2,b\n3,c\n", nil, ""},
		{"swapped, by kept", "id,x\n1,a\n3,b\n2,c\n", nil, `row 2 has the id "2"`},
		{"computed again", "n,x\n11,a\n21,b\n31,c\n", []string{"n"}, ""},
		{"swapped, by another column", "n,x\n20,a\n10,b\n30,c\n", []string{"n"}, `row 0 has the n "20"`},
		{"a row short", "id,x\n2,b\n3,c\n", []string{"id"}, "it has 2 rows"},
	} {
		job := jobOnFiles(t, map[string]string{"a.csv": corpus})
		job.CarryColumns = c.carry
		addOptOut(t, job.Index, "https://no.example")
		Must(Run(t.Context(), job))

		applied, err := applyTo(t.Context(), t, job, "a.csv", c.derived)
		if c.refusal != "" {
			Fails(t, err, "a.csv", c.refusal, "IDColumn")
			continue
		}
		Check(t, err)
		Equal(t, c.name, applied.Rows.Kept, 2)
	}
}

func TestApplyRedoesOnlyWhatChanged(t *testing.T) {
	ctx := t.Context()
	run := jobOnLongFile(t, "a.jsonl")
	Must(Run(ctx, run))
	job := ApplyJob{From: run.Out, Out: t.TempDir(), Inputs: []string{t.TempDir()}}
	resumed := func(swap bool) int {
		writeDated(t, job.Inputs[0], "a.jsonl", longFile(t, "a.jsonl", swap))
		return Must(Apply(ctx, job)).Resumed
	}
	Equal(t, "at first, rewritten and edited", []int{resumed(false), resumed(false), resumed(true)}, []int{0, 1, 0})

	want := Read(job.Out, "kept/a.jsonl")
	Write(t, job.Out, "kept/a.jsonl", strings.ToUpper(want))
	Must(Apply(ctx, job))
	Equal(t, "a damaged output is written again", Read(job.Out, "kept/a.jsonl") == want, true)
}

// The hash of rows is taken in the run and again from a copy, which choose their columns in different ways.
func TestRowsWhoseKeysVaryAreKnownInACopy(t *testing.T) {
	s3fake.Start(t, s3fake.Quirks{})
	ctx := t.Context()
	useNewStore(t)
	const undated = `{"url":"https://ok.example/"}` + "\n"
	for name, text := range map[string]string{
		"a nested URL": oneRow + `{"metadata":{"url":"https://no.example/"},"date":"2026-12-01"}` + "\n",
		"a late time":  strings.Repeat(undated, 5000) + oneRow,
		"two times":    oneRow + `{"url":"https://no.example/","timestamp":"2026-12-01"}` + "\n",
		"a bad line":   oneRow + "{oops\n" + oneRow,
	} {
		job := example(t)
		job.Inputs = []string{"s3://bucket/corpus"}
		job.AssumeTime = "2026-12-02"
		job.SkipBad = true
		Check(t, storage.Default.WriteFile(ctx, "s3://bucket/corpus/a.jsonl", "", []byte(text)))
		want := Must(Run(ctx, job)).Rows

		options := SiteOptions{Inputs: []string{Write(t, t.TempDir(), "a.jsonl", text)}}
		answer, err := Site(ctx, job.Out, "example", options)
		if err != nil {
			t.Errorf("%s: %v", name, err)
			continue
		}
		Equal(t, name, answer.Rows, want.Kept+want.Dropped)
	}
}
