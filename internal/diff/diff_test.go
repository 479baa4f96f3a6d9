package diff_test

import (
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"strings"
	"testing"

	"github.com/parquet-go/parquet-go"

	"github.com/robotsieve/robotsieve/internal/compress"
	"github.com/robotsieve/robotsieve/internal/diff"
	"github.com/robotsieve/robotsieve/internal/errs"
	"github.com/robotsieve/robotsieve/internal/rowfile"
	. "github.com/robotsieve/robotsieve/internal/testutil"
	. "github.com/robotsieve/robotsieve/internal/testutil/testjob"
)

func TestDiffKeepsIDs(t *testing.T) {
	var corpus string
	for _, id := range []string{"1234567890123456789012345", "1.10", "\"\xff\"", "\"\xfe\"", `"hex:ff"`, "null"} {
		corpus += `{"id":0,"key":` + id + `,"url":"https://x.example/` + "\xe9" + `"}` + "\n"
	}
	_, before, after := OpposedRuns(t, map[string]string{"a.jsonl": corpus})
	options := diff.Options{Write: filepath.Join(t.TempDir(), "c.parquet"), IDColumn: "key"}
	Must(diff.Run(t.Context(), before, after, options))
	var ids []string
	for _, row := range Must(parquet.ReadFile[WrittenChange](options.Write)) {
		ids = append(ids, row.ID)
		Equal(t, "url", row.URL, "https://x.example/%E9")
	}
	Equal(t, "ids", ids, []string{"1234567890123456789012345", "1.10", "hex:ff", "hex:fe", "hex:6865783a6666", ""})

	options.IDColumn = "kye"
	Fails(t, ErrorOf(diff.Run(t.Context(), before, after, options)), `no column "kye"`, "--id-column")
}

func TestDiffWritesTheFormatOfTheName(t *testing.T) {
	ctx := t.Context()
	corpus, before, after := OpposedRuns(t, map[string]string{"a.csv": "id,url\n-5,=a()\n'=x,\n"})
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
			Must(diff.Run(ctx, before, after, diff.Options{Write: name}))
			Equal(t, name, string(Must(io.ReadAll(codec.NewReader(strings.NewReader(Read(name)))))), want)
		}
	}

	for _, name := range []string{"c", "c.xlsx", "c.parquet.gz", "c.gz"} {
		err := ErrorOf(diff.Run(ctx, "no-run", "no-run", diff.Options{Write: name}))
		Fails(t, err, name+" names no format")
		Equal(t, "wrong usage", errors.Is(err, errs.ErrUsage), true)
	}
	Fails(t, ErrorOf(diff.Run(ctx, before, after, diff.Options{Write: filepath.Join(corpus, "a.csv")})),
		"would overwrite")
}

// Each file has more changed rows than it may hold, so the later ones wait for their turn.
func TestDiffStreamsManyChangesInOrder(t *testing.T) {
	const rows = 3 * rowfile.MaxWaitingBytes / 2000
	text := "url\n" + strings.Repeat("https://x.example/"+strings.Repeat("x", 2000)+"\n", rows)
	_, before, after := OpposedRuns(t, map[string]string{"0.csv": text, "1.csv": text, "2.csv": text})
	options := diff.Options{Write: filepath.Join(t.TempDir(), "c.parquet"), Workers: 3}
	Equal(t, "now dropped", Must(diff.Run(t.Context(), before, after, options)).NowDropped, 3*rows)
	changes := Must(parquet.ReadFile[WrittenChange](options.Write))
	Equal(t, "rows", len(changes), 3*rows)
	for i, change := range changes {
		Equal(t, "place", fmt.Sprint(change.File, change.Row), fmt.Sprintf("%d.csv%d", i/rows, i%rows))
	}
}
