//go:build integration

package integration

import (
	"os/exec"
	"testing"

	. "github.com/robotsieve/robotsieve/internal/testutil"
)

func TestCarriedColumnsKeepTheirTypes(t *testing.T) {
	python := program(t, "python3")
	Need(t, exec.CommandContext(t.Context(), python, "-c", "import pyarrow").Run())
	Says(t, run(t, python, "carried.py", binary, Repo("testdata/snapshots.jsonl"), t.TempDir()), "24 columns agree")
}
