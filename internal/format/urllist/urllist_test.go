package urllist

import (
	"io"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/robotsieve/robotsieve/internal/format/table"
	. "github.com/robotsieve/robotsieve/internal/testutil"
	"github.com/robotsieve/robotsieve/storage"
)

type read struct {
	urls, rejected []string
	kept           strings.Builder
}

// readList keeps every row.
func readList(t *testing.T, text string, skipBad bool) (*read, error) {
	t.Helper()
	r, err := newReader(t.Context(), table.Source{Store: storage.New(storage.Options{}), File: Stored(t, text)})
	if err != nil {
		return nil, err
	}
	defer r.Close()

	got := &read{}
	plan := table.Plan{Columns: []string{"url"}, Outputs: []table.Output{{W: &got.kept}}}
	if skipBad {
		plan.Reject = func(line []byte) error {
			got.rejected = append(got.rejected, string(line))
			return nil
		}
	}
	Check(t, r.Start(plan))
	for {
		batch, err := r.Next()
		if err == io.EOF {
			return got, r.Finish()
		}
		if err != nil {
			return nil, err
		}
		columns := make([]table.Column, 1)
		rows := Must(batch.Decode(columns))
		got.urls = append(got.urls, columns[0].Text...)
		Check(t, batch.Select(0, make([]bool, rows), false))
		Check(t, batch.Commit())
	}
}

func TestAsPeopleSaveIt(t *testing.T) {
	utf16 := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder()
	for name, text := range map[string]string{
		"clean":    "https://a/\nHTTP://b/x y\n",
		"Windows":  "\ufeffhttps://a/\r\n\r\nHTTP://b/x y",
		"CR alone": "https://a/\rHTTP://b/x y\r",
		"spaces":   " https://a/\t\n \n\ufeffHTTP://b/x y\u00a0\n",
		"comments": "```\n# pages\nhttps://a/\n#https://c/\nHTTP://b/x y\n```\n",
		"header":   "\nURL\nhttps://a/\nHTTP://b/x y\n",
		"UTF-16":   Must(utf16.String("https://a/\r\nHTTP://b/x y\r\n")),
	} {
		Equal(t, name, Must(readList(t, text, false)).urls, []string{"https://a/", "HTTP://b/x y"})
	}
	got := Must(readList(t, "url\r\n\r\n https://a/\r\n# no\r\nhttps://b/", false))
	Equal(t, "kept", got.kept.String(), "url\r\n https://a/\r\nhttps://b/")
}

func TestOtherTextsAreRefused(t *testing.T) {
	for _, text := range []string{
		"numpy==2.1\npandas\n",
		"Our terms are at\nhttps://a/terms\nand hold for all.\n",
		"url\tdate\nhttps://a/\t2026-01-01\n",
		"s3://bucket/a.parquet\n",
	} {
		_, err := readList(t, text, true)
		Fails(t, err, "not a list of URLs", "line 1")
	}
}

func TestBadLines(t *testing.T) {
	for _, line := range []string{`"https://b/"`, "b.example/x", "https://b/\tcaption", "https://b/ https://c/"} {
		text := "https://a/\r\n\r\n" + line + "\r\n"
		_, err := readList(t, text, false)
		Fails(t, err, "line 3 (offset 14)")
		Equal(t, line, Must(readList(t, text, true)).rejected, []string{line + "\r\n"})
	}
	_, err := readList(t, "https://a/\nhttps://b/"+strings.Repeat("x", 2*maxLine), true)
	Fails(t, err, "line 2", "limit of 1 MiB")
}

func FuzzKeptReadsTheSame(f *testing.F) {
	f.Add("\r# a\r\n http://b \nc")
	f.Fuzz(func(t *testing.T, rest string) {
		got, err := readList(t, "https://a/\n"+rest, true)
		if err == nil {
			Equal(t, "URLs", Must(readList(t, got.kept.String(), false)).urls, got.urls)
		}
	})
}
