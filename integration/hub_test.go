//go:build integration

package integration

import (
	"os/exec"
	"testing"

	. "github.com/robotsieve/robotsieve/internal/testutil"
)

func TestHuggingFaceFoldersLoadAgain(t *testing.T) {
	python := program(t, "python3")
	const installed = "import importlib.metadata as m; m.version('datasets')"
	Need(t, exec.CommandContext(t.Context(), python, "-c", installed).Run())

	t.Setenv("HF_HUB_OFFLINE", "1")
	t.Setenv("HF_DATASETS_OFFLINE", "1")
	t.Setenv("HF_HOME", t.TempDir())
	Says(t, run(t, python, "hub_folders.py", binary, t.TempDir()), "every folder loads")
}
