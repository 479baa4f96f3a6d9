//go:build integration

package integration

import (
	"os/exec"
	"testing"

	. "github.com/robotsieve/robotsieve/internal/testutil"
)

// A file's metadata and dictionaries describe all of its rows, and must not describe the dropped ones in kept.
func TestMetadataFitsTheKeptRows(t *testing.T) {
	python := program(t, "python3")
	Need(t, exec.CommandContext(t.Context(), python, "-c", "import fastparquet, pandas, pyarrow").Run())
	Says(t, run(t, python, "subsets.py", binary, Repo("testdata/snapshots.jsonl"), t.TempDir()), "every check holds")
}
