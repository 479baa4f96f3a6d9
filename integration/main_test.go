//go:build integration

package integration

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	. "github.com/robotsieve/robotsieve/internal/testutil"
	"github.com/robotsieve/robotsieve/internal/testutil/synth"
	"github.com/robotsieve/robotsieve/storage"
)

// binary is the built command, and data the generated corpus and captures.
var binary, data string

func TestMain(m *testing.M) {
	dir := Must(os.MkdirTemp("", "integration"))
	defer os.RemoveAll(dir)
	binary = filepath.Join(dir, "filter")
	data = filepath.Join(dir, "data")
	for name, value := range map[string]string{
		"AWS_ACCESS_KEY_ID":           "test",
		"AWS_SECRET_ACCESS_KEY":       "testsecret",
		"AWS_REGION":                  "us-east-1",
		"AWS_EC2_METADATA_DISABLED":   "true",
		"AWS_CONFIG_FILE":             os.DevNull,
		"AWS_SHARED_CREDENTIALS_FILE": os.DevNull,
		"SOURCE_DATE_EPOCH":           "1800000000",
	} {
		Must(0, os.Setenv(name, value))
	}

	ctx := context.Background()
	output, err := exec.CommandContext(ctx, "go", "build", "-o", binary, "../cmd/filter").CombinedOutput()
	if err != nil {
		panic(string(output))
	}
	Must(0, synth.Write(ctx, data, synth.Size{Seed: 3, Origins: 30000, Documents: 48000, URLs: 400, Files: 4}))
	m.Run()
}

func program(t *testing.T, name string) string {
	t.Helper()
	path, err := exec.LookPath(name)
	Need(t, err)
	return path
}

func run(t *testing.T, name string, args ...string) string {
	t.Helper()
	output, err := exec.CommandContext(t.Context(), name, args...).CombinedOutput()
	if err != nil {
		t.Fatalf("%s %s: %v\n%s", name, args, err, output[max(len(output)-4000, 0):])
	}
	return string(output)
}

func captures() []string {
	return []string{filepath.Join(data, "snapshots.parquet"), filepath.Join(data, "warc")}
}

// localRun is the run that the others must equal.
func localRun(t *testing.T) (index, out string) {
	t.Helper()
	index = t.TempDir()
	out = t.TempDir()
	run(t, binary, append([]string{"index", "add", "--index", index}, captures()...)...)
	run(t, binary, "run", "--index", index, "--out", out, filepath.Join(data, "text"))
	return index, out
}

// dataFiles leaves out the files that say where the inputs and the index were.
func dataFiles(ctx context.Context, out string) map[string]string {
	sums := Sums(ctx, out)
	for _, name := range []string{"manifest.json", "report/summary.json", "report/report.html"} {
		if sums[name] != "" {
			sums[name] = "present"
		}
	}
	return sums
}

func await(t *testing.T, what string, ready func() bool) {
	t.Helper()
	for deadline := time.Now().Add(3 * time.Minute); !ready(); time.Sleep(2 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("gave up waiting for ", what)
		}
	}
}

func exists(pattern ...string) func() bool {
	return func() bool { return len(Must(filepath.Glob(filepath.Join(pattern...)))) > 0 }
}

func TestKilledAndInterrupted(t *testing.T) {
	index, want := localRun(t)
	out := t.TempDir()
	args := []string{"run", "--workers", "1", "--index", index, "--out", out, filepath.Join(data, "text")}
	for _, c := range []struct {
		signal os.Signal
		after  string
		status int
	}{{os.Interrupt, ".work/tmp/.*.partial", 130}, {os.Kill, ".work/files/*.json", -1}} {
		command := exec.CommandContext(t.Context(), binary, args...)
		Check(t, command.Start())
		await(t, c.after, exists(out, c.after))
		Check(t, command.Process.Signal(c.signal))
		Fails(t, command.Wait())
		Equal(t, "status", command.ProcessState.ExitCode(), c.status)
	}
	Says(t, run(t, binary, args...), "had been finished before")
	Equal(t, "files", Sums(t.Context(), out), Sums(t.Context(), want))
	store := storage.New(storage.Options{})
	for _, left := range Must(store.List(t.Context(), filepath.Join(out, ".work/tmp"))) {
		Equal(t, "bytes left in "+left.Rel, left.Size, 0)
	}
}
