//go:build integration

package integration

import (
	"os/exec"
	"testing"

	. "github.com/robotsieve/robotsieve/internal/testutil"
)

func TestShardsReadBackInWebDataset(t *testing.T) {
	python := program(t, "python3")
	findsBoth := "import importlib.util as u; assert u.find_spec('webdataset') and u.find_spec('pyarrow')"
	Need(t, exec.CommandContext(t.Context(), python, "-c", findsBoth).Run())
	Says(t, run(t, python, "webdataset_readers.py", binary, t.TempDir()), "5 shards agree")
}
