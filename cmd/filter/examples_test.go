package main

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	. "github.com/robotsieve/robotsieve/internal/testutil"
)

// The examples call the test binary under the name filter.
func init() {
	if filepath.Base(os.Args[0]) == "filter" {
		os.Exit(execute(context.Background(), os.Args[1:], os.Stdout, os.Stderr))
	}
}

// A step is one command of a session in a terminal, and what it prints.
type step struct{ command, output string }

var hereDocument = regexp.MustCompile(`<<'(\w+)'$`)

// stepsOf takes lines that start with "$ " for commands. A command goes on after a backslash, and to the end of a
// here-document.
func stepsOf(session string) (steps []step) {
	var end string
	for line := range strings.Lines(session) {
		line = strings.TrimSuffix(line, "\n")
		last := len(steps) - 1
		switch {
		case end != "" || last >= 0 && strings.HasSuffix(steps[last].command, `\`):
			steps[last].command += "\n" + line
			if line == end {
				end = ""
			}
		case strings.HasPrefix(line, "$ "):
			steps = append(steps, step{command: line[len("$ "):]})
			if found := hereDocument.FindStringSubmatch(line); found != nil {
				end = found[1]
			}
		case last >= 0:
			steps[last].output += line + "\n"
		}
	}
	return steps
}

var consoleBlock = regexp.MustCompile("(?ms)^```console\n(.*?)^```")

// Every console example of the docs is run by a shell, page by page. A page starts in a folder with a clone's testdata.
func TestExamplesInTheDocs(t *testing.T) {
	_, err := exec.LookPath("sh")
	Need(t, err)
	bin := t.TempDir()
	Check(t, os.Symlink(Must(os.Executable()), filepath.Join(bin, "filter")))
	t.Setenv("PATH", bin+string(os.PathListSeparator)+os.Getenv("PATH"))

	for _, page := range []string{Repo("docs/updating.md"), Repo("docs/apply.md"), Repo("docs/publishers.md")} {
		t.Run(filepath.Base(page), func(t *testing.T) {
			dir := t.TempDir()
			Check(t, os.CopyFS(filepath.Join(dir, "testdata"), os.DirFS(Repo("testdata"))))
			for _, block := range consoleBlock.FindAllStringSubmatch(Read(page), -1) {
				for _, step := range stepsOf(block[1]) {
					step.check(t, dir)
				}
			}
		})
	}
}

// check compares all that the command prints, but for progress and warnings, which an example may leave out.
// In the example, "…" stands for any text. A command may fail only if the example shows its error.
func (s step) check(t *testing.T, dir string) {
	t.Helper()
	shell := exec.CommandContext(t.Context(), "sh", "-c", s.command)
	shell.Dir = dir
	var stderr strings.Builder
	shell.Stderr = &stderr
	stdout, err := shell.Output()
	if err != nil && !strings.Contains(s.output, "filter: ") {
		t.Fatalf("$ %s\n%s%s%v", s.command, stdout, &stderr, err)
	}

	var warnings, failure string
	for line := range strings.Lines(stderr.String()) {
		if strings.HasPrefix(line, "warning: ") && strings.Contains(s.output, "warning: ") {
			warnings += line
		}
		if strings.HasPrefix(line, "filter: ") && err != nil {
			failure += line
		}
	}

	got := warnings + string(stdout) + failure
	pattern := strings.NewReplacer("…\n", "(?:.*\n)?", "…", ".*").Replace(regexp.QuoteMeta(s.output))
	if !regexp.MustCompile(`(?s)^` + pattern + `$`).MatchString(got) {
		t.Errorf("$ %s\nprints:\n%s\nbut the example shows:\n%s", s.command, got, s.output)
	}
}
