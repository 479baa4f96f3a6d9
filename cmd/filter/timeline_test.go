package main

import (
	"encoding/json"
	"fmt"
	"runtime"
	"strings"
	"testing"

	. "github.com/robotsieve/robotsieve/internal/testutil"
	"github.com/robotsieve/robotsieve/policy"
)

// indexHourlyCaptures gives site.example one capture an hour, which takes the answers in turn.
func indexHourlyCaptures(t *testing.T, index string, captures int, answers []string) {
	var lines strings.Builder
	for n := range captures {
		const line = `{"url":"https://%s/robots.txt","fetched_at":%d,%s}` + "\n"
		at := 1_700_000_000 + 3600*n
		fmt.Fprintf(&lines, line, "site.example", at, answers[n%len(answers)])
		fmt.Fprintf(&lines, line, "target.example", at, `"status":200,"body":"User-agent: *"`)
	}
	Write(t, "", index+".jsonl", lines.String())
	filter(t, exitDone, "index add --index "+index+" "+index+".jsonl")
}

// allocatedBy stands in for a command's time, which a busy machine would blur.
func allocatedBy(t *testing.T, line string) (stdout string, bytes uint64) {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	stdout, _ = filter(t, exitDone, line)
	runtime.ReadMemStats(&after)
	return stdout, after.TotalAlloc - before.TotalAlloc
}

// Each capture's source used to be found by decoding those of all the origin's captures.
func TestExplainIsLinearInTheCaptures(t *testing.T) {
	t.Chdir(t.TempDir())
	answers := []string{
		`"status":200,"body":"User-agent: *\nDisallow: /a"`,
		`"status":200,"body":"User-agent: *\nDisallow: /a"`,
		`"status":200,"body":"User-agent: *\nDisallow: /b"`,
		`"status":503`,
		`"status":301,"location":"https://target.example/robots.txt"`,
	}
	indexHourlyCaptures(t, "few", 500, answers)
	indexHourlyCaptures(t, "many", 4000, answers)

	for _, subject := range []string{"--origin site.example", "https://site.example/a"} {
		_, few := allocatedBy(t, "explain --index few "+subject)
		_, many := allocatedBy(t, "explain --index many "+subject)
		if many > 16*few {
			t.Errorf("explain %s: 8 times the captures allocate %d times as much", subject, many/few)
		}
	}

	printed, _ := allocatedBy(t, "explain --index few --json --origin site.example")
	var result struct{ Timeline []policy.Period }
	Check(t, json.Unmarshal([]byte(printed), &result))
	Equal(t, "periods", len(result.Timeline), 400)
	Equal(t, "captures of the first", result.Timeline[0].Captures, 2)
	Equal(t, "line of the last redirect", result.Timeline[399].Chain[0].Place, 999)
	Equal(t, "line of its target", result.Timeline[399].Chain[1].Place, 1000)
}
