package main

import (
	"cmp"
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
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

// A block is fenced code in a page.
type block struct{ language, text string }

var fence = regexp.MustCompile("(?ms)^ *```(\\w*)\n(.*?)^ *```")

func blocksOf(page string) (blocks []block) {
	for _, match := range fence.FindAllStringSubmatch(Read(page), -1) {
		blocks = append(blocks, block{language: match[1], text: match[2]})
	}
	return blocks
}

func docPages() []string {
	return append(Must(filepath.Glob(Repo("*.md"))), Must(filepath.Glob(Repo("docs/*.md")))...)
}

// Each page starts in a folder with a clone's testdata, where the page Start has been followed.
func TestExamplesInTheDocs(t *testing.T) {
	_, err := exec.LookPath("sh")
	Need(t, err)
	bin := t.TempDir()
	Check(t, os.Symlink(Must(os.Executable()), filepath.Join(bin, "filter")))
	t.Setenv("PATH", bin+string(os.PathListSeparator)+os.Getenv("PATH"))

	start := Repo("docs/start.md")
	for _, page := range docPages() {
		t.Run(filepath.Base(page), func(t *testing.T) {
			blocks := blocksOf(page)
			hasSession := slices.ContainsFunc(blocks, func(b block) bool { return b.language == "console" })
			if hasSession && page != start {
				blocks = append(blocksOf(start), blocks...)
			}

			dir := t.TempDir()
			Check(t, os.CopyFS(filepath.Join(dir, "testdata"), os.DirFS(Repo("testdata"))))
			for _, b := range blocks {
				b.check(t, dir)
			}
		})
	}
}

// check runs a console block. An sh block needs a corpus or an outside service, so its commands are only parsed.
func (b block) check(t *testing.T, dir string) {
	t.Helper()
	if b.language == "console" {
		for _, step := range stepsOf(b.text) {
			step.check(t, dir)
		}
		return
	}

	for line := range strings.Lines(b.text) {
		line = strings.TrimSpace(strings.Replace(line, "go run ./cmd/filter", "filter", 1))
		args, isFilter := strings.CutPrefix(line, "filter ")
		switch {
		case isFilter && b.language == "sh":
			checkUsage(t, strings.Fields(args))
		case isFilter && b.language == "", strings.HasPrefix(line, "$ "):
			t.Errorf("%q is in a block that no test reads: mark it as console or sh", line)
		}
	}
}

func checkUsage(t *testing.T, args []string) {
	t.Helper()
	command, rest, err := new(app).rootCommand().Find(args)
	Check(t, err)
	Check(t, command.ParseFlags(rest))
	err = cmp.Or(command.ValidateRequiredFlags(), command.ValidateArgs(command.Flags().Args()))
	if err != nil || command.HasSubCommands() {
		t.Errorf("filter %s is wrong usage: %v", strings.Join(args, " "), err)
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
