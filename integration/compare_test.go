//go:build integration

package integration

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	. "github.com/robotsieve/robotsieve/internal/testutil"
)

// The published figures can be repeated only while the comparison runs, and the peers still agree with us.
func TestComparison(t *testing.T) {
	python := program(t, "python3")
	Need(t, exec.CommandContext(t.Context(), python, "-c", "import duckdb, polars, pyarrow").Run())
	kept := t.TempDir()
	output := run(t, python, "-B", Repo("bench/compare.py"), "--scale", "0.002", "--repeats", "1", "--keep", kept)
	Says(t, output, "| 800 documents, `kept,verdicts`", "| 20,000 URLs, `verdicts`", "dropped by all",
		"`cp -r` and `sync`", "`retroactive`", "two workers", "| largest heap |", "lines of JSON", "`--update`")

	// With the timeline of other captures, the peers drop other rows.
	captures := filepath.Join(kept, "robotsieve-bench/data/captures-0.002-")
	const timeline = "/parsed/timeline.parquet"
	Check(t, os.Rename(captures+"0.01"+timeline, captures+"0.08"+timeline))
	for _, job := range []string{"documents", "urls"} {
		args := []string{"-B", Repo("bench/compare.py"), "--scale", "0.002", "--repeats", "1", "--keep", kept, job}
		output, err := exec.CommandContext(t.Context(), python, args...).CombinedOutput()
		Fails(t, err)
		Says(t, string(output), "do not drop the same rows")
	}
}
