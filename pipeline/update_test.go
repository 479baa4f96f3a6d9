package pipeline_test

import (
	"bytes"
	"context"
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/parquet-go/parquet-go"

	"github.com/robotsieve/robotsieve/internal/diff"
	"github.com/robotsieve/robotsieve/internal/errs"
	"github.com/robotsieve/robotsieve/internal/ordered"
	"github.com/robotsieve/robotsieve/internal/rundir"
	. "github.com/robotsieve/robotsieve/internal/testutil"
	"github.com/robotsieve/robotsieve/internal/testutil/s3fake"
	. "github.com/robotsieve/robotsieve/internal/testutil/testjob"
	"github.com/robotsieve/robotsieve/pipeline"
	"github.com/robotsieve/robotsieve/storage"
)

// diffOfFreshRuns returns the sum of the file that diff writes.
func diffOfFreshRuns(t *testing.T, first, second pipeline.Job) string {
	t.Helper()
	first.Out = t.TempDir()
	second.Out = t.TempDir()
	Must(pipeline.Run(t.Context(), first))
	Must(pipeline.Run(t.Context(), second))
	dir := t.TempDir()
	Must(diff.Run(t.Context(), first.Out, second.Out, diff.Options{Write: filepath.Join(dir, "changes.parquet")}))
	return Sums(t.Context(), dir)["changes.parquet"]
}

// watchKept returns a function that lists the kept files that have been replaced since.
func watchKept(t *testing.T, out string) func() []string {
	t.Helper()
	kept := filepath.Join(out, "kept")
	longAgo := time.Unix(1e9, 0)
	for _, entry := range Must(storage.Default.List(t.Context(), kept)) {
		Check(t, os.Chtimes(entry.Name, longAgo, longAgo))
	}
	return func() (replaced []string) {
		for _, entry := range Must(storage.Default.List(t.Context(), kept)) {
			if !Must(os.Stat(entry.Name)).ModTime().Equal(longAgo) {
				replaced = append(replaced, entry.Rel)
			}
		}
		return replaced
	}
}

func TestUpdateFollowsTheInputs(t *testing.T) {
	job := ExampleJob(t)
	job.SkipBad = true
	corpus := job.Inputs[0]
	Write(t, corpus, "edited.jsonl", OneRow+"{oops\n")
	Write(t, corpus, "old/gone.jsonl", OneRow)
	Write(t, corpus, "README.md", "---\nlicense: mit\n---\n")
	Equal(t, "an update of nothing is a plain run", CheckUpdate(t, job).Update, nil)
	Equal(t, "the card is carried", Sums(t.Context(), job.Out)["kept/README.md"] != "", true)

	Write(t, corpus, "edited.jsonl", OneRow+OneRow)
	Write(t, corpus, "new.jsonl", OneRow)
	Check(t, os.RemoveAll(filepath.Join(corpus, "old")))
	Check(t, os.Remove(filepath.Join(corpus, "README.md")))
	Fails(t, ErrorOf(pipeline.Run(t.Context(), job)), "new.jsonl (new)", "give --update")

	want := &pipeline.Update{New: []string{"new.jsonl"}, Changed: []string{"edited.jsonl"},
		Removed: []string{"old/gone.jsonl"}}
	job.Update = true
	job.Prune = true
	before := Must(storage.Default.List(t.Context(), job.Out))
	Equal(t, "the plan", Must(pipeline.DryRun(t.Context(), job)).Update, want)
	Equal(t, "after a dry run", Must(storage.Default.List(t.Context(), job.Out)), before)

	result := CheckUpdate(t, job)
	want.Changes = &pipeline.UpdateChanges{}
	Equal(t, "the update", result.Update, want)
	Equal(t, "files not read", result.Resumed, 2)

	before = Must(storage.Default.List(t.Context(), job.Out))
	Must(pipeline.Run(t.Context(), job))
	Equal(t, "a finished update changes nothing", Must(storage.Default.List(t.Context(), job.Out)), before)
}

func TestUpdateRewritesOnlyWhereTheChoiceChanged(t *testing.T) {
	for _, write := range [][]string{AllOutputs, {"kept"}} {
		for _, withoutWork := range []bool{false, true} {
			job := ExampleJob(t)
			job.Write = write
			Write(t, job.Inputs[0], "late.jsonl", `{"url":"https://late.example/","date":"2026-12-01"}`+"\n")
			Must(pipeline.Run(t.Context(), job))
			if withoutWork {
				Check(t, os.RemoveAll(filepath.Join(job.Out, rundir.WorkDir)))
			}
			replaced := watchKept(t, job.Out)

			AddOptOut(t, job.Index, "https://elsewhere.example")
			CheckUpdate(t, job)
			Equal(t, "under an index that changes no verdict", replaced(), nil)

			AddOptOut(t, job.Index, "https://late.example")
			result := CheckUpdate(t, job)
			Equal(t, "after an opt-out", replaced(), []string{"late.jsonl"})
			if len(write) == 1 {
				Says(t, strings.Join(result.Warnings, "\n"), "no report/changes.parquet", "both write verdicts")
				Equal(t, "the list of changes", Sums(t.Context(), job.Out)[rundir.ChangesPath], "")
			} else {
				Equal(t, "changes", result.Update.Changes, &pipeline.UpdateChanges{NowDropped: 1})
			}
		}
	}
}

// A reader cuts a Parquet file by the columns that it reads, and the verdicts' row groups follow.
func TestUpdateWritesTheSameVerdictsWithoutTheText(t *testing.T) {
	Bulky(t)
	type page struct {
		URL  string `parquet:"url"`
		Date string `parquet:"date"`
		Text []byte `parquet:"text"`
	}
	pages := slices.Repeat([]page{{"https://a.example/", "2026-12-01", make([]byte, 1<<20)}}, 34)
	job := ExampleJob(t)
	job.Write = nil
	for name, groupRows := range map[string]int64{"small-groups.parquet": 2, "large-group.parquet": 34} {
		options := []parquet.WriterOption{parquet.MaxRowsPerRowGroup(groupRows), parquet.Compression(&parquet.Snappy)}
		var file bytes.Buffer
		w := parquet.NewGenericWriter[page](&file, options...)
		for i := range pages {
			Must(w.Write(pages[i : i+1]))
		}
		Check(t, w.Close())
		Write(t, job.Inputs[0], name, file.Bytes())
	}
	Must(pipeline.Run(t.Context(), job))
	want := LastingSums(t.Context(), job.Out)

	AddOptOut(t, job.Index, "https://elsewhere.example")
	job.Update = true
	Must(pipeline.Run(t.Context(), job))
	Equal(t, "files", LastingSums(t.Context(), job.Out), want)
}

func TestUpdateToOtherOutputs(t *testing.T) {
	job := ExampleJob(t)
	Write(t, job.Inputs[0], "late.jsonl", `{"url":"https://late.example/","date":"2026-12-01"}`+"\n")
	AddOptOut(t, job.Index, "https://late.example")
	Must(pipeline.Run(t.Context(), job))

	job.Write = nil
	job.Update = true
	job.Prune = true
	job.SkipEmpty = true
	job.ColumnPrefix = "other_"
	Equal(t, "changes", CheckUpdate(t, job).Update.Changes, &pipeline.UpdateChanges{})
	job.SkipEmpty = false
	CheckUpdate(t, job)
	job.Write = []string{"none"}
	CheckUpdate(t, job)

	job.Update = false
	job.Prune = false
	job.Overwrite = true
	Must(pipeline.Run(t.Context(), job))
	job.Update = true
	Equal(t, "with Overwrite", errors.Is(ErrorOf(pipeline.Run(t.Context(), job)), errs.ErrUsage), true)
}

// A fingerprint misses this edit, and the choice of rows is the same.
func TestUpdateSeesAnEditInTheMiddle(t *testing.T) {
	job := ExampleJob(t)
	padding := strings.Repeat(`{"url":"https://a.example/1","date":"2026-12-01"}`+"\n", 2000)
	Write(t, job.Inputs[0], "long.jsonl", padding+padding)
	Must(pipeline.Run(t.Context(), job))
	name := Write(t, job.Inputs[0], "long.jsonl", padding+strings.Replace(padding, "/1", "/2", 1))
	Check(t, os.Chtimes(name, time.Time{}, time.Unix(1e9, 0)))
	AddOptOut(t, job.Index, "https://elsewhere.example")
	CheckUpdate(t, job)

	firstLine := strings.Index(padding, "\n")
	Write(t, job.Inputs[0], "long.jsonl", padding+strings.Repeat(" ", firstLine)+padding[firstLine:])
	job.Policy = "cautious"
	Equal(t, "with a row fewer", CheckUpdate(t, job).Update.Changed, []string{"long.jsonl"})
}

func TestUpdateReplacesTheCopyOfTheOverrides(t *testing.T) {
	job := ExampleJob(t)
	dir := t.TempDir()
	job.Policy = Write(t, dir, "policy.yaml", "overrides: overrides.csv\n")
	for _, host := range []string{"news.example", "poems.example"} {
		Write(t, dir, "overrides.csv", "action,match\ndrop,"+host+"\n")
		CheckUpdate(t, job)
		Must(pipeline.Report(t.Context(), job.Out, pipeline.ReportOptions{}))
	}
	job.Policy = ""
	CheckUpdate(t, job)
}

func TestUpdateOfTheFirstReleasesFolder(t *testing.T) {
	job := ExampleJob(t)
	job.Out = CopyOfFixture(t, "run-1")
	job.Write = nil
	job.Policy = "draft"
	// Whatever that release wrote is not trusted, even at the size that its checkpoint gives.
	Write(t, job.Out, "kept/part-1.jsonl", strings.ToUpper(Read(job.Out, "kept/part-1.jsonl")))
	result := CheckUpdate(t, job)
	Equal(t, "files not read", result.Resumed, 0)
	Equal(t, "changes", result.Update.Changes, &pipeline.UpdateChanges{})

	job.Out = CopyOfFixture(t, "run-1")
	job.Policy = "cautious"
	Equal(t, "changes under another policy", CheckUpdate(t, job).Update.Changes, &pipeline.UpdateChanges{NowDropped: 3})
}

func TestUpdateListsNoChangesFromDamagedVerdicts(t *testing.T) {
	job := ExampleJob(t)
	Must(pipeline.Run(t.Context(), job))
	Write(t, job.Out, "verdicts/part-0.parquet", Read(job.Out, "verdicts/part-1.parquet"))
	job.Policy = "cautious"
	result := CheckUpdate(t, job)
	Says(t, strings.Join(result.Warnings, "\n"), "no report/changes.parquet", "part-0.parquet")
	Equal(t, "changes", result.Update.Changes, nil)
}

func TestUnreachableInputIsNoRemoval(t *testing.T) {
	job := ExampleJob(t)
	second := t.TempDir()
	Write(t, second, "a.jsonl", OneRow)
	Write(t, job.Inputs[0], "mount/year/b.jsonl", OneRow)
	job.Inputs = append(job.Inputs, second)
	Must(pipeline.Run(t.Context(), job))
	want := Sums(t.Context(), job.Out)
	job.Update = true
	job.Prune = true

	failListing := func(op, name string) error {
		if op == "list" && name == second {
			return errors.New("the disk is asleep")
		}
		return nil
	}
	Fails(t, ErrorOf(pipeline.Run(t.Context(), WithFault(job, failListing))), "asleep")

	Check(t, os.RemoveAll(filepath.Join(job.Inputs[0], "mount/year")))
	Fails(t, ErrorOf(pipeline.Run(t.Context(), job)), "b.jsonl is gone", "not mounted")
	Check(t, os.Remove(filepath.Join(second, "a.jsonl")))
	Fails(t, ErrorOf(pipeline.Run(t.Context(), job)), second)
	Check(t, os.Remove(second))
	Fails(t, ErrorOf(pipeline.Run(t.Context(), job)), second)
	Equal(t, "the folder", Sums(t.Context(), job.Out), want)
}

func TestUpdateInShards(t *testing.T) {
	ctx := t.Context()
	first := ExampleJob(t)
	Must(pipeline.Run(ctx, first))
	job := first
	job.Policy = "cautious"
	wantChanges := diffOfFreshRuns(t, first, job)
	Write(t, job.Inputs[0], "new.jsonl", OneRow)

	job.Update = true
	job.Shards = 3
	Must(pipeline.Run(ctx, job))
	Fails(t, ErrorOf(pipeline.Report(ctx, job.Out, pipeline.ReportOptions{})), "missing shards: 1/3, 2/3")
	Check(t, ordered.EachIO(ctx, 4, func(ctx context.Context, i int) error {
		attempt := job
		attempt.Shard = 1 + i%2
		return ErrorOf(pipeline.Run(ctx, attempt))
	}))
	for range 2 {
		Must(pipeline.Report(ctx, job.Out, pipeline.ReportOptions{}))
		Equal(t, "changes", Sums(ctx, job.Out)[rundir.ChangesPath], wantChanges)
	}
	job.Shards = 0
	Equal(t, "files not read", CheckUpdate(t, job).Resumed, 3)
}

// The changes are those since the last whole run, whatever was begun in between.
func TestUpdateChangesItsMind(t *testing.T) {
	first := ExampleJob(t)
	Must(pipeline.Run(t.Context(), first))
	halfway := first
	halfway.Policy = "cautious"
	halfway.Update = true
	halfway.Shards = 1
	Must(pipeline.Run(t.Context(), halfway))

	AddOptOut(t, first.Index, "https://elsewhere.example")
	Equal(t, "changes", CheckUpdate(t, first).Update.Changes, &pipeline.UpdateChanges{})
}

var everyStep = flag.Bool("every-step", false, "kill an update on S3 at every storage call, and not at every fifth")

func TestUpdateIsKilledAtEachStep(t *testing.T) {
	t.Run("disk", func(t *testing.T) { killAtEachStep(t, t.TempDir(), 1) })
	t.Run("S3", func(t *testing.T) {
		s3fake.Start(t, s3fake.Quirks{})
		stride := int32(5)
		if *everyStep {
			stride = 1
		}
		killAtEachStep(t, "s3://bucket/runs", stride)
	})
}

func killAtEachStep(t *testing.T, runs string, stride int32) {
	ctx := t.Context()
	UseNewStore(t)
	first := ExampleJob(t)
	first.Write = nil
	job := first
	job.Policy = "cautious"
	job.Update = true
	job.Prune = true
	wantChanges := diffOfFreshRuns(t, first, job)

	gone := Write(t, first.Inputs[0], "gone.jsonl", OneRow)
	Must(pipeline.Run(ctx, first))
	Check(t, os.Rename(gone, filepath.Join(first.Inputs[0], "new.jsonl")))
	job.Out = t.TempDir()
	Must(pipeline.Run(ctx, job))
	want := LastingSums(ctx, job.Out)

	files := storage.Default
	for failing, reached := int32(1), true; reached; failing += stride * int32(Stride()) {
		job.Out = storage.Join(runs, fmt.Sprint(failing))
		for _, entry := range Must(files.List(ctx, first.Out)) {
			Check(t, files.WriteFile(ctx, storage.Join(job.Out, entry.Rel), "", []byte(Read(entry.Name))))
		}
		var calls atomic.Int32
		fail := failAt(&calls, failing, true)
		inFolder := func(op, name string) error {
			if !strings.HasPrefix(name, job.Out) {
				return nil
			}
			return fail(op, name)
		}
		_, err := pipeline.Run(ctx, WithFault(job, inFolder))
		reached = calls.Load() >= failing
		step := fmt.Sprint("call ", failing, ": ", err)

		if _, err := files.Stat(ctx, storage.Join(job.Out, rundir.ManifestPath)); !errors.Is(err, fs.ErrNotExist) {
			checkDescribed(ctx, t, step, job.Out)
		}
		Must(pipeline.Run(ctx, job))
		sums := checkDescribed(ctx, t, step, job.Out)
		Equal(t, step, sums[rundir.ChangesPath], wantChanges)
		maps.DeleteFunc(sums, func(rel, _ string) bool { return want[rel] == "" })
		Equal(t, step, sums, want)
		Check(t, files.RemoveAll(ctx, job.Out))
	}
}

// checkDescribed returns the sums of a folder's files, which have to be those of its manifest.
func checkDescribed(ctx context.Context, t *testing.T, step, out string) map[string]string {
	t.Helper()
	listed := map[string]string{}
	for _, output := range Must(rundir.Dir{Store: storage.Default, Path: out}.ReadManifest(ctx)).Outputs {
		listed[output.Path] = output.SHA256
	}
	sums := Sums(ctx, out)
	delete(sums, rundir.ManifestPath)
	Equal(t, step, sums, listed)
	return sums
}
