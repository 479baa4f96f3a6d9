package main

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/array"
	"github.com/apache/arrow/go/v17/arrow/ipc"
	"github.com/apache/arrow/go/v17/arrow/memory"

	"github.com/robotsieve/robotsieve/internal/rundir"
	. "github.com/robotsieve/robotsieve/internal/testutil"
)

// A child is filter decide at the other end of two pipes.
type child struct {
	in     *os.File
	out    *bufio.Reader
	stderr bytes.Buffer
	status chan int
}

func startDecide(ctx context.Context, t *testing.T, flags string) *child {
	stdin, in, err := os.Pipe()
	Check(t, err)
	out, stdout, err := os.Pipe()
	Check(t, err)
	original := os.Stdin
	os.Stdin = stdin
	t.Cleanup(func() {
		os.Stdin = original
		_ = in.Close() // most tests have closed it
	})

	c := &child{in: in, out: bufio.NewReader(out), status: make(chan int, 1)}
	go func() {
		c.status <- execute(ctx, strings.Fields("decide --index idx "+flags), stdout, &c.stderr)
		_ = stdout.Close()
	}()
	return c
}

func (c *child) ask(line string) string {
	Must(io.WriteString(c.in, line+"\n"))
	return Must(c.out.ReadString('\n'))
}

func (c *child) end(t *testing.T, status int) (rest string) {
	t.Helper()
	Check(t, c.in.Close())
	rest = string(Must(io.ReadAll(c.out)))
	Equal(t, "status", <-c.status, status)
	return rest
}

const ferryPage = "http://news.example/2026/ferry-times"

func TestDecideAnswersEachLine(t *testing.T) {
	inExample(t)
	c := startDecide(t.Context(), t, "")
	for _, line := range [][2]string{
		{ferryPage + "\t2026-11-20", "rule"},
		{`{"url":"` + ferryPage + `","date":1795161600}`, "rule"},
		{"", "invalid_url"},
		{`{"url":`, "invalid_url"},
		{ferryPage, "invalid_time"},
		{ferryPage + "\t01/02/2026", "invalid_time"},
		{ferryPage + strings.Repeat("x", 16<<20) + "\t2026-11-20", "invalid_url"},
		{ferryPage + "\t2026-11-20\r", "rule"},
	} {
		Says(t, c.ask(line[0]), `"robots_reason":"`+line[1]+`"`)
	}
	Equal(t, "after the end", c.end(t, exitDone), "")
	Says(t, c.stderr.String(), "row 3", "one JSON object", "row 5", "--assume-time", "row 6", "--time-format")

	c = startDecide(t.Context(), t, "--assume-time 2026-11-20")
	Says(t, c.ask(ferryPage), `"robots_keep":false`, `"robots_basis":"assumed"`)
	c.ask(ferryPage + ",2026-11-20T08:00:00Z")
	c.end(t, exitDone)
	Says(t, c.stderr.String(), "row 2", "put a tab between them")
}

func TestDecideAgreesWithRun(t *testing.T) {
	cases := Shared(t, "cases")
	t.Chdir(t.TempDir())
	pages := filepath.Join(cases, "pages.jsonl")
	filter(t, 0, "index add --index idx "+filepath.Join(cases, "snapshots.jsonl"))
	filter(t, 0, "run --index idx --policy cautious --write annotated --out out "+pages)

	c := startDecide(t.Context(), t, "--policy cautious")
	annotated := strings.Split(Read("out/annotated/pages.jsonl"), "\n")
	for i, line := range strings.Split(strings.TrimSpace(Read(pages)), "\n") {
		var got, want map[string]json.RawMessage
		Check(t, json.Unmarshal([]byte(c.ask(line)), &got))
		Check(t, json.Unmarshal([]byte(annotated[i]), &want))
		for name := range want {
			if strings.HasPrefix(name, "robots_") {
				Equal(t, line+" "+name, string(got[name]), string(want[name]))
			}
		}
	}
	c.end(t, exitDone)
}

func TestDecideArrow(t *testing.T) {
	inExample(t)
	filter(t, 0, "run --index idx --out out corpus")
	var manifest rundir.Manifest
	Check(t, json.Unmarshal([]byte(Read("out/manifest.json")), &manifest))

	c := startDecide(t.Context(), t, "--arrow")
	verdicts := Must(ipc.NewReader(c.out)) // before anything is sent
	Equal(t, "metadata", verdicts.Schema().Metadata().ToMap(),
		map[string]string{"index_identity": manifest.Settings.Index, "policy_sha256": manifest.Settings.Policy})

	schema := arrow.NewSchema([]arrow.Field{
		{Name: "date", Type: &arrow.TimestampType{Unit: arrow.Nanosecond, TimeZone: "Asia/Tokyo"}, Nullable: true},
		{Name: "url", Type: arrow.BinaryTypes.LargeString, Nullable: true},
	}, nil)
	pages := ipc.NewWriter(c.in, ipc.WithSchema(schema))
	timed := `{"url":"` + ferryPage + `","date":"2026-11-20T08:00:00Z"}`
	for rows, want := range map[string]string{
		`[]`:              `[]`,
		`[` + timed + `]`: `["rule"]`,
		`[{"url":null},{"url":"` + ferryPage + `"},` + timed + `]`: `["invalid_url" "invalid_time" "rule"]`,
	} {
		record, _, err := array.RecordFromJSON(memory.DefaultAllocator, schema, strings.NewReader(rows))
		Check(t, err)
		Check(t, pages.Write(record))
		reasons := Must(verdicts.Read()).Column(verdicts.Schema().FieldIndices("robots_reason")[0])
		Equal(t, rows, reasons.String(), want)
	}
	Equal(t, "the end marker", c.end(t, exitDone), "\xff\xff\xff\xff\x00\x00\x00\x00")

	for input, says := range map[string]string{ferryPage: "stream form", "\xff\xff\xff\xff\x08\x00": "cut"} {
		c = startDecide(t.Context(), t, "--arrow --json")
		Must(ipc.NewReader(c.out))
		Must(io.WriteString(c.in, input))
		Equal(t, "after the schema", c.end(t, exitFailed), "")
		Says(t, c.stderr.String(), says)
	}
}

// The URLs repeat with a period that does not divide the batch, so that no two parts start alike.
func TestDecideGivesTheSameVerdictsOnAnyNumberOfCores(t *testing.T) {
	inExample(t)
	urls := []string{
		ferryPage, "no URL", "https://www.recipes.example/soup", "https://wiki.example/", "https://unknown.example/",
		"https://photos.example/1", "https://www.forum.example/2",
	}
	schema := arrow.NewSchema([]arrow.Field{{Name: "url", Type: arrow.BinaryTypes.String}}, nil)
	builder := array.NewRecordBuilder(memory.DefaultAllocator, schema)
	for row := range 3001 {
		builder.Field(0).(*array.StringBuilder).Append(urls[row%len(urls)])
	}
	pages := builder.NewRecord()

	verdictsOn := func(cores int) arrow.Record {
		defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(cores))
		c := startDecide(t.Context(), t, "--arrow --policy cautious --assume-time 2026-11-20")
		answers := Must(ipc.NewReader(c.out))
		Check(t, ipc.NewWriter(c.in, ipc.WithSchema(schema)).Write(pages))
		verdicts := Must(answers.Read())
		c.end(t, exitDone)
		Says(t, c.stderr.String(), "of 3,001 rows")
		return verdicts
	}

	want := verdictsOn(1)
	Says(t, fmt.Sprint(want), "https://recipes.example", "invalid_url", "no_capture")
	Equal(t, "rows", want.NumRows(), pages.NumRows())
	Equal(t, "the same on four cores", array.RecordEqual(verdictsOn(4), want), true)
}

// A damaged index must never read as a site without robots.txt.
func TestDecideFailsOnDamage(t *testing.T) {
	inExample(t)
	for _, name := range Must(filepath.Glob("idx/layers/*/*")) {
		data := []byte(Read(name))
		for i := len(data) / 8; i < len(data)*3/4; i++ {
			data[i] ^= 0x55
		}
		Check(t, os.WriteFile(name, data, 0o600))
	}
	c := startDecide(t.Context(), t, "")
	Must(io.WriteString(c.in, ferryPage+"\t2026-11-20\n"))
	Equal(t, "answers", c.end(t, exitFailed), "")
}

func TestDecideIsInterruptedWhileItWaits(t *testing.T) {
	inExample(t)
	ctx, cancel := context.WithCancel(t.Context())
	c := startDecide(ctx, t, "")
	c.ask("")
	cancel()
	Equal(t, "status", <-c.status, exitInterrupted)
}

func TestExplainSeveral(t *testing.T) {
	inExample(t)
	const explain = "explain --index idx --at 2026-11-20 "
	const other = "https://forum.example/t/knots"
	first, _ := filter(t, 0, explain+ferryPage)
	second, _ := filter(t, 0, explain+other)
	both, _ := filter(t, 0, explain+ferryPage+" "+other)
	Equal(t, "text", both, first+"\n"+second)

	both, _ = filter(t, 0, explain+"--json "+ferryPage+" "+other)
	var list []struct{ URL string }
	Check(t, json.Unmarshal([]byte(both), &list))
	Equal(t, "JSON", list, []struct{ URL string }{{ferryPage}, {other}})
}
