//go:build integration

package integration

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/robotsieve/robotsieve/internal/formats/arrowipc"
	"github.com/robotsieve/robotsieve/internal/formats/pq"
	"github.com/robotsieve/robotsieve/internal/storage"
	"github.com/robotsieve/robotsieve/internal/table"
	. "github.com/robotsieve/robotsieve/internal/testkit"
)

func check(t *testing.T, args ...string) string {
	t.Helper()
	python := program(t, "python3")
	Need(t, exec.CommandContext(t.Context(), python, "-c", "import pyarrow, duckdb").Run())
	return run(t, python, append([]string{"readers.py"}, args...)...)
}

var keeps = map[string]func(int) bool{"third": func(row int) bool { return row%3 != 1 }, "all": func(int) bool { return true }, "late": func(row int) bool { return row >= 5 }}

// copyAll writes what Copy makes of each file, for pyarrow to hold against the file.
func copyAll(t *testing.T, dir string) (out string) {
	t.Helper()
	out = t.TempDir()
	for _, file := range Must(storage.List(t.Context(), dir)) {
		for name, keep := range keeps {
			for _, groupRows := range []int64{1 << 18, 4} {
				var reader table.Reader
				if strings.HasSuffix(file.Rel, ".arrow") {
					reader = Must(arrowipc.Open(t.Context(), file.Info))
				} else if r, err := pq.Open(t.Context(), file.Info); strings.Contains(file.Rel, "hadoop_lz4") {
					Fails(t, err, "legacy LZ4")
					continue
				} else {
					Check(t, err)
					reader, r.Limits.GroupRows = r, max(groupRows, r.Rows()/7)
				}
				c, err := Copy(t.Context(), reader, nil, false, keep)
				if err != nil {
					t.Fatal(file.Rel, ": ", err)
				}
				for kind, output := range map[string]*bytes.Buffer{"kept": &c.Kept, "dropped": &c.Dropped, "annotated": &c.Annotated} {
					Write(t, out, fmt.Sprintf("%s/%s-%d/%s", file.Rel, name, groupRows, kind), output.Bytes())
				}
			}
		}
	}
	return out
}

func TestApacheTestFiles(t *testing.T) {
	dir := Shared(t, "real/parquet")
	Says(t, check(t, "copies", dir, copyAll(t, dir)), fmt.Sprint(len(Must(os.ReadDir(dir)))-2, " files agree"))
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
