package main

import (
	"os"
	"strings"
	"testing"

	. "github.com/robotsieve/robotsieve/internal/testutil"
)

// However an error reaches the user, it must name the flag that helps.
func TestAdviceNamesFlags(t *testing.T) {
	robots := Repo("testdata/snapshots.jsonl")
	t.Chdir(t.TempDir())
	Check(t, os.WriteFile("a.jsonl", []byte(`{"url":"https://a.example/","date":"2026-11-20"}`+"\n"), 0o666))
	Check(t, os.WriteFile("b.jsonl", []byte(`{"x":1}`+"\n"), 0o666))
	say := func(line string) string {
		var output strings.Builder
		args := strings.Fields(line)
		if args[0] == "run" && !strings.Contains(line, "--index") {
			args = append(args, "--robots", robots)
		}
		execute(t.Context(), args, &output, &output)
		return output.String()
	}

	say("index add --index index " + robots)
	say("run --index index --out out a.jsonl")
	Says(t, say("run --out out --write none a.jsonl"), "--write ([kept verdicts] then, [] now): give --update")
	Says(t, say("run --json --dry-run b.jsonl"), `"error": "there is no URL column: name it with --url-column`)
	Check(t, os.Remove("a.jsonl"))
	Says(t, say("verify --index index out"), "If it has moved, give --input.")
}
