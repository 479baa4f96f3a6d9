//go:build integration

package integration

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	. "github.com/robotsieve/robotsieve/internal/testutil"
	"github.com/robotsieve/robotsieve/internal/testutil/waybackfake"
)

func TestKilledFetch(t *testing.T) {
	const sites = 200
	var captures []waybackfake.Capture
	var rows strings.Builder
	for n := range sites {
		origin := fmt.Sprintf("https://site%d.example", n)
		captures = append(captures, waybackfake.Capture{
			URL:  origin + "/robots.txt",
			Time: time.Date(2026, time.November, 10, 0, 0, n, 0, time.UTC),
			Body: fmt.Sprintf("User-agent: GPTBot\nDisallow: /%d\n", n),
		})
		fmt.Fprintf(&rows, `{"url":"%s/","date":"2026-11-20"}`+"\n", origin)
	}
	archive := waybackfake.Start(t, captures...)
	corpus := Write(t, t.TempDir(), "a.jsonl", rows.String())
	args := func(index, rate string) []string {
		flags := strings.Fields("fetch --from wayback --rate " + rate + " --wayback-base " + archive.URL)
		return append(flags, "--index", index, corpus)
	}
	identity := func(index string) string {
		info := run(t, binary, "index", "info", "--json", "--index", index)
		return regexp.MustCompile(`"identity": "(\w+)"`).FindStringSubmatch(info)[1]
	}

	whole := t.TempDir()
	run(t, binary, args(whole, "5000")...)
	undisturbed := len(archive.Requests())

	index := t.TempDir()
	journalHasAnswers := func() bool {
		names := Must(filepath.Glob(filepath.Join(index, ".staging", "fetch-*", "journal", "*")))
		return len(names) > 0 && Must(os.Stat(names[0])).Size() > 0
	}
	command := exec.CommandContext(t.Context(), binary, args(index, "50")...)
	Check(t, command.Start())
	await(t, "a synced journal", journalHasAnswers)
	Check(t, command.Process.Kill())
	Fails(t, command.Wait())
	before := len(archive.Requests())

	run(t, binary, args(index, "5000")...)
	run(t, binary, "index", "verify", "--index", index)
	Equal(t, "identity", identity(index), identity(whole))
	Equal(t, "the answers before the kill spared requests", len(archive.Requests())-before < undisturbed, true)
}
