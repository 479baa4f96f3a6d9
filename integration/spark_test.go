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
	"time"

	. "github.com/robotsieve/robotsieve/internal/testutil"
	"github.com/robotsieve/robotsieve/internal/testutil/ccfake"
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

// sparkJob runs the example on two executors. The output is whole once the command has ended.
func sparkJob(t *testing.T, args ...string) (*exec.Cmd, *bytes.Buffer) {
	t.Helper()
	submit := program(t, "spark-submit")
	python := program(t, "python3")
	// The local cluster writes below SPARK_HOME, so it gets a folder of links.
	home := t.TempDir()
	installed := strings.TrimSpace(run(t, python, "-c", "import pyspark; print(pyspark.__path__[0])"))
	for _, part := range []string{"bin", "jars", "python"} {
		Check(t, os.Symlink(filepath.Join(installed, part), filepath.Join(home, part)))
	}

	args = append([]string{
		"--master", "local-cluster[2,1,1024]",
		"--conf", "spark.driver.host=127.0.0.1", "--conf", "spark.ui.enabled=false",
		Repo("configs/spark/driver.py"), "--binary", binary,
	}, args...)
	command := exec.CommandContext(t.Context(), submit, args...)
	var output bytes.Buffer
	command.Env = append(os.Environ(),
		"SPARK_HOME="+home, "SPARK_SCALA_VERSION=2.13", "PYSPARK_PYTHON="+python, "SPARK_LOCAL_IP=127.0.0.1")
	command.Stdout = &output
	command.Stderr = &output
	command.Dir = t.TempDir()
	return command, &output
}

// The odd sites refuse only after their rows were fetched, so a fetch that did not get the run's policy keeps them.
func TestSparkFetchesRunsAndReports(t *testing.T) {
	const sites = 12
	older := ccfake.Crawl{ID: "CC-MAIN-2026-44"}
	newer := ccfake.Crawl{ID: "CC-MAIN-2026-48"}
	corpus := t.TempDir()
	for n := range sites {
		origin := fmt.Sprintf("https://site%d.example", n)
		capture := ccfake.Capture{URL: origin + "/robots.txt", Status: 200, Body: "# no rules\n"}
		capture.Time = time.Date(2026, time.November, 1, 0, 0, n, 0, time.UTC)
		older.Captures = append(older.Captures, capture)
		capture.Time = capture.Time.AddDate(0, 0, 25)
		if n%2 == 1 {
			capture.Body = "User-agent: __usage_ai-training\nDisallow: /\n"
		}
		newer.Captures = append(newer.Captures, capture)
		Write(t, corpus, fmt.Sprintf("%d.jsonl", n), `{"link":"`+origin+`/","date":"2026-11-02"}`+"\n")
	}
	server := ccfake.Start(t, ccfake.Build(older, newer), ccfake.Quirks{})

	index := t.TempDir()
	out := t.TempDir()
	command, output := sparkJob(t, "--shards", "3", "--index", index, "--out", out, "--input", corpus,
		"--fetch", "--fetch-shards", "2", "--run-flags=--policy cautious --url-column=link",
		"--fetch-flags=--rate 1000 --cc-base "+server.URL+" --cc-collinfo "+server.ListURL)
	if err := command.Run(); err != nil {
		t.Fatal(err, output.String()[max(output.Len()-4000, 0):])
	}
	for n := range sites {
		kept := Read(out, "kept", fmt.Sprintf("%d.jsonl", n)) != ""
		Equal(t, fmt.Sprint("site ", n, " is kept"), kept, n%2 == 0)
	}
	Says(t, Read(out, "report", "summary.json"), "cautious")
	Says(t, run(t, binary, "index", "info", "--index", index), "in 1 layer")
	run(t, binary, "verify", "--index", index, out)
}

// The fetch reads no config file, and would get the evidence for another policy than the run's.
func TestSparkRefusesToFetchForAConfigFile(t *testing.T) {
	output, err := exec.CommandContext(t.Context(), program(t, "python3"), "-B", Repo("configs/spark/driver.py"),
		"--binary", binary, "--shards", "1", "--index", "idx", "--out", "out", "--input", "corpus",
		"--fetch", "--run-flags=--config job.yaml").CombinedOutput()
	Fails(t, err, "exit status 2")
	Says(t, string(output), "give its --policy")
}

func TestSparkWithAnExecutorKilled(t *testing.T) {
	index := t.TempDir()
	out := t.TempDir()
	command, output := sparkJob(t, "--shards", "4", "--index", index,
		"--source", captures()[0], "--source", captures()[1], "--out", out, "--input", filepath.Join(data, "text"))
	_, want := localRun(t)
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
