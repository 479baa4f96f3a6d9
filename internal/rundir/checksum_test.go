package rundir_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/robotsieve/robotsieve/internal/rundir"
	. "github.com/robotsieve/robotsieve/internal/testutil"
	. "github.com/robotsieve/robotsieve/internal/testutil/testjob"
	"github.com/robotsieve/robotsieve/internal/verify"
	"github.com/robotsieve/robotsieve/pipeline"
	"github.com/robotsieve/robotsieve/storage"
)

func TestEveryFlippedBitOfARecordIsFound(t *testing.T) {
	f := rundir.Dir{Store: storage.Default, Path: t.TempDir()}
	text := rundir.Marshal(&rundir.Checkpoint{Format: rundir.CheckpointFormat, Origins: 12})
	for bit := range 8 * len(text) {
		damaged := []byte(string(text))
		damaged[bit/8] ^= 1 << (bit % 8)
		Check(t, os.WriteFile(f.Join("r.json"), damaged, 0o600))
		_, _, err := rundir.Read[rundir.Checkpoint](t.Context(), f, "r.json")
		Fails(t, err, "r.json", "damaged")
	}
}

// After a flipped bit in .work, a command gives the same report or names the file.
func TestDamageInWorkNeverChangesTheReport(t *testing.T) {
	ctx := t.Context()
	job := ExampleJob(t)
	job.Write = nil
	Must(pipeline.Run(ctx, job))
	dir := t.TempDir()
	Write(t, dir, "overrides.csv", "action,match\ndrop,poems.example\ndrop,forum.example\n")
	job.Policy = Write(t, dir, "policy.yaml", "overrides: overrides.csv\n")
	job.Update = true
	job.MaxUnknown = new(0.9)
	Must(pipeline.Run(ctx, job))
	whole := job.Out
	want := Sums(ctx, whole)

	files := Must(rundir.Dir{Store: storage.Default, Path: whole}.List(ctx))
	for rel, size := range files {
		if !strings.HasPrefix(rel, rundir.WorkDir+"/") || size == 0 {
			continue
		}
		for _, place := range []int64{size / 3, size * 3 / 4, size - 3} {
			job.Out = t.TempDir()
			Check(t, os.CopyFS(job.Out, os.DirFS(whole)))
			damaged := []byte(Read(job.Out, rel))
			damaged[place] ^= 1
			Write(t, job.Out, rel, damaged)
			step := fmt.Sprint(rel, " at ", place)

			_, err := pipeline.Report(ctx, job.Out, pipeline.ReportOptions{})
			if err != nil && !strings.Contains(err.Error(), filepath.Base(rel)) {
				Says(t, err.Error(), "Run the job again")
				_, err = pipeline.Run(ctx, job)
			}
			if err != nil {
				Says(t, err.Error(), filepath.Base(rel))
				continue
			}
			Equal(t, step, Sums(ctx, job.Out), want)
		}
	}
}

func TestVerifyNamesADamagedRecord(t *testing.T) {
	job := ExampleJob(t)
	Must(pipeline.Run(t.Context(), job))
	Write(t, job.Out, rundir.JobPath, strings.Replace(Read(job.Out, rundir.JobPath), "robotsieve", "robotsiave", 1))
	Fails(t, ErrorOf(verify.Run(t.Context(), job.Out, verify.Options{})), rundir.JobPath+" is damaged")
}
