package pipeline

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/robotsieve/robotsieve/internal/testutil"
	"github.com/robotsieve/robotsieve/storage"
)

func TestEveryFlippedBitOfARecordIsFound(t *testing.T) {
	f := folder{store: storage.Default, dir: t.TempDir()}
	text := marshal(&receipt{Format: receiptFormat, Origins: 12})
	for bit := range 8 * len(text) {
		damaged := []byte(string(text))
		damaged[bit/8] ^= 1 << (bit % 8)
		Check(t, os.WriteFile(f.at("r.json"), damaged, 0o600))
		_, _, err := read[receipt](t.Context(), f, "r.json")
		Fails(t, err, "r.json", "damaged")
	}
}

// After a flipped bit in .work, a command gives the same report or names the file.
func TestDamageInWorkNeverChangesTheReport(t *testing.T) {
	ctx := t.Context()
	job := example(t)
	job.Write = nil
	Must(Run(ctx, job))
	dir := t.TempDir()
	Write(t, dir, "overrides.csv", "action,match\ndrop,poems.example\ndrop,forum.example\n")
	job.Policy = Write(t, dir, "policy.yaml", "overrides: overrides.csv\n")
	job.Update = true
	job.MaxUnknown = new(0.9)
	Must(Run(ctx, job))
	whole := job.Out
	want := Sums(ctx, whole)

	files := Must(folder{store: storage.Default, dir: whole}.list(ctx))
	for rel, size := range files {
		if !strings.HasPrefix(rel, workDir+"/") || size == 0 {
			continue
		}
		for _, place := range []int64{size / 3, size * 3 / 4, size - 3} {
			job.Out = t.TempDir()
			Check(t, os.CopyFS(job.Out, os.DirFS(whole)))
			damaged := []byte(Read(job.Out, rel))
			damaged[place] ^= 1
			Write(t, job.Out, rel, damaged)
			step := fmt.Sprint(rel, " at ", place)

			_, err := Report(ctx, job.Out, ReportOptions{})
			if err != nil && !strings.Contains(err.Error(), filepath.Base(rel)) {
				Says(t, err.Error(), "Run the job again")
				_, err = Run(ctx, job)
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
	job := example(t)
	Must(Run(t.Context(), job))
	Write(t, job.Out, jobPath, strings.Replace(Read(job.Out, jobPath), "robotsieve", "robotsiave", 1))
	Fails(t, errorOf(Verify(t.Context(), job.Out, VerifyOptions{})), jobPath+" is damaged")
}
