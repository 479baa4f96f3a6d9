package csvfile

import (
	"strings"
	"testing"

	. "github.com/robotsieve/robotsieve/internal/testutil"
)

func TestARowIsNeverTakenForATitle(t *testing.T) {
	for _, above := range []string{
		"https://a.example/1,x\n",
		"https://a.example/1\n",
		"x,https://a.example/1\n",
		"https://a.example/1;x\n",
		"a.example/1,x\n",
		"\"['https://a.example/1']\",x\n",
		"https://a.example/1,\"two\nlines\"\n",
	} {
		_, err := copyOf(t, "Pages\n"+above+"url,note\nhttps://a.example/2,y\n", true)
		Fails(t, err, "line 2 looks like a row", "above the header")
	}

	isKey := func(name string) bool { return name == "action" || name == "match" }
	for _, above := range []string{"drop,a.example", "drop,*.a.example,,,Ticket 2", "keep,https://a.example/x,,,"} {
		_, err := NewRecords("", strings.NewReader(above+"\naction,match,from,until,reference\n"), isKey)
		Fails(t, err, "line 1 looks like a row")
	}
}

func TestATitleIsPassedOver(t *testing.T) {
	for _, title := range []string{
		"Crawl of https://a.example/", "pages.csv,,", "Source,https://a.example/,", "Version,1.2,final",
		"# exported 2026-11-20, by us", "Pages,,\nExported,2026-11-20,",
	} {
		c := Must(copyOf(t, title+"\nurl,date,note\nhttps://a.example/2,d,y\n", false))
		Equal(t, title, c.Values, [][]string{{"https://a.example/2", "y"}})
	}
}

func TestATableWithoutAHeader(t *testing.T) {
	for _, text := range []string{
		"a boat\thttps://a.example/1\na ship\thttps://a.example/2\n",
		"https://a.example/1\nhttps://a.example/2,3\n",
		strings.Repeat("https://a.example/1,x\n", 2*maxTitleRows) + "url,note\n",
	} {
		_, err := copyOf(t, text, true)
		Fails(t, err, "line 1 is already a row", "header")
	}
}

// The second line of a dropped page's text would be kept, as a row without a URL.
func TestAShortRecordIsNoRow(t *testing.T) {
	const text = "url,note\nhttps://a.example/1,first line\nsecond line\nhttps://a.example/2,\n"
	_, err := copyOf(t, text, false)
	Fails(t, err, "line 3", "1 cell under a header of 2")

	c := Must(copyOf(t, text, true))
	Equal(t, "rows", len(c.Values), 2)
	Equal(t, "rejected", c.Rejected, []string{"second line\n"})

	c = Must(copyOf(t, "url,note,,\na,b\n", false))
	Equal(t, "columns without a name", c.Annotated.String(), "url,note,,,added_row,added_text\na,b,,,0,even\n")
}

func TestASecondHeaderInAnotherOrder(t *testing.T) {
	_, err := copyOf(t, "url,note\nhttps://a.example/1,x\nnote,url\ny,https://a.example/2\n", true)
	Fails(t, err, "line 3 is a second header")
}

func TestEverySeparatorIsQuoted(t *testing.T) {
	for _, text := range []string{"a;=1+1", "a\t=1+1", "a,=1+1"} {
		for _, separator := range ",;\t|" {
			Equal(t, text, Cell(text, separator), `"`+text+`"`)
		}
	}
}
