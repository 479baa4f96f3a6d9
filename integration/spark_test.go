//go:build integration

package integration

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	. "github.com/robotsieve/robotsieve/internal/testutil"
)

// busyExecutor finds a filter run that writes to out, and the executor above it.
func busyExecutor(out string) (task, executor int) {
	read := func(pid int, file string) string {
		text, _ := os.ReadFile(fmt.Sprintf("/proc/%d/%s", pid, file)) // the process may be gone
		return string(text)
	}
	for _, entry := range Must(os.ReadDir("/proc")) {
		task, _ = strconv.Atoi(entry.Name())
		line := read(task, "cmdline")
		if !strings.Contains(line, "\x00--out="+out+"\x00") || !strings.Contains(line, "--shard=") {
			continue
		}
		for executor = task; executor > 1; {
			if strings.Contains(read(executor, "cmdline"), "CoarseGrainedExecutorBackend") {
				return task, executor
			}
			_, parent, _ := strings.Cut(read(executor, "status"), "PPid:")
			executor = 0
			_, _ = fmt.Sscan(parent, &executor)
		}
	}
	return 0, 0
}

func TestSparkWithAnExecutorKilled(t *testing.T) {
	submit := program(t, "spark-submit")
	python := program(t, "python3")
	_, want := localRun(t)
	// The local cluster writes below SPARK_HOME, so it gets a folder of links.
	home := t.TempDir()
	installed := strings.TrimSpace(run(t, python, "-c", "import pyspark; print(pyspark.__path__[0])"))
	for _, part := range []string{"bin", "jars", "python"} {
		Check(t, os.Symlink(filepath.Join(installed, part), filepath.Join(home, part)))
	}

	index := t.TempDir()
	out := t.TempDir()
	command := exec.CommandContext(t.Context(), submit, "--master", "local-cluster[2,1,1024]",
		"--conf", "spark.driver.host=127.0.0.1", "--conf", "spark.ui.enabled=false",
		Repo("configs/spark/driver.py"), "--binary", binary, "--shards", "4",
		"--index", index, "--source", captures()[0], "--source", captures()[1],
		"--out", out, "--input", filepath.Join(data, "text"))
	var output bytes.Buffer
	command.Env = append(os.Environ(),
		"SPARK_HOME="+home, "SPARK_SCALA_VERSION=2.13", "PYSPARK_PYTHON="+python, "SPARK_LOCAL_IP=127.0.0.1")
	command.Stdout = &output
	command.Stderr = &output
	command.Dir = t.TempDir()
	Check(t, command.Start())
	var ended atomic.Bool
	result := make(chan error, 1)
	go func() {
		result <- command.Wait()
		ended.Store(true)
	}()
	var task, executor int
	await(t, "a shard of the run", func() bool {
		task, executor = busyExecutor(out)
		return executor != 0 || ended.Load()
	})
	if executor != 0 {
		Check(t, Must(os.FindProcess(executor)).Kill())
		_ = Must(os.FindProcess(task)).Kill() // it may have ended
	}
	if err := <-result; err != nil {
		t.Fatal(err, output.String()[max(output.Len()-4000, 0):])
	}
	Says(t, output.String(), "Lost executor")
	Equal(t, "files", dataFiles(t.Context(), out), dataFiles(t.Context(), want))
	run(t, binary, "verify", "--index", index, out)
}
