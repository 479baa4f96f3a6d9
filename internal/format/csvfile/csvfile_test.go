package csvfile

import (
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"strings"
	"testing"
	"testing/iotest"

	"golang.org/x/text/encoding/unicode"

	"github.com/robotsieve/robotsieve/internal/format/table"
	. "github.com/robotsieve/robotsieve/internal/testutil"
	"github.com/robotsieve/robotsieve/storage"
)

func copyOf(t *testing.T, text string, skipBad bool) (*Copied, error) {
	t.Helper()
	r, err := newReader(t.Context(), table.Source{
		Store:    storage.New(storage.Options{}),
		File:     Stored(t, text),
		IsColumn: func(name string) bool { return name == "url" },
	})
	if err != nil {
		return nil, err
	}
	return Copy(t.Context(), r, []string{"url", "note"}, skipBad, func(row int) bool { return row == 0 })
}

func TestAsPeopleSaveIt(t *testing.T) {
	utf16 := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder()
	for name, text := range map[string]string{
		"clean":       "url,note\na,\"x, y\"\nb,z\n",
		"semicolons":  "\ufeffurl;note\r\na;x, y\r\nb;z",
		"CR alone":    "url,note\ra,\"x, y\"\rb,z\r",
		"tabs":        "note\turl\nx, y\ta\nz\tb\n",
		"title":       "sep=;\nPages, by \"us\";\n;\nurl;note\na;x, y\n;\n\nb;z\n",
		"fenced":      "```csv\nurl,note\na,\"x, y\"\nb,z\n```\n",
		"spaces":      "url , note\na, \"x, y\"\nb, z\n",
		"spare cells": "url,note\na,\"x, y\",,\nb,z,\n",
		"UTF-16":      Must(utf16.String("url\tnote\r\na\tx, y\r\nb\tz\r\n")),
	} {
		Equal(t, name, Must(copyOf(t, text, false)).Values, [][]string{{"a", "x, y"}, {"b", "z"}})
	}
}

func TestOutputs(t *testing.T) {
	c := Must(copyOf(t, "url;note\r\na;\"two\nlines\"\r\nb\"c;\r\nd;e;\r\n", false))
	Equal(t, "kept", c.Kept.String(), "url;note\r\na;\"two\nlines\"\r\n")
	Equal(t, "annotated", c.Annotated.String(),
		"url;note;added_row;added_text\r\na;\"two\nlines\";0;even\r\nb\"c;;1;\r\nd;e;2;even;\r\n")
	Equal(t, "a formula", Cell(`=A("b")`, ','), `"'=A(""b"")"`)
}

func TestBadRows(t *testing.T) {
	_, err := copyOf(t, "url,note\na,b\nc,d,e\n", false)
	Fails(t, err, "line 3", "3 cells")
	_, err = copyOf(t, "url,note\na,\"open\nc,d\n", false)
	Fails(t, err, "line 2")
	_, err = copyOf(t, "url,note\na\rb\n", false)
	Fails(t, err, "line 2", "line ending")
	Equal(t, "rejected", Must(copyOf(t, "url,note\nc,d,e\na,b\n", true)).Rejected, []string{"c,d,e\n"})
}

func TestNoQuoteSwallowsRows(t *testing.T) {
	for _, separator := range []string{",", "\t", ";"} {
		for _, closing := range []string{`a nail of 5"`, `a nail`, `a 5" nail`} {
			text := "note|url\n\"Untitled|http://a\ndoor|http://b\n" + closing + "|http://c\n"
			text = strings.ReplaceAll(text, "|", separator)
			c := Must(copyOf(t, text, true))
			Equal(t, text, len(c.Values)+len(c.Rejected), 3)
			Equal(t, text, c.Values[len(c.Values)-2:], [][]string{{"http://b", "door"}, {"http://c", closing}})
			if len(c.Rejected) > 0 {
				_, err := copyOf(t, text, false)
				Fails(t, err, "line 2", "quote")
			}
		}
	}
	c := Must(copyOf(t, "note\turl\n\"Untitled\" by me\thttp://a\n\"two\nlines\"\thttp://c\n\"Open\thttp://b\n", false))
	want := [][]string{{"http://a", `"Untitled" by me`}, {"http://c", "two\nlines"}, {"http://b", `"Open`}}
	Equal(t, "TSV without quoting", c.Values, want)
	c = Must(copyOf(t, "url,note\nhttp://a,\"See\nhttp://b\nhttp://c, or not, then\"\n", false))
	Equal(t, "links in a text", len(c.Values), 1)
}

func TestLimitOnCells(t *testing.T) {
	row := "a,b" + strings.Repeat(",", maxCells-2)
	Equal(t, "at the limit", len(Must(copyOf(t, "url,note\n"+row+"\n", false)).Values), 1)
	_, err := copyOf(t, "url,note\n"+row+",\n", false)
	Fails(t, err, "line 2", "limit of 100000 cells")
	_, err = copyOf(t, "url,note"+strings.Repeat(",x", 2*maxCells)+"\n", true)
	Fails(t, err, "line 1", "limit of 100000 cells")
}

func TestAnErrorIsNotTheEnd(t *testing.T) {
	for _, rows := range []int{1, sampleSize} {
		cut := iotest.ErrReader(fmt.Errorf("lost: %w", io.EOF))
		text := io.MultiReader(strings.NewReader("url\n"+strings.Repeat("a\n", rows)), cut)
		records, err := NewRecords("", text, func(string) bool { return true })
		for err == nil {
			_, err = records.Next()
		}
		Fails(t, err, "lost")
		Equal(t, "taken for the end", errors.Is(err, io.EOF), false)
	}
}

// The rows are long enough to be cut by the reader's buffer at all kinds of places.
func TestReadsWhatEncodingCSVWrites(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	pieces := []string{"a", "é", `"`, ",", "\n", " ", "\t", "some longer text"}
	want := make([][]string, 30000)
	for i := range want {
		want[i] = []string{"u", ""}
		for range random.IntN(12) {
			want[i][i%2] += pieces[random.IntN(len(pieces))]
		}
	}
	var text strings.Builder
	w := csv.NewWriter(&text)
	w.UseCRLF = true
	Check(t, w.WriteAll(want))
	Equal(t, "rows", Must(copyOf(t, "url,note\r\n"+text.String(), false)).Values, want)
}

func FuzzCopy(f *testing.F) {
	f.Add("a,\"b\nc\"\r\n\nd\"e,f,,\ng")
	f.Fuzz(func(t *testing.T, rows string) {
		c, err := copyOf(t, "url,note\n"+rows, true)
		if err != nil {
			return
		}
		kept := Must(copyOf(t, c.Kept.String(), false))
		dropped := Must(copyOf(t, c.Dropped.String(), false))
		Equal(t, "rows", len(kept.Values)+len(dropped.Values), len(c.Values))
	})
}
