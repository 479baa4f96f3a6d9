package sources

import (
	"io"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/robotsieve/robotsieve/internal/format/table"
	. "github.com/robotsieve/robotsieve/internal/testutil"
)

const shortLine = 64

// feedRows gives each row as URL|TIME.
func feedRows(t *testing.T, in io.Reader) (rows []string) {
	f := newLineDecoder(in, shortLine, func(int64, error) {})
	columns := make([]table.Column, streamColumns)
	for {
		err := f.next(columns)
		if err == io.EOF {
			return rows
		}
		Check(t, err)
		for row, url := range columns[streamURL].Text {
			rows = append(rows, url+"|"+columns[streamTime].Text[row])
		}
	}
}

func TestLineFeed(t *testing.T) {
	long := "http://a/" + strings.Repeat("x", 3*shortLine)
	for text, want := range map[string][]string{
		"":                                   nil,
		"\n\r\n":                             {"|", "|"},
		"\ufeffhttp://a/\t2026\r\nhttp://b/": {"http://a/|2026", "http://b/|"},
		"\t2026\n":                           {"|2026"},
		"http://a/\rhttp://b/\r":             {"|"},
		long + "\nhttp://b/\n" + long:        {"|", "http://b/|", "|"},
		` {"date":17,"url":"http:\/\/a"}`:    {"http://a|17"},
		`{"url":"http://a"` + "\nhttp://b/":  {"|", "http://b/|"},
	} {
		Equal(t, text, feedRows(t, strings.NewReader(text)), want)
	}
}

// A caller pairs answers with lines by counting, so no text may give a row too many or too few, however it arrives.
func FuzzLineFeed(f *testing.F) {
	f.Add("http://a/\t2026-01-01\r\n\n{\"url\":\"http://b/\\u00e9\",\"date\":null}\n{\n" + strings.Repeat("x", 200))
	f.Fuzz(func(t *testing.T, text string) {
		var want []string
		for line := range strings.Lines(text) {
			alone := feedRows(t, strings.NewReader(line))
			Equal(t, "rows of one line", len(alone), 1)
			want = append(want, alone[0])
		}
		Equal(t, "at once", feedRows(t, strings.NewReader(text)), want)
		Equal(t, "byte by byte", feedRows(t, iotest.OneByteReader(strings.NewReader(text))), want)
	})
}
