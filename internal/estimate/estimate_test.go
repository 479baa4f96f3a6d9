package estimate

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/parquet-go/parquet-go"

	. "github.com/robotsieve/robotsieve/internal/testutil"
	"github.com/robotsieve/robotsieve/internal/testutil/hubfake"
	"github.com/robotsieve/robotsieve/storage"
)

type page struct {
	Text   string `parquet:"text" json:"-"`
	URL    string `parquet:"url" json:"url"`
	Date   string `parquet:"date" json:"date"`
	Dump   string `parquet:"dump" json:"dump"`
	Tokens int64  `parquet:"token_count" json:"token_count,omitempty"`
}

// sortedPages has a site that refuses in its last quarter, whose rows have three times the tokens.
func sortedPages(n int) []page {
	pages := make([]page, n)
	for i := range pages {
		pages[i] = page{URL: fmt.Sprint("https://ok.example/", i), Date: "2026-11-20", Dump: "a", Tokens: 10}
		if i >= n/2 {
			pages[i].Dump = "b"
		}
		if i >= n*3/4 {
			pages[i].URL = fmt.Sprint("https://no.example/", i)
			pages[i].Tokens = 30
		}
	}
	return pages
}

func asParquet(t *testing.T, pages []page, groupRows int64) []byte {
	var data bytes.Buffer
	Need(t, parquet.Write(&data, pages, parquet.MaxRowsPerRowGroup(groupRows)))
	return data.Bytes()
}

func asGzippedLines(t *testing.T, pages []page) []byte {
	var data bytes.Buffer
	w := gzip.NewWriter(&data)
	for _, p := range pages {
		Need(t, json.NewEncoder(w).Encode(p))
	}
	Need(t, w.Close())
	return data.Bytes()
}

func newJob(t *testing.T, sample int, inputs ...string) Job {
	const captures = `{"url":"https://no.example/robots.txt","body":"User-agent: GPTBot\nDisallow: /"}
{"url":"https://ok.example/robots.txt","body":""}`
	return Job{
		Inputs:    inputs,
		Sample:    sample,
		Policies:  []string{"standard", "draft"},
		Robots:    []string{Write(t, t.TempDir(), "robots.jsonl", captures)},
		FetchedAt: "2026-11-19",
	}
}

func exactly(share float64) *Share { return &Share{Share: share, Low: share, High: share} }

func TestSortedFilesAreSampledThroughout(t *testing.T) {
	pages := sortedPages(40000)
	var shares []*Share
	for name, data := range map[string][]byte{
		"small-groups.parquet": asParquet(t, pages, 17),
		"one-group.parquet":    asParquet(t, pages, 1<<30),
		"lines.jsonl.gz":       asGzippedLines(t, pages),
	} {
		result := Must(Run(t.Context(), newJob(t, 1000, Write(t, t.TempDir(), name, data))))
		got := result.Policies["standard"]
		if !got.Rows.holds(0.25) || !got.Tokens.holds(0.5) || got.Rows.High-got.Rows.Low > 0.06 {
			t.Errorf("%s: rows %+v, tokens %+v", name, got.Rows, got.Tokens)
		}
		Equal(t, "rows", []int64{result.RowsSampled, result.Corpus.Rows}, []int64{1000, 40000})
		Equal(t, "read whole", result.FilesReadWhole == 1, strings.HasSuffix(name, ".gz"))
		shares = append(shares, got.Tokens)
	}
	Equal(t, "the sample, whatever the format", shares[1:], shares[:2])
}

func TestAllRowsAreExactByGroup(t *testing.T) {
	file := Write(t, t.TempDir(), "a.parquet", asParquet(t, sortedPages(400), 30))
	for _, sample := range []int{AllRows, 400, 2000} {
		job := newJob(t, sample, file)
		job.GroupBy = []string{"dump"}
		result := Must(Run(t.Context(), job))
		Equal(t, "exact", result.Exact, true)
		Equal(t, "draft", result.Policies["draft"].Rows, exactly(0))
		Equal(t, "standard", result.Policies["standard"], &Outcome{
			Shares: Shares{400, exactly(0.25), exactly(0.5), exactly(0)},
			Groups: map[string]map[string]Shares{"dump": {
				"a": {200, exactly(0), exactly(0), exactly(0)},
				"b": {200, exactly(0.5), exactly(0.75), exactly(0)},
			}},
		})
	}
}

func TestUncountedTokensAreNotZero(t *testing.T) {
	dir := t.TempDir()
	uncounted := Write(t, dir, "a.csv", "url,date\nhttps://no.example/,2026-11-20\n")
	counted := Write(t, dir, "b.jsonl.gz", asGzippedLines(t, sortedPages(4)))
	for _, sample := range []int{AllRows, 10} {
		result := Must(Run(t.Context(), newJob(t, sample, uncounted)))
		Equal(t, "tokens", result.Policies["standard"].Tokens, nil)

		result = Must(Run(t.Context(), newJob(t, sample, uncounted, counted)))
		Says(t, strings.Join(result.Warnings, " "), "Only 4 of 5 rows have a token count")
	}
}

// Deciding puts the URL that drops a row first, which must not hide the first one from the next policy.
func TestEachPolicySeesEveryURL(t *testing.T) {
	file := Write(t, t.TempDir(), "a.csv", "url,image,date\nhttps://new.example/,https://no.example/,2026-11-20\n")
	for _, sample := range []int{AllRows, 10} {
		job := newJob(t, sample, file)
		job.URLColumn = "url"
		job.MoreURLColumns = []string{"image"}
		result := Must(Run(t.Context(), job))
		Equal(t, "standard", result.Policies["standard"].Rows, exactly(1))
		Equal(t, "draft", result.Policies["draft"].NoEvidence, exactly(1))
	}
}

func TestAFileIsRefusedOnlyIfNoRowCanBeJudged(t *testing.T) {
	pages := sortedPages(1000)
	for i := range pages[:999] {
		pages[i].Date = "soon"
	}
	dir := t.TempDir()
	_, err := Run(t.Context(), newJob(t, 1, Write(t, dir, "a.parquet", asParquet(t, pages, 10))))
	Need(t, err)

	for _, sample := range []int{AllRows, 1} {
		_, err = Run(t.Context(), newJob(t, sample, Write(t, dir, "b.parquet", asParquet(t, pages[:999], 10))))
		Fails(t, err, "b.parquet", "no row has a time")
		_, err = Run(t.Context(), newJob(t, sample, Write(t, dir, "c.parquet", asParquet(t, nil, 10))))
		Fails(t, err, "no rows")
	}
}

func TestManyFilesAreDrawnFirst(t *testing.T) {
	dir := t.TempDir()
	pages := sortedPages(8000)
	for n := range 800 {
		Write(t, dir, fmt.Sprintf("%03d.parquet", n), asParquet(t, pages[10*n:][:10], 10))
	}
	job := newJob(t, 1000, dir)
	result := Must(Run(t.Context(), job))
	got := result.Policies["standard"].Rows
	if result.FilesDrawn != mostFiles || !got.holds(0.25) || got.High-got.Low > 0.1 {
		t.Errorf("%+v from %d files", got, result.FilesDrawn)
	}
	if rows := result.Corpus.Rows; rows < 7500 || rows > 8500 {
		t.Errorf("8,000 rows were taken for %d", rows)
	}
	Equal(t, "a second estimate", Must(Run(t.Context(), job)), result)
}

func TestLittleIsReadFromTheHub(t *testing.T) {
	pages := sortedPages(20000)
	random := rand.NewChaCha8([32]byte{})
	text := make([]byte, 1000)
	for i := range pages {
		Must(random.Read(text))
		pages[i].Text = string(text)
	}
	data := asParquet(t, pages, 100)
	hub := hubfake.Start(t, hubfake.Quirks{})
	hub.Put("lab/web", "a.parquet", data)

	job := newJob(t, 20, "hf://datasets/lab/web")
	job.Store = storage.New(storage.Options{CacheDir: t.TempDir()})
	defer job.Store.Close()
	Equal(t, "rows", Must(Run(t.Context(), job)).RowsSampled, 20)
	log := hub.TakeLog()
	if log.Resolves > 3 || log.Bytes > int64(len(data))/15 {
		t.Errorf("of %d bytes: %+v", len(data), log)
	}
}
