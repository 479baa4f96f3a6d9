package pipeline_test

import (
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/parquet-go/parquet-go"

	"github.com/robotsieve/robotsieve/internal/rundir"
	. "github.com/robotsieve/robotsieve/internal/testutil"
	. "github.com/robotsieve/robotsieve/internal/testutil/testjob"
	"github.com/robotsieve/robotsieve/pipeline"
)

// A changingCorpus is the truth that an update's counts are held against.
type changingCorpus struct {
	random  *rand.Rand
	dir     string
	hosts   map[string][]int // of each file's rows
	refused map[int]bool     // by host
}

func (c *changingCorpus) write(t *testing.T, name string) {
	t.Helper()
	var text strings.Builder
	for row, host := range c.hosts[name] {
		fmt.Fprintf(&text, `{"url":"https://h%d.example/%d","date":"2026-12-01"}`+"\n", host, row)
	}
	Write(t, c.dir, name, text.String())
}

// changeFiles adds a file, and edits, removes or merely rewrites some of the others.
func (c *changingCorpus) changeFiles(t *testing.T, round int) *pipeline.Update {
	t.Helper()
	did := &pipeline.Update{New: []string{fmt.Sprintf("%02d.jsonl", round)}, Changed: []string{}, Removed: []string{}}
	for _, name := range slices.Sorted(maps.Keys(c.hosts)) {
		switch c.random.IntN(7) {
		case 0:
			did.Removed = append(did.Removed, name)
			delete(c.hosts, name)
			Check(t, os.Remove(filepath.Join(c.dir, name)))
		case 1:
			did.Changed = append(did.Changed, name)
			c.hosts[name][1500] = (c.hosts[name][1500] + 1) % 10
			c.write(t, name)
		case 2:
			c.write(t, name)
		}
	}
	for range 3000 {
		c.hosts[did.New[0]] = append(c.hosts[did.New[0]], c.random.IntN(10))
	}
	c.write(t, did.New[0])
	return did
}

// flipped lists the rows of the files that stayed the same whose host has changed its mind.
func (c *changingCorpus) flipped(did *pipeline.Update, before map[int]bool) (rows []WrittenChange) {
	did.Changes = &pipeline.UpdateChanges{}
	for _, name := range slices.Sorted(maps.Keys(c.hosts)) {
		if slices.Contains(did.New, name) || slices.Contains(did.Changed, name) {
			continue
		}
		for row, host := range c.hosts[name] {
			if c.refused[host] == before[host] {
				continue
			}
			url := fmt.Sprintf("https://h%d.example/%d", host, row)
			rows = append(rows, WrittenChange{File: name, Row: int64(row), URL: url})
			if c.refused[host] {
				did.Changes.NowDropped++
			} else {
				did.Changes.NowKept++
			}
		}
	}
	return rows
}

func (c *changingCorpus) dropped() (rows int64) {
	for _, hosts := range c.hosts {
		for _, host := range hosts {
			if c.refused[host] {
				rows++
			}
		}
	}
	return rows
}

func TestUpdateCountsWhatReallyHappened(t *testing.T) {
	ctx := t.Context()
	c := &changingCorpus{random: rand.New(rand.NewPCG(18, 3)), dir: t.TempDir(), hosts: map[string][]int{}}
	job := pipeline.Job{Inputs: []string{c.dir}, Out: t.TempDir(), Update: true, Prune: true}
	for round := range 12 {
		want := c.changeFiles(t, round)
		before := c.refused
		if round%3 != 2 {
			job.Index = t.TempDir()
			c.refused = map[int]bool{round % 10: true, c.random.IntN(10): true}
			for host := range c.refused {
				AddOptOut(t, job.Index, fmt.Sprintf("https://h%d.example", host))
			}
		}
		want.DecidedAgain = !maps.Equal(before, c.refused)
		rows := c.flipped(want, before)

		result := Must(pipeline.Run(ctx, job))
		Equal(t, "dropped", result.Rows.Dropped, c.dropped())
		if round == 0 {
			continue
		}
		Equal(t, fmt.Sprint("round ", round), result.Update, want)
		listed := Must(parquet.ReadFile[WrittenChange](filepath.Join(job.Out, rundir.ChangesPath)))
		Equal(t, "the list has the rows that flipped", slices.Equal(listed, rows), true)
	}
}

func TestUpdateRemovesOutputsOnlyWithPrune(t *testing.T) {
	ctx := t.Context()
	job := ExampleJob(t)
	Write(t, job.Inputs[0], "away/a.jsonl", OneRow)
	Must(pipeline.Run(ctx, job))
	want := Sums(ctx, job.Out)
	job.Update = true

	fewerKinds := job
	fewerKinds.Write = nil
	Fails(t, ErrorOf(pipeline.Run(ctx, fewerKinds)), "which this job does not write", "--prune")
	Check(t, os.RemoveAll(filepath.Join(job.Inputs[0], "away")))
	Fails(t, ErrorOf(pipeline.Run(ctx, job)), "away/a.jsonl", "--prune")
	Fails(t, ErrorOf(pipeline.DryRun(ctx, job)), "away/a.jsonl", "--prune")
	Equal(t, "the folder", Sums(ctx, job.Out), want)

	job.Prune = true
	Equal(t, "removed", CheckUpdate(t, job).Update.Removed, []string{"away/a.jsonl"})
}

func TestUpdateFollowsATablesLog(t *testing.T) {
	ctx := t.Context()
	job := ExampleJob(t)
	table := t.TempDir()
	data := Read(job.Inputs[0], "part-0.parquet")
	const start = `{"protocol":{"minReaderVersion":1,"minWriterVersion":2}}` + "\n" +
		`{"metaData":{"id":"t","format":{"provider":"parquet"},"partitionColumns":[],` +
		`"schemaString":"{\"type\":\"struct\",\"fields\":[]}"}}` + "\n"
	log := start
	for _, name := range []string{"a.parquet", "b.parquet", "c.parquet"} {
		Write(t, table, name, data)
		log += fmt.Sprintf(`{"add":{"path":%q,"partitionValues":{},"size":%d}}`+"\n", name, len(data))
	}
	Write(t, table, "_delta_log/00000000000000000000.json", log)
	job.Inputs = []string{table}
	job.Write = nil
	Must(pipeline.Run(ctx, job))

	Write(t, table, "_delta_log/00000000000000000001.json", `{"remove":{"path":"a.parquet"}}`+"\n")
	narrowed := job
	narrowed.Update = true
	narrowed.Inputs = []string{filepath.Join(table, "b*.parquet")}
	Fails(t, ErrorOf(pipeline.Run(ctx, narrowed)), "1 input", "(c.parquet)", "--prune")
	Equal(t, "removed", CheckUpdate(t, job).Update.Removed, []string{"a.parquet"})
}

func TestUpdateLeavesNoDamagedOutput(t *testing.T) {
	changes := map[string]func(*pipeline.Job){
		"nothing":    func(*pipeline.Job) {},
		"a new file": func(job *pipeline.Job) { Write(t, job.Inputs[0], "new.jsonl", OneRow) },
		"the index":  func(job *pipeline.Job) { AddOptOut(t, job.Index, "https://elsewhere.example") },
	}
	for name, change := range changes {
		for _, rel := range []string{"kept/part-0.parquet", "verdicts/part-1.parquet", "report/domains.parquet"} {
			t.Run(name+" "+rel, func(t *testing.T) {
				job := ExampleJob(t)
				Must(pipeline.Run(t.Context(), job))
				dated := Must(os.Stat(filepath.Join(job.Out, rel))).ModTime()
				damaged := []byte(Read(job.Out, rel))
				damaged[len(damaged)/2] ^= 1
				Check(t, os.Chtimes(Write(t, job.Out, rel, damaged), dated, dated))
				change(&job)
				CheckUpdate(t, job)

				Check(t, os.Remove(filepath.Join(job.Out, rel)))
				CheckUpdate(t, job)
			})
		}
	}
}

// The list of changes once went back to the run before the last, whose record the folder still held.
func TestChangesAfterAFailedRerun(t *testing.T) {
	ctx := t.Context()
	job := ExampleJob(t)
	job.Update = true
	Must(pipeline.Run(ctx, job))
	Write(t, job.Inputs[0], "new.jsonl", `{"url":"https://ok.example/","date":"2026-12-01"}`+"\n")
	last := job
	Must(pipeline.Run(ctx, job))

	Check(t, os.Remove(filepath.Join(job.Out, "kept/part-0.parquet")))
	fullDisk := func(op, name string) error {
		if op != "list" && op != "find" && strings.Contains(name, "kept/") {
			return errors.New("the disk is full")
		}
		return nil
	}
	Fails(t, ErrorOf(pipeline.Run(ctx, WithFault(job, fullDisk))), "the disk is full")

	job.Policy = "opt-in"
	Equal(t, "new inputs", CheckUpdate(t, job).Update.New, []string{})
	Equal(t, "changes", Sums(ctx, job.Out)[rundir.ChangesPath], diffOfFreshRuns(t, last, job))
}
