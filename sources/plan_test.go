package sources_test

import (
	"fmt"
	"strings"
	"testing"

	. "github.com/robotsieve/robotsieve/internal/testutil"
	"github.com/robotsieve/robotsieve/internal/timeparse"
	"github.com/robotsieve/robotsieve/sources"
	"github.com/robotsieve/robotsieve/storage"
)

// describeRows gives what describe says of each row of a file.
func describeRows(
	t *testing.T, rel, text string, request sources.Request, describe func(p *sources.Pages, row int) string,
) (rows []string, err error) {
	t.Helper()
	files := Must(sources.FindCorpus(t.Context(), storage.Default, []string{Write(t, t.TempDir(), rel, text)}))
	corpus, err := sources.Open(t.Context(), &files[0], request)
	if err != nil {
		return nil, err
	}
	defer corpus.Close()
	err = corpus.Scan(t.Context(), func(p *sources.Pages) (bool, error) {
		for row := range p.URLs {
			rows = append(rows, describe(p, row))
		}
		return true, nil
	})
	return rows, err
}

func urlAndDay(p *sources.Pages, row int) string {
	return p.URLs[row] + " " + timeparse.Format(p.Times[row])[:10]
}

func TestEachLineIsReadByItsOwnKeys(t *testing.T) {
	const text = `{"u":"a","created":"2020-01-01"}
{"metadata":{"url":"b","date":"2020-01-02"}}
{"url":"c","u":"no","Fetch Time":"2020-01-03","created":"1999-01-01"}
{"url":null,"Meta":{"URL":"d"},"date":"","ts":"2020-01-04"}
{"URL":"no","url":"e","metadata.date":"2020-01-05"}
{"url":{"host":"no"},"warc_headers":{"warc_target_uri":"f","warc-date":"2020-01-06"}}
`
	want := []string{"a 2020-01-01", "b 2020-01-02", "c 2020-01-03", "d 2020-01-04", "e 2020-01-05", "f 2020-01-06"}
	Equal(t, "an input", Must(describeRows(t, "f.jsonl", text, sources.Request{NeedsTime: true}, urlAndDay)), want)
	output := sources.Request{Like: &sources.Input{Columns: sources.Columns{URL: "u", Time: "created"}}}
	Equal(t, "an output", Must(describeRows(t, "f.jsonl", text, output, urlAndDay)), want)
}

func TestKeysThatComeLate(t *testing.T) {
	early := strings.Repeat(`{"text":"`+strings.Repeat("x", 1000)+`"}`+"\n", 1200)
	last := func(line string, layout sources.Layout, describe func(*sources.Pages, int) string) string {
		request := sources.Request{Layout: layout, NeedsTime: true}
		return Must(describeRows(t, "f.jsonl", early+line, request, describe))[1200]
	}
	const usual, want = `{"url":"a","date":"2020-01-02"}`, "a 2020-01-02"
	Equal(t, "usual", last(usual, sources.Layout{}, urlAndDay), want)
	Equal(t, "not assumed", last(usual, sources.Layout{AssumeTime: "2001-01-01"}, urlAndDay), want)
	named := sources.Layout{URLColumn: "link", TimeColumn: "x.seen"}
	Equal(t, "named", last(`{"Link":"a","x":{"seen":"2020-01-02"}}`, named, urlAndDay), want)
	crawled := sources.Layout{TimeFromCrawl: true}
	Equal(t, "a crawl", last(`{"url":"a","Dump":"CC-MAIN-2014-23"}`, crawled, urlAndDay), "a 2014-08-02")

	counted := sources.Layout{GroupBy: []string{"lang"}, Measure: "body"}
	figures := func(p *sources.Pages, row int) string {
		if len(p.Tokens) == 0 {
			return "no tokens"
		}
		return fmt.Sprint(p.Groups["lang"][row], " ", p.Bytes[row], p.Tokens[row])
	}
	const line = `{"url":"a","date":"2020-01-02","meta":{"Lang":"de","token_count":"７"},"BODY":"abc"}`
	Equal(t, "figures", last(line, counted, figures), "de 3 7")

	_, err := describeRows(t, "f.jsonl", early+usual, sources.Request{Layout: named}, urlAndDay)
	Fails(t, err, `"link"`, "--url-column")
}

func TestMoreURLColumns(t *testing.T) {
	layout := sources.Layout{URLColumn: "image", MoreURLColumns: []string{"page", "home"}}
	more := func(p *sources.Pages, _ int) string { return fmt.Sprint(p.MoreURLs, p.MoreRows) }
	for rel, text := range map[string]string{
		"f.csv":   "image,Page,home\na,b,c\nd, ,\ne,,f\n",
		"f.jsonl": `{"image":"a","page":"b","home":"c"}` + "\n" + `{"image":"d"}` + "\n" + `{"image":"e","home":"f"}`,
	} {
		for _, request := range []sources.Request{
			{Layout: layout},
			{Layout: layout, OnlyURLs: true},
			{Layout: layout, Like: &sources.Input{Columns: sources.Columns{URL: "image"}}},
		} {
			Equal(t, rel, Must(describeRows(t, rel, text, request, more))[0], "[b c f] [0 0 2]")
		}
		misspelt := sources.Layout{URLColumn: "image", MoreURLColumns: []string{"pgae"}}
		_, err := describeRows(t, rel, text, sources.Request{Layout: misspelt}, more)
		Fails(t, err, `"pgae"`, "--url-column")
	}
}
