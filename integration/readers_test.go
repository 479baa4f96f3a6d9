//go:build integration

package integration

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/robotsieve/robotsieve/internal/format"
	"github.com/robotsieve/robotsieve/internal/format/pq"
	"github.com/robotsieve/robotsieve/internal/format/table"
	. "github.com/robotsieve/robotsieve/internal/testutil"
	"github.com/robotsieve/robotsieve/storage"
)

func check(t *testing.T, args ...string) string {
	t.Helper()
	python := program(t, "python3")
	Need(t, exec.CommandContext(t.Context(), python, "-c", "import pyarrow, duckdb").Run())
	return run(t, python, append([]string{"readers.py"}, args...)...)
}

var keeps = map[string]Keep{
	"third": func(row int) bool { return row%3 != 1 },
	"all":   func(int) bool { return true },
	"late":  func(row int) bool { return row >= 5 },
}

// copyAll writes what Copy makes of each file, for pyarrow to hold against the file.
func copyAll(t *testing.T, dir string) (out string) {
	t.Helper()
	out = t.TempDir()
	store := storage.New(storage.Options{})
	for _, file := range Must(store.List(t.Context(), dir)) {
		for name, keep := range keeps {
			for _, groupRows := range []int64{1 << 18, 4} {
				c, err := Copy(t.Context(), Must(openTable(t, store, file, groupRows)), nil, false, keep)
				if err != nil {
					t.Fatal(file.Rel, ": ", err)
				}
				folder := filepath.Join(out, file.Rel, fmt.Sprintf("%s-%d", name, groupRows))
				Write(t, folder, "kept", c.Kept.Bytes())
				Write(t, folder, "dropped", c.Dropped.Bytes())
				Write(t, folder, "annotated", c.Annotated.Bytes())
			}
		}
	}
	return out
}

// openTable limits a Parquet file's row groups to groupRows, or to a seventh of the file if that is more.
func openTable(t *testing.T, store *storage.Store, file storage.Entry, groupRows int64) (table.Reader, error) {
	t.Helper()
	reader, err := format.Detect(file.Rel).Open(t.Context(), store, file.Info, nil)
	if err != nil {
		return nil, err
	}
	if r, ok := reader.(*pq.Reader); ok {
		r.Limits.GroupRows = max(groupRows, r.Rows()/7)
	}
	return reader, nil
}

func TestApacheTestFiles(t *testing.T) {
	dir := Shared(t, "real/parquet")
	Says(t, check(t, "copies", dir, copyAll(t, dir)), fmt.Sprint(len(Must(os.ReadDir(dir))), " files agree"))
}

func TestFilesThatPyarrowWrites(t *testing.T) {
	dir := t.TempDir()
	check(t, "write", dir)
	Says(t, check(t, "copies", dir, copyAll(t, dir)), "9 files agree")
}

func TestReportEqualsDuckDB(t *testing.T) {
	for name, args := range map[string][]string{
		"generated": {"--robots", captures()[0], "--policy", "cautious", filepath.Join(data, "text")},
		"real":      {"--robots", Shared(t, "real/robots"), "--policy", "cautious", Shared(t, "real/pages.parquet")},
	} {
		out := t.TempDir()
		run(t, binary, append([]string{"run", "--out", out, "--write", "kept,dropped,annotated,verdicts"}, args...)...)
		Says(t, name+": "+check(t, "report", out), "the report agrees")
	}
}
