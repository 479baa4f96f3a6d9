package jsonl

import (
	"encoding/json"
	"strings"
	"testing"
)

var pathCases = []struct{ name, text, want string }{
	{"url", ` {"x":{"url":"no"}, "URL":"a\/b"} `, "a/b"},
	{"url", `{"url":"no","url":["a",null,["b"],NaN]}`, "a b"},
	{"a.b", `[{"a":[{"b":1},null,{"c":2}]} , {"a.b":2},{"a":"{\"b\":3}"}]`, "1 2 3"},
	{"url", `"{\"url\":\"a\"}"`, "a"},
	{"", `[ ]`, ""},
	{"url", " ", ""},
	{"url", `{"url":"a"} x`, "not JSON"},
	{"url", `{"url":"a",,}`, "not JSON"},
	{"a.b", `{"a":"{"}`, "not JSON"},
	{"", strings.Repeat("[", 2000) + strings.Repeat("]", 2000), "not JSON"},
}

func TestPath(t *testing.T) {
	for _, c := range pathCases {
		values, ok := NewPath(c.name, true).Values(c.text)
		got := strings.Join(values, " ")
		if !ok {
			got = "not JSON"
		}
		if got != c.want {
			t.Errorf("%q in %.80s gives %q, want %q", c.name, c.text, got, c.want)
		}
	}
}

func FuzzPath(f *testing.F) {
	for _, c := range pathCases {
		f.Add(c.text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		NewPath("a.b", true).Values(text)
		_, ok := NewPath("", true).Values(text)
		if !ok && len(text) < maxDepth && json.Valid([]byte(text)) {
			t.Errorf("%q is JSON, and was refused", text)
		}
	})
}
