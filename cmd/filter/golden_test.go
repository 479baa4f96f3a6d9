package main

import (
	"bytes"
	"flag"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/parquet-go/parquet-go"

	. "github.com/robotsieve/robotsieve/internal/testutil"
)

var update = flag.Bool("update", false, "write the golden files again; review the changes like code")

// A golden file is a session in a terminal: lines that start with "$ " are commands, and the rest is what
// they print. "$ show FILE" prints a file, and reads Parquet with another reader than ours.
func TestGolden(t *testing.T) {
	for _, name := range Must(filepath.Glob(Repo("cmd/filter/testdata/golden/*.txt"))) {
		t.Run(filepath.Base(name), func(t *testing.T) {
			want := Read(name)
			got := replay(t, want)
			if *update {
				Write(t, "", name, got)
				return
			}
			compareLines(t, got, want)
		})
	}
}

func compareLines(t *testing.T, got, want string) {
	t.Helper()
	gotLines := strings.Split(got, "\n")
	wantLines := strings.Split(want, "\n")
	for i := range min(len(gotLines), len(wantLines)) {
		Equal(t, fmt.Sprint("line ", i+1), gotLines[i], wantLines[i])
	}
	Equal(t, "lines", len(gotLines), len(wantLines))
}

func replay(t *testing.T, session string) string {
	dir := Must(filepath.EvalSymlinks(t.TempDir()))
	Check(t, os.CopyFS(dir, os.DirFS(Repo("testdata"))))
	Check(t, os.CopyFS(filepath.Join(dir, "cases"), os.DirFS(Repo("cmd/filter/testdata/cases"))))
	t.Chdir(dir)

	var out strings.Builder
	for _, step := range stepsOf(session) {
		words := strings.Fields(step.command)
		out.WriteString("$ " + step.command + "\n")
		if words[0] == "show" {
			out.WriteString(showFile(t, words[1]))
		} else {
			out.WriteString(transcribe(t, words[1:]))
		}
		out.WriteString("\n")
	}
	return steady(strings.ReplaceAll(out.String(), dir, "WORK"))
}

func transcribe(t *testing.T, args []string) string {
	var stdout, stderr bytes.Buffer
	status := execute(t.Context(), args, &stdout, &stderr)
	for line := range strings.Lines(stderr.String()) {
		stdout.WriteString("! " + line)
	}
	if status != exitDone {
		fmt.Fprintf(&stdout, "[exit %d]\n", status)
	}
	return stdout.String()
}

// unsteady matches what depends on the clock, the folder's name or a compressor.
var unsteady = []*regexp.Regexp{
	regexp.MustCompile(`(?m)^(Time +).+`),
	regexp.MustCompile(`(?m)^(Index  .*, )[\d.]+ k?B`),
	regexp.MustCompile(`(?m)^(Manifest +SHA-256 )\w{64}`),
	regexp.MustCompile(`("(?:started_at|manifest_sha256)": )".+"`),
	regexp.MustCompile(`(On disk +)[\d.]+ k?B`),
	regexp.MustCompile(`("size": )\d+,\n *"sha256": "\w+"`),
	regexp.MustCompile(`("segments": \d+,\n *"bytes": )\d+`),
	regexp.MustCompile(`("tool": )".*"`),
	regexp.MustCompile(`("Public Suffix List: )[^"]+`),
}

func steady(text string) string {
	for _, pattern := range unsteady {
		text = pattern.ReplaceAllString(text, "${1}…")
	}
	return text
}

func showFile(t *testing.T, name string) string {
	if filepath.Ext(name) != ".parquet" {
		return Read(name)
	}
	reader := parquet.NewReader(strings.NewReader(Read(name)))
	fields := reader.Schema().Fields()
	var lines, header []string
	for _, field := range fields {
		header = append(header, fmt.Sprintf("%s:%s", field.Name(), field.Type()))
	}
	lines = append(lines, strings.Join(header, " | "))

	rows := make([]parquet.Row, reader.NumRows())
	n, err := reader.ReadRows(rows)
	if err != io.EOF {
		Check(t, err)
	}
	Equal(t, "rows", n, len(rows))
	for _, row := range rows {
		var cells []string
		for i, value := range row {
			cells = append(cells, showValue(value, fields[i].Type()))
		}
		lines = append(lines, strings.Join(cells, " | "))
	}
	return strings.Join(lines, "\n") + "\n"
}

func showValue(value parquet.Value, kind parquet.Type) string {
	switch {
	case value.IsNull():
		return "null"
	case strings.Contains(kind.String(), "MILLIS"):
		return time.UnixMilli(value.Int64()).UTC().Format(time.RFC3339)
	case strings.Contains(kind.String(), "MICROS"):
		return time.UnixMicro(value.Int64()).UTC().Format(time.RFC3339)
	case value.Kind() == parquet.ByteArray:
		return fmt.Sprintf("%q", value.String())
	}
	return value.String()
}
