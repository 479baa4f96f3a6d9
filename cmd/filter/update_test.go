package main

import (
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"

	. "github.com/robotsieve/robotsieve/internal/testutil"
)

func TestUpdateFetchesForNewFiles(t *testing.T) {
	t.Chdir(t.TempDir())
	_, flags := startWayback(t)
	line := "run --fetch=wayback --update --index idx --out out corpus" + flags
	for n := range 2 {
		Write(t, "corpus", fmt.Sprint(n, ".jsonl"), rowOf(siteURL(n)+"/page"))
		filter(t, 0, line)
		Equal(t, "origins", int(indexInfo(t, "idx").Origins), n+1)
	}
	filter(t, 0, "verify --index idx out")
}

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
	Says(t, stdout, `"decided_again": true`, `"now_dropped": 1`)
}
