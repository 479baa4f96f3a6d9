package pipeline

import (
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"strings"
	"testing"

	"github.com/parquet-go/parquet-go"

	"github.com/robotsieve/robotsieve/internal/compress"
	. "github.com/robotsieve/robotsieve/internal/testutil"
)

// opposedRuns keeps every row of the files in one run, and drops every row in the other.
func opposedRuns(t *testing.T, files map[string]string) (corpus, before, after string) {
	t.Helper()
	job := example(t)
	job.Inputs = []string{t.TempDir()}
	job.Write = []string{"verdicts"}
	job.AssumeTime = "2026-12-01"
	job.SkipBad = true // some files have no valid URL
	for name, text := range files {
		Write(t, job.Inputs[0], name, text)
	}
	Must(Run(t.Context(), job))
	before = job.Out

	job.Out = t.TempDir()
	job.Policy = "opt-in"
	Must(Run(t.Context(), job))
	return job.Inputs[0], before, job.Out
}

type writtenChange struct {
	File string `parquet:"file"`
	Row  int64  `parquet:"row"`
	URL  string `parquet:"url,optional"`
	ID   string `parquet:"id,optional"`
}

func TestDiffKeepsIDs(t *testing.T) {
	var corpus string
	for _, id := range []string{"1234567890123456789012345", "1.10", "\"\xff\"", "\"\xfe\"", `"hex:ff"`, "null"} {
		corpus += `{"id":0,"key":` + id + `,"url":"https://x.example/` + "\xe9" + `"}` + "\n"
	}
	_, before, after := opposedRuns(t, map[string]string{"a.jsonl": corpus})
	options := DiffOptions{Write: filepath.Join(t.TempDir(), "c.parquet"), IDColumn: "key"}
	Must(Diff(t.Context(), before, after, options))
	var ids []string
	for _, row := range Must(parquet.ReadFile[writtenChange](options.Write)) {
		ids = append(ids, row.ID)
		Equal(t, "url", row.URL, "https://x.example/%E9")
	}
	Equal(t, "ids", ids, []string{"1234567890123456789012345", "1.10", "hex:ff", "hex:fe", "hex:6865783a6666", ""})

	options.IDColumn = "kye"
	Fails(t, errorOf(Diff(t.Context(), before, after, options)), `no column "kye"`, "IDColumn")
}

func TestDiffWritesTheFormatOfTheName(t *testing.T) {
	ctx := t.Context()
	corpus, before, after := opposedRuns(t, map[string]string{"a.csv": "id,url\n-5,=a()\n'=x,\n"})
	csv := "file,row,url,id,change,before,after\n" +
		"a.csv,0,'=a(),-5,now_dropped,invalid_url,invalid_url (no_allow_rule)\n" +
		"a.csv,1,,''=x,now_dropped,invalid_url,invalid_url (no_allow_rule)\n"
	const end = `"change":"now_dropped","before":"invalid_url","after":"invalid_url (no_allow_rule)"}` + "\n"
	jsonl := `{"file":"a.csv","row":0,"url":"=a()","id":"-5",` + end +
		`{"file":"a.csv","row":1,"url":null,"id":"'=x",` + end
	formats := map[string]string{".CSV": csv, ".tsv": strings.ReplaceAll(csv, ",", "\t"), ".jsonl": jsonl}
	codecs := map[string]compress.Codec{"": compress.None, ".gz": compress.Gzip, ".zst": compress.Zstd}

	for ending, want := range formats {
		for packing, codec := range codecs {
			name := filepath.Join(t.TempDir(), "c"+ending+packing)
			Must(Diff(ctx, before, after, DiffOptions{Write: name}))
			Equal(t, name, string(Must(io.ReadAll(codec.NewReader(strings.NewReader(Read(name)))))), want)
		}
	}

	for _, name := range []string{"c", "c.xlsx", "c.parquet.gz", "c.gz"} {
		err := errorOf(Diff(ctx, "no-run", "no-run", DiffOptions{Write: name}))
		Fails(t, err, name+" names no format")
		Equal(t, "wrong usage", errors.Is(err, ErrUsage), true)
	}
	Fails(t, errorOf(Diff(ctx, before, after, DiffOptions{Write: filepath.Join(corpus, "a.csv")})), "would overwrite")
}

// Each file has more changed rows than it may hold, so the later ones wait for their turn.
func TestDiffStreamsManyChangesInOrder(t *testing.T) {
	const rows = 3 * maxWaitingBytes / 2000
	text := "url\n" + strings.Repeat("https://x.example/"+strings.Repeat("x", 2000)+"\n", rows)
	_, before, after := opposedRuns(t, map[string]string{"0.csv": text, "1.csv": text, "2.csv": text})
	options := DiffOptions{Write: filepath.Join(t.TempDir(), "c.parquet"), Workers: 3}
	Equal(t, "now dropped", Must(Diff(t.Context(), before, after, options)).NowDropped, 3*rows)
	changes := Must(parquet.ReadFile[writtenChange](options.Write))
	Equal(t, "rows", len(changes), 3*rows)
	for i, change := range changes {
		Equal(t, "place", fmt.Sprint(change.File, change.Row), fmt.Sprintf("%d.csv%d", i/rows, i%rows))
	}
}
