//go:build integration

package integration

import (
	"os/exec"
	"testing"

	. "github.com/robotsieve/robotsieve/internal/testutil"
)

// Each library leans on habits of its own writer, so a sound file can still read back wrong in it.
func TestParquetReadsBackInEveryLibrary(t *testing.T) {
	python := program(t, "python3")
	Need(t, exec.CommandContext(t.Context(), python, "-c", "import duckdb, fastparquet, polars, pyarrow").Run())
	Says(t, run(t, python, "parquet_readers.py", binary, t.TempDir()), "every reader agrees")
}
