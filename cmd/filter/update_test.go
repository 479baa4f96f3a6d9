package main

import (
	"os"
	"regexp"
	"strings"
	"testing"

	. "github.com/robotsieve/robotsieve/internal/testkit"
)

func TestUpdateAsTheManualShows(t *testing.T) {
	_, section, _ := strings.Cut(Read(Repo("docs/updating.md")), "## Update a run")
	section, _, _ = strings.Cut(section, "\n## ")
	examples := os.DirFS(Repo("testdata"))
	t.Chdir(t.TempDir())
	Check(t, os.CopyFS("testdata", examples))

	steps := regexp.MustCompile("(?m)^\\$ filter (.+)\n([^$`]*)").FindAllStringSubmatch(section, -1)
	Equal(t, "commands", len(steps), 9)
	for _, step := range steps {
		stdout, _ := filter(t, 0, step[1])
		Says(t, stdout, strings.Split(step[2], "…\n")...)
	}

	Write(t, ".", "job.yaml", "inputs: [testdata/corpus]\nindex: idx\nout: out\npolicy: cautious\nupdate: true\n")
	stdout, _ := filter(t, 0, "run --json --config job.yaml")
	Says(t, stdout, `"decided_again": true`, `"now_dropped": 3`)
}
