package jsonl

import (
	"strings"
	"testing"

	"github.com/robotsieve/robotsieve/internal/format/table"
	. "github.com/robotsieve/robotsieve/internal/testutil"
	"github.com/robotsieve/robotsieve/storage"
)

func TestPrintedLists(t *testing.T) {
	const both = "http://a/1 http://b/2"
	for text, want := range map[string]string{
		`['http://a/1', None, nan, 'http://b/2']`:                    both,
		"['http://a/1'\n 'http://b/2']":                              both,
		`('http://a/1', b'http://b/2',)`:                             both,
		`{'http://a/1', 'http://b/2'}`:                               both,
		`[np.str_('http://a/1'), np.str_('http://b/2')]`:             both,
		`[array(['http://a/1'], dtype='<U9') array(['http://b/2'])]`: both,
		`[http://a/1, NULL, http://b/2]`:                             both,
		`{http://a/1,"http://b/2"}`:                                  both,
		`[http://a/x,y, http://a/_(b), http://a/_(c)]`:               "http://a/x,y http://a/_(b) http://a/_(c)",
		`["http://a/it's", 'http://a/\'"\xe9']`:                      `http://a/it's http://a/'"é`,
		`['http://a/1' ... 'http://b/2']`:                            "http://a/1 ... http://b/2",
	} {
		values, ok := NewPath("", true).Values(text)
		Equal(t, text, ok, true)
		Equal(t, text, strings.Join(values, " "), want)
	}

	values, _ := NewPath("url", true).Values(`[{'url': 'http://a/1', 'ok': True} {'n': 1.5, 'url': 'http://b/2'}]`)
	Equal(t, "dicts", strings.Join(values, " "), both)
	for _, text := range []string{`['http://a/1'`, `['http://a/1]`, `[a note]`, `['a'] b`, `{'a': }`, `[http://a/1`} {
		_, ok := NewPath("", true).Values(text)
		Equal(t, text, ok, false)
	}
}

func TestATableInOneObjectIsRefused(t *testing.T) {
	open := func(name, text string) error {
		file := storage.Info{Name: Write(t, t.TempDir(), name, text), Size: -1}
		r, err := newReader(t.Context(), table.Source{Store: storage.New(storage.Options{}), File: file})
		if err == nil {
			r.Close()
		}
		return err
	}
	for _, text := range []string{
		`{"url":{"0":"a","1":"b"},"text":{"0":"x","1":"y"}}`,
		`{"url":{"p":"a"},"text":{"p":"x"}}`,
		"{\n  \"url\": {\n    \"0\": \"a\"\n  }\n}\n",
		`{"0":{"url":"a"},"1":{"url":"b"}}`,
		`{"columns":["url"],"index":[0],"data":[["a"]]}`,
		`{"schema":{"fields":[]},"data":[{"url":"a"}]}`,
		`{"url": ["a", "b"], "text": ["x", "y"]}`,
	} {
		Fails(t, open("a.jsonl", text), "whole table", `orient="records"`)
	}
	Fails(t, open("a.json", `{"url":["a","b"]}`), "whole table")

	for _, row := range []string{
		`{}`, `{"url":["a","b"]}`, `{"metadata":{"url":"a"}}`, `{"metadata":{"url":"a"},"content":{"text":"x"}}`,
		`{"url":["a","b"],"text":["x","y"],"date":"2026-01-01"}`,
	} {
		Check(t, open("a.jsonl", row+"\n"))
	}
}
