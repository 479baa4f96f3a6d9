package main

import (
	"archive/tar"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/array"
	"github.com/apache/arrow/go/v17/arrow/ipc"
	"github.com/apache/arrow/go/v17/arrow/memory"
	"github.com/parquet-go/parquet-go"

	"github.com/robotsieve/robotsieve/internal/apply"
	"github.com/robotsieve/robotsieve/internal/compress"
	"github.com/robotsieve/robotsieve/internal/rundir"
	. "github.com/robotsieve/robotsieve/internal/testutil"
	"github.com/robotsieve/robotsieve/internal/testutil/s3fake"
	"github.com/robotsieve/robotsieve/sources"
	"github.com/robotsieve/robotsieve/storage"
)

// inDecided moves to a folder with the run "out". Its input a has the ids from 0 to n-1, and drops each third from
// 0 on. Its input b drops the id 1, and keeps the id 0.
func inDecided(t *testing.T, n int) {
	t.Helper()
	t.Chdir(t.TempDir())
	Write(t, ".", "robots.jsonl", `{"url":"https://a.example/robots.txt","fetched_at":"2026-01-01",`+
		`"body":"User-agent: GPTBot\nDisallow: /0"}`)
	page := func(id, path int) string {
		return fmt.Sprintf(`{"id":%d,"url":"https://a.example/%d","date":"2026-01-02"}`+"\n", id, path)
	}
	Write(t, ".", "corpus/a.jsonl", spellRows(count(n), func(id int) string { return page(id, id%3) }))
	Write(t, ".", "corpus/b.jsonl", page(1, 0)+page(0, 1))
	filter(t, 0, "run --robots robots.jsonl --policy cautious --carry-columns id --out out corpus")
}

func count(n int) (ids []int) {
	for id := range n {
		ids = append(ids, id)
	}
	return ids
}

func spellRows(ids []int, row func(id int) string) string {
	var text strings.Builder
	for _, id := range ids {
		text.WriteString(row(id))
	}
	return text.String()
}

func idLines(ids []int) string {
	return spellRows(ids, func(id int) string { return fmt.Sprintf(`{"id":"%d"}`+"\n", id) })
}

// derivedFiles returns the same rows in each format that can have an id, by ending.
func derivedFiles(t *testing.T, ids []int) map[string][]byte {
	t.Helper()
	type row struct {
		ID     int32   `parquet:"id"`
		Tokens []int32 `parquet:"tokens,list"`
	}
	var asParquet, asTar bytes.Buffer
	var rows []row
	builder := array.NewRecordBuilder(memory.DefaultAllocator,
		arrow.NewSchema([]arrow.Field{{Name: "id", Type: arrow.PrimitiveTypes.Uint64}}, nil))
	samples := tar.NewWriter(&asTar)
	for _, id := range ids {
		rows = append(rows, row{int32(id), []int32{1, 2}})
		builder.Field(0).(*array.Uint64Builder).Append(uint64(id))
		object := fmt.Appendf(nil, `{"id":%d}`, id)
		Check(t, samples.WriteHeader(&tar.Header{Name: fmt.Sprint(id, ".json"), Size: int64(len(object))}))
		Must(samples.Write(object))
	}
	Check(t, samples.Close())
	Check(t, parquet.Write(&asParquet, rows, parquet.MaxRowsPerRowGroup(500)))

	// Long rows make several batches.
	pad := strings.Repeat("x", 1500)
	lines := spellRows(ids, func(id int) string { return fmt.Sprintf(`{"id":"%d","pad":"%s"}`+"\n", id, pad) })
	cells := spellRows(ids, func(id int) string { return fmt.Sprintf("%s,%d\r\n", pad, id) })
	return map[string][]byte{
		".parquet":   asParquet.Bytes(),
		".arrow":     arrowStream(t, builder),
		".tar":       asTar.Bytes(),
		".jsonl.zst": compress.Zstd.Append(nil, []byte(lines)),
		".json":      []byte("[" + strings.ReplaceAll(strings.TrimSpace(idLines(ids)), "\n", ",") + "]"),
		".csv":       []byte("\ufeffpad,id\r\n" + cells),
	}
}

func arrowStream(t *testing.T, builder *array.RecordBuilder) []byte {
	t.Helper()
	var stream bytes.Buffer
	records := ipc.NewWriter(&stream, ipc.WithSchema(builder.Schema()))
	Check(t, records.Write(builder.NewRecord()))
	Check(t, records.Close())
	return stream.Bytes()
}

func idsIn(t *testing.T, name string) (ids string) {
	t.Helper()
	files := Must(sources.FindCorpus(t.Context(), storage.Default, []string{name}))
	rows := Must(sources.NewCursor(t.Context(), &files[0], "id"))
	defer rows.Close()
	for err := rows.Next(); err != io.EOF; err = rows.Next() {
		Check(t, err)
		ids += rows.Text(0) + " "
	}
	return ids
}

func absent(t *testing.T, name string) {
	t.Helper()
	_, err := os.Stat(name)
	Equal(t, name+" is absent", errors.Is(err, fs.ErrNotExist), true)
}

func TestApplyInEveryFormat(t *testing.T) {
	const n = 2000
	inDecided(t, n)
	var backwards []int
	for id := n - 1; id >= 0; id-- {
		backwards = append(backwards, id)
	}
	keptOf := func(ids []int, droppedElsewhere int) string {
		return spellRows(ids, func(id int) string {
			if id%3 == 0 || id == droppedElsewhere {
				return ""
			}
			return fmt.Sprint(id, " ")
		})
	}

	for ending, data := range derivedFiles(t, count(n)) {
		Write(t, ".", "same/a"+ending, data)
	}
	files := derivedFiles(t, backwards)
	for ending, data := range files {
		Write(t, ".", "shuffled/z"+ending, data)
	}
	record := func(id int) string {
		return fmt.Sprintf("WARC/1.0\r\nWARC-Type: conversion\r\nWARC-Target-URI: https://x.example/%d\r\n"+
			"WARC-Date: 2026-01-02T00:00:00Z\r\nContent-Length: 2\r\n\r\nhi\r\n\r\n", id)
	}
	Write(t, ".", "b.wet", record(0)+record(1))
	Write(t, ".", "same/b.txt", "https://x.example/0\nhttps://x.example/1\n")

	filter(t, 0, "apply --from out --out by-position same b.wet")
	filter(t, 0, "apply --from out --out by-id --id-column id shuffled")
	for ending := range files {
		Equal(t, ending+" by position", idsIn(t, "by-position/kept/a"+ending), keptOf(count(n), -1))
		Equal(t, ending+" by id", idsIn(t, "by-id/kept/z"+ending), keptOf(backwards, 1))
	}
	Equal(t, "WET", Read("by-position/kept/b.wet"), record(1))
	Equal(t, "a list", Read("by-position/kept/b.txt"), "https://x.example/1\n")
}

func TestApplyRefusesWhatDoesNotPair(t *testing.T) {
	inDecided(t, 6)
	const byID = "--id-column id"
	for _, c := range []struct{ name, text, flags, want string }{
		{"a.jsonl", idLines(count(5)), "", "it has 5 rows, but the run decided 6 rows of a.jsonl"},
		{"a.jsonl", idLines(count(70)), "", "it has 70 rows"},
		{"a.jsonl", idLines(count(4)), "", "kept as many as this file has"},
		{"a.jsonl", "", "", "it has 0 rows"},
		{"a.jsonl", idLines(count(5)) + "{\n", "", "line 6"},
		{"c.jsonl", idLines(count(6)), "", "no input of the run is named c"},
		{"c.jsonl", idLines([]int{2, 9, 8}), byID, `line 2: the run never saw the id "9" (2 rows in all`},
		{"c.jsonl", idLines(count(2)) + `{"id":null}`, byID, "line 3: the id is null or empty"},
		{"c.jsonl", `{"key":1}`, byID + " --on-missing keep", `there is no column "id"`},
		{"c.csv", "key\n1\n", byID + " --on-missing keep", `there is no column "id"`},
		{"c.csv", "id\n3.0\n", byID + " --on-missing keep", `line 2: the run has the id "3.0" only in another`},
		{"c.csv", "id\n02\n", byID + " --on-missing drop", "only in another spelling"},
	} {
		name := Write(t, t.TempDir(), c.name, c.text)
		_, stderr := filter(t, 1, "apply --from out --out dest "+c.flags+" "+name)
		Says(t, stderr, name, c.want)
		absent(t, "dest/applied.json")
		absent(t, "dest/kept/"+c.name)
	}

	Write(t, ".", "c.jsonl", idLines([]int{2, 9, 3})+"{}\n")
	for _, column := range []string{"url", "robots_row"} {
		_, stderr := filter(t, 1, "apply --from out --out dest c.jsonl --id-column "+column)
		Says(t, stderr, "(it carried id)", "--carry-columns "+column)
	}
	filter(t, 2, "apply --from out --out dest --on-missing keep c.jsonl")
	filter(t, 2, "apply --from out --out dest --id-column id --on-missing skip c.jsonl")

	stdout, stderr := filter(t, 0, "apply --json --from out --out dest --id-column id --on-missing keep c.jsonl")
	var result apply.Result
	Check(t, json.Unmarshal([]byte(stdout), &result))
	Equal(t, "rows", result.Rows, rundir.AppliedRows{Read: 4, Kept: 3, Dropped: 1, Missing: 2})
	Says(t, stderr, "no verdict on 2 of 4 rows")
	Equal(t, "kept", Read("dest/kept/c.jsonl"), idLines([]int{2, 9})+"{}\n")
	filter(t, 0, "apply --from out --out strict --id-column id --on-missing drop c.jsonl")
	Equal(t, "kept", Read("strict/kept/c.jsonl"), idLines([]int{2}))
}

func TestApplyToSamplesWithoutJSON(t *testing.T) {
	inDecided(t, 2)
	var shard bytes.Buffer
	samples := tar.NewWriter(&shard)
	for _, name := range []string{"refused.npy", "refused.cls", "allowed.npy", "allowed.cls"} {
		Check(t, samples.WriteHeader(&tar.Header{Name: name}))
	}
	Check(t, samples.Close())
	Write(t, ".", "a.tar", shard.Bytes())

	filter(t, 0, "apply --from out --out dest a.tar")
	Says(t, Read("dest/kept/a.tar"), "allowed.npy", "allowed.cls")
	Equal(t, "the refused sample is there", strings.Contains(Read("dest/kept/a.tar"), "refused"), false)
	_, stderr := filter(t, 1, "apply --from out --out by-id --id-column id a.tar")
	Says(t, stderr, "no JSON member", "mend the file\n")
}

// As a float32, the id 16777217 is 16777216, and would take that row's verdict.
func TestApplyTakesOnlyExactFloats(t *testing.T) {
	inDecided(t, 6)
	type row struct {
		ID float32 `parquet:"id"`
	}
	Check(t, parquet.WriteFile("small.parquet", []row{{2}, {3}}))
	filter(t, 0, "apply --from out --out small --id-column id small.parquet")
	Equal(t, "kept", idsIn(t, "small/kept/small.parquet"), "2 ")

	Check(t, parquet.WriteFile("large.parquet", []row{{2}, {16777217}}))
	builder := array.NewRecordBuilder(memory.DefaultAllocator,
		arrow.NewSchema([]arrow.Field{{Name: "id", Type: arrow.PrimitiveTypes.Float64}}, nil))
	builder.Field(0).(*array.Float64Builder).Append(1<<53 + 1)
	Write(t, ".", "large.arrow", arrowStream(t, builder))
	for _, name := range []string{"large.parquet", "large.arrow"} {
		_, stderr := filter(t, 1, "apply --from out --out large --id-column id --on-missing keep "+name)
		Says(t, stderr, name, "several ids round to one")
	}
}

func TestApplyNeedsAWholeRun(t *testing.T) {
	inDecided(t, 2)
	Write(t, ".", "a.jsonl", idLines(count(2)))
	fails := func(want string) {
		t.Helper()
		_, stderr := filter(t, 1, "apply --from out --out dest a.jsonl")
		Says(t, stderr, want)
		absent(t, "dest")
	}

	Write(t, ".", "out/verdicts/a.parquet", Read("out/verdicts/b.parquet"))
	fails("a.parquet has changed since the run")
	Check(t, os.Remove("out/verdicts/a.parquet"))
	fails("a.parquet is missing")
	Check(t, os.Remove("out/manifest.json"))
	fails("no whole run")
}

func TestApplyKeepsToItsOwnFiles(t *testing.T) {
	inDecided(t, 3)
	Write(t, ".", "data/a.jsonl", idLines(count(3)))
	Write(t, ".", "data/b.jsonl", idLines([]int{1, 0}))
	for _, dest := range []string{".", "data", "data/sub", "out", "out/sub"} {
		filter(t, 2, "apply --from out --out "+dest+" data")
	}
	for _, rel := range []string{"kept/a.jsonl", "applied.json", "notes.txt", ".work/job.json"} {
		dest := t.TempDir()
		name := Write(t, dest, rel, "{}")
		_, stderr := filter(t, 1, "apply --overwrite --from out --out "+dest+" data")
		Says(t, stderr, "not this job's ("+rel)
		Equal(t, rel, Read(name), "{}")
	}

	filter(t, 0, "apply --from out --out dest data")
	Says(t, Read("dest/applied.json"), storage.SumOf([]byte(Read("out/manifest.json"))).SHA256)
	stdout, _ := filter(t, 0, "apply --from out --out dest data")
	Says(t, stdout, "2 files had been finished")
	_, stderr := filter(t, 1, "apply --from out --out dest data/a.jsonl")
	Says(t, stderr, "differs in its inputs", "--overwrite")
	_, stderr = filter(t, 0, "apply --overwrite --from out --out dest data/a.jsonl")
	Says(t, stderr, "No derived file was given for 1 input of the run: b.jsonl")
	absent(t, "dest/kept/b.jsonl")

	// A link must not lead the outputs onto the inputs, even in a folder that is ours.
	Check(t, os.RemoveAll("dest/kept"))
	Check(t, os.Symlink("../data", "dest/kept"))
	Check(t, os.Remove("data/b.jsonl"))
	filter(t, 2, "apply --overwrite --from out --out dest data")
	Equal(t, "the input", Read("data/a.jsonl"), idLines(count(3)))
}

// Storage fails for good from each call in turn, as it does for a killed process, while another job is replaced.
func TestApplyFinishesAfterAnyFailure(t *testing.T) {
	inDecided(t, 3)
	Write(t, ".", "old/b.jsonl", idLines([]int{1, 0}))
	Write(t, ".", "new/a.jsonl", idLines(count(3)))
	Write(t, ".", "new/c.jsonl", idLines([]int{2, 0}))
	const command = "apply --overwrite --from out --id-column id new --out "
	filter(t, 0, command+"fresh")
	want := Sums(t.Context(), "fresh")

	for limit := int64(0); ; limit++ {
		dest := fmt.Sprint("dest-", limit)
		filter(t, 0, "apply --from out old --out "+dest)
		before := Sums(t.Context(), dest)
		var calls atomic.Int64
		store := storage.New(storage.Options{Fault: func(_, name string) error {
			if strings.Contains(name, dest) && calls.Add(1) > limit {
				return errors.New("killed")
			}
			return nil
		}})
		job := apply.Job{From: "out", Out: dest, Inputs: []string{"new"}, IDColumn: "id", Overwrite: true}
		job.Store = store
		_, failure := apply.Run(t.Context(), job)

		record, err := os.ReadFile(dest + "/applied.json")
		if err == nil && string(record) != Read("fresh/applied.json") {
			Equal(t, "the files beside the old record", Sums(t.Context(), dest), before)
		}
		filter(t, 0, command+dest)
		Equal(t, dest, Sums(t.Context(), dest), want)
		if failure == nil {
			Equal(t, "some call failed", limit > 0, true)
			return
		}
	}
}

func TestApplyOnS3(t *testing.T) {
	inDecided(t, 6)
	s3fake.Start(t, s3fake.Quirks{})
	store := storage.New(storage.Options{})
	Check(t, store.WriteFile(t.Context(), "s3://bucket/data/a.jsonl", "", []byte(idLines(count(6)))))
	filter(t, 0, "run --robots robots.jsonl --policy cautious --carry-columns id --out s3://bucket/out corpus")

	const command = "apply --from s3://bucket/out --out s3://bucket/dest s3://bucket/data"
	kept := func() string { return string(Must(store.ReadFile(t.Context(), "s3://bucket/dest/kept/a.jsonl"))) }
	filter(t, 0, command)
	Equal(t, "by position", kept(), idLines([]int{1, 2, 4, 5}))
	stdout, _ := filter(t, 0, command)
	Says(t, stdout, "1 file had been finished")
	filter(t, 0, command+" --overwrite --id-column id")
	Equal(t, "by id", kept(), idLines([]int{2, 4, 5}))
}

func TestApplyFromTheFirstFormat(t *testing.T) {
	inExample(t)
	filter(t, 0, "apply --from formats/run-1 --out dest corpus")
	Equal(t, "JSON Lines", Read("dest/kept/part-1.jsonl"), Read("formats/run-1/kept/part-1.jsonl"))
	Equal(t, "Parquet", idsIn(t, "dest/kept/part-0.parquet"), idsIn(t, "formats/run-1/kept/part-0.parquet"))
}
