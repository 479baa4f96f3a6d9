package sources_test

import (
	"io"
	"testing"
	"time"

	. "github.com/robotsieve/robotsieve/internal/testutil"
	"github.com/robotsieve/robotsieve/internal/testutil/synth"
	"github.com/robotsieve/robotsieve/sources"
	"github.com/robotsieve/robotsieve/storage"
)

const pageLine = `{"url":"https://a.example/","date":"2020-01-01"}` + "\n"

// readWhole takes a file through to Finish, as a run does.
func readWhole(t *testing.T, rel, text string, request sources.Request, reject func([]byte) error) error {
	t.Helper()
	files := Must(sources.FindCorpus(t.Context(), storage.Default, []string{Write(t, t.TempDir(), rel, text)}))
	corpus := Must(sources.Open(t.Context(), &files[0], request))
	defer corpus.Close()
	Check(t, corpus.Start(nil, reject))
	for {
		batch, err := corpus.Next()
		if err == io.EOF {
			return corpus.Finish()
		}
		Check(t, err)
		Check(t, batch.Load(t.Context()))
		Check(t, corpus.Decode(batch, &sources.Pages{}))
		Check(t, batch.Commit())
		batch.Release()
	}
}

type datedRow struct {
	URL  string `parquet:"url,optional"`
	Date string `parquet:"date,optional"`
}

func TestFileOfWhichNoRowCanBeJudgedFails(t *testing.T) {
	inEachFormat := func(url, date string) map[string]string {
		return map[string]string{
			"f.jsonl":   `{"url":"` + url + `","date":"` + date + `"}`,
			"f.csv":     "id,url,date\n1," + url + "," + date + "\n",
			"f.parquet": synth.ParquetOf(datedRow{url, date}),
		}
	}
	timed := sources.Request{NeedsTime: true}
	assumed := sources.Request{NeedsTime: true, Layout: sources.Layout{AssumeTime: "2020-01-01"}}
	skipBad := func([]byte) error { return nil }

	for rel, text := range inEachFormat("a.example/page", "2020-01-01") {
		Fails(t, readWhole(t, rel, text, timed, nil), "no row has an http", "--url-column", "--skip-bad")
		Check(t, readWhole(t, rel, text, timed, skipBad))
	}
	for rel, text := range inEachFormat("https://a.example/", "") {
		Fails(t, readWhole(t, rel, text, timed, nil), "no row has a time", "--assume-time")
		Check(t, readWhole(t, rel, text, assumed, nil))
		Check(t, readWhole(t, rel, text, sources.Request{}, nil))
	}
	for rel, text := range inEachFormat("https://a.example/", "soon") {
		Fails(t, readWhole(t, rel, text, assumed, nil), "no row has a time", "--time-format")
	}
	Check(t, readWhole(t, "f.csv", "url,date\n", timed, nil))
	Check(t, readWhole(t, "f.jsonl", `{"url":"","date":""}`+"\n"+pageLine, timed, nil))
}

func TestBlankRowsFallBackOnOtherUsualColumns(t *testing.T) {
	type row struct {
		URL      string   `parquet:"url,optional"`
		Fetched  int64    `parquet:"fetch_time,optional,timestamp(millisecond)"`
		Metadata datedRow `parquet:"metadata"`
	}
	fetched := time.Date(2020, 1, 1, 0, 0, 0, 0, time.UTC).UnixMilli()
	rows := []row{{"a", fetched, datedRow{"no", "1999-01-01"}}, {"", 0, datedRow{"b", "2020-01-02"}}}
	for rel, text := range map[string]string{
		"f.parquet": synth.ParquetOf(rows...),
		"f.csv":     "url,fetch_time,metadata.url,date\na,2020-01-01,no,1999-01-01\n,,b,2020-01-02\n",
	} {
		got := Must(describeRows(t, rel, text, sources.Request{NeedsTime: true}, urlAndDay))
		Equal(t, rel, got, []string{"a 2020-01-01", "b 2020-01-02"})

		files := Must(sources.FindCorpus(t.Context(), storage.Default, []string{Write(t, t.TempDir(), rel, text)}))
		cursor := Must(sources.NewURLCursor(t.Context(), &files[0], []string{""}))
		for _, want := range []string{"a", "b"} {
			Check(t, cursor.Next())
			Equal(t, rel+" by a cursor", cursor.Text(0), want)
		}
		cursor.Close()

		named := sources.Request{Layout: sources.Layout{URLColumn: "url"}}
		Equal(t, rel, Must(describeRows(t, rel, text, named, urlAndDay))[1], " 2020-01-02")
	}
}

func TestRowsOfDolmaWARC(t *testing.T) {
	for want, line := range map[string]string{
		"https://a.example/ 2020-01-02": `{"created":"2020-01-02",` +
			`"metadata":{"url":"a.example","warc_url":"https://a.example/","warc_date":"2020-01-01"}}`,
		"https://b.example/ 2020-01-01": `{"url":"https://b.example/","created":"2020-01-02",` +
			`"metadata":{"warc_url":"https://crawl.example/0.warc","warc_date":"2020-01-01"}}`,
	} {
		got := Must(describeRows(t, "f.jsonl", line, sources.Request{NeedsTime: true}, urlAndDay))
		Equal(t, line, got, []string{want})
	}
}
