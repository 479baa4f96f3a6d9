package main

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/spf13/cobra"

	. "github.com/robotsieve/robotsieve/internal/testutil"
)

const referenceHead = `# Commands and flags

This is the ` + "`--help`" + ` of every command. The flags that they share are listed once, under the first.

<!-- Generated: go test ./cmd/filter -run Golden -update -->
`

func TestGoldenReference(t *testing.T) {
	page := Repo("docs/reference.md")
	got := referenceHead + referenceOf(t, new(app).rootCommand())
	if *update {
		Write(t, "", page, got)
		return
	}
	if got != Read(page) {
		t.Error("docs/reference.md differs from the help: run go test ./cmd/filter -run Golden -update")
	}
}

// referenceOf gives a section to a command and to each below it. A group such as filter index needs none.
func referenceOf(t *testing.T, c *cobra.Command) (sections string) {
	if !c.HasParent() || !c.HasSubCommands() {
		help := helpOf(t, strings.Fields(c.CommandPath())[1:]...)
		if c.HasParent() {
			help, _, _ = strings.Cut(help, "\n"+globalFlagsTitle)
		}
		sections = fmt.Sprintf("\n## %s\n\n```text\n%s```\n", c.CommandPath(), help)
	}

	for _, command := range c.Commands() {
		sections += referenceOf(t, command)
	}
	return sections
}

func helpOf(t *testing.T, command ...string) string {
	t.Helper()
	var stdout, stderr strings.Builder
	status := execute(t.Context(), append(command, "--help"), &stdout, &stderr)
	Equal(t, "status", status, exitDone)
	Equal(t, "standard error", stderr.String(), "")
	return stdout.String()
}

func TestHelpStartsWithTheFlagsOfAFirstRun(t *testing.T) {
	help := helpOf(t, "run")
	firstGroup := regexp.MustCompile(`(?m)^A first run:\n(.+\n)+`).FindString(help)
	var names []string
	for _, match := range regexp.MustCompile(`(?m)^ {6}--([a-z-]+)`).FindAllStringSubmatch(firstGroup, -1) {
		names = append(names, match[1])
	}
	Equal(t, "first flags", names, []string{"out", "fetch", "index", "policy", "dry-run", "config"})

	if strings.Contains(help, "\nFlags:\n") {
		t.Errorf("a flag belongs to no group:\n%s", help)
	}
}
