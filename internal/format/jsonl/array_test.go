package jsonl

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/robotsieve/robotsieve/internal/compress"
	"github.com/robotsieve/robotsieve/internal/format/table"
	"github.com/robotsieve/robotsieve/internal/format/textfile"
	. "github.com/robotsieve/robotsieve/internal/testutil"
	"github.com/robotsieve/robotsieve/storage"
)

// copyArray keeps the first row.
func copyArray(t *testing.T, text string, skipBad bool) (*Copied, error) {
	t.Helper()
	r, err := newReader(t.Context(), table.Source{Store: storage.New(storage.Options{}), File: Stored(t, text)})
	if err != nil {
		return nil, err
	}
	return Copy(t.Context(), r, []string{"url"}, skipBad, func(row int) bool { return row == 0 })
}

func TestArrayOutputs(t *testing.T) {
	c := Must(copyArray(t, "\ufeff[\n {\n  \"url\": \"a],\"\n },\n {}\n]\n", false))
	Equal(t, "values", c.Values, [][]string{{"a],"}, {"<null>"}})
	Equal(t, "kept", c.Kept.String(), "[\n {\n  \"url\": \"a],\"\n }\n]\n")
	Equal(t, "dropped", c.Dropped.String(), "[\n {}\n]\n")
	Equal(t, "annotated", c.Annotated.String(),
		"[\n {\n  \"url\": \"a],\",\"added_row\":0,\"added_text\":\"even\"\n },"+
			"\n {\"added_row\":1,\"added_text\":null}\n]\n")

	Equal(t, "no row left", Must(copyArray(t, `[{"url":"a"}]`, false)).Dropped.String(), "[]")
	Equal(t, "no row at all", Must(copyArray(t, " [ ]\n", false)).Annotated.String(), "[ ]\n")
	Equal(t, "a last comma", Must(copyArray(t, `[{"url":"a"},]`, false)).Kept.String(), `[{"url":"a"}]`)
}

func TestBadArrays(t *testing.T) {
	for text, message := range map[string]string{
		"[":                    "line 1 (offset 1): the JSON array is cut short",
		"[{},\n{}":             "line 2 (offset 7): the JSON array is cut short",
		"[{},\n{\"a":           "line 2 (offset 8): the JSON array is cut short",
		"[{}\n{}]":             "line 2 (offset 4): not valid JSON",
		"[{},,{}]":             "line 1 (offset 4): not valid JSON",
		"[{},\n{}]\n[{}]":      "line 3 (offset 9): text follows",
		"[{},\n" + deepArray(): "line 2 (offset 1005): nested deeper",
	} {
		_, err := copyArray(t, text, true)
		Fails(t, err, message)
	}

	const mixed = "[{},\n null, \"a\"]"
	_, err := copyArray(t, mixed, false)
	Fails(t, err, "line 2 (offset 6)", "not an object")
	Equal(t, "rejected", Must(copyArray(t, mixed, true)).Rejected, []string{"null\n", "\"a\"\n"})
}

func deepArray() string { return strings.Repeat("[", 2*maxDepth) }

func TestLinesThatStartWithAnArrayStayLines(t *testing.T) {
	c := Must(copyArray(t, "[{}]\n{\"url\":\"a\"}\n", true))
	Equal(t, "kept", c.Kept.String(), "{\"url\":\"a\"}\n")
}

// The end of the first read falls on each byte of the last item in turn.
func TestArrayIsCutAnywhere(t *testing.T) {
	const last = `"} , {"url":"\u00e9\"","n":[-Infinity,1.5e+3,null]} ] `
	for shift := range len(last) + 2 {
		text := `[{"url":"a","pad":"` + strings.Repeat("x", textfile.BatchSize-len(`{"url":"a","pad":"`)-shift) + last
		c := Must(copyArray(t, text, false))
		Equal(t, fmt.Sprint(shift), c.Values, [][]string{{"a"}, {`é"`}})
	}
}

func TestLongItemsInACompressedArray(t *testing.T) {
	item := `{"url":"a","pad":"` + strings.Repeat("x", 3*textfile.BatchSize/2) + `"}`
	data := compress.Zstd.Append(nil, []byte("["+strings.Repeat(item+",", 2)+item+"]"))
	c := Must(copyOf(t, data, compress.Zstd, false, "url"))

	var rows []struct{ URL string }
	Check(t, json.Unmarshal(Must(io.ReadAll(compress.Zstd.NewReader(&c.Annotated))), &rows))
	Equal(t, "rows", len(rows), 3)
}

func FuzzArray(f *testing.F) {
	f.Add(`{"url":"a"}, 1 ,{"b":[{}]}] `)
	f.Fuzz(func(t *testing.T, rest string) {
		text := "[{}," + rest
		var want []json.RawMessage
		if json.Unmarshal([]byte(text), &want) != nil || strings.Count(text, "[")+strings.Count(text, "{") > maxDepth {
			_, _ = copyArray(t, text, true) // it must not panic
			return
		}

		c := Must(copyArray(t, text, true))
		Equal(t, "rows", len(c.Values)+len(c.Rejected), len(want))
		for _, output := range []*bytes.Buffer{&c.Kept, &c.Dropped, &c.Annotated} {
			Equal(t, output.String(), json.Valid(output.Bytes()), true)
		}
	})
}
