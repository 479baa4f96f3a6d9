package pipeline_test

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/parquet-go/parquet-go"

	"github.com/robotsieve/robotsieve/internal/diff"
	. "github.com/robotsieve/robotsieve/internal/testutil"
	. "github.com/robotsieve/robotsieve/internal/testutil/testjob"
	"github.com/robotsieve/robotsieve/internal/verify"
	"github.com/robotsieve/robotsieve/pipeline"
)

const (
	allowedURL = "https://wiki.example/"
	refusedURL = "https://news.example/"
)

func parquetOf[Row any](rows ...Row) string {
	var file bytes.Buffer
	if err := parquet.Write(&file, rows); err != nil {
		panic(err)
	}
	return file.String()
}

// verified holds a finished run against its inputs, and then against its own kept rows alone.
func verified(t *testing.T, job pipeline.Job) {
	t.Helper()
	for _, inputs := range [][]string{nil, {Write(t, t.TempDir(), "other.csv", "url\n")}} {
		found, err := verify.Run(t.Context(), job.Out, verify.Options{Index: job.Index, Inputs: inputs})
		if err != nil {
			t.Fatalf("%v: %+v", err, found)
		}
		Equal(t, "compared with the inputs", found.Compared > 0, inputs == nil)
		Equal(t, "decided again", found.Redecided > 0, true)
	}
}

func TestListsOfURLs(t *testing.T) {
	type image struct {
		URL string `parquet:"url"`
	}
	type row struct {
		Links  []string `parquet:"links,list"`
		Bare   []string `parquet:"bare"`
		Images []image  `parquet:"images,list"`
		Meta   string   `parquet:"meta"`
	}
	var rows []row
	lines := ""
	cells := "links,meta\n"
	for _, urls := range [][]string{{allowedURL, refusedURL}, {}, {"", allowedURL}} {
		r := row{Links: urls, Bare: urls}
		var texts, objects []string
		for _, url := range urls {
			r.Images = append(r.Images, image{url})
			texts = append(texts, `"`+url+`"`, "null")
			objects = append(objects, `{"url":"`+url+`"}`)
		}
		links := "[" + strings.Join(texts, ",") + "]"
		images := "[" + strings.Join(objects, ", ") + "]"
		r.Meta = `{"links":` + links + `,"images":` + images + `}`
		rows = append(rows, r)
		lines += r.Meta[:len(r.Meta)-1] + `,"meta":"` + strings.ReplaceAll(r.Meta, `"`, `\"`) + "\"}\n"
		cells += `"` + strings.ReplaceAll(links, `"`, `""`) + `","` + strings.ReplaceAll(r.Meta, `"`, `""`) + "\"\n"
	}

	job := ExampleJob(t)
	job.AssumeTime = "2026-12-01"
	for _, c := range []struct {
		name, text string
		columns    []string
	}{
		{"a.parquet", parquetOf(rows...), []string{"links", "bare", "images.url", "meta.images.url"}},
		{"a.jsonl", lines, []string{"links", "images.url", "meta.links"}},
		{"a.csv", cells, []string{"links", "meta.images.url"}},
	} {
		job.Inputs = []string{Write(t, t.TempDir(), c.name, c.text)}
		for _, job.URLColumn = range c.columns {
			job.Out = t.TempDir()
			result := Must(pipeline.Run(t.Context(), job))
			Equal(t, c.name+" "+job.URLColumn, result.Reason, map[string]int64{"rule": 2, "invalid_url": 1})
			Equal(t, "the domain that dropped", result.Domains.MostDropped[0].Name, "news.example")
			verified(t, job)
		}

		job.Out = t.TempDir()
		job.URLColumn = "meta.linsk"
		Fails(t, ErrorOf(pipeline.Run(t.Context(), job)), "meta.linsk", "JSON text")
	}
}

// The URLs of a row that could not be read may be any, so the row must not pass for allowed.
func TestTextThatIsNoJSONIsCounted(t *testing.T) {
	job := ExampleJob(t)
	job.Inputs = []string{Write(t, t.TempDir(), "a.tsv", strings.NewReplacer("A", allowedURL, "R", refusedURL).Replace(
		`page	meta	when
A	{"url":"R"}	{"at":"2026-12-01"}
A	{"url":"R"	{"at":"2026-12-01"}
R	R	{"at":"2026-12-01"}
A	{}	{at:2026-12-01}
`))}
	job.URLColumn = "page"
	job.MoreURLColumns = []string{"meta.url"}
	job.TimeColumn = "when.at"
	job.AssumeTime = "2026-12-01"
	result := Must(pipeline.Run(t.Context(), job))
	Equal(t, "reasons", result.Reason, map[string]int64{"rule": 2, "invalid_url": 1, "invalid_time": 1})
	verified(t, job)
}

func TestPartitionValuesBelongToTheInput(t *testing.T) {
	root := t.TempDir()
	folder := filepath.Join(root, "date=2026-12-01")
	Write(t, folder, "lang=en/a.csv", "url\n"+allowedURL+"\n"+refusedURL+"\n")
	job := ExampleJob(t)
	job.Inputs = []string{folder}
	job.GroupBy = []string{"lang"}
	Equal(t, "reasons", Must(pipeline.Run(t.Context(), job)).Reason, map[string]int64{"rule": 2})
	verified(t, job)

	comparedAt := func(name string) int64 {
		Check(t, os.Rename(job.Inputs[0], filepath.Join(root, name)))
		job.Inputs = []string{filepath.Join(root, name)}
		return Must(verify.Run(t.Context(), job.Out, verify.Options{Index: job.Index, Inputs: job.Inputs})).Compared
	}
	Equal(t, "a copy without the key", comparedAt("copy"), 2)
	Equal(t, "another value", comparedAt("date=2020-01-01"), 0)
	Fails(t, ErrorOf(pipeline.Run(t.Context(), job)), "lang=en/a.csv (changed)")
}

func TestDiffOfRowsWithSeveralURLs(t *testing.T) {
	const line = `{"url":["https://x.example/",null,"https://y.example/"]}`
	_, before, after := OpposedRuns(t, map[string]string{"id=7/a.jsonl": line})
	options := diff.Options{Write: filepath.Join(t.TempDir(), "c.csv")}
	found := Must(diff.Run(t.Context(), before, after, options))
	Equal(t, "domains", found.Domains, map[string]diff.Change{"(several domains)": {NowDropped: 1}})
	Says(t, Read(options.Write), "https://x.example/ https://y.example/", ",7,")
}
