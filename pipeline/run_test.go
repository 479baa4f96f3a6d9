package pipeline_test

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/robotsieve/robotsieve/audit"
	"github.com/robotsieve/robotsieve/internal/compress"
	"github.com/robotsieve/robotsieve/internal/errs"
	"github.com/robotsieve/robotsieve/internal/ordered"
	"github.com/robotsieve/robotsieve/internal/rundir"
	. "github.com/robotsieve/robotsieve/internal/testutil"
	"github.com/robotsieve/robotsieve/internal/testutil/synth"
	. "github.com/robotsieve/robotsieve/internal/testutil/testjob"
	"github.com/robotsieve/robotsieve/internal/verify"
	"github.com/robotsieve/robotsieve/pipeline"
	"github.com/robotsieve/robotsieve/robotsindex"
	"github.com/robotsieve/robotsieve/sources"
	"github.com/robotsieve/robotsieve/storage"
)

// GeneratedJob is a job on a few thousand rows in several files.
func GeneratedJob(t testing.TB, size synth.Size) (job pipeline.Job, data string) {
	t.Helper()
	data = t.TempDir()
	index := t.TempDir()
	Check(t, synth.Write(t.Context(), data, size))
	Must(pipeline.AddToIndex(t.Context(),
		pipeline.IndexJob{Index: index, Sources: []string{filepath.Join(data, "snapshots.parquet")}}))
	return pipeline.Job{Inputs: []string{filepath.Join(data, "text")}, Index: index, Out: t.TempDir(),
		Write: AllOutputs}, data
}

var SmallCorpus = synth.Size{Seed: 7, Origins: 500, Documents: 7500, URLs: 50, Files: 5}

func TestWorkersAndShardsChangeNothing(t *testing.T) {
	ctx := t.Context()
	job, _ := GeneratedJob(t, SmallCorpus)
	job.Workers = 1
	job.GroupBy = []string{"dump"}
	job.Measure = "text"
	single := Must(pipeline.Run(ctx, job))
	want := Sums(ctx, job.Out)
	Equal(t, "rows are dropped", single.Rows.Dropped > 100, true)
	Equal(t, "groups", len(single.Groups["dump"]), 2)

	job.Out = t.TempDir()
	job.Workers = 5
	Must(pipeline.Run(ctx, job))
	Equal(t, "five workers", Sums(ctx, job.Out), want)

	roomy := job
	roomy.Out = t.TempDir()
	roomy.ExtraMemory = 64 << 20
	Must(pipeline.Run(ctx, roomy))
	Equal(t, "more memory", Sums(ctx, roomy.Out), want)

	job.Out = t.TempDir()
	job.Shard = 1
	job.Shards = 3
	Must(pipeline.Run(ctx, job))
	err := ErrorOf(pipeline.Report(ctx, job.Out, pipeline.ReportOptions{}))
	Fails(t, err, "0/3, 2/3")
	Equal(t, "a failed check", errors.Is(err, errs.ErrCheck), true)
	Check(t, ordered.EachIO(ctx, 4, func(ctx context.Context, i int) error {
		attempt := job
		attempt.Shard = i % 2
		attempt.Shards = 2
		return ErrorOf(pipeline.Run(ctx, attempt))
	}))
	Must(pipeline.Report(ctx, job.Out, pipeline.ReportOptions{}))
	Equal(t, "shards, each run twice at once", Sums(ctx, job.Out), want)
	Equal(t, "decided again", Must(verify.Run(ctx, job.Out, verify.Options{Index: job.Index})).Redecided,
		single.Rows.Kept)
}

// One call fails, or as in a crash every call from that one on.
func TestEachStorageCallFailsInTurn(t *testing.T) {
	job := ExampleJob(t)
	job.Write = nil
	Must(pipeline.Run(t.Context(), job))
	want := Sums(t.Context(), job.Out)

	for _, crash := range []bool{false, true} {
		reached := true
		for failing := int32(1); reached; failing += int32(Stride()) {
			var calls atomic.Int32
			job.Out = t.TempDir()
			_, err := pipeline.Run(t.Context(), WithFault(job, failAt(&calls, failing, crash)))
			reached = calls.Load() >= failing

			if err != nil {
				_, statErr := os.Stat(filepath.Join(job.Out, rundir.ManifestPath))
				Equal(t, fmt.Sprint("no manifest after ", err), errors.Is(statErr, fs.ErrNotExist), true)
				Must(pipeline.Run(t.Context(), job))
			}
			Equal(t, fmt.Sprint("call ", failing, ": ", err), Sums(t.Context(), job.Out), want)
		}
	}
}

// failAt counts storage calls and fails the one numbered failing. In a crash it fails the later ones too.
func failAt(calls *atomic.Int32, failing int32, crash bool) func(string, string) error {
	return func(string, string) error {
		n := calls.Add(1)
		if n == failing || crash && n > failing {
			return syscall.ENOSPC
		}
		return nil
	}
}

func TestOneBadFileDoesNotStopTheOthers(t *testing.T) {
	ctx := t.Context()
	job := ExampleJob(t)
	whole := Read(job.Inputs[0], "part-0.parquet")
	Write(t, job.Inputs[0], "cut.parquet", whole[:len(whole)-9])
	Fails(t, ErrorOf(pipeline.Run(ctx, job)), "cut.parquet: ", "1 of 3 files failed")
	Fails(t, ErrorOf(verify.Run(ctx, job.Out, verify.Options{})), "manifest.json is missing")
	Write(t, job.Inputs[0], "cut.parquet", whole)
	result := Must(pipeline.Run(ctx, job))
	Equal(t, "resumed after mending", result.Resumed, 2)
	Equal(t, "rows after mending", result.Rows.Read, 22)
}

func TestAnotherJobIsRefused(t *testing.T) {
	ctx := t.Context()
	job := ExampleJob(t)
	Must(pipeline.Run(ctx, job))
	before := Must(storage.Default.List(ctx, job.Out))
	Equal(t, "resumed", Must(pipeline.Run(ctx, job)).Resumed, 2)
	Equal(t, "a finished job changes nothing", Must(storage.Default.List(ctx, job.Out)), before)

	other := job
	other.Policy = "cautious"
	other.Write = []string{"none"}
	Fails(t, ErrorOf(pipeline.Run(ctx, other)), "the policy", "--write (", "--overwrite")
	Write(t, job.Inputs[0], "part-1.jsonl", OneRow)
	Fails(t, ErrorOf(pipeline.Run(ctx, job)), "part-1.jsonl (changed)")

	other.Overwrite = true
	notes := Write(t, job.Out, "notes.txt", "mine")
	Fails(t, ErrorOf(pipeline.Run(ctx, other)), "notes.txt")
	Check(t, os.Remove(notes))
	Must(pipeline.Run(ctx, other))
	Equal(t, "files", slices.Sorted(maps.Keys(Sums(ctx, job.Out))), []string{
		"manifest.json",
		"report/disclosure.md",
		"report/domains.parquet",
		"report/report.html",
		"report/summary.json",
		"report/top-domains.csv",
	})
}

func TestRefusalsBeforeAnyWork(t *testing.T) {
	ctx := t.Context()
	job := ExampleJob(t)
	inside := job
	inside.Out = filepath.Join(job.Inputs[0], "out")
	Fails(t, ErrorOf(pipeline.Run(ctx, inside)), "inside the input")

	Must(pipeline.Run(ctx, job))
	again := pipeline.Job{
		Index:  job.Index,
		Out:    t.TempDir(),
		Inputs: []string{filepath.Join(job.Out, "annotated")},
		Write:  []string{"annotated"},
	}
	Fails(t, ErrorOf(pipeline.Run(ctx, again)), "robots_keep", "--column-prefix")
	again.ColumnPrefix = "second_"
	Must(pipeline.Run(ctx, again))

	Write(t, job.Inputs[0], "part-0.csv", "url,date\n")
	Fails(t, ErrorOf(pipeline.Run(ctx, job)), "share the output name verdicts/part-0.parquet")
}

func TestRejectedLinesAndEmptyFiles(t *testing.T) {
	ctx := t.Context()
	job := ExampleJob(t)
	Write(t, job.Inputs[0], "empty.jsonl", "")
	Write(t, job.Inputs[0], "header.csv", "url,date\n")
	lines := `{"url":"https://news.example/","date":"2026-12-01"}` + "\n{oops\n"
	Write(t, job.Inputs[0], "bad.json.gz", compress.Gzip.Append(nil, []byte(lines)))
	Fails(t, ErrorOf(pipeline.Run(ctx, job)), "bad.json.gz: line 2")

	job.SkipBad = true
	Equal(t, "rows", Must(pipeline.Run(ctx, job)).Rows, audit.Rows{Read: 16, Kept: 9, Dropped: 6, Rejected: 1})
	Equal(t, "rejected", Read(job.Out, "rejected/bad.json"), "{oops\n")
	Must(verify.Run(ctx, job.Out, verify.Options{Index: job.Index}))

	job.SkipBad = false
	Fails(t, ErrorOf(pipeline.Run(ctx, job)), "--skip-bad")
}

// An interrupted build of a crawl must not fetch again what it has read.
func TestCommonCrawl(t *testing.T) {
	const dir = "/crawl-data/CC-MAIN-2026-47/"
	const moved = "HTTP/1.1 301 Moved\r\nLocation: https://b.example/r\r\n\r\n"
	const refusal = "HTTP/1.1 200 OK\r\n\r\nUser-agent: __usage_ai-training\nDisallow: /"
	files := map[string]string{
		dir + "robotstxt.paths.gz": dir[1:] + "0.warc.gz\n" + dir[1:] + "1.warc.gz\n",
		dir + "0.warc.gz":          synth.WARCRecord("http://a.example/robots.txt", 1e9, "", moved),
		dir + "1.warc.gz":          synth.WARCRecord("https://b.example/r", 1e9, "", refusal),
	}
	var mu sync.Mutex
	requests := map[string][]time.Time{}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		mu.Lock()
		defer mu.Unlock()
		requests[r.URL.Path] = append(requests[r.URL.Path], time.Now())
		if n := len(requests[r.URL.Path]); r.URL.Path == dir+"1.warc.gz" && n <= 2 {
			w.WriteHeader([]int{http.StatusServiceUnavailable, http.StatusForbidden}[n-1])
			return
		}
		Must(w.Write(compress.Gzip.Append(nil, []byte(files[r.URL.Path]))))
	}))
	defer server.Close()

	job := pipeline.IndexJob{
		Index:          t.TempDir(),
		Sources:        []string{"cc:CC-MAIN-2026-47"},
		CaptureOptions: sources.CaptureOptions{CrawlBase: server.URL},
	}
	Fails(t, ErrorOf(pipeline.AddToIndex(t.Context(), job)), "1.warc.gz", "403")
	Equal(t, "added", Must(pipeline.AddToIndex(t.Context(), job)),
		robotsindex.Added{Sources: 2, Resumed: 1, Captures: 2})
	Equal(t, "fetches of the first file", len(requests[dir+"0.warc.gz"]), 1)
	attempts := requests[dir+"1.warc.gz"]
	Equal(t, "waited a second after the 503", attempts[1].Sub(attempts[0]) >= time.Second, true)

	corpus := Write(t, t.TempDir(), "urls.csv", "url,date\nhttp://a.example/,2026-12-01\n")
	result := Must(pipeline.Run(t.Context(),
		pipeline.Job{Inputs: []string{corpus}, Index: job.Index, Out: t.TempDir()}))
	Equal(t, "dropped", result.Rows.Dropped, 1)
}

type countingWriter struct {
	http.ResponseWriter
	count *atomic.Int64
}

func (w countingWriter) Write(p []byte) (int, error) {
	w.count.Add(int64(len(p)))
	return w.ResponseWriter.Write(p)
}

func TestVerdictsFetchLittleOfTheText(t *testing.T) {
	job, _ := GeneratedJob(t, synth.Size{Seed: 7, Origins: 500, Documents: 8000, Files: 1})
	var fetched atomic.Int64
	files := http.FileServer(http.Dir(job.Inputs[0]))
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		files.ServeHTTP(countingWriter{w, &fetched}, r)
	}))
	defer server.Close()
	job.Inputs = []string{server.URL + "/000.parquet"}
	job.Write = []string{"verdicts"}
	size := Must(pipeline.Run(t.Context(), job)).Provenance.Inputs[0].Size
	Equal(t, fmt.Sprint(fetched.Load(), " of ", size, " is under a tenth"), fetched.Load() < size/10, true)
}
