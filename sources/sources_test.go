package sources_test

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"

	. "github.com/robotsieve/robotsieve/internal/testutil"
	"github.com/robotsieve/robotsieve/internal/testutil/synth"
	"github.com/robotsieve/robotsieve/internal/timeparse"
	"github.com/robotsieve/robotsieve/robotsindex"
	"github.com/robotsieve/robotsieve/sources"
	"github.com/robotsieve/robotsieve/storage"
)

func firstRow(t *testing.T, rel, text string, layout sources.Layout) (row string, err error) {
	t.Helper()
	files, err := sources.FindCorpus(t.Context(), storage.Default, []string{Write(t, t.TempDir(), rel, text)})
	if err != nil {
		return "", err
	}
	if err := layout.Check(); err != nil {
		return "", err
	}
	corpus, err := sources.Open(t.Context(), &files[0], sources.Request{Layout: layout, NeedsTime: true})
	if err != nil {
		return "", err
	}
	defer corpus.Close()
	err = corpus.Scan(t.Context(), func(p *sources.Pages) (bool, error) {
		row = fmt.Sprint(p.URLs[0], " ", timeparse.Format(p.Times[0]), " ", p.Timings[0])
		return false, nil
	})
	return row, err
}

func TestPublishedLayoutsNeedNoFlags(t *testing.T) {
	for corpus, line := range map[string]string{
		"FineWeb":   `{"url":"U","date":"2021-11-29T20:41:26+00:00"}`,
		"datatrove": `{"metadata":{"url":"U","date":"2021-11-29T20:41:26"}}`,
		"C4":        `{"url":"U","timestamp":"2021-11-29 20:41:26"}`,
		"CulturaX":  `{"url":"U","timestamp":"2021/11/29 20:41:26"}`,
		"Dolma": `{"added":"2023-01-01","created":"2020-01-01",` +
			`"metadata":{"url":"U","date_download":"2021-11-29T20:41:26Z"}}`,
		"Dolma, older": `{"added":"2023-01-01","created":"2021-11-29T20:41:26.000Z","metadata":{"url":"U"}}`,
		"DCLM":         `{"url":"U","metadata":{"WARC-Date":"2021-11-29T20:41:26Z"}}`,
		"RedPajama":    `{"url":"U","date_download":"2021-11-29T20:41:26Z"}`,
		"HPLT":         `{"u":"U","ts":"20211129204126"}`,
		"OSCAR":        `{"warc_headers":{"warc-target-uri":"U","warc-date":"2021-11-29T20:41:26Z"}}`,
		"CC's index":   `{"date":"2020-01-01","URL":"U","Fetch_Time":1638218486000}`,
	} {
		Equal(t, corpus, Must(firstRow(t, "f.jsonl", line, sources.Layout{})), "U 2021-11-29T20:41:26Z 0")
	}
}

func TestRowsWithoutATime(t *testing.T) {
	const line = `{"URL":"U","acquisition_time":"2024-05-01","dump":"CC-MAIN-2024-10"}`
	const end = "U 2024-03-05T15:40:45Z 1"
	_, err := firstRow(t, "f.jsonl", line, sources.Layout{})
	Fails(t, err, "--assume-time", "--time-from-crawl", "time: latest", "URL, acquisition_time, dump")

	assumed := sources.Layout{AssumeTime: "2024-03-05 15:40:45"}
	crawled := sources.Layout{TimeFromCrawl: true}
	Equal(t, "assumed", Must(firstRow(t, "f.jsonl", line, assumed)), end)
	Equal(t, "from the column", Must(firstRow(t, "f.jsonl", line, crawled)), end)
	Equal(t, "from the path", Must(firstRow(t, "CC-MAIN-2024-10/f.tsv", "url\nU\n", crawled)), end)
	Equal(t, "a list with a comma", Must(firstRow(t, "f.tsv", "url\nhttp://a/,u\n", assumed)), "http://a/,u"+end[1:])
	_, err = firstRow(t, "f.csv", "url,date\nU,01/02/2024\n", sources.Layout{})
	Fails(t, err, "line 2", "01/02/2024", "day-first or month-first")
}

func TestFolders(t *testing.T) {
	dir := t.TempDir()
	for _, rel := range []string{
		"README.md", "_SUCCESS", ".a.parquet.crc", "state.json", "_temporary/0/a.parquet",
		"x/a.json.gz", "b.JSONL.zstd",
	} {
		Write(t, dir, rel, "")
	}
	files := Must(sources.FindCorpus(t.Context(), storage.Default, []string{dir}))
	Equal(t, "stems", []string{files[0].Stem, files[1].Stem, strconv.Itoa(len(files))}, []string{"b", "x/a", "2"})
	Write(t, dir, "c.jsonl.rar", "")
	_, err := sources.FindCorpus(t.Context(), storage.Default, []string{dir})
	Fails(t, err, "c.jsonl.rar", "glob")
}

// captures indexes one file, and returns what the index then holds.
func captures(t *testing.T, rel, text string, options sources.CaptureOptions) (held []string, err error) {
	t.Helper()
	ctx := t.Context()
	dir := t.TempDir()
	index := t.TempDir()
	Write(t, dir, rel, text)
	found, err := sources.FindCaptures(ctx, []string{dir}, options)
	if err == nil {
		_, err = robotsindex.Add(ctx, index, found, robotsindex.BuildOptions{})
	}
	if err != nil {
		return nil, err
	}
	x := Must(robotsindex.Open(ctx, index))
	defer x.Close()
	Check(t, x.Export(ctx, func(r *robotsindex.Record) error {
		body := []byte("<none>")
		if r.Body != nil {
			body, _ = r.Body()
		}
		held = append(held, fmt.Sprint(r.URL, " ", timeparse.Format(r.Time), " ", r.Status, " ", string(body)))
		return nil
	}))
	slices.Sort(held)
	return held, nil
}

func TestCaptureSources(t *testing.T) {
	const (
		url      = "https://a.example/robots.txt"
		twin     = "http://a.example/robots.txt"
		tail     = " 2025-01-02T00:00:00Z 200 rules"
		response = "HTTP/1.1 200 OK\r\n\r\nrules"
		digest   = "WARC-Payload-Digest: sha1:AAAA\r\n"
	)
	both := []string{twin + tail, url + tail}
	at := Must(timeparse.Parser{}.Parse("2025-01-02"))
	revisit := strings.Replace(synth.WARCRecord(twin, at, digest, ""), "response", "revisit", 1)

	for _, c := range []struct {
		rel, text string
		want      []string
	}{
		{"t.csv", "URL;Fetched At;Body;Status\n" + url + ";2025-01-02;rules;2,00E+02\n", both[1:]},
		{
			"t.jsonl",
			`{"url":"` + url + `","fetched_at":"2025-01-02","body":null}`,
			[]string{url + " 2025-01-02T00:00:00Z 200 <none>"},
		},
		{"t.jsonl", `{"domain":"A.example","content":"rules"}`, both},
		{"a.example", "rules", both},
		{"a.example/robots.txt", "rules", both},
		{"t.warc", synth.WARCRecord(url, at, digest, response) + revisit, both},
		{
			"CC-MAIN-20180101000000-20180101020000-00000.warc",
			synth.WARCRecord(url, at, "", response),
			[]string{url + " 2018-01-01T02:00:00Z 200 rules"},
		},
	} {
		Equal(t, c.rel, Must(captures(t, c.rel, c.text, sources.CaptureOptions{FetchedAt: "2025-01-02"})), c.want)
	}
	good := `{"url":"` + url + `","fetched_at":"2025-01-02","body":"rules"}` + "\n"
	for _, bad := range []string{
		"{",
		strings.Replace(good, "2025-01-02", "soon", 1),
		strings.Replace(good, "https", "ftp", 1),
	} {
		_, err := captures(t, "t.jsonl", good+bad, sources.CaptureOptions{})
		Fails(t, err, "t.jsonl", "line 2", "--skip-bad")
		Equal(t, bad, Must(captures(t, "t.jsonl", good+bad, sources.CaptureOptions{SkipBad: true})), both[1:])
	}
	_, err := captures(t, "a.example", "rules", sources.CaptureOptions{})
	Fails(t, err, "--fetched-at")
}

func TestFileOfNoKindOfCapture(t *testing.T) {
	_, err := captures(t, "notes", "rules", sources.CaptureOptions{FetchedAt: "2025-01-02"})
	Fails(t, err, "notes is not named like a WARC file (.warc, .warc.gz), a WAT file (.wat, .wat.gz), "+
		"an ARC file (.arc, .arc.gz), "+
		"a WACZ file (.wacz), a snapshot table (.parquet, .arrow, "+
		".jsonl, .json, .csv or .tsv (text also with .gz, .zst, .xz or .bz2)) or a host: rename it")
}

func TestOnlyURLsChoosesNoOtherColumn(t *testing.T) {
	name := Write(t, t.TempDir(), "a.jsonl", `{"url":"U","date":"2021-11-29","token_count":3}`)
	files := Must(sources.FindCorpus(t.Context(), storage.Default, []string{name}))
	corpus := Must(sources.Open(t.Context(), &files[0], sources.Request{OnlyURLs: true}))
	defer corpus.Close()
	Equal(t, "chosen", []string{corpus.Chosen.URL, corpus.Chosen.Time, corpus.Chosen.Tokens}, []string{"url", "", ""})
}
