//go:build integration

package integration

import (
	"errors"
	"os"
	"regexp"
	"testing"

	. "github.com/robotsieve/robotsieve/internal/testutil"
)

func TestDeltaTables(t *testing.T) {
	run(t, program(t, "python3"), "-B", "delta_tables.py", binary, t.TempDir())
}

func TestIcebergRecipe(t *testing.T) {
	python := os.Getenv("ICEBERG_PYTHON")
	if python == "" {
		Need(t, errors.New("ICEBERG_PYTHON does not name a Python with pyiceberg"))
	}
	block := regexp.MustCompile("(?s)`live.py`:\n\n```python\n(.*?)```")
	recipe := block.FindStringSubmatch(Read(Repo("docs/inputs-and-outputs.md")))
	if recipe == nil {
		t.Fatal("docs/inputs-and-outputs.md has no live.py")
	}
	dir := t.TempDir()
	Write(t, dir, "live.py", recipe[1])
	run(t, python, "-B", "iceberg_recipe.py", binary, dir)
}
