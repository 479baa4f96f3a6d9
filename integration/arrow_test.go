//go:build integration

package integration

import (
	"os/exec"
	"testing"

	. "github.com/robotsieve/robotsieve/internal/testutil"
)

func TestArrowReadsBackInPyarrowAndPolars(t *testing.T) {
	python := program(t, "python3")
	Need(t, exec.CommandContext(t.Context(), python, "-c", "import pyarrow, polars").Run())
	Says(t, run(t, python, "arrow_readers.py", binary, t.TempDir()), "48 files agree")
}
