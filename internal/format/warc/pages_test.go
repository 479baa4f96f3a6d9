package warc

import (
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/robotsieve/robotsieve/internal/compress"
	"github.com/robotsieve/robotsieve/internal/pagemeta"
	. "github.com/robotsieve/robotsieve/internal/testutil"
)

const (
	pageURL  = "https://a.example/page"
	okLine   = "HTTP/1.1 200 OK\r\n"
	okHTML   = okLine + "Content-Type: text/html\r\n"
	noAITag  = `<head><meta name="robots" content="noai"></head>`
	response = "WARC-Type: response\r\n"
	revisit  = "WARC-Type: revisit\r\n"

	byTag     = `<meta name="robots" content="noai">`
	byHeader  = "X-Robots-Tag: noai"
	silent    = "silent"
	unchecked = "not checked"
)

func pagesIn(file string) (pages []Page, err error) {
	reader := NewMixedReader(strings.NewReader(file), func(*Record) {})
	for {
		record, err := reader.Next()
		if err == io.EOF {
			return pages, nil
		}
		if err != nil {
			return pages, err
		}
		page, ok, err := Quirks{}.PageOf(record)
		if err != nil {
			return pages, err
		}
		if ok {
			page.URL = strings.Clone(page.URL)
			pages = append(pages, page)
		}
	}
}

func describe(reading pagemeta.Reading) string {
	switch found := reading.Page.NoAI(""); {
	case !reading.Checked:
		return unchecked
	case found.Refuses():
		return found.Text
	}
	return silent
}

func describeFile(file string) string {
	pages := Must(pagesIn(file))
	if len(pages) == 0 {
		return unchecked
	}
	return describe(pagemeta.Reading{Page: pages[0].Says, Checked: true})
}

func pageRecord(fields, block string) string {
	const layout = "WARC/1.0\r\n%sWARC-Target-URI: %s\r\nWARC-Date: 2026-03-04T05:06:07Z\r\n" +
		"Content-Length: %d\r\n\r\n%s\r\n\r\n"
	return fmt.Sprintf(layout, fields, pageURL, len(block), block)
}

// inChunks parts the body in the middle of a word, if it is noAITag.
func inChunks(body string) string {
	const first = 37
	return fmt.Sprintf("%x\r\n%s\r\n%x\r\n%s\r\n0\r\n\r\n", first, body[:first], len(body)-first, body[first:])
}

var answers = map[string]struct{ fields, block, want string }{
	"silent":  {response, okHTML + "\r\n<p>noai", silent},
	"plain":   {response, okHTML + "\r\n" + noAITag, byTag},
	"chunked": {response, okHTML + "Transfer-Encoding: chunked\r\n\r\n" + inChunks(noAITag), byTag},
	"gzip in chunks": {
		response,
		okHTML + "Content-Encoding: gzip\r\nTransfer-Encoding: chunked\r\n\r\n" + inChunks(gzipped(noAITag)),
		byTag,
	},
	"zstd": {
		response, okHTML + "Content-Encoding: zstd\r\n\r\n" + string(compress.Zstd.Append(nil, []byte(noAITag))), byTag,
	},
	"undeclared gzip":  {response, okHTML + "\r\n" + gzipped(noAITag), byTag},
	"already decoded":  {response, okHTML + "Content-Encoding: gzip\r\n\r\n" + noAITag, byTag},
	"UTF-16":           {response, okHTML + "\r\n\xff\xfe" + strings.Join(strings.Split(noAITag, ""), "\x00"), byTag},
	"no type":          {response, okLine + "\r\n\n" + noAITag, byTag},
	"text about a tag": {response, okLine + "Content-Type: text/plain\r\n\r\n" + noAITag, silent},
	"repeated header":  {response, okHTML + "x-robots-tag: a: none\r\nX-ROBOTS-TAG: noai\r\n\r\n<p>", byHeader},
	"folded header":    {response, okHTML + "X-Robots-Tag:\r\n\tnoai\r\n\r\n<p>", byHeader},
	"interim header":   {response, "HTTP/1.1 103 Hints\r\nX-Robots-Tag: noai\r\n\r\n" + okHTML + "\r\n<p>", silent},
	"image without a type": {
		response,
		okLine + "Content-Type: binary/octet-stream\r\nX-Robots-Tag: noimageai\r\n\r\nGIF89a\x00",
		"X-Robots-Tag: noimageai",
	},

	"cut after the head":       {response + "WARC-Truncated: time\r\n", okHTML + "\r\n<head></head><p>", unchecked},
	"cut in the head":          {response + "WARC-Truncated: time\r\n", okHTML + "\r\n<head>", unchecked},
	"cut after the tag":        {response, okHTML + "Content-Length: 900\r\n\r\n" + byTag, byTag},
	"first segment":            {response + "WARC-Segment-Number: 1\r\n", okHTML + "\r\n" + noAITag, byTag},
	"silent first segment":     {response + "WARC-Segment-Number: 1\r\n", okHTML + "\r\n<body>", unchecked},
	"unknown coding":           {response, okHTML + "Content-Encoding: dcb\r\n\r\n\x01\x02\x03", unchecked},
	"undeclared coding":        {response, okHTML + "\r\n\x01\x02\x03", unchecked},
	"header of an unread body": {response, okHTML + byHeader + "\r\n\r\n\x01\x02\x03", byHeader},
	"not HTTP":                 {response, "hello", unchecked},
}

func TestALongPageIsSearchedToItsFirstMiB(t *testing.T) {
	for size, want := range map[int]string{900 << 10: byTag, 1 << 20: silent} {
		body := "<head></head><body>" + strings.Repeat(" ", size) + byTag
		for _, rest := range []string{"\r\n" + body, "Content-Encoding: gzip\r\n\r\n" + gzipped(body)} {
			Equal(t, fmt.Sprint(size), describe(ReadingOf([]byte(response), []byte(okHTML+rest))), want)
		}
	}
}

// A page gets the same answer in an index as in a corpus.
func TestWhatAnAnswerSays(t *testing.T) {
	for name, c := range answers {
		Equal(t, name+", for an index", describeFile(pageRecord(c.fields, c.block)), c.want)
		Equal(t, name+", in a corpus", describe(ReadingOf([]byte(c.fields), []byte(c.block))), c.want)
	}
}

// None of these may stand in for the page, whose reservation it would then withdraw.
func TestWhatIsNoFetchOfThePage(t *testing.T) {
	headRequest := pageRecord("WARC-Type: request\r\n", "HEAD / HTTP/1.1")
	for name, file := range map[string]string{
		"error":             pageRecord(response, "HTTP/1.1 503 Busy\r\ntdm-reservation: 0\r\n\r\n<p>"),
		"redirect":          pageRecord(response, "HTTP/1.1 301 Moved\r\nLocation: /b\r\n\r\n"),
		"not modified":      pageRecord(response, "HTTP/1.1 304 Same\r\nContent-Type: image/png\r\n\r\n"),
		"part":              pageRecord(response, "HTTP/1.1 206 Part\r\nContent-Range: bytes 5-7/9\r\n\r\n<p>"),
		"revisit":           pageRecord(revisit, okHTML+"tdm-reservation: 0\r\n\r\n"),
		"answer to HEAD":    headRequest + pageRecord(response, okHTML+"\r\n"),
		"extracted text":    pageRecord("WARC-Type: conversion\r\n", noAITag),
		"crawler's remarks": pageRecord("WARC-Type: metadata\r\n", "fetchTimeMs: 5"),
	} {
		Equal(t, name, describeFile(file), unchecked)
	}
	Equal(t, "a revisit that refuses", describeFile(pageRecord(revisit, okHTML+byHeader+"\r\n\r\n")), byHeader)
}

func TestRowsOfACorpusSpeakOfThemselves(t *testing.T) {
	const resource = "WARC-Type: resource\r\nContent-Type: text/html\r\n"
	for _, c := range []struct{ fields, block, want string }{
		{response, "HTTP/1.1 404 Gone\r\n\r\n" + noAITag, byTag},
		{resource, noAITag, byTag},
		{resource, "<body>", unchecked},
		{"WARC-Type: conversion\r\n", okHTML + "\r\n" + noAITag, unchecked},
	} {
		Equal(t, c.fields+c.block, describe(ReadingOf([]byte(c.fields), []byte(c.block))), c.want)
	}
}

// watRecord has a date of its own, as those of Common Crawl do.
func watRecord(status, headers, htmlMetadata string) string {
	const layout = `{"Envelope":{"Payload-Metadata":{"HTTP-Response-Metadata":{"Response-Message":{"Status":"%s"},` +
		`"Headers-Length":"9","Headers":{%s},"HTML-Metadata":{%s}}},"WARC-Header-Metadata":{"WARC-Type":"response",` +
		`"WARC-Date":"2026-03-04T05:06:07Z","WARC-Target-URI":"%s"}}}`
	block := fmt.Sprintf(layout, status, headers, htmlMetadata, pageURL)
	return strings.Replace(pageRecord("WARC-Type: metadata\r\n", block), "2026-03-04", "2026-03-20", 1)
}

func TestAWATAgreesWithItsWARC(t *testing.T) {
	archive := pageRecord(response, okHTML+"X-Robots-Tag: a: noai\r\nX-Robots-Tag: noimageai\r\n"+
		"Content-Usage: search=y\r\ncontent-usage: train-ai=n\r\nTDM-Reservation: 0\r\n"+
		"Content-Signal: ai-train=no\r\n\r\n"+
		`<meta charset=utf-8><meta name=tdm-reservation content=1><meta name="robots" content="n&#111;ai">`)
	extract := watRecord("200",
		`"Content-Type":"text/html","X-Robots-Tag":["a: noai","noimageai"],"Head":["x","y"],`+
			`"Content-Usage":"search=y","content-usage":"train-ai=n","TDM-Reservation":"0",`+
			`"Content-Signal":"ai-train=no"`,
		`"Links":[{"text":"\"Head\":{}"}], "Head" : {"Metas":[{"name":"tdm-reservation","content":"1"},`+
			`{"content":"n&#111;ai","name":"robots"}]}`)
	want := []Page{{URL: pageURL, Time: 1772600767, Says: pagemeta.Page{
		TDMHeader:    pagemeta.Allows,
		TDMMeta:      pagemeta.Refuses,
		Usage:        "search=y, train-ai=n",
		Signal:       "ai-train=no",
		RobotsHeader: "a: noai\nnoimageai\n",
		RobotsMeta:   "robots\tnoai\n",
	}}}
	Equal(t, "WARC", Must(pagesIn(archive)), want)
	Equal(t, "WAT", Must(pagesIn(gzipped(extract))), want)
}

func TestAWATOfAnARCFile(t *testing.T) {
	const block = `{"Envelope":{"Format":"ARC","ARC-Header-Metadata":{"Date":"20260304050607","Target-URI":"` +
		pageURL + `","Content-Type":"image/png"},"Payload-Metadata":{"HTTP-Response-Metadata":{` +
		`"Response-Message":{"Status":"200"},"Headers":{"X-Robots-Tag":"noimageai"}}}}}`
	want := Page{URL: pageURL, Time: 1772600767, Says: pagemeta.Page{Image: true, RobotsHeader: "noimageai\n"}}
	Equal(t, "pages", Must(pagesIn(pageRecord("WARC-Type: metadata\r\n", block))), []Page{want})
}

func TestWhatAWATRecordSays(t *testing.T) {
	const html = `"Content-Type":"text/html"`
	for _, c := range []struct{ status, headers, metadata, want string }{
		{"200", html, `"Head":{"Title":"noai"}`, silent},
		{"200", html, `"Head":{"Metas":[{"name":"robots","content":"n\u006fai"}]}`, byTag},
		{"200", html, "", unchecked},
		{"200", `"content-type":"image/png"`, "", silent},
		{"200", `"content-type":"image/png","x-robots-tag":"noimageai"`, "", "X-Robots-Tag: noimageai"},
		{"404", html, `"Head":{}`, unchecked},
	} {
		Equal(t, fmt.Sprint(c), describeFile(watRecord(c.status, c.headers, c.metadata)), c.want)
	}

	_, err := pagesIn(watRecord("200", `"X-Robots-Tag":noai`, ""))
	_, corrupt := errors.AsType[*Corrupt](err)
	Equal(t, "broken JSON is corrupt", corrupt, true)
}

func TestRealPages(t *testing.T) {
	sample := func(name string) string { return Read(Shared(t, "real/services/"+name)) }
	whirlwind := sample("whirlwind.warc.gz")
	pages := Must(pagesIn(whirlwind))
	Equal(t, "pages", len(pages), 1)
	Equal(t, "address", pages[0].URL, "https://an.wikipedia.org/wiki/Escopete")
	Equal(t, "says", pages[0].Says, pagemeta.Page{})

	// The edits keep the records' lengths.
	text := string(Must(io.ReadAll(compress.Gzip.NewReader(strings.NewReader(whirlwind)))))
	edited := strings.Replace(text, "max-image-preview:standard", "max-image-preview:no, noai", 1)
	Equal(t, "edited tag", describeFile(edited), `<meta name="robots" content="max-image-preview:no, noai">`)

	repeated := sample("multiple-headers.warc")
	Equal(t, "repeated headers", describeFile(repeated), silent)
	edited = strings.Replace(repeated, "x-powered-by: PleskLin", "x-robots-tag: noai    ", 1)
	Equal(t, "edited header", describeFile(edited), byHeader)

	// This WAT holds the record of the request alone.
	Equal(t, "WAT", describeFile(sample("whirlwind.warc.wat.gz")), unchecked)
	Equal(t, "WET", describeFile(sample("whirlwind.warc.wet.gz")), unchecked)
}

func FuzzPages(f *testing.F) {
	for _, c := range answers {
		f.Add(c.block)
	}
	_, block, _ := strings.Cut(watRecord("200", `"x-robots-tag":["noai"]`, `"Head":{"Metas":[{}]}`), "\r\n\r\n")
	f.Add(block)
	f.Fuzz(func(t *testing.T, block string) {
		_, _ = pagesIn(pageRecord("WARC-Type: metadata\r\n", block)) // it may be corrupt
		inCorpus := ReadingOf([]byte(response), []byte(block))
		for _, page := range Must(pagesIn(pageRecord(response, block))) {
			Equal(t, "reading", pagemeta.Reading{Page: page.Says, Checked: true}, inCorpus)
		}
	})
}
