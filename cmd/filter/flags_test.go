package main

import (
	"fmt"
	"os"
	"strings"
	"testing"

	. "github.com/robotsieve/robotsieve/internal/testutil"
)

// A rerun of some tasks has a count of its own, which once made --array=7 do the whole job as shard 0/1.
func TestShardUnderSlurm(t *testing.T) {
	for _, c := range []struct{ flag, task, want string }{
		{"auto", "ID=7 MIN=7 MAX=7 COUNT=1", "has a single task"},
		{"auto", "ID=0 MIN=0 MAX=0 COUNT=1", "give --shard auto/N"},
		{"auto", "ID=5 MIN=4 MAX=5 COUNT=2", "starts at 4"},
		{"auto", "ID=4 MIN=0 MAX=4 COUNT=2 STEP=4", "steps of 4"},
		{"auto", "ID=7 MIN=0 MAX=99 COUNT=100", "7 100 <nil>\nfilter: shard 7/100"},
		{"auto/100", "ID=7 MIN=7 MAX=7 COUNT=1", "7 100 <nil>"},
		{"auto/100", "ID=5 MIN=4 MAX=5 COUNT=2", "5 100 <nil>"},
		{"auto/100", "ID=100 MIN=1 MAX=100 COUNT=100", "100/100 is no shard"},
		{"auto/100", "", "neither"},
		{"3/4", "ID=7 MIN=7 MAX=7 COUNT=1", "3 4 <nil>"},
	} {
		environment := map[string]string{}
		for pair := range strings.FieldsSeq(c.task) {
			name, value, _ := strings.Cut(pair, "=")
			environment["SLURM_ARRAY_TASK_"+name] = value
		}
		var notes strings.Builder
		result := fmt.Sprintln(resolveShard(c.flag, func(name string) string { return environment[name] }, &notes))
		Says(t, result+notes.String(), c.want)
	}
}

func TestNoCommandTakesASchemeForAFolder(t *testing.T) {
	const other = "hdfs://localhost/x"
	snapshots := Repo("testdata/snapshots.jsonl")
	corpus := Repo("testdata/corpus")
	t.Chdir(t.TempDir())
	for _, args := range [][]string{
		{"index", "add", "--cache-dir", "cache", "--index", other, snapshots},
		{"index", "add", "--index", "index", other},
		{"index", "add", "--index", "index", "--cache-dir", other, snapshots},
		{"run", "--robots", snapshots, "--out", other, corpus},
		{"run", "--robots", snapshots, "--out", "out", other},
		{"run", "--robots", snapshots, "--out", "out", "--policy", other, corpus},
		{"run", "--index", other, "--out", "out", corpus},
		{"run", "--config", other},
		{"report", other},
		{"verify", other},
	} {
		var output strings.Builder
		status := execute(t.Context(), args, &output, &output)
		Equal(t, fmt.Sprint(args, " failed"), status != exitDone, true)
		Says(t, output.String(), other)
		Equal(t, fmt.Sprint(args, " made files"), len(Must(os.ReadDir("."))), 0)
	}
}
