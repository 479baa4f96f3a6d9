package main

import (
	"strings"
	"testing"

	"github.com/parquet-go/parquet-go"

	"github.com/robotsieve/robotsieve/internal/compress"
	. "github.com/robotsieve/robotsieve/internal/testutil"
)

const (
	refusedPage = "https://news.example/a"
	allowedPage = "https://unheard-of.example/a"
)

func writeRows[Row any](t *testing.T, name string, rows ...Row) {
	var data strings.Builder
	Check(t, parquet.Write(&data, rows))
	Write(t, "", name, data.String())
}

func writeGzipped(t *testing.T, name string, lines ...string) {
	Write(t, "", name, string(compress.Gzip.Append(nil, []byte(strings.Join(lines, "\n")))))
}

// runExample runs an example job on the inputs that it names, below jobs/, unless more names others.
func runExample(t *testing.T, name, more string) string {
	t.Helper()
	Write(t, "jobs", "job.yaml", Read("configs/jobs", name+".yaml"))
	stdout, _ := filter(t, 0, "run --config jobs/job.yaml --index idx "+more)
	return stdout
}

func TestLAIONJob(t *testing.T) {
	inExample(t)
	type image struct {
		URL        string  `parquet:"URL"`
		Text       string  `parquet:"TEXT"`
		Similarity float64 `parquet:"similarity"`
	}
	writeRows(t, "jobs/laion2B-en/part-00000.snappy.parquet", image{URL: refusedPage}, image{URL: allowedPage})
	Says(t, runExample(t, "laion", ""), "Dropped     1", "URL from URL")
	filter(t, 0, "verify jobs/laion-filtered")
}

func TestRedPajamaJob(t *testing.T) {
	inExample(t)
	document := func(url string) string {
		return `{"url":"` + url + `","date_download":"2026-12-01T10:00:00Z","raw_content":"a","language":"en"}`
	}
	writeGzipped(t, "jobs/redpajama/documents/2026-47/0000/en_head.json.gz",
		document(refusedPage), document(allowedPage))
	Says(t, runExample(t, "redpajama", ""), "Dropped     1", "time from date_download")

	signals := func(url string) string {
		return `{"id":"0","metadata":{"url":"` + url + `","language":"en","snapshot_id":"2026-47"}}`
	}
	writeGzipped(t, "en_head.signals.json.gz", signals(refusedPage), signals(allowedPage))
	Says(t, runExample(t, "redpajama", "--out signals en_head.signals.json.gz"), "Dropped     1", "snapshot_id")
	filter(t, 0, "verify signals")
}

func TestOBELICSJob(t *testing.T) {
	inExample(t)
	type document struct {
		Images  []string `parquet:"images,list"`
		General string   `parquet:"general_metadata"`
	}
	shown := func(page string, images ...string) document {
		return document{Images: images, General: `{"url": "` + page + `", "warc_record_offset": 1}`}
	}
	writeRows(t, "jobs/OBELICS/data/train-00000-of-01439.parquet",
		shown(refusedPage, allowedPage), shown(allowedPage, allowedPage, refusedPage), shown(allowedPage, allowedPage))
	Says(t, runExample(t, "obelics", ""), "Dropped     2", "Kept        1")
	filter(t, 0, "verify --index idx jobs/obelics-filtered")
}

func TestCSVEscapeIsPartOfTheJob(t *testing.T) {
	inExample(t)
	Write(t, "", "a.csv", "text,url,date\n"+`"said \"hi\", twice",`+refusedPage+",2026-12-01\n")
	_, stderr := filter(t, 1, "run --index idx --out plain a.csv")
	Says(t, stderr, "line 2", "--csv-escape")
	_, stderr = filter(t, 2, "run --index idx --out plain --csv-escape ab a.csv")
	Says(t, stderr, "--csv-escape takes one")

	Write(t, "", "job.yaml", `csv_escape: '\'`)
	stdout, _ := filter(t, 0, "run --config job.yaml --index idx --out out --write kept,annotated,verdicts a.csv")
	Says(t, stdout, "Dropped     1")
	filter(t, 0, "verify --index idx out")
	Write(t, "", "lax.yaml", "extends: draft\nsignals: [content_signal]\n")
	filter(t, 0, "run --config job.yaml --index idx --out lax --policy lax.yaml a.csv")
	filter(t, 0, "diff out lax --out changed.csv")
	Says(t, Read("changed.csv"), refusedPage)
	Says(t, Read("out", "manifest.json"), `"csv_escape": "\\"`)
}

func TestListOfURLsInAFolder(t *testing.T) {
	inExample(t)
	const run = "run --index idx --assume-time 2026-12-01 lists --out "
	Write(t, "lists", "LICENSE.txt", "All rights reserved\n")
	Write(t, "lists", "a.txt", refusedPage+"\r\n"+allowedPage+"\r\n")
	Write(t, "lists", "b.txt", refusedPage)
	filter(t, 0, run+"out")
	Equal(t, "kept", Read("out", "kept/a.txt"), allowedPage+"\r\n")
	filter(t, 0, "verify out")

	_, stderr := filter(t, 1, run+"annotated --write annotated")
	Says(t, stderr, "--write verdicts")
	Write(t, "lists", "requirements.txt", "numpy\n")
	_, stderr = filter(t, 1, run+"other --skip-bad")
	Says(t, stderr, "requirements.txt", "not a list of URLs")
}

func TestJSONArrayAsSnapshotsAndCorpus(t *testing.T) {
	inExample(t)
	Write(t, "", "s.json", `[{"url":"https://a.example/robots.txt","fetched_at":"2026-01-01",`+
		`"body":"User-agent: GPTBot\nDisallow: /"}]`)
	Write(t, "", "a.json", `[{"url":"https://a.example/"}]`)
	filter(t, 0, "run --robots s.json --policy retroactive --out out a.json")
	Equal(t, "kept", Read("out", "kept/a.json"), "[]")
	filter(t, 0, "verify out")
}
