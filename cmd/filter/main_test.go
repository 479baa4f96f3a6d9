package main

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/spf13/cobra"

	. "github.com/robotsieve/robotsieve/internal/testutil"
)

// filter runs a command line, whose words hold no spaces, and returns both outputs.
func filter(t *testing.T, status int, line string) (stdout, stderr string) {
	t.Helper()
	var out, errs bytes.Buffer
	if got := execute(t.Context(), strings.Fields(line), &out, &errs); got != status {
		t.Fatalf("filter %s: status %d, want %d\n%s%s", line, got, status, &out, &errs)
	}
	return out.String(), errs.String()
}

// inExample moves to a folder with the example data and its index.
func inExample(t *testing.T) {
	t.Helper()
	dir := t.TempDir()
	Check(t, os.CopyFS(dir, os.DirFS(Repo("testdata"))))
	Check(t, os.CopyFS(filepath.Join(dir, "configs"), os.DirFS(Repo("configs"))))
	t.Chdir(dir)
	filter(t, 0, "index add --index idx snapshots.jsonl")
}

func TestCommands(t *testing.T) {
	inExample(t)
	Write(t, "", "bad.yaml", "signals: [token]\nmax_agee: 3d\n")
	for _, c := range []struct {
		status     int
		line, says string
	}{
		{0, "run --index idx --out a --dry-run corpus", "URL from url, time from date"},
		{0, "run --index idx --out a corpus", "Dropped     7 (50.0%): token 5"},
		{3, "run --index idx --out b --policy cautious --max-unknown 5% corpus", "7.1% of the rows have no evidence"},
		{0, "verify --index idx b", "none of the 6 kept rows"},
		{0, "diff a b", "1 of 14 rows changed"},
		{0, "run --index idx --out part --carry-columns id corpus/part-1.jsonl", "6 rows"},
		{0, "diff a part", "1 file compared. Not compared: 1 only in A, 0 only in B, 0 changed"},
		{0, "diff part a", "0            8  part-0.parquet (only in B)"},
		{0, "report a --json", `"kept": 7`},
		{0, "explain --index idx --at 2026-11-20 http://news.example/x", ">     6  Disallow: /"},
		{
			0, "explain --index idx --at 2026-11-20 http://news.example/x",
			"Redirect    https://news.example/robots.txt, HTTP 200",
		},
		{0, "explain --index idx --json https://photos.example/", `"vendors": "GPTBot,CCBot"`},
		{0, "explain --index idx --origin news.example", "+ Allow: /press-kit/"},
		{0, "index export --index idx --out all.parquet", "10 captures"},
		{0, "index add --index idx2 all.parquet", "10 captures"},
		{0, "index info --index idx", "redirects 1"},
		{0, "index verify --index idx", "whole"},
		{0, "index compact --index idx", "1 layer"},
		{3, "index merge --index idx3", "shards are missing"},
		{0, "policy list", "retroactive"},
		{0, "policy show cautious", "# A site that"},
		{2, "policy show bad.yaml", "line 2: max_agee"},
		{0, "--version", "filter version"},
		{0, "completion bash", "bash completion"},
		{2, "", "Usage:"},
		{2, "index ad", "not a command"},
		{2, "run --index idx corpus", "--out"},
		{2, "run --nope", "unknown flag"},
		{2, "run --index idx --out c --write all corpus", "--write all"},
		{2, "run --index idx --out c --shard 2/2 corpus", "no shard"},
		{1, "run --index none --out c corpus", "no finished index"},
		{1, "run --index idx --out c --url-column link corpus", "id, url, date, text"},
		{3, "verify c", "not whole"},
	} {
		stdout, stderr := filter(t, c.status, c.line)
		Says(t, stdout+stderr, c.says)
	}
	Write(t, "idx", "index.json", "{}")
	filter(t, 3, "index verify --index idx")
	filter(t, 1, "run --index idx --out c corpus")
}

func TestConfig(t *testing.T) {
	inExample(t)
	Write(t, "jobs", "job.yaml",
		"inputs: [../corpus]\nindex: ../idx\nout: out\npolicy: cautious\nwrite: [verdicts]\nskip-bad: yes\n")
	stdout, _ := filter(t, 0, "run --config jobs/job.yaml --policy opt-in")
	Says(t, stdout, "policy opt-in", filepath.Join("jobs", "out"))
	Write(t, "jobs", "job.yaml", "out: x\nwirte: kept\n")
	_, stderr := filter(t, 2, "run --config jobs/job.yaml")
	Says(t, stderr, "line 2: wirte")

	Write(t, "rows", "a.jsonl", `{"url":"https://news.example/","date":"2026-12-01","timestamp":"2026-12-01",`+
		`"dump":"d","language":"en","source":"s","text":"t",`+
		`"metadata":{"url":"https://news.example/"},"created":"2026-12-01"}`)
	for _, name := range []string{"fineweb", "c4", "dolma"} {
		stdout, _ := filter(t, 0, "run --config configs/jobs/"+name+".yaml --index idx --out out-"+name+" rows")
		Says(t, stdout, "Dropped     1")
	}
}

func TestTextStaysText(t *testing.T) {
	inExample(t)
	Write(t, "", "s.jsonl", `{"url":"https://a.example/robots.txt","fetched_at":"2026-01-01",`+
		`"body":"Disallow: /\u001b[2J\u202e\u009b\udb40\udc41"}`)
	filter(t, 0, "index add --index idx s.jsonl")
	stdout, _ := filter(t, 0, "explain --index idx https://a.example/")
	Says(t, stdout, `/\x1b[2J\u202e\u009b\U000e0041`)
	stdout, _ = filter(t, 0, "explain --json --index idx https://a.example/")
	Says(t, stdout, `/\u001b[2J\u202e\u009b\udb40\udc41`)
}

func TestInterrupted(t *testing.T) {
	inExample(t)
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	Equal(t, "status", execute(ctx, strings.Fields("run --index idx --out a corpus"), io.Discard, io.Discard), 130)
}

func TestShardAuto(t *testing.T) {
	for want, environment := range map[string]map[string]string{
		"2 4 <nil>": {
			"SLURM_ARRAY_TASK_ID":    "3",
			"SLURM_ARRAY_TASK_MIN":   "1",
			"SLURM_ARRAY_TASK_MAX":   "4",
			"SLURM_ARRAY_TASK_COUNT": "4",
		},
		"has gaps": {
			"SLURM_ARRAY_TASK_ID":    "7",
			"SLURM_ARRAY_TASK_MIN":   "3",
			"SLURM_ARRAY_TASK_MAX":   "7",
			"SLURM_ARRAY_TASK_COUNT": "2",
		},
		"0 9 <nil>":           {"JOB_COMPLETION_INDEX": "0", "JOB_COMPLETIONS": "9"},
		"set JOB_COMPLETIONS": {"JOB_COMPLETION_INDEX": "0"},
		"neither":             {},
	} {
		Says(t, fmt.Sprintln(shardFromEnvironment(func(name string) string { return environment[name] })), want)
	}
}

func TestEachCommandHasAnExample(t *testing.T) {
	var check func(c *cobra.Command)
	check = func(c *cobra.Command) {
		Says(t, c.Example, c.CommandPath())
		for _, below := range c.Commands() {
			check(below)
		}
	}
	check(new(app).rootCommand())
}
