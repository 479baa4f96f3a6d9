package main

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/robotsieve/robotsieve/internal/compress"
	"github.com/robotsieve/robotsieve/internal/pagemeta"
	. "github.com/robotsieve/robotsieve/internal/testutil"
	"github.com/robotsieve/robotsieve/internal/testutil/s3fake"
	"github.com/robotsieve/robotsieve/internal/testutil/synth"
	"github.com/robotsieve/robotsieve/robotsindex"
)

const crawledAt = 1735776000 // 2025-01-02

func crawlOfPages() string {
	const page = "200 OK\r\nContent-Type: text/html\r\n"
	var records []string
	for _, fetch := range [][2]string{
		{"https://a.example/robots.txt", "301 Moved\r\nLocation: /rules\r\n\r\n"},
		{"https://a.example/rules", "200 OK\r\n\r\nUser-agent: GPTBot\nDisallow: /\n"},
		{"https://b.example/ai.txt", "200 OK\r\nContent-Type: text/plain\r\n\r\nUser-agent: *\nDisallow: /\n"},
		{"https://b.example/.well-known/tdmrep.json", "200 OK\r\nContent-Type: application/json\r\n\r\n[]"},
		{"https://a.example/header", page + "X-Robots-Tag: noai\r\n\r\n<html><body>"},
		{"https://a.example/meta", page + "\r\n<head><meta name=robots content=noai></head>"},
		{"https://c.example/silent", page + "\r\n<head></head><body>"},
		{"https://d.example/moved", "301 Moved\r\nLocation: /\r\n\r\n"},
	} {
		records = append(records, synth.WARCRecord(fetch[0], crawledAt, "", "HTTP/1.1 "+fetch[1]))
	}
	return strings.Join(records, "")
}

func watOfOnePage() []byte {
	const envelope = `{"Envelope":{"WARC-Header-Metadata":{"WARC-Target-URI":"https://d.example/wat",` +
		`"WARC-Date":"2025-01-02T00:00:00Z"},"Payload-Metadata":{"HTTP-Response-Metadata":{` +
		`"Response-Message":{"Status":"200"},"Headers":{"X-Robots-Tag":"noai"}}}}}`
	record := synth.WARCRecord("https://d.example/wat", crawledAt+1e6, "", envelope)
	return compress.Gzip.Append(nil, []byte(strings.Replace(record, "response", "metadata", 1)))
}

// pagesIn gives what an index knows of each address that the test's sources have.
func pagesIn(t *testing.T, dir string) (found []string) {
	index := Must(robotsindex.Open(t.Context(), dir))
	defer index.Close()
	h := index.NewHistory(false)
	defer h.Release()
	for _, address := range []string{"a/header", "a/meta", "b/ai.txt", "c/silent", "c/unread", "d/wat"} {
		host, path, _ := strings.Cut(address, "/")
		origin := "https://" + host + ".example"
		var page robotsindex.Page
		var says pagemeta.Page
		near := h.NearestPage(h.PageAt(origin, "/"+path), crawledAt, &page)
		if page.Says != "" {
			var err error
			says, _, err = pagemeta.Decode([]byte(page.Says))
			Check(t, err)
		}
		found = append(found, fmt.Sprintf("%s %t %s", address, near, says.NoAI("").Source))
	}
	Check(t, h.Err())
	return found
}

func infoOfIndex(t *testing.T, dir string) (info robotsindex.Info) {
	stdout, _ := filter(t, 0, "index info --json --index "+dir)
	Check(t, json.Unmarshal([]byte(stdout), &info))
	return info
}

func TestIndexAddPages(t *testing.T) {
	t.Chdir(t.TempDir())
	s3fake.Start(t, s3fake.Quirks{})
	Write(t, "crawl", "a.warc", crawlOfPages())
	Write(t, "crawl", "b.warc.wat.gz", watOfOnePage())
	want := []string{
		"a/header true header", "a/meta true meta tag", "b/ai.txt false ", "c/silent true ", "c/unread false ",
		"d/wat true header",
	}

	for _, c := range []struct {
		status     int
		line, says string
	}{
		{1, "index add --index idx crawl", "give --pages"},
		{0, "index add --index idx --pages crawl", "4 captures from 2 sources\nPages       5 read, 3 with something"},
		{0, "index add --index idx --pages crawl", "2 sources had nothing new"},
		{0, "index info --index idx", "format 3"},
		{0, "index verify --index idx", "4 captures and 5 pages"},
		{0, "explain --index idx https://a.example/", "https://a.example/rules"},
		{0, "index export --index idx --out all.parquet", "all.pages.parquet"},
		{0, "index add --index exported all.parquet all.pages.parquet", "4 captures from 2 sources"},
		{0, "index add --index twice --pages --only-robots crawl", "4 captures from 2 sources"},
		{0, "index add --index later crawl/a.warc", "8 captures"},
		{0, "index add --index later --pages crawl", "0 captures from 2 sources"},
		{0, "index compact --index later", "5 read"},
		{0, "index add --index sharded --pages --shard 0/2 crawl", "This shard is done"},
		{0, "index add --index sharded --pages --shard 1/2 crawl", "This shard is done"},
		{0, "index merge --index sharded", "4 captures from 2 sources"},
		{0, "index add --index s3://bucket/idx --cache-dir cache --pages crawl/a.warc", "4 read"},
		{0, "index add --index s3://bucket/idx --cache-dir cache --pages crawl", "1 read"},
		{0, "index compact --index s3://bucket/idx --cache-dir cache", "5 read"},
		{0, "index verify --index s3://bucket/idx", "5 pages"},
		{0, "index export --index s3://bucket/idx --cache-dir cache --out s3://bucket/all.parquet", "4 captures"},
		{0, "index add --index remote s3://bucket/all.parquet s3://bucket/all.pages.parquet", "4 captures"},
	} {
		stdout, stderr := filter(t, c.status, c.line)
		Says(t, stdout+stderr, c.says)
	}
	for _, dir := range []string{"idx", "exported", "twice", "later", "sharded", "remote"} {
		Equal(t, dir, pagesIn(t, dir), want)
	}
	Equal(t, "identity", infoOfIndex(t, "sharded").Identity, infoOfIndex(t, "idx").Identity)
}
