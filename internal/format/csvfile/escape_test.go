package csvfile

import (
	"testing"

	"github.com/robotsieve/robotsieve/internal/format/table"
	. "github.com/robotsieve/robotsieve/internal/testutil"
	"github.com/robotsieve/robotsieve/storage"
)

func copyEscaped(t *testing.T, text string) (*Copied, error) {
	t.Helper()
	r, err := newReader(t.Context(), table.Source{
		Store:    storage.New(storage.Options{}),
		File:     Stored(t, text),
		IsColumn: func(name string) bool { return name == "url" },
		Escape:   '\\',
	})
	if err != nil {
		return nil, err
	}
	return Copy(t.Context(), r, []string{"url", "note"}, false, func(int) bool { return true })
}

func TestEscapedQuotes(t *testing.T) {
	for cell, want := range map[string]string{
		`"said \"hi\", twice"`: `said "hi", twice`,
		`"\""`:                 `"`,
		`"a,b\\"`:              `a,b\`,
		`"a\\\"\n"`:            `a\"\n`,
		`C:\dir\`:              `C:\dir\`,
		`""`:                   ``,
		`"a ""b"""`:            `a "b"`,
		"\"a\\\"\nb\"":         "a\"\nb",
	} {
		text := "note,url\n" + cell + ",u\n"
		c := Must(copyEscaped(t, text))
		Equal(t, cell, c.Values, [][]string{{"u", want}})
		Equal(t, cell, c.Kept.String(), text)
	}
	_, err := copyEscaped(t, "url,note\nu,\"a\\\"")
	Fails(t, err, "line 2", "never closed")
}

// The last two would otherwise pass for rows, with their cells in the wrong columns.
func TestEscapedQuotesNameTheOption(t *testing.T) {
	for _, row := range []string{`"a \"b\"",u,d`, `"5\"",u,d`, `"a\", b",u,d`, `"a\", b",u,`, "\"a\\\"\nb\",u,d"} {
		_, err := copyOf(t, "note,url,date\n"+row+"\n", false)
		Fails(t, err, "line 2", "--csv-escape")
	}
	c := Must(copyOf(t, "note,url\n\"C:\\\",u\n", false))
	Equal(t, "a backslash that is text", c.Values, [][]string{{"u", `C:\`}})
}

func FuzzAddedCellsKeepTheDialect(f *testing.F) {
	f.Add(`Disallow: /a\"b",\`)
	f.Fuzz(func(t *testing.T, text string) {
		doubled := splitter{separator: ','}
		escaped := splitter{separator: ',', escape: '\\'}
		cell := Cell(text, ',')
		Must(doubled.split(cell))
		Must(escaped.split(escaped.escapeQuotes(cell)))
		Equal(t, cell, escaped.cells, doubled.cells)
	})
}
