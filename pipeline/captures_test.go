package pipeline_test

import (
	"bytes"
	"compress/flate"
	"compress/zlib"
	"context"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/andybalholm/brotli"
	"golang.org/x/text/encoding/unicode"

	"github.com/robotsieve/robotsieve/internal/batch"
	"github.com/robotsieve/robotsieve/internal/compress"
	"github.com/robotsieve/robotsieve/internal/export"
	"github.com/robotsieve/robotsieve/internal/origincache"
	. "github.com/robotsieve/robotsieve/internal/testutil"
	"github.com/robotsieve/robotsieve/internal/testutil/synth"
	"github.com/robotsieve/robotsieve/pipeline"
	"github.com/robotsieve/robotsieve/policy"
	"github.com/robotsieve/robotsieve/robotsindex"
	"github.com/robotsieve/robotsieve/storage"
)

const (
	refusal   = "User-agent: __usage_ai-training\nDisallow: /"
	robotsURL = "https://a.example/robots.txt"
)

func november(day int) time.Time { return time.Date(2026, 11, day, 0, 0, 0, 0, time.UTC) }

func warcOf(kind string, day int, fields, block string) string {
	return strings.Replace(synth.WARCRecord(robotsURL, november(day).Unix(), fields, block), "response", kind, 1)
}

func httpAnswer(status int, headers, body string) string {
	return fmt.Sprintf("HTTP/1.1 %d X\r\n%s\r\n%s", status, headers, body)
}

func packedIn(coding, text string) string {
	var out bytes.Buffer
	var w io.WriteCloser
	switch coding {
	case "gzip":
		return string(compress.Gzip.Append(nil, []byte(text)))
	case "zstd":
		return string(compress.Zstd.Append(nil, []byte(text)))
	case "br":
		w = brotli.NewWriter(&out)
	case "deflate":
		w = zlib.NewWriter(&out)
	default:
		w = Must(flate.NewWriter(&out, flate.BestCompression))
	}
	Must(io.WriteString(w, text))
	Must(0, w.Close())
	return out.String()
}

func addSources(t *testing.T, index string, names ...string) robotsindex.Added {
	t.Helper()
	job := pipeline.IndexJob{Index: index, Sources: names}
	job.FetchedAt = "2026-11-02"
	return Must(pipeline.AddToIndex(t.Context(), job))
}

// verdictOn gives the preference of a host's home page on 20 November, and the day and line that it rests on.
func verdictOn(t *testing.T, dir, yaml, host string) string {
	t.Helper()
	index := Must(robotsindex.Open(t.Context(), dir))
	defer index.Close()
	p := Must(policy.Loader{}.Parse(t.Context(), "p.yaml", []byte("extends: draft\n"+yaml)))
	v := Must(policy.NewDecider(p, index).Decide("https://"+host+".example/", november(20)))
	return fmt.Sprintf("%s on day %d, line %d", v.Preference, v.CapturedAt.Day(), v.Line)
}

// Each case has an opt-out of day 1, and a later file that must leave it, repeat it or withdraw it.
func TestOnlyAWholeFileWithdrawsAnOptOut(t *testing.T) {
	const (
		failed    = "disallow on day 1, line 2"
		read      = "disallow on day 2, line 2"
		withdrawn = "none on day 2, line 0"
		head      = "HEAD /robots.txt HTTP/1.1\r\n\r\n"
		digest    = "WARC-Payload-Digest: sha1:AAAA\r\n"
		row       = `{"url":"` + robotsURL + `","fetched_at":"2026-11-02"`
		columns   = "url,fetched_at,status,body\n" + robotsURL + ",2026-11-02,"
	)
	answer := func(fields string, status int, headers, body string) string {
		return warcOf("response", 2, fields, httpAnswer(status, headers, body))
	}
	utf16 := func(order unicode.Endianness) string {
		return Must(unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(refusal))
	}
	empty := answer("", 200, "", "")
	elsewhere := strings.ReplaceAll(answer(digest, 200, "", ""), "a.example", "b.example")
	notModified := warcOf("revisit", 2, digest+"WARC-Profile: x/server-not-modified\r\n", "")
	long := refusal + "\n" + strings.Repeat("#", 500<<10) + "\nAllow: /"
	cases := map[string][2]string{
		"empty.warc":        {empty, withdrawn},
		"legacy.warc":       {answer("", 200, "", "# \xea\xee\xec\xec\xe5\xed\xf2\n"), withdrawn},
		"part.warc":         {answer("", 206, "Content-Range: bytes 0-9/43\r\n", refusal[:10]), failed},
		"short-range.warc":  {answer("", 206, "Content-Range: bytes 0-42/43\r\n", refusal[:10]), failed},
		"whole-range.warc":  {answer("", 206, "Content-Range: bytes 0-42/43\r\n", refusal), read},
		"head-before.warc":  {warcOf("request", 2, "", head) + empty, failed},
		"head-after.warc":   {empty + warcOf("request", 2, "", head), failed},
		"get.warc":          {empty + warcOf("request", 2, "", "GET / HTTP/1.1\r\n\r\n"), withdrawn},
		"segment.warc":      {answer("WARC-Segment-Number: 1\r\n", 200, "", refusal[:10]), failed},
		"304.warc":          {answer("", 304, "Location: /x\r\n", ""), read},
		"not-modified.warc": {elsewhere + notModified, read},
		"false-cut.warc":    {answer("WARC-Truncated: length\r\n", 200, "", refusal), read},
		"true-cut.warc":     {answer("WARC-Truncated: length\r\n", 200, "", long), read},
		"utf16le.warc":      {answer("", 200, "", utf16(unicode.LittleEndian)), read},
		"half-mark.warc":    {answer("", 200, "", "\xef\xbb"+refusal), read},
		"stray-nul.warc":    {answer("", 200, "", refusal+"\n\x00\x00"), read},
		"spare-line.warc":   {answer("", 200, "Content-Length: 43\r\n", "\r\n"+refusal), read},

		"CC-MAIN-2018-34/a.warc": {answer("", 200, "", "\r\n"+refusal), read},
		"head-named.warc": {answer("WARC-Record-ID: <1>\r\n", 404, "", "") + elsewhere +
			warcOf("request", 2, "WARC-Concurrent-To: <1>\r\n", head), failed},
		"names-head.warc": {warcOf("request", 2, "WARC-Record-ID: <1>\r\n", head) + elsewhere +
			answer("WARC-Concurrent-To: <1>\r\n", 200, "", ""), failed},

		"blank.csv":         {columns + ",\n", failed},
		"empty.csv":         {columns + "200,\n", withdrawn},
		"304.csv":           {columns + "304,\n", read},
		"206.csv":           {columns + "206,User\n", failed},
		"blank.jsonl":       {row + `,"status":null,"body":""}`, failed},
		"empty.jsonl":       {row + `,"body":""}`, withdrawn},
		"null.jsonl":        {row + `,"body":null}`, failed},
		"no-status.csv":     {"url,fetched_at,body\nhttps://a.example/robots.txt,2026-11-02T00:00:00Z,\n", failed},
		"binary.jsonl":      {row + `,"body":"\u001f\u008b\b\u0000"}`, failed},
		"utf16/a.example":   {utf16(unicode.BigEndian), read},
		"gzipped/a.example": {packedIn("gzip", refusal), failed},
	}
	for _, coding := range []string{"gzip", "zstd", "br", "deflate", "raw deflate"} {
		header := "Content-Encoding: " + strings.TrimPrefix(coding, "raw ") + "\r\n"
		packed := packedIn(coding, refusal)
		cases[coding+" unnamed.warc"] = [2]string{answer("", 200, "", packed), failed}
		cases[coding+" and more.warc"] = [2]string{answer("", 200, header, packed+"\n"), read}
	}

	first := Write(t, t.TempDir(), "first.warc", warcOf("response", 1, "", httpAnswer(200, "", refusal)))
	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			index := t.TempDir()
			addSources(t, index, Write(t, t.TempDir(), name, c[0]), first)
			Equal(t, "verdict", verdictOn(t, index, "", "a"), c[1])
			Equal(t, "exported", verdictOn(t, reindexed(t, index), "", "a"), c[1])
		})
	}
}

func reindexed(t *testing.T, index string) string {
	t.Helper()
	file := filepath.Join(t.TempDir(), "all.parquet")
	Must(export.Index(t.Context(), storage.Default, index, file))
	again := t.TempDir()
	addSources(t, again, file)
	return again
}

func copyOfIndex(t *testing.T, rel string) string {
	t.Helper()
	dir := t.TempDir()
	Check(t, os.CopyFS(dir, os.DirFS(Repo(rel))))
	return dir
}

func verifiedInfo(t *testing.T, dir string) robotsindex.Info {
	t.Helper()
	index := Must(robotsindex.Open(t.Context(), dir))
	defer index.Close()
	Check(t, index.Verify())
	return index.Info()
}

// The first release wrote this index. Each host has an opt-out of day 1 and then what its name says.
func TestWhatCompactMendsInAnOlderIndex(t *testing.T) {
	dir := copyOfIndex(t, "pipeline/testdata/first-rules")
	before := verifiedInfo(t, dir)
	Equal(t, "a 304", verdictOn(t, dir, "", "repeat"), "disallow on day 2, line 2")
	Equal(t, "as_of", verdictOn(t, dir, "time: latest\nmax_age: 3d", "repeat"), "disallow on day 2, line 2")
	Equal(t, "binary", verdictOn(t, dir, "", "binary"), "disallow on day 1, line 2")
	Equal(t, "UTF-16", verdictOn(t, dir, "", "utf16"), "disallow on day 1, line 2")

	Must(robotsindex.Compact(t.Context(), dir, robotsindex.BuildOptions{}))
	for _, index := range []string{dir, reindexed(t, dir)} {
		Equal(t, "binary", verdictOn(t, index, "", "binary"), "disallow on day 1, line 2")
		Equal(t, "UTF-16", verdictOn(t, index, "", "utf16"), "disallow on day 1, line 2")
		Equal(t, "a 206 needs its source", verdictOn(t, index, "", "partial"), "none on day 2, line 0")
	}
	after := verifiedInfo(t, dir)
	Equal(t, "older layers", []int{before.OlderLayers, after.OlderLayers}, []int{1, 0})
	Equal(t, "same identity", before.Identity == after.Identity, false)
}

func TestFormat1TakesNewCaptures(t *testing.T) {
	dir := copyOfIndex(t, "testdata/formats/index-1")
	addSources(t, dir, Write(t, t.TempDir(), "a.example", refusal))
	before := verifiedInfo(t, dir)
	Must(robotsindex.Compact(t.Context(), dir, robotsindex.BuildOptions{}))
	after := verifiedInfo(t, dir)
	Equal(t, "identity", after.Identity, before.Identity)
	Equal(t, "captures", after.Captures, 162)
	Equal(t, "verdict", verdictOn(t, dir, "", "a"), "disallow on day 2, line 2")
}

func TestWebSourcesThatLookAlike(t *testing.T) {
	var feed atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.RawQuery != "" {
			w.Header().Set("Last-Modified", "Mon, 02 Nov 2026 00:00:00 GMT")
		}
		Must(fmt.Fprintf(w, `{"domain":"h%d%s.example","content":%q}`, feed.Load(), r.URL.RawQuery, refusal))
	}))
	defer server.Close()
	name := server.URL + "/feed.jsonl"
	dir := t.TempDir()

	Equal(t, "two queries", addSources(t, dir, name+"?a", name+"?b").Captures, 4)
	Equal(t, "first", addSources(t, dir, name).Captures, 2)
	Equal(t, "unchanged", addSources(t, dir, name).Captures, 0)
	feed.Add(1)
	Equal(t, "changed, with no validator", addSources(t, dir, name).Captures, 2)
	for range 2 {
		feed.Add(1)
		job := pipeline.IndexJob{Index: dir, Sources: []string{name}, Shards: 1}
		job.FetchedAt = "2026-11-02"
		Must(pipeline.AddToIndex(t.Context(), job))
		Equal(t, "in shards", Must(pipeline.MergeIndex(t.Context(), dir, robotsindex.BuildOptions{})).Captures, 2)
	}
}

func TestCrawlsWithoutRobotsArchives(t *testing.T) {
	server := httptest.NewServer(http.NotFoundHandler())
	defer server.Close()
	job := pipeline.IndexJob{Index: t.TempDir(), Sources: []string{"cc:CC-MAIN-2016-30"}}
	job.CrawlBase = server.URL
	_, err := pipeline.AddToIndex(t.Context(), job)
	Fails(t, err, "begin with CC-MAIN-2016-36")
}

func TestAddToIndexCallsOnRead(t *testing.T) {
	var read atomic.Int64
	job := pipeline.IndexJob{Index: t.TempDir(), Sources: []string{Write(t, t.TempDir(), "a.example", refusal)}}
	job.FetchedAt = "2026-11-02"
	job.OnRead = func(bytes int64, _ int) { read.Add(bytes) }
	Must(pipeline.AddToIndex(t.Context(), job))
	Equal(t, "bytes", read.Load(), int64(len(refusal)))
}

func TestClosingAnIndexDuringLookups(t *testing.T) {
	index := Must(robotsindex.Open(t.Context(), Repo("testdata/formats/index-1")))
	decider := origincache.New(Must(policy.Load(t.Context(), "cautious")), index)
	var started sync.WaitGroup
	errs := make(chan error)
	closed := make(chan struct{})
	for range 4 {
		started.Add(1)
		go func() { errs <- decideUntilError(t.Context(), decider, sync.OnceFunc(started.Done), closed) }()
	}

	started.Wait()
	err := index.Close()
	close(closed)
	Check(t, err)
	for range 4 {
		Fails(t, <-errs, fs.ErrClosed.Error())
	}
}

// decideUntilError runs a bounded number of batches, the last of them after closed has closed.
func decideUntilError(
	ctx context.Context, decider *origincache.Decider, afterBatch func(), closed <-chan struct{},
) error {
	const size = 500
	rows := &batch.Rows{Times: make([]int64, size), Timings: make([]batch.Timing, size)}
	for i := range size {
		rows.URLs = append(rows.URLs, fmt.Sprintf("https://h%d.example/", i%12))
	}
	for range 50 {
		err := decider.DecideRows(ctx, rows)
		afterBatch()
		if err != nil {
			return err
		}
		runtime.Gosched() // lets Close begin while other batches run
	}

	<-closed
	return decider.DecideRows(ctx, rows)
}
