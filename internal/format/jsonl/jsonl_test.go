package jsonl

import (
	"bytes"
	"encoding/json"
	"io"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/robotsieve/robotsieve/internal/compress"
	"github.com/robotsieve/robotsieve/internal/format/table"
	. "github.com/robotsieve/robotsieve/internal/testutil"
	"github.com/robotsieve/robotsieve/storage"
)

func copyOf(t *testing.T, data []byte, codec compress.Codec, skipBad bool, columns ...string) (*Copied, error) {
	t.Helper()
	r, err := newReader(t.Context(), table.Source{
		Store: storage.New(storage.Options{}),
		File:  Stored(t, data),
		Codec: codec,
	})
	if err != nil {
		return nil, err
	}
	return Copy(t.Context(), r, columns, skipBad, func(row int) bool { return row != 1 })
}

func TestLinesStayByteForByte(t *testing.T) {
	lines := []string{
		`{ "text":"\"url\": \"no\"", "list":[{"url":"no"}], ` +
			`"url" : "http:\/\/a\u00e9\ud83d\ude00", "m":{"d":1.50} }` + "\r\n",
		`{"URL":"first","url":"b","Url":"last","m":null,"x":NaN}` + "\n",
		"{}\n",
		`{"m.d":"flat","long":"` + strings.Repeat("x", 3<<20) + `"}`,
	}
	for _, codec := range []compress.Codec{compress.None, compress.Gzip, compress.Zstd, compress.Bzip2} {
		data := codec.Append(nil, []byte("\ufeff"+lines[0]+"  \n"+strings.Join(lines[1:], "")))
		c := Must(copyOf(t, data, codec, false, "url", "m.d"))
		text := func(b *bytes.Buffer) string { return string(Must(io.ReadAll(codec.NewReader(b)))) }
		Equal(t, "values", c.Values, [][]string{
			{"http://aé😀", "1.50"},
			{"b", "<null>"},
			{"<null>", "<null>"},
			{"<null>", "flat"},
		})
		Equal(t, "kept", text(&c.Kept), lines[0]+lines[2]+lines[3])
		Equal(t, "dropped", text(&c.Dropped), lines[1])
		Says(t, text(&c.Annotated),
			`1.50} ,"added_row":0,"added_text":"even"}`+"\r\n",
			`NaN,"added_row":1,"added_text":null}`,
			"\n"+`{"added_row":2,`)
	}
}

func TestBadLines(t *testing.T) {
	for _, bad := range []string{
		`{"url":"cut`,
		`[1]`,
		`{"a":1}{"a":2}`,
		`{"a":01}`,
		`{"a":"\x"}`,
		`{"a":` + strings.Repeat("[", 2000),
	} {
		data := []byte("{\"url\":\"a\"}\n\n" + bad + "\n{\"url\":\"b\"}\n")
		_, err := copyOf(t, data, compress.None, false, "url")
		Fails(t, err, "line 3 (offset 13)")
		Fails(t, err, "--skip-bad")

		c := Must(copyOf(t, data, compress.None, true, "url"))
		Equal(t, bad, c.Rejected, []string{bad + "\n"})
		Equal(t, bad, c.Values, [][]string{{"a"}, {"b"}})
	}
}

func TestMessagesNameTheCause(t *testing.T) {
	for text, cause := range map[string]string{
		"[\n1\n]":       "a JSON array",
		"// pages\n{}":  "a comment",
		"```json\n{}":   "code fence",
		"{},\n{}":       "a comma follows",
		`{"url":"a", }`: "a comma stands after the last item",
		"{}\r{}\r":      "LF or CRLF",
	} {
		_, err := copyOf(t, []byte(text), compress.None, false, "url")
		Fails(t, err, "line 1", cause)
	}
}

func TestCutCompressionIsNotTheEnd(t *testing.T) {
	for _, codec := range []compress.Codec{compress.Gzip, compress.Zstd} {
		whole := codec.Append(nil, []byte("{\"url\":\"a\"}\n{\"url\":\"b\"}\n"))
		for size := range whole {
			_, err := copyOf(t, whole[:size], codec, true, "url")
			Fails(t, err, "cut short")
		}
	}
}

func TestLimitOnNesting(t *testing.T) {
	nested := func(levels int) []byte {
		return []byte(`{"url":"a","x":` + strings.Repeat("[", levels-1) + strings.Repeat("]", levels-1) + "}")
	}
	Equal(t, "at the limit", Must(copyOf(t, nested(maxDepth), compress.None, false, "url")).Values, [][]string{{"a"}})
	_, err := copyOf(t, nested(maxDepth+1), compress.None, false, "url")
	Fails(t, err, "limit of 1000 levels")
}

func FuzzScan(f *testing.F) {
	f.Add(`{"a":[1,-2.5e3,{"b":null}],"url":"x\n\u00e9 long enough for a whole block"}`)
	f.Add(`{"url":"\ud83d\ude00\ud83d","url":true}`)
	f.Fuzz(func(t *testing.T, line string) {
		s := newScanner(newKeyTree([][]string{{"url"}}), 1)
		var object map[string]json.RawMessage
		err := s.scan(line)
		stdErr := json.Unmarshal([]byte(line), &object)
		if s.tooDeep || strings.Contains(line, "NaN") || strings.Contains(line, "Infinity") {
			return
		}
		Equal(t, line, err == nil, stdErr == nil && object != nil)

		raw := object["url"]
		if err != nil || !utf8.Valid(raw) || !bytes.HasPrefix(raw, []byte(`"`)) {
			return
		}
		var want string
		Check(t, json.Unmarshal(raw, &want))
		if want != "" {
			Equal(t, line, unquote(s.found[0].value, nil), want)
		}
	})
}
