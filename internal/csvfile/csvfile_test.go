package csvfile

import (
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/robotsieve/robotsieve/internal/squeeze"
	. "github.com/robotsieve/robotsieve/internal/testkit"
)

func copyOf(t *testing.T, text string, skipBad bool) (*Copied, error) {
	t.Helper()
	r, err := Open(t.Context(), Stored(t, text), squeeze.None, func(name string) bool { return name == "url" })
	if err != nil {
		return nil, err
	}
	return Copy(t.Context(), r, []string{"url", "note"}, skipBad, func(row int) bool { return row == 0 })
}

func TestAsPeopleSaveIt(t *testing.T) {
	for name, text := range map[string]string{
		"clean":       "url,note\na,\"x, y\"\nb,z\n",
		"semicolons":  "\ufeffurl;note\r\na;x, y\r\nb;z",
		"CR alone":    "url,note\ra,\"x, y\"\rb,z\r",
		"tabs":        "note\turl\nx, y\ta\nz\tb\n",
		"title":       "sep=;\nPages, by \"us\";\n;\nurl;note\na;x, y\n;\n\nb;z\n",
		"spaces":      "url , note\na, \"x, y\"\nb, z\n",
		"spare cells": "url,note\na,\"x, y\",,\nb,z,\n",
		"UTF-16":      Must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String("url\tnote\r\na\tx, y\r\nb\tz\r\n")),
	} {
		Equal(t, name, Must(copyOf(t, text, false)).Values, [][]string{{"a", "x, y"}, {"b", "z"}})
	}
}

func TestOutputs(t *testing.T) {
	c := Must(copyOf(t, "url;note\r\na;\"two\nlines\"\r\nb\"c\r\nd;e;\r\n", false))
	Equal(t, "kept", c.Kept.String(), "url;note\r\na;\"two\nlines\"\r\n")
	Equal(t, "annotated", c.Annotated.String(), "url;note;added_row;added_text\r\na;\"two\nlines\";0;even\r\nb\"c;;1;\r\nd;e;2;even;\r\n")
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

func FuzzCopy(f *testing.F) {
	f.Add("a,\"b\nc\"\r\n\nd\"e,f,,\ng")
	f.Fuzz(func(t *testing.T, rows string) {
		c, err := copyOf(t, "url,note\n"+rows, true)
		if err == nil {
			Equal(t, "rows", len(Must(copyOf(t, c.Kept.String(), false)).Values)+len(Must(copyOf(t, c.Dropped.String(), false)).Values), len(c.Values))
		}
	})
}
