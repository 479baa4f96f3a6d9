package main

import (
	"fmt"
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

func TestUpdateFromAConfigFile(t *testing.T) {
	inExample(t)
	filter(t, 0, "run --index idx --out out corpus")
	Write(t, ".", "job.yaml", "inputs: [corpus]\nindex: idx\nout: out\npolicy: cautious\nupdate: true\n")
	stdout, _ := filter(t, 0, "run --json --config job.yaml")
	Says(t, stdout, `"decided_again": true`, `"now_dropped": 1`)
}
